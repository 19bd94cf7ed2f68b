import contextlib
import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from image_files import (
    UNUSUAL_SAMPLINGS,
    animation,
    grey_png,
    palette_mask,
    picture,
    placed_gif,
    png_chunk,
    png_of,
    sampled_jpeg,
    saved,
)
from PIL import Image

from feedline.engine import image
from feedline.engine.errors import InvalidArgumentError, ResourceExhaustedError
from feedline.engine.image import codecs
from feedline.engine.image.decoding import decode_declared

PHOTO = picture()
JPEG = saved(PHOTO, "JPEG", quality=95)
BROKEN_EXIF = b"\xff\xe1\x00\x12Exif\0\0II*\0\xff\xff\xff\xff\x01\x02"
BROKEN_PROFILE = b"\xff\xe2\x00\x12ICC_PROFILE\0\x09\x01ab"

SAME_PHOTO = {
    "jpeg": JPEG,
    "progressive": saved(PHOTO, "JPEG", quality=95, progressive=True),
    "cmyk": saved(PHOTO, "JPEG", "CMYK", quality=95),
    "png": saved(PHOTO, "PNG"),
    "rgba": saved(PHOTO, "PNG", "RGBA"),
    "palette": saved(Image.fromarray(PHOTO).quantize(), "PNG"),
    "gif": saved(PHOTO, "GIF"),
    "animated gif": animation("GIF"),
    "webp": saved(PHOTO, "WEBP", quality=95),
    "animated webp": animation("WEBP", lossless=True),
    "bmp": saved(PHOTO, "BMP"),
}
FILES = {**SAME_PHOTO, "grey": saved(PHOTO, "JPEG", "L"), "grey alpha": saved(PHOTO, "PNG", "LA")}


@pytest.mark.parametrize("kind", FILES)
def test_any_file_decodes_to_the_declared_shape_and_dtype(kind):
    for channels in (1, 2, 3, 4):
        for dtype in (np.uint8, np.uint16):
            pixels = decode_declared(FILES[kind], (None, None, channels), dtype).numpy()
            assert (pixels.shape, pixels.dtype) == ((24, 40, channels), dtype)


@pytest.mark.parametrize("kind", SAME_PHOTO)
def test_a_jpg_of_any_content_shows_the_photo(kind):
    pixels = image.decode_jpeg(SAME_PHOTO[kind], channels=3).numpy()
    stored = Image.open(io.BytesIO(SAME_PHOTO[kind])).convert("RGB")  # Saving loses some of PHOTO.
    assert np.abs(pixels.astype(int) - stored).mean() < 2


@pytest.mark.parametrize(
    "flawed",
    [
        JPEG[:-2] + b"junk" * 9 + JPEG[-2:],
        JPEG + b"\xff\xda trailer",
        JPEG[:20] + b"junk" + JPEG[20:],
        JPEG[:20] + BROKEN_EXIF + JPEG[20:],
        JPEG[:20] + BROKEN_PROFILE + JPEG[20:],
    ],
    ids=["junk before the end", "trailer", "junk in the header", "broken exif", "broken profile"],
)
def test_a_flawed_jpeg_gives_the_pixels_of_the_clean_one(flawed):
    np.testing.assert_array_equal(codecs.decode(flawed), codecs.decode(JPEG))


@pytest.mark.parametrize("kind", [kind for kind in FILES if kind != "animated gif"])
def test_a_truncated_file_is_an_error(kind):
    for length in range(0, len(FILES[kind]) - 4, 23):
        with pytest.raises(InvalidArgumentError, match=r"Cannot decode|Unknown image file format"):
            image.decode_image(FILES[kind][:length])


def test_a_thumbnail_does_not_hide_truncation():
    thumbnail = b"\xff\xe1" + struct.pack(">H", 2 + len(JPEG)) + JPEG
    with pytest.raises(InvalidArgumentError, match="cut short"):
        codecs.decode(JPEG[:20] + thumbnail + JPEG[20:-200])


def test_a_warning_does_not_hide_a_fatal_error():
    file = FILES["progressive"]
    last_scan = file.rfind(b"\xff\xda")
    with pytest.raises(InvalidArgumentError, match="two SOF markers"):
        codecs.decode(file[:last_scan] + b"junk" * 9 + b"\xff\xc0\0\x11" + file[last_scan:])


def test_a_truncated_jpeg_is_recovered_on_request():
    pixels = image.decode_jpeg(JPEG[:-40], try_recover_truncated=True).numpy()
    np.testing.assert_array_equal(pixels[:8], codecs.decode(JPEG)[:8])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FILES)
