import colorsys

import numpy as np
import pytest
from image_calls import CLOSE, EXACT, RANDOM, SINGLE, random_calls
from image_files import picture, saved

from feedline import engine
from feedline.engine import image
from feedline.engine.errors import InvalidArgumentError, ResourceExhaustedError
from feedline.engine.image import codecs
from feedline.engine.image.decoding import decode_declared
from feedline.engine.image.resizing import resize_images
from feedline.pipeline import Dataset

PHOTO = picture()
ALIKE = [picture(seed=seed) for seed in range(12)]
VARIED = [picture(20 + seed % 5, 36 + seed % 4, seed=seed) for seed in range(12)]


def photos_of(pictures):
    shape = pictures[0].shape if pictures is ALIKE else (None, None, 3)
    files = Dataset.from_tensor_slices([codecs.encode_png(pixels) for pixels in pictures])
    return files.map(lambda file: decode_declared(file, shape, "uint8"))


def augment(tf, x):
    x = image.random_crop(image.resize_with_crop_or_pad(x, 32, 48), [24, 40, 3], seed=1)
    x = image.random_flip_left_right(image.convert_image_dtype(x, "float32"), seed=2)
    return image.per_image_standardization(image.random_contrast(x, 0.5, 1.5, seed=3))


CALLS = {
    **EXACT,
    **CLOSE,
    **SINGLE,
    **RANDOM,
    "augment": augment,
    "random_resized_crop": lambda tf, x: image.random_resized_crop(x, (9, 14), seed=1),
    "random_resized_crop of a batch": lambda tf, x: image.random_resized_crop([x, x], 9, seed=1),
    "resize_and_center_crop": lambda tf, x: image.resize_and_center_crop(x[:, ::-1], 16),
    "normalize": lambda tf, x: image.normalize(x, (0.4, 0.5, 0.6), 0.2, channels_first=True),
    "normalize floats": lambda tf, x: image.normalize(
        image.convert_image_dtype(x, "float32"), 0.5, (0.2, 0.3, 0.4)
    ),
    "gamma of a view": lambda tf, x: image.adjust_gamma(
        image.random_flip_left_right(image.convert_image_dtype(x, "float32"), 1)[::-1], 0.7
    ),
    "standardize a view": lambda tf, x: image.per_image_standardization(
        image.random_flip_left_right(image.transpose(image.convert_image_dtype(x, "float32")), 1)
    ),
}


@pytest.mark.parametrize("pictures", [ALIKE, VARIED], ids=["alike", "varied"])
@pytest.mark.parametrize("name", CALLS)
def test_a_chunk_equals_its_elements_to_the_bit_and_fits_the_spec(name, pictures):
    traced = photos_of(pictures).map(lambda x: CALLS[name](engine, x))
    one_by_one = photos_of(pictures).map(lambda x: CALLS[name](engine, engine.constant(x.numpy())))
    pairs = zip(traced.as_numpy_iterator(), one_by_one.as_numpy_iterator(), strict=True)
    for together, alone in pairs:
        np.testing.assert_array_equal(together, alone, strict=True)
        assert traced.element_spec.shape.is_compatible_with(np.shape(alone))
        assert traced.element_spec.dtype == np.asarray(alone).dtype


@pytest.mark.parametrize("name", EXACT | CLOSE)
def test_a_batch_equals_its_images(name):
    together = CALLS[name](engine, engine.constant(np.stack(ALIKE[:3])))
    alone = [CALLS[name](engine, engine.constant(pixels)) for pixels in ALIKE[:3]]
    np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("name", random_calls("stateless_", None))
def test_a_stateless_result_depends_on_the_seed_alone(name):
    def draw(seed):
        call = random_calls("stateless_", (seed, 5))[name]
        return call(engine, engine.constant(PHOTO)).numpy().tobytes()

    first, second = ([draw(seed) for seed in range(12)] for _ in range(2))
    assert first == second
    assert len(set(first)) > 1


def test_equal_seeds_change_a_photo_and_its_mask_together():
    def change(x):
        x = image.random_flip_up_down(image.random_flip_left_right(x, seed=3), seed=4)
        return image.random_crop(x, [9, 9, x.shape[-1]], seed=5)

    pairs = Dataset.from_tensors(PHOTO).repeat(20).map(lambda x: (change(x), change(x[..., :1])))
    photos, masks = next(pairs.batch(20).as_numpy_iterator())
    np.testing.assert_array_equal(photos[..., :1], masks)
    assert len(np.unique(masks, axis=0)) > 10


def test_each_image_of_a_batch_flips_on_its_own():
    flipped = image.stateless_random_flip_left_right(np.stack([PHOTO] * 200), (1, 2)).numpy()
    mirrored, kept = ((flipped == x).all(axis=(1, 2, 3)).sum() for x in (PHOTO[:, ::-1], PHOTO))
    assert mirrored + kept == 200
    assert 70 < mirrored < 130


def test_a_random_crop_reaches_every_offset():
    crops = (
        Dataset.from_tensors(np.arange(5)).repeat(60).map(lambda x: image.random_crop(x, [2], 0))
    )
    assert {tuple(crop) for crop in crops.as_numpy_iterator()} == {(0, 1), (1, 2), (2, 3), (3, 4)}


def test_a_distorted_box_keeps_to_its_limits():
    for seed in range(100):
        (top, left, _), (height, width, _), box = (
            part.numpy()
            for part in image.stateless_sample_distorted_bounding_box(
                [100, 200, 3], [[[0, 0, 0.5, 0.5]]], (seed, 0), 0.4, (0.8, 1.25), (0.1, 0.4)
            )
        )
        assert 0.1 <= height * width / 20_000 <= 0.4
        assert 0.78 <= width / height <= 1.27
        assert (min(top + height, 50) - top) * (min(left + width, 100) - left) >= 0.4 * 5000
        corners = [top, left, top + height, left + width]
        np.testing.assert_allclose(box.ravel() * [100, 200, 100, 200], corners, atol=1e-3)


