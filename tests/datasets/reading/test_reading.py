"""The order of a split, and the choices of ReadConfig."""

import itertools
import json
import pickle
import types

import numpy as np
import pytest
from feature_cases import numbers, prepare, prepare_numbers

from feedline import datasets
from feedline.datasets import ReadConfig
from feedline.datasets.decode import DeserializeMethod
from feedline.engine import errors


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numbers")
    return prepare_numbers(datasets, folder, {"train": 150, "test": 8}, num_shards=4)


@pytest.fixture(scope="module")
def stored(builder):
    return [example["n"] for example in builder.as_data_source("train")]


def read(builder, split="train", shuffle_files=False, **config):
    return builder.as_dataset(split, shuffle_files=shuffle_files, read_config=ReadConfig(**config))


def test_shards_take_turns(builder, stored):
    runs = [(0, 16), (38, 54), (75, 91), (112, 128), (16, 32), (54, 70), (91, 107), (128, 144)]
    runs += [(32, 38), (70, 75), (107, 112), (144, 150)]
    order = [n for start, stop in runs for n in stored[start:stop]]
    dataset = read(builder)
    assert numbers(dataset) == order
    assert [int(dataset[i]["n"]) for i in (0, 16, 149)] == [order[0], order[16], order[149]]
    assert numbers(read(builder, interleave_cycle_length=1)) == stored
    assert numbers(read(builder, interleave_block_length=1))[:2] == [stored[0], stored[38]]


def test_overlapping_terms_repeat_examples(builder, stored):
    assert numbers(read(builder, "train[:2]+train[1:3]")) == [*stored[:2], *stored[1:3]]


def test_shuffled_files_change_with_the_epoch_and_follow_the_seed(builder, stored):
    def epochs(**config):
        dataset = read(builder, shuffle_files=True, **config)
        return [numbers(dataset) for _ in range(6)]

    seeded = epochs(shuffle_seed=1)
    assert seeded == epochs(shuffle_seed=1) != epochs(shuffle_seed=2)
    assert len(set(map(tuple, seeded))) > 1
    assert all(sorted(epoch) == sorted(stored) for epoch in seeded + epochs())
    assert len(set(map(tuple, epochs(shuffle_reshuffle_each_iteration=False)))) == 1


@pytest.mark.parametrize("shuffle_files", [False, True])
def test_a_state_resumes_in_a_dataset_loaded_anew(builder, shuffle_files):
    def pipeline():
        return read(builder, shuffle_files=shuffle_files).repeat(2).shuffle(20).batch(7)

    iterator = iter(pipeline())
    list(itertools.islice(iterator, 9))
    state = json.loads(json.dumps(iterator.state_dict()))
    resumed = iter(pipeline())
    resumed.load_state_dict(state)
    rest = [batch["n"].numpy().tolist() for batch in iterator]
    assert len(rest) == 34
    assert [batch["n"].numpy().tolist() for batch in resumed] == rest


def test_ranks_need_a_seed_for_shuffled_files(builder):
    with pytest.raises(ValueError, match="shuffle_seed"):
        read(builder, shuffle_files=True).batch(2).distribute(2, 0)
    assert len(read(builder, shuffle_files=True, shuffle_seed=0).batch(2).distribute(2, 0)) == 75


def test_a_state_is_refused_by_another_slice_of_the_same_size(builder):
    state = iter(read(builder, "train[:10]")).state_dict()
    with pytest.raises((ValueError, errors.OpError), match="pipeline"):
        iter(read(builder, "train[10:20]")).load_state_dict(state)


def test_ids_name_the_shard_and_the_record(builder, stored):
    examples = list(read(builder, "train[37:39]", add_tfds_id=True).as_numpy_iterator())
    assert examples == [
        {"n": stored[37], "tfds_id": b"demo-train.tfrecord-00000-of-00004__37"},
        {"n": stored[38], "tfds_id": b"demo-train.tfrecord-00001-of-00004__0"},
    ]


def test_pieces_can_be_sorted_shared_out_and_repeated(builder, stored):
    backwards = read(builder, experimental_interleave_sort_fn=lambda pieces: pieces[::-1])
    assert numbers(backwards)[:16] == stored[112:128]
    context = types.SimpleNamespace(num_input_pipelines=3, input_pipeline_id=1)
    assert numbers(read(builder, input_context=context)) == stored[38:75]
    with pytest.raises(ValueError, match="even_splits"):
        read(builder, "train[:40]", input_context=context)
    assert numbers(read(builder, "train[:2]", repeat_filenames=True).take(4)) == stored[:2] * 2


def test_an_ordered_dataset_keeps_its_order(tmp_path):
    ordered = prepare_numbers(
        datasets, tmp_path, {"train": 50}, num_shards=2, disable_shuffling=True
    )
    reopened = datasets.builder_from_directory(ordered.data_dir)
    assert numbers(read(reopened)) == list(range(50))
    with pytest.raises(ValueError, match="enable_ordering_guard"):
        read(reopened, shuffle_files=True)
    assert len(numbers(read(reopened, shuffle_files=True, enable_ordering_guard=False))) == 50


def test_a_loaded_dataset_pickles_with_cloudpickle(builder):
    cloudpickle = pytest.importorskip("cloudpickle")
    dataset = read(builder)
    assert numbers(pickle.loads(cloudpickle.dumps(dataset))) == numbers(dataset)


def test_a_data_source_is_a_sequence(builder, stored):
    source = datasets.data_source("demo", data_dir=builder.data_dir_root, split="train[30:80]")
    assert repr(source) == "DataSource(name=demo, split='train[30:80]', decoders=None)"
    assert (len(source), source[np.int64(9)], source[-1]) == (
        50,
        {"n": stored[39]},
        {"n": stored[79]},
    )
    assert source.__getitems__([20, 0]) == [{"n": stored[50]}, {"n": stored[30]}]
    with pytest.raises(IndexError, match="50 examples"):
        source[50]

    message = builder.as_data_source(deserialize_method=DeserializeMethod.DESERIALIZE_NO_DECODE)
    raw = builder.as_data_source("train", deserialize_method=DeserializeMethod.RAW_BYTES)
    assert message["train"][3].features.feature["n"].int64_list.value == [stored[3]]
    assert message["train"][3].SerializeToString() == raw[3]


def test_a_data_source_feeds_dataloader_workers(builder, stored):
    data = pytest.importorskip("torch.utils.data")
    loader = data.DataLoader(builder.as_data_source("train"), batch_size=32, num_workers=2)
    assert [n for batch in loader for n in batch["n"].tolist()] == stored


def test_dataloader_collates_sequences_of_text(tmp_path):
    data = pytest.importorskip("torch.utils.data")
    words = {"words": datasets.features.Sequence(datasets.features.Text())}
    builder = prepare(datasets, tmp_path, words, {"train": [{"words": ["a", "b"]}] * 2})
    (batch,) = data.DataLoader(builder.as_data_source("train"), batch_size=2)
    assert batch == {"words": [(b"a", b"a"), (b"b", b"b")]}


@pytest.mark.parametrize(("raised", "seen"), [(IndexError,) * 2, (StopIteration, RuntimeError)])
def test_a_decoders_error_never_ends_a_data_source(raised, seen):
    examples = [{"x": x} for x in range(5)]
    datasets.prepare_from_examples("five_numbers", examples)

    @datasets.decode.make_decoder()
    def failing(value, feature):
        if int(value) == 2:
            raise raised
        return value

    with pytest.raises(seen):
        list(datasets.data_source("five_numbers", split="train", decoders={"x": failing()}))
