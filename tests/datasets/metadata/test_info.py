"""The metadata files: today's form, the older ones, and damaged ones."""

import json
import pickle
import shutil
import sys

import numpy as np
import pytest
from feature_cases import CASES, prepare, prepare_cases
from hypothesis import given
from hypothesis import strategies as st

from feedline import datasets
from feedline.datasets import features as f
from feedline.datasets.core import MetadataDict, Version
from feedline.engine import errors

TFDS = "tensorflow_datasets.core.features."


@pytest.fixture
def folder(tmp_path):
    features = {"x": f.Image(), "y": f.ClassLabel(names=["a", "b"])}
    builder = prepare(
        datasets,
        tmp_path,
        features,
        {"train": [{"x": b"12", "y": 0}], "test": []},
        description="\n    One.\n    Two.\n",
        homepage="http://example.org",
        citation="@x{y}",
        supervised_keys=("x", "y"),
        license="MIT",
        metadata=MetadataDict(mean=0.5),
    )
    return builder.data_path


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_info_prints_as_in_the_tutorials(folder):
    info = datasets.builder_from_directory(folder).info
    assert repr(pickle.loads(pickle.dumps(info))) == (
        f'''tfds.core.DatasetInfo(
    name='demo',
    full_name='demo/1.0.0',
    description="""
    One.
    Two.
    """,
    homepage='http://example.org',
    data_path='{folder}',
    file_format=tfrecord,
    download_size=Unknown size,
    dataset_size=27 bytes,
    features=FeaturesDict({{
        'x': Image(shape=(None, None, 3), dtype=tf.uint8),
        'y': ClassLabel(shape=(), dtype=tf.int64, num_classes=2),
    }}),
    supervised_keys=('x', 'y'),
    disable_shuffling=False,
    splits={{
        'test': <SplitInfo num_examples=0, num_shards=1>,
        'train': <SplitInfo num_examples=1, num_shards=1>,
    }},
    citation="""@x{{y}}""",
    redistribution_info=license: "MIT",
)'''
    )
    assert info.metadata == {"mean": 0.5}
    assert (folder / "LICENSE").read_text() == "MIT"


def test_versions_compare_by_number_and_match_wildcards():
    assert Version("3.10.0") > "3.2.0"
    assert Version("3.2.0") == "3.2.0"
    assert Version("3.2.0").match("3.*.*")
    assert not Version("3.2.0").match("*.1.*")
    for pattern in ("3", "3.*", "03.0.0"):
        with pytest.raises(ValueError, match="Invalid version"):
            Version("3.2.0").match(pattern)


def test_the_oldest_forms_of_both_files_load(folder):
    splits = [{"name": "train", "shard_lengths": [1], "num_bytes": 27, "numShards": "1"}]
    edit(folder / "dataset_info.json", splits=splits, supervisedKeys={"input": "y", "output": "x"})
    label = {"type": TFDS + "class_label_feature.ClassLabel", "content": {"num_classes": 2}}
    tensor = {"type": TFDS + "feature.Tensor", "content": {"shape": [None], "dtype": "int32"}}
    sequence = {"type": TFDS + "sequence_feature.Sequence"}
    sequence["content"] = {"feature": label, "length": None}
    content = {"y": label, "type": tensor, "content": sequence}
    tree = {"type": TFDS + "features_dict.FeaturesDict", "content": content}
    (folder / "features.json").write_text(json.dumps(tree))

    info = datasets.builder_from_directory(folder).info
    assert (info.supervised_keys, info.dataset_size) == (("y", "x"), 27)
    assert info.features.shape == {"y": (), "type": (None,), "content": (None,)}
    assert info.features["y"].names == ["a", "b"]


@pytest.mark.parametrize("wrap", [dict, json.dumps])
def test_the_form_that_names_a_message_loads(wrap):
    content = f.FeaturesDict({"camelCase": f.Image()}).to_json()["featuresDict"]
    node = {"type": TFDS + "features_dict.FeaturesDict", "content": wrap(content)}
    node["proto_cls"] = "tensorflow_datasets.FeaturesDict"
    assert f.FeatureConnector.from_json(node).shape == {"camelCase": (None, None, 3)}


def test_a_class_name_is_never_imported(folder, tmp_path, monkeypatch):
    (tmp_path / "bystander.py").write_text("class Feature: ...")
    monkeypatch.syspath_prepend(tmp_path)
    edit(folder / "features.json", pythonClassName="bystander.Feature")
    with pytest.raises(errors.DataLossError, match=r"'bystander\.Feature' is not defined"):
        datasets.builder_from_directory(folder)
    assert "bystander" not in sys.modules


