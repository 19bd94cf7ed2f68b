"""Products of matrices and tensors."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..shapes import UNKNOWN, TensorShape
from ..spec import TensorSpec
from . import blas, filling
from .arithmetic import partners
from .basics import expand_dims, squeeze
from .reductions import broadcast_to, unbroadcast
from .reordering import swap_with_last
from .rules import broadcast_shape, checked_axis, contiguous


def _product(a: np.ndarray, b: np.ndarray, flip_a: bool, flip_b: bool) -> np.ndarray:
    if a.ndim < 2 or b.ndim < 2:
        raise ValueError(f"Expected matrices, got the shapes {a.shape} and {b.shape}.")
    a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)  # Old NumPy rounds by the layout.
    return blas.product(a.mT if flip_a else a, b.mT if flip_b else b).astype(a.dtype, copy=False)


def _product_spec(a: TensorShape, b: TensorShape, flip_a: bool, flip_b: bool) -> TensorShape:
    if a.with_rank_at_least(2).rank is None or b.with_rank_at_least(2).rank is None:
        return UNKNOWN
    rows, left = a[-2:][:: -1 if flip_a else 1]
    right, columns = b[-2:][:: -1 if flip_b else 1]
    if None not in (left, right) and left != right:
        raise ValueError(f"Dimensions must be equal, but are {left} and {right}.")
    return broadcast_shape(a[:-2], b[:-2]) + [rows, columns]


def _product_gradient(node: Any, grad: Tensor) -> list[Tensor]:
    (a, b), (flip_a, flip_b) = node.inputs, [node._attrs[key] for key in node._definition.attrs]
    grads = [
        matmul(b, grad, flip_b, True) if flip_a else matmul(grad, b, False, not flip_b),
        matmul(grad, a, True, flip_a) if flip_b else matmul(a, grad, not flip_a, False),
    ]
    return grads if a.shape.rank == b.shape.rank == 2 else list(map(unbroadcast, grads, (a, b)))


MAT_MUL = PureOp(
    "MatMul",
    "T T",
    lambda a, b, *, transpose_a, transpose_b: _product(a, b, transpose_a, transpose_b),
    lambda a, b, *, transpose_a, transpose_b: TensorSpec(
        _product_spec(a.shape.with_rank(2), b.shape.with_rank(2), transpose_a, transpose_b), a.dtype
    ),
    attrs={"transpose_a": False, "transpose_b": False},
    allowed={"T": dtypes.NUMBERS},
    gradient=_product_gradient,
)
BATCH_MAT_MUL = PureOp(
    "BatchMatMulV2",
    "T T",
    lambda a, b, *, adj_x, adj_y: _product(a, b, adj_x, adj_y),
    lambda a, b, *, adj_x, adj_y: TensorSpec(
        _product_spec(a.shape, b.shape, adj_x, adj_y), a.dtype
    ),
    attrs={"adj_x": False, "adj_y": False},
    allowed={"T": dtypes.REALS},
    gradient=_product_gradient,
)


def matmul(
    a: Any,
    b: Any,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two axes. Any axes before them broadcast."""
    a, b = partners(a, b)
    if (adjoint_a or adjoint_b) and a.dtype.is_complex:
        raise NotImplementedError("Conjugation is not supported. Use numpy_function.")
    transpose_a, transpose_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
    if a.shape.with_rank_at_least(2).rank == b.shape.with_rank_at_least(2).rank == 2:
        return MAT_MUL(a, b, transpose_a=transpose_a, transpose_b=transpose_b, name=name)
    return BATCH_MAT_MUL(a, b, adj_x=transpose_a, adj_y=transpose_b, name=name or "MatMul")


def matvec(a: Any, b: Any, transpose_a: bool = False, *, name: str | None = None) -> Tensor:
    """The product of matrices and vectors."""
    a, b = partners(a, b)
    return squeeze(matmul(a, expand_dims(b, -1), transpose_a), -1, name)


def matrix_transpose(a: Any, name: str | None = "matrix_transpose") -> Tensor:
    """`a` with its last two axes swapped."""
    return swap_with_last(a, -2, name)


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """The identity matrix, or a batch of them."""
    sizes = [num_rows, num_rows if num_columns is None else num_columns]
    matrix = filling.one_hot(filling.range(num_rows), sizes[1], dtype=dtype, name=name or "eye")
    return matrix if batch_shape is None else broadcast_to(matrix, [*batch_shape, *sizes])


