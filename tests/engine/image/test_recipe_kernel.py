"""torchvision's recipe, against Pillow and against the formulas that torchvision documents."""

import numpy as np
import pytest
from image_files import picture
from PIL import Image

from feedline.engine import image
from feedline.engine.errors import InvalidArgumentError
from feedline.engine.image import _recipe, recipe
from feedline.pipeline import Dataset

SIZES = [(1, 1), (2, 90), (90, 3), (17, 23), (64, 64), (150, 97), (700, 1100)]
LIMITS = {"scale": (0.08, 1.0), "ratio": (3 / 4, 4 / 3)}


def noise(height, width, channels=3):
    return np.random.default_rng(height).integers(0, 256, (height, width, channels), np.uint8)


def by_pillow(pixels, size):
    planes = map(Image.fromarray, np.moveaxis(pixels, 2, 0))
    return np.dstack([plane.resize(size[::-1], Image.BILINEAR) for plane in planes])


def assert_within_one_level(ours, theirs):
    assert (ours.dtype, ours.shape) == (np.uint8, theirs.shape)
    difference = ours.astype(int) - theirs
    assert abs(difference).max() <= 1
    assert ours.size < 500 or abs(difference.mean()) < 0.3


def random_windows(size, count, target=(8, 8), **limits):
    draws = np.random.default_rng(0).random((count, 22), np.float32)
    sizes = np.array([size] * count)
    windows = recipe.WINDOWS["RandomResizedCrop"](sizes, draws, size=target, **LIMITS | limits)
    return draws, windows


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_a_random_crop_is_pillows_crop_and_resize(size, channels):
    pixels = noise(*size, channels)
    for target in (1, 1), (32, 32), (5, 61):
        for draws, window in zip(*random_windows(size, 4, target)):
            (top, height), (left, width) = window[:, :2]
            ours = recipe.RANDOM_RESIZED_CROP(pixels, draws, size=target, **LIMITS).numpy()
            part = pixels[top : top + height, left : left + width]
            assert_within_one_level(ours, by_pillow(part, target))


@pytest.mark.parametrize(
    ("side", "fraction", "short"), [(28, 0.875, 32), (21, 1, 21), (9, 0.5, 18)]
)
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_a_central_crop_is_pillows_resize_and_crop(size, side, fraction, short):
    scaled = tuple(int(short * each / min(size)) for each in size)
    top, left = (round((each - side) / 2) for each in scaled)
    theirs = by_pillow(noise(*size), scaled)[top : top + side, left : left + side]
    ours = image.resize_and_center_crop(noise(*size), side, fraction).numpy()
    assert_within_one_level(ours, theirs)


def test_an_oblong_central_crop_covers_its_size_without_stretching():
    pixels = noise(40, 40)
    np.testing.assert_array_equal(image.resize_and_center_crop(pixels, (10, 40), 1), pixels[15:25])


@pytest.mark.parametrize("level", [0, 1, 254, 255])
def test_a_flat_image_stays_flat(level):
    flat = np.full((900, 700, 3), level, np.uint8)
    for side in 2, 224, 1000:
        assert (image.resize_and_center_crop(flat, side).numpy() == level).all()


def test_random_crops_fill_their_limits_and_reach_every_edge():
    _, windows = random_windows((300, 300), 4000, scale=(0.1, 0.4), ratio=(0.5, 2.0))
    starts, lengths = windows[..., 0], windows[..., 1]
    areas, ratios = lengths.prod(axis=1) / 300**2, lengths[:, 1] / lengths[:, 0]
    np.testing.assert_allclose(np.quantile(areas, [0, 0.5, 1]), [0.1, 0.25, 0.4], atol=0.01)
    np.testing.assert_allclose(np.quantile(np.log2(ratios), [0, 0.5, 1]), [-1, 0, 1], atol=0.05)
    assert (starts.min(axis=0).tolist(), (starts + lengths).max(axis=0).tolist()) == (
        [0, 0],
        [300, 300],
    )
    assert abs(np.corrcoef(starts.T / (300 - lengths.T))[0, 1]) < 0.1


