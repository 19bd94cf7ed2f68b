"""`processes=`: the results of threads, and a clear end to whatever goes wrong."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

from feedline.engine import dtypes
from feedline.engine.errors import InvalidArgumentError
from feedline.engine.spec import TensorSpec
from feedline.pipeline import AUTOTUNE, Dataset
from feedline.pipeline.executor import crew, measuring

linux = pytest.mark.skipif(sys.platform != "linux", reason="It looks into /proc.")

cloudpickle.register_pickle_by_value(sys.modules[__name__])  # No worker can import a test.


@pytest.fixture(autouse=True)
def _end_the_workers():
    yield
    gc.collect()


def elements(ds):
    return list(ds.as_numpy_iterator())


def outcomes(ds):
    iterator, found = ds.as_numpy_iterator(), []
    while True:
        try:
            found.append(next(iterator))
        except StopIteration:
            return found
        except Exception as error:
            found.append(error)


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def run(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def photo(x):
    return np.full((200, 300), x, np.uint8)


class Rows:
    def __len__(self):
        return 40

    def __getitem__(self, index):
        if index == 33:
            raise KeyError(index)
        return {"pid": os.getpid(), "photo": photo(index), "name": f"no. {index}"}


# Results


def augment(pixels, number, rng):
    return {
        "pixels": pixels.T + rng.integers(9, dtype=np.uint8),
        "tokens": np.arange(number % 5),
        "name": b"%d" % number,
        "half": np.full(20_000, rng.random(), dtypes.bfloat16.as_numpy_dtype),
    }


@pytest.mark.parametrize("streamed", [False, True])
def test_results_draws_specs_and_states_are_those_of_threads(streamed):
    def pipeline(**how):
        ds = Dataset.from_tensor_slices((np.stack([photo(x) for x in range(60)]), np.arange(60)))
        ds = ds.filter(lambda _, number: number != 7) if streamed else ds
        return ds.shuffle(20, seed=1).random_map(augment, seed=2, **how).padded_batch(8)

    threads, processes = pipeline(num_parallel_calls=2), pipeline(processes=2)
    assert processes.element_spec == threads.element_spec
    for _ in range(2):
        np.testing.assert_equal(elements(processes), elements(threads))
    theirs, ours = threads.as_numpy_iterator(), processes.as_numpy_iterator()
    next(theirs), next(ours)
    assert ours.state_dict() == theirs.state_dict()
    next(theirs)
    ours.load_state_dict(theirs.state_dict())
    np.testing.assert_equal(list(ours), list(theirs))


def test_a_source_is_read_by_the_same_workers_in_every_epoch():
    ds = Dataset.from_source(Rows(), processes=2)
    epochs = [outcomes(ds) for _ in range(3)]
    for found in epochs:
        error = found.pop(33)
        assert type(error) is KeyError
        assert "element 33 of the Rows" in error.__notes__[0]
        assert [x["name"] for x in found] == [b"no. %d" % n for n in range(40) if n != 33]
    pids = {x["pid"] for found in epochs for x in found}
    assert len(pids) == 2
    assert os.getpid() not in pids


def test_all_workers_serve_a_map_whose_input_comes_in_order():
    def slow(row):
        time.sleep(0.002)
        return row, os.getpid()

    source = Dataset.from_source(range(512), num_parallel_calls=1)
    batches = elements(source.numpy_map(slow, processes=2).batch(64))
    rows, workers = map(np.concatenate, zip(*batches))
    assert rows.tolist() == list(range(512))
    # The second worker is asked only while the first is busy.
    assert len(set(workers.tolist()) - {os.getpid()}) == 2


def test_the_function_is_unpickled_once(tmp_path):
    class Counted:
        def __reduce__(self):
            return lambda: (tmp_path / str(time.time_ns())).touch() or 5, ()

    five = Counted()
    spec = TensorSpec((), dtypes.int64)
    ds = Dataset.range(300).numpy_map(lambda x: x + five, processes=1, output_signature=spec)
    assert elements(ds) == elements(ds) == list(range(5, 305))
    assert len(list(tmp_path.iterdir())) == 1


def test_an_object_may_open_what_cannot_be_pickled_on_its_first_call():
    class Lazy(Rows):
        def __getitem__(self, index):
            self.lock = threading.Lock()
            return index

    assert elements(Dataset.from_source(Lazy(), processes=AUTOTUNE)) == list(range(40))


@pytest.mark.parametrize("in_order", [False, True])
def test_results_too_large_for_one_step_come_in_parts(in_order, monkeypatch):
    """The large ones lie in the middle of a chunk that has grown on small ones."""

    def fill(x):
        return np.full(12 << 20 if 20 <= x < 25 else 1, x, np.uint8)

    monkeypatch.setattr(measuring, "CHUNK_SECONDS", 1000)
    ds = Dataset.from_source(range(64), num_parallel_calls=1 if in_order else AUTOTUNE)
    ds = ds.numpy_map(fill, processes=2).numpy_map(lambda x: x[-1], AUTOTUNE)
    assert elements(ds) == list(range(64))
    assert ds.profile().stages[1].peak_bytes < 40 << 20


def test_a_file_cache_is_kept_until_a_file_that_a_worker_read_changes(tmp_path):
    for name in "012":
        (tmp_path / name).write_text(name)

    def cached():
        ds = Dataset.range(3).numpy_map(
            lambda x: ((tmp_path / str(x)).read_text(), os.getpid()), processes=1
        )
        return elements(ds.cache(str(tmp_path / "cache")))

    assert cached() == cached()
    (tmp_path / "2").write_text("two")
    assert cached()[2][0] == b"two"


def test_libraries_get_one_thread_unless_the_user_has_chosen(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("MKL_NUM_THREADS", "3")
    ds = Dataset.range(1).numpy_map(
        lambda _: tuple(os.getenv(f"{x}_NUM_THREADS", "") for x in ("OMP", "MKL")), processes=1
    )
    assert elements(ds) == [(b"1", b"3")]


def test_wrong_arguments_are_refused_and_zero_means_none():
    with pytest.raises(ValueError, match="Leave out num_parallel_calls"):
        Dataset.range(3).numpy_map(abs, 2, processes=2)
    with pytest.raises(InvalidArgumentError, match="processes of from_source"):
        Dataset.from_source([1], processes=-2)
    assert (
        elements(Dataset.range(2).numpy_map(lambda _: os.getpid(), processes=0))[1] == os.getpid()
    )


# Shared memory


def segments():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return {line.split()[4] for line in lines if "memfd:feedline" in line}


@linux
def test_segments_are_reused_but_never_under_a_batch_that_is_kept():
    before, seen = segments(), set()
    ds = Dataset.range(240).numpy_map(photo, processes=1).batch(4)
    for _ in ds.as_numpy_iterator():
        seen |= segments() - before
    assert 0 < len(seen) < 25
    kept = elements(ds)
    kept[0] += 1
    elements(ds)
    kept[0] -= 1
    assert (np.concatenate(kept) == np.arange(240)[:, None, None]).all()
    del ds, kept, _
    gc.collect()
    assert segments() <= before


@linux
def test_without_room_in_shared_memory_arrays_come_through_the_socket():
    """A limit on the size of files refuses segments, as a full system does."""
    script = """