def _spelled_out(equation: str, ranks: Sequence[int]) -> tuple[list[str], str]:
    """The labels of each input and of the result, with letters in place of an ellipsis."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    spanned = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks)]
    if len(terms) != len(ranks) or any(
        n < 0 or (n and "..." not in t) for n, t in zip(spanned, terms)
    ):
        raise ValueError(f"The equation {equation!r} does not fit inputs of the ranks {ranks}.")
    spare = "".join(x for x in string.ascii_letters if x not in equation)[: max(spanned)]
    if not arrow:
        right = "..." + "".join(sorted(x for x in left if x.isalpha() and left.count(x) == 1))
    terms = [term.replace("...", spare[len(spare) - n :]) for term, n in zip(terms, spanned)]
    return terms, right.replace("...", spare)


def _ranks(equation: str, inputs: Sequence[Tensor]) -> list[int]:
    """A term without an ellipsis tells the rank that a shape does not."""
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    pairs = zip(terms, inputs, strict=True)
    return [len(x.shape if x.shape or "..." in term else term) for term, x in pairs]


def _einsum_spec(*inputs: Tensor, equation: str) -> TensorSpec:
    if "..." in equation and any(x.shape.rank is None for x in inputs):
        return TensorSpec(UNKNOWN, inputs[0].dtype)
    terms, result = _spelled_out(equation, _ranks(equation, inputs))
    sizes: dict[str, list[TensorShape]] = {}
    for term, x in zip(terms, inputs):
        for label, size in zip(term, x.shape.with_rank(len(term))):
            sizes.setdefault(label, []).append(TensorShape([size]))
    if set(result) - set(sizes):
        raise ValueError(f"The result of {equation!r} has a label that no input has.")
    merged = {label: broadcast_shape(*shapes)[0] for label, shapes in sizes.items()}
    return TensorSpec([merged[label] for label in result], inputs[0].dtype)


def _einsum_gradient(node: Any, grad: Tensor) -> list[Tensor]:
    equation = node._attrs["equation"]
    terms, result = _spelled_out(equation, _ranks(equation, node.inputs))
    grads = []
    for place, (term, x) in enumerate(zip(terms, node.inputs)):
        if len(set(term)) < len(term):
            raise LookupError(f"There is no gradient for a label that repeats, as in {term!r}.")
        others = [i for i in range(len(terms)) if i != place]
        labels = [result, *[terms[i] for i in others]]
        tensors = [grad, *[node.inputs[i] for i in others]]
        if set(term) - set("".join(labels)):  # Ones bring back the labels that were summed out.
            labels, tensors = [*labels, term], [*tensors, filling.ones_like(x)]
        grads.append(unbroadcast(einsum(f"{','.join(labels)}->{term}", *tensors), x))
    return grads


EINSUM = PureOp(
    "Einsum",
    "T*",
    contiguous(lambda *inputs, equation: np.einsum(equation, *inputs, optimize=len(inputs) > 1)),
    _einsum_spec,
    attrs={"equation": None},
    allowed={"T": dtypes.NUMBERS},
    gradient=_einsum_gradient,
)


def einsum(equation: str, *inputs: Any, name: str | None = None) -> Tensor:
    """A sum of products in Einstein's notation, such as `"ij,jk->ik"`."""
    tensors = [as_tensor(x) for x in inputs]
    terms, result = _spelled_out(equation, _ranks(equation, tensors))
    while len(tensors) > 2:  # A node takes two inputs at most.
        needed = "".join([*terms[2:], result])
        kept = "".join(label for label in dict.fromkeys(terms[0] + terms[1]) if label in needed)
        tensors[:2] = [EINSUM(*tensors[:2], equation=f"{terms[0]},{terms[1]}->{kept}")]
        terms[:2] = [kept]
    return EINSUM(*tensors, equation=f"{','.join(terms)}->{result}", name=name)


def tensordot(a: Any, b: Any, axes: Any, name: str | None = None) -> Tensor:
    """Sums products over pairs of axes: two lists, or the last n of `a` with the first n of `b`."""
    a, b = partners(a, b)
    pairs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else map(np.ravel, axes)
    left = list(string.ascii_lowercase[: len(a.shape)])
    right = list(string.ascii_uppercase[: len(b.shape)])
    for i, j in zip(*pairs, strict=True):
        right[checked_axis(j, len(right))] = left[checked_axis(i, len(left))]
    return einsum(f"{''.join(left)},{''.join(right)}->" + _once(left + right), a, b, name=name)


def _once(labels: list[str]) -> str:
    return "".join(label for label in labels if labels.count(label) == 1)
