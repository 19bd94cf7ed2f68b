"""`prepare --from` takes whatever `read` takes, and `load` then gives what `read` gives."""

import collections
import gzip
import io
import json
import wave

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dask_cluster import local_cluster
from own_data import column, plain, write_tree
from PIL import Image
from tar_files import write_tar
from tiny_versions import read as files_of

import feedline as fl
from feedline.datasets import prepare_from_examples, prepare_from_files
from feedline.datasets.cli import main
from feedline.datasets.features.decoders import SkipDecoding
from feedline.engine.errors import DataLossError
from feedline.pipeline.example.examples import encode_example
from feedline.pipeline.sources.parquet import ParquetRows
from feedline.pipeline.tfrecord.writer import TFRecordWriter

NUMBERS = range(30)


def photo(number):
    Image.new("RGB", (4 + number % 3, 4), (number, 0, 0)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def sound(number):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(np.arange(number + 1, dtype=np.int16).tobytes())
    return file.getvalue()


def npy(number):
    np.save(file := io.BytesIO(), np.full((1 + number % 2, 1 + number % 3), number / 7))
    return file.getvalue()


def arrow_table(numbers=NUMBERS):
    declared = {
        "image": {"_type": "Image"},
        "sound": {"_type": "Audio"},
        "label": {"_type": "ClassLabel", "names": ["cat", "dog"]},
    }
    rows = [
        {
            "id": n,
            "share": n / 7,
            "text": "é" * n,
            "label": n % 2,
            "floats": [n / 3] * (n % 3),
            "nested": [[n] * k for k in range(n % 4)],
            "boxes": [{"x": n / 9, "name": "a" * k} for k in range(n % 3)],
            "image": {"bytes": photo(n), "path": "a.jpg"},
            "sound": {"bytes": sound(n), "path": "a.wav"},
        }
        for n in numbers
    ]
    metadata = {"huggingface": json.dumps({"info": {"features": declared}})}
    return pa.Table.from_pylist(rows, metadata=metadata)


def parquet_file(folder):
    pq.write_table(arrow_table(), folder / "rows.parquet", row_group_size=7)
    return folder / "rows.parquet"


def parquet_splits(folder):
    write_tree(folder, {"README.md": "Pets", "data/.keep": ""})
    for split, numbers in ("train", NUMBERS), ("test", range(3, 9)):
        pq.write_table(arrow_table(numbers), folder / f"data/{split}-00000-of-00001.parquet")
    return folder


def arrow_file(folder):
    with pa.ipc.new_file(folder / "rows.arrow", arrow_table().schema) as writer:
        writer.write_table(arrow_table(), 8)
    return folder


def tar_range(folder):
    for shard in range(2):
        fields = {"jpg": photo, "npy": npy, "cls": lambda n: b"%d" % n}
        members = [(f"{n}.{k}", make(n)) for n in NUMBERS[shard::2] for k, make in fields.items()]
        write_tar(folder / f"part-{shard}.tar", members)
    return f"{folder}/part-{{0..1}}.tar"


def tfrecord_file(folder):
    with TFRecordWriter(folder / "rows.tfrecord") as writer:
        for n in NUMBERS:
            writer.write(encode_example({"i": ("bytes", [photo(n)]), "n": ("int64", [n] * n)}))
    return folder / "rows.tfrecord"


def csv_list(folder):
    write_tree(folder, {"a.csv": "x,y\n1,a\n2.5,b\n", "b.csv": "x,y\n3,c\n"})
    return [folder / "b.csv", folder / "a.csv"]


def jsonl_pattern(folder):
    write_tree(folder, {f"{n}.jsonl.gz": gzip.compress(b'{"x": [%d.5]}\n' % n) for n in range(3)})
    return f"{folder}/*.gz"


def tsv_at_a_url(folder):
    pytest.importorskip("fsspec").filesystem("memory").pipe(f"{folder}/rows.tsv", b"x\ty\n1\ta,b\n")
    return f"memory:/{folder}/rows.tsv"


def prepared_version(folder):
    examples = [{"x": n / 7, "pixels": np.full((2, 3), n)} for n in NUMBERS]
    return prepare_from_examples("first", examples, data_dir=folder).data_dir


PLACES = [
    *(parquet_file, parquet_splits, arrow_file, tar_range, tfrecord_file),
    *(csv_list, jsonl_pattern, tsv_at_a_url, prepared_version),
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


def values(splits):
    return {name: list(map(plain, rows.as_numpy_iterator())) for name, rows in splits.items()}


@pytest.mark.parametrize("place", PLACES)
def test_load_gives_what_read_gives(folder, place):
    path = place(folder)
    before = files_of(prepare_from_files("own", path).data_dir)
    assert values(fl.load("own")) == values(fl.read(path, None))
    assert files_of(prepare_from_files("own", path).data_dir) == before
    with pytest.raises(FileExistsError, match="order differs"):
        prepare_from_files("own", path, shuffle=True)


def test_images_and_sounds_are_kept_as_they_are_and_classes_keep_their_names(folder):
    builder = prepare_from_files("own", parquet_file(folder), label="label")
    skipped = {"image": SkipDecoding(), "sound": SkipDecoding()}
    stored = builder.as_dataset("train", decoders=skipped).as_numpy_iterator()
    assert [(row["image"], row["sound"]) for row in stored] == [
        (photo(n), sound(n)) for n in NUMBERS
    ]
    assert builder.info.features["label"].names == ["cat", "dog"]
    assert builder.info.supervised_keys[1] == "label"


def test_a_shuffled_table_has_the_files_that_its_rows_give_one_by_one(folder):
    rows = [{"id": n, "share": n / 7, "text": f"row {n}"} for n in range(200)]
    write_tree(folder, {"rows.jsonl": "\n".join(map(json.dumps, rows))})
    before = files_of(prepare_from_examples("own", rows, shuffle=True).data_dir)
    assert files_of(prepare_from_files("own", folder, shuffle=True).data_dir) == before


def test_notes_beside_a_shard_are_not_taken_for_the_data(folder):
    write_tree(parquet_file(folder).parent, {"LICENSE.txt": "Free"})
    assert "sound" in prepare_from_files("own", folder).info.features
    write_tree(folder, {"notes.txt": "Soon"})
    with pytest.raises(ValueError, match="several formats"):
        prepare_from_files("other", folder)


def test_a_changed_shard_is_noticed(folder):
    prepare_from_files("own", parquet_splits(folder))
    pq.write_table(arrow_table(range(4, 10)), folder / "data/test-00000-of-00001.parquet")
    with pytest.raises(FileExistsError, match="'test' differs"):
        prepare_from_files("own", folder)


def test_columns_are_chosen_or_dropped_but_not_converted(folder):
    path = parquet_file(folder)
    options = {"columns": ["id", "text", "share"], "features": {"share": "drop"}}
    assert sorted(prepare_from_files("own", path, **options).info.features) == ["id", "text"]
    with pytest.raises(ValueError, match=r"'id' is Tensor.* only be dropped"):
        prepare_from_files("other", path, features={"id": "text"})
    with pytest.raises(ValueError, match="delimiter does not apply to the format parquet"):
        prepare_from_files("other", path, delimiter=";")


def test_a_bad_sample_stops_the_build_unless_it_is_skipped(folder):
    write_tar(folder / "a.tar", [("0.cls", b"7"), ("1.cls", b"cat"), ("2.cls", b"9")])
    with pytest.raises(ValueError, match=r"(?s)a\.tar.*--skip-bad"):
        prepare_from_files("own", folder)
    with pytest.warns(UserWarning, match="Skipped") as caught:
        assert column(prepare_from_files("own", folder, skip_bad=True), "cls") == [7, 9]
    assert "a.tar" in str(caught[0].message)


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("compression", ["", "GZIP"])
def test_the_rest_of_a_cut_file_is_not_skipped(folder, compression):
    path, rng = folder / "rows.tfrecord", np.random.default_rng(0)
    with TFRecordWriter(path, compression) as writer:
        for _ in range(3000):
            writer.write(encode_example({"blob": ("bytes", [rng.bytes(100)])}))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(DataLossError, match=r"rows\.tfrecord"):
        prepare_from_files("own", folder, skip_bad=True)


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(3) as running:
        yield running


def photo_folder(folder):
    return write_tree(folder, {f"{'ab'[n % 2]}/{n}.jpg": photo(n) for n in NUMBERS})


@pytest.mark.parametrize(
    "place", [each for each in [*PLACES, photo_folder] if each is not tsv_at_a_url]
)
def test_a_cluster_writes_what_one_machine_does(folder, cluster, place):
    path, address = place(folder), cluster.scheduler_address
    here = files_of(prepare_from_files("own", path, shuffle=True).data_dir)
    there = prepare_from_files("own", path, shuffle=True, overwrite=True, scheduler=address)
    assert files_of(there.data_dir) == here


@pytest.mark.parametrize("flags", [[], ["--shuffle"]])
def test_each_task_reads_only_its_own_rows(folder, tmp_path, cluster, flags):
    pq.write_table(pa.table({"id": range(1200)}), folder / "rows.parquet", row_group_size=100)
    log = tmp_path / "groups"

    def count_groups():
        original = ParquetRows.read_block

        def read_block(self, number):
            with log.open("a") as file:
                print(number, file=file)
            return original(self, number)

        ParquetRows.read_block = read_block

    with cluster.get_client() as client:
        client.run(count_groups)
    address = cluster.scheduler_address
    main(["prepare", "own", "--from", str(folder), "--scheduler", address, *flags])
    assert collections.Counter(map(int, log.read_text().split())) == dict.fromkeys(range(12), 1)
    assert sorted(column(fl.builder("own"), "id")) == list(range(1200))
