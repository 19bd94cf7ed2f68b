"""Sessions: they run a graph, and own its variables, queues and iterators."""

import contextlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Self

from ..core.context import Context
from ..core.graph import Graph, get_default_graph, state
from .request import Request, fingerprint


class Session:
    """Runs parts of `graph`, or of the default graph. Several threads may run it at once.

    The graph may also be the first argument. `config` is accepted and has no effect.
    """

    def __init__(
        self, target: str | Graph = "", graph: Graph | None = None, config: Any = None
    ) -> None:
        if isinstance(target, Graph):
            graph = target
        elif target:
            raise ValueError(f"A session runs in this process, and cannot connect to {target!r}.")
        self.graph = graph or get_default_graph()
        self.graph._check_open()
        self._context = Context()
        self._requests: dict[Hashable, Request] = {}
        self._closed = False
        self._defaults = contextlib.ExitStack()

    @property
    def graph_def(self) -> Any:
        """The graph as a GraphDef message."""
        return self.graph.as_graph_def()

    def run(
        self,
        fetches: Any,
        feed_dict: Mapping[Any, Any] | None = None,
        options: Any = None,
        run_metadata: Any = None,
    ) -> Any:
        """The values of `fetches`: tensors, variables, nodes or names, in lists, tuples and dicts.

        A node gives None. `feed_dict` gives values to any tensors, which are then not computed.
        """
        if self._closed or self.graph._closed:
            self.graph._check_open()
            raise RuntimeError("Attempted to use a closed Session.")
        if feed_dict:
            key = fingerprint(fetches), *map(fingerprint, feed_dict)
        else:
            key = (fingerprint(fetches),)
        request = self._requests.get(key)
        if request is None:
            request = self._requests[key] = Request(self.graph, fetches, list(feed_dict or ()))
        return request.run(feed_dict.values() if feed_dict else (), self._context)

    def make_callable(self, fetches: Any, feed_list: Sequence[Any] = ()) -> Callable[..., Any]:
        """A function that runs `fetches`, and takes one argument for each of `feed_list`."""
        return lambda *values: self.run(fetches, dict(zip(feed_list, values, strict=True)))

    def runner(self) -> "Runner":
        """Starts one run, in the style of TensorFlow's Java API."""
        return Runner(self)

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Self]:
        """Makes `Tensor.eval` and `Operation.run` on this thread use this session."""
        sessions = state.sessions
        sessions.append(self)
        try:
            yield self
        finally:
            # Interactive sessions may close in any order.
            del sessions[len(sessions) - 1 - sessions[::-1].index(self)]

    def close(self) -> None:
        """Lets go of the variables, queues and iterators, and cancels runs that wait on a queue."""
        self._closed = True
        self._requests.clear()
        self._context.resources.close()

    def __enter__(self) -> Self:
        self._defaults.enter_context(self.graph.as_default())
        return self._defaults.enter_context(self.as_default())

    def __exit__(self, *exception: object) -> None:
        self._defaults.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default one from the start until `close()`."""

    def __init__(
        self, target: str | Graph = "", graph: Graph | None = None, config: Any = None
    ) -> None:
        super().__init__(target, graph, config)
        if self.graph is not get_default_graph():
            self._defaults.enter_context(self.graph.as_default())
        self._defaults.enter_context(self.as_default())

    def close(self) -> None:
        self._defaults.close()
        super().close()


class Runner:
    """Gathers the feeds and fetches of one run. The name of a node means its first output."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._feeds: dict[Any, Any] = {}
        self._fetches: list[Any] = []
        self._targets: list[Any] = []

    def feed(self, tensor: Any, value: Any) -> Self:
        """Gives `tensor` this value."""
        self._feeds[_output(tensor)] = value
        return self

    def fetch(self, tensor: Any) -> Self:
        """Adds the value of `tensor` to the results."""
        self._fetches.append(_output(tensor))
        return self

    def add_target(self, operation: Any) -> Self:
        """Runs a node for its effect alone."""
        self._targets.append(operation)
        return self

    def run(self) -> list[Any]:
        """The fetched values, in order."""
        return self._session.run((self._fetches, self._targets), self._feeds)[0]


def _output(tensor: Any) -> Any:
    return f"{tensor}:0" if isinstance(tensor, str) and ":" not in tensor else tensor


def get_default_session() -> Session | None:
    """The innermost default session of this thread."""
    return state.sessions[-1] if state.sessions else None
