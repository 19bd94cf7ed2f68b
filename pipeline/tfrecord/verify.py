"""Checking every byte of a shard and of its index."""

from typing import NamedTuple

import numpy as np

from ...engine import files
from ...engine.errors import OpError
from ...engine.util.limits import RECORD_BYTES
from ..sources.shard import Shard, miscounted, open_shard
from . import index
from .frames import kernels
from .frames_twin import FRAMING, TAG_BITS, count_of

_BLOCK_BYTES = 2**23


class Verdict(NamedTuple):
    num_records: int
    num_bytes: int
    """The size of the records, without their frames."""
    problems: list[str]
    """One message for each damaged record, and for a missing file or a wrong count."""
    index_problem: str | None
    """What is wrong with the index beside the shard. Readers get by without it."""


def verify_shard(path: files.Location, expected: int | None = None) -> Verdict:
    """Reads every record of a shard, which should hold `expected` of them."""
    shard = open_shard(files.absolute(path))
    if shard.status is None:
        return Verdict(0, 0, [str(shard.error)], None)
    with files.op_errors():
        shard = shard if shard.scanned else shard.rescanned()
        problems = [shard.explain(record)[0].message for record in _damaged_records(shard)]
    if error := shard.error if expected is None else miscounted(shard, expected):
        problems.append(error.message)
    count = count_of(shard.table)
    # An index cannot be judged by a shard that is itself damaged.
    index_problem = _index_problem(shard, compare=not problems)
    return Verdict(count, shard.offset(count) - FRAMING * count, problems, index_problem)


def _damaged_records(shard: Shard) -> list[int]:
    offsets = np.frombuffer(shard.table, "<u8") >> TAG_BITS
    damaged: list[int] = []
    first, limit = 0, RECORD_BYTES.value
    while first < count_of(shard.table):
        start = shard.offset(first)
        last = max(
            int(offsets.searchsorted(np.uint64(start + _BLOCK_BYTES), "right")) - 1, first + 1
        )
        end = min(shard.offset(last), start + max(limit + FRAMING, _BLOCK_BYTES))
        records, out = np.arange(first, last), np.empty(last - first, object)
        block = files.read_range(shard.path, start, end)
        damaged += [
            first + row for row in kernels.read_block(block, start, shard.table, records, out)
        ]
        first = last
    return damaged


def _index_problem(shard: Shard, compare: bool) -> str | None:
    path = shard.path + index.SUFFIX
    try:
        table, _ = index.read(path)
    except FileNotFoundError:
        return None
    except (OSError, OpError) as error:
        return str(error)
    if compare and table != shard.table:
        return f"The index {files.redact(path)} is stale. It is safe to delete."
    return None
