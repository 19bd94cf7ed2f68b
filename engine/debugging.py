"""Assertions, as in `tf.debugging`. Each raises at once when eager, and is a node in a graph."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from . import dtypes, ops
from .core.chunked import on_dense
from .core.folding import constant_value
from .core.graph import building, control_dependencies, current_graph, name_scope
from .core.op import PureOp, as_tensor
from .core.tensor import Tensor, is_symbolic
from .errors import InvalidArgumentError
from .ops.arithmetic import partners
from .ops.effects import ASSERT
from .ops.rules import like_first

__all__ = [
    "Assert",
    "assert_all_finite",
    "assert_equal",
    "assert_greater",
    "assert_greater_equal",
    "assert_integer",
    "assert_less",
    "assert_less_equal",
    "assert_near",
    "assert_negative",
    "assert_non_negative",
    "assert_non_positive",
    "assert_none_equal",
    "assert_positive",
    "assert_rank",
    "assert_rank_at_least",
    "assert_scalar",
    "assert_shapes",
    "assert_type",
    "check_numerics",
]


def Assert(
    condition: Any, data: Sequence[Any], summarize: int | None = None, name: str | None = None
) -> Any:
    """Raises InvalidArgumentError unless `condition` holds. The message shows `data`."""
    try:
        return _assert(condition, data, summarize, name)
    except InvalidArgumentError as error:
        if not error.message.startswith("assertion failed"):
            raise
    # Programs match TensorFlow's eager wording, which is not that of its graphs.
    shown = "\n".join(_first_values(np.asarray(as_tensor(x)), summarize or 3) for x in data or ())
    claim = str(condition)
    if isinstance(condition, Tensor):
        claim = "tf.Tensor(False, shape=(), dtype=bool)"
    raise InvalidArgumentError(f"Expected '{claim}' to be true. Summarized data: {shown}")


def _first_values(array: np.ndarray, count: int) -> str:
    values = [str(value) for value in array.ravel()[: None if count < 0 else count]]
    return ", ".join(values + ["..."] * (len(values) < array.size))


def _assert(condition: Any, data: Sequence[Any], summarize: int | None, name: str | None) -> Any:
    return ASSERT(condition, *(data or [""]), summarize=summarize or 3, name=name)


def _check(
    holds: Callable[..., Tensor],
    claim: str,
    values: dict[str, Tensor],
    message: Any,
    summarize: int | None,
    name: str,
    data: Any = None,
) -> Any:
    """As in TensorFlow, a claim about constants fails while the graph is built."""
    if data is None:
        data = [] if message is None else [message]
        data.append(f"Condition {claim} did not hold element-wise:")
        for label, value in values.items():
            data += [f"{label} =", value]
    tensors = list(values.values())
    with name_scope(name, None, tensors) as scope:
        all_hold = ops.reduce_all(holds(*tensors))
        constants = [_constant(x) for x in [*tensors, *map(as_tensor, data)]]
        if (
            all(x is not None for x in constants)
            and (known := constant_value(all_hold)) is not None
        ):
            ASSERT.kernel(
                known, *constants[len(tensors) :], summarize=summarize or 3, escaped=False
            )
        return _assert(all_hold, data, summarize, scope or None)


def _constant(x: Tensor) -> Any:
    return constant_value(x) if not is_symbolic(x) or x.op.type == "Const" else None


class _Comparison(Protocol):
    def __call__(
        self,
        x: Any,
        y: Any,
        message: Any = None,
        summarize: int | None = None,
        name: str | None = None,
        data: Any = None,
    ) -> Any: ...


class _SignCheck(Protocol):
    def __call__(
        self,
        x: Any,
        message: Any = None,
        summarize: int | None = None,
        name: str | None = None,
        data: Any = None,
    ) -> Any: ...


def _named(function: Any, name: str, claim: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Asserts that `{claim}` everywhere. `data` replaces the usual message."
    return function


def _comparison(title: str, symbol: str, compare: Callable[..., Tensor]) -> _Comparison:
    def check(
        x: Any,
        y: Any,
        message: Any = None,
        summarize: Any = None,
        name: Any = None,
        data: Any = None,
    ) -> Any:
        values = dict(zip("xy", partners(x, y)))
        return _check(compare, f"x {symbol} y", values, message, summarize, name or title, data)

    return _named(check, title, f"x {symbol} y")


def _sign_check(title: str, symbol: str, compare: Callable[..., Tensor]) -> _SignCheck:
    def check(
        x: Any, message: Any = None, summarize: Any = None, name: Any = None, data: Any = None
    ) -> Any:
        claim, values = f"x {symbol} 0", {"x": as_tensor(x)}
        return _check(
            lambda x: compare(x, 0), claim, values, message, summarize, name or title, data
        )

    return _named(check, title, f"x {symbol} 0")


assert_equal = _comparison("assert_equal", "==", ops.equal)
_assert_none_equal = _comparison("assert_none_equal", "!=", ops.not_equal)
assert_less = _comparison("assert_less", "<", ops.less)
assert_less_equal = _comparison("assert_less_equal", "<=", ops.less_equal)
assert_greater = _comparison("assert_greater", ">", ops.greater)
assert_greater_equal = _comparison("assert_greater_equal", ">=", ops.greater_equal)
assert_positive = _sign_check("assert_positive", ">", ops.greater)
assert_negative = _sign_check("assert_negative", "<", ops.less)
assert_non_negative = _sign_check("assert_non_negative", ">=", ops.greater_equal)
assert_non_positive = _sign_check("assert_non_positive", "<=", ops.less_equal)


def assert_none_equal(
    x: Any, y: Any, summarize: Any = None, message: Any = None, name: Any = None, data: Any = None
) -> Any:
    """Asserts that `x != y` everywhere. As in TensorFlow, `summarize` comes first here."""
    return _assert_none_equal(x, y, message, summarize, name, data)


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    message: Any = None,
    summarize: int | None = None,
    name: str | None = None,
    data: Any = None,
) -> Any:
    """Asserts `|x - y| <= atol + rtol * |y|`. Both default to ten times the dtype's epsilon."""
    x, y = partners(x, y)
    rtol, atol = (10 * float(x.dtype._range().eps) if t is None else t for t in (rtol, atol))

    def is_near(x: Tensor, y: Tensor) -> Tensor:
        return abs(x - y) <= atol + rtol * abs(y)

    return _check(
        is_near, "x ~ y", {"x": x, "y": y}, message, summarize, name or "assert_near", data
    )


