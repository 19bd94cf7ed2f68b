"""Tensors of a graph, eager tensors, and the operators that they share."""

from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from ..dtypes import DType
from ..shapes import TensorShape
from ..spec import TensorSpec, TypeSpec
from ._exporting import Exporter
from .values import dtype_of, read_only

# The functions behind Python's operators, by the names in the `operator` module. The ops fill
# this table, so that tensors need not import them.
OPERATORS: dict[str, Callable[..., Any]] = {}


class NeedsValueError(TypeError):
    """Python asked a graph tensor for a value that exists only when the graph runs."""


def _forward(name: str) -> Callable[..., Any]:
    return lambda *operands: OPERATORS[name](*operands)


def _both_ways(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _forward(name), lambda right, left: OPERATORS[name](left, right)


class Operand:
    """Whatever Python's operators treat as a tensor."""

    __slots__ = ()
    __array_priority__ = 100  # So `array + tensor` comes to `__radd__`.

    def _as_tensor(self) -> "Tensor":
        raise NotImplementedError

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("sub")
    __mul__, __rmul__ = _both_ways("mul")
    __truediv__, __rtruediv__ = _both_ways("truediv")
    __floordiv__, __rfloordiv__ = _both_ways("floordiv")
    __mod__, __rmod__ = _both_ways("mod")
    __pow__, __rpow__ = _both_ways("pow")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __rxor__ = _both_ways("xor")
    __lt__ = _forward("lt")
    __le__ = _forward("le")
    __gt__ = _forward("gt")
    __ge__ = _forward("ge")
    __neg__ = _forward("neg")
    __abs__ = _forward("abs")
    __invert__ = _forward("invert")
    __getitem__ = _forward("getitem")


class Tensor(Operand):
    """An output of a graph's node. It has a dtype and a static shape, and no value yet."""

    __slots__ = ("__weakref__", "_dtype", "_shape", "op", "value_index")

    def __init__(self, op: Any, value_index: int, spec: TensorSpec) -> None:
        self.op = op
        self.value_index = value_index
        self._dtype = spec.dtype
        self._shape = spec.shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def ndim(self) -> int | None:
        return self.shape.rank

    @property
    def graph(self) -> Any:
        return self.op.graph

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def _type_spec(self) -> TensorSpec:
        return TensorSpec(self.shape, self.dtype)

    def _as_tensor(self) -> "Tensor":
        return self

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Adds to what is known of the shape."""
        self._shape = self.shape.merge_with(shape)

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """The value in `session`, or in the default session."""
        return self.graph._run(self, feed_dict, session)

    def _no_value(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NeedsValueError(
            f"{self} has no value until its graph runs. Get one with Session.run, or use an op "
            "such as cond, where or numpy_function."
        )

    numpy: Callable[..., Any] = _no_value
    __array__: Callable[..., Any] = _no_value
    __index__: Callable[..., Any] = _no_value
    __float__: Callable[..., Any] = _no_value

    def __bool__(self) -> bool:
        return self.graph._decide(self)

    def __len__(self) -> int:
        if self.shape.rank == 0:
            raise TypeError("A scalar tensor has no length and cannot be iterated.")
        return self._no_value() if self.shape[0] is None else self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[row] for row in range(len(self)))

    # Outside traced functions tensors are keys of feeds, so they compare by identity.
    def __eq__(self, other: object) -> Any:
        return self._compared("eq", other) if self._compares_values else self is other

    def __ne__(self, other: object) -> Any:
        return self._compared("ne", other) if self._compares_values else self is not other

    __hash__ = object.__hash__

    @property
    def _compares_values(self) -> bool:
        return self.graph.building_function

    def _compared(self, name: str, other: object) -> Any:
        return name == "ne" if other is None else OPERATORS[name](self, other)

    def __repr__(self) -> str:
        return f"<tf.Tensor {self.name!r} shape={self.shape} dtype={self.dtype.name}>"

    def __str__(self) -> str:
        shape = f"shape={self.shape}, " if self.shape else ""
        return f'Tensor("{self.name}", {shape}dtype={self.dtype.name})'


class EagerTensor(Tensor, Exporter):
    """A tensor with its value. It is immutable, and `numpy()` gives a copy."""

    __slots__ = ("_array",)
    _compares_values = True

    def __init__(self, array: np.ndarray) -> None:
        self._array = array

    @property
    def dtype(self) -> DType:
        return dtype_of(self._array)

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._array.shape)

    def numpy(self) -> Any:
        """An array of the caller's own; for a scalar, a NumPy scalar or `bytes`."""
        return self._array.copy() if self._array.ndim else self._array[()]

    def _numpy(self) -> np.ndarray:
        """A read-only view. JAX programs call this to spare the copy."""
        return read_only(self._array)

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        return self.numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(read_only(self._array), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        # The receiver may write to what it gets, and this tensor must not change.
        return self._array.copy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()

    def __bool__(self) -> bool:
        return bool(self._array)

    def __index__(self) -> int:
        return self._array.__index__()

    def __int__(self) -> int:
        return int(self._array.item())

    def __float__(self) -> float:
        return float(self._array.item())

    def __iter__(self) -> Iterator["EagerTensor"]:
        return (EagerTensor(self._array[row, ...]) for row in range(len(self)))

    def __hash__(self) -> NoReturn:
        raise TypeError("A tensor's value is not hashable. Use tensor.numpy() as the key.")

    def __reduce__(self) -> tuple[Any, ...]:
        return EagerTensor, (self._array,)

    def __format__(self, format_spec: str) -> str:
        return format(self._array[()], format_spec)

    def __repr__(self) -> str:
        value = self._array[()]
        shown = str(value) if isinstance(value, np.generic) else repr(value)
        start = "\n" if "\n" in shown else ""
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={start}{shown}>"

    def __str__(self) -> str:
        shown = str(self._array[()])
        start = "\n" if "\n" in shown else ""
        return f"tf.Tensor({start}{shown}, shape={self.shape}, dtype={self.dtype.name})"


TypeSpec._tensor_type = Tensor


def is_symbolic(value: Any) -> bool:
    """Whether `value` is a tensor of a graph."""
    return type(value) is Tensor


def handle_of(value: Any) -> Any:
    """The tensor that stands for a variable, without reading it. Any other value as it is."""
    return getattr(value, "handle", value)
