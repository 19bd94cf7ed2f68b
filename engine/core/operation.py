"""A node of a graph, and its form in a GraphDef."""

from collections.abc import Mapping, Sequence
from typing import Any

from .. import dtypes
from ..errors import did_you_mean
from ..spec import TensorSpec
from . import attributes
from .origin import user_line
from .protos import NodeDef
from .tensor import Tensor


class Operation:
    """A node: one op with its inputs and attributes."""

    device = ""
    _notes: Mapping[str, Any] = {}  # Attributes that only a GraphDef shows.

    def __init__(
        self,
        graph: Any,
        definition: Any,
        name: str,
        inputs: Sequence[Tensor],
        attrs: dict[str, Any],
        specs: TensorSpec | Sequence[TensorSpec],
        control_inputs: Sequence["Operation"],
    ) -> None:
        self.graph = graph
        self.name = name
        self.type: str = definition.name
        self.inputs = tuple(inputs)
        self.control_inputs = list(control_inputs)
        self._definition = definition  # The `Op` record.
        self._attrs = attrs
        self._index = len(graph._nodes)  # Inputs always come earlier.
        self._origin = user_line()
        self._gives_list = not isinstance(specs, TensorSpec)
        listed = [specs] if isinstance(specs, TensorSpec) else specs
        self.outputs = [Tensor(self, index, spec) for index, spec in enumerate(listed)]

    def output(self, index: int) -> Tensor:
        """One of `outputs`."""
        if not 0 <= index < len(self.outputs):
            raise IndexError(
                f"There is no output {index} among the {len(self.outputs)} of {self._describe()}."
            )
        return self.outputs[index]

    def values(self) -> tuple[Tensor, ...]:
        """`outputs`, as a tuple."""
        return tuple(self.outputs)

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Runs this node in `session`, or in the default session."""
        self.graph._run(self, feed_dict, session)

    def get_attr(self, name: str) -> Any:
        """An attribute as a GraphDef has it: text is `bytes`, and a tensor or shape a message."""
        stored = self._stored_attrs()
        if name not in stored:
            raise ValueError(
                f"There is no attribute {name!r} on {self._describe()}.{did_you_mean(name, stored)}"
            )
        attr = attributes.encode(stored[name])
        field = attr.WhichOneof("value")
        if field == "placeholder":
            return stored[name]
        return getattr(attr, field) if field in ("tensor", "shape") else attributes.decode(attr)

    @property
    def node_def(self) -> Any:
        """This node as a NodeDef message."""
        inputs = [tensor.name.removesuffix(":0") for tensor in self.inputs]
        inputs += [f"^{node.name}" for node in self.control_inputs]
        attrs = {key: attributes.encode(value) for key, value in self._stored_attrs().items()}
        return NodeDef(name=self.name, op=self.type, input=inputs, attr=attrs)

    def _stored_attrs(self) -> dict[str, Any]:
        """The kernel's public attributes, and those that follow from the inputs."""
        op = self._definition
        words = op.input_words(len(self.inputs))
        stored: dict[str, Any] = {
            word: tensor.dtype
            for word, tensor in zip(words, self.inputs)
            if word != "_" and word not in dtypes.__all__
        }
        for word in op.signature.split():
            if word == "_*":
                start = op.signature.split().index(word)
                count = len(words) - len(op.signature.split()) + 1
                stored["T"] = [tensor.dtype for tensor in self.inputs[start : start + count]]
            elif word.endswith("*"):
                stored["N"] = words.count(word[:-1])
        stored |= {key: value for key, value in self._attrs.items() if key[0] != "_"}
        stored |= self._notes
        if op.random:
            # TensorFlow's seeds are signed, and it takes (0, 0) for no seed, as Feedline does.
            stored["seed"], stored["seed2"] = ((s + 2**63) % 2**64 - 2**63 for s in stored["seed"])
        return {key: value for key, value in stored.items() if value is not None}

    def _describe(self) -> str:
        return f"node {self.name!r} ({self.type}), made at {self._origin}"

    def __repr__(self) -> str:
        return f"<tf.Operation {self.name!r} type={self.type}>"

    def __str__(self) -> str:
        return str(self.node_def)