def test_damage_raises_only_our_own_errors(kind, monkeypatch):
    monkeypatch.setenv("FEEDLINE_MAX_IMAGE_PIXELS", "100000")
    rng = np.random.default_rng(0)
    for _ in range(150):
        damaged = np.frombuffer(FILES[kind], np.uint8).copy()
        damaged[rng.integers(0, rng.choice([48, len(damaged)]), 2)] = rng.integers(0, 256, 2)
        with contextlib.suppress(InvalidArgumentError, ResourceExhaustedError):
            assert codecs.decode_frames(damaged.tobytes(), 3).shape[3:] == (3,)


def test_what_is_no_image_is_shown_in_the_error():
    with pytest.raises(InvalidArgumentError, match=r"expected JPEG, PNG.*<html>"):
        image.decode_image(b"<html>Not found</html>")


def test_a_16_bit_png_keeps_its_values():
    values = np.array([[1, 4096], [15000, 30000]], np.uint16)
    file = saved(values, "PNG")
    np.testing.assert_array_equal(image.decode_png(file, dtype="uint16")[..., 0], values)
    np.testing.assert_array_equal(decode_declared(file, (2, 2, 1), "uint16")[..., 0], values)
    np.testing.assert_array_equal(image.decode_png(file)[..., 0], values >> 8)


def test_a_palette_mask_gives_luminance_unless_its_indices_are_asked_for():
    file = palette_mask([[1, 2, 3]])
    assert image.decode_png(file, channels=1).numpy().ravel().tolist() == [76, 149, 29]
    assert decode_declared(file, (None, None, 1), "uint8").numpy().ravel().tolist() == [76, 149, 29]
    assert image.decode_png_indices(file).numpy().tolist() == [[[1], [2], [3]]]
    grey = codecs.encode_png(np.array([[[1], [2], [3]]], np.uint8))
    assert image.decode_png_indices(grey).numpy().tolist() == [[[1], [2], [3]]]
    with pytest.raises(InvalidArgumentError, match="no palette indices"):
        image.decode_png_indices(FILES["png"])


@pytest.mark.parametrize("depth", [1, 2, 4, 8, 16])
def test_the_indices_of_a_grey_png_are_its_values_at_any_depth(depth):
    values = [0, 1, min(2**depth - 1, 255)]
    assert image.decode_png_indices(grey_png(values, depth)).numpy().ravel().tolist() == values


def test_an_index_past_uint8_is_refused():
    with pytest.raises(InvalidArgumentError, match="class 256"):
        image.decode_png_indices(grey_png([256], 16))


@pytest.mark.parametrize("sampling", UNUSUAL_SAMPLINGS)
def test_a_jpeg_of_any_sampling_decodes(sampling):
    file = sampled_jpeg(UNUSUAL_SAMPLINGS[sampling])
    pixels = codecs.decode(file)
    if sampling != "cmyk":  # Pillow reads all inks as Adobe's.
        np.testing.assert_array_equal(pixels, Image.open(io.BytesIO(file)))
    assert codecs.decode(file, 1).shape == (37, 50, 1)
    small = codecs.decode(file, ratio=4)
    assert small.shape == (10, 13, 3)
    assert np.abs(small[0, 0] - pixels[:4, :4].mean(axis=(0, 1))).max() < 2
    with pytest.raises(InvalidArgumentError, match="cut short"):
        codecs.decode(file[:-20])


def test_a_palette_bmp_gives_its_colours():
    file = palette_mask([[1, 2, 3]], "BMP")
    for channels in (0, 3):
        np.testing.assert_array_equal(codecs.decode(file, channels)[0], 255 * np.eye(3))
    assert codecs.decode(file, 1).ravel().tolist() == [76, 149, 29]


def test_a_gif_is_black_where_no_frame_has_painted_its_screen():
    expected = np.zeros((3, 4, 3), np.uint8)
    expected[1, 2:] = [255, 0, 0], [9, 9, 9]
    np.testing.assert_array_equal(codecs.decode(placed_gif([[1, 0]], (4, 3), (2, 1))), expected)


def test_a_later_frame_may_reach_past_a_gifs_screen():
    first, second = placed_gif([[1]], (1, 1)), placed_gif([[2]], (1, 1), (2, 0))
    frames = codecs.decode_frames(first[:-1] + second[second.index(b",\2\0\0\0") :])
    assert frames.sum(axis=3).tolist() == [[[255, 0, 0]], [[255, 0, 255]]]


