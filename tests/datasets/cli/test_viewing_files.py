"""`info`, `head`, `show` and `report` on files where they lie."""

import gzip
import json
import os
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from image_files import picture, saved
from pages import Page
from PIL import Image
from tar_files import write_tar
from viewed_datasets import HOSTILE, MARKUP, prepare_scenes, run

from feedline.datasets.in_place import splits
from feedline.datasets.in_place.formats import Format
from feedline.datasets.viewing import descriptions
from feedline.pipeline import io
from feedline.pipeline.example.examples import encode_example

NUMBERS = [0, 1, 2, 3, 4, 1]  # One duplicate.
TEXTS = [f"line {n}" for n in NUMBERS]
PHOTOS = [saved(picture(20 + n, 30, seed=n), "PNG") for n in NUMBERS]


def table():
    declared = {"info": {"features": {"image": {"_type": "Image"}}}}
    columns = {"text": TEXTS, "image": [{"bytes": photo, "path": "x.png"} for photo in PHOTOS]}
    return pa.table(columns, metadata={"huggingface": json.dumps(declared)})


def records():
    for text, photo in zip(TEXTS, PHOTOS):
        yield encode_example({"text": ("bytes", [text.encode()]), "image": ("bytes", [photo])})


def write_records(path, compression=""):
    with io.TFRecordWriter(path, compression) as writer:
        for record in records():
            writer.write(record)


def write_array_record(path):
    writer = pytest.importorskip("array_record.python.array_record_module").ArrayRecordWriter(path)
    for record in records():
        writer.write(record)
    writer.close()


def write_samples(path):
    samples = enumerate(zip(TEXTS, PHOTOS))
    members = ([(f"{n}.txt", text.encode()), (f"{n}.png", photo)] for n, (text, photo) in samples)
    write_tar(path, [member for sample in members for member in sample])


def write_photos(path):
    for number, photo in enumerate(PHOTOS):
        Path(path, "cat").mkdir(parents=True, exist_ok=True)
        Path(path, "cat", f"{number}.png").write_bytes(photo)


def lines_of(lines):
    def write(path):
        with (gzip.open if path.endswith(".gz") else open)(path, "wt") as file:
            file.writelines(f"{line}\n" for line in lines)

    return write


JSON_LINES = [json.dumps({"text": text, "n": n}) for text, n in zip(TEXTS, NUMBERS)]
CASES = {
    "a.parquet": ("parquet", lambda path: pq.write_table(table(), path, row_group_size=4)),
    "a.arrow": ("arrow", lambda path: pyarrow.feather.write_feather(table(), path)),
    "a.tar": ("webdataset", write_samples),
    "a.array_record": ("array_record", write_array_record),
    "a.tfrecord": ("tfrecord", write_records),
    "a.tfrecord.gz": ("tfrecord", lambda path: write_records(path, "GZIP")),
    "a.csv": ("csv", lines_of(["text,n", *(f"line {n},{n}" for n in NUMBERS)])),
    "a.tsv": ("tsv", lines_of(["text\tn", *(f"line {n}\t{n}" for n in NUMBERS)])),
    "a.jsonl": ("jsonl", lines_of(JSON_LINES)),
    "a.jsonl.gz": ("jsonl", lines_of(JSON_LINES)),
    "a.txt": ("text", lines_of(TEXTS)),
    "pets": ("photos", write_photos),
}


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_DATA_DIR", str(tmp_path / "prepared"))
    monkeypatch.setenv("COLUMNS", "2000")
    monkeypatch.chdir(tmp_path)


def written(name):
    CASES[name][1](name)
    return name


def dataset_of(*arguments):
    namespace = {}
    exec(run("info", *arguments, "--json").json["code"], namespace)
    return namespace["ds"]


def report(*arguments):
    outcome = run("report", *arguments, "-o", "page.html")
    assert outcome.status == 0, outcome.err
    totals = [int(total) for total in re.findall(r"(\d+)  ", outcome.out)]
    return Page(Path("page.html").read_text("utf-8")), totals


def test_every_format_has_a_case():
    assert {format for format, _ in CASES.values()} == set(Format)


@pytest.mark.parametrize("name", CASES)
def test_the_four_commands_take_every_format(name):
    format = CASES[written(name)][0]
    document = run("info", name, "--json").json
    assert (document["format"], document["splits"]["train"]["examples"]) == (format, 6)
    assert f"ds = fl.read({name!r}, split='train')" in run("info", name).out
    examples = list(dataset_of(name))
    assert len(examples) == 6
    first = run("head", name, "-n", 2, "--json").json
    assert [sorted(example) for example in first] == [sorted(examples[0])] * 2
    assert ("cat (0)" if format == "photos" else "line 1") in run("head", name).out

    has_photos = format not in ("csv", "tsv", "jsonl", "text")
    shown = run("show", name, "-o", "grid.png", "--size", 50)
    assert (shown.status == 0, "no image" in shown.err) == (has_photos, not has_photos)
    page, totals = report(name)
    assert totals == [0, 0, 1, 0]
    assert ["train", "6"] in [row[:2] for row in page.rows]
    assert f"fl.read({name!r}" in page.text
    assert (len(page.all("img")) >= 6) == has_photos
    if has_photos:
        assert np.ptp(np.asarray(Image.open("grid.png")), axis=2).max() > 60


