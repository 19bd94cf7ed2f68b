import functools
import gc
import itertools

import numpy as np
import pytest

import feedline as fl
from feedline.engine import nest
from feedline.engine.core.room import empty_result
from feedline.pipeline.core.chunk import Chunk
from feedline.pipeline.executor.assembly import Assembly, Recycler

ROW = (256, 1024)  # A mebibyte of float32.


def photos(count):
    return fl.Dataset.range(count).map(lambda n: (fl.ops.fill(ROW, fl.ops.cast(n, "float32")), n))


def test_memory_is_used_again_only_once_no_view_of_it_is_left():
    recycler = Recycler()
    first = recycler.empty((4, 2**21), np.dtype("f4"))
    address, corner = first.ctypes.data, first[1:][0, ::2]
    del first
    other = recycler.empty((4, 2**21), np.dtype("f4"))
    assert not np.shares_memory(other, corner)
    del corner
    gc.collect()
    assert recycler.empty((2, 2**21), np.dtype("i8")).ctypes.data == address


@pytest.mark.parametrize("keep", [1, 3])
@pytest.mark.parametrize("python", [False, True])
def test_batches_that_are_kept_stay_as_they_were(keep, python):
    rows = photos(300)
    if python:
        rows = rows.numpy_map(lambda photo, n: (photo + 0, n), num_parallel_calls=2)
    batches = enumerate(rows.batch(36).as_numpy_iterator())
    kept = [batch for number, batch in batches if number % keep == 0]
    assert len(kept) == 9 // keep
    for pixels, numbers in kept:
        assert pixels.flags.writeable
        assert (pixels == numbers[:, None, None]).all()


@pytest.mark.parametrize("odd", ["shape", "error"])
def test_a_part_that_does_not_fit_leaves_all_rows_as_they_are(odd):
    rows = [[np.full(ROW, n, "f4")] for n in range(6)]
    rows[3] = ValueError() if odd == "error" else [np.zeros(3, "f4")]
    assembly = Assembly(6, Recycler())
    parts = {
        at: assembly.place(at, 2, functools.partial(Chunk.of_rows, rows[at : at + 2]))
        for at in (4, 0, 2)
    }
    for found, expected in zip(assembly.joined([parts[at] for at in (0, 2, 4)]).rows(), rows):
        assert found is expected or np.array_equal(found[0], expected[0])


def test_a_result_that_is_written_into_its_room_is_not_copied():
    assembly, rooms = Assembly(6, Recycler()), []

    def compute(start):
        rooms.append(empty_result((2, *ROW), np.float32))
        rooms[-1][...] = start
        return Chunk([rooms[-1]], 2)

    parts = [assembly.place(at, 2, functools.partial(compute, at)) for at in (0, 2, 4)]
    [whole] = assembly.joined(parts).columns
    assert whole[:, 5, 5].tolist() == [0, 0, 2, 2, 4, 4]
    assert all(np.shares_memory(room, whole) for room in rooms)


ROOMS = list(itertools.product([None, 0, 1, "both", "view"], repeat=3))


@pytest.mark.parametrize("places", ROOMS, ids=str)
def test_columns_keep_their_values_whichever_of_them_has_each_parts_room(places):
    assembly = Assembly(6, Recycler())

    def compute(start, place):
        columns = [np.full((2, *ROW), start + number / 2, "f4") for number in range(2)]
        if place is not None:
            room = empty_result((2, *ROW), np.float32)
            room[...] = columns[place != 0]
            columns[place != 0] = room[:, ::-1] if place == "view" else room
        return Chunk([columns[1]] * 2 if place == "both" else columns, 2)

    parts = list(zip((0, 2, 4), places))
    placed = [assembly.place(at, 2, functools.partial(compute, at, x)) for at, x in parts]
    first, second = assembly.joined(placed).columns
    assert first[::2, 0, 0].tolist() == [at + (x == "both") / 2 for at, x in parts]
    assert second[::2, 0, 0].tolist() == [0.5, 2.5, 4.5]
    assert not np.shares_memory(first, second)


def erase_the_first(first, second):
    first = first if first.flags.writeable else first.copy()
    first[:50] = 0
    return first, second


AFTER_NORMALIZING = {
    "erased beside a view": lambda ds: ds.map(lambda x: (x, x[::-1])).numpy_map(erase_the_first),
    "last": lambda ds: ds,
    "beside a sum": lambda ds: ds.map(lambda x: (x + 1, x)),
    "twice": lambda ds: ds.map(lambda x: (x, x)),
    "mirrored": lambda ds: ds.map(lambda x: x[::-1]),
    "again": lambda ds: ds.map(lambda x: (fl.image.normalize(fl.ops.cast(x, "uint8"), 0, 2), x)),
    "shuffled": lambda ds: ds.shuffle(seed=0, reshuffle_each_iteration=False),
    "cached": lambda ds: ds.cache(),
}


@pytest.mark.parametrize("name", AFTER_NORMALIZING)
def test_normalized_batches_are_their_rows_and_the_users_own(name):
    pixels = np.random.default_rng(0).integers(256, size=(40, 200, 200, 3), dtype=np.uint8)
    normalized = fl.Dataset.from_tensor_slices(pixels).map(lambda x: fl.image.normalize(x, 0, 0.5))
    rows = AFTER_NORMALIZING[name](normalized)
    for _ in range(2):
        found = [nest.flatten(batch) for batch in rows.batch(20).as_numpy_iterator()]
        expected = zip(*map(nest.flatten, rows.as_numpy_iterator()))
        for batches, own in zip(zip(*found), expected, strict=True):
            np.testing.assert_array_equal(np.concatenate(batches), own)
            for batch in batches:
                if batch.flags.writeable:
                    batch[...] = -1
        assert all(row.min() >= 0 for row in nest.flatten(list(rows.as_numpy_iterator())))
