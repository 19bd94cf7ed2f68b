"""Test cases with sessions and array assertions."""

# ruff: noqa: PT009, PT028

import contextlib
import functools
import tempfile
import unittest
from collections.abc import Iterator
from typing import Any
from unittest import main

import numpy as np

from ...engine import nest
from ...engine.core.graph import Graph, reset_default_graph
from ...engine.core.tensor import EagerTensor, handle_of
from ...engine.ops import is_tensor
from ...engine.sessions.session import Session, get_default_session

__all__ = ["TestCase", "get_temp_dir", "main"]


@functools.cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def get_temp_dir() -> str:
    """A folder that lasts until the process ends."""
    return _temporary_folder().name


class TestCase(unittest.TestCase):
    """Gives each test a new default graph."""

    def run(self, result: Any = None) -> Any:
        reset_default_graph()
        return super().run(result)

    @functools.cached_property
    def _folder(self) -> str:
        return self.enterContext(tempfile.TemporaryDirectory())

    @functools.cached_property
    def _cached_session(self) -> Session:
        session = Session()
        self.addCleanup(session.close)
        return session

    def get_temp_dir(self) -> str:
        """A folder that lasts until this test ends."""
        return self._folder

    def session(self, graph: Graph | None = None, *devices: Any, **named: Any) -> Any:
        """A new session, for a `with`."""
        return Session(graph=graph)

    @contextlib.contextmanager
    def cached_session(self, graph: Any = None, *devices: Any, **named: Any) -> Iterator[Any]:
        """The one session of this test, or a new one for another `graph`."""
        with self.session(graph) if graph else self._cached_session.as_default() as session:
            yield session

    def test_session(self, graph: Any = None, *devices: Any, **named: Any) -> Any:
        """The older name of `cached_session`."""
        if self._testMethodName == "test_session":
            self.skipTest("Not a test.")
        return self.cached_session(graph)

    def evaluate(self, tensors: Any) -> Any:
        """The values of eager or graph tensors."""
        leaves = nest.flatten(tensors)
        if all(isinstance(handle_of(x), EagerTensor) for x in leaves):
            return nest.map_structure(lambda leaf: leaf.numpy(), tensors)
        return (get_default_session() or self._cached_session).run(tensors)

    def _array(self, value: Any) -> Any:
        return self.evaluate(value) if is_tensor(value) else value

    def assertAllEqual(self, a: Any, b: Any, msg: str | None = None) -> None:
        a, b = self._array(a), self._array(b)
        self.assertEqual(np.shape(a), np.shape(b), msg)
        np.testing.assert_array_equal(a, b, msg or "")

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: str | None = None
    ) -> None:
        a, b = self._array(a), self._array(b)
        self.assertEqual(np.shape(a), np.shape(b), msg)
        np.testing.assert_allclose(a, b, rtol, atol, err_msg=msg or "")

    def assertNear(self, f1: float, f2: float, err: float, msg: str | None = None) -> None:
        self.assertAlmostEqual(f1, f2, delta=err, msg=msg)
