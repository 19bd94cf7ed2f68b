"""Decoded pixels and encoded files, against TensorFlow's."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from image_files import (
    UNUSUAL_SAMPLINGS,
    animation,
    palette_mask,
    picture,
    png_chunk,
    sampled_jpeg,
    saved,
)
from PIL import Image
from real_data import DATA, needs_real_data

from feedline.engine import image

JPEG = saved(picture(51, 77), "JPEG")
SAMPLES = sorted(
    path for path in DATA.glob("images/*/*") if path.suffix not in (".LICENSE", ".README")
)
ONLY_FEEDLINE_READS = {"bmp_1bpp.bmp", "bmp_8bpp.bmp"}


def assert_same(name, *args, **options):
    ours, theirs = (getattr(module, name)(*args, **options).numpy() for module in (image, tf.image))
    np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_decodes_alike(file):
    """In every form that TensorFlow can give, which must include the file's own."""
    assert_same("decode_image", file)
    for channels, dtype in itertools.product((0, 1, 3, 4), (tf.uint8, tf.uint16, tf.float32)):
        try:
            theirs = tf.image.decode_image(file, channels, dtype, expand_animations=False).numpy()
        except tf.errors.InvalidArgumentError:
            continue
        ours = image.decode_image(file, channels, dtype.name, expand_animations=False).numpy()
        if channels == 4 and file.startswith(b"\x89PNG") and file[24] < 8 and b"tRNS" not in file:
            theirs[..., 3] = 1 if dtype.is_floating else dtype.max  # A listed difference.
        np.testing.assert_array_equal(ours, theirs, strict=True)


@needs_real_data
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_every_sample_file(path):
    if path.name == "video-001.q50.410.jpeg":  # A listed difference.
        assert_same("decode_jpeg", path.read_bytes(), dct_method="INTEGER_ACCURATE")
        return
    if path.name not in ONLY_FEEDLINE_READS:
        assert_decodes_alike(path.read_bytes())
        return
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.image.decode_image(path.read_bytes())
    np.testing.assert_array_equal(
        image.decode_image(path.read_bytes(), 3), Image.open(path).convert("RGB")
    )


@needs_real_data
@pytest.mark.parametrize(("pattern", "channels"), [("images/*.jpg", 3), ("*/trimaps/*.png", 1)])
def test_every_pet(pattern, channels):
    paths = list((DATA / "pets").glob(pattern))
    assert len(paths) > 200
    for path in paths:
        assert_same("decode_image", path.read_bytes(), channels, expand_animations=False)


def with_chunk(file, kind, content):
    return file[:33] + png_chunk(kind, content) + file[33:]


GENERATED = {
    "cmyk": saved(picture(), "JPEG", "CMYK"),
    "junk before the end": JPEG[:-2] + b"junk" * 9 + JPEG[-2:],
    "junk in the header": JPEG[:20] + b"junk" + JPEG[20:],
    "ended early": JPEG[:-200] + JPEG[-2:],
    "palette mask": palette_mask([[1, 2, 3]]),
    "rgba": saved(picture(channels=4), "PNG"),
    "srgb": with_chunk(saved(picture(), "PNG"), b"sRGB", b"\0"),
    "gamma": with_chunk(saved(picture(), "PNG"), b"gAMA", (45455).to_bytes(4)),
    "transparent gif": saved(picture(), "GIF", transparency=3),
    "animated gif": animation("GIF"),
    "animated webp": animation("WEBP"),
    "webp with alpha": saved(picture(channels=4), "WEBP"),
    "grey bmp": saved(picture(channels=1), "BMP"),
}


@pytest.mark.parametrize("kind", GENERATED)
def test_generated_files(kind):
    assert_decodes_alike(GENERATED[kind])


@pytest.mark.parametrize("sampling", UNUSUAL_SAMPLINGS)
@pytest.mark.parametrize("channels", [0, 3])
def test_unusual_samplings_give_the_accurate_pixels(sampling, channels):
    file = sampled_jpeg(UNUSUAL_SAMPLINGS[sampling])
    assert_same("decode_jpeg", file, channels, dct_method="INTEGER_ACCURATE")


@needs_real_data
def test_grey_from_a_png_with_a_profile():
    photos = [*DATA.glob("images/jpeg/*"), *DATA.glob("pets/images/*.jpg")]
    profiles = {Image.open(path).info.get("icc_profile") for path in photos} - {None}
    assert len(profiles) > 10
    for profile in profiles:
        assert_same("decode_png", saved(picture(), "PNG", icc_profile=profile), 1)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        *[("decode_jpeg", [JPEG], {"ratio": ratio}) for ratio in (2, 4, 8)],
        ("decode_jpeg", [JPEG], {"fancy_upscaling": False}),
        ("decode_jpeg", [JPEG], {"dct_method": "INTEGER_ACCURATE"}),
        ("decode_jpeg", [JPEG[:-2]], {"try_recover_truncated": True}),
        ("decode_jpeg", [GENERATED["rgba"]], {}),
        ("decode_png", [JPEG], {"dtype": "uint16"}),
        ("decode_image", [JPEG], {"dtype": "int16"}),
        ("decode_image", [JPEG], {"dtype": "float64"}),
        ("decode_gif", [GENERATED["animated gif"]], {}),
        ("decode_gif", [JPEG], {}),
        ("decode_bmp", [saved(picture(), "BMP")], {}),
        ("decode_webp", [GENERATED["webp with alpha"]], {}),
        ("decode_and_crop_jpeg", [saved(picture(), "JPEG", subsampling=0), [3, 9, 20, 11]], {}),
        ("extract_jpeg_shape", [GENERATED["cmyk"]], {"output_type": "int64"}),
    ],
)
def test_decoder_options(name, args, options):
    assert_same(name, *args, **options)


def test_a_recovered_jpeg_agrees_up_to_the_cut_and_is_grey_after_it():
    ours, theirs = (
        m.decode_jpeg(JPEG[:-200], try_recover_truncated=True) for m in (image, tf.image)
    )
    np.testing.assert_array_equal(ours[:30], theirs[:30])
    assert (ours.numpy()[-1] == 128).all()


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"quality": 0},
        {"progressive": True, "optimize_size": True},
        {"chroma_downsampling": False},
        {"density_unit": "cm", "x_density": 3},
        {"xmp_metadata": "<a/>"},
    ],
)
def test_jpeg_bytes(channels, options):
    assert_same("encode_jpeg", picture(channels=channels), **options)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_tensorflow_reads_our_png(channels, dtype):
    pixels = picture(channels=channels).astype(dtype) * dtype(199)
    file = image.encode_png(pixels).numpy()
    np.testing.assert_array_equal(tf.image.decode_png(file, dtype=dtype), pixels)
