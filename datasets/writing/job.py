"""One split's way from a builder's examples to shards, on one machine or on many."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ...engine import files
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
class Target:
    """Where and how a dataset's splits are stored."""

    folder: str
    dataset_name: str
    config: DownloadConfig
    shuffled: bool

    @property
    def scratch_folder(self) -> str | None:
        # The system's temporary folder is often small, or held in memory.
        return None if files.is_url(self.folder) else self.folder

    def shard_paths(self, split: str, count: int) -> list[str]:
        return ShardedFileTemplate(self.folder, self.dataset_name, split).sharded_filepaths(count)


@dataclasses.dataclass(frozen=True)
class Job(Target):
    """What it takes to write a builder's splits. A cluster's workers each get a copy."""

    generate: Generate
    serialize: Serialize

    def splits(self) -> dict[str, Iterator[Placed]]:
        """Runs the builder's `_split_generators`. The examples are made when they are read."""
        splits = self.generate()
        if not splits:
            raise ValueError(f"_split_generators() of {self.dataset_name} gave no split.")
        check_split_names(splits)
        limit = self.config.max_examples_per_split
        return {
            split: placed(split, itertools.islice(examples, limit), shuffled=self.shuffled)
            for split, examples in splits.items()
        }

    def sorter(self, split: str) -> Sorter:
        return Sorter(split, self.scratch_folder, ignore_duplicates=self.config.ignore_duplicates)


def check_split_names(splits: Iterable[str]) -> None:
    for split in splits:
        if split.lower() == "all" or not re.fullmatch(r"[\w.-]+", split):
            raise ValueError(
                f"A split cannot be named {split!r}. Its name has letters, digits and '_.-' "
                "only, and 'all' stands for all splits together."
            )
