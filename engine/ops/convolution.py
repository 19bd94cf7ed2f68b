"""Convolution and pooling, which slide a window over images of [batch, height, width, channels]."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .. import dtypes
from ..core.folding import constant_shape
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import Tensor
from ..shapes import TensorShape
from ..spec import TensorSpec
from . import _pooling, blas
from .basics import expand_dims, shape, squeeze
from .reordering import transpose
from .rules import contiguous, like_first

_ONES = (1, 1, 1, 1)
_FLOATS = {"T": dtypes.FLOATS}


class _Axis(NamedTuple):
    """How the window moves along the height or the width."""

    size: int
    window: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def count(self) -> int:  # type: ignore[override]
        reach = (self.window - 1) * self.dilation + 1
        room = self.before + self.size + self.after - reach
        if room < -self.stride:
            raise ValueError(f"A window of {reach} does not fit in a size of {self.size}.")
        return room // self.stride + 1

    def taps(self) -> list[slice]:
        """For each place in the window, the padded positions that it visits."""
        starts = range(0, self.window * self.dilation, self.dilation)
        return [slice(start, start + self.count * self.stride, self.stride) for start in starts]

    def spans(self) -> np.ndarray:
        """Where each undilated window starts and stops, counted from the first pixel."""
        return np.arange(self.count)[:, None] * self.stride - self.before + [0, self.window]


def _axis(
    axis: int,
    size: int,
    window: int,
    *,
    strides: Sequence[int],
    padding: str,
    dilations: Sequence[int] = _ONES,
    explicit_paddings: Sequence[int] = (),
) -> _Axis:
    stride, dilation = strides[axis], dilations[axis]
    if (strides[0], strides[3], dilations[0], dilations[3]) != _ONES or min(stride, dilation) < 1:
        raise ValueError(
            f"Strides and dilations must be positive, and 1 for the batch and the channels: got "
            f"{strides} and {dilations}."
        )
    if padding == "SAME":
        needed = max((-(-size // stride) - 1) * stride + (window - 1) * dilation + 1 - size, 0)
        before, after = needed // 2, needed - needed // 2
    else:
        before, after = explicit_paddings[2 * axis : 2 * axis + 2] or (0, 0)
    return _Axis(size, window, stride, dilation, before, after)


class Windows:
    """The windows over images of the shape `sizes`."""

    def __init__(self, sizes: Sequence[int], window: Sequence[int], **attrs: Any) -> None:
        TensorShape(sizes).with_rank(4)
        rows, columns = (_axis(axis, sizes[axis], window[axis - 1], **attrs) for axis in (1, 2))
        self.rows, self.columns = rows, columns
        self.grid = sizes[0], rows.count, columns.count
        self._taps = [
            (slice(None), *pair) for pair in itertools.product(rows.taps(), columns.taps())
        ]
        self._padded = sizes[0], *[a.before + a.size + a.after for a in (rows, columns)], sizes[3]
        self._inside = slice(None), *[slice(a.before, a.before + a.size) for a in (rows, columns)]

    def pad(self, images: np.ndarray, border: float) -> np.ndarray:
        if images.shape == self._padded:
            return images
        padded = np.full(self._padded, border, images.dtype)
        padded[self._inside] = images
        return padded

    def reduce(self, combine: np.ufunc, images: np.ndarray, border: float = 0) -> np.ndarray:
        """Combines each window's pixels. Whole rows go first, as NumPy is fastest on long runs."""
        images = self.pad(images, border)
        lines = functools.reduce(combine, [images[:, tap] for tap in self.rows.taps()])
        return functools.reduce(combine, [lines[:, :, tap] for tap in self.columns.taps()])

    def patches(self, images: np.ndarray) -> np.ndarray:
        """A matrix with the values of one window in each row."""
        images, rows, columns = self.pad(images, 0), self.rows, self.columns
        image, line, pixel, value = images.strides
        window = rows.window, columns.window, images.shape[3]
        between = image, line * rows.stride, pixel * columns.stride
        within = line * rows.dilation, pixel * columns.dilation, value
        view = as_strided(images, self.grid + window, between + within, writeable=False)
        # With one channel, the long runs to copy lie across the windows and not within them.
        if images.shape[3] == 1:
            by_tap = np.ascontiguousarray(view.transpose(3, 4, 5, 0, 1, 2))
            return by_tap.reshape(math.prod(window), -1).T
        return np.ascontiguousarray(view).reshape(-1, math.prod(window))

    def spread(self, parts: Iterator[np.ndarray], dtype: Any) -> np.ndarray:
        """Adds a part for each place in the window, row by row, to the pixels that it visits."""
        images = np.zeros(self._padded, dtype)
        for tap, part in zip(self._taps, parts):
            images[tap] += part
        return images[self._inside]


