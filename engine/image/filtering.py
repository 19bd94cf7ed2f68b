"""Windows that slide over images and videos: patches, and the filters that blur and sharpen."""

import itertools
from typing import Any

import numpy as np

from .. import dtypes, ops
from ..core.graph import name_scope
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..ops.convolution import Windows, conv2d, output_spec, slid
from ..shapes import TensorShape
from ..spec import TensorSpec
from .arguments import one_of


def _patches(images: np.ndarray, *, ksizes: list[int], rates: list[int], **attrs: Any) -> Any:
    windows = Windows(images.shape, ksizes[1:3], dilations=rates, **attrs)
    return windows.patches(images).reshape(*windows.grid, ksizes[1] * ksizes[2] * images.shape[3])


def _patches_spec(images: Tensor, *, ksizes: list[int], rates: list[int], **attrs: Any) -> Any:
    channels = images.shape.with_rank(4)[3]
    depth = channels and ksizes[1] * ksizes[2] * channels
    return output_spec(images, ksizes[1:3], depth, dilations=rates, **attrs)


_PATCHES = PureOp(
    "ExtractImagePatches",
    "T",
    _patches,
    _patches_spec,
    attrs=dict.fromkeys(["ksizes", "strides", "rates", "padding"]),
    allowed={"T": dtypes.NUMBERS | {dtypes.bool}},
)


def extract_patches(
    images: Any, sizes: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    """The pixels of each window over a batch, in one row: [batch, down, across, values].

    `sizes`, `strides` and `rates`, which are the steps within a window, are each
    [1, down, across, 1]. `padding` is "VALID", or "SAME", which adds zeros.
    """
    steps = {"ksizes": sizes, "strides": strides, "rates": rates}
    steps = {key: [int(n) for n in given] for key, given in steps.items()}
    if any(len(four) != 4 or four[::3] != [1, 1] or min(four) < 1 for four in steps.values()):
        raise ValueError(
            "sizes, strides and rates must each be [1, down, across, 1], and positive: "
            f"got {sizes}, {strides} and {rates}."
        )
    return _PATCHES(images, **steps, padding=one_of("padding", padding, "VALID", "SAME"), name=name)


def _filter_channels(images: np.ndarray, filters: np.ndarray, **attrs: Any) -> np.ndarray:
    windows = Windows(images.shape, filters.shape, **attrs)
    _, _, channels, multiplier = filters.shape
    TensorShape(images.shape[3:]).assert_is_compatible_with([channels])
    padded = windows.pad(images.astype(np.promote_types(images.dtype, np.float32)), 0)
    padded = padded.repeat(multiplier, 3) if multiplier != 1 else padded
    sums = np.zeros((*windows.grid, channels * multiplier), padded.dtype)
    taps = itertools.product(windows.rows.taps(), windows.columns.taps())
    for (rows, columns), weights in zip(taps, filters.reshape(-1, channels * multiplier)):
        # With weights for a whole line, NumPy does not stop after each pixel.
        sums += padded[:, rows, columns] * np.tile(weights, (windows.columns.count, 1))
    return sums.astype(images.dtype, copy=False)


def _filtered_spec(images: Tensor, filters: Tensor, **attrs: Any) -> TensorSpec:
    sizes = filters.shape.with_rank(4)
    channels = images.shape.with_rank(4)[3:].merge_with(sizes[2:3])
    return output_spec(images, sizes, (channels + sizes[3:]).num_elements(), **attrs)


_DEPTHWISE = PureOp(
    "DepthwiseConv2dNative",
    "T T",
    _filter_channels,
    _filtered_spec,
    attrs={"strides": None, "padding": None, "dilations": (1, 1, 1, 1), "explicit_paddings": ()},
    allowed={"T": dtypes.FLOATS},
)


def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Correlates each channel with its own filters, of [height, width, channels, multiplier]."""

    def convolve(images: Any, **attrs: Any) -> Tensor:
        return _DEPTHWISE(images, filter, name=name, **attrs)

    return slid(convolve, input, padding, data_format, strides=strides, dilations=dilations)


def conv3d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: str,
    data_format: str = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Correlates [batch, frames, height, width, channels] with [frames, height, width, in, out].

    It is a sum of `conv2d`s, one for each frame of the filters, whose number must be static.
    """
    one_of("data_format", data_format, "NDHWC")
    strides, dilations = list(strides), list(dilations or [1] * 5)
    if any(len(five) != 5 or five[::4] != [1, 1] for five in (strides, dilations)):
        raise ValueError(
            "strides and dilations must each be [1, frames, down, across, 1]: "
            f"got {strides} and {dilations}."
        )
    with name_scope(name, "Conv3D", [input, filters]):
        videos = as_tensor(input)
        planes = ops.unstack(as_tensor(filters, dtype_hint=videos.dtype))
        stride, reach = strides[1], (len(planes) - 1) * dilations[1]
        if one_of("padding", padding, "VALID", "SAME") == "SAME":
            lack = ops.maximum(reach - (ops.shape(videos)[1] - 1) % stride, 0)
            videos = ops.pad(videos, [[0, 0], [lack // 2, lack - lack // 2], *[[0, 0]] * 3])
        terms = []
        for start, plane in zip(itertools.count(0, dilations[1]), planes):
            frames = videos[:, start : start - reach or None : stride]
            sizes = ops.unstack(ops.shape(frames), 5)
            images = ops.reshape(frames, [sizes[0] * sizes[1], *sizes[2:]])
            term = conv2d(images, plane, strides[2:4], padding, dilations=dilations[2:4])
            terms.append(ops.reshape(term, [*sizes[:2], *ops.unstack(ops.shape(term), 4)[1:]]))
        return ops.add_n(terms)
