"""Products and norms, as in `tf.linalg`."""

from .ops.layout import band_part, diag
from .ops.matrices import (
    einsum,
    eye,
    global_norm,
    l2_normalize,
    matmul,
    matrix_transpose,
    matvec,
    norm,
    tensordot,
)

__all__ = [
    "band_part",
    "diag",
    "einsum",
    "eye",
    "global_norm",
    "l2_normalize",
    "matmul",
    "matrix_transpose",
    "matvec",
    "norm",
    "tensordot",
]
