"""`rejection_resample`, which drops elements until their classes have the wanted shares."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import dtypes, ops, random
from ...engine.core.folding import constant_value
from ...engine.core.op import as_tensor
from ...engine.core.tensor import Tensor
from ..core.node import Node
from .filter import Filter
from .map import mapped, measured
from .scan import Scan, scanned

_NAME = "rejection_resample"
_PRIOR_COUNT = 10  # Of each class, so that the first few elements do not decide the estimate.


def resampled(
    source: Node, class_func: Callable[..., Any], target: Any, initial: Any, seed: Any
) -> Node:
    """Each element survives by how scarce its class is, and the scarcest class loses none."""
    target = _shares(target, "target_dist")

    def labelled(*parts: Any) -> tuple[Any, Any]:
        return class_func(*parts), parts[0] if len(parts) == 1 else parts

    def chance(label: Tensor, shares: Tensor) -> Tensor:
        scarcity = target / (shares + np.finfo(np.float32).tiny)
        return ops.gather(scarcity, label) / ops.reduce_max(scarcity)

    def estimating(counts: Tensor, pair: tuple[Any, Any]) -> tuple[Any, Any]:
        counts += ops.one_hot(pair[0], len(target), dtype=dtypes.int64)
        shares = ops.cast(counts / ops.reduce_sum(counts), dtypes.float32)
        return counts, (chance(pair[0], shares), pair)

    pairs = mapped(source, labelled, None, name=_NAME)
    rated: Node
    if initial is None:
        rated = scanned(Scan, pairs, np.full(len(target), _PRIOR_COUNT, np.int64), estimating)
    else:
        known = _shares(initial, "initial_dist")
        if not known.shape.is_compatible_with(target.shape):
            raise ValueError(
                f"target_dist has {len(target)} classes, but initial_dist has {len(known)}."
            )
        rated = mapped(pairs, lambda *pair: (chance(pair[0], known), pair), None, name=_NAME)
    drawn = measured(
        rated, lambda odds, _: random.uniform([], seed=seed) < odds, dtypes.bool, _NAME
    )
    return mapped(Filter(drawn), lambda _, pair: pair, None, name=_NAME)


def _shares(given: Any, name: str) -> Tensor:
    shares = ops.cast(as_tensor(given), dtypes.float32)
    values = constant_value(shares)
    is_valid = values is None or (np.all(values >= 0) and 0 < np.sum(values) < np.inf)
    if shares.shape.rank != 1 or not is_valid:
        raise ValueError(
            f"The {name} of {_NAME} needs a share for each class, none negative and not all 0: "
            f"got {given}."
        )
    return shares