@pytest.mark.parametrize(
    "changes",
    [
        {"name": "../demo"},
        {"splits": [{"name": "x/../../y"}]},
        {"splits": [{"name": "train", "filepathTemplate": "/elsewhere/{SHARD_INDEX}"}]},
        {"splits": [{"name": "train", "filepathTemplate": "..\\{SHARD_INDEX}"}]},
        {"splits": [{"name": "train", "filepathTemplate": "memory://{SHARD_INDEX}"}]},
        {"splits": [{"name": ".", "filepathTemplate": ".{SPLIT}/{SHARD_INDEX}"}]},
    ],
)
def test_shard_names_stay_inside_the_folder(folder, changes):
    edit(folder / "dataset_info.json", **changes)
    with pytest.raises(errors.DataLossError, match="leads out of the dataset's folder"):
        datasets.builder_from_directory(folder)


def test_shards_may_lie_in_subfolders(tmp_path):
    folder = prepare(datasets, tmp_path, {"n": np.int64}, {"train": [{"n": 7}]}).data_path
    (folder / "train").mkdir()
    shutil.move(folder / "demo-train.tfrecord-00000-of-00001", folder / "train" / "00000.00001")
    template = "{SPLIT}/{SHARD_INDEX}.{NUM_SHARDS}"
    splits = [{"name": "train", "shardLengths": ["1"], "filepathTemplate": template}]
    edit(folder / "dataset_info.json", splits=splits)
    assert list(datasets.builder_from_directory(folder).as_data_source("train")) == [{"n": 7}]


@pytest.mark.parametrize("depth", [100, 100_000])
@pytest.mark.parametrize("name", ["dataset_info.json", "features.json", "metadata.json"])
def test_nesting_is_limited(folder, name, depth):
    (folder / name).write_text('{"a":' * depth + "1" + "}" * depth)
    with pytest.raises(errors.ResourceExhaustedError, match="FEEDLINE_MAX_NESTING_DEPTH"):
        datasets.builder_from_directory(folder)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("dataset_info.json", b'{"name": "de', "Unterminated"),
        ("dataset_info.json", b'{"name": "demo"}', "lacks the key 'version'"),
        ("features.json", b"[]", "JSON object"),
        ("features.json", b"\xff\xfe", "utf-8"),
        ("y.labels.txt", b"a\n", "Expected 2 class names"),
    ],
)
def test_a_damaged_file_is_named(folder, name, content, cause):
    (folder / name).write_bytes(content)
    with pytest.raises(errors.DataLossError, match=f"{name}: .*{cause}"):
        datasets.builder_from_directory(folder)


@pytest.fixture(scope="module")
def rich_folder(tmp_path_factory):
    return prepare_cases(datasets, tmp_path_factory.mktemp("rich"), CASES).data_path


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@given(
    name=st.sampled_from(["dataset_info.json", "features.json"]),
    random=st.randoms(use_true_random=False),
    junk=st.sampled_from([None, -2, "x", "9" * 30, 1e999, [], {}, [[]], {"a": 1}, True]),
)
def test_any_damage_loads_or_gives_a_short_error(rich_folder, name, random, junk):
    path = rich_folder / name
    document = json.loads(original := path.read_text())
    parent, key = random.choice(list(places(document)))
    parent[key] = junk
    path.write_text(json.dumps(document))
    try:
        outcome = repr(datasets.builder_from_directory(rich_folder).info)[:21]
    except errors.DataLossError as error:
        outcome = str(error)
    finally:
        path.write_text(original)
    assert outcome == "tfds.core.DatasetInfo" or (
        str(rich_folder) in outcome and len(outcome) < 700
    )


def test_a_declared_shape_sizes_no_allocation(folder):
    huge = f.FeaturesDict({"z": f.Tensor(shape=(10**6, 10**6), dtype=np.int8, optional=True)})
    (folder / "features.json").write_text(json.dumps(huge.to_json()))
    with pytest.raises(errors.ResourceExhaustedError, match=r"'z'.*FEEDLINE_MAX_RECORD_BYTES"):
        datasets.builder_from_directory(folder).as_dataset("train")


def test_label_files_stay_inside_the_folder(folder):
    tree = f.FeaturesDict({"..\\y": f.ClassLabel(num_classes=2)})
    (folder / "features.json").write_text(json.dumps(tree.to_json()))
    with pytest.raises(errors.DataLossError, match="leads out of the dataset's folder"):
        datasets.builder_from_directory(folder)
