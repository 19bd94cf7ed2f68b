"""Writes a dataset's splits as TFDS would: the same order, in the same number of shards."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...pipeline.core.cores import usable_cores
from ...pipeline.sources.tfrecord import RecordReader
from ..download import DownloadConfig
from ..metadata import DatasetInfo
from ..progress import counted, progress
from .cluster import write_numbered_on_cluster, write_on_cluster
from .encoding import Encoder, Serialize
from .job import Generate, Job, Target, WrittenSplit, check_split_names
from .numbered import Numbered, Spool, Tally
from .ordering import Placed, placed, shard_lengths
from .shards import in_parts, write_shards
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
            written[split] = _write(target, split, spool.records(), spool.count, spool.num_bytes)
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


def _write(
    target: Target, split: str, parts: Iterable[list[bytes]], count: int, num_bytes: int
) -> WrittenSplit:
    def shown() -> Iterator[list[bytes]]:
        for part in parts:
            bar.update(len(part))
            yield part

    lengths = shard_lengths(count, num_bytes, target.config)
    with progress(f"Writing {split}", total=count, unit="examples") as bar:
        write_shards(target.shard_paths(split, len(lengths)), lengths, shown())
    return WrittenSplit(lengths, num_bytes)


def _write_split(
    job: Job, split: str, examples: Iterator[Placed], encoder: Encoder
) -> WrittenSplit:
    with job.sorter(split) as sorter:
        sorter.extend(counted(encoder.encode(split, examples), f"Encoding {split}"))
        return _write(job, split, in_parts(sorter.payloads()), *sorter.totals())
