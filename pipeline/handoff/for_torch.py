"""Datasets as PyTorch's IterableDataset, which DataLoader's workers share without overlap."""

import functools
import os
import pickle
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

from ...engine.util.lazy import lazy_import
from .. import ranks, state
from ..core.board import TorchBoard
from ..core.cores import local_ranks, usable_cores
from ..core.description import whole_number
from ..core.node import ENDLESS, Node
from ..core.pickling import pickled
from ..core.seeds import LOOK_STEPS, Loop, begin_loop, is_distributed
from ..core.world import World, adopt_world, call_site, current_world
from ..iterator import Iterator
from ..progress import Progress
from ..sources.generator import Generated
from ..stages.agreement import agree_on_seeds
from ..stages.distribute import Distribute
from ..stages.interleave import Interleave
from ..stages.randomness import refuse_leaking_split, unseeded_stage
from ..stages.shard import Shard
from ..stages.skip import Skip
from ..stages.with_options import Options, WithOptions, chosen_threads
from ..state import State
from . import trainers
from .elements import BATCHES_AHEAD, ConvertingIterator
from .torch_epochs import Epochs
from .torch_tensors import Transfer, as_tensor

torch = lazy_import("torch", extra="torch")


class TorchDataset(torch.utils.data.IterableDataset):  # type: ignore[name-defined]
    """Each loop is a new epoch, also through `DataLoader(..., batch_size=None, num_workers=N)`.

    Worker i computes every Nth element, so the order is the same for any N.
    """

    def __init__(self, node: Node, device: Any = None) -> None:
        refuse_leaking_split(node)
        self._node, self._device = node, None if device is None else torch.device(device)
        self._site = call_site()
        self._epochs = Epochs(begin_loop(node))
        self._progress: Progress | None = None
        self._loaded: Mapping[str, Any] | None = None
        self._resumed: Mapping[str, Any] | None = None
        self._parent: tuple[int, World, bool] | None = None
        """Who unpickled it; the world in which it was pickled, and whether under Accelerate."""
        may_generate = any(isinstance(each, Generated | Interleave) for each in node.nodes)
        self._scratch = _scratch_folder().name if may_generate else ""

    def set_epoch(self, epoch: int, start: int = 0) -> None:
        """Makes the next loop run `epoch` without its first `start` elements. Later ones follow."""
        is_loaded = self._loaded and (epoch, start) == (self._loaded["epoch"], 0)
        if is_loaded or trainers.accelerate_counts_epochs():
            return
        if start and (stage := unseeded_stage(self._node)):
            raise ValueError(
                f"{stage} has no seed, so a new process would go on in another order. Give it one, "
                "or resume from state_dict(), which holds the seeds."
            )
        self._epochs.set(whole_number(epoch, "epoch", 0), whole_number(start, "start", 0))
        self._progress = self._loaded = None

    def state_dict(self) -> dict[str, Any]:
        """The place of the current loop; after its last batch, the start of the next epoch."""
        if torch.utils.data.get_worker_info():
            return {}  # StatefulDataLoader also saves the worker's iterator, which says all.
        if self._epochs.workers_have_looped:
            raise RuntimeError(
                "A DataLoader's workers run ahead, so their dataset cannot tell where the loop is. "
                "Loop over to_torch() itself, or save torchdata's StatefulDataLoader."
            )
        if self._loaded:
            return dict(self._loaded)
        if (progress := self._progress) and not progress.is_at_the_end:
            # Where there is no length, Lightning holds one batch that it has not trained on.
            is_lightning = trainers.lightning_epoch() is not None
            return progress.state(back=is_lightning and self._node.length() in (None, ENDLESS))
        loop = Loop(progress.loop.epoch + 1) if progress else self._epochs.upcoming(self._node)
        return Progress(self._node, loop).state()

    def load_state_dict(self, state_dict: State) -> None:
        """Makes the next loop go on from there. Later epochs follow."""
        if not torch.utils.data.get_worker_info():
            loop, _ = state.restore(self._node, joined := state.joined(state_dict))
            self._epochs.set(loop.epoch, loop.position)
            self._progress, self._loaded = None, joined

    def __len__(self) -> int:
        return self._node.finite_length()

    def __iter__(self) -> Iterator:
        if trainers.lightning_only_checks():
            return ConvertingIterator(self._node, as_tensor, 0, shared=True)
        worker, is_prepared = torch.utils.data.get_worker_info(), trainers.accelerate_divides()
        if worker and self._parent and self._parent[0] == os.getpid():
            _, world, was_prepared = self._parent
            is_prepared |= was_prepared
            adopt_world(world)
        if is_prepared:
            self._require_undivided()
        if worker:
            return self._in_worker(worker.id, worker.num_workers, is_prepared)
        options: dict[str, Any] = {"shared": is_prepared, "site": self._site}
        convert: Callable[[Any], Any] = as_tensor
        if self._device is not None:
            convert = (transfer := Transfer.to(self._device)).send
            options |= {"ahead": BATCHES_AHEAD, "ready": transfer.receive}
        iterator = _Iterator(self._node, convert, self._upcoming(), **options)
        iterator.follow_with(self._epochs.follow)
        if loaded := self._loaded or self._only_looked_at():
            iterator.load_state_dict(loaded)
        self._progress, self._resumed, self._loaded = iterator._progress, self._loaded, None
        return iterator

    def _only_looked_at(self) -> Mapping[str, Any] | None:
        """The state from which the last loop went on, if that was a look."""
        progress, saved = self._progress, self._resumed
        if not (progress and saved and is_distributed(self._node)) or trainers.lightning_epoch():
            return None
        steps = progress.loop.taken - saved["position"]
        return saved if steps <= LOOK_STEPS and not progress.is_at_the_end else None

    def _upcoming(self, worker: int = 0) -> Loop:
        loop, epoch = self._epochs.upcoming(self._node, worker), trainers.lightning_epoch()
        if not epoch or epoch <= loop.epoch:
            return loop
        self._loaded = None  # Lightning has ended that epoch early.
        return Loop(epoch)

    def _in_worker(self, worker: int, workers: int, is_prepared: bool) -> Iterator:
        if self._device is not None:
            raise ValueError(
                "A DataLoader's workers cannot put batches on a device. Loop over "
                "to_torch(device=...) itself, and pass processes= to maps that hold the GIL."
            )
        loop = self._upcoming(worker)
        node: Node = Shard(Skip(self._node, loop.position), workers, worker)
        if not chosen_threads(node):
            threads = Options()
            threads.threading.private_threadpool_size = max(
                usable_cores(local_ranks()) // workers, 1
            )
            node = WithOptions(node, threads)
        iterator = _Iterator(node, as_tensor, Loop(loop.epoch), shared=True)
        iterator.follow_with(lambda loop: self._epochs.note(worker, workers, loop.epoch))
        if not is_prepared:
            iterator._agreement.require_divided(self._node, self._site, iterator._progress.run)
        if workers > 1 and self._scratch:
            board = TorchBoard(os.path.join(self._scratch, f"{self._site}.{workers}"))
            iterator._agreement.compare_generators(board, "worker", loop.epoch)
        return iterator

    def _require_undivided(self) -> None:
        """Accelerate deals out the batches of one rank, or has each keep a part of its own."""
        agree_on_seeds(self._node, refuse_unseeded=False)
        if (world := current_world()).size == 1:
            return
        advice = (
            "Accelerate and Transformers' Trainer divide the batches themselves, so the rest would "
            "never be seen. Give them the same undivided pipeline on all ranks, or loop over "
            "ds.distribute().to_torch() without accelerator.prepare."
        )
        for node in self._node.nodes:
            if isinstance(node, Distribute) and node.share.now()[0] > 1:
                raise ValueError(f"{node} keeps only this rank's rows. {advice}")
        if world.board:
            ranks.require_equal(world.board, self._site, ranks.outline(self._node), advice)

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker has neither its parent's group nor its callers."""
        parent = current_world(), trainers.accelerate_divides()
        return vars(self) | {"_node": pickled(self._node), "_progress": None, "_parent": parent}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self.__dict__.update(fields, _node=pickle.loads(fields["_node"]))
        self._parent = os.getpid(), fields["_parent"][0], fields["_parent"][1]


class _Iterator(ConvertingIterator):
    """Tells its dataset of its loop, also once it has loaded a state."""

    def follow_with(self, follow: Callable[[Loop], None]) -> None:
        self._follow = follow
        follow(self._loop)

    def load_state_dict(self, state_dict: State) -> None:
        super().load_state_dict(state_dict)
        self._follow(self._loop)


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Where workers compare what generators yield."""
    return tempfile.TemporaryDirectory(prefix="feedline-")
