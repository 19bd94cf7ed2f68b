"""A crop shortens the decoding before it, and nothing else changes."""

import numpy as np
import pytest
from image_files import picture, sampled_jpeg, saved

import feedline as fl
from feedline.engine.errors import InvalidArgumentError
from feedline.engine.image import codecs
from feedline.engine.image.codecs import jpeg
from feedline.engine.image.decoding import decode_declared

PHOTO = picture(120, 50)
PLAIN = saved(PHOTO, "JPEG")
SCAN = jpeg.read_header(PLAIN).scan_offset
SHORTENED = {
    "4:2:0": PLAIN,
    "4:2:2": saved(picture(97, 61), "JPEG", subsampling=1),
    "4:4:4": saved(picture(83, 70), "JPEG", subsampling=0),
    "grey": saved(PHOTO, "JPEG", "L"),
}
WHOLE = {
    "progressive": saved(PHOTO, "JPEG", progressive=True),
    "restarts": PLAIN[:SCAN] + b"\xff\xdd\x00\x04\x7f\x00" + PLAIN[SCAN:],
    "junk": PLAIN[:SCAN] + b"junk" + PLAIN[SCAN:],
    "an end in the header": PLAIN[:SCAN] + b"junk\xff\xd9" + PLAIN[SCAN:],
    "CMYK": saved(PHOTO, "JPEG", "CMYK"),
    "3×1": sampled_jpeg([(3, 1), (1, 1), (1, 1)]),
    "PNG": saved(PHOTO, "PNG"),
}
CROPS = {
    "random": lambda x: fl.image.random_resized_crop(x, 16, seed=1),
    "central": lambda x: fl.image.resize_and_center_crop(x, 16),
}


@pytest.fixture
def heights(monkeypatch):
    """Of the images that are decoded in part."""
    found, decode_top = [], jpeg.decode_top

    def spy(data, header, *others):
        pixels = decode_top(data, header, *others)
        if pixels is not None and len(pixels) < header.height:
            found.append(len(pixels))
        return pixels

    monkeypatch.setattr(jpeg, "decode_top", spy)
    return found


def photos_of(files, shape=(None, None, 3)):
    return fl.Dataset.from_tensor_slices(files).map(lambda x: decode_declared(x, shape, "uint8"))


def array_of(dataset):
    return np.stack(list(dataset.as_numpy_iterator()))


def apart(photos):
    """No plan reaches across a Python function."""
    return photos.numpy_map(lambda pixels: pixels, output_signature=photos.element_spec)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("crop", CROPS)
@pytest.mark.parametrize("kind", SHORTENED | WHOLE)
def test_the_pixels_are_those_of_the_whole_photo(kind, crop, channels, heights):
    photos = photos_of([(SHORTENED | WHOLE)[kind]] * 30, (None, None, channels))
    expected = array_of(apart(photos).map(CROPS[crop]))
    assert not heights
    np.testing.assert_array_equal(array_of(photos.map(CROPS[crop])), expected)
    assert bool(heights) == (kind in SHORTENED)


@pytest.mark.parametrize("kind", SHORTENED)
def test_the_top_of_a_photo_is_exact_wherever_it_ends(kind):
    header, whole = jpeg.read_header(SHORTENED[kind]), codecs.decode(SHORTENED[kind], 3)
    for rows in range(1, header.height + 1):
        top = jpeg.decode_top(*jpeg.copies([SHORTENED[kind]]), header, rows, 3)
        np.testing.assert_array_equal(top[:rows], whole[:rows])


def test_the_plan_reaches_across_shuffles_and_maps_that_hand_on(heights):
    def arranged(photos):
        pairs = photos.map(lambda x: {"photo": fl.ops.identity(x), "label": 1}).shuffle(seed=0)
        return pairs.skip(1).map(lambda row: CROPS["random"](row["photo"]))

    photos = photos_of([*SHORTENED.values(), *WHOLE.values()] * 3)
    expected = array_of(arranged(apart(photos)))
    np.testing.assert_array_equal(array_of(arranged(photos)), expected)
    assert heights
    assert photos[0].shape == PHOTO.shape


