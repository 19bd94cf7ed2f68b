"""Makes TensorFlow 1's names build in the default graph, where TensorFlow 2's run at once."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..engine.core import graph as graphs
from ..engine.core.tensor import Operand, handle_of


def _graph_for(arguments: Iterable[Any]) -> graphs.Graph | None:
    """Tensors decide, so that an eager one stays eager. Of a list, only the first item is asked."""
    if graphs.state.graph is not None:
        return graphs.state.graph
    firsts = [x[0] if isinstance(x, list | tuple) and x else x for x in arguments]
    tensors = [handle_of(x) for x in firsts if isinstance(x, Operand)]
    return graphs.current_graph(tensors) if tensors else graphs.version1_graph()


def in_graph(value: Any) -> Any:
    """A function, made to build nodes. Any other value is left as it is."""
    if not inspect.isfunction(value):
        return value

    @functools.wraps(value)
    def building(*args: Any, **kwargs: Any) -> Any:
        with graphs.building(_graph_for((*args, *kwargs.values()))):
            return value(*args, **kwargs)

    return building


class _StandIn(type):
    _real: type
    _make: Callable[..., Any]

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        with graphs.building(graphs.version1_graph()):
            return cls._make(*args, **kwargs)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls._real)


def made_in_graph(real: type, make: Callable[..., Any] | None = None) -> Any:
    """Stands for a class whose instances add nodes when they are made."""
    members = {"_real": real, "_make": staticmethod(make or real), "__doc__": real.__doc__}
    return _StandIn(real.__name__, (), members)


@contextlib.contextmanager
def name_scope(
    name: str | None, default_name: str | None = None, values: Iterable[Any] | None = None
) -> Iterator[str]:
    """Prefixes the names of new nodes, in the graph of `values` or the default one."""
    with (
        graphs.building(graphs.version1_graph()),
        graphs.name_scope(name, default_name, values) as scope,
    ):
        yield scope


@contextlib.contextmanager
def control_dependencies(control_inputs: Iterable[Any] | None) -> Iterator[None]:
    """Makes the nodes that are built inside run after `control_inputs`."""
    with graphs.building(graphs.version1_graph()), graphs.control_dependencies(control_inputs):
        yield
