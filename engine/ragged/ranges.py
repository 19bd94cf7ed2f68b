"""Rows of evenly spaced numbers."""

from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import PureOp
from ..core.tensor import Tensor
from ..ops.filling import range_bounds
from ..ops.rules import merged_shape
from ..spec import TensorSpec
from .partitions import columns_of, splits_of
from .tensor import RaggedTensor


def _ranges(*bounds: np.ndarray) -> list[np.ndarray]:
    starts, limits, steps = np.broadcast_arrays(*map(np.atleast_1d, bounds))
    if not steps.all() or any(x.shape not in ((), (len(starts),)) for x in bounds):
        raise ValueError(
            "Expected scalars or vectors of one length, and no delta of 0, got the starts "
            f"{bounds[0]}, limits {bounds[1]} and deltas {bounds[2]}."
        )
    if starts.dtype.kind == "i":
        starts = starts.astype(np.int64)
        lengths = np.maximum(-((starts - limits) // steps), 0)
        splits = splits_of(lengths)
        values = starts.repeat(lengths) + columns_of(splits) * steps.repeat(lengths)
        return [splits, values.astype(limits.dtype)]
    lengths = np.maximum(np.ceil((limits - starts) / steps), 0).astype(np.int64)
    splits, values = splits_of(lengths), steps.repeat(lengths)
    values[splits[:-1][lengths > 0]] = starts[lengths > 0]
    for row in np.split(values, splits[1:-1]):
        row.cumsum(out=row)  # TensorFlow adds step by step, which rounds unlike a product.
    return [splits, values]


def _infer_ranges(*bounds: Tensor) -> list[TensorSpec]:
    shapes = [x.shape for x in bounds if x.shape.with_rank_at_most(1).rank != 0]
    count = merged_shape(shapes or [[1]]).with_rank(1)[0]
    edges = None if count is None else count + 1
    return [TensorSpec([edges], dtypes.int64), TensorSpec([None], bounds[0].dtype)]


RANGES = PureOp(
    "RowsOfRanges", "T T T", _ranges, _infer_ranges, allowed={"T": dtypes.INDICES | dtypes.FLOATS}
)


def range(
    starts: Any,
    limits: Any = None,
    deltas: Any = 1,
    dtype: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> RaggedTensor:
    """Row i is `range(starts[i], limits[i], deltas[i])`. A scalar serves every row."""
    splits, values = RANGES(*range_bounds(starts, limits, deltas, dtype), name=name)
    return RaggedTensor(values, splits).with_row_splits_dtype(row_splits_dtype)
