"""The op record, and how calling one either runs its kernel or adds a node."""

import dataclasses
import functools
import importlib
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .. import dtypes, nest
from ..dtypes import DType, as_dtype
from ..errors import InvalidArgumentError
from ..spec import CompositeTensor, TensorSpec
from .context import eager
from .graph import Graph, Operation, current_graph
from .origin import user_line
from .tensor import EagerTensor, NeedsValueError, Operand, Tensor, is_symbolic
from .values import as_result, dtype_of, read_only, to_array

OPS: dict[str, "Op"] = {}
_MODULES: dict[str, str] = {}  # What another process must import to unpickle an op.

# What NumPy raises on a bad argument. From a pure kernel, these become InvalidArgumentError.
ARGUMENT_ERRORS = (ValueError, IndexError, TypeError, ArithmeticError)


class NotDenseError(TypeError):
    """A ragged or sparse tensor came where only a dense one serves."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Op:
    """All that there is to know of one op. Making the record registers it.

    Attributes:
        name: Its type in a GraphDef.
        signature: A word for each input: a dtype's name, `_` for any dtype, or the name of a type
            attribute such as `T`. Inputs with one attribute share a dtype, which plain values take
            from their partners. One word may end in `*`, and then stands for any number of inputs.
        kernel: `kernel(*arrays, **attrs)` gives an array, or a list where `infer` gives a list.
            It never writes to its inputs.
        infer: `infer(*tensors, **attrs)` gives a TensorSpec or a list of them, and raises
            ValueError for shapes that cannot work. An op with no outputs gives `[]`.
        attrs: The attributes that the kernel takes, with their defaults.
        allowed: The dtypes that a type attribute may have.
        gradient: `gradient(node, *output_gradients)` gives a tensor or None for each input.
        chunk: The kernel over many elements at once; see `chunked`.
        takes_strings: The chunk rule takes a `Strings` column. Any other gets an object array.
        takes_hold: The chunk rule runs plans of its own, and takes `hold=` to pass on to them.
        fold: `fold(*tensors, **attrs)` gives what is known of the result while the graph is built;
            see `folding`.
        stateful: The kernel reads or changes state, or calls the user's Python.
        random: The caller passes `seed=`, and the kernel takes a uint64 key before its inputs.
        contextual: The kernel takes the run's `Context` before its inputs.
    """

    name: str
    signature: str
    kernel: Callable[..., Any]
    infer: Callable[..., Any]
    _: dataclasses.KW_ONLY
    attrs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    allowed: Mapping[str, Collection[DType]] = dataclasses.field(default_factory=dict)
    gradient: Callable[..., Sequence[Any]] | None = None
    chunk: Callable[..., Any] | None = None
    takes_strings: bool = False
    takes_hold: bool = False
    fold: Callable[..., Any] | None = None
    stateful: bool = False
    random: bool = False
    contextual: bool = False
    pure: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if OPS.setdefault(self.name, self) is not self:
            raise ValueError(f"There is already an op named {self.name!r}.")
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_name != "<module>":
            frame = frame.f_back
        _MODULES[self.name] = frame.f_globals["__name__"]

    def __reduce__(self) -> tuple[Any, ...]:
        return _op_named, (self.name, _MODULES[self.name])

    def __call__(self, *inputs: Any, name: str | None = None, **attrs: Any) -> Any:
        """A tensor or a list of tensors. With no outputs: the node, or None when eager."""
        operands = [_gathered(value) for value in inputs]
        graph = current_graph(operands)
        if self.attrs:
            attrs = {**self.attrs, **attrs}
        if graph is None:
            return self._run(self._converted(operands, InvalidArgumentError), attrs)
        node = self.add_node(graph, self._converted(operands, TypeError), attrs, name)
        return (list(node.outputs) or node) if node._gives_list else node.outputs[0]

    def input_words(self, count: int) -> tuple[str, ...]:
        """The signature's word for each of `count` inputs."""
        return _expand(self.name, self.signature, count)

    def add_node(
        self, graph: Graph, inputs: Sequence[Tensor], attrs: dict[str, Any], name: str | None
    ) -> Operation:
        """Adds a node with converted inputs. A random op's `seed` may already be `Seeds`."""
        return graph._call(self, lambda: self._new_node(graph, inputs, attrs, name or self.name))

    def _new_node(
        self, graph: Graph, inputs: Sequence[Tensor], attrs: dict[str, Any], name: str
    ) -> Operation:
        try:
            specs = self.infer(*inputs, **_without_seed(self, attrs))
        except ValueError as error:
            shapes = ", ".join(str(tensor.shape) for tensor in inputs)
            place = f"node {name!r} ({self.name}) on the shapes {shapes}, made at {user_line()}"
            error.args = (f"{error}\n  in {place}",)
            raise
        if self.random and not isinstance(attrs.get("seed"), tuple):
            attrs = {**attrs, "seed": graph._seeds(attrs.get("seed"))}
        own = [graph._own(x) if is_symbolic(x) else _add_constant(graph, x) for x in inputs]
        return graph._add(self, own, attrs, specs, name)

    def _converted(self, operands: list[Any], error: type[Exception]) -> list[Tensor]:
        words = self.input_words(len(operands))
        shared = {w: x.dtype for w, x in zip(words[::-1], operands[::-1]) if isinstance(x, Tensor)}
        tensors = []
        for index, (word, operand) in enumerate(zip(words, operands)):
            wanted = None if word == "_" else _FIXED_DTYPES.get(word) or shared.get(word)
            if not isinstance(operand, Tensor):
                operand = EagerTensor(to_array(operand, wanted, copy=True, implied=True))
            dtype = shared[word] = operand.dtype
            allowed = self.allowed.get(word)
            if (wanted and dtype is not wanted) or (allowed and dtype not in allowed):
                choices = [wanted] if wanted and dtype is not wanted else allowed or ()
                raise error(
                    f"Input {index} of {self.name} is {dtype.name}, but must be "
                    f"{' or '.join(sorted(choice.name for choice in choices))}. "
                    "Convert it with cast."
                    + (
                        f"\n  It comes from {operand.op._describe()}"
                        if is_symbolic(operand)
                        else ""
                    )
                )
            tensors.append(operand)
        return tensors

    def _run(self, inputs: list[Any], attrs: dict[str, Any]) -> Any:
        arguments = [tensor._array for tensor in inputs]
        if self.random:
            context = eager.context
            arguments.insert(0, context.key(context.eager_seeds(attrs.get("seed"))))
        elif self.contextual:
            arguments.insert(0, eager.context)
        try:
            with np.errstate(all="ignore"):
                result = self.kernel(*arguments, **_without_seed(self, attrs))
        except ARGUMENT_ERRORS as error:
            if self.stateful:
                raise
            raise InvalidArgumentError(f"{self.name}: {error}") from error
        if isinstance(result, list | tuple):
            return [EagerTensor(as_result(part)) for part in result] or None
        return EagerTensor(as_result(result))


