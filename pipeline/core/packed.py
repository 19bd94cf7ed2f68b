"""Records on their way from a file to a parser, which never become Python objects.

Making and freeing a `bytes` for each small record would hold the GIL longer than all else does.
"""

from typing import Any

import numpy as np

from ...engine.core.function import Function

_PARSING_OP = "ParseExampleColumns"


class Packed:
    """A column of strings in one buffer. The last axis of `spans` is a start and an end."""

    def __init__(self, data: bytes, spans: np.ndarray) -> None:
        self.data = data
        self.spans = spans
        self.shape = spans.shape[:-1]
        self.ndim = len(self.shape)

    def reshape(self, *shape: int) -> "Packed":
        return Packed(self.data, self.spans.reshape(*shape, 2))

    def ravel(self) -> "Packed":
        return self.reshape(-1)

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, row: int) -> Any:
        spans = self.spans[row]
        return self.data[spans[0] : spans[1]] if self.ndim == 1 else Packed(self.data, spans)


def only_parses(function: Function) -> bool:
    """Whether all that a function does with its one argument is to parse it."""
    if len(function.parameters) != 1 or function.stateful:
        return False
    (record,) = function.parameters
    users = {node.type for node in function.plan.nodes if any(x is record for x in node.inputs)}
    return users == {_PARSING_OP} and not any(result is record for result in function.results)
