"""Products and norms, as in `tf.linalg`."""

from .ops.layout import band_part, diag
from .ops.matrices import einsum, eye, matmul, matrix_transpose, matvec, tensordot
from .ops.norms import global_norm, l2_normalize, norm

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
