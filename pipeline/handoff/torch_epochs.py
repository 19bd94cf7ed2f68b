"""Which epoch each loop runs, agreed between a process and its DataLoader's workers."""

from typing import Any

from ...engine.util.lazy import lazy_import
from ..core.node import Node
from ..core.seeds import Loop
from ..core.world import current_world

torch = lazy_import("torch", extra="torch")

_MOST_RANKS, _MOST_WORKERS = 32, 255  # On one machine.


class Epochs:
    """It needs no lock, since each number has one writer at a time.

    The main process writes the *setting*: a serial number, an epoch and a start. Each worker notes,
    in a row of its own, the serial number and the epoch of its last loop.
    """

    def __init__(self, first: Loop) -> None:
        # Ranks that are forked later share this memory, so each has a table of its own.
        self._tables = torch.zeros(_MOST_RANKS, _MOST_WORKERS + 1, 3, dtype=torch.int64)
        self._tables.share_memory_()
        self._setting, self._has_noted = [1, first.epoch, 0], False
        self._first: Loop | None = first
        self._last: Loop | None = None

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self.__dict__.update(fields)
        self._tables.share_memory_()  # A copy's memory is private.

    @property
    def _rows(self) -> Any:
        """The last one is the setting."""
        return self._tables[current_world().rank % _MOST_RANKS]

    def set(self, epoch: int, start: int) -> None:
        """For the next loop. Later ones follow."""
        self._setting = [self._setting[0] + 1, epoch, start]
        self._rows[-1] = torch.tensor(self._setting)
        self._first = self._last = None

    def follow(self, loop: Loop) -> None:
        """Makes the next loop the one after `loop`, which the main process runs."""
        self.set(loop.epoch + 1, 0)
        self._last = loop

    @property
    def workers_have_looped(self) -> bool:
        """Since the main process last did, or set the epoch."""
        return int(self._rows[0, 0]) == self._setting[0]

    def upcoming(self, node: Node, worker: int = 0) -> Loop:
        # A new worker goes by the copy that it was started with, as it may be slow to get here.
        if self._has_noted and (latest := self._rows[-1].tolist()) > self._setting:
            self._setting, self._first, self._last = latest, None, None
        (serial, epoch, start), (noted_under, noted, _) = self._setting, self._rows[worker].tolist()
        if noted_under == serial:
            return Loop(noted).next(node)
        if own := self._first or (self._last and self._last.next(node)):
            return own
        return Loop(epoch, start) if start else Loop(epoch - 1).next(node)

    def note(self, worker: int, workers: int, epoch: int) -> None:
        """Makes this worker's next loop the one after `epoch`."""
        self._rows[worker] = row = torch.tensor([self._setting[0], epoch, 0])
        if worker == 0:  # It also notes for workers that a later loader may have.
            self._rows[workers:-1] = row
        self._has_noted = True
