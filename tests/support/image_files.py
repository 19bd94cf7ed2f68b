"""Generated pictures, and image files in the forms that users have."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def picture(height=24, width=40, channels=3, seed=0):
    """Smooth gradients with a little noise."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width][..., None]
    slopes = rng.uniform(0.05, 0.2, (3, channels))
    waves = 128 + 100 * np.sin(y * slopes[0] + x * slopes[1] + 40 * slopes[2])
    return (waves + rng.integers(-6, 7, waves.shape)).astype(np.uint8)


def saved(pixels, format, mode=None, **options):
    """The bytes of a file that Pillow writes."""
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels.squeeze())
    file = io.BytesIO()
    image.convert(mode or image.mode).save(file, format, **options)
    return file.getvalue()


def animation(format, count=3, **options):
    first, *others = (Image.fromarray(picture(seed=seed)) for seed in range(count))
    return saved(first, format, save_all=True, append_images=others, **options)


def palette_mask(indices):
    """A palette PNG that paints 1, 2 and 3 red, green and blue."""
    image = Image.fromarray(np.array(indices, np.uint8))
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    return saved(image, "PNG")


def png_chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + zlib.crc32(kind + content).to_bytes(4)


def png_of(height, width, channels, stream, pieces=1):
    """An 8-bit PNG around a zlib stream, which is cut into that many chunks."""
    header = struct.pack(">IIBBBBB", width, height, 8, [0, 4, 2, 6][channels - 1], 0, 0, 0)
    step = -(-len(stream) // pieces)
    data = [png_chunk(b"IDAT", stream[at : at + step]) for at in range(0, len(stream), step)]
    return b"".join(
        [b"\x89PNG\r\n\x1a\n", png_chunk(b"IHDR", header), *data, png_chunk(b"IEND", b"")]
    )
