import contextlib

import numpy as np
import pytest
from image_files import picture, saved

from feedline.engine.image.codecs import jpeg

FILE = saved(picture(24, 40), "JPEG", comment="kept", exif=b"Exif\0\0left out")


def test_the_header_says_where_its_parts_are():
    header = jpeg.read_header(FILE)
    assert (*header[:4], header.is_plain) == (24, 40, 3, False, True)
    assert FILE[header.height_offset :].startswith(bytes([0, 24, 0, 40]))
    assert FILE[header.scan_offset :].startswith(b"\xff\xda")
    segments = b"".join(FILE[part] for part in header.segments)
    assert b"kept" in segments
    assert b"left out" not in segments


def test_a_header_that_is_cut_anywhere_is_refused():
    for length in range(jpeg.read_header(FILE).scan_offset + 10):
        with pytest.raises(ValueError, match="ends before its pixels"):
            jpeg.read_header(FILE[:length])


def test_a_mutated_header_is_read_or_refused():
    rng = np.random.default_rng(0)
    for _ in range(3000):
        data = np.frombuffer(FILE, np.uint8)[: rng.integers(1, len(FILE))].copy()
        data[rng.integers(len(data), size=12)] = rng.choice([0, 0xFF, 0xC0, 0xDA, 0xDD, 0xEE], 12)
        with contextlib.suppress(ValueError):
            assert data[jpeg.read_header(data.tobytes()).scan_offset + 1] == 0xDA
