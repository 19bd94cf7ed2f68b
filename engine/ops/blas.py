"""The product of two plain matrices, kept on one thread while it is small.

OpenBLAS's threads spin while they wait for each other, and for a while after each product. Beside
other work, such as a loader's, that makes a small model's step several times slower. Their number
is a setting of the whole process, but a product below a certain size never wakes them.
"""

import numpy as np

# In multiplications.
_WAKES_THREADS = 1 << 19
_WORTH_THREADS = 1 << 25  # Under a millisecond on one core.

_SLICE_UNIT = 16  # Slices are multiples of this, which fill the vector registers.


def _by_rows(a: np.ndarray, b: np.ndarray, step: int, out: np.ndarray) -> None:
    count = len(a) // step
    cut = count * step
    np.matmul(a[:cut].reshape(count, step, -1), b, out=out[:cut].reshape(count, step, -1))
    np.matmul(a[cut:], b, out=out[cut:])


def _by_terms(a: np.ndarray, b: np.ndarray, step: int) -> np.ndarray:
    count = len(b) // step
    cut = count * step
    parts = a.T[:cut].reshape(count, step, -1).mT @ b[:cut].reshape(count, step, -1)
    return parts.sum(axis=0) + a[:, cut:] @ b[cut:]


def product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`a @ b`, in slices of its longest dimension where that keeps it on this thread."""
    work = a.size * b.shape[-1]
    if not _WAKES_THREADS <= work <= _WORTH_THREADS or a.dtype.char not in "fd":
        return a @ b
    rows, terms, columns = *a.shape[-2:], b.shape[-1]
    longest = max(rows, terms, columns)
    step = (_WAKES_THREADS - 1) * longest // work
    step -= step % _SLICE_UNIT
    if a.ndim > 2 or b.shape != (terms, columns) or not step:
        return a @ b
    if longest == terms:
        return _by_terms(a, b, step)
    out = np.empty((rows, columns), a.dtype)
    if longest == rows:
        _by_rows(a, b, step, out)
    else:
        _by_rows(b.T, a.T, step, out.T)
    return out
