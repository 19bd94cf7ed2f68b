import numpy as np
import pytest

from feedline.engine.image.flips import HEIGHT, WIDTH, flip_where


@pytest.mark.parametrize("axis", [HEIGHT, WIDTH])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("size", [(1, 1), (2, 2), (3, 1), (1, 3), (9, 37), (4, 0)], ids=str)
def test_each_image_is_mirrored_as_its_flag_says(size, channels, dtype, axis):
    images = np.random.default_rng(0).integers(0, 256, (3, *size, channels)).astype(dtype)
    flags = np.array([True, False, True])
    for batch in images, images[::-1, :, :, ::-1]:
        expected = np.where(flags[:, None, None, None], np.flip(batch, axis), batch)
        np.testing.assert_array_equal(flip_where(batch, flags, axis).numpy(), expected, strict=True)