@pytest.mark.parametrize(
    ("size", "expected"), [((30, 900), [[0, 30], [430, 40]]), ((900, 30), [[430, 40], [0, 30]])]
)
def test_where_no_attempt_fits_the_crop_is_the_middle(size, expected):
    assert random_windows(size, 1)[1][0, :, :2].tolist() == expected


def test_draws_follow_the_position_and_the_seed():
    def twice(x):
        return [image.random_resized_crop(pixels, 8, seed=3) for pixels in (x, x[..., :1])]

    crops = Dataset.from_tensors(picture()).repeat(12).map(twice).batch(12)
    photos, planes = next(crops.as_numpy_iterator())
    np.testing.assert_array_equal(photos[..., :1], planes)
    assert len(np.unique(photos, axis=0)) == 12
    assert len(np.unique(image.random_resized_crop(np.stack([picture()] * 5), 8), axis=0)) > 1


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_the_rows_needed_are_enough(size):
    pixels, sizes = noise(*size), np.array([size])
    for side in 1, 7, 200:
        for fraction in 0.1, 0.5, 0.9:
            windows = recipe.WINDOWS["ResizeAndCenterCrop"](
                sizes, size=(side, side), fraction=fraction
            )
            (rows,), crop = recipe.rows_needed(windows, side), np.empty((side, side, 3), np.uint8)
            recipe.resize_into(crop[None], [pixels[:rows]], windows)
            expected = image.resize_and_center_crop(pixels, side, fraction)
            np.testing.assert_array_equal(crop, expected)


@pytest.mark.parametrize(
    "rows", [[-1, 5, 4, 0], [6, 5, 4, 0], [0, 11, 4, 0], [0, 0, 4, 0], [0, 5, 0, 0]], ids=str
)
def test_the_kernel_refuses_a_window_that_its_image_lacks(rows):
    for window in [rows, [0, 10, 4, 0]], [[0, 10, 4, 0], rows]:
        out = np.empty((1, 4, 4, 3), np.uint8)
        with pytest.raises(ValueError, match="window"):
            _recipe.resize_windows([noise(10, 10)], np.array([window]), out)


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("channels", [1, 3, 5])
def test_normalize_is_to_tensor_and_normalize_to_the_bit(channels, channels_first):
    pixels = np.stack([noise(19, 21, channels)] * 2)[:, :, ::-1]
    mean, std = np.linspace([0.4, 0.2], [0.5, 0.3], channels, dtype=np.float32).T
    floats = pixels.astype(np.float32) / 255
    expected = (floats - mean) / std
    expected = expected.transpose(0, 3, 1, 2) if channels_first else expected
    for values in pixels, floats:
        for part in np.s_[:], 0, np.s_[:0]:
            ours = image.normalize(values[part], mean, std, channels_first).numpy()
            np.testing.assert_array_equal(ours, expected[part], strict=True)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: image.random_resized_crop(x / 255, 8), TypeError, "Crop before converting"),
        (lambda x: image.random_resized_crop(x[..., 0], 8), ValueError, "needs its channel"),
        (lambda x: image.random_resized_crop(x, 0), ValueError, "size must be"),
        (lambda x: image.random_resized_crop(x, (8, 8, 3)), ValueError, "size must be"),
        (lambda x: image.random_resized_crop(x, 8, (1, 0.5)), ValueError, "scale must be"),
        (lambda x: image.random_resized_crop(x, 8, ratio=(0, 1)), ValueError, "ratio must be"),
        (lambda x: image.random_resized_crop(x[:0], 8), InvalidArgumentError, "empty"),
        (lambda x: image.resize_and_center_crop(x[:, :0], 8), InvalidArgumentError, "empty"),
        (lambda x: image.resize_and_center_crop(x.T, 8), InvalidArgumentError, "1 to 4 channels"),
        (lambda x: image.resize_and_center_crop(x, 8, 256), ValueError, "fraction must be"),
        (lambda x: image.normalize(x, (0.5, 0.5), 1), InvalidArgumentError, "3 channels"),
        (lambda x: image.normalize(x, 0.5, (1, 0, 1)), ValueError, "std must be positive"),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call(picture())
