"""Builders written for TFDS run on Feedline with only their imports changed."""

import gzip
import importlib
import re
import sys
import tarfile
import types
import zipfile
from pathlib import Path

import pytest
import tensorflow_datasets as tfds
from feature_cases import lists, pixels, wav
from google.protobuf.json_format import MessageToDict
from http_server import serve
from PIL import Image
from small_datasets import contents, write_archives, write_idx_files

from feedline import datasets
from feedline.datasets import registry

BUILDER = """
import csv
import dataclasses
import os

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds


@dataclasses.dataclass
class ZooConfig(tfds.core.BuilderConfig):
    legacy: bool = False


class Zoo(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.1.0")
    RELEASE_NOTES = {"1.1.0": "Adds calls."}
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Record each animal."
    BUILDER_CONFIGS = [
        ZooConfig(name="plain", description="Splits as a dict."),
        ZooConfig(name="legacy", description="Splits as a list.", legacy=True),
    ]

    def _info(self):
        return self.dataset_info_from_configs(
            features=tfds.features.FeaturesDict({
                "photo": tfds.features.Image(shape=(None, None, 3), doc="From the front."),
                "kind": tfds.features.ClassLabel(),
                "weight": tf.float32,
                "call": tfds.features.Audio(file_format="wav", sample_rate=8000),
                "notes": tfds.features.Sequence({"word": tfds.features.Text(), "at": np.int32}),
            }),
            supervised_keys=("photo", "kind"),
            homepage="http://example.org",
            metadata=tfds.core.MetadataDict(),
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager):
        archive, kinds = dl_manager.download([f"{URL}/photos.tar.gz", f"{URL}/kinds.txt.gz"])
        tables = dl_manager.download_and_extract({"all": f"{URL}/tables.zip"})["all"]
        with tf.io.gfile.GFile(dl_manager.extract(kinds)) as file:
            self.info.features["kind"].names = file.read().split()
        self.info.metadata["tables"] = sorted(tf.io.gfile.listdir(tables))
        arguments = {
            split: {
                "photos": dl_manager.iter_archive(archive),
                "table": tables / f"{split}.csv",
                "calls": dl_manager.manual_dir,
            }
            for split in (tfds.Split.TRAIN, "test")
        }
        if self.builder_config.legacy:
            return [tfds.core.SplitGenerator(name=s, gen_kwargs=a) for s, a in arguments.items()]
        return {split: self._generate_examples(**each) for split, each in arguments.items()}

    def _generate_examples(self, photos, table, calls):
        with tf.io.gfile.GFile(table) as file:
            rows = {row["file"]: row for row in csv.DictReader(file)}
        for name, photo in photos:
            if row := rows.get(os.path.basename(name)):
                yield name, {
                    "photo": photo,
                    "kind": row["kind"],
                    "weight": row["weight"],
                    "call": tf.io.gfile.glob(os.path.join(calls, row["kind"] + ".*"))[0],
                    "notes": [{"word": w, "at": i} for i, w in enumerate(row["notes"].split())],
                }
"""

IMPORTS = {
    r"import tensorflow_datasets(\.public_api)? as tfds": "from feedline.compat import tfds",
    r"(from \S+ )?import tensorflow as tf": "from feedline.compat import tf",
}


@pytest.fixture
def run(monkeypatch):
    """Runs a builder's source as a module, for Feedline if `ported`."""
    monkeypatch.setattr(registry, "_builders", dict(registry._builders))

    def run(source, path, ported, **names):
        for old, new in IMPORTS.items() if ported else ():
            source = re.sub(old, new, source)
        module = types.ModuleType(Path(path).stem)
        vars(module).update(names, __file__=str(path))
        monkeypatch.setitem(sys.modules, module.__name__, module)
        with tfds.core.registered.skip_registration():
            exec(source, vars(module))
        return module

    return run


