"""The processes that train together, and this one's rank among them."""

import collections
import itertools
import os
import sys
import traceback
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from .board import Board, JaxBoard, TorchBoard
from .description import Description, frozen

_LAUNCHERS = [
    ("WORLD_SIZE", "RANK"),
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),  # SLURM_NTASKS is also set for a lone batch script.
]
_adopted: list["World"] = []
_calls: dict[int, Iterator[int]] = collections.defaultdict(itertools.count)


class World(NamedTuple):
    size: int
    rank: int
    board: Board | None = None


def current_world() -> World:
    """As PyTorch has it, or else JAX, or else the launcher. It imports neither."""
    if _adopted:
        return _adopted[-1]
    torch = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized():
        board = TorchBoard.of(torch.group.WORLD.get_group_store())
        return World(torch.get_world_size(), torch.get_rank(), board)
    if (jax := sys.modules.get("jax")) and jax.distributed.is_initialized():
        return World(jax.process_count(), jax.process_index(), JaxBoard())
    for size, rank in _LAUNCHERS:
        if size in os.environ and rank in os.environ:
            return World(int(os.environ[size]), int(os.environ[rank]), _board_of_torchrun())
    return World(1, 0)


def _board_of_torchrun() -> Board | None:
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
        return None
    return TorchBoard((os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])))


def adopt_world(world: World) -> None:
    """For a rank's worker, which is in no group itself."""
    _adopted.append(world)


def call_site() -> str:
    """Names the current call alike on every rank that makes it, whatever else each has done."""
    frames = traceback.walk_stack(sys._getframe())
    stack = [(os.path.basename(frame.f_code.co_filename), line) for frame, line in frames]
    place = zlib.crc32(repr(stack).encode())
    return f"{place:08x}.{next(_calls[place])}"


@frozen
class Share(Description):
    """Which of so many ranks a stage works for. Without numbers, it is this process."""

    num_replicas: int | None = None
    rank: int | None = None
    uneven: bool = False
    """Whether a rank may get no row of a batch."""

    def now(self) -> tuple[int, int]:
        if self.num_replicas is None or self.rank is None:
            return current_world()[:2]
        return self.num_replicas, self.rank

    def of(self, size: int) -> range:
        """Its rows of a batch. Where they do not divide evenly, lower ranks have one more."""
        count, rank = self.now()
        each, more = divmod(size, count)
        return range(rank * each + min(rank, more), (rank + 1) * each + min(rank + 1, more))

    def static_size(self, size: int | None) -> int | None:
        return len(self.of(size)) if size is not None and self.num_replicas else None

    @property
    def least_rows(self) -> int:
        """How many a batch must have."""
        count, _ = self.now()
        return count if count > 1 and not self.uneven else 0

    def refusal(self, batch: str, size: int) -> ValueError:
        return ValueError(
            f"{batch} has {size} row{'s' * (size != 1)}, so some of the {self.least_rows} ranks "
            "would get none. Use larger batches and drop_remainder=True; or pad_remainder=True, "
            "which loses no row; or distribute(uneven=True), if an empty batch does no harm."
        )


WHOLE = Share(1, 0)
