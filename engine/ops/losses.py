"""Losses, and whether a prediction is right."""

from typing import Any

import numpy as np

from .. import dtypes
from ..core.graph import name_scope
from ..core.op import PureOp, as_tensor
from ..core.tensor import Tensor
from ..shapes import TensorShape
from ..spec import TensorSpec
from .activations import log_softmax, shifted, softmax, softplus
from .arithmetic import add, multiply, partners
from .basics import cast, expand_dims, is_tensor, reshape, shape, stop_gradient
from .reductions import reduce_sum, unbroadcast
from .reordering import transpose
from .rules import broadcast_shape

# The two softmax ops give the losses, and their gradient with respect to the logits.


def _cross_entropy(logits: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    logits, labels = np.broadcast_arrays(logits, labels)
    TensorShape(logits.shape).with_rank(2)
    scores = shifted(logits)
    powers = np.exp(scores)
    sums = powers.sum(1, keepdims=True)
    losses = (labels * (np.log(sums) - scores)).sum(1)
    return [x.astype(logits.dtype, copy=False) for x in (losses, powers / sums - labels)]


def _cross_entropy_specs(logits: Tensor, labels: Tensor) -> list[TensorSpec]:
    both = broadcast_shape(logits.shape, labels.shape).with_rank(2)
    return [TensorSpec(both[:1], logits.dtype), TensorSpec(both, logits.dtype)]


def _sparse_cross_entropy(logits: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    if logits.ndim != 2 or labels.shape != logits.shape[:1]:
        raise ValueError(f"Labels of the shape {labels.shape} do not fit logits of {logits.shape}.")
    if (wrong := labels[(labels < 0) | (labels >= logits.shape[1])]).size:
        raise ValueError(f"The label {wrong[0]} is outside the range [0, {logits.shape[1]}).")
    scores, right = shifted(logits), (np.arange(len(labels)), labels)
    picked = scores[right]
    powers = np.exp(scores, out=scores)
    sums = powers.sum(1)
    powers /= sums[:, None]
    powers[right] -= 1
    return [x.astype(logits.dtype, copy=False) for x in (np.log(sums) - picked, powers)]


def _sparse_specs(logits: Tensor, labels: Tensor) -> list[TensorSpec]:
    both = logits.shape.merge_with(labels.shape.with_rank(1) + [None])
    return [TensorSpec(both[:1], logits.dtype), TensorSpec(both, logits.dtype)]


def _logits_gradient(node: Any, of_losses: Tensor | None, of_slopes: Tensor | None) -> Tensor:
    """The second output has a gradient only in a second derivative."""
    terms = [] if of_losses is None else [expand_dims(of_losses, 1) * node.outputs[1]]
    if of_slopes is not None:
        chances = softmax(node.inputs[0])
        terms.append((of_slopes - reduce_sum(of_slopes * chances, 1, True)) * chances)
    return sum(terms[1:], terms[0])


def _cross_entropy_gradient(node: Any, of_losses: Any, of_slopes: Any) -> list[Tensor]:
    logits, labels = node.inputs
    terms = [] if of_losses is None else [expand_dims(of_losses, 1) * log_softmax(logits)]
    terms += [] if of_slopes is None else [of_slopes]
    of_logits, of_labels = _logits_gradient(node, of_losses, of_slopes), -sum(terms[1:], terms[0])
    return [unbroadcast(of_logits, logits), unbroadcast(of_labels, labels)]


CROSS_ENTROPY = PureOp(
    "SoftmaxCrossEntropyWithLogits",
    "T T",
    _cross_entropy,
    _cross_entropy_specs,
    allowed={"T": dtypes.FLOATS},
    gradient=_cross_entropy_gradient,
)
SPARSE_CROSS_ENTROPY = PureOp(
    "SparseSoftmaxCrossEntropyWithLogits",
    "T Tlabels",
    _sparse_cross_entropy,
    _sparse_specs,
    allowed={"T": dtypes.FLOATS, "Tlabels": dtypes.INDICES},
    gradient=lambda node, *grads: [_logits_gradient(node, *grads), None],
)


def _as_matrix(x: Tensor) -> Tensor:
    return x if x.shape.rank == 2 else reshape(x, [-1, shape(x)[-1]])


def softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, axis: int = -1, name: str | None = None
) -> Tensor:
    """`-sum(labels * log_softmax(logits))` along `axis`, along which `labels` sum to 1."""
    logits = as_tensor(logits)
    labels = cast(as_tensor(labels, dtype_hint=logits.dtype), logits.dtype)
    with name_scope(name, "softmax_cross_entropy_with_logits", [logits, labels]) as scope:
        if axis != -1:
            order = list(range(len(logits.shape)))
            order.append(order.pop(axis))
            logits, labels = transpose(logits, order), transpose(labels, order)
        losses, _ = CROSS_ENTROPY(_as_matrix(logits), _as_matrix(labels))
        return reshape(losses, shape(logits)[:-1], scope) if logits.shape.rank != 2 else losses


def softmax_cross_entropy_v1(labels: Any, logits: Any, **options: Any) -> Tensor:
    """TensorFlow 1's first `softmax_cross_entropy_with_logits`: the labels get no gradient."""
    labels = stop_gradient(labels) if is_tensor(labels) else labels
    return softmax_cross_entropy_with_logits(labels, logits, **options)


def sparse_softmax_cross_entropy_with_logits(
    labels: Any, logits: Any, name: str | None = None
) -> Tensor:
    """`-log_softmax(logits)` at each label, which is the number of a class."""
    labels, logits = as_tensor(labels), as_tensor(logits)
    if not labels.shape.is_compatible_with(logits.shape.with_rank_at_least(1)[:-1]):
        raise ValueError(
            f"The labels must have the shape of the logits without their last axis, but the two "
            f"are {labels.shape} and {logits.shape}. For one-hot labels, use "
            "softmax_cross_entropy_with_logits."
        )
    if logits.shape.rank == 2:
        return SPARSE_CROSS_ENTROPY(logits, labels, name=name)[0]
    losses, _ = SPARSE_CROSS_ENTROPY(_as_matrix(logits), reshape(labels, [-1]))
    return reshape(losses, shape(labels), name)


def weighted_cross_entropy_with_logits(
    labels: Any, logits: Any, pos_weight: Any, name: str | None = None
) -> Tensor:
    """`sigmoid_cross_entropy_with_logits`, where positive labels count `pos_weight` times."""
    logits, labels = partners(logits, labels)
    if not logits.shape.is_compatible_with(labels.shape):
        raise ValueError(
            f"Logits and labels must have the same shape, got {logits.shape} and {labels.shape}."
        )
    positives = multiply(labels, pos_weight) * softplus(-logits)
    return add(positives, (1 - labels) * softplus(logits), name or "logistic_loss")


def sigmoid_cross_entropy_with_logits(
    labels: Any = None, logits: Any = None, name: str | None = None
) -> Tensor:
    """The loss of each logit as a yes-or-no prediction of its label, which is from 0 to 1."""
    return weighted_cross_entropy_with_logits(labels, logits, 1, name)


def l2_loss(t: Any, name: str | None = None) -> Tensor:
    """Half the sum of the squares."""
    x = as_tensor(t)
    return multiply(reduce_sum(x * x), 0.5, name or "L2Loss")


def _in_top_k(scores: np.ndarray, targets: np.ndarray, k: np.ndarray) -> np.ndarray:
    if scores.ndim != 2 or targets.shape != scores.shape[:1]:
        raise ValueError(f"Targets of the shape {targets.shape} do not fit {scores.shape}.")
    known = (targets >= 0) & (targets < scores.shape[1])
    own = scores[np.arange(len(scores)), targets * known]
    return known & np.isfinite(scores).all(1) & ((scores > own[:, None]).sum(1) < k)


IN_TOP_K = PureOp(
    "InTopKV2",
    "float32 T T",
    _in_top_k,
    lambda scores, targets, k: TensorSpec(
        scores.shape.with_rank(2)[:1].merge_with(targets.shape), dtypes.bool
    ),
    allowed={"T": dtypes.INDICES},
)


def in_top_k(targets: Any, predictions: Any, k: Any, name: str | None = None) -> Tensor:
    """Whether each target is among the `k` best classes of its row. All that tie count."""
    return IN_TOP_K(predictions, as_tensor(targets), k, name=name or "in_top_k")