@pytest.mark.parametrize(("disposal", "left"), [(1, 255), (2, 0)])
def test_a_gifs_frame_is_cleared_if_it_says_so(disposal, left):
    first, second = (Image.open(io.BytesIO(palette_mask(row))) for row in ([[1, 0]], [[0, 1]]))
    options = {"transparency": 0, "disposal": disposal, "optimize": False}
    file = saved(first, "GIF", save_all=True, append_images=[second], **options)
    assert codecs.decode_frames(file)[1, 0, :, 0].tolist() == [left, 255]


def test_a_broken_profile_spoils_no_grey():
    file = FILES["png"]
    flawed = file[:33] + png_chunk(b"iCCP", b"name\0\0junk") + file[33:]
    np.testing.assert_array_equal(codecs.decode(flawed, 1), codecs.decode(file, 1))


def test_a_float_image_is_read_from_its_rgba_bytes():
    depths = np.random.default_rng(0).normal(size=(3, 5, 1)).astype(np.float32)
    file = codecs.encode_png(depths.view(np.uint8))
    np.testing.assert_array_equal(decode_declared(file, (None, None, 1), "float32"), depths)


def test_a_file_of_another_size_than_declared_is_an_error():
    with pytest.raises(InvalidArgumentError, match=r"\(24, 40, 3\).*\(28, 28, 3\)"):
        decode_declared(JPEG, (28, 28, 3), "uint8")


@pytest.mark.parametrize("kind", ["animated gif", "animated webp"])
def test_animations_have_frames(kind):
    frames = image.decode_image(FILES[kind], channels=3).numpy()
    assert frames.shape == (3, 24, 40, 3)
    assert np.abs(frames[2].astype(int) - picture(seed=2)).mean() < 6
    first = image.decode_image(FILES[kind], channels=3, expand_animations=False)
    np.testing.assert_array_equal(first, frames[0])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("size", [(1, 1), (3, 2), (2, 3), (28, 28), (70, 90)])
def test_png_round_trips(size, dtype):
    for channels in (1, 2, 3, 4):
        pixels = np.random.default_rng(0).integers(0, 2**16, (*size, channels)).astype(dtype)
        file = image.encode_png(pixels[::-1]).numpy()
        np.testing.assert_array_equal(
            image.decode_png(file, dtype=dtype), pixels[::-1], strict=True
        )
        assert Image.open(io.BytesIO(file)).size == size[::-1]


def test_only_plain_files_of_one_size_decode_together():
    digits = [picture(28, 28, 1, seed) for seed in range(4)]
    files = [codecs.encode_png(digit) for digit in digits]
    np.testing.assert_array_equal(codecs.decode_alike(files, 1, np.uint8), digits)
    turned = codecs.encode_png(picture(14, 57, 1))  # As many filtered bytes as a digit has.
    for odd_one in (turned, JPEG, files[0][:-20], b""):
        assert codecs.decode_alike([*files, odd_one], 1, np.uint8) is None


@pytest.mark.parametrize("encode", [codecs.encode_png, codecs.encode_jpeg])
@pytest.mark.parametrize("pixels", [PHOTO / 255, PHOTO[..., 0], PHOTO[:0], picture(channels=5)])
def test_encoders_say_what_they_take(encode, pixels):
    with pytest.raises(InvalidArgumentError, match=r"\[height, width, channels\] array of uint8"):
        encode(pixels)


@pytest.mark.parametrize("kind", FILES)
def test_the_pixel_limit_holds_for_every_format_and_has_an_override(kind, monkeypatch):
    monkeypatch.setenv("FEEDLINE_MAX_IMAGE_PIXELS", str(24 * 40 - 1))
    with pytest.raises(ResourceExhaustedError, match=r"24 × 40.*FEEDLINE_MAX_IMAGE_PIXELS"):
        codecs.decode(FILES[kind])
    monkeypatch.setenv("FEEDLINE_MAX_IMAGE_PIXELS", str(24 * 40))
    assert codecs.decode(FILES[kind]).shape[:2] == (24, 40)


def test_all_frames_count_toward_the_limit(monkeypatch):
    monkeypatch.setenv("FEEDLINE_MAX_IMAGE_PIXELS", str(2 * 24 * 40))
    with pytest.raises(ResourceExhaustedError, match="3 frames"):
        image.decode_gif(FILES["animated gif"])


def patched(file, at, new):
    return file[:at] + new + file[at + len(new) :]


