"""Ops that put a border around a tensor."""

from typing import Any

import numpy as np

from ..core.chunked import on_dense
from ..core.columns import Same, spread
from ..core.folding import constant_list
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import Tensor
from ..spec import TensorSpec
from . import slicing
from .basics import shape
from .reductions import reduce_sum
from .rules import INDEX_TYPES, of_rank, total, zero_of
from .vectors import Vectors, as_vectors, runs


def _widths(paddings: np.ndarray, rank: int) -> list[list[int]]:
    widths = paddings.tolist()
    if paddings.shape != (rank, 2) or any(n < 0 for pair in widths for n in pair):
        raise ValueError(f"Expected {rank} pairs of paddings, none negative, got {widths}.")
    return widths


def _bordered(x: np.ndarray, widths: list[list[int]], value: np.ndarray | None) -> np.ndarray:
    sizes = [before + size + after for size, (before, after) in zip(x.shape, widths)]
    result = np.full(sizes, zero_of(x.dtype) if value is None else value.reshape(()))
    inside: Any = (..., *[slice(before, before + n) for n, (before, _) in zip(x.shape, widths)])
    result[inside] = x
    return result


def _bordered_vectors(column: Any, paddings: Any, *value: Any) -> Any:
    if isinstance(paddings, list) or not all(isinstance(x, Same) for x in value):
        return NotImplemented
    count = len(paddings if isinstance(column, Same) else column)
    vectors, widths = as_vectors(spread(column, count)), np.asarray(spread(paddings, count))
    if vectors is None or widths.shape[1:] != (1, 2) or widths.min() < 0:
        return NotImplemented
    lengths = vectors.lengths + widths.sum((1, 2))
    filler = value[0].value.reshape(()) if value else zero_of(vectors.values.dtype)
    values = np.full(lengths.sum(), filler)
    values[runs(lengths.cumsum() - lengths + widths[:, 0, 0], vectors.lengths)] = vectors.values
    return Vectors(values, lengths).column()


def _mirror_positions(size: int, pair: list[int], mode: str) -> np.ndarray:
    if max(pair) > max(size - (mode == "REFLECT"), 0):
        raise ValueError(f"An axis of size {size} is too short to {mode.lower()} by {pair}.")
    return np.pad(np.arange(size), pair, mode.lower())  # type: ignore[call-overload]


def _mirrored(x: np.ndarray, widths: list[list[int]], mode: str) -> np.ndarray:
    for axis, pair in enumerate(widths):
        if any(pair):
            x = x.take(_mirror_positions(x.shape[axis], pair, mode), axis)
    return x


def _unmirrored(grad: np.ndarray, paddings: np.ndarray, *, mode: str) -> np.ndarray:
    for axis, pair in enumerate(_widths(paddings, grad.ndim)):
        rows = grad.swapaxes(0, axis)
        sums = np.zeros_like(rows[sum(pair) :])
        np.add.at(sums, _mirror_positions(len(sums), pair, mode), rows)
        grad = sums.swapaxes(0, axis)
    return grad


def _padded_spec(x: Tensor, paddings: Tensor, *value: Tensor, **attrs: Any) -> TensorSpec:
    rank = paddings.shape.merge_with([x.shape.rank, 2])[0]
    widths = constant_list(paddings)
    if widths is None:
        return TensorSpec(of_rank(rank), x.dtype)
    if any(n is not None and n < 0 for n in widths):
        raise ValueError(f"Paddings must not be negative, got {widths}.")
    sizes = zip(x.shape.with_rank(rank), widths[::2], widths[1::2])
    return TensorSpec([total(parts) for parts in sizes], x.dtype)


def _pad_gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
    x, paddings, *value = node.inputs
    inner = slicing.slice(grad, paddings[:, 0], shape(x))
    return [inner, None] + [reduce_sum(grad) - reduce_sum(inner) for _ in value]


def _padding(name: str, signature: str, padded: Any, gradient: Any, **attrs: Any) -> Op:
    def kernel(x: np.ndarray, paddings: np.ndarray, *value: Any, **attrs: Any) -> np.ndarray:
        return padded(x, _widths(paddings, x.ndim), *value, **attrs)

    @on_dense
    def alike(x: np.ndarray, paddings: np.ndarray, *value: Any, **attrs: Any) -> np.ndarray:
        return padded(x, [[0, 0], *_widths(paddings, x.ndim - 1)], *value, **attrs)

    def chunk(*columns: Any, **attrs: Any) -> Any:
        result = alike(*columns, **attrs)
        return _bordered_vectors(*columns) if result is NotImplemented and not attrs else result

    return PureOp(
        name,
        signature,
        kernel,
        _padded_spec,
        attrs=attrs,
        allowed=INDEX_TYPES,
        gradient=gradient,
        chunk=chunk,
    )


PAD = _padding("Pad", "T Tpaddings", lambda x, widths: _bordered(x, widths, None), _pad_gradient)
PAD_V2 = _padding("PadV2", "T Tpaddings T", _bordered, _pad_gradient)
MIRROR_PAD = _padding(
    "MirrorPad",
    "T Tpaddings",
    _mirrored,
    lambda node, grad: [MIRROR_PAD_GRAD(grad, node.inputs[1], **node._attrs), None],
    mode=None,
)
MIRROR_PAD_GRAD: Op = PureOp(
    "MirrorPadGrad",
    "T Tpaddings",
    _unmirrored,
    lambda grad, paddings, *, mode: TensorSpec(of_rank(grad.shape.rank), grad.dtype),
    attrs={"mode": None},
)


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    constant_values: Any = 0,
    name: str | None = None,
) -> Tensor:
    """`tensor` with `paddings[i] = [before, after]` values added along each axis i.

    `mode` is CONSTANT, REFLECT (a mirror on the edge value) or SYMMETRIC (a mirror beyond it).
    """
    if mode.upper() in ("REFLECT", "SYMMETRIC"):
        return MIRROR_PAD(tensor, paddings, mode=mode.upper(), name=name)
    if mode.upper() != "CONSTANT":
        raise ValueError(f"Expected the mode CONSTANT, REFLECT or SYMMETRIC, got {mode!r}.")
    if isinstance(constant_values, int | float) and constant_values == 0:
        return PAD(tensor, paddings, name=name)
    return PAD_V2(as_tensor(tensor), paddings, constant_values, name=name)
