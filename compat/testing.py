"""`tf.test`: test cases with sessions, seeds and assertions on tensors."""

# ruff: noqa: PT028

import contextlib
import functools
import random
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from absl.testing import absltest

from ..engine import nest
from ..engine.core.graph import Graph, reset_default_graph
from ..engine.core.operation import Operation
from ..engine.core.tensor import Operand, handle_of, is_symbolic
from ..engine.random import set_seed
from ..engine.sessions.session import Session, get_default_session
from ..engine.spec import CompositeTensor
from .assertions import Assertions

__all__ = ["TestCase", "gpu_device_name", "is_built_with_cuda", "is_gpu_available", "main"]

_SEED = 87654321  # TensorFlow's, so that data drawn from NumPy or `random` is the same.

main = absltest.main


def is_gpu_available(*requirements: Any, **named: Any) -> bool:
    """False: Feedline computes on the CPU."""
    return False


is_built_with_cuda = is_gpu_available


def gpu_device_name() -> str:
    """Empty: Feedline computes on the CPU."""
    return ""


@functools.cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def get_temp_dir() -> str:
    """A folder that lasts until the process ends."""
    return _temporary_folder().name


class _Session(Session):
    """Also takes eager values, so that one test serves both ways of running."""

    def run(self, fetches: Any, *args: Any, **kwargs: Any) -> Any:
        if any(_needs_session(x) or isinstance(x, str) for x in nest.flatten(fetches)):
            return super().run(fetches, *args, **kwargs)
        return nest.map_structure(_value_of, fetches)


class TestCase(Assertions):
    """Gives each test a new default graph, and the same seeds."""

    def run(self, result: Any = None) -> Any:
        reset_default_graph()
        return super().run(result)

    def setUp(self) -> None:
        super().setUp()
        random.seed(_SEED)
        np.random.seed(_SEED)
        set_seed(_SEED)
        self.addCleanup(set_seed, None)

    @functools.cached_property
    def _folder(self) -> str:
        return self.enterContext(tempfile.TemporaryDirectory())

    @functools.cached_property
    def _cached_session(self) -> Session:
        session = _Session()
        self.addCleanup(session.close)
        return session

    def get_temp_dir(self) -> str:
        """A folder that lasts until this test ends."""
        return self._folder

    def session(self, graph: Graph | None = None, *devices: Any, **named: Any) -> Any:
        """A new session, for a `with`."""
        return _Session(graph=graph)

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
        """The values of eager or graph tensors, in any structure."""
        if any(map(_needs_session, nest.flatten(tensors))):
            return (get_default_session() or self._cached_session).run(tensors)
        return nest.map_structure(_value_of, tensors)


def _needs_session(value: Any) -> bool:
    if isinstance(value, CompositeTensor):
        return any(map(is_symbolic, value._type_spec._to_components(value)))
    return is_symbolic(handle_of(value)) or isinstance(value, Operation)


def _value_of(value: Any) -> Any:
    if isinstance(value, CompositeTensor):
        return value._type_spec._to_plain(value)
    return value._as_tensor().numpy() if isinstance(value, Operand) else value
