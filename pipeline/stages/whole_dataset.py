"""The ops that read a whole dataset, eagerly or inside a graph."""

from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core import structure
from ...engine.core.graph import executing_eagerly
from ...engine.core.op import Op
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ..core.binding import as_variant
from ..core.lazy import Cursor
from ..core.node import ENDLESS, Node
from ..core.run import Run
from ..core.seeds import take_epoch
from ..executor.executor import inline_run
from .cache_file import adopt_seeds
from .function import learn_specs
from .randomness import refuse_leaking_split

INFINITE_CARDINALITY, UNKNOWN_CARDINALITY = -1, -2


def _single_element(key: np.ndarray, variant: np.ndarray, *, spec: Any) -> list[np.ndarray]:
    node = variant.item()
    adopt_seeds(node)
    return _only_row(node, inline_run(node).nested(node, int(key), 0))


def _only_row(node: Node, run: Run) -> list[np.ndarray]:
    learn_specs(node)
    first = Cursor(run.stream(node)).take(2)
    for row in first.read(np.arange(1)).rows() if first.size else ():
        if isinstance(row, Exception):
            raise row
        if first.size == 1:
            return list(row)
    raise InvalidArgumentError(
        f"get_single_element needs exactly one element, but the dataset has "
        f"{'more' if first.size else 'none'}. Use take(1), or batch them first."
    )


_SINGLE_ELEMENT = Op(
    "DatasetToSingleElement",
    "variant",
    _single_element,
    lambda variant, *, spec: structure.component_specs(spec),
    random=True,
)


def single_element(node: Node) -> Any:
    if node.tensors or not executing_eagerly():
        tensors = _SINGLE_ELEMENT(as_variant(node), spec=node.spec)
        return structure.from_components(node.spec, tensors)
    refuse_leaking_split(node)
    adopt_seeds(node)
    row = _only_row(node, inline_run(node, take_epoch(node)))
    return structure.builder(node.spec, plain=False)(row)


def _cardinality(variant: np.ndarray) -> np.ndarray:
    length = variant.item().length()
    special = {None: UNKNOWN_CARDINALITY, ENDLESS: INFINITE_CARDINALITY}
    return np.array(special.get(length, length), np.int64)


CARDINALITY = Op(
    "DatasetCardinality", "variant", _cardinality, lambda _: TensorSpec((), dtypes.int64)
)
