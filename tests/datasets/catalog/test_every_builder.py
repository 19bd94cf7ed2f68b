"""What holds for every builder of the catalogue."""

import csv
import hashlib
import shutil

import numpy as np
import pytest
from catalog_sources import NAMES, write_sources, write_zip
from http_server import serve
from real_data import DATA, ROOT, SHARED, needs_real_data
from small_datasets import write_idx_files, write_real_pet_archives

from feedline import datasets
from feedline.datasets import features
from feedline.datasets.download.checksums import read_checksums
from feedline.datasets.registry import catalog_names
from feedline.engine.errors import DataLossError


def prepare(name, sources, **options):
    """Builds from a mirror on loopback, so no other site is asked for a file that is missing."""
    builder = datasets.builder(name, data_dir=sources / "data")
    with serve(sources) as server:
        builder.download_and_prepare(mirror=server.url, **options)
    return datasets.builder_from_directory(builder.data_dir)


def checksums(name):
    return read_checksums(ROOT / "datasets/catalog" / name / "checksums.tsv")


def assert_holds(feature, value, expected):
    if isinstance(expected, dict):
        for name, part in expected.items():
            assert_holds(feature[name], value[name], part)
    elif isinstance(expected, list | tuple):
        assert len(value) == len(expected)
        for item, expected_item in zip(value, expected):
            assert_holds(getattr(feature, "feature", feature), item, expected_item)
    elif isinstance(expected, str):
        is_class = isinstance(feature, features.ClassLabel)
        assert (feature.int2str(value) if is_class else value.decode()) == expected
    else:
        assert np.shape(value) == np.shape(expected)
        is_lossy = isinstance(feature, features.Image) and feature.shape[0] not in (28, 32)
        np.testing.assert_allclose(np.float64(value), expected, rtol=1e-6, atol=4 * is_lossy)


@pytest.mark.parametrize("name", NAMES)
def test_generated_sources_give_their_examples_in_the_order_of_their_keys(
    name, tmp_path, monkeypatch
):
    urls, obtain = [], datasets.download.DownloadManager._obtain
    monkeypatch.setattr(
        datasets.download.DownloadManager,
        "_obtain",
        lambda manager, url: urls.append(url) or obtain(manager, url),
    )
    expected = write_sources(name, tmp_path)
    builder = prepare(name, tmp_path, verify=False)
    assert set() < set(urls) <= checksums(builder.name).keys()
    assert list(builder.info.splits) == list(expected)
    for split, examples in expected.items():
        keys = sorted(examples, key=lambda key: hashlib.md5(f"{split}{key}".encode()).digest())
        if builder.info.disable_shuffling:
            keys = sorted(examples)
        stored = builder.as_data_source(split)
        assert len(stored) == len(keys)
        for example, key in zip(stored, keys):
            assert_holds(builder.info.features, example, examples[key])


@pytest.mark.parametrize("name", catalog_names())
def test_each_has_its_credit_and_a_row_in_the_docs(name):
    info = datasets.builder(name).info
    assert info.description
    assert info.citation.startswith("@")
    assert info.homepage.startswith("http")
    assert f"\n| `{name}` | {info.version}" in (ROOT / "docs/catalogue.md").read_text("utf-8")


@needs_real_data
def test_the_checksums_are_the_published_ones():
    with open(SHARED / "reference/catalog.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for name in set(catalog_names()) - {"ptb"}:
        published = {
            row["url"]: ((int(row["bytes"]), row["sha256"]), row["filename"])
            for row in rows
            if row["dataset"].partition("/")[0] == name
        }
        assert checksums(name) == published


def _copies(*paths):
    return lambda folder: [shutil.copy(DATA / path, folder) for path in paths]


def _real_test_digits(folder):
    write_idx_files(folder, train=1)
    for path in (DATA / "mnist").glob("t10k-*"):
        shutil.copyfile(path, folder / path.name)


def _zipped_irises(folder):
    write_zip(folder / "iris.zip", {"iris.data": (DATA / "tabular/iris.data").read_bytes()})


@needs_real_data
@pytest.mark.parametrize(
    ("name", "write", "is_original", "counts"),
    [
        ("tiny_shakespeare", _copies("text/input.txt"), True, [1, 1, 1]),
        ("penguins/processed", _copies("tabular/penguins_processed.csv"), True, [334]),
        ("ptb", _copies(*(DATA / "ptb").glob("*.txt")), True, [42_068, 3370, 3761]),
        ("iris", _zipped_irises, False, [150]),
        ("mnist", _real_test_digits, False, [1, 10_000]),
        ("oxford_iiit_pet", write_real_pet_archives, False, [127, 136]),
    ],
)
def test_real_files(name, write, is_original, counts, tmp_path):
    write(tmp_path)
    splits = prepare(name, tmp_path, verify=is_original).as_data_source().values()
    assert [len(split) for split in splits] == counts
    assert all(split[0].keys() == split[-1].keys() for split in splits)


@pytest.mark.parametrize(
    ("name", "filename", "content", "message"),
    [
        ("oxford_flowers102", "setid.mat", b"MATLAB 7.3", "setid.mat is no whole MATLAB 5 file"),
        ("cats_vs_dogs", "kagglecatsanddogs_5340.zip", b"PK\5\6" + bytes(18), "this one has 0"),
    ],
)
def test_a_source_that_is_not_the_original_is_refused(name, filename, content, message, tmp_path):
    write_sources(name, tmp_path)
    (tmp_path / filename).write_bytes(content)
    with pytest.raises(DataLossError, match=message):
        prepare(name, tmp_path, verify=False)