def output_spec(x: Tensor, window: Any, channels: int | None, **attrs: Any) -> TensorSpec:
    sizes = x.shape.with_rank(4)
    grid = []
    for axis, (size, length) in enumerate(zip(sizes[1:3], window), 1):
        steps = _axis(axis, size or 0, length or 1, **attrs)
        is_known = size is not None and (length is not None or attrs["padding"] == "SAME")
        grid.append(steps.count if is_known else None)
    return TensorSpec([sizes[0], *grid, channels], x.dtype)


def _check_channels(images: TensorShape, filters: TensorShape) -> None:
    if not images.with_rank(4)[3:].is_compatible_with(filters.with_rank(4)[2:3]):
        raise ValueError(
            f"The images have {images[3]} channels, but the filters take {filters[2]}."
        )


@contiguous
def _convolve(x: np.ndarray, filters: np.ndarray, **attrs: Any) -> np.ndarray:
    _check_channels(TensorShape(x.shape), TensorShape(filters.shape))
    windows, depth = Windows(x.shape, filters.shape, **attrs), filters.shape[3]
    products = blas.product(windows.patches(x), filters.reshape(-1, depth))
    return products.astype(x.dtype, copy=False).reshape(*windows.grid, depth)


def _convolved_spec(x: Tensor, filters: Tensor, **attrs: Any) -> TensorSpec:
    _check_channels(x.shape, filters.shape)
    return output_spec(x, filters.shape.with_rank(4), filters.shape[3], **attrs)


@contiguous
def _to_images(sizes: np.ndarray, filters: np.ndarray, grad: np.ndarray, **attrs: Any) -> Any:
    windows = Windows(sizes.tolist(), filters.shape, **attrs)
    rows, matrices = grad.reshape(-1, grad.shape[3]), filters.reshape(-1, *filters.shape[2:])
    parts = (blas.product(rows, each.T).reshape(*windows.grid, len(each)) for each in matrices)
    return windows.spread(parts, grad.dtype)


@contiguous
def _to_filters(x: np.ndarray, sizes: np.ndarray, grad: np.ndarray, **attrs: Any) -> np.ndarray:
    patches = Windows(x.shape, sizes.tolist(), **attrs).patches(x)
    products = blas.product(patches.T, grad.reshape(-1, grad.shape[3]))
    return products.astype(x.dtype).reshape(sizes.tolist())


def _convolution_gradient(node: Any, grad: Tensor) -> list[Tensor]:
    x, filters = node.inputs
    return [
        CONV_TO_IMAGES(shape(x), filters, grad, **node._attrs),
        CONV_TO_FILTERS(x, shape(filters), grad, **node._attrs),
    ]


_CONV: dict[str, Any] = {
    "attrs": {"strides": None, "padding": None, "dilations": _ONES, "explicit_paddings": ()},
    "allowed": _FLOATS,
}
CONV = PureOp("Conv2D", "T T", _convolve, _convolved_spec, gradient=_convolution_gradient, **_CONV)
CONV_TO_IMAGES = PureOp(
    "Conv2DBackpropInput",
    "int32 T T",
    _to_images,
    lambda sizes, filters, grad, **attrs: TensorSpec(constant_shape(sizes), grad.dtype),
    **_CONV,
)
CONV_TO_FILTERS = PureOp(
    "Conv2DBackpropFilter",
    "T int32 T",
    _to_filters,
    lambda x, sizes, grad, **attrs: TensorSpec(constant_shape(sizes), grad.dtype),
    **_CONV,
)


def _pooling_windows(sizes: Sequence[int], ksize: Sequence[int], **attrs: Any) -> Windows:
    if (ksize[0], ksize[3]) != (1, 1) or min(ksize) < 1:
        raise ValueError(f"ksize must be positive, and 1 for the batch and channels: got {ksize}.")
    return Windows(sizes, ksize[1:3], **attrs)


def _lowest(x: np.ndarray) -> Any:
    return np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf


def _max_pool(x: np.ndarray, **attrs: Any) -> np.ndarray:
    return _pooling_windows(x.shape, **attrs).reduce(np.maximum, x, _lowest(x))


def _max_unpool(x: np.ndarray, maxima: np.ndarray, grad: np.ndarray, **attrs: Any) -> np.ndarray:
    windows = _pooling_windows(x.shape, **attrs)
    out = np.zeros(x.shape, np.promote_types(grad.dtype, np.float32))
    x, maxima, shares = (np.ascontiguousarray(each, out.dtype) for each in (x, maxima, grad))
    _pooling.add_to_maxima(x, maxima, shares, windows.rows.spans(), windows.columns.spans(), out)
    return out.astype(grad.dtype, copy=False)


def _pixels_in_each(sizes: Sequence[int], dtype: Any, **attrs: Any) -> np.ndarray:
    """The border does not count towards a mean."""
    ones = np.ones((1, *sizes[1:3], 1), dtype)
    return _pooling_windows(ones.shape, **attrs).reduce(np.add, ones)


