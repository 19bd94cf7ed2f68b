"""Which epoch each loop runs, agreed between a process and its DataLoader's workers."""

from ...engine.util.lazy import lazy_import
from ..core.node import Node
from ..core.seeds import Loop

torch = lazy_import("torch", extra="torch")

_MOST_WORKERS = 1024


class Epochs:
    """It needs no lock, since each number has one writer at a time.

    The main process writes the *setting*: a serial number, an epoch and a start. Each worker notes,
    in a row of its own, the serial number and the epoch of its last loop.
    """

    def __init__(self, first: Loop) -> None:
        self._shared_setting = torch.zeros(3, dtype=torch.int64).share_memory_()
        self._rows = torch.zeros(_MOST_WORKERS, 2, dtype=torch.int64).share_memory_()
        self._setting: list[int] | None = None
        self._first: Loop | None = None
        self._last: Loop | None = None
        self.set(first.epoch, 0)
        self._first = first

    def set(self, epoch: int, start: int) -> None:
        """For the next loop. Later ones follow."""
        self._setting = [int(self._shared_setting[0]) + 1, epoch, start]
        self._shared_setting[:] = torch.tensor(self._setting)
        self._first = self._last = None

    def follow(self, loop: Loop) -> None:
        """Makes the next loop the one after `loop`, which the main process runs."""
        self.set(loop.epoch + 1, 0)
        self._last = loop

    @property
    def workers_have_looped(self) -> bool:
        """Since the main process last did, or set the epoch."""
        return bool(self._rows[0, 0] == self._shared_setting[0])

    def upcoming(self, node: Node, worker: int = 0) -> Loop:
        # A new worker goes by the copy that it was started with, as it may be slow to get here.
        serial, epoch, start = self._setting or self._shared_setting.tolist()
        noted_under, noted = self._rows[worker].tolist()
        if noted_under == serial:
            return Loop(noted).next(node)
        if self._setting and (own := self._first or (self._last and self._last.next(node))):
            return own
        return Loop(epoch, start) if start else Loop(epoch - 1).next(node)

    def note(self, worker: int, workers: int, epoch: int) -> None:
        """Makes this worker's next loop the one after `epoch`."""
        serial, *_ = self._setting or self._shared_setting.tolist()
        self._rows[worker] = row = torch.tensor([serial, epoch])
        if worker == 0:  # It also notes for workers that a later loader may have.
            self._rows[workers:] = row
        self._setting = None
