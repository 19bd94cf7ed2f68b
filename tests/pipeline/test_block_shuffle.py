"""Data that come in blocks, above all where they do not fit the shuffle's budget."""

import collections
import contextlib
import functools
import gc
import itertools
import sys
import threading
import time
import weakref

import numpy as np
import pytest
from command_line import wait_until
from hypothesis import given, settings
from hypothesis import strategies as st
from thread_counts import on_threads

from feedline.compat import tf
from feedline.engine.core.columns import Borrowed, Strings
from feedline.engine.core.picking import pick
from feedline.pipeline import Dataset
from feedline.pipeline.core.chunk import Chunk
from feedline.pipeline.core.description import frozen
from feedline.pipeline.executor.executor import Executor, inline_run
from feedline.pipeline.sources.block_cache import BlockCache
from feedline.pipeline.sources.blocks import Blocks, BlockSource


@frozen
class Numbers(BlockSource):
    """Counts up, at a claimed byte a row. It logs each block that it reads, and how many live."""

    sizes: list
    log: list
    slices: int = 1
    spec = tf.TensorSpec([], tf.int64)

    @functools.cached_property
    def blocks(self):
        return Blocks(np.array(self.sizes), np.array(self.sizes))

    @functools.cached_property
    def alive(self):
        return weakref.WeakValueDictionary()

    def read_block(self, number):
        rows = self.alive[object()] = np.arange(*self.blocks.edges[number : number + 2])
        self.log.append((number, len(self.alive)))
        return (Chunk([each], len(each)) for each in np.array_split(rows, self.slices))


@frozen
class Texts(Numbers):
    """The same as 400 digits each."""

    spec = tf.TensorSpec([], tf.string)

    def read_block(self, number):
        rows = range(*self.blocks.edges[number : number + 2])
        data = self.alive[object()] = np.frombuffer(b"".join(b"%0400d" % x for x in rows), np.uint8)
        self.log.append((number, len(self.alive)))
        yield Chunk([Strings.end_to_end(memoryview(data), np.full(len(rows), 400))], len(rows))


def numbers(sizes, log=None, slices=1):
    return Dataset(Numbers(sizes, [] if log is None else log, slices))


def values(ds, **epoch):
    return [x for batch in ds.batch(4096).iterator(as_numpy=True, **epoch) for x in batch.tolist()]


BEFORE = {
    "nothing": lambda ds: ds,
    "a slice": lambda ds: ds.skip(7).take(150).map(lambda x: x + 1).prefetch(1),
    "shard": lambda ds: ds.shard(3, 1),
    "concatenate": lambda ds: ds.skip(9).concatenate(Dataset.range(-40, 0)).concatenate(ds.take(9)),
    "batch": lambda ds: ds.batch(13).map(tf.reduce_sum),
    "enumerate": lambda ds: ds.enumerate().map(tf.add),
}


@pytest.mark.parametrize("before", BEFORE.values(), ids=BEFORE)
@settings(max_examples=25)
@given(sizes=st.lists(st.integers(0, 40), min_size=1, max_size=30), budget=st.integers(1, 400))
def test_it_is_a_permutation(before, sizes, budget):
    ds = before(numbers(sizes))
    assert sorted(values(ds.shuffle(seed=0, budget=budget))) == sorted(values(ds))


@settings(max_examples=25)
@given(
    sizes=st.lists(st.integers(0, 40), min_size=1, max_size=30),
    budget=st.integers(1, 1200),
    slices=st.integers(2, 9),
)
def test_slices_change_no_value_and_no_order(sizes, budget, slices):
    sliced, whole = numbers(sizes, slices=slices), numbers(sizes)
    assert values(sliced) == values(whole)
    assert values(sliced.shuffle(seed=0, budget=budget).repeat(2)) == values(
        whole.shuffle(seed=0, budget=budget).repeat(2)
    )


