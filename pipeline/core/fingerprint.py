"""The identity of the elements that a node gives, as far as it is known before they are read."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Self

from ...engine.core.digest import Digester, Named, UnhashableError
from .description import Description
from .node import Node
from .seeds import Seed


class NodeDigester(Digester):
    def __init__(self, *, lenient: bool = False) -> None:
        super().__init__(lenient=lenient)
        self.nodes: list[Node] = []
        """All that it has met, also inside functions."""

    def _parts(self, value: Any) -> Iterable[Any]:
        if isinstance(value, Seed):  # An unseeded stage may draw anything.
            return self._number(value), value.given, value.value if value.reproducible else None
        if not isinstance(value, Description):
            return super()._parts(value)
        fields = value.__getstate__()
        for where_it_was_made in "origin", "site":
            fields.pop(where_it_was_made, None)
        fields.pop("processes", None)  # Its pickle differs from run to run.
        if not isinstance(value, Node):
            return type(value), fields
        self.nodes.append(value)
        return type(value), Named(str(value), fields)


@dataclasses.dataclass(frozen=True, eq=False)
class Fingerprint:
    """The stages, plans and Python code of a pipeline at one moment."""

    digest: bytes
    nodes: list[Node]
    """Also those inside its functions."""
    has_key: bool

    @classmethod
    def of(cls, node: Node, key: Any) -> Self:
        """`key` stands for whatever cannot be hashed."""
        digester = NodeDigester(lenient=key is not None)
        try:
            digest = digester(node) + NodeDigester()(key)
        except UnhashableError as error:
            place = " in ".join([*error.names[:-1][:3], *error.names[-1:]]) or "the key"
            raise TypeError(
                f"A file cache must know all that decides its elements, but cannot hash {error}: "
                f"see {place}. Pass a key to stand for it, as in cache(filename, key='v1'), and "
                "change the key whenever that would give other elements."
            ) from None
        return cls(digest, digester.nodes, key is not None)

    def complete(self, nodes: Iterable[Node], fed: Any) -> tuple[str, list[Node]]:
        """With what a graph has fed, and the sources as they now are. Also gives all the nodes."""
        digester = NodeDigester(lenient=self.has_key)
        values = digester(fed)
        met = dict.fromkeys([*self.nodes, *nodes, *digester.nodes])
        bound = [node for node in met if not node.tensors]
        sources = [
            (node.signature(), node.contents()) for node in bound if hasattr(node, "contents")
        ]
        return digester((self.digest, values, sources)).hex(), bound
