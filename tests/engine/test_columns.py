"""`Strings` is an object array by other means, and a chunk says and keeps no more than it holds."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedline.compat import tf
from feedline.engine.core import columns
from feedline.engine.core.chunked import run_chunk
from feedline.engine.core.columns import Strings, bytes_in, compact, dense, join_columns, take_rows
from feedline.engine.core.context import Context
from feedline.engine.core.tracing import trace
from feedline.engine.image import codecs
from feedline.engine.image.decoding import decode_declared

MIB = 1 << 20
TEXTS = st.binary(max_size=3) | st.binary(min_size=1, max_size=1).map(lambda byte: byte * 50_000)


@st.composite
def object_arrays(draw):
    shape = draw(st.integers(1, 6)), *draw(st.lists(st.integers(0, 2), max_size=2))
    size = int(np.prod(shape))
    return np.array(draw(st.lists(TEXTS, min_size=size, max_size=size)), object).reshape(shape)


def rows(column):
    return [(row.shape, row.dtype, row.tolist()) for row in columns.rows_of(column)]


def borrowed(array):
    own = Strings.of(array)
    return columns.Borrowed(own.pieces, own.shape)


@pytest.mark.parametrize("make", [Strings.of, borrowed])
@given(array=object_arrays(), other=object_arrays(), data=st.data())
def test_strings_give_what_an_object_array_gives(make, array, other, data):
    picks = np.array(data.draw(st.lists(st.integers(0, len(array) - 1), max_size=8)), np.int64)
    cut = data.draw(st.slices(len(array)))
    uses = [
        dense,
        columns.share,
        compact,
        columns.stack_rows if array.ndim > 1 else dense,
        lambda x: columns.with_one_owner([x, x])[1],
        lambda x: columns.spread(x, len(x)),
        lambda x: [columns.row_of(x, row) for row in (0, -1)],
        lambda x: take_rows(x, picks),
        lambda x: take_rows(x, cut),
        lambda x: x.reshape(1, *x.shape),
        lambda x: join_columns([x, take_rows(x, picks), x[cut], x]),
        lambda x: join_columns([x, other]),
        lambda x: join_columns([x, Strings.of(other)]),
        lambda x: join_columns([list(columns.rows_of(other)), x]),
        lambda x: pickle.loads(pickle.dumps(x)),
    ]
    for number, use in enumerate(uses):
        assert rows(use(make(array))) == rows(use(array)), number
    strings = make(array)
    assert [np.array(x, object).tolist() for x in strings.values()] == array.tolist()
    assert rows(list(strings)) == rows([strings[row] for row in range(len(strings))]) == rows(array)
    assert bytes_in(strings) == bytes_in(array)


def test_wide_rows_of_strings_are_made_one_by_one():
    array = np.array([b"%d" % number for number in range(600)], object).reshape(3, 2, 100)
    assert rows(list(Strings.of(array).values())) == rows(array)


@pytest.mark.parametrize("picks", [slice(5, 9), slice(0, None, 300), np.array([999, 3]), slice(0)])
def test_a_few_strings_do_not_keep_a_large_buffer(picks):
    strings = Strings.of([b"%1000d" % number for number in range(1000)])
    assert len(take_rows(strings, picks).data) <= 4000
    assert strings.reshape(10, 100).data is strings[:900].data is strings.data


def test_crops_are_copied_and_nothing_else_is(tmp_path):
    photos = [np.full((400, 400, 3), shade, np.uint8) for shade in range(3)]
    from_bytes = np.frombuffer(photos[0].tobytes(), np.uint8).reshape(photos[0].shape)
    for crops in [x[:50, :50] for x in (*photos, from_bytes)], np.stack(photos)[:, :50, :50]:
        copied = compact(crops)
        assert rows(copied) == rows(crops)
        assert all(x.base is None for x in (copied if isinstance(copied, list) else [copied]))

    np.save(tmp_path / "large.npy", photos)
    mapped = np.asarray(np.load(tmp_path / "large.npy", mmap_mode="r"))
    constant = np.broadcast_to(photos[0][0, 0], (9, 3))
    parts_of_one = np.split(photos[0], 100)
    for column in photos, np.stack(photos), mapped[:1, :9], constant, parts_of_one, []:
        assert compact(column) is column


class Stop(BaseException):
    pass


def _plan(function):
    return trace(function, [tf.TensorSpec([], tf.string)]).plan


def _png(side):
    return codecs.encode_png(np.zeros((side, side, 3), np.uint8))


DECODERS = {
    "plain": tf.io.decode_png,
    "in a branch": lambda file: tf.cond(
        tf.strings.length(file) > 0, lambda: tf.io.decode_png(file), lambda: tf.io.decode_png(b"")
    ),
    "declared": lambda file: decode_declared(file, (None, None, 3), tf.uint8),
}


@pytest.mark.parametrize("thumbnails", [0, 20])
@pytest.mark.parametrize("decode", DECODERS)
def test_hold_stops_a_chunk_soon_after_its_photos_begin(decode, thumbnails):
    files = Strings.of([_png(8)] * thumbnails + [_png(1024)] * 30)

    def hold(nbytes, done):
        if nbytes > 4 * MIB:
            raise Stop(nbytes, done)

    with pytest.raises(Stop) as stopped:
        run_chunk(_plan(DECODERS[decode]), [files], len(files), Context(), hold)
    assert stopped.value.args == (thumbnails * 8 * 8 * 3 + 6 * MIB, thumbnails + 2)


def test_hold_hears_of_each_step_and_of_every_4_mib_of_files(tmp_path):
    (tmp_path / "file").write_bytes(bytes(MIB))
    names, heard = Strings.of([bytes(tmp_path / "file")] * 10), []
    plan = _plan(lambda name: tf.strings.length(tf.io.read_file(name)))
    run_chunk(plan, [names], 10, Context(), lambda nbytes, n: heard.append((nbytes // MIB, n)))
    assert heard == [(4, 4), (8, 8), (10, 10), (0, 10)]


@pytest.mark.parametrize("dtype", ["u1", "i4", "f8", bool, object, tf.bfloat16.as_numpy_dtype])
@pytest.mark.parametrize("shape", [(6,), (6, 2), (0,)])
@pytest.mark.parametrize("step", [1, 2, -1])
def test_concatenating_is_numpys(dtype, shape, step):
    values = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    parts = [values[:2], values[::step], values[:0]]
    joined = columns.concatenated(parts)
    np.testing.assert_array_equal(joined, np.concatenate(parts), strict=True)
    assert joined.flags.writeable


@pytest.mark.parametrize("values", [np.arange(4), np.frombuffer(bytearray(32), np.int64)])
def test_a_column_and_a_view_of_it_have_one_owner(values):
    whole, view, other = columns.with_one_owner([values, values[::-1], values.copy()])
    assert [x.flags.writeable for x in (whole, view, other)] == [False, False, True]
