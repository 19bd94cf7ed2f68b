"""Refuses a loop in which the ranks, or a DataLoader's workers, would lose or repeat rows."""

import collections
import contextlib
import functools
import itertools
import os
import re
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..engine import files
from ..engine.core.origin import user_stacklevel
from ..engine.errors import OpError
from .core.board import Board
from .core.chunk import Chunk
from .core.fingerprint import NodeDigester
from .core.node import Node
from .core.run import Run
from .core.seeds import Loop, is_distributed
from .core.world import World, current_world
from .sources.checksums import column_checksum, object_checksum
from .sources.generator import Generated
from .sources.indexable import Indexable
from .sources.ranges import Range
from .sources.source import Source
from .stages.agreement import deciding_seeds
from .stages.distribute import Distribute
from .stages.from_parts import Parts
from .stages.function import FunctionStage
from .stages.shard import Shard

_SAMPLE = 16  # So many equal elements show that two generators are the same.
_SAMPLE_BYTES = 2**16
_BEGUN, _WELL_UNDER_WAY = 8, 32
_EPOCHS_BACK = 4
_SELECTING = "filter", "flat_map", "interleave"
_Check = Callable[[Generated, int, str, bool], None]
"""Gets a generator, how much it has yielded, a checksum of that, and whether it has ended."""

_calls: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)
_sites: dict[str, dict[str, int]] = collections.defaultdict(dict)


class Agreement:
    """The checks of one loop."""

    def __init__(self, root: Node, *, counts_epochs: bool) -> None:
        self._root, self._counts_epochs = root, counts_epochs
        self._world = World(1, 0)
        self._epoch_key = ""
        self._checks: list[_Check] = []
        self._begun, self._steps = False, 0

    def begin(self, run: Run) -> Callable[[Any, Iterator[Any]], Iterator[Any]] | None:
        """Gives the run's witness, if it needs one."""
        if not self._begun:
            for node in self._root.nodes:
                if isinstance(node, Distribute):
                    self._check_distribute(node, run)
            self._begun = True
        return functools.partial(_witness, self._checks) if self._checks else None

    def _check_distribute(self, node: Distribute, run: Run) -> None:
        node.refuse_small_batches()
        (count, rank), world = node.share.now(), current_world()
        if count == 1:
            return
        if count != world.size or not world.board:
            _check_alone(node, count, rank)
            return
        self._world = world
        advice = (
            f"{node} divides rows that must be the same on all ranks. If `shard`, a slice or its "
            "own files already give each rank its rows, leave distribute() out."
        )
        require_equal(world.board, node.site, _outline(node, run), advice)
        self.compare_generators(world.board, "rank", run.epoch)
        if self._counts_epochs and any(seed.varies for seed in deciding_seeds(node)):
            self._epoch_key = f"epoch/{node.site}"

    def compare_generators(self, board: Board, who: str, epoch: int) -> None:
        """Each of `who` runs them and keeps a part, so they must yield the same for all."""
        numbers: dict[str, int] = {}

        def check(node: Generated, count: int, checksum: str, ended: bool) -> None:
            name = f"{who}/{node.site}/{node.signature()}"
            if count == 1 or (ended and not count):
                numbers[name] = next(_calls[name])
            key = f"{name}/{epoch}/{numbers[name]}/{'end' if ended else count}"
            if board.first(key, checksum) != checksum:
                raise _unequal_generator(node, who, count)

        self._checks.append(check)

    def require_divided(self, root: Node, site: str, run: Run) -> None:
        """For a training loop, in which no two ranks may have the same rows."""
        if (world := current_world()).size == 1 or is_distributed(root):
            return
        if not (board := world.board):
            if not any(isinstance(node, Shard) for node in root.nodes):
                warnings.warn(
                    f"If this rank has no rows of its own: {_undivided(world)}",
                    stacklevel=user_stacklevel(),
                )
            return
        for node in root.nodes:
            if isinstance(node, Shard) and node.seeds:
                key = f"{site}/{_identity(node.source)}"
                advice = f"{node} needs one order on all ranks, and so the same global seed."
                require_equal(board, key, _outline(node.source, run), advice)
        identity, rank = _identity(root), str(world.rank)
        # Ranks may come to one line by different calls, as when the first downloads alone.
        sites = _sites[os.path.basename(root.origin)]
        names = site, f"line.{sites.setdefault(site, len(sites))}"

        def claim(rows: str) -> None:
            if any(board.first(f"owner/{name}/{rows}", rank) != rank for name in names):
                raise ValueError(_undivided(world))

        def check(node: Generated, count: int, checksum: str, ended: bool) -> None:
            if count == _SAMPLE or (ended and 0 < count < _SAMPLE):
                claim(f"{identity}/{checksum}")

        if any(isinstance(node, Generated) for node in root.nodes):
            self._checks.append(check)
        else:
            claim(identity)

    def watch(self, elements: Iterator[Any], loop: Loop) -> Iterator[Any]:
        """A rank that has made loops of its own is in a later epoch than the others."""
        return self._watched(elements, loop) if self._epoch_key else elements

    def _watched(self, elements: Iterator[Any], loop: Loop) -> Iterator[Any]:
        for element in elements:
            self._steps += 1
            if self._steps in (_BEGUN, _WELL_UNDER_WAY):
                self._compare_epochs(loop, self._steps == _WELL_UNDER_WAY)
            yield element

    def end(self, loop: Loop) -> None:
        if self._epoch_key and not loop.held:
            self._compare_epochs(loop, True)

    def _compare_epochs(self, loop: Loop, is_under_way: bool) -> None:
        """No epoch that one rank has passed over may be well under way on another.

        Workers run ahead by chance, so a loop that ends between the two marks proves nothing.
        """
        (_, rank, board), key = self._world, self._epoch_key
        assert board
        kinds = {loop.epoch: "run"} if is_under_way else {}
        for epoch in {loop.epoch, 0, *range(max(loop.epoch - _EPOCHS_BACK, 0), loop.epoch)}:
            own = board.first(f"{key}/{epoch}/{rank}", "run" if epoch == loop.epoch else "passed")
            kinds |= {epoch: own} if own == "passed" else {}
        self._epoch_key = "" if is_under_way else key
        for epoch, kind in kinds.items():
            if board.first(f"{key}/{epoch}", kind) != kind:
                raise ValueError(
                    f"One rank has run epoch {epoch} and another has passed over it, so they "
                    "divide different orders. Load the same state on all. To look at a batch on "
                    "one alone, write ds[0] or next(ds.iterator(epoch=0))."
                )


