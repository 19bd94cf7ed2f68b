"""One split's way from a builder's examples to shards, on one machine or on many."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ...engine import files
from ...pipeline.tfrecord.writer import ShardWriter
from ..download import DownloadConfig
from ..metadata import ShardedFileTemplate
from .encoding import Serialize
from .ordering import Placed, placed
from .sorting import Sorter

Generate = Callable[[], Mapping[str, Iterable[Any]]]


class WrittenSplit(NamedTuple):
    shard_lengths: list[int]
    num_bytes: int


@dataclasses.dataclass(frozen=True)
class Job:
    """What it takes to write a dataset's splits. A cluster's workers each get a copy."""

    generate: Generate
    serialize: Serialize
    folder: str
    dataset_name: str
    config: DownloadConfig
    shuffled: bool

    def splits(self) -> dict[str, Iterator[Placed]]:
        """Runs the builder's `_split_generators`. The examples are made when they are read."""
        splits = self.generate()
        if not splits:
            raise ValueError(f"_split_generators() of {self.dataset_name} gave no split.")
        for split in splits:
            if split.lower() == "all" or not re.fullmatch(r"[\w.-]+", split):
                raise ValueError(
                    f"A split cannot be named {split!r}. Its name has letters, digits and '_.-' "
                    "only, and 'all' stands for all splits together."
                )
        limit = self.config.max_examples_per_split
        return {
            split: placed(split, itertools.islice(examples, limit), shuffled=self.shuffled)
            for split, examples in splits.items()
        }

    def sorter(self, split: str) -> Sorter:
        # The system's temporary folder is often small, or held in memory.
        scratch = None if files.is_url(self.folder) else self.folder
        return Sorter(split, scratch, ignore_duplicates=self.config.ignore_duplicates)

    def shard_paths(self, split: str, count: int) -> list[str]:
        return ShardedFileTemplate(self.folder, self.dataset_name, split).sharded_filepaths(count)


def write_shard(path: str, payloads: Iterable[bytes]) -> ShardWriter:
    with ShardWriter(path) as writer:
        for payload in payloads:
            writer.write(payload)
    return writer