def test_each_side_of_a_concatenation_has_its_own_plan():
    pixels = fl.Dataset.from_tensors(codecs.decode(PLAIN)).map(lambda x: x)
    crops = photos_of([PLAIN]).concatenate(pixels).map(CROPS["central"])
    np.testing.assert_array_equal(crops[0], crops[1])


def test_what_read_gives_is_decoded_in_part(tmp_path, heights):
    (tmp_path / "cats").mkdir()
    (tmp_path / "cats" / "one.jpg").write_bytes(PLAIN)
    (crop,) = fl.read(tmp_path).map(lambda row: CROPS["central"](row["image"]))
    np.testing.assert_array_equal(crop, CROPS["central"](codecs.decode(PLAIN)))
    assert heights


@pytest.mark.parametrize(
    ("options", "is_shortened"),
    [({}, True), ({"ratio": 2}, False), ({"dct_method": "INTEGER_ACCURATE"}, False)],
)
def test_the_options_of_decode_jpeg_are_kept(options, is_shortened, heights):
    def crop(file):
        return CROPS["central"](fl.image.decode_jpeg(file, 3, **options))

    crops = array_of(fl.Dataset.from_tensor_slices([PLAIN] * 3).map(crop))
    np.testing.assert_array_equal(crops, [crop(PLAIN)] * 3)
    assert bool(heights) == is_shortened


@pytest.mark.parametrize("other_use", [lambda x: x, lambda x: x[-1]])
def test_pixels_with_another_use_are_decoded_whole(other_use):
    pairs = photos_of([PLAIN] * 3).map(lambda x: (CROPS["central"](x), other_use(x)))
    for _, other in pairs:
        np.testing.assert_array_equal(other, other_use(codecs.decode(PLAIN)))


@pytest.mark.parametrize(
    "damaged",
    [
        PLAIN[:-40],
        PLAIN[:SCAN],
        PLAIN[: SCAN + 60] + b"\xff\xc0\x00\x02" + PLAIN[SCAN + 60 :],
        b"",
    ],
    ids=["no end", "no scan", "a marker in the scan", "empty"],
)
def test_damage_is_an_error_at_its_position(damaged):
    crops = photos_of([PLAIN, damaged, PLAIN]).map(CROPS["central"])
    with pytest.raises(InvalidArgumentError, match=r"(?s)(Cannot decode|Unknown image).*element 1"):
        array_of(crops)
    assert len(array_of(crops.ignore_errors())) == 2


def test_a_declared_size_and_the_limit_still_hold(monkeypatch):
    with pytest.raises(InvalidArgumentError, match="its feature declares"):
        array_of(photos_of([PLAIN] * 2, (119, 50, 3)).map(CROPS["central"]))
    monkeypatch.setenv("FEEDLINE_MAX_IMAGE_PIXELS", "5999")
    with pytest.raises(fl.errors.ResourceExhaustedError):
        array_of(photos_of([PLAIN] * 2).map(CROPS["central"]))


@pytest.mark.parametrize("channels", [0, 1, 3, 4])
@pytest.mark.parametrize("kind", [*SHORTENED, *WHOLE])
def test_decode_and_crop_jpeg_stops_below_its_window(kind, channels, heights):
    file = {**SHORTENED, **WHOLE}[kind]
    whole = fl.image.decode_jpeg(file, channels).numpy()
    for top in range(0, len(whole) - 2, 3):
        crop = fl.image.decode_and_crop_jpeg(file, [top, 1, 3, 9], channels)
        np.testing.assert_array_equal(crop, whole[top : top + 3, 1:10], strict=True)
    assert bool(heights) == (kind in SHORTENED and channels != 4)


def test_decode_and_crop_jpeg_refuses_damage_above_its_window():
    for damaged in PLAIN[:-40], PLAIN[: SCAN + 30] + b"\xff\xc4\x00\x01" + PLAIN[SCAN + 30 :]:
        with pytest.raises(InvalidArgumentError, match="Cannot decode"):
            fl.image.decode_jpeg(damaged)
        with pytest.raises(InvalidArgumentError, match="Cannot decode"):
            fl.image.decode_and_crop_jpeg(damaged, [60, 0, 8, 8])