def require_equal(board: Board, key: str, ours: list[str], advice: str) -> None:
    theirs = board.first(f"equal/{key}", "\n".join(ours)).split("\n")
    for own, other in itertools.zip_longest(ours, theirs, fillvalue="no further stage"):
        if own != other:
            raise ValueError(f"This rank's pipeline has {own}, and another's has {other}. {advice}")


def outline(root: Node) -> list[str]:
    """What decides its rows and their order, wherever its files are."""
    return [text + _sample_of(node) for node in root.nodes if (text := node.signature())]


def _sample_of(node: Node) -> str:
    """Each machine may have files of its own, with the same names and sizes as the others'."""
    if not isinstance(node, Source):
        return ""
    checksum = node.checksum()
    with contextlib.suppress(OSError, OpError):  # Reading it will say what is wrong.
        for path in node.paths[:1]:
            checksum = f"{zlib.crc32(files.read_range(path, 0, _SAMPLE_BYTES)):08x}"
    return checksum and f" with the checksum {checksum}"


def _outline(root: Node, run: Run) -> list[str]:
    orders = [run.seeds[seed] for x in root.nodes if x.signature() for seed in x.own_seeds]
    return [*outline(root), f"the seeds {orders}"]


def _identity(root: Node) -> str:
    """Equal for two pipelines that give the same rows, in whatever order."""
    parts: list[Any] = [re.sub(r"seed=-?\d+", "", text) for text in outline(root)]
    for node in root.nodes:
        if isinstance(node, Source):
            parts.append(list(node.paths))
        if isinstance(node, Indexable):
            parts.append(object_checksum(node.rows.holder))
        if isinstance(node, FunctionStage) and _may_select(node):
            parts.append(node.function)
    return NodeDigester(lenient=True)(parts).hex()[:32]


def _may_select(node: Node) -> bool:
    """A map of bare numbers is where the data come from."""
    others = (x for x in node.upstream if isinstance(x, Source | FunctionStage))
    return node.name in _SELECTING or all(isinstance(x, Range) for x in others)


def _undivided(world: World) -> str:
    return (
        f"Each of {world.size} ranks would train on the same rows. Write "
        "ds.batch(global_size).distribute() to divide them, or ds.distribute(1, 0) if this rank "
        "should have all that its pipeline gives."
    )


def _check_alone(node: Distribute, count: int, rank: int) -> None:
    """What one process can tell without a word from the others."""
    in_parts = {x for each in node.upstream if isinstance(each, Parts) for x in each.upstream}
    for each in (each for each in node.upstream if each not in in_parts):
        if isinstance(each, Shard) and rank and (each.num_shards, each.index) == (count, rank):
            raise ValueError(f"{each} and {node} both divide the rows by rank. Leave one out.")
        if isinstance(each, Generated) and _first_checksum(each) != _first_checksum(each):
            raise _unequal_generator(each, "call", _SAMPLE)


def _first_checksum(node: Generated) -> int:
    with contextlib.closing(node.afresh()) as items:
        return functools.reduce(_extended, itertools.islice(items, _SAMPLE), 0)


def _extended(checksum: int, item: Chunk | Exception) -> int:
    columns: Any = item.columns if isinstance(item, Chunk) else []
    return zlib.crc32(column_checksum(columns).to_bytes(4), checksum)


def _witness(checks: list[_Check], node: Generated, items: Iterable[Any]) -> Iterator[Any]:
    """Checks after 1, 2, 4 and so on, and at the end. A refusal is raised, so none can skip it."""
    checksum = count = 0
    for count, item in enumerate(items, 1):
        checksum = _extended(checksum, item)
        for check in checks if count.bit_count() == 1 else ():
            check(node, count, f"{checksum:08x}", False)
        yield item
    for check in checks:
        check(node, count, f"{checksum:08x}", True)


def _unequal_generator(node: Generated, who: str, count: int) -> ValueError:
    way_out = "use num_workers=0" if who == "worker" else "leave distribute() out"
    return ValueError(
        f"{node} gave other elements in another {who}, within its first {count}, so dividing them "
        "would lose rows. Make it yield the same, and leave randomness to shuffle() and "
        f"random_map(). If it divides its rows itself, as WebDataset does, {way_out}."
    )
