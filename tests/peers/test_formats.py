"""Feedline and TFDS each read what the other wrote: the same values in the same order."""

import json
import shutil
import subprocess

import grain
import numpy as np
import pytest
import tensorflow_datasets as tfds
from feature_cases import (
    CASES,
    COUNT,
    FLOAT64_CASES,
    Case,
    lists,
    numbers,
    prepare_cases,
    prepare_numbers,
    random_case,
    wav,
)
from image_files import palette_mask
from real_data import DATA, needs_real_data

from feedline import datasets

ALL = CASES | {f"tree{seed}": random_case(seed) for seed in range(25)}
WRITERS = {"feedline": datasets, "tfds": tfds}


def opened(folder):
    return [library.builder_from_directory(str(folder)) for library in (datasets, tfds)]


def assert_same_examples(folder, split):
    ours, theirs = (builder.as_dataset(split) for builder in opened(folder))
    assert len(ours) == len(theirs) > 0
    for mine, other in zip(ours, theirs, strict=True):
        assert mine.keys() == other.keys()
        for name in mine:
            assert lists(mine[name], typed=True) == lists(other[name], typed=True), name
    return ours, theirs


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return {
        name: prepare_cases(library, tmp_path_factory.mktemp(name), ALL).data_path
        for name, library in WRITERS.items()
    }


@pytest.mark.parametrize("writer", WRITERS)
def test_every_feature_and_random_trees_read_alike(written, writer):
    ours, theirs = assert_same_examples(written[writer], "train")
    for name in ALL:
        assert repr(ours.element_spec[name]) == repr(theirs.element_spec[name]), name


def test_both_write_the_same_examples_in_the_same_order(written):
    ours, theirs = (datasets.builder_from_directory(folder) for folder in written.values())
    assert lists(ours.as_dataset("train"), True) == lists(theirs.as_dataset("train"), True)


def test_both_write_the_same_metadata(written):
    def files(folder):
        names = {path.name: path.read_text() for path in folder.glob("*.labels.txt")}
        return json.loads((folder / "features.json").read_text()), names

    assert files(written["feedline"]) == files(written["tfds"])
    ours, theirs = (repr(builder.info.features) for builder in opened(written["feedline"]))
    assert ours.replace("tf.", "") == theirs


def test_tfds_understands_all_of_the_info(tmp_path):
    keys = ({"a": "n", "b": ("n",)}, "n", "n")
    options = {"description": "Numbers.", "homepage": "http://example.org", "citation": "@x{y}"}
    options |= {"supervised_keys": keys, "disable_shuffling": True, "license": "MIT"}
    documents = []
    for name, library in WRITERS.items():
        metadata = library.core.MetadataDict(mean=1.5)
        sizes = {"train": 20, "test": 3}
        built = prepare_numbers(library, tmp_path / name, sizes, metadata=metadata, **options)
        documents.append(json.loads((built.data_path / "dataset_info.json").read_text()))
        for builder in opened(built.data_dir):
            assert (builder.info.supervised_keys, builder.info.metadata["mean"]) == (keys, 1.5)
            assert numbers(builder.as_dataset("train")) == list(range(20))
    assert documents[0] == documents[1]


def test_tfds_reads_our_float64_and_palette_masks_exactly(tmp_path):
    mask = Case(
        lambda f: f.LabeledImage(labels=4), [palette_mask([[1, 3]])] * COUNT, [[[[1], [3]]]] * COUNT
    )
    cases = FLOAT64_CASES | {"mask": mask}
    _, theirs = assert_same_examples(prepare_cases(datasets, tmp_path, cases).data_dir, "train")
    for example in theirs:
        for name, case in cases.items():
            assert lists(example[name]) == lists((case.read or case.given)[int(example["n"])])


def test_a_builder_reads_the_float64_that_tfds_has_rounded(tmp_path):
    cases = {name: FLOAT64_CASES[name] for name in ("double", "double_scalar", "doubles")}
    theirs, ours = (prepare_cases(library, tmp_path, cases) for library in (tfds, datasets))
    assert lists(ours.as_dataset("train"), True) == lists(theirs.as_dataset("train"), True)


def test_tfds_opens_optional_text(tmp_path):
    case = CASES["text"]._replace(declare=lambda f: f.Text(optional=True))
    assert_same_examples(prepare_cases(datasets, tmp_path, {"text": case}).data_dir, "train")


