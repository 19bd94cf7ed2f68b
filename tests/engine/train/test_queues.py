import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graph_programs import new_default_graph, until_the_end  # noqa: F401

from feedline import engine
from feedline.compat import tf1 as tf
from feedline.engine import errors


@pytest.fixture(params=["with threads", "without"])
def drain(request):
    """Runs some fetches to their end."""

    def run(fetches):
        with tf.Session() as session:
            session.run(tf.local_variables_initializer())
            coordinator = tf.train.Coordinator()
            if request.param == "with threads":
                tf.train.start_queue_runners(coord=coordinator)
            try:
                return until_the_end(tf, session, fetches)
            finally:
                coordinator.request_stop()
                coordinator.join()

    return run


def test_a_fifo_queue_gives_its_rest_after_closing():
    queue = tf.FIFOQueue(9, [tf.int32, tf.string], [[], []], names=["n", "word"])
    with tf.Session() as session:
        session.run(queue.enqueue_many({"n": [1, 2, 3], "word": ["a", "b", "c"]}))
        assert session.run(queue.dequeue()) == {"n": 1, "word": b"a"}
        session.run(queue.close())
        with pytest.raises(errors.CancelledError):
            session.run(queue.enqueue({"n": 4, "word": "d"}))
        with pytest.raises(errors.OutOfRangeError, match="requested 3, current size 2"):
            session.run(queue.dequeue_many(3))
        assert session.run([queue.size(), queue.is_closed()]) == [2, True]
        assert session.run(queue.dequeue_up_to(3))["n"].tolist() == [2, 3]


def test_an_eager_queue():
    queue = engine.FIFOQueue(3, engine.int32)
    queue.enqueue(5)
    assert (int(queue.size()), int(queue.dequeue())) == (1, 5)


def test_more_than_the_capacity_passes_between_threads_despite_closing():
    queue = tf.FIFOQueue(2, tf.int32, [])
    fill, take, close = queue.enqueue_many([range(9)]), queue.dequeue_many(3), queue.close()
    with tf.Session() as session, ThreadPoolExecutor() as pool:
        pool.submit(session.run, fill)
        batches = [session.run(take)]
        session.run(close)
        batches += until_the_end(tf, session, take)
    assert np.ravel(batches).tolist() == list(range(9))


def test_closing_the_session_ends_a_wait():
    started = threading.Event()
    queue = tf.FIFOQueue(1, tf.int32)
    with tf.control_dependencies([tf.py_func(started.set, [], [])]):
        element = queue.dequeue()
    session = tf.Session()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(session.run, element)
        started.wait()
        session.close()
        assert isinstance(waiting.exception(), errors.CancelledError)


def test_producers_go_through_each_epoch(drain):
    assert drain(tf.train.range_input_producer(3, 2, shuffle=False).dequeue()) == [0, 1, 2] * 2
    names = drain(tf.train.string_input_producer(list("abcdefgh"), 2, seed=0).dequeue())
    assert sorted(names[:8]) == sorted(names[8:]) == [bytes([n]) for n in b"abcdefgh"]
    assert names[:8] != names[8:]


@pytest.mark.parametrize("threads", [1, 3])
def test_batches_keep_rows_together_and_lose_none(drain, threads):
    rows = tf.train.slice_input_producer([np.arange(50), -np.arange(50)], num_epochs=2)
    batch = tf.train.batch(rows, 40, threads, allow_smaller_final_batch=True)
    assert batch[0].shape == [None]
    x, y = np.concatenate(batches := drain(batch), axis=1)
    assert [len(x) for x, _ in batches] == [40, 40, 20]
    assert sorted(x) == sorted(-y) == sorted([*range(50)] * 2)
    assert (x == -y).all()


def test_shuffle_batch_mixes(drain):
    number = tf.train.range_input_producer(100, 1, shuffle=False).dequeue()
    batch = tf.train.shuffle_batch({"n": number}, 10, capacity=60, min_after_dequeue=40, seed=1)
    assert batch["n"].shape == [10]
    numbers = np.ravel(drain(batch["n"])).tolist()
    assert sorted(numbers) == list(range(100))
    assert max(numbers[:10]) > 20


def test_batches_of_many_and_padded_batches(drain):
    n = tf.train.range_input_producer(4, 1, shuffle=False).dequeue()
    many = tf.train.batch([tf.range(n)], 3, enqueue_many=True)
    assert np.array(drain(many)).tolist() == [[0, 0, 1], [0, 1, 2]]
    with pytest.raises(ValueError, match="fully defined"):
        tf.train.batch([tf.range(n)], 2)
    tf.reset_default_graph()
    n = tf.train.range_input_producer(4, 1, shuffle=False).dequeue()
    padded = drain(tf.train.batch([tf.range(n) + 1], 2, dynamic_pad=True))
    assert [batch.tolist() for batch in padded] == [[[0], [1]], [[1, 2, 0], [1, 2, 3]]]


def failing_batch():
    return tf.train.batch([6 // (3 - tf.train.range_input_producer(9, 1, False).dequeue())], 1)


def test_an_error_in_the_input_reaches_the_user(drain):
    with pytest.raises(errors.InvalidArgumentError, match="division by zero"):
        drain(failing_batch())


def test_without_a_coordinator_the_consumer_gets_the_error():
    batch = failing_batch()
    with tf.Session() as session:
        tf.train.start_queue_runners()
        with pytest.raises(errors.InvalidArgumentError, match="division by zero"):
            until_the_end(tf, session, batch)


@pytest.mark.parametrize("stop", ["coordinator", "session"])
def test_threads_that_wait_for_room_end(stop):
    batch = tf.train.batch([tf.constant(1)], 2, num_threads=2, capacity=2)
    session, coordinator = tf.Session(), tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    session.run(batch)
    coordinator.request_stop() if stop == "coordinator" else session.close()
    coordinator.join(threads)
    assert [thread.is_alive() for thread in threads] == [False] * 3


def test_a_coordinator_keeps_the_first_error():
    coordinator = tf.train.Coordinator()
    with coordinator.stop_on_exception():
        raise KeyError("first")
    coordinator.request_stop(ValueError("second"))
    assert coordinator.should_stop()
    with pytest.raises(KeyError, match="first"):
        coordinator.join()


def test_an_empty_producer_is_an_error():
    with pytest.raises(ValueError, match="check the pattern"):
        tf.train.string_input_producer([])
    number = tf.train.range_input_producer(tf.placeholder_with_default(0, [])).dequeue()
    with pytest.raises(errors.InvalidArgumentError, match="at least one"):
        tf.Session().run(number)


@pytest.mark.parametrize("started", [0, 1])
def test_threads_that_were_never_started_are_not_waited_for(started):
    number = tf.train.range_input_producer(4, 1, shuffle=False).dequeue()
    batch = tf.train.batch([number], 2, num_threads=2)
    with ThreadPoolExecutor() as pool, tf.Session() as session:
        for thread in tf.train.start_queue_runners(start=False)[:started]:
            thread.start()
        batches = pool.submit(until_the_end, tf, session, batch).result(60)
    assert np.ravel(batches).tolist() == [0, 1, 2, 3]


def test_a_run_cannot_make_a_queue_in_a_session_that_has_closed():
    session = tf.Session()
    closing = tf.py_func(session.close, [], [])
    element = tf.FIFOQueue(1, tf.int32).dequeue()
    with ThreadPoolExecutor() as pool:
        try:
            error = pool.submit(session.run, [closing, element]).exception(60)
        finally:
            session.close()
    assert isinstance(error, errors.CancelledError)
