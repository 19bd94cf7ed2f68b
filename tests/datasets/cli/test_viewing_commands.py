import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command_line import feedline
from feature_cases import CASES, prepare_cases
from image_files import picture, saved
from PIL import Image
from real_data import DATA, needs_real_data
from viewed_datasets import (
    HOSTILE,
    MARKUP,
    prepare_flawed,
    prepare_hostile,
    prepare_scenes,
    run,
)

from feedline import datasets
from feedline.datasets import registry
from feedline.pipeline import io
from feedline.pipeline.example.examples import encode_example


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("root")
    for prepare in (prepare_flawed, prepare_hostile, prepare_scenes):
        prepare(folder)
    return folder


@pytest.fixture(autouse=True)
def _at_home(root, tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_DATA_DIR", str(root))
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.chdir(tmp_path)


def dataset_of(code):
    namespace = {}
    exec(code, namespace)
    return namespace["ds"]


def write_records(path, records, options=None):
    with io.TFRecordWriter(str(path), options) as writer:
        for record in records:
            writer.write(record)


def test_list_gives_what_is_prepared_and_the_catalogue_with_sizes(root):
    listed = run("list", "--json").json
    flawed = datasets.builder("flawed").info
    assert listed["prepared"][0] == {
        "name": "flawed:1.0.0",
        "directory": flawed.data_dir,
        "splits": {"train": 10, "test": 3},
        "size": flawed.dataset_size,
    }
    assert [offer["name"] for offer in listed["catalog"]] == registry.catalog_names()
    assert all(offer["download_size"] and offer["summary"] for offer in listed["catalog"])
    assert "mnist 11.06 MiB" in " ".join(run("list").out.split())
    assert run("list", root, "--json").json == listed | {"catalog": []}
    assert run("list", "flawed", "--json").json["prepared"] == listed["prepared"][:1]
    assert len(run("list", "imagenette", "--json").json["catalog"]) == 6


def test_list_goes_on_past_a_damaged_dataset(root, tmp_path):
    shutil.copytree(root, tmp_path / "copy")
    (tmp_path / "copy/flawed/1.0.0/dataset_info.json").write_text("{")
    (tmp_path / "copy/scenes/1.0.0/features.json").write_text('{"pythonClassName": "my.Own"}')
    outcome = run("list", "--data-dir", "copy", "--json")
    assert [each["name"] for each in outcome.json["prepared"]] == ["hostile:1.0.0", "scenes:1.0.0"]
    assert "flawed" in outcome.err


def test_info_tells_all_that_a_newcomer_needs():
    text = " ".join(run("info", "scenes").out.split())
    for part in (
        "train 5 1",
        "objects/label Sequence of ClassLabel int64 2 classes",
        "sun, rain",
        "objects bbox TensorSpec(shape=(None, 4), dtype=tf.float32",
        "supervised_keys ('photo', 'weather') the features that as_supervised=True yields",
        "disable_shuffling True examples keep",
        "ds = datasets.load('scenes:1.0.0', split='train')",
    ):
        assert part in text


def test_the_printed_code_loads_the_dataset_wherever_it_lies(root, tmp_path):
    shutil.copytree(root / "scenes/1.0.0", tmp_path / "loose")
    shutil.copytree(root / "scenes", tmp_path / "other/scenes")
    for place in (["scenes"], [root / "scenes"], ["loose"], ["scenes", "--data-dir", "other"]):
        document = run("info", *place, "--json").json
        ds = dataset_of(document["code"])
        assert len(ds) == document["splits"]["train"]["examples"] == 5
        assert document["element_spec"]["photo"] == repr(ds.element_spec["photo"])


@pytest.mark.parametrize("name", registry.catalog_names())
def test_info_needs_no_download(name, root):
    assert f"`feedline prepare {name}" in " ".join(run("info", name).out.split())
    document = run("info", name, "--json").json
    assert not document["prepared"]
    assert document["features"]
    assert not (root / name).exists()


def test_list_and_info_import_nothing_heavy():
    script = """
import sys
from feedline.datasets import cli
assert cli.main(["list"]) == cli.main(["info", "scenes"]) == cli.main(["info", "mnist"]) == 0
heavy = "PIL google.protobuf imagecodecs multiprocessing pandas requests simplejpeg sqlite3 tqdm"
sys.exit(sorted(set(heavy.split()) & sys.modules.keys()) or None)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_head_is_a_table_where_that_fits(monkeypatch):
    arguments = "head", "flawed", "-n", 2, "--split", "test"
    assert run(*arguments).out.splitlines() == [
        "   age  image              label    name      tokens  weight",
        "0  6    30 × 40 × 3 uint8  cat (0)  photo 6   [0, 1]  3",
        "1  20   44 × 40 × 3 uint8  cat (0)  photo 20  []      10",
    ]
    monkeypatch.setenv("COLUMNS", "40")
    assert run(*arguments).out.splitlines()[:3] == [
        "Example 0",
        "  age     6",
        "  image   30 × 40 × 3 uint8",
    ]


def test_head_as_json():
    assert run("head", "flawed", "--split", "train[4:]", "-n", 1, "--json").json == [
        {
            "age": 4,
            "image": {"shape": [28, 40, 3], "dtype": "uint8"},
            "label": -1,
            "name": "",
            "tokens": [],
            "weight": "nan",
        }
    ]


def test_every_kind_of_feature_can_be_looked_at(tmp_path):
    folder = prepare_cases(datasets, tmp_path, CASES).data_dir
    for command in ("info", "head"):
        assert run(command, folder, "--json").json
        assert all(name in run(command, folder).out for name in list(CASES)[:3])
    assert run("show", folder).status == 0
    assert "0  undecodable examples" in run("report", folder).out


@pytest.mark.parametrize("command", ["info", "head"])
@pytest.mark.parametrize("source", ["hostile", "hostile.tfrecord"])
def test_text_from_the_data_cannot_drive_the_terminal(command, source, monkeypatch):
    monkeypatch.setenv("COLUMNS", "2000")
    write_records("hostile.tfrecord", [encode_example({HOSTILE: ("bytes", [HOSTILE.encode()])})])
    text, document = (run(command, source, *flags).out for flags in ([], ["--json"]))
    assert MARKUP + r"\x1b[2J" in text
    assert json.dumps(HOSTILE) in document
    assert (text + document).replace("\n", "").isprintable()


def test_an_error_cannot_drive_the_terminal(root, tmp_path):
    shutil.copytree(root / "scenes/1.0.0", tmp_path / "odd")
    path = tmp_path / "odd/dataset_info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": HOSTILE}))
    outcome = run("head", "odd")
    assert outcome.status == 1
    assert r"\x1b[2J" in outcome.err
    assert outcome.err.replace("\n", "").isprintable()


def test_a_terminal_without_unicode_gets_escapes():
    result = feedline("head", "scenes", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, result.stderr) == (0, "")
    assert r"100 \xd7 200" in result.stdout


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_bare_files_have_their_features_inferred(compression):
    def record(n):
        fields = {
            "photo": ("bytes", [saved(picture(), "JPEG")]),
            "make": ("bytes", [b"BMW"]),
            "point": ("float", [n, 0.5]),
            "ids": ("int64", list(range(n))),
        }
        return encode_example(fields | ({"rare": ("int64", [7])} if n == 4 else {}))

    write_records("part[0]", map(record, range(3)), compression)
    write_records("part[1]", map(record, range(3, 5)), compression)
    text = " ".join(run("info", "part*").out.split())
    for part in (
        "train 5 2",
        "ids Tensor int64 (None,)",
        "make Tensor string photo Image uint8 (None, None, 3)",
        "point Tensor float32 (2,)",
        "rare Tensor int64 (None,)",
    ):
        assert part in text
    parsed = list(dataset_of(run("info", "part[0]", "part[1]", "--json").json["code"]))
    assert [example["rare"].numpy().tolist() for example in parsed] == [[], [], [], [], [7]]
    assert run("head", "part[1]", "-n", 1, "--json").json == [
        {
            "ids": [0, 1, 2],
            "make": "BMW",
            "photo": {"shape": [24, 40, 3], "dtype": "uint8"},
            "point": [3, 0.5],
            "rare": [],
        }
    ]


def test_records_that_read_refuses_can_still_be_seen():
    write_records("plain.tfrecord", [b"\xffone", b"\xfftwo"])
    assert "2 records" in (text := run("info", "plain.tfrecord").out)
    assert "The records are not Examples." in text
    assert len(list(dataset_of(run("info", "plain.tfrecord", "--json").json["code"]))) == 2
    assert "two" in run("head", "plain.tfrecord").out
    assert "not all Examples" in run("report", "plain.tfrecord").err
    os.truncate("plain.tfrecord", 30)
    assert "one" in run("head", "plain.tfrecord", "-n", 1).out


@needs_real_data
@pytest.mark.parametrize("path", sorted(DATA.glob("tfrecords/*")), ids=lambda path: path.name)
def test_the_printed_code_reads_real_files(path):
    document = run("info", path, "--json").json
    count = document.get("records") or document["splits"]["train"]["examples"]
    assert sum(1 for _ in dataset_of(document["code"])) == count > 0
    assert len(run("head", path, "--json").json) == min(count, 5)


@needs_real_data
@pytest.mark.parametrize("name", ["bridge_dataset", "c4/en", "para_crawl/ende"])
def test_directories_that_tfds_prepared(name):
    folder = DATA / "tfds_dirs" / name
    assert next(iter(dataset_of(run("info", folder, "--json").json["code"]))).keys()
    assert run("head", folder, "-n", 2).out.count("Example ") == 2


def test_show_writes_a_grid():
    outcome = run("show", "scenes", "-o", "grid.png", "--rows", 2, "--cols", 2, "--size", 100)
    assert outcome == (0, "Wrote grid.png\n", "")
    pixels = np.asarray(Image.open("grid.png"))
    assert pixels.shape[1] == 14 + 2 * 114
    assert 4 * 4000 < (pixels == 0).all(axis=2).sum() < 4 * 5000  # Four photos, mostly black.


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("info mnits", "Did you mean 'mnist'"),
        ("list mnits", "Did you mean 'mnist'"),
        ("list ./nowhere", "no folder"),
        ("head mnist", "feedline prepare mnist"),
        ("report mnist", "feedline prepare mnist"),
        ("head scenes --split trian", "train"),
        ("head scenes -n 0", "at least 1"),
        ("head flawed", "cut short"),
        ("head table.csv --format tfrecord", "not a TFRecord file"),
        ("head table.csv --format cvs", "invalid choice"),
        ("head table.csv --columns nme", "nme"),
        ("head scenes --format csv", "write ./"),
        ("show table.csv", "no image"),
        ("head cut.tfrecord --split test", "no splits"),
        ("info cut.tfrecord", "record 1 of"),
        ("info absent.tfrecord", "No such file"),
        ("info data/absent.csv", "No such file"),
        ("info scenes flawed", "No such file"),
        ("show scenes -o grid.pdf", "must end in .png"),
        ("show scenes --image foto", "Did you mean 'photo'"),
        ("show scenes --size 1", "from 30"),
        ("report scenes -o nowhere/page.html", "there is no folder"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_no_file(arguments, words, tmp_path):
    Path("table.csv").write_text("name,age\nAda,36\n")
    write_records("cut.tfrecord", [b"", b"second"])
    os.truncate("cut.tfrecord", 30)
    outcome = run(*arguments.split())
    assert outcome.status
    assert words in outcome.err
    assert "Traceback" not in outcome.err
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("command", ["list", "info", "head", "show", "report"])
def test_help_has_examples(command):
    assert f"examples:\n  feedline {command}" in run(command, "--help").out


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_report_shows_a_bar_in_a_terminal_and_none_in_a_pipe():
    assert feedline("report", "scenes").stderr == ""
    ours, theirs = os.openpty()
    pytest.importorskip("termios").tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-m", "feedline.datasets.cli", "report", "scenes"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.write(theirs, b"end")
    assert b"0/5" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
