import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from feedline.engine.core import _cutting
from feedline.engine.core.columns import Strings, row_of
from feedline.engine.core.picking import held, pick


@pytest.mark.parametrize("size", [0, 50, 2**20], ids=["empty", "small", "without the GIL"])
def test_strings_are_the_slices_of_their_buffers(size):
    rng = np.random.default_rng(size)
    buffer, spans = memoryview(rng.bytes(size)), np.sort(rng.integers(size + 1, size=(50, 2)))
    pieces, expected = _cutting.spanned(buffer, spans), [bytes(buffer[a:b]) for a, b in spans]
    assert pieces.cut() == list(_cutting.Cuts(pieces)) == expected
    assert pieces.lengths.tolist() == list(map(len, expected))
    assert pieces.settle() == b"".join(expected)
    assert pieces.settle() is pieces.settle()
    assert pieces.cut() == expected


def test_pieces_that_are_settled_in_mid_loop_let_go_of_their_buffer():
    buffer = np.arange(4, dtype=np.uint8)
    pieces = _cutting.spanned(buffer, np.array([[3, 4], [0, 2]]))
    cuts, alive = _cutting.Cuts(pieces), weakref.ref(buffer)
    del buffer
    assert next(cuts) == b"\3"
    assert alive() is not None
    pieces.settle()
    assert alive() is None
    assert list(cuts) == [b"\0\1"]


def test_one_thread_may_settle_what_another_cuts():
    rng, spans = np.random.default_rng(0), np.arange(64)[:, None] * 2**15 + [0, 2**15]
    with ThreadPoolExecutor(3) as pool:
        for _ in range(20):
            pieces = _cutting.spanned(bytearray(content := rng.bytes(2**21)), spans)
            jobs = [pool.submit(job) for job in (pieces.cut, pieces.settle, pieces.settle)]
            cut, *settled = (job.result() for job in jobs)
            assert [b"".join(cut), *settled] == [content] * 3


@pytest.mark.parametrize("span", [(-1, 2), (2, 1), (0, 4), (3, 2**62), (-(2**62), 2**62)])
def test_a_span_outside_its_buffer_is_refused(span):
    with pytest.raises(ValueError, match="outside its buffer"):
        _cutting.spanned(b"abc", np.array([span]))
    with pytest.raises(ValueError, match="outside its buffer"):
        _cutting.decode(b"abc", np.array([span]))


def test_texts_are_decoded_as_python_does():
    data = "aé😀".encode()
    assert _cutting.decode(data, np.array([[0, 3], [7, 7], [1, 7]])) == ["aé", "", "é😀"]
    with pytest.raises(UnicodeDecodeError):
        _cutting.decode(data, np.array([[0, 2]]))


def words(rng, count):
    return [rng.bytes(size) for size in rng.integers(9, size=count)]


COLUMNS = {
    "strings": lambda rng, n: Strings.of(words(rng, n)),
    "long strings": lambda rng, n: Strings.of([word * 2**14 for word in words(rng, n)]),
    "pairs of strings": lambda rng, n: Strings.of(words(rng, 2 * n)).reshape(n, 2),
    "objects": lambda rng, n: np.array(words(rng, n), object),
    "numbers": lambda rng, n: rng.integers(99, size=n),
    "flags": lambda rng, n: rng.random(n) < 0.5,
    "large": lambda rng, n: rng.random((n, 100, 99), np.float32),
    "empty": lambda rng, n: np.zeros((n, 0)),
    "strided": lambda rng, n: rng.random((n, 2))[:, 0],
    "of the block's shape": lambda rng, n: rng.random((n, n % 2 + 2, 3 - n % 2)),
    "listed": lambda rng, n: [rng.random(size) for size in rng.integers(4, size=n)],
    "mixed": lambda rng, n: COLUMNS["strings" if n % 2 else "objects"](rng, n),
}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("lend", [True, False])
def test_picked_rows_are_those_of_their_columns(kind, lend):
    rng, sizes = np.random.default_rng(0), np.array([1, 4, 7, 10])
    columns = [COLUMNS[kind](rng, size) for size in sizes]
    numbers = rng.permutation(np.arange(60) % len(sizes))
    rows = rng.integers(sizes[numbers])
    picked = pick(list(map(held, columns)), numbers, rows, lend)
    assert len(picked) == len(rows)
    for at, (number, row) in enumerate(zip(numbers, rows.tolist())):
        np.testing.assert_array_equal(row_of(picked, at), row_of(columns[number], row), strict=True)


@pytest.mark.parametrize("kind", ["strings", "numbers"])
@pytest.mark.parametrize(("number", "row"), [(1, 0), (0, 3), (0, -1), (0, 2**62)])
def test_a_row_that_is_not_there_is_refused(kind, number, row):
    column = held(COLUMNS[kind](np.random.default_rng(0), 3))
    with pytest.raises(IndexError):
        pick([column], np.array([number]), np.array([row]), lend=True)
