"""Checking every byte of a shard and of its index."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...engine import files
from ...engine.errors import OpError
from ...engine.util.limits import RECORD_BYTES
from . import _frames, frames, index
from .layout import FRAMING, TAG_BITS, count_of, offset_of

_BLOCK_BYTES = 2**23


class Verdict(NamedTuple):
    num_records: int
    num_bytes: int
    """The size of the records, without their frames."""
    problems: list[str]
    """One message for each damaged record, and for a missing file or a wrong count."""
    index_problem: str | None
    """What is wrong with the index beside the shard. Readers get by without it."""


@files.op_errors()
def verify_shard(location: files.Location, expected: int | None = None) -> Verdict:
    """Reads every record of a shard, which should hold `expected` of them."""
    path = files.absolute(location)
    try:
        status = files.seekable_status(path)
        stored, index_problem = _stored_table(path)
        table, error = index.rescan(path, status.size, stored)
    except OSError as cause:
        problem = frames.inaccessible(frames.place(path, 0, 0), path, cause).message
        return Verdict(0, 0, [problem], None)
    problems = [index.explain(path, status, table, row)[0].message for row in _damaged(path, table)]
    if error := error if expected is None else index.miscount(path, table, error, expected):
        problems.append(error.message)
    # An index cannot be judged by a shard that is itself damaged.
    if not problems and stored not in (None, table):
        name = files.redact(path + index.SUFFIX)
        index_problem = f"The index {name} is stale. It is safe to delete."
    count = count_of(table)
    return Verdict(count, offset_of(table, -1) - FRAMING * count, problems, index_problem)


def _damaged(path: str, table: bytes) -> Iterator[int]:
    offsets = np.frombuffer(table, "<i8") >> TAG_BITS
    first, longest = 0, max(RECORD_BYTES.value + FRAMING, _BLOCK_BYTES)
    while first < count_of(table):
        start = offset_of(table, first)
        last = max(int(offsets.searchsorted(start + _BLOCK_BYTES, "right")) - 1, first + 1)
        block = files.read_range(path, start, min(offset_of(table, last), start + longest))
        rows, out = np.arange(first, last), np.empty(last - first, object)
        yield from (first + at for at in _frames.read_block(block, start, table, rows, out))
        first = last


def _stored_table(path: str) -> tuple[bytes | None, str | None]:
    """The table beside a shard, or what is wrong with it."""
    try:
        return index.read(path + index.SUFFIX)[0], None
    except FileNotFoundError:
        return None, None
    except (OSError, OpError) as error:
        return None, str(error)