def _average_pool(x: np.ndarray, **attrs: Any) -> np.ndarray:
    sums = _pooling_windows(x.shape, **attrs).reduce(np.add, x)
    return sums / _pixels_in_each(x.shape, x.dtype, **attrs)


def _average_unpool(sizes: np.ndarray, grad: np.ndarray, **attrs: Any) -> np.ndarray:
    share = grad / _pixels_in_each(sizes.tolist(), grad.dtype, **attrs)
    return _pooling_windows(sizes.tolist(), **attrs).spread(itertools.repeat(share), grad.dtype)


def _pooled_spec(x: Tensor, *, ksize: Sequence[int], **attrs: Any) -> TensorSpec:
    return output_spec(x, ksize[1:3], x.shape.with_rank(4)[3], **attrs)


_POOL = {"ksize": None, "strides": None, "padding": None}
MAX_POOL = PureOp(
    "MaxPool",
    "T",
    _max_pool,
    _pooled_spec,
    attrs=_POOL,
    allowed={"T": dtypes.REALS},
    gradient=lambda node, grad: [MAX_UNPOOL(*node.inputs, *node.outputs, grad, **node._attrs)],
)
MAX_UNPOOL: Op = PureOp("MaxPoolGrad", "T T T", _max_unpool, like_first, attrs=_POOL)
AVERAGE_POOL = PureOp(
    "AvgPool",
    "T",
    _average_pool,
    _pooled_spec,
    attrs=_POOL,
    allowed=_FLOATS,
    gradient=lambda node, grad: [AVERAGE_UNPOOL(shape(node.inputs[0]), grad, **node._attrs)],
)
AVERAGE_UNPOOL: Op = PureOp(
    "AvgPoolGrad",
    "int32 T",
    _average_unpool,
    lambda sizes, grad, **attrs: TensorSpec(constant_shape(sizes), grad.dtype),
    attrs=_POOL,
)


def slid(
    op: Callable[..., Tensor], x: Any, padding: Any, data_format: str | None, **steps: Any
) -> Tensor:
    """Calls `op` with the channels last, and with four numbers for each of `steps`."""
    if data_format not in (None, "NHWC", "NCHW"):
        raise ValueError(f"Expected the data_format NHWC or NCHW, got {data_format!r}.")
    order = [0, 2, 3, 1] if data_format == "NCHW" else [0, 1, 2, 3]
    attrs: dict[str, Any] = {"padding": padding}
    for key, given in steps.items():
        values = np.ravel(1 if given is None else given).tolist()
        if len(values) not in (1, 2, 4):
            raise ValueError(f"Expected 1, 2 or 4 numbers in {key}, got {given}.")
        attrs[key] = [values[i] for i in order] if len(values) == 4 else [1, *(values * 2)[:2], 1]
    if "dilations" in steps and isinstance(padding, list | tuple):
        widths = [width for axis in order for width in padding[axis]]
        if any(widths[:2] + widths[6:]) or min(widths) < 0:
            raise ValueError(f"Only the height and the width can be padded, got {padding}.")
        attrs.update(padding="EXPLICIT", explicit_paddings=widths)
    elif padding not in ("SAME", "VALID"):
        raise ValueError(f"Expected the padding 'SAME' or 'VALID', got {padding!r}.")
    if data_format == "NCHW":
        return transpose(op(transpose(x, order), **attrs), [0, 3, 1, 2])
    return op(x, **attrs)


def conv2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Correlates images with `filters` of [height, width, channels in, channels out].

    `padding` is "SAME", "VALID", or a pair of widths for each axis.
    """

    def convolve(x: Any, **attrs: Any) -> Tensor:
        return CONV(x, filters, name=name, **attrs)

    return slid(convolve, input, padding, data_format, strides=strides, dilations=dilations)


def conv1d(
    input: Any,
    filters: Any,
    stride: int,
    padding: str,
    data_format: str = "NWC",
    dilations: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Correlates [batch, length, channels] with `filters` of [length, channels in, out]."""
    if data_format not in ("NWC", "NCW"):
        raise ValueError(f"Expected the data_format NWC or NCW, got {data_format!r}.")
    x = expand_dims(input, height := data_format.index("W"))
    filters = expand_dims(as_tensor(filters, dtype_hint=x.dtype), 0)
    layout = data_format.replace("W", "HW")
    return squeeze(
        conv2d(x, filters, [1, stride], padding, layout, [1, dilations or 1]), height, name
    )


def max_pool2d(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> Tensor:
    """The greatest value in each window of the size `ksize`."""
    pool = functools.partial(MAX_POOL, name=name)
    return slid(pool, input, padding, data_format, ksize=ksize, strides=strides)


def avg_pool2d(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> Tensor:
    """The mean of each window of the size `ksize`."""
    pool = functools.partial(AVERAGE_POOL, name=name)
    return slid(pool, input, padding, data_format, ksize=ksize, strides=strides)
