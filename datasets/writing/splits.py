"""Writes a dataset's splits as TFDS would: the same order, in the same number of shards."""

import contextlib
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any

from ...pipeline.executor.cores import usable_cores
from ...pipeline.sources.tfrecord import RecordReader
from ..download import DownloadConfig
from ..metadata import DatasetInfo
from ..progress import counted, progress
from .cluster import write_numbered_on_cluster, write_on_cluster
from .encoding import Encoder, Serialize
from .job import Generate, Job, Target, WrittenSplit, check_split_names, write_shard
from .numbered import Numbered, Spool, Tally, write_shards
from .ordering import Placed, placed, shard_lengths
from .sorting import Sorter


def write_splits(
    generate: Generate,
    serialize: Serialize,
    *,
    folder: str,
    dataset_name: str,
    config: DownloadConfig | None = None,
    disable_shuffling: bool = False,
    scheduler: Any = None,
) -> dict[str, WrittenSplit]:
    """Writes the shards of each split into `folder`, with their indexes.

    `generate()` gives each split's `(key, example)` pairs. `scheduler` is the address of a Dask
    scheduler, or a client of one.
    """
    config = config or DownloadConfig()
    job = Job(folder, dataset_name, config, not disable_shuffling, generate, serialize)
    if scheduler is not None:
        return write_on_cluster(job, scheduler)
    with Encoder(serialize, workers=usable_cores() - 1) as encoder:
        return {
            split: _write_split(job, split, examples, encoder)
            for split, examples in job.splits().items()
        }


def changed_split(
    splits: Mapping[str, Iterable[Any]], serialize: Serialize, stored: DatasetInfo
) -> str | None:
    """The first split whose records, if they were written now, would not be the stored ones."""
    if unmatched := splits.keys() ^ stored.splits.keys():
        return min(unmatched)
    with Encoder(serialize, workers=usable_cores() - 1) as encoder:
        for split, examples in splits.items():
            ordered = placed(split, examples, shuffled=not stored.disable_shuffling)
            with Sorter(split, None, ignore_duplicates=False) as sorter:
                sorter.extend(counted(encoder.encode(split, ordered), f"Comparing {split}"))
                if _differ(sorter.payloads(), stored, split):
                    return split
    return None


def write_numbered(
    splits: Mapping[str, Numbered], target: Target, scheduler: Any = None
) -> dict[str, WrittenSplit]:
    """As `write_splits`, for records that come many at a time."""
    check_split_names(splits)
    if scheduler is not None:
        return write_numbered_on_cluster(splits, target, scheduler)
    written = {}
    for split, source in splits.items():
        with contextlib.closing(Spool(target.scratch_folder, shuffled=target.shuffled)) as spool:
            spool.extend(split, _sound_records(split, source, "Encoding"))
            lengths = shard_lengths(spool.count, spool.num_bytes, target.config)
            lists = _counted_in_parts(spool.records(), f"Writing {split}", spool.count)
            with contextlib.closing(lists):
                write_shards(target.shard_paths(split, len(lengths)), lengths, lists)
        written[split] = WrittenSplit(lengths, spool.num_bytes)
    return written


def changed_numbered(splits: Mapping[str, Numbered], stored: DatasetInfo) -> str | None:
    """As `changed_split`."""
    if unmatched := splits.keys() ^ stored.splits.keys():
        return min(unmatched)
    for split, source in splits.items():
        with contextlib.closing(Spool(None, shuffled=not stored.disable_shuffling)) as spool:
            spool.extend(split, _sound_records(split, source, "Comparing"))
            if _differ(itertools.chain.from_iterable(spool.records()), stored, split):
                return split
    return None


def _differ(records: Iterable[bytes], stored: DatasetInfo, split: str) -> bool:
    old = RecordReader(stored.splits[split].filepaths, stored.splits[split].shard_lengths)
    return any(now != before for now, before in itertools.zip_longest(records, old.records()))


def _sound_records(split: str, source: Numbered, verb: str) -> Iterator[Any]:
    tally = Tally(split)
    with progress(f"{verb} {split}", total=source.rows, unit="examples") as bar:
        for records, skipped in source.batches(0, None):
            tally.add(len(records), skipped)
            bar.update(len(records) + len(skipped))
            yield records
    tally.finish()


def _counted_in_parts(
    parts: Iterable[list[bytes]], description: str, total: int
) -> Generator[list[bytes], None, None]:
    with progress(description, total=total, unit="examples") as bar:
        for part in parts:
            bar.update(len(part))
            yield part


def _write_split(
    job: Job, split: str, examples: Iterator[Placed], encoder: Encoder
) -> WrittenSplit:
    with job.sorter(split) as sorter:
        sorter.extend(counted(encoder.encode(split, examples), f"Encoding {split}"))
        count, num_bytes = sorter.totals()
        lengths = shard_lengths(count, num_bytes, job.config)
        payloads = counted(sorter.payloads(), f"Writing {split}", total=count)
        for path, length in zip(job.shard_paths(split, len(lengths)), lengths):
            write_shard(path, itertools.islice(payloads, length))
        next(payloads, None)  # Closes the bar.
    return WrittenSplit(lengths, num_bytes)
