"""The splits of files that are read where they lie. Nothing is counted until a count is needed."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ...engine import files
from ...pipeline import Dataset
from ...pipeline.core.node import UnknownLengthError
from ..metadata import Size, SplitInfo
from ..metadata.slicing import AbstractSplit, SplitArg

_COUNTED_AT_ONCE = 4096


class FileSplit(SplitInfo):
    """`rows` opens the split, and `shards` each of its files alone."""

    def __init__(
        self,
        name: str,
        paths: Sequence[str],
        rows: Callable[[], Dataset],
        shards: Callable[[], Iterator[Dataset]] | None,
    ) -> None:
        self.name, self.filename_template = name, None
        self._paths, self._rows, self._shards = paths, rows, shards

    @functools.cached_property
    def rows(self) -> Dataset:
        return self._rows()

    @functools.cached_property
    def num_examples(self) -> int:
        """For a compressed stream, this reads it all."""
        return _count(self.rows)

    @functools.cached_property
    def shard_lengths(self) -> list[int]:  # type: ignore[override]
        if self._shards is None or len(self._paths) == 1:
            return [self.num_examples]
        return list(map(_count, self._shards()))

    @functools.cached_property
    def num_bytes(self) -> Size:  # type: ignore[override]
        return Size(sum(max(files.size(path), 0) for path in self._paths))

    @property
    def num_shards(self) -> int:
        return len(self._paths) if self._shards else 1

    @property
    def filepaths(self) -> list[str]:
        return list(self._paths)

    def __repr__(self) -> str:
        if "num_examples" in vars(self):
            return super().__repr__()
        return f"<SplitInfo num_examples=(not counted yet), num_shards={self.num_shards}>"


def _count(rows: Dataset) -> int:
    try:
        return len(rows)
    except UnknownLengthError:
        return sum(len(batch.numpy()) for batch in rows.map(lambda _: 0).batch(_COUNTED_AT_ONCE))


def selected(
    splits: Mapping[str, FileSplit], aliases: Mapping[str, str], split: SplitArg
) -> Dataset:
    """The rows that a split expression selects."""
    known = {alias: splits[name] for alias, name in aliases.items()} | dict(splits)

    def parts(term: SplitArg) -> list[Dataset]:
        if str(term) in known:
            return [known[str(term)].rows]
        if term == "all":
            return [each.rows for each in splits.values()]
        ranges = AbstractSplit.from_spec(term).ranges(_Lengths(list(splits), known, term))
        return [known[name].rows.skip(start).take(stop - start) for name, start, stop in ranges]

    terms = [term.strip() for term in split.split("+")] if isinstance(split, str) else [split]
    return functools.reduce(Dataset.concatenate, (part for term in terms for part in parts(term)))


class _Lengths(Mapping[str, Sequence[int]]):
    """Counts only the splits that a term asks about, and by file only if it names shards."""

    def __init__(self, names: list[str], splits: Mapping[str, FileSplit], term: SplitArg) -> None:
        self._names, self._splits, self._term = names, splits, str(term)

    def __getitem__(self, name: str) -> Sequence[int]:
        split = self._splits[name]
        try:
            count = len(split.rows)
        except UnknownLengthError:
            raise ValueError(
                f"Cannot slice {self._term!r}: {files.redact(split.filepaths[0])} is a stream, "
                "which has no positions. Use take() and skip() on the whole split, decompress its "
                "files to a disk, or run `feedline prepare NAME --from PATH`."
            ) from None
        return split.shard_lengths if re.search(r"\dshard", self._term) else [count]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
