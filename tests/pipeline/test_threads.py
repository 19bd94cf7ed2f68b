"""An iterator owns its threads: they work ahead within bounds, and never outlive it."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
from thread_counts import on_threads

from feedline.compat import tf
from feedline.pipeline import Dataset, TFRecordDataset
from feedline.pipeline.executor import measuring, pool

INT = tf.TensorSpec([], tf.int64)


def workers():
    return {thread for thread in threading.enumerate() if thread.name == "feedline"}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.005)
    return condition()


@pytest.fixture(autouse=True)
def _no_thread_is_left():
    gc.collect()
    before = workers()
    yield
    assert wait_until(lambda: workers() <= before)


def busy():
    ds = Dataset.range(10**6).numpy_map(lambda x: x, -1).filter(lambda x: x % 2 == 0)
    return ds.batch(4).prefetch(2)


def test_threads_start_at_the_first_next_and_end_with_break_an_error_or_the_epoch():
    before = workers()
    gc.disable()
    try:
        iterator = iter(busy())
        assert workers() <= before
        next(iterator)
        assert workers() - before
        del iterator
        for _ in busy():
            break
        with pytest.raises(tf.errors.InvalidArgumentError):
            list(busy().map(lambda x: x // 0))
        finished = iter(busy().take(3))
        list(finished)
        assert wait_until(lambda: workers() <= before)
    finally:
        gc.enable()


@pytest.mark.skipif(sys.platform != "linux", reason="counts open files in /proc")
def test_a_thousand_dropped_iterators_leave_no_thread_file_or_memory(tmp_path):
    for name, options in [("plain", None), ("zipped", "GZIP")]:
        with tf.io.TFRecordWriter(tmp_path / name, options) as writer:
            for _ in range(50):
                writer.write(bytes(10_000))
    sources = TFRecordDataset(tmp_path / "plain"), TFRecordDataset(tmp_path / "zipped", "GZIP")
    ds = Dataset.zip(*sources).shuffle(4).batch(2).prefetch(2)

    def drop(count):
        for _ in range(count):
            next(iter(ds))
        gc.collect()
        return len(os.listdir("/proc/self/fd")), tracemalloc.get_traced_memory()[0]

    before = workers()
    drop(900)
    tracemalloc.start()
    try:
        (files, memory), (files_later, memory_later) = drop(20), drop(80)
    finally:
        tracemalloc.stop()
    assert wait_until(lambda: workers() <= before)
    assert files_later <= files < 64
    assert memory_later - memory < 30_000


def test_prefetch_works_ahead_within_a_budget_of_bytes(monkeypatch):
    monkeypatch.setattr(pool, "BASE_BYTES", 50 << 20)
    monkeypatch.setattr(pool, "THREAD_BYTES", 0)
    made = []
    ds = Dataset.range(100).numpy_map(lambda x: made.append(x) or np.zeros(10 << 20, np.uint8))
    iterator = iter(ds.prefetch(1000))
    next(iterator)
    assert wait_until(lambda: len(made) >= 4)
    time.sleep(0.2)
    assert len(made) <= 6


def test_without_prefetch_python_runs_only_on_demand():
    made = []
    iterator = iter(
        Dataset.range(100).numpy_map(lambda x: time.sleep(0.002) or made.append(x) or x)
    )
    for count in range(1, 20):
        next(iterator)
        assert len(made) == count


@pytest.mark.parametrize("calls", [2, 6])
def test_a_python_map_runs_as_many_calls_at_once_as_were_asked_for(calls):
    running, peaks, enough = [], [], threading.Event()

    def wait(x):
        running.append(x)
        peaks.append(len(running))
        if len(running) == calls:
            enough.set()
        time.sleep(0.04)  # Long enough to make each element a chunk of its own.
        if x > 0:  # The first runs alone, to be measured.
            enough.wait(30)
        running.remove(x)
        return x

    list(on_threads(Dataset.range(60).numpy_map(wait, calls), 8).prefetch(1))
    assert max(peaks) == calls


def test_threads_may_share_an_iterator():
    iterator, taken = busy().take(200).as_numpy_iterator(), []
    threads = [threading.Thread(target=taken.extend, args=(iterator,)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(np.concatenate(taken)) == list(range(0, 1600, 2))


def test_closing_returns_while_a_source_blocks():
    release = threading.Event()

    def blocking():
        yield 1
        release.wait()

    iterator = iter(Dataset.from_generator(blocking, output_signature=INT).prefetch(2))
    next(iterator)
    threading.Timer(0.05, iterator.close).start()
    with pytest.raises(tf.errors.CancelledError):
        next(iterator)
    release.set()


SCRIPT = """
import os, signal, threading, time
from feedline.compat import tf
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits SIG_IGN.
def slow(x):
    if x == 3 and not os.path.exists("go"):
        print("blocked", flush=True)
        time.sleep(1000)
    return x
