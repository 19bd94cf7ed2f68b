"""Check every record, count and index of a prepared dataset.

examples:
  feedline verify oxford_iiit_pet
  feedline verify ~/tensorflow_datasets/mnist/3.0.1
"""

import argparse
import functools
from collections.abc import Callable, Iterator

from ...engine import files
from ...engine.util.lazy import lazy_import
from ...pipeline.core.cores import usable_cores
from ...pipeline.tfrecord.verify import Verdict, verify_shard
from ..metadata import DatasetInfo, FileFormat, SplitInfo
from ..metadata.overview import how_many
from ..progress import counted
from ..reading.shards import records_for, verify_records
from ..viewing import terminal
from ._arguments import add_dataset, find_prepared

pool = lazy_import("multiprocessing.pool")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)


def run(args: argparse.Namespace) -> int:
    builder = find_prepared(args)
    name, splits = builder.info.full_name, builder.info.splits
    verify = _verifier(builder.info)
    problems = [problem for split in splits.values() for problem in _problems(split, verify)]
    if problems:
        count = how_many(len(problems), "problem")
        terminal.show([[*problems, f"{name} in {files.redact(builder.data_dir)} has {count}."]])
        return 1
    records = how_many(splits.total_num_examples, "record")
    shards = how_many(sum(split.num_shards for split in splits.values()), "shard")
    terminal.show([[f"{name} is whole: {records} in {shards}."]])
    return 0


def _verifier(info: DatasetInfo) -> Callable[[str, int], Verdict]:
    if info.file_format is FileFormat.TFRECORD:  # Only these have an index of ours to check.
        return verify_shard
    return functools.partial(verify_records, records_for(info))


def _problems(split: SplitInfo, verify: Callable[[str, int], Verdict]) -> Iterator[str]:
    shards = zip(split.filepaths, split.shard_lengths)
    with pool.ThreadPool(usable_cores()) as threads:
        checks = threads.imap(lambda shard: verify(*shard), shards)
        verdicts = list(counted(checks, split.name, total=split.num_shards, unit="shards"))
    for verdict in verdicts:
        yield from verdict.problems
        if verdict.index_problem:
            yield verdict.index_problem
    found = sum(verdict.num_bytes for verdict in verdicts)
    if split.num_bytes not in (0, found) and not any(verdict.problems for verdict in verdicts):
        yield (
            f"The records of split {split.name!r} have {found:,} bytes, but dataset_info.json says "
            f"{int(split.num_bytes):,}. The shards may be those of another build."
        )
