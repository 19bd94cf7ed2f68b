"""Builders as people write them for TFDS."""

import dataclasses
import hashlib
import importlib
import sys
import textwrap

import numpy as np
import pytest
from feature_cases import builder_class, lists, numbers, prepare, prepare_numbers

from feedline import datasets as tfds
from feedline.datasets import registry
from feedline.engine import cast, errors, float32


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_builders", dict(registry._builders))


@dataclasses.dataclass
class CountConfig(tfds.core.BuilderConfig):
    size: int = 0


@pytest.fixture
def counting(_own_registry):
    class CountingUp(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("2.0.0")
        SUPPORTED_VERSIONS = ["1.0.0"]
        PREPARABLE_VERSIONS = ["1.5.0"]
        RELEASE_NOTES = {"2.0.0": "Counts."}
        BUILDER_CONFIGS = [
            CountConfig(name="short", size=2, description="Two."),
            CountConfig(name="long", size=5, version="3.0.0"),
        ]

        def __init__(self, *, start=0, **kwargs):
            super().__init__(**kwargs)
            self.start = start

        def _info(self):
            features = tfds.features.FeaturesDict({"n": tfds.features.ClassLabel()})
            metadata = tfds.core.MetadataDict()
            return tfds.core.DatasetInfo(builder=self, features=features, metadata=metadata)

        def _split_generators(self, dl_manager):
            size = self.builder_config.size
            self.info.features["n"].names = [f"n{i}" for i in range(self.start + size)]
            self.info.metadata["start"] = self.start
            return [tfds.core.SplitGenerator(name=tfds.Split.TRAIN, gen_kwargs={"size": size})]

        def _generate_examples(self, size):
            for i in range(self.start, self.start + size):
                yield i, {"n": f"n{i}"}

    return CountingUp


def test_configs_and_versions_name_the_folder(counting, tmp_path):
    assert "counting_up" in tfds.list_builders()
    assert tfds.builder_cls("counting_up") is counting
    for name, folder in [
        ("counting_up", "short/2.0.0"),
        ("CountingUp/long", "long/3.0.0"),
        ("counting_up:1.*.*", "short/1.5.0"),
    ]:
        assert tfds.builder(name, data_dir=tmp_path).data_path == tmp_path / "counting_up" / folder
    with pytest.raises(ValueError, match="Did you mean 'long'"):
        tfds.builder("counting_up/lnog", data_dir=tmp_path)
    with pytest.raises(ValueError, match=r"no version 7.*offers 2\.0\.0, 1\.5\.0, 1\.0\.0"):
        tfds.builder("counting_up:7.*.*", data_dir=tmp_path)
    with pytest.raises(ValueError, match="too old"):
        tfds.load("counting_up:1.0.0", data_dir=tmp_path)
    assert len(tfds.load("counting_up:1.5.0", data_dir=tmp_path)["train"]) == 2


def test_what_a_builder_learns_while_it_runs_is_saved(counting, tmp_path):
    tfds.load("counting_up/start=1", data_dir=tmp_path)
    with_code = tfds.builder("counting_up", data_dir=tmp_path)
    del registry._builders["counting_up"]
    for builder in (with_code, tfds.builder("counting_up", data_dir=tmp_path)):
        info = builder.info
        assert (info.full_name, info.config_description) == ("counting_up/short/2.0.0", "Two.")
        assert (info.features["n"].names, info.metadata) == (["n0", "n1", "n2"], {"start": 1})
        assert info.release_notes == {"2.0.0": "Counts."}
        assert sorted(numbers(builder.as_dataset("train"))) == [1, 2]


def test_overwrite_rebuilds_even_damaged_metadata(counting, tmp_path):
    counting(data_dir=tmp_path, start=3).download_and_prepare()
    found = tfds.builder("counting_up:2.*.*", data_dir=tmp_path)
    found.download_and_prepare()
    assert found.info.features["n"].num_classes == 5
    found.download_and_prepare(overwrite=True)
    assert found.info.features["n"].num_classes == 2

    (found.data_path / "dataset_info.json").write_text("{")
    builder = counting(data_dir=tmp_path, start=1)
    builder.download_and_prepare(overwrite=True)
    assert sorted(numbers(builder.as_dataset("train"))) == [1, 2]


def test_a_builder_sees_what_another_has_prepared_since(counting, tmp_path):
    waiting = counting(data_dir=tmp_path)
    assert not waiting.info.splits
    with pytest.raises(ValueError, match="feedline prepare counting_up/short"):
        waiting.as_dataset()
    counting(data_dir=tmp_path).download_and_prepare()
    assert len(waiting.as_dataset("train")) == 2


def test_a_failed_overwrite_leaves_the_old_version_readable(tmp_path):
    prepare_numbers(tfds, tmp_path, {"train": 3})
    broken = builder_class(tfds, "demo", {"n": np.int64}, {"train": [{"m": 1}]})(data_dir=tmp_path)
    with pytest.raises(ValueError, match="No feature is named 'm'"):
        broken.download_and_prepare(overwrite=True)
    assert sorted(numbers(broken.as_dataset("train"))) == [0, 1, 2]


def test_a_folder_with_no_features_needs_its_builder(tmp_path):
    folder = prepare_numbers(tfds, tmp_path, {"train": 2}, name="aged").data_path
    (folder / "features.json").unlink()
    assert tfds.builder("aged", data_dir=tmp_path).info.splits["train"].num_examples == 2
    with pytest.raises(errors.NotFoundError, match=r"no features\.json.*TFRecordDataset"):
        tfds.load("aged", data_dir=tmp_path)
    builder_class(tfds, "aged", {"n": np.int64}, {}, register=True)
    for builder in (
        tfds.builder("aged", data_dir=tmp_path),
        tfds.builder("aged:1.*.*", data_dir=tmp_path),
        tfds.builder_from_directory(folder),
    ):
        assert sorted(numbers(builder.as_dataset("train"))) == [0, 1]


def test_the_files_beside_a_builder_are_read(tmp_path, monkeypatch):
    source = """
        from feedline import datasets as tfds

        class Builder(tfds.core.GeneratorBasedBuilder):
            VERSION = tfds.core.Version("1.0.0")

            def _info(self):
                return self.dataset_info_from_configs(features={"line": tfds.features.Text()})

            def _split_generators(self, dl_manager):
                path = dl_manager.download("http://127.0.0.1:9/poem.txt")
                return {"train": self._generate_examples(path)}

            def _generate_examples(self, path):
                yield "only", {"line": path.read_text()}
    """
    (tmp_path / "poems_dataset_builder.py").write_text(textwrap.dedent(source))
    (tmp_path / "README.md").write_text("Short poems.\n")
    (tmp_path / "CITATIONS.bib").write_text("@misc{poems}\n")
    digest = hashlib.sha256(b"rose").hexdigest()
    (tmp_path / "checksums.tsv").write_text(f"http://127.0.0.1:9/poem.txt\t4\t{digest}\tpoem.txt\n")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("poems_dataset_builder")
    monkeypatch.delitem(sys.modules, "poems_dataset_builder")

    (tmp_path / "poem.txt").write_text("rise")
    with pytest.raises(tfds.download.NonMatchingChecksumError):
        tfds.load("poems", data_dir=tmp_path / "data", manual_dir=tmp_path)
    (tmp_path / "poem.txt").write_text("rose")
    splits, info = tfds.load(
        "poems", data_dir=tmp_path / "data", manual_dir=tmp_path, with_info=True
    )
    assert (info.description, info.citation, info.download_size) == (
        "Short poems.",
        "@misc{poems}",
        4,
    )
    assert lists(splits["train"]) == [{"line": b"rose"}]


class Cents(tfds.features.FeatureConnector):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale

    def get_tensor_info(self):
        return tfds.features.TensorInfo(shape=(), dtype=np.float32)

    def get_serialized_info(self):
        return {"count": tfds.features.TensorInfo(shape=(), dtype=np.int64)}

    def encode_example(self, amount):
        return {"count": round(amount * self.scale)}

    def decode_example(self, stored):
        return cast(stored["count"], float32) / self.scale

    def to_json_content(self):
        return {"scale": self.scale}


def test_a_custom_feature_is_saved_and_decoded_at_any_depth(tmp_path):
    sequence = tfds.features.Sequence
    features = {"a": Cents(4), "b": sequence(Cents(2)), "c": sequence(sequence(Cents(2)))}
    example = {"a": 1.25, "b": [0.5, 3.0], "c": [[], [1.5]]}
    folder = prepare(tfds, tmp_path, features, {"train": [example]}).data_dir
    assert lists(tfds.builder_from_directory(folder).as_dataset("train")) == [example]


def test_other_containers_than_tfrecord_are_refused(counting, tmp_path):
    with pytest.raises(errors.UnimplementedError, match="data_source"):
        counting(data_dir=tmp_path).download_and_prepare(file_format="array_record")


def test_lazy_imports_know_pillow():
    assert tfds.core.lazy_imports.PIL_Image.new("L", (2, 1)).size == (2, 1)


class Shouted(tfds.features.FeatureConnector):
    def get_tensor_info(self):
        return tfds.features.TensorInfo(shape=(), dtype=np.str_)

    def encode_example(self, text):
        return text

    def decode_example_np(self, stored):
        return stored.upper()


def test_a_custom_feature_may_decode_plain_values(tmp_path):
    features = {"a": Shouted(), "b": tfds.features.Sequence(Shouted())}
    builder = prepare(tfds, tmp_path, features, {"train": [{"a": "x", "b": ["y", "z"]}]})
    record = builder.info.features.serialize_example({"a": "x", "b": ["y", "z"]})
    for example in (
        builder.as_data_source("train")[0],
        builder.as_dataset("train")[0],
        builder.info.features.deserialize_example_np(record),
    ):
        assert lists(example) == {"a": b"X", "b": [b"Y", b"Z"]}
