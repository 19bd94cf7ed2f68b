import gc

import numpy as np
import pytest

import feedline as fl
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
    parts = {at: assembly.place(at, Chunk.of_rows(rows[at : at + 2])) for at in (4, 0, 2)}
    for found, expected in zip(assembly.joined([parts[at] for at in (0, 2, 4)]).rows(), rows):
        assert found is expected or np.array_equal(found[0], expected[0])