def write_zoo(folder):
    (folder / "README.md").write_text("Some animals.\n")
    (folder / "CITATIONS.bib").write_text("@misc{zoo}\n")
    (folder / "TAGS.txt").write_text("")
    (folder / "kinds.txt.gz").write_bytes(gzip.compress(b"owl\nfox\n"))
    (folder / "calls").mkdir()
    for n, kind in enumerate(["owl", "fox"]):
        (folder / "calls" / f"{kind}.wav").write_bytes(wav([n, -300, 7]))
    with tarfile.open(folder / "photos.tar.gz", "w:gz") as archive:
        for n in range(12):
            Image.fromarray(pixels(n, (n + 8, 9, 3))).save(folder / "photo.jpg")
            archive.add(folder / "photo.jpg", f"photos/{n}.jpg")
    with zipfile.ZipFile(folder / "tables.zip", "w") as archive:
        for split, span in (("train", range(9)), ("test", range(9, 12))):
            rows = [f"{n}.jpg,{['owl', 'fox'][n % 2]},{n / 3},{'zz ' * (n % 3)}" for n in span]
            archive.writestr(f"{split}.csv", "\n".join(["file,kind,weight,notes", *rows]))


@pytest.mark.parametrize("config", ["plain", "legacy"])
def test_one_builder_gives_the_same_dataset_on_both(run, tmp_path, config):
    write_zoo(tmp_path)
    results = []
    with serve(tmp_path) as server:
        for library in (datasets, tfds):
            module = run(BUILDER, tmp_path / "zoo.py", library is datasets, URL=server.url)
            module.Zoo.pkg_dir_path = tfds.core.Path(tmp_path)  # TFDS finds it only in a package.
            builder = module.Zoo(data_dir=tmp_path / library.__name__, config=config)
            options = {"manual_dir": tmp_path / "calls", "try_download_gcs": False}
            builder.download_and_prepare(download_config=library.download.DownloadConfig(**options))
            info = builder.info
            told = info.full_name, info.description, info.citation, info.features["kind"].names
            sizes = info.download_size, info.dataset_size, info.metadata["tables"]
            results.append((told, sizes, lists(builder.as_dataset(), typed=True)))
    assert results[0] == results[1]
    assert len(results[0][2]["train"]) == 9


def both_of(run, module_name, class_name):
    theirs = importlib.import_module(f"tensorflow_datasets.{module_name}")
    path = Path(theirs.__file__)
    return [getattr(module, class_name) for module in (run(path.read_text(), path, True), theirs)]


@pytest.mark.parametrize(
    "name",
    [
        "celeb_a",
        "cityscapes",
        "clevr",
        "groove",
        "kitti",
        "librispeech",
        "penguins",
        "trivia_qa",
        "opus",
    ],
)
def test_tfds_own_builders_declare_the_same_features(run, tmp_path, name):
    classes = both_of(run, f"datasets.{name}.{name}_dataset_builder", "Builder")
    ours, theirs = (each(data_dir=tmp_path).info for each in classes)
    assert (ours.full_name, ours.supervised_keys) == (theirs.full_name, theirs.supervised_keys)
    assert ours.features.to_json() == MessageToDict(theirs.features.to_proto())


@pytest.mark.parametrize(
    ("name", "module_name", "class_name"),
    [
        ("mnist", "image_classification.mnist", "MNIST"),
        ("oxford_iiit_pet", "datasets.oxford_iiit_pet.oxford_iiit_pet_dataset_builder", "Builder"),
    ],
)
def test_tfds_own_builders_prepare_on_feedline(run, tmp_path, name, module_name, class_name):
    write_archives(tmp_path)
    write_idx_files(tmp_path)
    ported, _ = both_of(run, module_name, class_name)
    vars(sys.modules[ported.__module__]).update(_TRAIN_EXAMPLES=256, _TEST_EXAMPLES=64)
    builders = [datasets.builder(name, data_dir=tmp_path), ported(data_dir=tmp_path / "ported")]
    with serve(tmp_path) as server:
        for builder in builders:
            builder.download_and_prepare(mirror=server.url, verify=False)
    assert contents(builders[0].data_dir) == contents(builders[1].data_dir)
