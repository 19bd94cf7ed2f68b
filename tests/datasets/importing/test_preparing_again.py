"""A prepared version is returned only if it holds what the call would write."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image
from real_data import ROOT
from tiny_versions import read

from feedline.datasets import prepare_from_examples, prepare_from_files
from feedline.datasets.importing import from_files

TABLE = "size,kind\n1,cat\n2,dog\n3,cat\n"


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source/train.csv").write_text(TABLE)
    return tmp_path / "source"


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("train.csv", TABLE.replace("2", "7"), {}),
        ("train.csv", TABLE.replace("dog", "fox"), {}),
        ("train.csv", TABLE + "4,dog\n", {}),
        ("train.csv", TABLE.removesuffix("3,cat\n"), {}),
        ("train.csv", "size,kind\n3,cat\n2,dog\n1,cat\n", {}),
        ("test.csv", TABLE, {}),
        (None, None, {"shuffle": True}),
        (None, None, {"label": None}),
        (None, None, {"label": None, "features": {"kind": "label"}}),
        (None, None, {"features": {"size": "int32"}}),
    ],
)
def test_another_source_or_option_is_refused_until_overwrite(source, name, text, options):
    folder = prepare_from_files("own", source, label="kind").data_dir
    before, times = read(folder), (source / "train.csv").stat()
    if name:
        (source / name).write_text(text)
        os.utime(source / name, ns=(times.st_atime_ns, times.st_mtime_ns))
    options = {"label": "kind"} | options
    with pytest.raises(FileExistsError, match="--overwrite"):
        prepare_from_files("own", source, **options)
    assert read(folder) == before
    prepare_from_files("own", source, overwrite=True, **options)
    assert read(prepare_from_files("own", source, **options).data_dir) != before


@pytest.mark.parametrize("shuffle", [False, True])
def test_the_same_data_are_accepted_and_untouched_files_are_not_read(source, monkeypatch, shuffle):
    before = read(prepare_from_files("own", source, shuffle=shuffle).data_dir)
    copy = shutil.copytree(source, source.with_name("copy"))
    assert read(prepare_from_files("own", copy, shuffle=shuffle).data_dir) == before
    monkeypatch.delattr(from_files, "_from_tables")
    assert read(prepare_from_files("own", source, shuffle=shuffle).data_dir) == before


def test_a_photo_that_a_table_names_counts_too(tmp_path):
    (tmp_path / "table.csv").write_text("photo,size\na.png,1\n")
    Image.new("RGB", (2, 2), "red").save(tmp_path / "a.png")
    for _ in range(2):
        prepare_from_files("own", tmp_path / "table.csv", features={"photo": "image"})
    Image.new("RGB", (2, 2), "blue").save(tmp_path / "a.png")
    with pytest.raises(FileExistsError, match="'train' differs"):
        prepare_from_files("own", tmp_path / "table.csv", features={"photo": "image"})


@pytest.mark.parametrize(
    "data",
    [
        lambda last: ({"x": value} for value in (0.1, last)),
        lambda last: (np.array([[0.1], [last]]), np.arange(2)),
        lambda last: [{"x": {"y": [0.1, last]}, "text": "a"}],
    ],
)
def test_examples_are_compared_too(data):
    for _ in range(2):
        prepare_from_examples("own", data(0.2))
    with pytest.raises(FileExistsError, match="overwrite=True"):
        prepare_from_examples("own", data(0.3))


def test_a_dataset_of_the_first_release_is_compared_too(tmp_path):
    shutil.copytree(ROOT / "tests/stored/prepared-1", tmp_path / "pets/1.0.0")
    rows = [("Rex", 4, "dog"), ("Tweety", 2, "bird"), ("Fido", 4, "dog")]
    pets = [dict(zip(("name", "legs", "kind"), row)) for row in rows]
    options = {"label": "kind", "data_dir": tmp_path}
    prepare_from_examples("pets", {"train": pets[:2], "test": pets[2:]}, **options)
    with pytest.raises(FileExistsError, match="'test' differs"):
        prepare_from_examples("pets", {"train": pets[:2], "test": pets[:1]}, **options)
