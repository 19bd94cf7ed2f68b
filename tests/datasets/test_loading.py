"""Finding datasets, and the options of `load`."""

import io
import json
import os
import shutil
import subprocess
import sys
import traceback

import numpy as np
import pytest
from feature_cases import builder_class, lists, numbers, pixels, prepare, prepare_numbers
from PIL import Image
from real_data import DATA, needs_real_data

from feedline import datasets
from feedline.datasets import decode, features, registry
from feedline.engine import errors, files, image
from feedline.pipeline.example.examples import ExampleParser
from feedline.pipeline.executor.executor import inline_run


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    declared = {
        "image": features.Image(),
        "label": features.ClassLabel(num_classes=5),
        "words": features.Sequence(features.Text()),
        "steps": features.Dataset({"x": np.int32, "frame": features.Image()}),
    }
    rows = [
        {
            "image": pixels(n, (n + 1, 2, 3)),
            "label": n,
            "words": ["w"] * n,
            "steps": [{"x": n, "frame": pixels(n, (1, 1, 3))}] * 2,
        }
        for n in range(5)
    ]
    splits = {"train": rows, "test": rows[:2], "nothing": []}
    keys = ({"in": "image", "with": "words"}, "label")
    prepare(datasets, folder, declared, splits, name="photos", supervised_keys=keys)
    return folder


@pytest.fixture
def load(data_dir):
    return lambda **options: datasets.load("photos", data_dir=data_dir, **options)


def test_splits_come_back_in_the_structure_they_were_asked_in(load):
    assert {name: len(part) for name, part in load().items()} == {
        "train": 5,
        "test": 2,
        "nothing": 0,
    }
    first, rest = load(split=["train[:1]", {"rest": "train[1:]+test"}])
    assert (len(first), len(rest["rest"])) == (1, 6)
    dataset, info = load(split=datasets.Split.TRAIN, with_info=True, try_gcs=True)
    assert repr(dataset).startswith("<PrefetchDataset element_spec={'image': TensorSpec(")
    assert info.splits["train[:40%]"].num_examples == 2


@pytest.mark.parametrize("split", ["nothing", "train[-1%:]"])
def test_an_empty_selection_is_an_empty_dataset(load, split):
    dataset = load(split=split)
    assert dataset.element_spec == load(split="train").element_spec
    assert list(dataset.repeat()) == []
    _, labels = load(split=split, as_supervised=True, batch_size=-1)
    assert lists(labels, typed=True) == ("int64", (0,), [])


def test_batches_are_padded(load):
    sizes = [len(labels) for _, labels in load(split="train", as_supervised=True, batch_size=2)]
    assert sizes == [2, 2, 1]
    inputs, labels = datasets.as_numpy(load(split="train", as_supervised=True, batch_size=-1))
    assert inputs["in"].shape == (5, 5, 2, 3)
    for photo, words, n in zip(inputs["in"], inputs["with"], labels):
        assert np.array_equal(photo[: n + 1], pixels(n, (n + 1, 2, 3)))
        assert not photo[n + 1 :].any()
        assert words.tolist() == [b"w"] * n + [b""] * (4 - n)


def test_as_numpy_can_be_iterated_twice_and_reaches_nested_datasets(load):
    view = datasets.as_numpy(load())["test"]
    assert len(view) == 2
    for _ in range(2):
        steps = [step for example in view for step in example["steps"]]
        assert sorted(step["x"] for step in steps) == [0, 0, 1, 1]
        assert type(steps[0]["frame"]) is np.ndarray


def test_decoders_replace_the_features_own(load):
    @decode.make_decoder()
    def shrink(stored, feature, size):
        return image.resize(feature.decode_example(stored), size)

    decoders = {"image": shrink((1, 1)), "steps": decode.SkipDecoding()}
    (example,) = load(split="train[:1]", decoders=decoders).as_numpy_iterator()
    assert example["image"].shape == (1, 1, 3)
    assert [frame[:4] for frame in example["steps"]["frame"]] == [b"\x89PNG"] * 2

    inner = decode.PartialDecoding(
        {"steps": {"frame"}}, {"steps": {"frame": decode.SkipDecoding()}}
    )
    (example,) = lists(load(split="train[:1]", decoders=inner))
    assert [(list(step), step["frame"][:4]) for step in example.pop("steps")] == [
        (["frame"], b"\x89PNG")
    ] * 2
    assert example == {}


