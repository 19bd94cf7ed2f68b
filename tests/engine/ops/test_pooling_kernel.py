import numpy as np
import pytest

from feedline.engine.errors import InvalidArgumentError
from feedline.engine.ops.convolution import MAX_POOL, MAX_UNPOOL


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("channels", [1, 3, 17])
@pytest.mark.parametrize(("window", "stride"), [(1, 1), (2, 2), (3, 1), (3, 2), (2, 3), (9, 1)])
def test_the_first_of_a_windows_maxima_takes_its_gradient(window, stride, channels, dtype):
    rng = np.random.default_rng(0)
    x = rng.integers(-3, 0, (2, 5, 7, channels)).astype(dtype)
    attrs = {"ksize": [1, window, window, 1], "strides": [1, stride, stride, 1], "padding": "SAME"}
    maxima = MAX_POOL(x, **attrs).numpy()
    grad = rng.integers(1, 9, maxima.shape).astype(dtype)

    spare = (np.array(maxima.shape[1:3]) - 1) * stride + window - x.shape[1:3]
    expected = np.zeros_like(x)
    for i, *place, c in np.ndindex(grad.shape):
        starts = np.array(place) * stride - spare.clip(0) // 2
        part = i, *map(slice, starts.clip(0), starts + window), c
        expected[part][np.unravel_index(x[part].argmax(), x[part].shape)] += grad[i, *place, c]
    actual = MAX_UNPOOL(x, maxima, grad, **attrs).numpy()
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_gradients_of_another_shape_are_refused():
    x, attrs = np.ones((1, 4, 4, 2)), {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1]}
    with pytest.raises((ValueError, InvalidArgumentError), match=r"shape \(1, 2, 2, 2\)"):
        MAX_UNPOOL(x, x[:, :2, :2], x[:, :1, :2], padding="VALID", **attrs)
