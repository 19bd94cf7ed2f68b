import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graph_programs import new_default_graph, until_the_end  # noqa: F401

from feedline.compat import tf1 as tf
from feedline.engine import errors
from feedline.pipeline import Dataset


def test_a_one_shot_iterator_starts_anew_in_each_session():
    dataset = Dataset.range(50).map(lambda x: {"x": x, "pair": (x, tf.fill([3], "a"))})
    element = dataset.batch(2, drop_remainder=True).make_one_shot_iterator().get_next()
    assert (element["x"].shape, element["pair"][1].shape) == ([2], [2, 3])
    for _ in range(2):
        with tf.Session() as session:
            sums = until_the_end(tf, session, element["x"] + element["pair"][0])
            assert np.ravel(sums).tolist() == list(range(0, 100, 2))
            with pytest.raises(errors.OutOfRangeError, match="End of sequence"):
                session.run(element)


def test_placeholders_are_fed_when_the_iterator_starts():
    values, size, shift = (tf.placeholder(tf.int64, shape) for shape in ([None], [], []))
    dataset = Dataset.from_tensor_slices(values).map(lambda x: x + shift).batch(size)
    iterator = dataset.make_initializable_iterator()
    batch, session = iterator.get_next(), tf.Session()
    with pytest.raises(errors.FailedPreconditionError, match="initializer"):
        session.run(batch)
    for n, expected in (2, [[3, 4], [5]]), (3, [[4, 5, 6]]):
        fed = np.array([1, 2, 3])
        session.run(iterator.initializer, {values: fed, size: n, shift: n})
        fed[:] = 0
        assert [x.tolist() for x in until_the_end(tf, session, batch)] == expected
    with pytest.raises(ValueError, match="make_initializable_iterator"):
        dataset.make_one_shot_iterator()


def test_maps_and_padding_use_outer_tensors_and_tables():
    keys, pad = tf.placeholder_with_default(["a", "b"], [2]), tf.constant(7)
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, [1, 2]), -1)
    dataset = Dataset.from_tensor_slices(["a b", "c"])
    dataset = dataset.map(lambda line: table.lookup(tf.string_split([line]).values))
    iterator = tf.data.make_initializable_iterator(dataset.padded_batch(2, [None], pad + 1))
    with tf.Session() as session:
        session.run(tf.tables_initializer())
        session.run(iterator.initializer)
        assert session.run(iterator.get_next()).tolist() == [[1, 2], [-1, 8]]


def test_one_iterator_takes_turns_on_several_datasets():
    train, test = Dataset.range(20).shuffle(20, seed=0), Dataset.range(2)
    iterator = tf.data.Iterator.from_structure(train.output_types, train.output_shapes)
    starts = [iterator.make_initializer(dataset) for dataset in (train, test)]
    element, passes = iterator.get_next(), []
    with tf.Session() as session:
        for start in starts * 2:
            session.run(start)
            passes.append(until_the_end(tf, session, element))
    assert passes[1] == passes[3] == [0, 1]
    assert sorted(passes[0]) == sorted(passes[2]) == list(range(20))
    assert passes[0] != passes[2]
    with pytest.raises(TypeError, match="Expected a dataset with the elements"):
        iterator.make_initializer(train.batch(2))


def test_a_fed_handle_chooses_the_iterator():
    handle = tf.placeholder(tf.string, [])
    element = tf.data.Iterator.from_string_handle(handle, tf.int64, []).get_next()
    sources = Dataset.range(9), Dataset.range(10, 19), Dataset.from_tensors("a")
    with tf.Session() as session:
        a, b, text = session.run([x.make_one_shot_iterator().string_handle() for x in sources])
        assert [session.run(element, {handle: h}) for h in (a, b, a, b)] == [0, 10, 1, 11]
        for wrong, error in (text, errors.InvalidArgumentError), ("?", errors.NotFoundError):
            with pytest.raises(error):
                session.run(element, {handle: wrong})


def test_prefetching_goes_on_between_runs():
    reached = threading.Event()

    def numbers():
        yield from range(3)
        reached.set()

    dataset = Dataset.from_generator(numbers, tf.int32).prefetch(8)
    with tf.Session() as session:
        assert session.run(dataset.make_one_shot_iterator().get_next()) == 0
        assert reached.wait(60)


def test_threads_share_the_elements():
    element = Dataset.range(300).make_one_shot_iterator().get_next()
    with tf.Session() as session, ThreadPoolExecutor(3) as pool:
        parts = pool.map(lambda _: until_the_end(tf, session, element), range(3))
        assert sorted(n for part in parts for n in part) == list(range(300))


def test_the_graph_seed_decides_a_shuffle():
    def order(seed):
        tf.reset_default_graph()
        tf.set_random_seed(seed)
        dataset = Dataset.range(30).shuffle(30).map(lambda x: (x, tf.random_uniform([])))
        return until_the_end(tf, tf.Session(), dataset.make_one_shot_iterator().get_next())

    assert order(1) == order(1) != order(2)
