"""The C kernel against its twin, libpng."""

import contextlib
import zlib

import numpy as np
import pytest
from image_files import png_chunk, png_of

from feedline.engine.image.codecs import png_twin

kernel = pytest.importorskip("feedline.engine.image.codecs._png")


def random_file(rng, shape):
    """Any bytes are valid filtered rows. Sparse ones make flat regions and ties."""
    height, width, channels = shape
    rows = rng.integers(0, rng.choice([3, 256]), (height, 1 + width * channels), np.uint8)
    rows *= rng.random(rows.shape) < rng.choice([0.05, 1])
    rows[:, 0] = rng.integers(0, 5, height)
    return png_of(*shape, zlib.compress(rows.tobytes()), pieces=rng.integers(1, 4))


def decoded(module, files, shape):
    out = np.full((len(files), *shape), 99, np.uint8)
    with contextlib.suppress(zlib.error, RuntimeError):
        if module.decode_plain(files, out, zlib.decompress):
            return out.tobytes()
    return None


def test_kernel_equals_its_twin():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        shape = (*rng.integers(1, rng.choice([4, 30, 150]), 2), rng.integers(1, 5))
        files = [random_file(rng, shape) for _ in range(2)]
        wanted = decoded(png_twin, files, shape)
        assert wanted is not None
        assert decoded(kernel, files, shape) == wanted, seed


def test_every_cut_and_every_flipped_byte_is_declined():
    shape = (5, 6, 3)
    file = random_file(np.random.default_rng(0), shape)
    for at in range(8, len(file)):
        flipped = file[:at] + bytes([file[at] ^ 0x80]) + file[at + 1 :]
        assert decoded(kernel, [file[:at]], shape) is None
        assert decoded(kernel, [flipped], shape) is None


@pytest.mark.parametrize("rows", [b"", b"\0\1", b"\0\1\2\3", b"\5\1\2"])
def test_rows_of_the_wrong_size_or_filter_are_declined(rows):
    assert decoded(kernel, [png_of(1, 2, 1, zlib.compress(rows))], (1, 2, 1)) is None


@pytest.mark.parametrize(("kind", "wanted"), [(b"tEXt", b"\1\2"), (b"NEWS", None)])
def test_only_optional_chunks_are_skipped(kind, wanted):
    file = png_of(1, 2, 1, zlib.compress(b"\0\1\2"))
    file = file[:33] + png_chunk(kind, b"a\0b") + file[33:]
    assert decoded(kernel, [file], (1, 2, 1)) == wanted
