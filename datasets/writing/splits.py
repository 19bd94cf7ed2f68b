"""Writes a dataset's splits as TFDS would: the same order, in the same number of shards."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ...pipeline.executor.cores import usable_cores
from ...pipeline.sources.tfrecord import RecordReader
from ..download import DownloadConfig
from ..metadata import DatasetInfo
from ..progress import counted
from .cluster import write_on_cluster
from .encoding import Encoder, Serialize
from .job import Generate, Job, WrittenSplit, write_shard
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
    job = Job(generate, serialize, folder, dataset_name, config, shuffled=not disable_shuffling)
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
            old = RecordReader(stored.splits[split].filepaths, stored.splits[split].shard_lengths)
            ordered = placed(split, examples, shuffled=not stored.disable_shuffling)
            with Sorter(split, None, ignore_duplicates=False) as sorter:
                sorter.extend(counted(encoder.encode(split, ordered), f"Comparing {split}"))
                pairs = itertools.zip_longest(sorter.payloads(), old.records())
                if any(now != before for now, before in pairs):
                    return split
    return None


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
