"""Gives values their declared dtype, and refuses those that it would turn into others."""

from typing import Any

import numpy as np

_FITS_ANY_FLOAT = 65504.0  # The largest float16.


def fitted(value: Any, dtype: np.dtype) -> np.ndarray:
    """`value` as an array of `dtype`. Floats round to the nearest; nothing is cut or wraps."""
    if (
        dtype.kind == "O"
        or (type(value) is int and dtype.kind in "iu")  # NumPy checks its range.
        or (type(value) is float and dtype.kind == "f" and abs(value) <= _FITS_ANY_FLOAT)
    ):
        return np.asarray(value, dtype)
    given = np.asarray(value)
    if given.dtype == dtype:
        return given
    if given.dtype.kind in "SUT" and dtype.kind == "b":
        raise TypeError(f"Expected a bool, and got the text {value!r:.80}.")
    if given.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"Expected {dtype} values, and got complex ones.")
    with np.errstate(over="ignore", invalid="ignore"):
        # A list of integers may have been rounded on its way to `given`.
        array = given.astype(dtype) if dtype.kind == given.dtype.kind else np.asarray(value, dtype)
    if given.dtype.kind in "SUT":  # Text is parsed, as in TFDS, which cuts nothing off.
        return array
    changed = array != given if dtype.kind in "iub" else np.isinf(array) & (array != given)
    if changed.any():
        raise ValueError(
            f"{dtype} cannot hold {given[changed][0]}, which would become {array[changed][0]}. "
            "Declare a dtype that holds the values, or convert them first."
        )
    return array
