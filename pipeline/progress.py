"""How far a loop has come. It outlives the loop's threads, so that it can still be saved."""

import threading
from typing import Any

from . import state
from .core.journal import Journal, NotNotedError
from .core.node import Node, UnknownLengthError
from .core.run import Run, excerpt
from .core.seeds import Loop
from .executor.executor import inline_run

_JOURNAL_GROWTH = 2**18


class Progress:
    def __init__(self, node: Node, loop: Loop) -> None:
        self.node = node
        self._lock = threading.Lock()
        self.restart(loop, None)

    def restart(self, loop: Loop, journal: Journal | None) -> None:
        self.loop = loop
        self.run = inline_run(self.node, loop.epoch)._replace(journal=journal, inline=False)
        self._tidy_at = _JOURNAL_GROWTH

    def go_on(self, executor: Any, witness: Any, journal: Journal | None) -> None:
        """With new threads, from an excerpt."""
        journal = journal and journal.detached()
        self.run = self.run._replace(executor=executor, witness=witness, journal=journal)
        self._tidy_at = _JOURNAL_GROWTH

    @property
    def is_at_the_end(self) -> bool:
        try:
            return self.loop.is_over or self.node.count(self.loop.taken + 1) <= self.loop.taken
        except UnknownLengthError:
            return False

    def state(self, back: int = 0) -> dict[str, Any]:
        position = max(self.loop.taken - back, 0)
        return state.save(self.node, self.run, position, self.excerpt(position))

    def excerpt(self, position: int) -> Journal | None:
        if self.node.indexed or not position:
            return Journal()
        try:
            with self._lock:
                return self.run.journal and excerpt(self.node, self.run, position)
        except NotNotedError:
            return None

    def tidy(self, run: Run, position: int) -> None:
        """Keeps the journal about as large as what the stages hold back."""
        if run.journal and run.journal.growth[0] > self._tidy_at:
            try:
                with self._lock:
                    weight = run.journal.cut_down_to(excerpt(self.node, run, position))
            except NotNotedError:
                weight = 0
            self._tidy_at = run.journal.growth[0] + _JOURNAL_GROWTH + 4 * weight
