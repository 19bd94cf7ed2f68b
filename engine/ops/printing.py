"""Tensors as TensorFlow's text, and the ops that print them."""

import builtins
import itertools
import os
import pprint
import sys
from typing import Any

import numpy as np

from .. import nest
from ..core.graph import building, current_graph
from ..core.op import Op, as_tensor
from ..core.tensor import Operand, Tensor
from ..spec import CompositeTensor
from .basics import identity


def _shown(scalar: np.ndarray) -> bytes:
    value = scalar.item()
    if isinstance(value, bytes):
        return b'"%s"' % repr(b"\"'" + value)[5:-1].encode().replace(b'"', b'\\"')
    if isinstance(value, complex):
        return b"(%g,%g)" % (value.real, value.imag)
    if not isinstance(value, float):
        return b"%d" % value
    usual, exact = (6, 9) if scalar.itemsize < 8 else (15, 17)
    short = b"%.*g" % (usual, value)
    return short if scalar.dtype.type(short) == scalar else b"%.*g" % (exact, value)


def summary(array: np.ndarray, edge: int, depth: int = 1) -> bytes:
    """`array` as TensorFlow prints it: `edge` values at each end of an axis, or all for -1."""
    if not array.ndim:
        return _shown(array)
    rows = list(range(len(array)))
    shown = [*rows[:edge], None, *rows[-edge:]] if 0 < 2 * edge < len(rows) else rows
    gap = b"\n" * (array.ndim - 1) + b" " * depth if array.ndim > 1 else b" "
    parts = [b"..." if row is None else summary(array[row, ...], edge, depth + 1) for row in shown]
    return b"[" + gap.join(parts) + b"]"


def plain_summary(array: np.ndarray, edge: int) -> str:
    """`summary`, where a scalar string has no quotes."""
    is_text = array.dtype == object and not array.ndim
    return (array.item() if is_text else summary(array, edge)).decode(errors="backslashreplace")


def _print(
    *arrays: np.ndarray, pieces: list[str], summarize: int, stream: Any, is_alone: bool
) -> list[Any]:
    if is_alone:
        values = [plain_summary(array, summarize) for array in arrays]
    else:
        values = [summary(array, summarize).decode(errors="backslashreplace") for array in arrays]
    text = "".join(itertools.chain(*zip(pieces, [*values, ""])))
    if isinstance(stream, str):
        with open(stream.removeprefix("file://"), "a", encoding="utf-8") as file:
            file.write(text)
    else:
        builtins.print(text, end="", file=stream or sys.stderr, flush=True)
    return []


PRINT = Op("PrintValues", "_*", _print, lambda *inputs, **attrs: [], stateful=True)


class _Gap:
    """Marks the place of a tensor in the text."""

    mark = os.urandom(4).hex()

    def __repr__(self) -> str:
        return self.mark


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Any:
    """Prints tensors and Python values each time that it runs, by default to standard error.

    `output_stream` is an open file or "file://path". `summarize` is how many values are shown at
    each end of an axis, and -1 shows them all.
    """
    if isinstance(output_stream, str) and not output_stream.startswith("file://"):
        raise ValueError(f"Expected an open file or 'file://path', got {output_stream!r}.")
    tensors = []

    def marked(value: Any) -> Any:
        if isinstance(value, CompositeTensor):
            parts = value._type_spec._to_components(value)
            return {type(value).__name__: [marked(part) for part in parts]}
        if not isinstance(value, Operand):
            return value
        tensors.append(value)
        return _Gap()

    items = [nest.map_structure(marked, item) for item in inputs]
    text = sep.join(item if isinstance(item, str) else pprint.pformat(item) for item in items)
    pieces = (text + end).split(_Gap.mark)
    options = {"summarize": summarize, "stream": output_stream, "is_alone": text == _Gap.mark}
    return PRINT(*tensors, pieces=pieces, name=name, **options)


def print_v1(
    input_: Any,
    data: Any,
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """TensorFlow 1's `Print`: passes `input_` on, and prints `data` on the way."""
    x, calls = as_tensor(input_), itertools.count()

    class FirstLines:
        def write(self, text: str) -> None:
            if text and (first_n is None or first_n < 0 or next(calls) < first_n):
                sys.stderr.write(text)

        flush = staticmethod(lambda: sys.stderr.flush())

    with building(current_graph([x, *data])):
        options: dict[str, Any] = {"output_stream": FirstLines(), "summarize": summarize or 3}
        node = print(message or "", *map(as_tensor, data), sep="", **options)
        if node is None:
            return x
        with node.graph.control_dependencies([node]):
            return identity(x, name or "Print")
