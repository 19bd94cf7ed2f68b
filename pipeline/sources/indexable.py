"""Any object with a length and an index: `from_source`."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...engine.elements import Conformer, declared_spec
from ...engine.errors import annotate
from ...engine.python_rows import filled, learn_spec, plain
from ..core.chunk import Chunk, Row
from ..core.description import frozen, whole_number
from ..core.functions import as_element_error
from ..core.policy import Policy
from ..core.processes import Job, Processes, processes_for
from ..core.run import Run
from . import hugging_face
from .checksums import sample_digest, sample_positions
from .source import Source

_MOST_PROBES = 100


class _Rows:
    """The user's object, asked in the one way that it prefers."""

    def __init__(self, holder: Any) -> None:
        self.holder, self.size, self.kind = holder, len(holder), type(holder).__name__
        self.takes_many = callable(getattr(holder, "__getitems__", None))
        self.table = hugging_face.stored_table(holder)
        # Hugging Face's array formats make floats of all the integers beside a null.
        self.interact = self.table is not None and holder.format["type"] is not None
        self.is_pure = self.table is not None or type(holder) in (list, tuple)
        """Whether reading runs none of the user's code."""

    def get(self, positions: list[int]) -> list[Any]:
        if not self.takes_many:
            return [plain(self.holder[position]) for position in positions]
        rows = self.holder.__getitems__(list(positions))
        if not isinstance(rows, list) or len(rows) != len(positions):
            found = f"{len(rows)} of them" if isinstance(rows, list) else f"a {type(rows).__name__}"
            raise TypeError(
                f"{self.kind}.__getitems__ must return a list with an element for each index, but "
                f"for {len(positions)} gave {found}. Leave stacking to batch()."
            )
        return list(map(plain, rows))

    def first_ones(self) -> Iterator[Any]:
        """Those that can be read. The others fail when a loop gets to them."""
        errors = []
        for position in range(count := min(self.size, _MOST_PROBES)):
            try:
                yield from self.get([position])
            except Exception as error:
                errors.append(as_element_error(error))
        if not count:
            raise ValueError(
                f"The {self.kind} is empty. Pass output_signature to say what it holds."
            )
        if len(errors) == count:
            annotate(errors[0], f"in from_source, at element 0 of the {self.kind}")
            raise errors[0]


@frozen
class Indexable(Source):
    name = "from_source"
    rows: _Rows
    conform: Conformer
    parallel_calls: int | None
    processes: Processes | None = None

    @property
    def spec(self) -> Any:
        return self.conform.spec

    def policy(self, inherited: Policy) -> Policy:
        if self.processes:
            return Policy(calls=self.processes.threads)
        return Policy(in_order=self.parallel_calls == 1, calls=self.python_calls)

    @property
    def python_calls(self) -> int:
        """How many calls at once the user asked for. They may be waiting on a network."""
        return max(self.parallel_calls or 0, 0)

    def signature(self) -> str:
        return f"{self.name}({self.rows.kind} of {self.rows.size} elements)"

    def checksum(self) -> str:
        if not (self.rows.is_pure and self.rows.size):
            return ""  # The user's code may give other values each time.
        return sample_digest(self._read(sample_positions(self.rows.size), lambda: None))

    def describe(self, position: int) -> str:
        return f"element {position} of the {self.rows.kind}"

    def count(self, limit: int) -> int:
        return min(self.rows.size, limit)

    def read(self, positions: np.ndarray, run: Run) -> Chunk:
        chunk = self.processes and run.executor.in_processes(
            self.processes, self._job(positions), run
        )
        return chunk or self._read(positions, run.executor.check_open)

    def _job(self, positions: np.ndarray) -> Job:
        return Job(
            self,
            len(positions),
            functools.partial(_in_worker, self.conform, self.origin),
            lambda start, stop: positions[start:stop],
            lambda error, row: self._blamed(error, int(positions[row])),
        )

    def _read(self, positions: np.ndarray, check_open: Callable[[], None]) -> Chunk:
        wanted, table = positions.tolist(), self.rows.table
        if table is not None and (columns := hugging_face.read_columns(table, wanted, self.spec)):
            return Chunk(columns, len(wanted))
        if self.rows.takes_many and len(wanted) > 1 and not self.rows.interact:
            with contextlib.suppress(Exception):  # One by one, the error finds its row.
                return Chunk.of_rows(self._elements(wanted))
        return Chunk.of_rows([self._element(position, check_open) for position in wanted])

    def _element(self, position: int, check_open: Callable[[], None]) -> Row | Exception:
        check_open()
        try:
            return self._elements([position])[0]
        except Exception as error:
            return self._blamed(error, position)

    def _blamed(self, error: Exception, position: int) -> Exception:
        error = as_element_error(error)
        annotate(error, f"in {self}, at {self.describe(position)}")
        return error

    def _elements(self, positions: list[int]) -> list[Row]:
        with self._limit():  # Also while they are copied, since the object may refill its arrays.
            return [self.conform(filled(self.spec, row)) for row in self.rows.get(positions)]

    def _limit(self) -> contextlib.AbstractContextManager[Any]:
        """It holds for all loops together, but not in a forked child, where none would free it."""
        if not self.python_calls:
            return contextlib.nullcontext()
        if (process := os.getpid()) not in self._limits:
            self._limits.setdefault(process, threading.Semaphore(self.python_calls))
        return self._limits[process]

    @functools.cached_property
    def _limits(self) -> dict[int, threading.Semaphore]:
        return {}


def _in_worker(conform: Conformer, origin: str, rows: _Rows) -> Callable[[np.ndarray], Chunk]:
    source = Indexable(rows, conform, None, origin=origin)
    return lambda positions: source._read(positions, lambda: None)


def from_source(holder: Any, signature: Any, calls: Any, processes: Any) -> Indexable:
    _require_indexable(holder)
    if (calls := whole_number(calls, "num_parallel_calls", -1)) == 0:
        raise ValueError("num_parallel_calls must be at least 1, or AUTOTUNE.")
    rows = _Rows(holder)
    workers = processes_for(rows, processes, calls, "from_source")
    if signature is None:
        advice = "The first element set this. Give all one structure, or pass output_signature."
        conform = Conformer(learn_spec(rows.first_ones()), convert=False, advice=advice)
    else:
        advice = "Give that, or change output_signature."
        conform = Conformer(declared_spec(signature, None, None), convert=True, advice=advice)
    return Indexable(rows, conform, calls or (None if rows.is_pure else 1), workers)


def _require_indexable(holder: Any) -> None:
    kind = type(holder)
    if isinstance(holder, str | bytes):
        advice = "It takes the data itself, not a name or a path."
    elif isinstance(holder, dict) and 0 not in holder:
        advice = "Pick one of its splits, or pass a dict of columns to from_tensor_slices."
    elif hasattr(kind, "iloc"):  # Its index gives columns or labels.
        advice = "Pass it to from_tensor_slices, as dict(frame) if it has several columns."
    elif not hasattr(kind, "__len__") or not {"__getitem__", "__getitems__"} & {*dir(kind)}:
        advice = "For what can only be looped over, use from_generator."
    else:
        return
    raise TypeError(
        f"from_source needs an object with a length and an element at each position, and got a "
        f"{kind.__name__}. {advice}"
    )