def _assert_rank(
    x: Any, rank: Any, at_least: bool, message: Any, name: str, data: Any, summarize: Any
) -> Any:
    x, claim = as_tensor(x), f"Tensor must have rank {'at least ' * at_least}"
    known = _constant(as_tensor(rank))
    with building(current_graph([x, rank])):
        if x.shape.rank is None or known is None:
            holds = (ops.greater_equal if at_least else ops.equal)(ops.rank(x), rank)
            data = data or [message or "", claim, rank, "Received shape:", ops.shape(x)]
            return _assert(holds, data, summarize or -1, name)
        if x.shape.rank < known or (x.shape.rank > known and not at_least):
            raise ValueError(f"{message or ''} {claim}{known}, but has shape {x.shape}.".lstrip())
        return ops.no_op(name)


def assert_rank(
    x: Any,
    rank: Any,
    message: Any = None,
    name: Any = None,
    data: Any = None,
    summarize: Any = None,
) -> Any:
    """Asserts that `x` has this rank. Where the static shape tells, it raises ValueError."""
    return _assert_rank(x, rank, False, message, name or "assert_rank", data, summarize)


def assert_rank_at_least(
    x: Any,
    rank: Any,
    message: Any = None,
    name: Any = None,
    data: Any = None,
    summarize: Any = None,
) -> Any:
    """Asserts that `x` has this rank or a higher one."""
    return _assert_rank(x, rank, True, message, name or "assert_rank_at_least", data, summarize)


