"""The ops that turn a RaggedFeature's partitions into row splits."""

from typing import Any

import numpy as np

from ..core.chunked import on_dense
from ..core.op import PureOp
from ..spec import TensorSpec
from ..util.limits import RECORD_BYTES


def _row_lengths(stored: np.ndarray, size: int, scheme: str) -> np.ndarray | None:
    """How one Example's partition cuts its `size` values, or None if it does not fit them."""
    if scheme == "ValueRowIds":
        fits = len(stored) == size and (np.diff(stored, prepend=0) >= 0).all()
        if fits and size:
            RECORD_BYTES.check("The row splits of a ValueRowIds partition", 8 * int(stored[-1]))
        return np.bincount(stored) if fits else None
    splits = {
        "RowSplits": lambda: stored if len(stored) else np.zeros(1, np.int64),
        "RowLengths": lambda: np.append(0, stored.cumsum()),
        "RowStarts": lambda: np.append(stored, size),
        "RowLimits": lambda: np.append(0, stored),
    }[scheme]()
    fits = splits[0] == 0 and splits[-1] == size and (splits[1:] >= splits[:-1]).all()
    return np.diff(splits) if fits else None


def _partition(
    stored: np.ndarray, stored_splits: np.ndarray, splits: np.ndarray, *, scheme: str, key: str
) -> list[np.ndarray]:
    if len(stored_splits) != len(splits):
        raise ValueError(f"The feature list {key!r} has not as many steps as its values have.")
    lengths = [np.zeros(1, np.int64)]
    for start, end, size in zip(stored_splits, stored_splits[1:], np.diff(splits).tolist()):
        found = _row_lengths(stored[start:end], size, scheme)
        if found is None:
            raise ValueError(
                f"The feature {key!r} holds {stored[start:end]}, which are no {scheme} for "
                f"{size} values. Check the order and the kinds of the partitions."
            )
        lengths.append(found)
    inner = np.concatenate(lengths).cumsum()
    outer = np.cumsum([len(each) for each in lengths]) - 1
    return [inner.astype(splits.dtype), outer.astype(splits.dtype)]


def _infer(stored: Any, stored_splits: Any, splits: Any, **attrs: Any) -> list[TensorSpec]:
    return [TensorSpec([None], splits.dtype), TensorSpec(splits.shape, splits.dtype)]


# `splits` says which values belong to each Example, and `stored_splits` which part of `stored`.
# The results are the splits of the values into rows, and of those rows into Examples.
PARTITION = PureOp(
    "RaggedPartitionToSplits", "int64 T T", _partition, _infer, attrs={"scheme": "", "key": ""}
)


def _uniform(splits: np.ndarray, *, length: int, key: str) -> np.ndarray:
    sizes = np.diff(splits)
    if (odd := sizes[sizes % length > 0]).size:
        raise ValueError(
            f"An Example's feature {key!r} has {odd[0]} values, which do not fill rows of length "
            f"{length}. Check the order and the kinds of the partitions."
        )
    return splits // length


UNIFORM_PARTITION = PureOp(
    "UniformPartitionToSplits",
    "T",
    _uniform,
    lambda splits, **attrs: TensorSpec(splits.shape, splits.dtype),
    attrs={"length": 1, "key": ""},
    chunk=on_dense(_uniform),
)
