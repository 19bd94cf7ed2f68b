"""Seeded inputs for a call of an op, and the ways to run it, in Feedline or in TensorFlow."""

import dataclasses
import types
import zlib

import ml_dtypes  # noqa: F401  (Gives NumPy the name bfloat16.)
import numpy as np

from feedline import engine
from feedline.engine import nest
from feedline.engine.ops import arithmetic, logic

FEEDLINE = {
    "tf": engine,
    "raw": types.SimpleNamespace(
        Add=lambda x, y: arithmetic.ADD(x, y), Div=lambda x, y: engine.truncatediv(x, y)
    ),
    "v1": types.SimpleNamespace(
        Session=engine.Session,
        placeholder=engine.placeholder,
        placeholder_with_default=engine.placeholder_with_default,
        where=logic.where_v1,
        div=arithmetic.div,
    ),
}


@dataclasses.dataclass(frozen=True)
class Values:
    """Random values of one shape from `[low, high)`, by default in the dtype of the call."""

    shape: tuple
    low: float = -4
    high: float = 4
    dtype: str | None = None

    def draw(self, rng, dtype):
        dtype = self.dtype or dtype
        if dtype == "string":
            words = np.array([b"", b"a", b"bc", b"d\0", "é".encode()], object)
            return words[rng.integers(0, len(words), self.shape), ...]
        if dtype == "bool":
            return np.asarray(rng.random(self.shape) < 0.5)
        if "int" in dtype:
            low = max(int(np.ceil(self.low)), np.iinfo(dtype).min)
            return np.asarray(rng.integers(low, max(self.high, low + 1), self.shape), dtype)
        real, imaginary = rng.uniform(self.low, self.high, (2, *self.shape))
        return np.asarray(real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


@dataclasses.dataclass(frozen=True)
class Call:
    """An expression in a library, `np` and its inputs, with one choice of dtype and shapes."""

    expression: str
    dtype: str
    inputs: dict

    def __str__(self):
        return f"{self.expression} on {self.dtype} {[x.shape for x in self.inputs.values()]}"

    def draw(self, number=0):
        rng = np.random.default_rng([zlib.crc32(str(self).encode()), number])
        return [values.draw(rng, self.dtype) for values in self.inputs.values()]

    def __call__(self, library, tensors):
        """The flat list of results."""
        names = {**library, "np": np, **dict(zip(self.inputs, tensors))}
        return nest.flatten(eval(self.expression, names))

    @property
    def needs_graph(self):
        return "gradients(" in self.expression or "placeholder" in self.expression

    @property
    def is_random(self):
        return "random." in self.expression or "dropout(" in self.expression


def case(expression, dtypes="float32", **inputs):
    """The calls of `expression`. An input is a shape or `Values`, or a list of alternatives.

    The first alternative goes with every dtype, and the others take the dtypes in turn.
    """
    dtypes = dtypes.split()
    count = max([len(x) for x in inputs.values() if isinstance(x, list)], default=1)
    choices = [(dtype, 0) for dtype in dtypes]
    choices += [(dtypes[(place - 1) % len(dtypes)], place) for place in range(1, count)]

    def values(given, place):
        given = given[place] if isinstance(given, list) else given
        return given if isinstance(given, Values) else Values(given)

    return [
        Call(expression, dtype, {name: values(given, place) for name, given in inputs.items()})
        for dtype, place in choices
    ]


# How much a placeholder knows of the shape that it is fed.
KNOWLEDGE = {
    "all": lambda shape: shape,
    "all but the batch": lambda shape: (None, *shape[1:]) if shape else (),
    "the rank": lambda shape: (None,) * len(shape),
}


def placeholders(library, arrays, knowledge="all"):
    return [
        library["v1"].placeholder(
            library["tf"].as_dtype("string" if x.dtype == object else x.dtype.name),
            KNOWLEDGE[knowledge](x.shape),
        )
        for x in arrays
    ]


def as_array(value):
    return np.array(value, object) if isinstance(value, bytes) else np.asarray(value)


def run_eagerly(library, call, arrays):
    tensors = [library["tf"].constant(array) for array in arrays]
    return [as_array(result.numpy()) for result in call(library, tensors)]


def run_in_session(library, call, arrays, knowledge="all"):
    """The graph's tensors, and their values."""
    with library["tf"].Graph().as_default(), library["v1"].Session() as session:
        inputs = placeholders(library, arrays, knowledge)
        outputs = call(library, inputs)
        return outputs, list(map(as_array, session.run(outputs, dict(zip(inputs, arrays)))))


def weighted_gradients(call, inputs, shapes):
    """A random weighted sum of the results, which have `shapes`, and its gradients."""
    rng = np.random.default_rng(0)
    terms = [
        engine.reduce_sum(engine.cast(y, "float64") * rng.uniform(0.5, 1.5, shape))
        for y, shape in zip(call(FEEDLINE, inputs), shapes)
        if y.dtype.is_floating
    ]
    total = engine.add_n(terms)
    return total, engine.gradients(total, inputs, unconnected_gradients="zero")


_TOLERANCES = {"float16": 1e-2, "bfloat16": 5e-2, "float32": 2e-5, "complex64": 2e-5}


def assert_same(actual, expected, label, *, exactly=True):
    assert len(actual) == len(expected), label
    for got, wanted in zip(actual, expected):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), label
        if got.dtype.kind in "biuO":
            assert got.tolist() == wanted.tolist(), label
        elif got.tobytes() != wanted.tobytes():
            tolerance = 0 if exactly else _TOLERANCES.get(got.dtype.name, 1e-9)
            got, wanted = (x.astype(np.complex128) for x in (got, wanted))
            np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=str(label))