def test_room_is_made_as_the_slices_of_a_block_come():
    source, held = Numbers([100] * 6, [], slices=4), []
    cache = BlockCache(*source.blocks, budget=440)  # With a quarter more, five and a half fit.

    def watched(number):
        for each in source.read_block(number):
            yield each
            held.append(cache.has(0))

    for number in range(5):
        cache.get(number, 1, source.read_block, wait=True)
    cache.get(5, 1, watched, wait=True)
    assert held == [True, True, False, False]
    assert cache.missing(np.arange(6)) == [0]


@pytest.mark.parametrize("error", [KeyboardInterrupt, tf.errors.DataLossError])
def test_a_block_that_fails_half_way_gives_back_its_room_and_its_slices(error):
    source = Numbers([100] * 6, [], slices=4)
    cache = BlockCache(*source.blocks, budget=400)

    def failing(number):
        slices = list(source.read_block(number))
        yield from slices[:3]
        raise error("stopped") from ValueError(slices)

    with contextlib.suppress(KeyboardInterrupt):
        cache.get(5, 1, failing, wait=True)
    assert not source.alive
    for number in range(5):
        cache.get(number, 1, source.read_block, wait=True)
    assert cache.missing(np.arange(5)) == []


@pytest.mark.parametrize("budget", [sys.maxsize, 10**30])
def test_a_boundless_budget_reads_each_block_once(budget):
    values(numbers([1000] * 20, log := []).shuffle(seed=0, budget=budget))
    assert len(log) == 20


def test_indexing_keeps_the_blocks_of_few_shuffles():
    ds = Dataset(source := Numbers([100], []))
    for budget in range(100, 110):
        ds.shuffle(seed=0, budget=budget)[0]
    assert len(source.alive) <= 2


@pytest.mark.parametrize("before", BEFORE.values(), ids=BEFORE)
@pytest.mark.parametrize("buffer_size", [None, 5000])
def test_blocks_are_read_about_once_and_few_are_held(before, buffer_size):
    values(before(numbers([100] * 160, log := [])).shuffle(buffer_size, seed=0, budget=1600))
    assert len(log) < 2.2 * 160  # A batch that straddles two blocks reads both.
    assert max(alive for _, alive in log) <= 2 * 16


