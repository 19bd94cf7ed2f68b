"""Makes the ops that treat each value alone, from a kernel and a derivative."""

from collections.abc import Callable, Collection
from typing import Any, Protocol

from ..core.op import Op, PureOp
from ..core.overloads import overloaded
from ..core.tensor import Tensor
from ..dtypes import DType
from ..spec import TensorSpec
from .rules import broadcast_shape
from .vectors import each_value

# The ops whose gradient rules answer in the shape of the result. `gradients` undoes broadcasting.
BROADCASTING: set[str] = set()


class Unary(Protocol):
    def __call__(self, x: Any, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    def __call__(self, x: Any, y: Any, name: str | None = None) -> Tensor: ...


def pointwise(
    name: str,
    signature: str,
    kernel: Callable[..., Any],
    allowed: Collection[DType] = (),
    derivative: Callable[..., Any] | None = None,
    *,
    gives: DType | None = None,
    **options: Any,
) -> Op:
    """`derivative(grad, *inputs, result)` gives the gradient of the input, or a list of them."""

    def infer(*inputs: Tensor, **attrs: Any) -> TensorSpec:
        return TensorSpec(broadcast_shape(*[x.shape for x in inputs]), gives or inputs[-1].dtype)

    def gradient(node: Any, grad: Tensor) -> list[Tensor | None]:
        assert derivative is not None
        grads = derivative(grad, *node.inputs, node.outputs[0], **node._attrs)
        return grads if isinstance(grads, list) else [grads]

    if " " in signature:
        BROADCASTING.add(name)
    options.setdefault("chunk", each_value(kernel))
    options.update(allowed={"T": allowed}, gradient=derivative and gradient)
    return PureOp(name, signature, kernel, infer, **options)


def flat(grad: Tensor, *values: Tensor) -> list[None]:
    """The derivative of a step function."""
    return [None] * (len(values) - 1)


def unary(name: str, doc: str, *rules: Any, signature: str = "T", **options: Any) -> Unary:
    """The function that calls a new op of one input. `rules` are those of `pointwise`."""
    op = pointwise(name, signature, *rules, **options)

    def function(x: Any, name: str | None = None) -> Tensor:
        return op(x, name=name)

    function.__doc__, function.__name__, function.__qualname__ = doc, name, name
    return overloaded("first_values")(function)


def binary(name: str, doc: str, *rules: Any, signature: str = "T T", **options: Any) -> Binary:
    """The function that calls a new op of two inputs, which broadcast."""
    op = pointwise(name, signature, *rules, **options)

    def function(x: Any, y: Any, name: str | None = None) -> Tensor:
        return op(x, y, name=name)

    function.__doc__, function.__name__, function.__qualname__ = doc, name, name
    return overloaded("each_value")(function)
