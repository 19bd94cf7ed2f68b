"""What the hand-offs share: an iterator whose arrays go through one conversion."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import nest
from ...engine.core import structure
from ...engine.elements import dense_spec
from ...engine.spec import NoneTensorSpec, TensorSpec
from ..core.chunk import Row
from ..core.node import Node
from ..iterator import RowIterator


class ConvertingIterator(RowIterator):
    def __init__(self, node: Node, convert: Callable[[np.ndarray], Any], epoch: int | None = None):
        super().__init__(node, epoch=epoch)
        self._convert = convert

    def __next__(self) -> Any:
        try:
            row = super().__next__()
        except Exception:
            del self  # As in `Iterator`, an error must not keep it alive.
            raise
        return self._converter(row)

    next = __next__

    @functools.cached_property
    def _converter(self) -> Callable[[Row], Any]:
        spec = self._node.spec
        for leaf, path in zip(nest.flatten(spec), nest.paths(spec)):
            if not isinstance(dense_spec(leaf), TensorSpec | NoneTensorSpec):
                raise TypeError(
                    f"Only dense tensors can be handed over, and the element{path} is {leaf}. "
                    "Use padded_batch, or to_tensor() or sparse.to_dense in a map."
                )
        slices = iter(structure.component_slices(spec))
        convert = self._convert

        def leaf_builder(_: Any) -> Callable[[Row], Any]:
            _, where = next(slices)
            return lambda row: convert(row[where.start]) if row[where] else None

        return nest.packer(spec, leaf_builder)
