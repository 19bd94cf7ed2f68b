"""Applies the decoding of one item to the items of a sequence."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...engine import nest, ops
from ...engine.core import structure
from ...engine.core.chunked import run_chunk
from ...engine.core.columns import Column, Same, stack_rows
from ...engine.core.context import Context
from ...engine.core.function import Function
from ...engine.core.op import Op
from ...engine.core.tensor import NeedsValueError, is_symbolic
from ...engine.core.tracing import trace
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ...pipeline import Dataset


def _stacked(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return column
    if len(shapes := {row.shape for row in column}) > 1:
        raise InvalidArgumentError(
            f"The items of a sequence differ in shape, as {shapes.pop()} and {shapes.pop()} do, so "
            "they make no tensor. Read them with SkipDecoding(), or declare a Dataset feature."
        )
    return stack_rows(column)


def _map_rows(context: Context, *inputs: np.ndarray, function: Function) -> list[np.ndarray]:
    columns, captured = inputs[: len(function.parameters)], inputs[len(function.parameters) :]
    count = len(columns[0])
    if count == 0:
        return [
            np.empty([0, *(size or 0 for size in result.shape)], result.dtype.as_numpy_dtype)
            for result in function.results
        ]
    if function.stateful or function.seeds:
        rows = (
            function.plan.run([*(c[row, ...] for c in columns), *captured], context.iteration(row))
            for row in range(count)
        )
        return [_stacked(list(column)) for column in zip(*rows)]
    results = run_chunk(function.plan, [*columns, *map(Same, captured)], count, context)
    return [_stacked(column) for column in results]


_MAP_ROWS = Op(
    "MapRows",
    "_*",
    _map_rows,
    lambda first, *others, function: [
        TensorSpec.from_tensor(result)._batch(first.shape[0]) for result in function.results
    ],
    attrs={"function": None},
    contextual=True,
)


def map_rows(decode: Callable[[Any], Any], stored: Any) -> Any:
    """Decodes along the first dimension of a tensor, or of each tensor in a dict."""
    specs = nest.map_structure(lambda spec: spec._unbatch(), structure.spec_of(stored))
    columns = nest.flatten(stored)
    try:
        function = trace(
            decode, [specs], outer=columns[0].graph if is_symbolic(columns[0]) else None
        )
    except NeedsValueError:
        if is_symbolic(columns[0]):
            raise
        if not len(columns[0]):  # With no item to try, nothing tells the decoded dtype and shape.
            return stored
        items = [decode(nest.pack_sequence_as(stored, row)) for row in zip(*columns)]
        return nest.map_structure(lambda *leaves: ops.stack(leaves), *items)
    results = _MAP_ROWS(*columns, *function.captured, function=function)
    return nest.pack_sequence_as(function.output_spec, results)


def map_flat_values(decode: Callable[[Any], Any], stored: Any) -> Any:
    """Decodes the innermost items of a ragged tensor, or of a dict of them with the same rows."""
    decoded = decode(nest.map_structure(lambda leaf: leaf.flat_values, stored))
    return nest.map_structure(nest.flatten(stored)[0].with_flat_values, decoded)


def as_dataset(decode: Callable[[Any], Any], stored: Any) -> Any:
    """A dataset of the rows, each decoded when it is reached."""
    return Dataset.from_tensor_slices(stored).map(decode)
