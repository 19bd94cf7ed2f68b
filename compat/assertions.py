"""TensorFlow's assertions on tensors and arrays, beside absl's own."""

# ruff: noqa: PT009, PT027

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from absl.testing import absltest
from google.protobuf import text_format

from ..engine import dtypes, errors
from ..engine.core.tensor import Operand, is_symbolic
from ..engine.ragged import RaggedTensor, RaggedTensorValue

_Message = str | None


def _is_ragged(value: Any) -> bool:
    return isinstance(value, RaggedTensor | RaggedTensorValue)


def _encoded(array: np.ndarray) -> np.ndarray:
    """Text as bytes, so that the two compare."""
    encode = np.frompyfunc(lambda item: item.encode() if isinstance(item, str) else item, 1, 1)
    return np.asarray(encode(array), object) if array.dtype.kind in "OSU" else array


def _widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32) if array.dtype == dtypes.bfloat16.as_numpy_dtype else array


class Assertions(absltest.TestCase):
    """Assertions that take tensors, arrays and lists alike."""

    def evaluate(self, tensors: Any) -> Any:
        raise NotImplementedError

    def _array(self, value: Any) -> np.ndarray:
        value = self.evaluate(value) if isinstance(value, Operand) else value
        try:
            return np.asarray(value)
        except ValueError:  # Its rows differ in length.
            return np.array(value, object)

    def _arrays(self, a: Any, b: Any) -> tuple[np.ndarray, np.ndarray]:
        if is_symbolic(a) and is_symbolic(b):  # One run, so that both see the same draws.
            a, b = self.evaluate((a, b))
        return self._array(a), self._array(b)

    def _alike_arrays(self, a: Any, b: Any, msg: _Message) -> tuple[np.ndarray, np.ndarray]:
        a, b = self._arrays(a, b)
        self.assertEqual(a.shape, b.shape, f"The shapes differ, of {a!r} and {b!r}. {msg or ''}")
        return _widened(a), _widened(b)

    def _nested_lists(self, a: Any, b: Any, msg: _Message) -> list[Any]:
        """Two values, of which one is ragged. A list fits any ragged rank."""
        if not isinstance(a, list | tuple) and not isinstance(b, list | tuple):
            self.assertEqual(getattr(a, "ragged_rank", 0), getattr(b, "ragged_rank", 0), msg)
        values = [self.evaluate(x) if isinstance(x, Operand | RaggedTensor) else x for x in (a, b)]
        return [x.to_list() if _is_ragged(x) else np.array(x, object).tolist() for x in values]

    def assertAllEqual(self, a: Any, b: Any, msg: _Message = None) -> None:
        """The same shape and values. NaN equals NaN, and text equals its UTF-8 bytes."""
        if _is_ragged(a) or _is_ragged(b):
            first, second = self._nested_lists(a, b, msg)
            self.assertEqual(first, second, msg)
        else:
            a, b = map(_encoded, self._alike_arrays(a, b, msg))
            np.testing.assert_array_equal(a, b, msg or "")

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: _Message = None
    ) -> None:
        """Arrays, or the matching leaves of two structures, are within the tolerances."""
        if _is_ragged(a) or _is_ragged(b):
            a, b = self._nested_lists(a, b, msg)
        a, b = (x._asdict() if hasattr(x, "_asdict") else x for x in (a, b))
        if isinstance(a, Mapping) != isinstance(b, Mapping):
            raise ValueError(f"Only one of these is a dict: {a!r} and {b!r}. {msg or ''}")
        if isinstance(a, Mapping):
            self.assertCountEqual(a, b, msg)
            parts = {key: (a[key], b[key]) for key in a}
        elif isinstance(a, list | tuple) and not self._is_numeric(a):
            self.assertLen(a, len(b), msg)
            parts = dict(enumerate(zip(a, b)))
        else:
            a, b = self._alike_arrays(a, b, msg)
            np.testing.assert_allclose(a, b, rtol, atol, err_msg=msg or "")
            return
        for key, (first, second) in parts.items():
            self.assertAllClose(first, second, rtol, atol, f"{msg or ''}[{key!r}]")

    def _is_numeric(self, items: Any) -> bool:
        return not any(map(is_symbolic, items)) and self._array(items).dtype != object

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: _Message = None,
    ) -> None:
        """`assertAllClose`, with the tolerances of the coarser dtype."""
        a, b = self._arrays(a, b)
        by_dtype = {
            "float32": (float_rtol, float_atol),
            "float16": (half_rtol, half_atol),
            "bfloat16": (bfloat16_rtol, bfloat16_atol),
        }
        tolerances = [(rtol, atol), *(by_dtype.get(x.dtype.name, (0, 0)) for x in (a, b))]
        rtol, atol = np.max(tolerances, axis=0)
        self.assertAllClose(a, b, rtol, atol, msg)

    def assertNotAllEqual(self, a: Any, b: Any, msg: _Message = None) -> None:
        with self.assertRaises(AssertionError, msg=f"All the values are equal. {msg or ''}"):
            self.assertAllEqual(a, b)

    def assertNotAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: _Message = None
    ) -> None:
        with self.assertRaises(AssertionError, msg=f"All the values are close. {msg or ''}"):
            self.assertAllClose(a, b, rtol, atol)

    def assertDictEqual(self, a: Any, b: Any, msg: _Message = None) -> None:
        """The same keys, with values that are equal, or close if they are floats."""
        self.assertCountEqual(a, b, msg)
        for key, value in a.items():
            if isinstance(value, Mapping):
                self.assertDictEqual(value, b[key], f"{msg or ''}[{key!r}]")
                continue
            inexact = not _is_ragged(value) and self._array(value).dtype.kind == "f"
            compare = self.assertAllClose if inexact else self.assertAllEqual
            compare(value, b[key], msg=f"{msg or ''}[{key!r}]")

    def assertNear(self, f1: Any, f2: Any, err: float, msg: _Message = None) -> None:
        first, second = (x.item() for x in self._arrays(f1, f2))
        self.assertAlmostEqual(first, second, delta=err, msg=msg)

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: _Message = None) -> None:
        self.assertAllClose(farray1, farray2, 0, err, msg)

    def assertNDArrayNear(
        self, ndarray1: Any, ndarray2: Any, err: float, msg: _Message = None
    ) -> None:
        """The Euclidean distance is less than `err`."""
        self.assertLess(np.linalg.norm(np.subtract(*self._arrays(ndarray1, ndarray2))), err, msg)

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        self.assertGreater(self._array(a).min(), self._array(comparison_target))

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertGreaterEqual(self._array(a).min(), self._array(comparison_target))

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        self.assertLess(self._array(a).max(), self._array(comparison_target))

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertLessEqual(self._array(a).max(), self._array(comparison_target))

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        values = self._array(target)
        above = values > lower_bound if open_lower_bound else values >= lower_bound
        below = values < upper_bound if open_upper_bound else values <= upper_bound
        outside = values[~np.asarray(above & below)]
        self.assertEqual(outside.size, 0, f"{outside} lie outside {lower_bound} to {upper_bound}.")

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        self.assertContainsSubset(self._array(target).ravel().tolist(), expected_set)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        self.assertEqual(self._array(target).dtype, expected_dtype)

    def assertShapeEqual(self, input_a: Any, input_b: Any, msg: _Message = None) -> None:
        """The static shapes are the same."""
        self.assertEqual(list(input_a.shape), list(input_b.shape), msg)

    def assertProtoEquals(
        self, expected_message_maybe_ascii: Any, validate_message: Any, msg: _Message = None
    ) -> None:
        """The first is a message, or its text format."""
        expected = expected_message_maybe_ascii
        if isinstance(expected, str | bytes):
            expected = text_format.Merge(expected, type(validate_message)())
        self.assertEqual(expected, validate_message, msg)

    @contextlib.contextmanager
    def assertRaisesWithPredicateMatch(  # type: ignore[override]
        self, exception_type: Any, expected_err_re_or_predicate: str | Callable[[Any], Any]
    ) -> Iterator[None]:
        """The block raises an error that fits a pattern, or of which a function approves."""
        expected = expected_err_re_or_predicate
        try:
            yield
        except Exception as error:
            fits = isinstance(error, exception_type) and (
                expected(error) if callable(expected) else re.search(expected, str(error))
            )
            self.assertTrue(fits, f"Expected {exception_type} and {expected!r}, got {error!r}.")
        else:
            self.fail(f"{exception_type} was not raised.")

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)