import resource, numpy as np, feedline as fl
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
photos = np.arange(40)[:, None] + np.zeros(50_000)
ds = fl.Dataset.from_tensor_slices(photos).numpy_map(lambda x: x + 1, processes=1).batch(8)
print((np.concatenate(list(ds.as_numpy_iterator())) == photos + 1).all())
print("memfd:feedline" in open("/proc/self/maps").read())
"""
    assert run(script) == ["True", "False"]


@linux
def test_nothing_lies_in_dev_shm_so_it_may_be_full():
    def uses(x):
        return photo(x), Path("/proc/self/maps").read_text()

    maps = elements(Dataset.range(9).numpy_map(uses, processes=1))[-1][1]
    assert b"memfd:feedline" in maps
    assert b"/dev/shm" not in maps


# Errors


class PickyError(Exception):
    def __init__(self, path, *, line):
        super().__init__(f"{path}:{line}")
        self.line, self.lock = line, threading.Lock()


def fail_on_some(x):
    class UnsendableError(Exception):
        lock = threading.Lock()

    errors = {
        3: FileNotFoundError(2, "No such file", "cat.jpg"),
        4: PickyError("labels", line=7),
        5: UnsendableError("at all"),
        6: StopIteration(),
    }
    if x in errors:
        raise errors[x]
    return threading.Lock() if x == 7 else x


def test_an_error_keeps_its_type_traceback_and_element():
    found = outcomes(Dataset.range(10).numpy_map(fail_on_some, processes=1))
    missing, picky, unsendable, stop, result = found[3:8]
    assert found[:3] + found[8:] == [0, 1, 2, 8, 9]
    assert (type(missing), missing.filename) == (FileNotFoundError, "cat.jpg")
    assert (type(picky), str(picky), picky.line) == (PickyError, "labels:7", 7)
    assert (type(unsendable), str(unsendable)) == (RuntimeError, "UnsendableError: at all")
    assert type(stop) is RuntimeError
    assert type(result) is InvalidArgumentError
    for position in range(3, 8):
        text = "".join(traceback.format_exception(found[position]))
        assert f"on element {position}" in text
        assert position == 7 or "in fail_on_some\n    raise errors[x]" in text


def test_a_function_that_cannot_be_pickled_is_refused_at_once():
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"numpy_map cannot send .*lock.*num_parallel_calls"):
        Dataset.range(3).numpy_map(lambda x: lock and x, processes=1)


def test_what_cannot_be_unpickled_or_sent_back_ends_the_loop_and_names_the_stage():
    class Homesick:
        def __call__(self, x):
            return x

        def __reduce__(self):
            return __import__, ("a_module_of_the_parent",)

    with pytest.raises(ModuleNotFoundError, match=r"in numpy_map .* its processes"):
        elements(Dataset.range(3).numpy_map(Homesick(), processes=1).ignore_errors())

    spec = Dataset.range(1).window(1).element_spec
    with pytest.raises(TypeError, match=r"(?s)cannot pickle.*in numpy_map .* its processes"):
        elements(
            Dataset.range(3)
            .numpy_map(lambda x: Dataset.from_source(Locked()), processes=1, output_signature=spec)
            .map(lambda _: 0)
        )


class Locked(list):
    def __init__(self):
        super().__init__([1])
        self.lock = threading.Lock()


def test_the_work_of_a_killed_worker_is_done_again():
    ds = Dataset.range(50).numpy_map(lambda x: (x, os.getpid()), processes=1)
    os.kill(pid := elements(ds)[-1][1], signal.SIGKILL)
    with pytest.warns(UserWarning, match="ended by signal 9"):
        numbers, pids = zip(*elements(ds))
    assert numbers == tuple(range(50))
    assert pid not in pids


def test_an_element_that_kills_its_worker_is_named():
    ds = Dataset.range(50).numpy_map(lambda x: os._exit(3) if x == 20 else x, processes=1)
    with (
        pytest.warns(UserWarning, match="done again"),
        pytest.raises(ChildProcessError, match=r"(?s)status 3.*on element 20"),
    ):
        elements(ds.batch(50).ignore_errors())


# Lifetimes


@linux
def test_workers_outlast_a_broken_off_loop_and_end_with_their_dataset():
    ds = Dataset.range(10**6).numpy_map(lambda _: os.getpid(), processes=1)
    (pid,) = {x for _ in range(3) for x, _ in zip(ds.as_numpy_iterator(), range(500))}
    assert is_running(pid)
    del ds
    wait_until(lambda: gc.collect() is None or not is_running(pid))


@linux
def test_a_worker_that_is_stuck_in_the_chunk_of_a_closed_iterator_is_ended(tmp_path, monkeypatch):
    def stall(x):
        if x == 1:
            (tmp_path / str(os.getpid())).touch()
            time.sleep(1000)
        return x

    monkeypatch.setattr(crew, "_GRACE_SECONDS", 0)
    ds = Dataset.range(3).numpy_map(stall, processes=1).prefetch(2)
    with ds.as_numpy_iterator() as iterator:
        next(iterator)
        wait_until(lambda: list(tmp_path.iterdir()))
    wait_until(lambda: not is_running(next(tmp_path.iterdir()).name))
    assert ds[2] == 2


def session_of(leader):
    members = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(ProcessLookupError):
            members += [name] * (os.getsid(int(name)) == leader and is_running(name))
    return members


@linux
@pytest.mark.parametrize("ending", ["Ctrl-C", "kill -9"])
def test_no_process_outlives_a_script_whose_workers_are_busy(ending):
    """Segments have no name, so they go with the last process that maps them."""
    script = """