@pytest.mark.parametrize("name", CASES)
def test_large_files_are_counted_only_where_that_takes_no_pass(name, monkeypatch):
    format = CASES[written(name)][0]
    monkeypatch.setattr(descriptions, "_BYTES_COUNTED", 0)
    takes_a_pass = format in ("tfrecord", "webdataset") or name.endswith(".gz")
    count = run("info", name, "--json").json["splits"]["train"]["examples"]
    assert count == (None if takes_a_pass else 6)
    monkeypatch.setattr(splits, "_count", lambda rows: pytest.fail("It was counted."))
    assert run("head", name).status == 0
    assert report(name)[1][2] == 1
    if takes_a_pass:
        assert "not counted" in run("info", name).out


def test_patterns_lists_folders_and_urls():
    os.mkdir("data")
    for name in ("train-0", "train-1", "test-0"):
        pq.write_table(table(), f"data/{name}.parquet")
    for places, count in [
        (["data"], 12),
        (["data/train-*.parquet"], 12),
        (["data/train-{0..1}.parquet"], 12),
        (["data/train-0.parquet", "data/train-1.parquet", "data/test-0.parquet"], 18),
        ([Path("data/test-0.parquet").absolute().as_uri()], 6),
    ]:
        assert len(dataset_of(*places)) == count
        assert run("head", *places, "-n", 1, "--json").json[0]["text"] == "line 0"
    assert run("head", "data", "--split", "test[4:5]", "--json").json[0]["text"] == "line 4"
    assert report("data")[1] == [0, 0, 7 + 1, 6]


def test_format_and_columns_reach_the_reader_and_the_printed_code():
    os.rename(written("a.csv"), "a.dat")
    arguments = "a.dat", "--format", "csv", "--columns", "n"
    assert [int(example.pop("n")) for example in dataset_of(*arguments)] == NUMBERS
    assert run("head", *arguments, "-n", 1, "--json").json == [{"n": 0}]
    assert "line 1" not in report(*arguments)[0].text


def test_columns_of_a_prepared_dataset(tmp_path):
    prepare_scenes(tmp_path / "prepared")
    arguments = "scenes", "--columns", "weather"
    assert list(dataset_of(*arguments).element_spec) == ["weather"]
    assert run("head", *arguments, "-n", 2, "--json").json == [{"weather": 0}, {"weather": 1}]
    assert report(*arguments)[1] == [0, 0, 3, 0]


def test_a_word_that_could_be_a_name_or_a_folder(tmp_path):
    prepare_scenes(tmp_path / "prepared")
    for word in ("scenes", "mnist", "pets"):
        write_photos(word)
    assert run("info", "scenes", "--json").json["name"] == "scenes:1.0.0"
    assert run("info", "./scenes", "--json").json["format"] == "photos"
    assert "Write ./mnist" in run("info", "mnist").err
    assert not run("info", "mnist", "--data-dir", "prepared", "--json").json["prepared"]
    assert run("info", "pets", "--data-dir", "prepared").status == 1
    prepare_scenes(tmp_path)
    assert "Write ./scenes" in run("head", "scenes").err


def test_a_folder_that_hugging_face_saved_is_no_prepared_dataset():
    pytest.importorskip("datasets").Dataset.from_dict({"text": TEXTS}).save_to_disk("saved")
    for place in ("saved", "./saved"):
        assert run("head", place, "-n", 1, "--json").json == [{"text": "line 0"}]


def test_nested_columns_and_gaps_are_reported():
    things = [[{"size": 1.0, "tags": ["a", ""]}], [], [{"size": None, "tags": []}] * 2]
    pq.write_table(pa.table({"things": things, "a/b": ["x", None, "y"]}), "a.parquet")
    page, _ = report("a.parquet")
    for gap in (["things/size", "NaN"], ["things/tags", "empty text"], ["a/b", "empty text"]):
        assert [*gap, "1 (33.3%)"] in page.rows


@pytest.mark.parametrize("name", ["pets", "a.tar"])
def test_the_report_names_damage_and_goes_on(name):
    path = Path(written(name), "cat/3.png" if name == "pets" else "")
    os.truncate(path, path.stat().st_size // 2)
    page, totals = report(name)
    assert totals[1] == 1
    assert page.all("img")


def test_a_picture_never_replaces_the_data():
    assert "part of the data" in run("show", written("pets"), "-o", "pets/cat/0.png").err
    assert Path("pets/cat/0.png").read_bytes() == PHOTOS[0]


@pytest.mark.skipif(os.name == "nt", reason="Windows refuses such names")
def test_text_from_paths_columns_and_cells_stays_text():
    name = HOSTILE.replace("/", "").replace("[", "") + "'.parquet"
    pq.write_table(pa.table({HOSTILE: [HOSTILE] * 2}), name)
    arguments = name, "--columns", HOSTILE
    for command in ("info", "head"):
        text = run(command, *arguments).out
        assert MARKUP + r"\x1b[2J" in text
        assert text.replace("\n", "").isprintable()
    namespace = {}
    code = run("info", *arguments).out.splitlines()[-2:]
    exec("\n".join(map(str.strip, code)), namespace)
    assert namespace["ds"][0][HOSTILE].numpy() == HOSTILE.encode()
    report(*arguments)[0].assert_inert()
