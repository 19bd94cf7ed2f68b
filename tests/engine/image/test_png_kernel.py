"""The short path for plain PNG files, against Pillow."""

import io
import zlib

import numpy as np
import pytest
from image_files import png_chunk, png_of
from PIL import Image

from feedline.engine.image.codecs import _png, png


def random_file(rng, shape):
    """Any bytes are valid filtered rows. Sparse ones make flat regions and ties."""
    height, width, channels = shape
    rows = rng.integers(0, rng.choice([3, 256]), (height, 1 + width * channels), np.uint8)
    rows *= rng.random(rows.shape) < rng.choice([0.05, 1])
    rows[:, 0] = rng.integers(0, 5, height)
    return png_of(*shape, zlib.compress(rows.tobytes()), pieces=rng.integers(1, 4))


def decoded(*files):
    pixels = png.decode_plain(files, 0)
    return None if pixels is None else pixels.tobytes()


def test_every_filter_gives_pillows_pixels():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        shape = (*rng.integers(1, rng.choice([4, 30, 150]), 2), rng.integers(1, 5))
        files = [random_file(rng, shape) for _ in range(2)]
        wanted = b"".join(Image.open(io.BytesIO(file)).tobytes() for file in files)
        assert decoded(*files) == wanted, seed


def test_every_cut_and_every_flipped_byte_is_declined():
    file = random_file(np.random.default_rng(0), (5, 6, 3))
    assert len(_png.image_data([file, file])) == 2
    for at in range(8, len(file)):
        flipped = file[:at] + bytes([file[at] ^ 0x80]) + file[at + 1 :]
        for damaged in (file[:at], flipped):
            assert _png.image_data([file, damaged]) == []
            assert _png.image_data([damaged, file[at:], file]) == []  # No file runs into the next.


@pytest.mark.parametrize("rows", [b"", b"\0\1", b"\0\1\2\3", b"\5\1\2"])
def test_rows_of_the_wrong_size_or_filter_are_declined(rows):
    assert decoded(png_of(1, 2, 1, zlib.compress(rows))) is None


def test_one_files_spare_rows_do_not_make_up_for_anothers_lack():
    assert decoded(*(png_of(1, 2, 1, zlib.compress(bytes(size))) for size in (4, 2))) is None


@pytest.mark.parametrize(("kind", "wanted"), [(b"tEXt", b"\1\2"), (b"NEWS", None)])
def test_only_optional_chunks_are_skipped(kind, wanted):
    file = png_of(1, 2, 1, zlib.compress(b"\0\1\2"))
    assert decoded(file[:33] + png_chunk(kind, b"a\0b") + file[33:]) == wanted


def test_image_data_that_another_chunk_interrupts_is_declined():
    stream = zlib.compress(b"\0\1\2")
    file = png_of(1, 2, 1, stream[:4])
    start, rest = file[:-12], png_chunk(b"IDAT", stream[4:]) + file[-12:]
    assert decoded(start + rest) == b"\1\2"
    assert decoded(start + png_chunk(b"tEXt", b"a\0b") + rest) is None


@pytest.mark.parametrize(("size", "shape"), [(2, (1, 1, 2, 1)), (6, (1, 1, 1, 5))])
def test_buffers_that_do_not_agree_are_refused(size, shape):
    with pytest.raises(ValueError, match="out must have"):
        _png.unfilter(bytes(size), np.zeros(shape, np.uint8))
