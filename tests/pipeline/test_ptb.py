import functools

import numpy as np
import pytest
from graph_programs import handwritten_producer, new_default_graph  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st
from real_data import DATA, needs_real_data

from feedline import datasets
from feedline.compat import tf1 as tf
from feedline.pipeline import Dataset, Vocabulary, ptb_dataset, ptb_producer

both_producers = pytest.mark.parametrize(
    "producer", [ptb_producer, functools.partial(handwritten_producer, tf)]
)


@both_producers
def test_windows_cycle_and_advance_once_a_run(producer):
    x, y = producer(list(range(17)), 3, 2)
    assert x.shape == y.shape == [3, 2]
    with tf.Session() as session:
        steps = [session.run([x, y, x + 1]) for _ in range(30)]
    epoch = [[[0, 1], [5, 6], [10, 11]], [[2, 3], [7, 8], [12, 13]]]
    assert [x.tolist() for x, _, _ in steps] == epoch * 15
    assert all((y == next_ids).all() for _, y, next_ids in steps)


@given(st.integers(1, 4), st.integers(1, 4), st.integers(0, 30))
def test_the_dataset_has_the_producers_windows(batch_size, num_steps, extra):
    ids = np.arange(batch_size * (num_steps + 1) + extra) ** 2
    dataset = ptb_dataset(ids, batch_size, num_steps)
    assert len(dataset) == (len(ids) // batch_size - 1) // num_steps
    assert [spec.shape for spec in dataset.element_spec] == [[batch_size, num_steps]] * 2
    with tf.Graph().as_default():
        pair = ptb_producer(ids, batch_size, num_steps)
        session = tf.Session()
    for step in [*range(len(dataset)), 0]:
        np.testing.assert_array_equal(session.run(pair), dataset[step], strict=True)


@pytest.mark.parametrize("count", [0, 2, 17])
def test_too_few_ids_are_an_error(count):
    advice = "decrease batch_size or num_steps"
    with pytest.raises(tf.errors.InvalidArgumentError, match=advice):
        tf.Session().run(ptb_producer(range(count), 3, 5))
    with pytest.raises(tf.errors.InvalidArgumentError, match="too few ids"):
        tf.Session().run(handwritten_producer(tf, range(count), 3, 5))
    with pytest.raises(ValueError, match=advice):
        ptb_dataset(range(count), 3, 5)


@pytest.mark.parametrize(
    "text",
    [
        "b a\nb c <unk>\n",
        "\ufeff b a \r\n b c <unk> ".encode(),
        ["b a\n", b"b c <unk>"],
        Dataset.from_tensor_slices(["b a", "b c <unk>"]),
    ],
)
def test_a_vocabulary_goes_by_count_then_by_word(text):
    vocabulary = Vocabulary.from_text(text)
    assert list(vocabulary) == ["<eos>", "b", "<unk>", "a", "c"]
    assert vocabulary.encode(text).tolist() == [1, 3, 0, 1, 4, 2, 0]
    assert vocabulary.decode(vocabulary.encode("a z")) == ["a", "<unk>", "<eos>"]


def test_a_vocabulary_refuses_what_it_cannot_map():
    with pytest.raises(KeyError, match="'z' is not in the vocabulary"):
        Vocabulary.from_text("a").encode("z")
    with pytest.raises(IndexError, match="-1"):
        Vocabulary(["a"]).decode([-1])
    with pytest.raises(ValueError, match="'a' is repeated"):
        Vocabulary(["a", "b", "a"])


@needs_real_data
def test_the_real_treebank(tmp_path):
    splits = datasets.load("ptb", data_dir=tmp_path, manual_dir=DATA / "ptb")
    lines = {name: split.map(lambda example: example["text"]) for name, split in splits.items()}
    vocabulary = Vocabulary.from_text(lines["train"])
    assert (len(vocabulary), vocabulary.words[:5]) == (10_000, ("the", "<unk>", "<eos>", "N", "of"))
    ids = {name: vocabulary.encode(text) for name, text in lines.items()}
    assert [len(ids[name]) for name in ("train", "validation", "test")] == [929589, 73760, 82430]
    assert (ids["test"] == vocabulary.encode((DATA / "ptb/ptb.test.txt").read_bytes())).all()
    assert [len(ptb_dataset(ids["train"], 20, steps)) for steps in (35, 20)] == [1327, 2323]


def test_saved_states_know_the_dataset_as_the_first_release_did():
    state = iter(ptb_dataset(np.arange(200) ** 2, 3, 4)).state_dict()
    assert state["pipeline"] == ["from_tensor_slices(16 elements of (3, 4) (3, 4))"]
    assert state["data"] == "a20c9298"
