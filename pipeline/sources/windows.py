"""The windows on which a language model trains: inputs, and the same one token later as targets."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def window_count(tokens: int, length: int) -> int:
    return max(tokens - 1, 0) // length


def windows(tokens: np.ndarray, length: int) -> np.ndarray:
    """A view of the last axis as rows of `length + 1`. Each begins with the last one's end."""
    return sliding_window_view(tokens, length + 1, axis=-1)[..., ::length, :]


def inputs_and_targets(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rows[..., :-1], rows[..., 1:]
