"""`sample_from_datasets` and `choose_from_datasets`, which take each element from one of many."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.core.keys import fold_in
from ...engine.core.tensor import is_symbolic
from ...engine.errors import InvalidArgumentError
from ..core.description import frozen
from ..core.lazy import Cursor, LazyChunk, read_groups, rows_by_group
from ..core.node import Node
from ..core.run import Place, Run, Selection
from ..core.seeds import Seed
from ..executor.measuring import CHUNK_ROWS
from .concatenate import shared_spec
from .randomness import apart, repeated_parts


@frozen
class Mixture(Node):
    """An entry is an input and a position there.

    A place is the next draw, how many each input has given, and the inputs that have ended.
    """

    indexed = False
    minimums = {"stop_on_empty_dataset": 0}
    sources: tuple[Node, ...]
    stop_on_empty_dataset: bool

    @property
    def spec(self) -> Any:
        return shared_spec(self, self.sources)

    def choose(self, mixer: "_Mixer", draw: int, run: Run) -> Iterator[LazyChunk]:
        """Has `mixer` serve the choices from `draw` on."""
        raise NotImplementedError

    def _runs(self, run: Run) -> list[Run]:
        repeated = repeated_parts(self.sources)
        return [apart(run.part(at), at, repeated) for at in range(len(self.sources))]

    def select(self, positions: np.ndarray, run: Run) -> list[Selection]:
        (choices, own), runs = np.array(run.entries(positions)).T, self._runs(run)
        groups = rows_by_group(choices, in_order=False)
        return [Selection(self.sources[at], own[rows], runs[at], rows) for at, rows in groups]

    def places(self, start: int, run: Run) -> list[Place]:
        counts = run.place(start)[1:] or [0] * len(self.sources)
        return list(map(Place, self.sources, counts, self._runs(run)))

    def stream(self, run: Run, start: int) -> Iterator[LazyChunk]:
        place, count = run.place(start) or [0], len(self.sources)
        cursors = [Cursor(each.stream(), each.start) for each in self.places(start, run)[:count]]
        return self.choose(_Mixer(cursors, place[1 + count :], start, run), place[0], run)


class _Mixer:
    def __init__(self, cursors: list[Cursor], ended: list[int], position: int, run: Run) -> None:
        self.ended = ended
        self._cursors, self._position, self._run = cursors, position, run

    def serve(self, choices: np.ndarray, draws: np.ndarray) -> LazyChunk | None:
        """As many choices as need no wait. None if the first one's input has ended."""
        choices = choices[: self._ready_count(choices)]
        if not len(choices):
            return None
        counts = [cursor.position for cursor in self._cursors]
        rows, parts = np.empty_like(choices), {}
        for choice in set(choices.tolist()):
            own = np.flatnonzero(choices == choice)
            rows[own], parts[choice] = np.arange(len(own)), self._cursors[choice].take(len(own))
        self._note(choices, draws, rows, counts, sorted(self.ended))
        in_order = any(part.in_order for part in parts.values())
        return LazyChunk(
            len(choices),
            lambda at: read_groups(
                choices[at], rows[at], lambda c, own: parts[c].read(own), in_order=in_order
            ),
            in_order,
        )

    def has_given(self, choice: int) -> bool:
        return self._cursors[choice].position > 0

    def fail(self, error: Exception) -> LazyChunk:
        self._position += 1
        return self._run.failed(error)

    def _ready_count(self, choices: np.ndarray) -> int:
        count = len(choices)
        for choice in dict.fromkeys(choices.tolist()):
            rows = np.flatnonzero(choices[:count] == choice)
            if len(rows) and len(rows) > (available := self._cursors[choice].available()):
                count = int(rows[available])
        return count

    def _note(self, choices: Any, draws: Any, rows: Any, counts: Any, ended: list[int]) -> None:
        def entry(at: int) -> list[int]:
            return [int(choices[at]), counts[choices[at]] + int(rows[at])]

        def place(at: int) -> list[int]:
            given = counts + np.bincount(choices[: at + 1], minlength=len(counts))
            return [int(draws[at]) + 1, *given.tolist(), *ended]

        self._run.note(self._position, len(choices), entry, place, 3 * len(draws) + len(counts))
        self._position += len(choices)