class PureOp(Op):
    """An op whose inputs and attributes alone decide its result, within one session.

    No other op is ever computed ahead of a run, or merged with its like.
    """

    pure = True


def _op_named(name: str, module: str) -> Op:
    importlib.import_module(module)
    return OPS[name]


_FIXED_DTYPES = {name: getattr(dtypes, name) for name in dtypes.__all__ if name.islower()}


@functools.lru_cache(maxsize=4096)
def _expand(name: str, signature: str, count: int) -> tuple[str, ...]:
    words = signature.split()
    expanded = tuple(
        word.rstrip("*")
        for word in words
        for _ in range(count - len(words) + 1 if word.endswith("*") else 1)
    )
    if len(expanded) != count:
        raise TypeError(f"{name} takes {len(words)} inputs, got {count}.")
    return expanded


def _without_seed(op: Op, attrs: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attrs.items() if key != "seed"} if op.random else attrs


def kernel_attrs(node: Operation) -> dict[str, Any]:
    """The attributes of `node` that its kernel takes."""
    return _without_seed(node._definition, node._attrs)


CONST = PureOp(
    "Const",
    "",
    lambda *, value, dtype: value,
    lambda *, value, dtype: TensorSpec(value.shape, dtype),
    attrs={"value": None, "dtype": None},
)


