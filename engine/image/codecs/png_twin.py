"""The plain twin of `_png.c`, on libpng."""

from collections.abc import Callable, Sequence

import numpy as np

from ...util.lazy import lazy_import

imagecodecs = lazy_import("imagecodecs")

_END = b"\0\0\0\0IEND\xaeB`\x82"


def decode_plain(files: Sequence[bytes], out: np.ndarray, inflate: Callable) -> bool:
    """Fills `out` from files whose headers agree with it. False leaves a file to the long path."""
    for file, pixels in zip(files, out):
        if _END not in file:
            return False
        pixels[...] = np.atleast_3d(imagecodecs.png_decode(file))[..., : out.shape[3]]
    return True