@pytest.mark.parametrize(
    ("decoders", "cause"),
    [
        ({"imgae": decode.SkipDecoding()}, "Did you mean 'image'"),
        (decode.PartialDecoding({"lable"}), "Did you mean 'label'"),
        (decode.PartialDecoding({"image": features.Text()}), "expects Text"),
        (decode.PartialDecoding({"image": features.Image(shape=(1, 1, 1))}), "expects Image"),
    ],
)
def test_decoders_must_fit_the_features(load, decoders, cause):
    with pytest.raises(ValueError, match=cause):
        load(split="train", decoders=decoders)


def test_an_undecodable_image_names_its_record_and_costs_only_itself(tmp_path):
    rows = [{"n": n, "x": b"not an image" if n == 7 else pixels(n, (1, 1, 3))} for n in range(40)]
    builder = prepare(datasets, tmp_path, {"n": np.int64, "x": features.Image()}, {"train": rows})
    skipping = builder.as_dataset("train", decoders={"x": decode.SkipDecoding()})
    record = numbers(skipping).index(7)
    place = rf"(?is)Unknown image.*record {record}\b.*demo-train\.tfrecord-00000"
    with pytest.raises(errors.InvalidArgumentError, match=place):
        list(builder.as_dataset("train"))
    with pytest.raises(errors.InvalidArgumentError, match=place):
        builder.as_data_source("train")[record]
    assert len(numbers(builder.as_dataset("train").ignore_errors())) == 39
    assert len(numbers(builder.as_dataset("train", decoders=decode.PartialDecoding({"n"})))) == 40


def test_as_supervised_needs_keys(tmp_path):
    with pytest.raises(ValueError, match="needs supervised_keys"):
        prepare_numbers(datasets, tmp_path, {"train": 1}).as_dataset(as_supervised=True)


def test_the_highest_whole_version_wins(tmp_path):
    for version in ("3.2.0", "3.10.0", "4.0.0"):
        prepare_numbers(datasets, tmp_path, {"train": 1}, version=version)
    (tmp_path / "demo" / "3.11.0").mkdir()
    assert datasets.builder("demo:3.*.*", data_dir=tmp_path).version == "3.10.0"
    assert datasets.builder("demo", data_dir=tmp_path).version == "4.0.0"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("fotos", "Did you mean 'photos'"),
        ("oxford_iit_pet", "Did you mean 'oxford_iiit_pet'"),
        ("pet", "Did you mean 'oxford_iiit_pet'"),
        ("pets", "Did you mean 'oxford_iiit_pet'"),
        ("my-photos/", "underscores.\n.*--from PATH"),
        ("photos:2.*.*", r"no version 2\.\*\.\*: it has 1\.0\.0"),
        ("photos:1", "Invalid version"),
        ("photos/big", "no config 'big'"),
        ("photos/..", "Invalid dataset name"),
        ("/a/folder", "builder_from_directory"),
        ("mnist", "not prepared.*feedline prepare mnist"),
    ],
)
def test_a_name_that_is_not_found_says_what_to_try(data_dir, name, cause):
    with pytest.raises(ValueError, match=cause):
        datasets.load(name, data_dir=data_dir, download=False)


