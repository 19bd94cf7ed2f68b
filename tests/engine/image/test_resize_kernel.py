"""The loops of resizing, against formulas. `tests/peers` holds the methods to TensorFlow's."""

import numpy as np
import pytest

from feedline.engine.image import _resize, resampling
from feedline.engine.image.resampling import Rule


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


VIEWS = [
    lambda x: x,
    lambda x: x[::-1],
    lambda x: x[:, ::-1],
    lambda x: x[..., ::-1],
    lambda x: x[len(x) // 2 :, ::2],
    lambda x: x.swapaxes(0, 1),
    lambda x: np.broadcast_to(x[:1, :, :1], x.shape),
    lambda x: np.broadcast_to(x[:1].copy(), x.shape),
    np.asfortranarray,
    unaligned,
]


def random_cases(dtype, out_dtype):
    """A generator of numbers, images of any sizes and strides, and a place for them."""
    for seed in range(300):
        rng = np.random.default_rng(seed)
        channels = rng.choice([1, 2, 3, 3, 4, 7])
        images = []
        for view in rng.choice(VIEWS, rng.integers(1, 4)):
            shape = (*rng.integers(1, rng.choice([4, 60]), 2), channels)
            images.append(view(rng.uniform(0, 255, shape).astype(dtype)))
        size = rng.integers(1, rng.choice([4, 70]), 2)
        yield rng, images, np.zeros((len(images), *size, channels), out_dtype)


def random_grids(rng, images, out):
    """In any order, some on a pixel and some outside the image."""
    for axis in (0, 1):
        at = [rng.uniform(-2, image.shape[axis] + 2, out.shape[1 + axis]) for image in images]
        yield np.round(at, 1).astype(np.float32).astype(np.float64)


def take(image, at, axis):
    return image.take(at.astype(np.intp), axis, mode="clip")


def blend(image, at, axis):
    low, high = (take(image, each, axis).astype(np.float32) for each in (at, np.ceil(at)))
    return low + (high - low) * np.expand_dims((at % 1).astype(np.float32), (1 - axis, 2))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8"])
def test_nearest_takes_the_pixels_at_the_coordinates(dtype):
    for rng, images, out in random_cases(dtype, dtype):
        ys, xs = random_grids(rng, images, out)
        _resize.nearest(images, ys, xs, out)
        wanted = [take(take(image, y, 0), x, 1) for image, y, x in zip(images, ys, xs)]
        np.testing.assert_array_equal(out, wanted)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_bilinear_blends_across_and_then_down_to_the_bit(dtype):
    for rng, images, out in random_cases(dtype, "f4"):
        ys, xs = random_grids(rng, images, out)
        _resize.bilinear(images, ys, xs, out)
        wanted = [blend(blend(image, x, 1), y, 0) for image, y, x in zip(images, ys, xs)]
        np.testing.assert_array_equal(out, wanted)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_weigh_sums_the_taps(dtype):
    for rng, images, out in random_cases(dtype, "f4"):
        down, across = (
            (rng.integers(-2, 62, shape), rng.integers(-2, 3, shape).astype(np.float32) / 4)
            for shape in zip(out.shape[1:3], rng.integers(1, 7, 2))
        )
        _resize.weigh(images, down, across, out)
        for image, resized in zip(images, out):
            rows = np.einsum("ytxc,yt->yxc", take(image, down[0], 0), down[1])
            wanted = np.einsum("yxtc,xt->yxc", take(rows, across[0], 1), across[1])
            np.testing.assert_allclose(resized, wanted, atol=1e-3)


@pytest.mark.parametrize("method", ["nearest", "bilinear", "bicubic", "area", *resampling.FILTERS])
def test_images_of_several_sizes_are_resized_as_each_is_alone(method):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 999, (side, 9, 3), np.int16) for side in (5, 5, 12, 5)]
    alone = [resampling.resize([image], (7, 4), method)[0] for image in images]
    np.testing.assert_array_equal(resampling.resize(images, (7, 4), method), alone)
    assert resampling.resize(np.zeros((0, 5, 9, 3), "u1"), (7, 4), method).shape == (0, 7, 4, 3)


@pytest.mark.parametrize("rule", Rule)
def test_coordinates_past_the_precision_of_float32_stay_in_the_image(rule):
    image = np.broadcast_to(np.uint8(7), (1, 2**25 + 3, 1))
    assert (resampling.resize([image], (1, 1001), rule=rule) == 7).all()


@pytest.mark.parametrize("sample", [_resize.nearest, _resize.bilinear])
def test_wild_coordinates_stay_in_the_image(sample):
    at = np.array([[-1e300, 1e300, np.nan, np.inf, -np.inf]])
    out = np.zeros((1, 5, 5, 1), np.float32)
    sample([np.float32([[[1], [2]], [[3], [4]]])], at, at, out)
    assert out[0, :2, :2, 0].tolist() == [[1, 2], [3, 4]]


GRID, TAPS = np.zeros((1, 2)), (np.zeros((2, 1), np.intp), np.ones((2, 1), np.float32))
IMAGE, OUT = np.zeros((2, 2, 3), "f4"), np.zeros((1, 2, 2, 3), "f4")


@pytest.mark.parametrize(
    ("loop", "where"), [(_resize.nearest, GRID), (_resize.bilinear, GRID), (_resize.weigh, TAPS)]
)
@pytest.mark.parametrize(
    ("images", "out"),
    [
        ([IMAGE[:0]], OUT),
        ([IMAGE[0]], OUT),
        ([IMAGE[..., :1]], OUT),
        ([IMAGE.astype("u2")], OUT),
        ([IMAGE], OUT.astype("u1")),
        ([IMAGE, IMAGE], OUT),
        ([IMAGE], OUT[:, :1]),
        ([IMAGE], OUT[:, :, :1].copy()),
        ([IMAGE], OUT[:, :, ::-1]),
    ],
)
def test_buffers_that_do_not_agree_are_refused(loop, where, images, out):
    loop([IMAGE], where, where, OUT)
    with pytest.raises(ValueError):  # noqa: PT011
        loop(images, where, where, out)