def test_the_three_sampling_rules():
    row = np.array([[[0], [12]]], np.uint8)
    assert image.resize(row, (1, 4)).numpy().ravel().tolist() == [0, 3, 9, 12]
    assert resize_images(row, (1, 4)).numpy().ravel().tolist() == [0, 6, 12, 12]
    assert resize_images(row, (1, 4), align_corners=True).numpy().ravel().tolist() == [0, 4, 8, 12]


@pytest.mark.parametrize("turns", range(-1, 5))
def test_quarter_turns(turns):
    np.testing.assert_array_equal(image.rot90(PHOTO, turns), np.rot90(PHOTO, turns))
    mapped = Dataset.from_tensors(turns).map(lambda k: image.rot90(PHOTO, k))
    np.testing.assert_array_equal(next(iter(mapped)), np.rot90(PHOTO, turns))


def test_cropping_and_padding_keep_the_middle():
    pixels = np.arange(1, 6).reshape(1, 5, 1)
    result = image.resize_with_crop_or_pad(pixels, 4, 2).numpy()
    assert result[..., 0].tolist() == [[0, 0], [2, 3], [0, 0], [0, 0]]


def test_hsv_agrees_with_the_standard_library():
    rgb = np.random.default_rng(0).integers(0, 5, (200, 3)) / 4
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in rgb]
    np.testing.assert_allclose(image.rgb_to_hsv(rgb), hsv, atol=1e-12)
    np.testing.assert_allclose(image.hsv_to_rgb(np.array(hsv)), rgb, atol=1e-12)


def test_standardization():
    result = image.per_image_standardization(PHOTO).numpy()
    np.testing.assert_allclose([result.mean(), result.std()], [0, 1], atol=1e-5)
    assert not image.per_image_standardization(np.full((2, 2, 3), 9, np.uint8)).numpy().any()


def test_one_bad_file_in_a_chunk_fails_alone():
    digit = codecs.encode_png(picture(28, 28, 1))
    files = Dataset.from_tensor_slices([digit, digit[:-30], digit])
    iterator = iter(files.map(lambda file: decode_declared(file, (28, 28, 1), "uint8")))
    first = next(iterator)
    with pytest.raises(InvalidArgumentError, match=r"PNG.*cut short"):
        next(iterator)
    np.testing.assert_array_equal(next(iterator), first)


def in_map(function):
    return lambda: list(photos_of(VARIED).map(function))


JPEG = saved(PHOTO, "JPEG")


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: image.resize(PHOTO[..., 0], (4, 4)), ValueError, "needs its channel"),
        (lambda: image.resize(PHOTO, (4, 4, 3)), ValueError, "two int32 values"),
        (lambda: image.resize(PHOTO, (4.5, 4)), ValueError, "two int32 values"),
        (lambda: image.resize(PHOTO, (4, 4), "linear"), ValueError, "bilinear"),
        (lambda: image.resize(PHOTO, (0, 4)), InvalidArgumentError, "must be positive"),
        (lambda: image.resize(PHOTO[:0], (4, 4)), InvalidArgumentError, "non-empty"),
        (lambda: image.resize(PHOTO, (10**5, 10**5)), ResourceExhaustedError, "past the limit"),
        (
            lambda: Dataset.from_tensors(JPEG).map(
                lambda x: image.resize(image.decode_image(x), (4, 4))
            ),
            ValueError,
            "expand_animations=False",
        ),
        (lambda: image.decode_jpeg([JPEG, JPEG]), InvalidArgumentError, "before batching"),
        (lambda: image.decode_jpeg(JPEG, ratio=3), ValueError, "ratio"),
        (lambda: image.decode_and_crop_jpeg(JPEG, [9, 0, 20, 5]), InvalidArgumentError, "24 × 40"),
        (lambda: image.crop_to_bounding_box(PHOTO, 9, 0, 20, 5), ValueError, "does not fit"),
        (lambda: image.pad_to_bounding_box(PHOTO, 1, 0, 24, 40), ValueError, "does not fit"),
        (in_map(lambda x: image.crop_to_bounding_box(x, 9, 0, 20, 5)), InvalidArgumentError, "20"),
        (in_map(lambda x: image.pad_to_bounding_box(x, 0, 0, 9, 50)), InvalidArgumentError, "-11"),
        (in_map(lambda x: image.random_crop(x, [30, 30, 3])), InvalidArgumentError, "30"),
        (lambda: image.random_crop(PHOTO, [4, 4]), ValueError, "channels too"),
        (lambda: image.central_crop(PHOTO, 1.5), ValueError, "central_fraction"),
        (lambda: image.random_contrast(PHOTO, 2, 1), ValueError, "lower bound < upper bound"),
        (lambda: image.random_hue(PHOTO, 0.7), ValueError, "from 0 to 0.5"),
        (lambda: image.adjust_hue(PHOTO[..., :1], 0.1), InvalidArgumentError, "3 channels"),
        (lambda: image.grayscale_to_rgb(PHOTO), ValueError, "last dimension"),
        (
            lambda: image.sample_distorted_bounding_box([9, 9, 3], np.zeros((1, 0, 4), "f4")),
            InvalidArgumentError,
            "use_image_if_no_bounding_boxes",
        ),
    ],
)
def test_mistakes_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