ds = tf.data.Dataset.range(6).numpy_map(slow){prefetch}
iterator, taken = iter(ds), []
try:
    for x in iterator:
        taken.append(int(x))
except KeyboardInterrupt:
    open("go", "w").close()
    print(taken + [int(x) for x in iterator])
"""


@pytest.mark.parametrize("prefetch", ["", ".prefetch(1)"])
def test_ctrl_c_returns_control_loses_no_element_and_the_process_exits(prefetch, tmp_path):
    command = [sys.executable, "-c", SCRIPT.format(prefetch=prefetch)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "blocked\n"
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "[0, 1, 2, 3, 4, 5]\n"
    assert process.returncode == 0


LEFT_EARLY = """
import threading, time
import feedline as fl
begun = threading.Event()
def spin():
    while True:
        pass
def compute(x):
    if x == 1:
        begun.set()
        until = time.monotonic() + {seconds}
        while time.monotonic() < until:
            {work}
        print("finished", flush=True)
    return x
iterator = iter(fl.Dataset.range(2).numpy_map(compute).prefetch(2))
next(iterator)
begun.wait()
print("leaving", flush=True)
{leave}
"""


@pytest.mark.parametrize(
    ("work", "leave", "waits"),
    [
        ("pass", "", True),
        ("pass", "del iterator", True),
        ("pass", "raise KeyboardInterrupt", False),
        ("time.sleep(9)", "threading.Thread(target=spin, daemon=True).start()", False),
    ],
)
def test_the_exit_waits_only_for_a_call_that_computes(work, leave, waits):
    """Python would end its thread as it came back from a library in C++, which aborts."""
    script = LEFT_EARLY.format(work=work, leave=leave, seconds=2 if waits else 9)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.stdout == b"leaving\n" + b"finished\n" * waits


FORK = """
import os
from feedline.compat import tf
ds = tf.data.Dataset.range(10**6).map(lambda x: x + 1).batch(2).prefetch(1)
iterator = iter(ds)
next(iterator)
if os.fork():
    assert os.wait()[1] == 0
    print(next(iterator).numpy())
else:
    try:
        next(iterator)
    except tf.errors.FailedPreconditionError:
        print(next(iter(ds)).numpy())
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_after_fork_an_iterator_raises_its_dataset_works_and_both_processes_exit():
    output = subprocess.check_output([sys.executable, "-W", "ignore", "-c", FORK], timeout=60)
    assert output == b"[1 2]\n[3 4]\n"


def test_the_governor_keeps_the_width_that_is_faster(monkeypatch):
    for rates, best in [({1: 100, 4: 60}, 1), ({1: 100, 4: 130}, 4)]:
        clock = [0.0]
        monkeypatch.setattr(measuring.time, "perf_counter", lambda: clock[0])  # noqa: B023
        governor, widths = measuring.Governor(4), []
        for _ in range(3000):
            clock[0] += 0.01
            governor.tick(was_busy=True)
            governor.worked(0.01)
            governor.delivered(rates[governor.width])
            widths.append(governor.width)
        assert widths.count(best) > 0.95 * len(widths)


def test_a_parallel_interleave_runs_its_generators_side_by_side():
    meeting = threading.Barrier(4, timeout=30)

    def generate(x):
        yield x
        meeting.wait()
        yield x

    def opened(x):
        return Dataset.from_generator(generate, args=[x], output_signature=INT)

    ds = Dataset.range(4).interleave(opened, cycle_length=4, num_parallel_calls=4)
    assert list(ds.as_numpy_iterator()) == [0, 1, 2, 3] * 2
