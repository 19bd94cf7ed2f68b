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


def palette_mask(indices, format="PNG"):
    """A file with a palette that paints 1, 2 and 3 red, green and blue."""
    image = Image.fromarray(np.array(indices, np.uint8))
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    return saved(image, format, optimize=False)


def grey_png(values, depth):
    """One row of values, at any of PNG's depths."""
    bits = "".join(f"{value:0{depth}b}" for value in values)
    size = -(-len(bits) // 8)
    row = int(bits.ljust(8 * size, "0"), 2).to_bytes(size)
    file = png_of(1, len(values), 1, zlib.compress(b"\0" + row))
    return file[:8] + png_chunk(b"IHDR", file[16:24] + bytes([depth, 0, 0, 0, 0])) + file[33:]


def placed_gif(indices, screen, corner=(0, 0)):
    """A GIF whose one frame lies at `corner` of a `screen`. Both are (x, y)."""
    image = Image.fromarray(np.array(indices, np.uint8))
    image.putpalette([9, 9, 9, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    file = bytearray(saved(image, "GIF", optimize=False))
    struct.pack_into("<HH", file, file.index(b",\0\0\0\0") + 1, *corner)
    struct.pack_into("<HH", file, 6, *screen)
    return bytes(file)


# The blocks across and down of each component, where simplejpeg has no name for them.
UNUSUAL_SAMPLINGS = {
    "4:1:0": [(4, 2), (1, 1), (1, 1)],
    "3x1": [(3, 1), (1, 1), (1, 1)],
    "mixed chroma": [(2, 2), (2, 1), (1, 1)],
    "fine chroma": [(1, 1), (2, 2), (1, 1)],
    "cmyk": [(3, 1), (1, 1), (1, 1), (1, 1)],
}


def sampled_jpeg(sampling, height=37, width=50):
    """A baseline JPEG of random blocks. Pillow and imagecodecs write only the usual samplings."""

    def segment(marker, *content):
        return struct.pack(">BBH", 0xFF, marker, 2 + len(content)) + bytes(content)

    across, down = np.max(sampling, axis=0) * 8
    blocks = -(-width // across) * -(-height // down) * sum(x * y for x, y in sampling)
    # Each block: the code 0 and a step of 2 bits, twice the code 00 and a wave of 2, the end 01.
    draws = np.random.default_rng(0).integers(0, 4, (blocks, 3))
    bits = "".join("0{:02b}00{:02b}00{:02b}01".format(*draw) for draw in draws)
    size = -(-len(bits) // 8)
    scan = int(bits.ljust(8 * size, "1"), 2).to_bytes(size).replace(b"\xff", b"\xff\0")
    frame = [byte for n, (x, y) in enumerate(sampling, 1) for byte in (n, x << 4 | y, 0)]
    tables = [byte for n in range(1, len(sampling) + 1) for byte in (n, 0)]
    return b"".join(
        [
            b"\xff\xd8",
            segment(0xDB, 0, *[20] * 64),
            segment(0xC0, 8, *struct.pack(">HH", height, width), len(sampling), *frame),
            segment(0xC4, 0x00, 1, *[0] * 15, 2),
            segment(0xC4, 0x10, 0, 2, *[0] * 14, 2, 0),
            segment(0xDA, len(sampling), *tables, 0, 63, 0),
            scan,
            b"\xff\xd9",
        ]
    )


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
