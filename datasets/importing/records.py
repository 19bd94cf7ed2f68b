"""The records of a split: from a dataset by columns, or from files one by one."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ...engine.errors import DataLossError, InvalidArgumentError
from ...engine.util.lazy import lazy_import
from ...pipeline import Dataset
from ...pipeline.core.chunk import Chunk, join_chunks
from ...pipeline.core.cores import usable_cores
from ...pipeline.example.by_columns import arrow_strings
from ...pipeline.executor.executor import inline_run
from ..features import FeaturesDict
from ..features.by_columns import serialize_columns, storable
from ..tabular.columns import Rule
from ..tabular.inference import bad_row
from ..tabular.rows import Place, Row, Rows
from ..writing.numbered import Batch, Numbered

pool = lazy_import("multiprocessing.pool")

_ROWS_AT_ONCE = 32
_BATCH_BYTES = 1 << 23


def of_dataset(rows: Dataset, features: FeaturesDict, *, skip_bad: bool) -> Numbered:
    """From elements as `features.decode_example` takes them."""
    batches = functools.partial(_dataset_batches, rows, storable(features), skip_bad)
    return Numbered(batches, len(rows) if rows._node.indexed else None)


def _dataset_batches(
    rows: Dataset, features: FeaturesDict, skip_bad: bool, start: int, stop: int | None
) -> Iterator[Batch]:
    node = (rows if stop is None else rows.take(stop))._node
    run = inline_run(node)
    for chunk in _enlarged(run.chunks(node, start)):
        skipped = [_excused(chunk.errors[row], skip_bad) for row in sorted(chunk.errors)]
        if chunk.good_count:
            yield Batch(serialize_columns(features, node.spec, chunk.columns), skipped)
        else:
            yield Batch(arrow_strings([]), skipped)
    for loss in run.losses:  # It hides any number of rows, so it is no bad row to skip.
        raise loss


def _enlarged(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """A call of Arrow costs as much as hundreds of small values do."""
    held: list[Chunk] = []
    size = 0
    for chunk in chunks:
        held.append(chunk)
        size += chunk.estimate_bytes()
        if size > _BATCH_BYTES or chunk.errors:
            yield join_chunks(held)
            held, size = [], 0
    if held:
        yield join_chunks(held)


def _excused(error: Exception, skip_bad: bool) -> str:
    """What to say of a row that is left out. One that a store would not give never is."""
    if not isinstance(error, InvalidArgumentError | DataLossError):
        raise error
    if skip_bad:
        return str(error)
    raise ValueError(
        f"{str(error).rstrip('.')}.\nTo leave out such examples, pass --skip-bad (skip_bad=True)."
    ) from error


def of_files(
    read: Callable[[Any], Rows], files: Sequence[Any], rule: Rule, *, skip_bad: bool
) -> Numbered:
    """From files that are an example each. `read` gives the rows of some of them."""
    features = storable(rule.feature)

    def encode(row: Row) -> tuple[Place, bytes | ValueError]:
        place, values = row
        if isinstance(values, ValueError):
            return place, values
        try:
            return place, features.serialize_example(rule.convert(values, place))
        except ValueError as error:
            return place, error

    def batches(start: int, stop: int | None) -> Iterator[Batch]:
        for results in in_threads(encode, read(files[start:stop])):
            faults = [(place, each) for place, each in results if isinstance(each, ValueError)]
            if faults and not skip_bad:
                raise bad_row(*faults[0])
            records = [each for _, each in results if not isinstance(each, ValueError)]
            yield Batch(arrow_strings(records), [f"{place}: {error}" for place, error in faults])

    return Numbered(batches, len(files))


def in_threads(convert: Callable[[Row], Any], rows: Rows) -> Iterator[list[Any]]:
    """The results for a few rows at a time. Checking photos is work that threads can share."""
    with pool.ThreadPool(usable_cores()) as threads:
        while some := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            yield threads.map(convert, some, chunksize=1)
