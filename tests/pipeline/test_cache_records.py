"""Records of a file cache are decoded many at a time, to the elements that were encoded."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from feedline.engine.core.columns import Strings, row_of
from feedline.pipeline.stages.cache_records import decode, encode

SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
DTYPES = st.sampled_from(["?", "u1", "i2", "f4", "i8", "c16", "O"])


@st.composite
def components(draw, count):
    dtype = np.dtype(draw(DTYPES))
    shapes = st.just(draw(SHAPES)) if draw(st.booleans()) else SHAPES
    values = st.binary(max_size=11) if dtype.hasobject else None
    return [draw(arrays.arrays(dtype, shapes, elements=values)) for _ in range(count)]


@given(st.integers(1, 4).flatmap(lambda count: st.lists(components(count), min_size=1, max_size=3)))
def test_decoding_undoes_encoding(columns):
    records = Strings.of([b"odd", *map(encode, zip(*columns))])[1:]
    for decoded, column in zip(decode(records), columns, strict=True):
        for row, array in enumerate(column):
            np.testing.assert_array_equal(row_of(decoded, row), array, strict=True)


def test_a_large_array_is_not_copied():
    records = Strings.of([encode([np.arange(10_000)])] * 2)
    ((_, second),) = decode(records)
    assert np.shares_memory(second, np.frombuffer(records.data, np.uint8))
    np.testing.assert_array_equal(second, np.arange(10_000))


def test_short_vectors_of_other_lengths():
    rows = [np.arange(length, dtype=np.int16) for length in (3, 0, 5)]
    (column,) = decode(Strings.of([encode([row]) for row in rows]))
    assert [row.tolist() for row in column] == [row.tolist() for row in rows]