UNDER_A_CAP = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from feedline.engine import errors, image
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        image.decode_image(path.read_bytes())
    except errors.OpError as error:
        print(path.name, type(error).__name__)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_huge_headers_are_refused_under_a_memory_cap(tmp_path):
    side = 60_000
    huge = {
        "bmp": patched(FILES["bmp"], 18, struct.pack("<II", side, side)),
        "gif": patched(FILES["gif"], 6, struct.pack("<HH", side, side)),
        "jpeg": patched(JPEG, JPEG.find(b"\xff\xc0") + 5, struct.pack(">HH", side, side)),
        "png": png_of(side, side, 3, zlib.compress(b"")),
        "webp": patched(FILES["animated webp"], 24, side.to_bytes(3, "little") * 2),
    }
    hollow = png_of(23_000, 23_000, 4, zlib.compress(b""))  # Within the limit, but 2 GB.
    for name, file in {**huge, "within": hollow}.items():
        (tmp_path / name).write_bytes(file)
    command = [sys.executable, "-c", UNDER_A_CAP, tmp_path]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines == [
        *[f"{name} ResourceExhaustedError" for name in huge],
        "within InvalidArgumentError",
    ]


def jpeg_claiming(file, side, marker=b"\xff\xc0"):
    return patched(file, file.find(marker) + 5, struct.pack(">HH", side, side))


def hollow_files(side):
    pair, gif = struct.pack("<HH", side, side), placed_gif([[1]], (1, 1))
    lossless = saved(PHOTO, "WEBP", lossless=True)
    webp_side = min(side, 16_383)
    return {
        **{kind: jpeg_claiming(FILES[kind], side) for kind in ("jpeg", "grey", "cmyk")},
        "progressive": jpeg_claiming(FILES["progressive"], side, b"\xff\xc2"),
        "arithmetic": jpeg_claiming(JPEG, side).replace(b"\xff\xc0", b"\xff\xc9", 1),
        "png": png_of(side, side, 3, zlib.compress(b"")),
        "bmp": patched(FILES["bmp"], 18, struct.pack("<II", side, side)),
        "gif screen": patched(gif, 6, pair),
        "gif frame": patched(gif, gif.index(b",\0\0\0\0") + 5, pair),
        "webp": patched(FILES["webp"], 26, struct.pack("<HH", webp_side, webp_side)),
        "lossless webp": patched(lossless, 21, struct.pack("<I", (webp_side - 1) * 0x4001)),
        "webp canvas": patched(FILES["animated webp"], 24, side.to_bytes(3, "little") * 2),
    }


READERS = [
    image.decode_image,
    codecs.decode_classes,
    lambda file: image.decode_jpeg(file, ratio=8, try_recover_truncated=True),
    lambda file: image.decode_and_crop_jpeg(file, [0, 0, 8, 8]),
    lambda file: decode_declared(file, (None, None, 3), "uint8"),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [9_000, 23_000])
@pytest.mark.parametrize("kind", hollow_files(1))
def test_a_small_file_that_claims_a_huge_image_is_refused_by_its_header(kind, side):
    for read in READERS:
        with pytest.raises(InvalidArgumentError, match=r"too short to hold|far more pixels"):
            read(hollow_files(side)[kind])


def test_a_long_jpeg_with_a_damaged_size_is_refused_too():
    file = jpeg_claiming(JPEG, 23_000) + bytes(600_000)
    with pytest.raises(InvalidArgumentError, match="has a flaw"):
        codecs.decode(file)


def test_blank_images_decode_and_the_error_says_how_to_admit_the_largest(monkeypatch):
    blank = np.zeros((800, 800, 3), np.uint8)
    webp = saved(blank, "WEBP", lossless=True)
    monkeypatch.setenv("FEEDLINE_MAX_IMAGE_PIXELS", str(800 * 800))
    for file in saved(blank, "JPEG", "L", progressive=True, optimize=True), saved(blank, "PNG"):
        assert codecs.decode(file, 3).shape == blank.shape
    with pytest.raises(InvalidArgumentError, match="FEEDLINE_MAX_IMAGE_PIXELS to 5120000"):
        codecs.decode(webp)
    monkeypatch.setenv("FEEDLINE_MAX_IMAGE_PIXELS", "5120000")
    assert codecs.decode(webp).shape == blank.shape


def test_a_photo_and_its_mask_import_only_their_own_codecs(tmp_path):
    (tmp_path / "photo").write_bytes(JPEG)
    (tmp_path / "mask").write_bytes(saved(picture(90, 90, 1), "PNG"))
    script = """
import pathlib, sys
from feedline.engine import image
libraries = {"PIL", "simplejpeg", "imagecodecs", "imagecodecs._png", "imagecodecs._jpeg8"}
print(sorted(libraries & sys.modules.keys()))
for name in ("photo", "mask"):
    image.decode_image(pathlib.Path(name).read_bytes())
print(sorted(libraries & sys.modules.keys()))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.splitlines() == ["[]", "['imagecodecs', 'simplejpeg']"]
