"""Datasets as PyTorch's IterableDataset, which DataLoader's workers share without overlap."""

import warnings
from collections.abc import Mapping
from typing import Any

import cloudpickle
import numpy as np

from ...engine.util.lazy import lazy_import
from ..core.description import whole_number
from ..core.node import Node
from ..core.seeds import take_epoch
from ..executor.cores import local_ranks, usable_cores
from ..iterator import Iterator
from ..sources.generator import Generated
from ..stages.randomness import refuse_leaking_split, unseeded_stage
from ..stages.shard import Shard
from ..stages.skip import Skip
from ..stages.with_options import Options, WithOptions, chosen_threads
from .elements import ConvertingIterator

torch = lazy_import("torch", extra="torch")

_MOST_WORKERS = 1024


def _as_tensor(array: np.ndarray) -> Any:
    if array.dtype == object:
        return array.tolist()
    if not array.flags.writeable or min(array.strides, default=0) < 0:
        array = array.copy()
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


class _Schedule:
    """Which epoch each pass runs, agreed between processes without a lock.

    Only the main process writes the *setting*: its serial number, an epoch and a start. Each worker
    counts, in a row of its own, the passes that it has begun under that setting.
    """

    def __init__(self, epoch: int) -> None:
        self._shared_setting = torch.zeros(3, dtype=torch.int64).share_memory_()
        self._passes = torch.zeros(_MOST_WORKERS, 2, dtype=torch.int64).share_memory_()
        self._setting: list[int] | None = None
        self.set(epoch, 0)

    def set(self, epoch: int, start: int) -> None:
        self._setting = [int(self._shared_setting[0]) + 1, epoch, start]
        self._shared_setting[:] = torch.tensor(self._setting)

    def begin_pass(self, worker: int, workers: int) -> tuple[int, int]:
        # A new worker goes by the copy that it was started with, as it may be slow to get here.
        serial, epoch, start = self._setting or self._shared_setting.tolist()
        if workers:
            self._setting = None
        counted_under, passes = self._passes[worker].tolist()
        passes *= counted_under == serial
        self._passes[worker] = torch.tensor([serial, passes + 1])
        if worker == 0:  # It also counts for workers that a later loader may have.
            self._passes[workers:] = torch.tensor([serial, passes + 1])
        return epoch + passes, 0 if passes else start


class TorchDataset(torch.utils.data.IterableDataset):  # type: ignore[name-defined]
    """Each loop is a new epoch, also through `DataLoader(..., batch_size=None, num_workers=N)`.

    Worker i computes every Nth element, so the order is the same for any N.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        refuse_leaking_split(node)
        self._schedule = _Schedule(take_epoch(node))

    def set_epoch(self, epoch: int, start: int = 0) -> None:
        """Makes the next loop run `epoch` without its first `start` elements. Later ones follow."""
        if start and (stage := unseeded_stage(self._node)):
            raise ValueError(
                f"{stage} has no seed, so a new process would go on in another order. Give it one, "
                "or resume from an iterator's state_dict(), which holds the seeds."
            )
        self._schedule.set(whole_number(epoch, "epoch", 0), whole_number(start, "start", 0))

    def __len__(self) -> int:
        return self._node.finite_length()

    def __iter__(self) -> Iterator:
        if (worker := torch.utils.data.get_worker_info()) is None:
            return _MainIterator(self, *self._schedule.begin_pass(0, 0))
        epoch, start = self._schedule.begin_pass(worker.id, worker.num_workers)
        if worker.id == 1 and any(isinstance(n, Generated) for n in self._node.nodes):
            warnings.warn(
                "Each worker runs from_generator's function and keeps every Nth element, so it "
                "must yield the same in all. Leave any randomness to shuffle() and random_map().",
                stacklevel=1,
            )
        node: Node = Shard(Skip(self._node, start), worker.num_workers, worker.id)
        if not chosen_threads(node):
            options = Options()
            options.threading.private_threadpool_size = max(
                usable_cores(local_ranks()) // worker.num_workers, 1
            )
            node = WithOptions(node, options)
        return ConvertingIterator(node, _as_tensor, epoch)

    def __getstate__(self) -> tuple[bytes, _Schedule]:
        return cloudpickle.dumps(self._node), self._schedule  # Plain pickle refuses lambdas.

    def __setstate__(self, state: tuple[bytes, _Schedule]) -> None:
        self._node, self._schedule = cloudpickle.loads(state[0]), state[1]


class _MainIterator(ConvertingIterator):
    def __init__(self, dataset: TorchDataset, epoch: int, start: int) -> None:
        super().__init__(dataset._node, _as_tensor, epoch)
        self._schedule, self._position = dataset._schedule, start

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._schedule.set(self._run.epoch + 1, 0)