@pytest.mark.parametrize("batch_size", [1, 20])
def test_many_threads_work_ahead_by_less_than_a_window(batch_size, monkeypatch):
    monkeypatch.setattr("feedline.pipeline.executor.executor.CHUNK_ROWS", 100 // batch_size)
    ds = numbers([100] * 64, log := []).shuffle(seed=0, budget=1600).batch(batch_size)
    iterator = iter(on_threads(ds.prefetch(1), 64))
    collections.deque(itertools.islice(iterator, 800 // batch_size), maxlen=0)
    time.sleep(0.2)  # For the threads to get as far as they may.
    assert len(log) == 16


def test_where_windows_meet_rows_are_picked_at_once_and_no_block_is_read_twice(monkeypatch):
    monkeypatch.delattr(BlockSource, "_read_blocks")  # It costs some Python for each block.
    source = Numbers([100] * 48, [])
    run = inline_run(source)._replace(block_budget=1600)
    windows = np.random.default_rng(0).permuted(np.arange(4800).reshape(3, -1), axis=1)
    for positions in np.array_split(windows.ravel(), 10):
        assert run.read(source, positions).columns[0].tolist() == positions.tolist()
    assert len(source.log) == 48


def test_a_load_waits_for_a_pick_that_still_holds_the_blocks_whose_room_it_takes(monkeypatch):
    source = Numbers([100] * 8, [])
    run = inline_run(source)._replace(block_budget=400)
    loader = threading.Thread(target=run.read, args=(source, np.arange(400, 800)))

    def slow(*arguments):
        monkeypatch.undo()
        loader.start()
        loader.join(0.2)
        return pick(*arguments)

    monkeypatch.setattr("feedline.pipeline.sources.block_cache.pick", slow)
    run.read(source, np.arange(400))
    loader.join()
    assert len(source.log) == 8
    assert max(alive for _, alive in source.log) <= 6


AFTER = {
    "rows": lambda ds: ds,
    "batches": lambda ds: ds.batch(100),
    "uneven batches": lambda ds: ds.batch(77),
    "blocks that are never used up": lambda ds: ds.shard(3, 1),
    "far ahead": lambda ds: ds.prefetch(10**6),
    "kept": lambda ds: ds.cache(),
    "two epochs": lambda ds: ds.repeat(2),
    "three epochs that are kept": lambda ds: ds.repeat(3).cache(),
}


@pytest.mark.parametrize("after", AFTER.values(), ids=AFTER)
@pytest.mark.parametrize("blocks", [16, 48], ids=["borrowed", "past the budget"])
def test_the_strings_of_chunks_do_not_keep_blocks_alive(after, blocks, monkeypatch):
    monkeypatch.setattr("feedline.pipeline.executor.executor.CHUNK_ROWS", 8)  # Far under a window.

    def flat(source):
        ds = after(Dataset(source).shuffle(seed=0, budget=16 * 400))
        return [int(x) for each in ds.as_numpy_iterator() for x in np.array(each, object).flat]

    assert flat(texts := Texts([400] * blocks, [])) == flat(Numbers([400] * blocks, []))
    assert max(alive for _, alive in texts.log) < 1.6 * 16


@pytest.mark.parametrize(("budget", "kind"), [(1600, Borrowed), (1200, Strings)])
def test_strings_that_outlive_a_run_do_not_keep_its_blocks(budget, kind):
    source, executor = Texts([400] * 4, []), Executor(1)
    run = inline_run(source)._replace(executor=executor, block_budget=budget)
    for _ in "loading", "picking":
        chunk = run.read(source, np.array([900, 7]))
    assert type(chunk.columns[0]) is kind
    assert len(source.alive) == 2
    executor.close()
    assert not source.alive
    assert list(map(int, chunk.columns[0].values())) == [900, 7]


@pytest.mark.parametrize("order", [lambda ds: ds, lambda ds: ds.shuffle(seed=0, budget=1600)])
def test_an_iterator_that_is_closed_while_it_loads_leaves_no_block_to_the_collector(
    order, monkeypatch
):
    is_loading, is_closed = threading.Event(), threading.Event()

    def slow(self, number, read=Numbers.read_block):
        if len(self.log) > 16:
            is_loading.set()
            is_closed.wait(20)
        return read(self, number)

    monkeypatch.setattr(Numbers, "read_block", slow)
    ds = order(Dataset(source := Numbers([100] * 48, []))).batch(1600).prefetch(1)
    iterator = iter(on_threads(ds, 1))
    gc.disable()
    try:
        next(iterator)
        assert is_loading.wait(20)
        iterator.close()
        is_closed.set()
        wait_until(lambda: not source.alive, seconds=20)
    finally:
        gc.enable()


def test_indexing_goes_on_after_ctrl_c_at_any_step_of_the_cache():
    def interrupt(frame, event, _):
        is_in_cache = isinstance(frame.f_locals.get("self"), BlockCache)
        if event in ("call", "c_return") and is_in_cache and not next(countdown):
            raise KeyboardInterrupt

    for moment in itertools.count():
        ds = numbers([4] * 6).shuffle(seed=0, budget=8).batch(4)
        countdown = itertools.count(moment, -1)
        with contextlib.suppress(KeyboardInterrupt):
            sys.setprofile(interrupt)
            try:
                ds[0], ds[2]
            finally:
                sys.setprofile(None)
            break
        assert sorted(x for at in range(6) for x in ds[at].numpy()) == list(range(24))
    assert moment > 20


def test_what_fits_is_shuffled_as_any_other_data_and_epochs_differ():
    fitting = numbers([100] * 10).shuffle(seed=0, budget=1000)
    assert values(fitting) == values(Dataset.range(1000).shuffle(seed=0))
    ds = numbers([100] * 10).shuffle(seed=0, budget=300)
    assert values(ds, epoch=0) == values(ds, epoch=0) != values(ds, epoch=1)


def test_the_order_that_stored_states_rely_on():
    order = values(numbers([3] * 4).shuffle(seed=0, budget=6))
    assert order == [1, 11, 2, 9, 0, 10, 6, 5, 8, 3, 7, 4]


@pytest.mark.parametrize(("at_once", "classes"), [(16, 27), (64, 88), (256, 176)])
def test_a_batch_has_as_many_classes_as_a_window_of_that_many_groups_gives(at_once, classes):
    ds = numbers([1000] * 1280).shuffle(seed=0, budget=1000 * at_once).batch(256)
    counts = [len(set(ds[at].numpy() // 1280)) for at in range(0, 5000, 100)]
    assert round(np.mean(counts)) >= classes


def test_a_restore_reads_one_window_and_the_budget_is_in_the_state():
    def pipeline(log=None, budget=1600):
        return numbers([100] * 160, log).shuffle(seed=0, budget=budget).batch(64)

    iterator = iter(pipeline())
    for _ in range(200):
        next(iterator)
    restored = iter(pipeline(log := []).take(201))
    with pytest.raises(ValueError, match=r"16 blocks.*32 blocks"):
        iter(pipeline(budget=3200)).load_state_dict(iterator.state_dict())
    whole = iter(pipeline().take(201))
    for _ in range(200):
        next(whole)
    restored.load_state_dict(whole.state_dict())
    assert next(restored).numpy().tolist() == next(iterator).numpy().tolist()
    assert len(log) <= 16


@pytest.mark.parametrize("ranks", [2, 3, 8])
def test_ranks_share_the_blocks_and_the_global_batches_stay(ranks):
    def batches(log=None):
        return numbers([100] * 100 + [7], log).shuffle(seed=0, budget=1000).batch(48)

    logs = [[] for _ in range(ranks)]
    shares = [
        batches(log).distribute(ranks, rank).as_numpy_iterator() for rank, log in enumerate(logs)
    ]
    together = [sorted(np.concatenate(step)) for step in zip(*shares, strict=True)]
    assert together == [sorted(batch) for batch in batches().as_numpy_iterator()]
    if ranks != 3:
        assert max(map(len, logs)) <= 101 / ranks + 12  # Neighbouring parts share a block.


def test_unshuffled_a_thread_that_would_wait_for_a_block_loads_the_next(monkeypatch):
    third_has_begun, met = threading.Event(), []

    def slow(self, number, read=Numbers.read_block):
        if number == 2:
            third_has_begun.set()
        if number == 1:
            met.append(third_has_begun.wait(20))
        return read(self, number)

    monkeypatch.setattr(Numbers, "read_block", slow)
    ds = on_threads(numbers([1, 20_000, 20_000, 20_000], log := []).prefetch(1), 2)
    assert list(ds.as_numpy_iterator()) == list(range(60_001))
    assert met == [True]
    assert sorted(number for number, _ in log) == [0, 1, 2, 3]


def test_a_block_that_is_used_up_is_not_loaded_ahead_until_the_next_epoch():
    source = Numbers([5] * 4, [])
    cache = BlockCache(*source.blocks, budget=0)

    def read(number, rows):
        cache.get(number, rows, source.read_block, wait=True)

    for _ in range(2):
        read(1, 5)
        read(0, 0)
        assert (cache.next_to_load(0, reach=1), cache.next_to_load(0, reach=2)) == (None, 2)
        for number in 0, 2, 3:
            read(number, 5)


def test_a_block_that_cannot_be_read_is_the_error_of_its_rows(monkeypatch):
    def damaged(self, number, read=Numbers.read_block):
        for each in read(self, number):
            yield each
            if number == 2:
                raise tf.errors.DataLossError("damaged")

    monkeypatch.setattr(Numbers, "read_block", damaged)
    kept = values(numbers([10] * 5, slices=2).shuffle(seed=0, budget=20).ignore_errors())
    assert sorted(kept) == [*range(20), *range(30, 50)]