def test_the_environment_names_the_data_directory(data_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    monkeypatch.setenv("FEEDLINE_DATA_DIR", str(data_dir))
    assert datasets.builder("mnist").data_dir_root == str(data_dir)
    monkeypatch.delenv("FEEDLINE_DATA_DIR")
    assert datasets.builder("mnist").data_dir_root == str(tmp_path)


def test_a_default_config_cannot_lead_elsewhere(tmp_path):
    (tmp_path / "demo" / ".config").mkdir(parents=True)
    (tmp_path / "demo/.config/metadata.json").write_text(json.dumps({"default_config_name": ".."}))
    with pytest.raises(errors.DataLossError, match="config's name"):
        datasets.builder("demo", data_dir=tmp_path)


def test_several_folders_read_as_one(data_dir, tmp_path):
    first = prepare_numbers(datasets, tmp_path / "a", {"train": 3}).data_dir
    second = prepare_numbers(datasets, tmp_path / "b", {"test": 1, "train": 2}).data_dir
    builder = datasets.builder_from_directories([first, second])
    assert sorted(numbers(builder.as_dataset("train"))) == [0, 1, 2, 10_000, 10_001]
    assert sorted(numbers(builder.as_dataset("train[3:]+test"))) == [0, 10_000, 10_001]
    with pytest.raises(ValueError, match="must be the same"):
        datasets.builder_from_directories([first, data_dir / "photos" / "1.0.0"])
    with pytest.raises(ValueError, match=r"its subfolder 1\.0\.0"):
        datasets.builder_from_directory(data_dir / "photos")


def test_a_data_directory_may_be_a_url(tmp_path):
    pytest.importorskip("fsspec")
    url = f"memory://{tmp_path.name}/data"
    prepare_numbers(datasets, url, {"train": 40}, num_shards=2)
    local = prepare_numbers(datasets, tmp_path, {"train": 40}, num_shards=2)
    stored = datasets.load("demo:1.*.*", data_dir=url, split="train")
    assert numbers(stored) == numbers(local.as_dataset("train"))


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_loading_writes_nothing_and_imports_no_heavy_library(data_dir, tmp_path):
    shutil.copytree(data_dir, copy := tmp_path / "data", ignore=shutil.ignore_patterns("*.idx"))
    before = listing(copy)
    program = f"""
import sys
from feedline import datasets
datasets.builder("oxford_iiit_pet")
next(iter(datasets.load("photos", data_dir={str(copy)!r}, split="train")))
heavy = "requests tqdm filelock socket fsspec google.protobuf multiprocessing tarfile tensorflow"
print([name for name in heavy.split() if name in sys.modules])
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("[]\n", "")
    assert listing(copy) == before


@needs_real_data
def test_real_directories_load_or_say_what_they_lack():
    def load(name, split, root=DATA / "tfds_dirs"):
        return datasets.load(name, split=split, data_dir=root, download=False)

    episode = load("bridge_dataset", "val")[0]
    assert next(iter(episode["steps"]))["observation"]["image_0"].shape == (64, 64, 3)
    assert sorted(load("para_crawl/ende", "train")[9]) == ["de", "en"]
    assert load("mnist:3.*.*", "test")[9_999]["image"].shape == (28, 28, 1)
    with pytest.raises(errors.NotFoundError, match=r"mnist-train\.tfrecord-00000-of-00001"):
        next(iter(load("mnist:3.*.*", "train")))
    with pytest.raises(errors.NotFoundError, match=r"iris-train\.tfrecord-00000-of-00001"):
        next(iter(load("iris:2.0.0", "train", DATA / "tfds_dirs" / "_metadata_only")))
    with pytest.raises(errors.NotFoundError, match=r"no features\.json"):
        load("c4/en", "train")


@needs_real_data
def test_a_real_directory_with_no_features_loads_with_its_builder(monkeypatch):
    monkeypatch.setattr(registry, "_builders", {})
    declared = {"text": features.Text(), "url": features.Text()}
    pages = builder_class(datasets, "c4", declared, {}, version="2.3.0", register=True)
    pages.BUILDER_CONFIGS = [datasets.core.BuilderConfig("en")]
    splits, info = datasets.load("c4/en", data_dir=DATA / "tfds_dirs", with_info=True)
    for name, dataset in splits.items():
        urls = [page["url"][:4] for page in dataset.as_numpy_iterator()]
        assert urls == [b"http"] * info.splits[name].num_examples != []


def test_credentials_stay_out_of_messages_and_metadata(tmp_path):
    pytest.importorskip("fsspec")
    url = f"memory://user:hunter2@{tmp_path.name}"
    builder = prepare_numbers(datasets, url, {"train": 2, "test": 2})
    texts = [repr(builder.info), builder.info.as_json, repr(builder.as_dataset("train"))]

    def refusal(name="demo", **options):
        with pytest.raises((ValueError, errors.OpError)) as caught:
            list(datasets.load(name, split="train", data_dir=url, download=False, **options))
        return "".join(traceback.format_exception_only(caught.value))

    texts += [refusal("dmeo"), refusal("demo:2.0.0"), refusal("demo/big"), refusal("mnist")]
    (shard,) = builder.info.splits["train"].filepaths
    files.write_bytes(shard, b"damaged")
    texts.append(refusal())
    files.remove(shard)
    texts.append(refusal())
    files.remove(files.join(builder.data_dir, "features.json"))
    texts.append(refusal())
    files.write_bytes(files.join(builder.data_dir, "dataset_info.json"), b"{")
    texts.append(refusal())
    assert [text for text in texts if "hunter2" in text] == []
    assert all(tmp_path.name in text for text in texts[3:])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:80] + bytes([data[80] ^ 1]) + data[81:], r"record 2\b.*offset 60\b"),
        (lambda data: data[:80], r"record 2\b.*offset 60\b"),
        (lambda data: data[:90], r"record 3\b.*offset 90\b.*holds 3 records.*says 5"),
    ],
    ids=["flipped", "cut inside", "cut between"],
)
@pytest.mark.parametrize("indexed", [True, False])
def test_a_damaged_shard_is_named_with_the_record_and_offset(tmp_path, damage, cause, indexed):
    folder = prepare_numbers(datasets, tmp_path, {"train": 5}).data_path
    shard = folder / "demo-train.tfrecord-00000-of-00001"
    shard.write_bytes(damage(shard.read_bytes()))
    if not indexed:
        shard.with_name(f"{shard.name}.idx").unlink()
    with pytest.raises(errors.DataLossError, match=cause) as caught:
        list(datasets.load("demo", split="train", data_dir=tmp_path))
    assert str(shard) in str(caught.value)
    assert len(str(caught.value)) < 600


def test_a_short_shard_is_reported_at_its_first_example(tmp_path):
    builder = prepare_numbers(datasets, tmp_path, {"train": 5})
    os.truncate(builder.info.splits["train"].filepaths[0], 120)
    with pytest.raises(errors.DataLossError, match="holds 4 records"):
        next(iter(builder.as_dataset("train")))


def test_as_supervised_decodes_no_other_feature(tmp_path):
    declared = {"x": np.int64, "y": np.int64, "mask": features.Image()}
    rows = [{"x": 1, "y": 2, "mask": b"not an image"}]
    builder = prepare(datasets, tmp_path, declared, {"train": rows}, supervised_keys=("x", "y"))
    assert lists(builder.as_dataset("train", as_supervised=True)) == [[1, 2]]


def saved(picture, file_format):
    picture.save(file := io.BytesIO(), file_format)
    return file.getvalue()


def test_a_photo_of_any_format_and_mode_loads_in_the_declared_shape(tmp_path):
    grey = Image.new("RGB", (3, 2), (102, 102, 102))  # The default palette has this grey.
    kinds = {"PNG": ["RGBA", "L", "P"], "GIF": ["RGB"], "WEBP": ["RGB"], "JPEG": ["L", "CMYK"]}
    rows = [{"x": saved(grey.convert(mode), kind)} for kind in kinds for mode in kinds[kind]]
    builder = prepare(datasets, tmp_path, {"x": features.Image(shape=(2, 3, 3))}, {"train": rows})
    photos = builder.as_dataset("train", batch_size=-1)["x"].numpy()
    assert photos.shape == (7, 2, 3, 3)
    assert np.abs(photos - 102.0).max() <= 2


def test_deep_and_palette_masks_have_tensorflows_values(tmp_path):
    deep = np.array([[1, 4096], [15000, 30000]], np.uint16)
    palette = Image.frombytes("P", (3, 1), bytes([1, 2, 3]))
    palette.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    declared = {
        "deep": features.Image(shape=(2, 2, 1), dtype=np.uint16),
        "mask": features.Image(shape=(1, 3, 1)),
    }
    row = {"deep": saved(Image.fromarray(deep), "PNG"), "mask": saved(palette, "PNG")}
    builder = prepare(datasets, tmp_path, declared, {"train": [row]})
    (example,) = builder.as_dataset("train").as_numpy_iterator()
    assert example["deep"][..., 0].tolist() == deep.tolist()
    assert example["mask"].ravel().tolist() == [76, 149, 29]
    indices = decode.make_decoder()(lambda file, feature: image.decode_png_indices(file))
    (example,) = builder.as_dataset("train", decoders={"mask": indices()}).as_numpy_iterator()
    assert example["mask"].ravel().tolist() == [1, 2, 3]


def test_a_batch_keeps_the_exact_bytes(tmp_path):
    texts = [b"", b"a\x00", b"abc"]
    rows = [{"x": text} for text in texts]
    builder = prepare(datasets, tmp_path, {"x": features.Text()}, {"train": rows})
    assert sorted(builder.as_dataset("train", batch_size=3)[0]["x"].numpy()) == texts


def test_a_chunk_of_examples_is_parsed_in_one_call(tmp_path, monkeypatch):
    calls, parse = [], ExampleParser.__call__
    monkeypatch.setattr(ExampleParser, "__call__", lambda *given: calls.append(1) or parse(*given))
    builder = prepare_numbers(datasets, tmp_path, {"train": 200}, num_shards=2)
    node = builder.as_dataset("train")._node
    assert node.read(np.arange(200), inline_run(node)).columns[0].shape == (200,)
    assert len(builder.as_data_source("train")[:]) == 200
    assert len(calls) == 2