def assert_shapes(
    shapes: Iterable[tuple[Any, Any]] | Mapping[Any, Any],
    data: Any = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> Any:
    """Asserts the shape of each tensor, as in `[(images, ("N", 28, 28)), (labels, ("N",))]`.

    A name stands for one size wherever it occurs, and None or "." for any size. A leading `...` or
    "*" stands for any number of axes. A scalar counts as a vector of one value. Where the static
    shapes tell, it raises ValueError.
    """
    given = shapes.items() if isinstance(shapes, Mapping) else shapes
    pairs = [(as_tensor(x), tuple(pattern)) for x, pattern in given if pattern is not None]
    named: dict[Any, Any] = {}
    checks = []
    with name_scope(name, "assert_shapes", [x for x, _ in pairs]):
        for x, pattern in pairs:
            claim = f"{message or ''} Expected the shape {pattern}".lstrip()
            ranked, sizes = _sizes_for(x, pattern, claim, data, summarize)
            checks.append(ranked)
            for symbol, size in sizes:
                is_number = str(symbol).isdecimal()
                wanted = int(symbol) if is_number else named.setdefault(symbol, size)
                if isinstance(size, int) and isinstance(wanted, int):
                    if size != wanted:
                        where = "" if is_number else f", where {symbol} is {wanted}"
                        raise ValueError(f"{claim}{where}, got {x.shape}.")
                elif size is not wanted:
                    shown = data or [f"{claim}, where {symbol} is", wanted, "got", ops.shape(x)]
                    checks.append(_assert(ops.equal(size, wanted), shown, summarize or -1, None))
        return ops.group(checks)


def _sizes_for(
    x: Tensor, pattern: tuple[Any, ...], claim: str, data: Any, summarize: int | None
) -> tuple[Any, list[tuple[Any, Any]]]:
    """The check of the rank, and the size that each name or number of `pattern` meets."""
    is_open = pattern[:1] in ((...,), ("*",))
    symbols = pattern[is_open:]
    if ... in symbols or "*" in symbols:
        raise ValueError(f"`...` and '*' may only come first in a shape, got {pattern}.")
    if len(symbols) <= 1 and not x.shape.rank:
        one_if_scalar = ops.ones([ops.maximum(1 - ops.rank(x), 0)], dtypes.int32)
        x = ops.reshape(x, ops.concat([one_if_scalar, ops.shape(x)], 0))
    rank = max(len(symbols), 1)
    ranked = _assert_rank(x, rank, is_open, f"{claim}.", "assert_rank", data, summarize)
    with control_dependencies([ranked] if ranked is not None else []):
        actual = ops.shape(x)
        return ranked, [
            (symbol, actual[axis] if x.shape[axis] is None else x.shape[axis])
            for axis, symbol in enumerate(symbols, -len(symbols))
            if symbol not in (None, ".")
        ]


def assert_scalar(tensor: Any, message: Any = None, name: str | None = None) -> None:
    """Raises ValueError unless `tensor` is known to be a scalar."""
    if (shape := as_tensor(tensor).shape).rank != 0:
        raise ValueError(f"{message or ''} Expected a scalar, got the shape {shape}.".lstrip())


def assert_type(tensor: Any, tf_type: Any, message: Any = None, name: str | None = None) -> None:
    """Raises TypeError unless `tensor` has this dtype."""
    dtype = (tensor if ops.is_tensor(tensor) else as_tensor(tensor)).dtype
    if dtype is not (wanted := dtypes.as_dtype(tf_type)):
        raise TypeError(f"{message or ''} Expected {wanted!r}, got {dtype!r}.".lstrip())


def assert_integer(x: Any, message: Any = None, name: str | None = None) -> None:
    """Raises TypeError unless `x` has an integer dtype."""
    if not (dtype := as_tensor(x).dtype).is_integer:
        raise TypeError(f"{message or ''} Expected integers, got {dtype!r}.".lstrip())


def _finite(x: np.ndarray, *, message: str) -> np.ndarray:
    if not np.isfinite(x).all():
        kinds = [kind for kind, find in (("Inf", np.isinf), ("NaN", np.isnan)) if find(x).any()]
        raise InvalidArgumentError(f"{message} : Tensor had {' and '.join(kinds)} values")
    return x


_CHECK_NUMERICS = PureOp(
    "CheckNumerics",
    "T",
    _finite,
    like_first,
    attrs={"message": ""},
    allowed={"T": dtypes.FLOATS},
    gradient=lambda node, grad: [check_numerics(grad, f"{node._attrs['message']} (gradient)")],
    chunk=on_dense(_finite),
)


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    """Passes `tensor` on, or raises InvalidArgumentError if it holds a NaN or an infinity."""
    return _CHECK_NUMERICS(tensor, message=message, name=name)


def assert_all_finite(x: Any, message: str, name: str | None = None) -> Tensor:
    """`check_numerics`."""
    return check_numerics(x, message, name)
