"""TensorFlow's top-level functions that are composed of the engine's ops."""

from collections.abc import Sequence
from typing import Any

from ..engine import debugging, dtypes, ops
from ..engine.core.folding import constant_list, constant_value, partial_value
from ..engine.core.graph import control_dependencies, name_scope
from ..engine.core.op import as_tensor
from ..engine.core.tensor import Tensor
from ..engine.ops.gathering import DYNAMIC_STITCH, unsorted_segment_sum
from ..engine.ops.rules import as_indices

__all__ = ["dynamic_stitch", "get_static_value", "histogram_fixed_width", "scalar_mul"]


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """The value as NumPy's if it is known without a run, else None. Plain values pass through.

    With `partial`, integers of which only some are known have None for the others.
    """
    if not isinstance(tensor, Tensor):
        return None if ops.is_tensor(tensor) else tensor
    value = constant_value(tensor)
    if value is None and partial:
        value = partial_value(tensor)
    return None if value is None else value[()]


def scalar_mul(scalar: Any, x: Any, name: str | None = None) -> Tensor:
    """`scalar * x`."""
    x = as_tensor(x)
    scalar = as_tensor(scalar, x.dtype)
    debugging.assert_scalar(scalar)
    return ops.multiply(scalar, x, name)


def dynamic_stitch(indices: Sequence[Any], data: Sequence[Any], name: str | None = None) -> Tensor:
    """Puts the rows of each tensor of `data` where its `indices` say. The last one to come wins."""
    if not len(indices) or len(indices) != len(data):
        raise ValueError(
            f"Expected as many tensors of data as of indices, and at least one: got {len(data)} "
            f"and {len(indices)}."
        )
    places = [as_indices(part) for part in indices]
    dtype = as_tensor(next((part for part in data if ops.is_tensor(part)), data[0])).dtype
    parts = [as_tensor(part, dtype) for part in data]
    parts = [_with_rows(part, at.shape) for part, at in zip(parts, places)]
    stitched = DYNAMIC_STITCH(*places, *parts, N=len(parts), T=dtype, name=name)
    known = [n for at in places for n in _listed(at)]
    if None not in known:
        stitched.set_shape([max(known, default=-1) + 1] + stitched.shape[1:])
    return stitched


def _with_rows(part: Tensor, rows: Any) -> Tensor:
    """NumPy would spread one row over many places."""
    if rows.rank is None or part.shape.rank is None:
        return part
    return ops.ensure_shape(part, rows + part.shape[rows.rank :])


def _listed(indices: Tensor) -> list[Any]:
    values = constant_list(indices)
    return [None] if values is None else values


def histogram_fixed_width(
    values: Any,
    value_range: Any,
    nbins: Any = 100,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Counts the values in `nbins` equal parts of the range. Those outside count at its ends."""
    with name_scope(name, "histogram_fixed_width", [values, value_range, nbins]):
        values = ops.reshape(values, [-1])
        low, high = ops.unstack(as_tensor(value_range, values.dtype), 2)
        checks = [
            debugging.assert_less(low, high, "value_range must be [low, high]."),
            debugging.assert_positive(nbins, "nbins must be positive."),
            debugging.Assert(
                ops.reduce_all(ops.equal(values, values)), ["The values must not hold a NaN."]
            ),
        ]
        with control_dependencies(checks):
            count = ops.cast(nbins, dtypes.float64)
            width = ops.cast(high - low, dtypes.float64) / count
            places = ops.cast(ops.maximum(values, low) - low, dtypes.float64) / width
        bins = ops.cast(ops.minimum(places, count - 1), dtypes.int32)
        return unsorted_segment_sum(ops.ones_like(bins, dtype), bins, nbins)
