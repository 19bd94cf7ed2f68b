"""TFDS's own builders and Feedline's make the same datasets from the same files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pydub
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from catalog_sources import NAMES, write_sources, write_zip
from http_server import serve
from real_data import DATA, needs_real_data
from tensorflow_datasets.core.download import checksums, extractor, resource

from feedline import datasets
from feedline.datasets.download.checksums import read_checksums

# TFDS has no Penn Treebank, and builds only the newest version of a dataset.
SHARED_NAMES = [name for name in NAMES if not name.startswith("ptb") and ":" not in name]


class LocalFiles:
    """Stands in for TFDS's download manager, and requests nothing."""

    downloaded_size = 0

    def __init__(self, folder, known):
        self.folder, self.known = folder, known

    def download(self, urls):
        return tf.nest.map_structure(self._path, urls)

    def download_and_extract(self, urls):
        return tf.nest.map_structure(self._unpack, self.download(urls))

    def iter_archive(self, path):
        return extractor.iter_archive(path, resource.guess_extract_method(path.name))

    def _path(self, url):
        path = self.folder / self.known[getattr(url, "url", url)].name
        return path if path.exists() else path.with_suffix("")

    def _unpack(self, path):
        method = resource.guess_extract_method(path.name)
        if method is resource.ExtractMethod.NO_EXTRACT:
            return path
        with extractor.get_extractor().tqdm():
            return extractor.get_extractor().extract(path, method, f"{path}.unpacked").get()


@pytest.fixture(autouse=True)
def _small_sources_and_no_ffmpeg(monkeypatch):
    monkeypatch.setattr("tensorflow_datasets.image_classification.mnist._TRAIN_EXAMPLES", 24)
    monkeypatch.setattr("tensorflow_datasets.image_classification.mnist._TEST_EXAMPLES", 8)
    # pydub would hand the files that are no WAV to ffmpeg, only to fail there.
    monkeypatch.setattr(
        pydub.AudioSegment, "from_file", lambda file, format: pydub.AudioSegment(file.read())
    )


def description(folder):
    info = json.loads(Path(folder, "dataset_info.json").read_text())
    opened = tfds.builder_from_directory(folder).info
    return {
        "name": opened.full_name,
        "splits": [(split["name"], split["shardLengths"]) for split in info["splits"]],
        "supervised": opened.supervised_keys,
        "features": opened.features.to_json(),
        "classes": {path.name: path.read_text() for path in Path(folder).glob("*.labels.txt")},
    }


def examples(folder):
    """Each split in stored order, as TensorFlow parses it and TFDS decodes it."""
    builder = tfds.builder_from_directory(folder)
    return {
        name: [
            tfds.as_numpy(builder.info.features.deserialize_example(record))
            for record in tf.data.TFRecordDataset(list(map(str, split.filepaths)))
        ]
        for name, split in builder.info.splits.items()
    }


def assert_both_build_the_same(name, sources):
    ours = datasets.builder(name, data_dir=sources / "ours")
    with serve(sources) as server:
        ours.download_and_prepare(mirror=server.url, verify=False)
    known = read_checksums(ours.code_path.with_name("checksums.tsv"))
    theirs = tfds.builder(name, data_dir=sources / "theirs")
    theirs._make_download_manager = lambda *args, **kwargs: LocalFiles(sources, known)
    theirs.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    assert description(ours.data_dir) == description(theirs.data_dir)
    stored = {split: list(source) for split, source in ours.as_data_source().items()}
    np.testing.assert_equal(stored, examples(theirs.data_dir))


@pytest.mark.parametrize("name", SHARED_NAMES)
def test_generated_sources(name, tmp_path):
    write_sources(name, tmp_path)
    assert_both_build_the_same(name, tmp_path)


@needs_real_data
@pytest.mark.parametrize("name", ["iris", "penguins/processed", "tiny_shakespeare"])
def test_real_files(name, tmp_path):
    write_zip(tmp_path / "iris.zip", {"iris.data": (DATA / "tabular/iris.data").read_bytes()})
    shutil.copy(DATA / "tabular/penguins_processed.csv", tmp_path)
    shutil.copy(DATA / "text/input.txt", tmp_path)
    assert_both_build_the_same(name, tmp_path)


@pytest.mark.parametrize("name", sorted({name.partition("/")[0] for name in SHARED_NAMES}))
def test_the_default_config_and_the_checksums_are_the_same(name, tmp_path):
    ours, theirs = (library.builder(name, data_dir=tmp_path) for library in (datasets, tfds))
    assert ours.info.full_name == theirs.info.full_name
    recorded = checksums.get_all_url_infos() | (theirs.url_infos or {})
    for url, known in read_checksums(ours.code_path.with_name("checksums.tsv")).items():
        if "/pets/data/" not in url:  # Those of Pet 3.2.0 left TFDS with that version.
            assert known.checksum == (recorded[url].size, recorded[url].checksum)