def _unfed(*, dtype: DType, shape: Any) -> None:
    raise InvalidArgumentError(
        f"You must feed a value for this placeholder, with dtype {dtype.name} and shape {shape}. "
        "Pass it in feed_dict."
    )


PLACEHOLDER = Op(
    "Placeholder",
    "",
    _unfed,
    lambda *, dtype, shape: TensorSpec(shape, dtype),
    attrs={"dtype": None, "shape": None},
    fold=lambda **attrs: None,
)


def _add_constant(graph: Graph, tensor: Any) -> Tensor:
    attrs = {"value": read_only(tensor._array), "dtype": dtype_of(tensor._array)}
    return graph._add(CONST, (), attrs, tensor._type_spec, "Const").outputs[0]


def _gathered(value: Any) -> Any:
    """`value` as a tensor if it is or holds one. Plain values wait for their partner's dtype."""
    if isinstance(value, Operand):
        return value._as_tensor()
    if isinstance(value, list | tuple) and _holds_tensor(value):
        return OPS["Pack"](*value)
    if isinstance(value, CompositeTensor):
        raise NotDenseError(
            f"Expected a dense tensor, got a {type(value).__name__}. Make it dense with "
            "to_tensor() or sparse.to_dense, or use ragged.map_flat_values."
        )
    return value


def _holds_tensor(values: Sequence[Any]) -> bool:
    kinds = set(map(type, values))  # Long lists of numbers pass at the speed of C.
    if any(issubclass(kind, Operand | CompositeTensor) for kind in kinds):
        return True
    nested = any(issubclass(kind, list | tuple) for kind in kinds)
    return nested and any(nest.is_nested(row) and _holds_tensor(row) for row in values)


def _cast_if_tensor(value: Any, dtype: DType) -> Any:
    """As in TensorFlow, the tensors in a list take the dtype that is asked of the list."""
    value = _gathered(value)
    differs = isinstance(value, Tensor) and value.dtype is not dtype
    return OPS["Cast"](value, DstT=dtype) if differs else value


def as_tensor(value: Any, dtype: Any = None, dtype_hint: Any = None) -> Tensor:
    """`value` as a tensor. A plain value stays eager, even while a graph is being built."""
    wanted = None if dtype is None else as_dtype(dtype)
    if wanted is not None and isinstance(value, list | tuple) and _holds_tensor(value):
        value = nest.map_structure(functools.partial(_cast_if_tensor, dtype=wanted), value)
    value = _gathered(value)
    if isinstance(value, Tensor):
        if wanted is not None and value.dtype is not wanted:
            raise ValueError(
                f"Expected a tensor of dtype {wanted.name}, got one of {value.dtype.name}. "
                "Convert it with cast."
            )
        return value
    if wanted is None and dtype_hint is not None:
        try:
            return EagerTensor(to_array(value, as_dtype(dtype_hint), copy=True, implied=True))
        except NeedsValueError:
            raise
        except TypeError:
            pass
    return EagerTensor(to_array(value, wanted, copy=True))


def convert_to_tensor(
    value: Any, dtype: Any = None, dtype_hint: Any = None, name: str | None = None
) -> Tensor:
    """`value` as a tensor: eager, or a constant of the graph that is being built."""
    tensor = as_tensor(value, dtype, dtype_hint)
    graph = current_graph()
    if graph is None or is_symbolic(tensor):
        return tensor
    attrs = {"value": read_only(np.asarray(tensor)), "dtype": tensor.dtype}
    return CONST.add_node(graph, (), attrs, name).outputs[0]