@frozen
class Sample(Mixture):
    """Draw t picks a dataset by its share of the weights of those that have not ended."""

    name = "sample_from_datasets"
    weights: Any
    seed: Seed
    rerandomize_each_iteration: bool

    def signature(self) -> str:
        return f"{super().signature()} by {np.round(self.weights, 6).tolist()}"

    def choose(self, mixer: _Mixer, draw: int, run: Run) -> Iterator[LazyChunk]:
        key = (run if self.rerandomize_each_iteration else run.at_epoch(0)).key(self.seed)
        weights, count = np.array(self.weights, np.float64), 1
        weights[mixer.ended] = 0
        while weights.any():
            draws, edges = np.arange(draw, draw + count), np.cumsum(weights)
            fractions = (fold_in(key, draws) >> 11) / 2.0**53
            choices = np.searchsorted(edges / edges[-1], fractions, side="right")
            if lazy := mixer.serve(choices, draws):
                yield lazy
            elif problem := self._empty_corpus(mixer, int(choices[0])):
                yield mixer.fail(problem)
                return
            elif self.stop_on_empty_dataset:
                return
            else:
                mixer.ended.append(int(choices[0]))
                weights[choices[0]] = 0
            served = lazy.size if lazy else 0
            draw, count = draw + max(served, 1), min(2 * served + 1, CHUNK_ROWS)

    def _empty_corpus(self, mixer: _Mixer, choice: int) -> Exception | None:
        """Other empty datasets are passed over, as in TensorFlow."""
        if mixer.has_given(choice) or all(x.name != "pack" for x in self.sources[choice].nodes):
            return None
        return InvalidArgumentError(
            f"Dataset {choice} of {self} has no token, so the weights cannot hold. Check its files "
            "and filters, use fewer parts than it has documents, or give it the weight 0."
        )


@frozen
class Choose(Mixture):
    name = "choose_from_datasets"
    choices: Node

    def places(self, start: int, run: Run) -> list[Place]:
        return [*super().places(start, run), self._draws_from((run.place(start) or [0])[0], run)]

    def _draws_from(self, draw: int, run: Run) -> Place:
        return Place(self.choices, draw, run.part(len(self.sources)))

    def choose(self, mixer: _Mixer, draw: int, run: Run) -> Iterator[LazyChunk]:
        for choices, draws in self._choices(self._draws_from(draw, run)):
            if isinstance(choices, Exception):
                yield mixer.fail(choices)
                continue
            while (is_open := ~np.isin(choices, mixer.ended)).any():
                choices, draws = choices[is_open], draws[is_open]
                if lazy := mixer.serve(choices, draws):
                    yield lazy
                    choices, draws = choices[lazy.size :], draws[lazy.size :]
                    continue
                mixer.ended.append(int(choices[0]))
                if self.stop_on_empty_dataset or len(mixer.ended) == len(self.sources):
                    return

    def _choices(self, place: Place) -> Iterator[tuple[np.ndarray | Exception, np.ndarray]]:
        for chunk, draws in place.numbered_chunks():
            values = np.asarray(chunk.columns[0] if chunk.good_count else [], np.int64)
            if not chunk.errors and np.isin(values, range(len(self.sources))).all():
                yield values, draws
                continue
            for row, draw in zip(chunk.rows(), draws[:, None]):
                yield row if isinstance(row, Exception) else self._checked(int(row[0])), draw

    def _checked(self, choice: int) -> np.ndarray | Exception:
        if 0 <= choice < len(self.sources):
            return np.array([choice])
        return InvalidArgumentError(
            f"{self} has {len(self.sources)} datasets, numbered from 0, but the choice is {choice}."
        )


def checked_weights(weights: Any, count: int) -> Any:
    if is_symbolic(weights):
        return weights
    if hasattr(weights, "element_spec"):
        raise TypeError("The weights must be fixed. For changing ones, use choose_from_datasets.")
    shares = np.ones(count) if weights is None else np.array(weights, np.float64)
    if shares.shape != (count,) or not (
        np.isfinite(shares).all() and shares.min() >= 0 < shares.max()
    ):
        raise ValueError(
            f"{count} datasets need as many weights, none negative and not all 0: got {weights}."
        )
    return shares
