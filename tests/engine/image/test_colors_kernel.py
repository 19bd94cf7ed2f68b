import colorsys
import itertools

import numpy as np
import pytest

from feedline.engine import image
from feedline.pipeline import Dataset

# Every order of the channels, with ties, greys and black.
PIXELS = np.array(list(itertools.product([0, 0.25, 0.7, 1], repeat=3))).reshape(4, 16, 3)
TOLERANCES = {"float16": 4e-3, "float32": 2e-6, "float64": 1e-12}


def through_hsv(change):
    def each(rgb):
        return colorsys.hsv_to_rgb(*change(*colorsys.rgb_to_hsv(*rgb)))

    return np.apply_along_axis(each, -1, PIXELS)


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_hsv_is_that_of_colorsys(dtype):
    hsv = np.apply_along_axis(lambda rgb: colorsys.rgb_to_hsv(*rgb), -1, PIXELS)
    for convert, given, wanted in (image.rgb_to_hsv, PIXELS, hsv), (image.hsv_to_rgb, hsv, PIXELS):
        converted = convert(given.astype(dtype)[::-1]).numpy()
        assert converted.dtype == dtype
        np.testing.assert_allclose(converted, wanted[::-1], rtol=0, atol=TOLERANCES[dtype])


@pytest.mark.parametrize("delta", [-1, -0.4, 0, 0.1, 0.5, 1])
def test_the_hue_turns(delta):
    expected = through_hsv(lambda h, s, v: ((h + delta) % 1, s, v))
    np.testing.assert_allclose(image.adjust_hue(PIXELS, delta), expected, atol=2e-6)


@pytest.mark.parametrize("factor", [-1, 0, 0.5, 1, 1.3, 1e30])
def test_the_saturation_stays_from_0_to_1(factor):
    expected = through_hsv(lambda h, s, v: (h, np.clip(s * factor, 0, 1), v))
    np.testing.assert_allclose(image.adjust_saturation(PIXELS, factor), expected, atol=2e-6)


@pytest.mark.parametrize(
    "adjust", [image.adjust_hue, image.adjust_saturation, image.adjust_contrast]
)
def test_each_image_of_a_chunk_has_its_own_amount(adjust):
    images = np.random.default_rng(0).random((9, 5, 7, 3), np.float32)
    amounts = np.linspace(0, 1, 9, dtype=np.float32)
    [mapped] = Dataset.from_tensor_slices((images, amounts)).map(adjust).batch(9)
    np.testing.assert_array_equal(mapped, list(map(adjust, images, amounts)))


def test_no_pixels_give_none():
    assert image.adjust_hue(np.zeros((0, 4, 3), np.float32), 0.1).shape == (0, 4, 3)
