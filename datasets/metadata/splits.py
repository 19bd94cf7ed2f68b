"""What is known of each split: its shards, their names and their lengths."""

import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from ...engine import files
from ..documents import check_inside
from .size import Size
from .slicing import AbstractSplit, Range, SplitArg

DEFAULT_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"


class Split(str):
    """The name of a split. Any string serves as well."""

    TRAIN: ClassVar["Split"]
    VALIDATION: ClassVar["Split"]
    TEST: ClassVar["Split"]
    ALL: ClassVar["Split"]

    def __repr__(self) -> str:
        return f"Split({super().__repr__()})"


Split.TRAIN = Split("train")
Split.VALIDATION = Split("validation")
Split.TEST = Split("test")
Split.ALL = Split("all")


@dataclasses.dataclass(frozen=True)
class FileInstruction:
    """Consecutive examples of one shard."""

    filename: str
    skip: int
    take: int
    examples_in_shard: int


@dataclasses.dataclass(frozen=True)
class ShardedFileTemplate:
    """Says where the shards of a split lie. Their names are computed, never listed."""

    data_dir: str
    dataset_name: str
    split: str
    filetype_suffix: str = "tfrecord"
    template: str = DEFAULT_TEMPLATE

    def sharded_filenames(self, num_shards: int) -> list[str]:
        digits = max(5, len(str(num_shards)))
        total = f"{num_shards:0{digits}}"
        variables = {
            "DATASET": self.dataset_name,
            "SPLIT": self.split,
            "FILEFORMAT": self.filetype_suffix,
            "NUM_SHARDS": total,
            "SHARD_INDEX": "\n",
            "SHARD_X_OF_Y": f"\n-of-{total}",
        }

        def value(variable: re.Match[str]) -> str:
            if variable[1] not in variables:
                raise ValueError(f"the shard name template has the unknown variable {variable[0]}")
            return variables[variable[1]]

        around_index = check_inside(re.sub(r"\{([^{}]*)\}", value, self.template)).split("\n")
        return [f"{index:0{digits}}".join(around_index) for index in range(num_shards)]

    def sharded_filepaths(self, num_shards: int) -> list[str]:
        prefix = files.join(self.data_dir, "")
        return [prefix + name for name in self.sharded_filenames(num_shards)]


class SplitInfo:
    """The size and the shards of a split."""

    def __init__(
        self,
        name: str,
        shard_lengths: Sequence[int],
        num_bytes: int,
        filename_template: ShardedFileTemplate | None = None,
    ):
        self.name = name
        self.shard_lengths = list(shard_lengths)
        self.num_bytes = Size(num_bytes)
        self.filename_template = filename_template

    @property
    def num_examples(self) -> int:
        return sum(self.shard_lengths)

    @property
    def num_shards(self) -> int:
        return len(self.shard_lengths)

    @property
    def filepaths(self) -> list[str]:
        if self.filename_template is None:
            raise ValueError(f"Split {self.name!r} has no files.")
        return self.filename_template.sharded_filepaths(self.num_shards)

    @property
    def filenames(self) -> list[str]:
        return [files.basename(path) for path in self.filepaths]

    def names_as(self, file_format: str) -> list[str]:
        """The shards' names in one of the dataset's formats, relative to its folder."""
        assert self.filename_template is not None
        template = dataclasses.replace(self.filename_template, filetype_suffix=str(file_format))
        return template.sharded_filenames(self.num_shards)

    @property
    def file_instructions(self) -> list[FileInstruction]:
        """The pieces of shards that hold the examples, in stored order."""
        return self._pieces(Range(self.name, 0, self.num_examples))

    def _pieces(self, wanted: Range) -> list[FileInstruction]:
        pieces, first = [], 0
        for path, length in zip(self.filepaths, self.shard_lengths):
            start, stop = max(wanted.start - first, 0), min(wanted.stop - first, length)
            if start < stop:
                pieces.append(FileInstruction(path, start, stop - start, length))
            first += length
        return pieces

    def __repr__(self) -> str:
        return f"<SplitInfo num_examples={self.num_examples}, num_shards={self.num_shards}>"


class SubSplitInfo(SplitInfo):
    """What a split expression selects."""

    def __init__(self, name: str, pieces: list[FileInstruction]):
        super().__init__(name, [piece.take for piece in pieces], num_bytes=0)
        self._selected = pieces

    @property
    def filepaths(self) -> list[str]:
        return [piece.filename for piece in self._selected]

    @property
    def file_instructions(self) -> list[FileInstruction]:
        return list(self._selected)


class MultiSplitInfo(SplitInfo):
    """The splits of one name in several folders, one after another."""

    def __init__(self, name: str, split_infos: Sequence[SplitInfo]):
        lengths = [length for split in split_infos for length in split.shard_lengths]
        super().__init__(name, lengths, sum(split.num_bytes for split in split_infos))
        self.split_infos = list(split_infos)

    @property
    def filepaths(self) -> list[str]:
        return [path for split in self.split_infos for path in split.filepaths]


class SplitDict(dict[Any, SplitInfo]):
    """The splits by name. Any split expression is a key too: `splits["train[:10%]"]`."""

    def __init__(self, split_infos: Iterable[SplitInfo] = ()):
        super().__init__({split.name: split for split in split_infos})

    def __missing__(self, expression: SplitArg) -> SplitInfo:
        if not self:
            raise KeyError(
                f"No split {expression!r} is known yet. Call download_and_prepare() first."
            )
        lengths = {name: split.shard_lengths for name, split in self.items()}
        ranges = AbstractSplit.from_spec(expression).ranges(lengths)
        pieces = [piece for part in ranges for piece in self[part.split]._pieces(part)]
        return SubSplitInfo(str(expression), pieces)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self.values()),)

    @property
    def total_num_examples(self) -> int:
        return sum(split.num_examples for split in self.values())
