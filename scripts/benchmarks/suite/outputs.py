"""What is kept of a pipeline's output, and how two of them are compared."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from work import summary

from .case import Check

ROUNDING = 1e-5


def kept(elements, check):
    if check is Check.ROWS:
        return summary(elements)
    return [array for element in elements for array in _arrays(element)]


def _arrays(value):
    if isinstance(value, Mapping):
        value = [value[name] for name in sorted(value)]
    elif hasattr(value, "row_splits"):
        value = value.values, value.row_splits
    elif isinstance(value, Path):
        value = np.fromfile(value, np.uint8)
    if isinstance(value, list | tuple):
        return [array for part in value for array in _arrays(part)]
    value = value.numpy() if hasattr(value, "numpy") else value
    return [np.array(value, object if isinstance(value, bytes) else None)]


def difference(ours, theirs, check, tolerance=0):
    """In words, or None if the outputs agree and are not empty."""
    if not (theirs["rows"] if check is Check.ROWS else theirs):
        return "there is no output"
    if check is Check.ROWS:
        return None if ours == theirs else f"{ours} against {theirs}"
    if len(ours) != len(theirs):
        return f"{len(ours)} arrays against {len(theirs)}"
    for number, (a, b) in enumerate(zip(ours, theirs)):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return f"array {number} is {a.dtype}{list(a.shape)} against {b.dtype}{list(b.shape)}"
        if check is Check.VALUES and not (agree := _agree(a, b, tolerance)).all():
            return f"array {number} has {a[~agree][:3]} against {b[~agree][:3]}"
    return None


def _agree(a, b, tolerance):
    equal = np.asarray(a == b)
    if equal.all() or not (tolerance or a.dtype.kind == "f"):
        return equal
    return np.isclose(a, b, rtol=ROUNDING, atol=max(ROUNDING / 10, tolerance))
