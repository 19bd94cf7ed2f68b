"""The C kernel against its twin."""

import numpy as np
import pytest

from feedline.engine.image import resize_twin
from feedline.engine.image.resize_twin import Rule

kernel = pytest.importorskip("feedline.engine.image._resize")

VIEWS = [
    lambda x: x,
    lambda x: x[::-1],
    lambda x: x[:, ::-1],
    lambda x: x[..., ::-1],
    lambda x: x[len(x) // 2 :, ::2],
    lambda x: x.swapaxes(0, 1),
    lambda x: np.broadcast_to(x[:1, :, :1], x.shape),
    np.asfortranarray,
]


def random_images(rng, dtype):
    channels = rng.choice([1, 2, 3, 3, 4, 7])
    for view in rng.choice(VIEWS, rng.integers(1, 4)):
        shape = (*rng.integers(1, rng.choice([4, 60]), 2), channels)
        yield view(rng.uniform(0, 255, shape).astype(dtype))


@pytest.mark.parametrize("rule", Rule)
@pytest.mark.parametrize(
    ("nearest", "dtype"),
    [(False, "uint8"), (False, "float32"), *[(True, t) for t in ("u1", "i2", "f4", "i8")]],
)
def test_kernel_equals_its_twin_to_the_bit(rule, nearest, dtype):
    for seed in range(120):
        rng = np.random.default_rng(seed)
        images = list(random_images(rng, dtype))
        shape = (len(images), *rng.integers(1, rng.choice([4, 70]), 2), images[0].shape[2])
        got, wanted = np.zeros((2, *shape), dtype if nearest else np.float32)
        kernel.resize(images, got, nearest, rule)
        resize_twin.resize(images, wanted, nearest, rule)
        assert got.tobytes() == wanted.tobytes(), seed


@pytest.mark.parametrize("rule", Rule)
def test_coordinates_past_the_precision_of_float32_stay_in_the_image(rule):
    image = np.broadcast_to(np.uint8(7), (1, 2**25 + 3, 1))
    out = np.zeros((1, 1, 1001, 1), np.float32)
    kernel.resize([image], out, False, rule)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("images", "out", "nearest"),
    [
        ([np.zeros((0, 2, 3), "u1")], np.zeros((1, 2, 2, 3), "f4"), False),
        ([np.zeros((2, 2), "u1")], np.zeros((1, 2, 2, 3), "f4"), False),
        ([np.zeros((2, 2, 1), "u1")], np.zeros((1, 2, 2, 3), "f4"), False),
        ([np.zeros((2, 2, 3), "u2")], np.zeros((1, 2, 2, 3), "f4"), False),
        ([np.zeros((2, 2, 3), "u1")], np.zeros((1, 2, 2, 3), "u1"), False),
        ([np.zeros((2, 2, 3), "u1")], np.zeros((1, 2, 2, 3), "f4"), True),
        ([np.zeros((2, 2, 3), "u1")], np.zeros((2, 2, 3), "f4"), False),
        ([np.zeros((2, 2, 3), "u1")], np.zeros((2, 2, 2, 3), "f4"), False),
        ([np.zeros((2, 2, 3), "u1")], np.zeros((1, 2, 4, 3), "f4")[:, :, ::2], False),
    ],
)
def test_buffers_that_do_not_agree_are_refused(images, out, nearest):
    with pytest.raises((ValueError, IndexError)):
        kernel.resize(images, out, nearest, Rule.HALF_PIXEL)