import time, numpy as np, feedline as fl
def stall(x):
    if x >= 20:
        print("stalled", flush=True)
        time.sleep(1000)
    return np.zeros(10**5)
print("began", flush=True)
list(fl.Dataset.range(99).numpy_map(stall, processes=2))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as child:
        try:
            assert child.stdout.readline() == "began\n"
            assert child.stdout.readline().startswith("stalled")
            assert len(session_of(child.pid)) >= 3
            os.killpg(child.pid, signal.SIGINT) if ending == "Ctrl-C" else child.kill()
            wait_until(lambda: not session_of(child.pid))
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        assert "leaked" not in child.stderr.read()


@linux
def test_a_script_runs_once_and_its_forks_neither_share_nor_end_its_workers(tmp_path):
    (tmp_path / "script.py").write_text(
        """
import multiprocessing, os, sys, numpy as np, feedline as fl
print("ran", flush=True)
def remember(x):
    global last
    last = x
def work(x):
    remember(x)
    return np.full(10**5, last), os.getpid()
last = None
ds = fl.Dataset.range(20).numpy_map(work, processes=1)
def pids():
    return {pid for _, pid in ds.as_numpy_iterator()}
ours = pids()
kept = next(ds.skip(7).as_numpy_iterator())[0]
go, told = os.pipe()
if not os.fork():
    os.read(go, 1)
    print(pids().isdisjoint({*ours, os.getpid()}), (kept == 7).all())
    sys.exit()
del kept
pids(), os.write(told, b"!"), os.wait()
# A daemon, as a DataLoader's worker is, may have no children and does the work itself.
check = lambda: print(pids() == {os.getpid()})
daemon = multiprocessing.get_context("fork").Process(target=check, daemon=True)
daemon.start(), daemon.join()
print(pids() == ours)
"""
    )
    command = [sys.executable, "-W", "ignore::DeprecationWarning", tmp_path / "script.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["ran", "True", "True", "True", "True"], "")