@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("shape", [(None,), (None, 2)])
def test_wav_files_give_the_same_samples(tmp_path, width, channels, shape):
    if channels == 3 and len(shape) == 2:
        channels = 1
    samples = np.random.default_rng(0).integers(-128, 128, (20, channels)) << 8 * (width - 1)
    (path := tmp_path / "sound.wav").write_bytes(wav(samples, width))
    ours, theirs = (
        lib.features.Audio(shape=shape).encode_example(path) for lib in (datasets, tfds)
    )
    assert np.abs(ours - theirs).max() <= (2 if channels == 3 else 0)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_files_that_need_ffmpeg_give_the_same_values(tmp_path):
    sources = {"clip.avi": "testsrc=size=16x8:rate=4:duration=3", "tone.flac": "sine=duration=0.1"}
    for name, source in sources.items():
        command = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", source, tmp_path / name]
        subprocess.run(command, check=True)
    cases = {
        "video": Case(lambda f: f.Video((None, 8, 16, 3)), [str(tmp_path / "clip.avi")] * COUNT),
        "sound": Case(lambda f: f.Audio(file_format="flac"), [tmp_path / "tone.flac"] * COUNT),
    }
    built = (prepare_cases(library, tmp_path / name, cases) for name, library in WRITERS.items())
    ours, theirs = (lists(builder.as_dataset("train").take(1))[0] for builder in built)
    assert (len(ours["video"]), len(ours["sound"])) == (12, 4410)
    assert ours == theirs


@pytest.fixture(scope="module", params=[4, 20, 40])
def sharded(request, tmp_path_factory):
    sizes = {"train": 1290, "test": 150}
    folder = tmp_path_factory.mktemp("sharded")
    return opened(prepare_numbers(datasets, folder, sizes, num_shards=request.param).data_dir)


SPLITS = [
    "all",
    "train[7:-300]+test[1%:3%]+train[:10]",
    "test[10:20%]+train[1shard]+train[-2shard:]",
]


def test_the_read_order_is_the_same(sharded):
    for split in SPLITS:
        ours, theirs = (builder.as_dataset(split, batch_size=-1) for builder in sharded)
        assert lists(ours) == lists(theirs), split


def test_read_configs_give_the_same_order_and_ids(sharded):
    options = {"interleave_cycle_length": 3, "interleave_block_length": 4, "add_tfds_id": True}
    ours, theirs = (
        builder.as_dataset("train[5:500]", read_config=library.ReadConfig(**options), batch_size=-1)
        for builder, library in zip(sharded, (datasets, tfds))
    )
    assert lists(ours) == lists(theirs)


def test_split_expressions_select_the_same_pieces(sharded):
    def pieces(builder, split):
        selected = builder.info.splits[split].file_instructions
        return [(piece.filename, piece.skip, piece.take) for piece in selected]

    ours, theirs = sharded
    percents = [f"{name}[{p / 2}%:]" for name in ("train", "test") for p in range(-199, 200, 3)]
    for split in [*SPLITS, *percents, "train[:1_000]", "train[-1shard]", "train[1:3shard]"]:
        assert pieces(ours, split) == pieces(theirs, split), split
    for drop in (False, True):
        shares = (lib.even_splits(SPLITS[1], 7, drop_remainder=drop) for lib in (datasets, tfds))
        for mine, other in zip(*shares, strict=True):
            assert pieces(ours, mine) == pieces(theirs, other)


def test_padded_batches_and_skipped_decoding_are_the_same(written):
    results = []
    for builder, library in zip(opened(written["tfds"]), (datasets, tfds)):
        skip = library.decode.SkipDecoding
        names = {"rgb", "rows", "strings", "objects", "photos", "steps", "zipped"}
        decoders = library.decode.PartialDecoding(names, {"photos": skip(), "steps": skip()})
        results.append(lists(builder.as_dataset("train", batch_size=3, decoders=decoders), True))
    assert results[0] == results[1]


def test_ids_tell_folders_apart(tmp_path):
    folders = [prepare_numbers(datasets, tmp_path / name, {"train": 2}).data_dir for name in "ab"]
    ours, theirs = (
        library.builder_from_directories(folders).as_dataset(
            "train", batch_size=-1, read_config=library.ReadConfig(add_tfds_id=True)
        )
        for library in (datasets, tfds)
    )
    assert lists(ours) == lists(theirs)


def test_grain_reads_a_data_source(tmp_path):
    source = prepare_numbers(datasets, tmp_path, {"train": 9}).as_data_source("train")
    shuffled = grain.MapDataset.source(source).shuffle(seed=0).batch(9)
    assert sorted(shuffled[0]["n"]) == list(range(9))

    sampler = grain.samplers.IndexSampler(9, grain.sharding.NoSharding(), num_epochs=1)
    first, second = (iter(grain.DataLoader(data_source=source, sampler=sampler)) for _ in range(2))
    assert [next(first), next(first)] == source[:2]
    second.set_state(first.get_state())
    assert list(second) == source[2:]


@needs_real_data
@pytest.mark.parametrize(
    ("folder", "split"),
    [
        ("bridge_dataset/1.0.0", "train[:1]+val[-1:]"),
        ("mnist/3.0.1", "test[:3%]"),
        ("para_crawl/ende/1.2.0", "train"),
    ],
)
def test_real_directories_have_tfds_values(folder, split):
    assert_same_examples(DATA / "tfds_dirs" / folder, split)
