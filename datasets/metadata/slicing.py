"""Split expressions, such as `train[:80%]+test`, and the ranges of examples that they select."""

import abc
import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...engine.errors import did_you_mean
from ...engine.util.lazy import lazy_import

jax = lazy_import("jax", extra="jax")

ShardLengths = Mapping[str, Sequence[int]]

_TERM = re.compile(r"(?P<name>[\w-]+)(\[(?P<selector>[^][]*)\])?")
_BOUND = re.compile(r"((?P<value>-?[0-9_.]{1,40})(?P<unit>%|shard)?)?")
_FORMS = "Write terms such as 'train', 'train[:100]', 'train[10%:20%]' or 'train[0shard]'"


class Range(NamedTuple):
    """Consecutive examples of one split, counted in stored order."""

    split: str
    start: int
    stop: int


class _AbsoluteInstruction(NamedTuple):
    """A `Range` in TFDS's words, with None for either end of the split."""

    splitname: str
    from_: int | None
    to: int | None


class AbstractSplit(abc.ABC):
    """A selection of examples. `a + b` selects both."""

    @staticmethod
    def from_spec(spec: "SplitArg") -> "AbstractSplit":
        """Parses a split string."""
        if isinstance(spec, AbstractSplit):
            return spec
        if not isinstance(spec, str):
            raise TypeError(f"A split is a string or a ReadInstruction: got {spec!r}.")
        terms = [_parse_term(term.strip(), spec) for term in spec.split("+")]
        return terms[0] if len(terms) == 1 else _Sum(tuple(terms))

    @abc.abstractmethod
    def ranges(self, splits: ShardLengths) -> list[Range]:
        """What is selected, given the shard lengths of every split."""

    def to_absolute(self, split_infos: Mapping[str, Any]) -> list[_AbsoluteInstruction]:
        """What is selected of `info.splits`: each term's `splitname`, `from_` and `to`."""
        lengths = {name: split.shard_lengths for name, split in split_infos.items()}
        return [
            _AbsoluteInstruction(name, start or None, None if stop == sum(lengths[name]) else stop)
            for name, start, stop in self.ranges(lengths)
        ]

    def __add__(self, other: "SplitArg") -> "AbstractSplit":
        return _Sum((self, self.from_spec(other)))


SplitArg = AbstractSplit | str


@dataclasses.dataclass(frozen=True)
class ReadInstruction(AbstractSplit):
    """A slice of one split, with bounds in examples (`abs`), `%` or `shard`.

    Percentages round to the `closest` example. With `pct1_dropremainder`, every percent holds the
    same number of examples and the rest is left out.
    """

    split_name: str
    from_: float | None = None
    to: float | None = None
    unit: str = "abs"
    rounding: str = "closest"

    def __post_init__(self) -> None:
        if self.unit not in ("abs", "%", "shard"):
            raise ValueError(f"unit must be 'abs', '%' or 'shard': got {self.unit!r}.")
        if self.rounding not in ("closest", "pct1_dropremainder"):
            raise ValueError(
                f"rounding must be 'closest' or 'pct1_dropremainder': got {self.rounding!r}."
            )
        if self.unit == "%" and max(abs(self.from_ or 0), abs(self.to or 0)) > 100:
            raise ValueError(f"Bad split '{self}': a percentage lies between -100% and 100%.")

    def ranges(self, splits: ShardLengths) -> list[Range]:
        if self.split_name not in splits:
            raise ValueError(
                f"Unknown split {self.split_name!r}: the dataset has {list(splits)}."
                + did_you_mean(self.split_name, splits)
            )
        lengths = splits[self.split_name]
        start = 0 if self.from_ is None else self._position(self.from_, lengths)
        stop = sum(lengths) if self.to is None else self._position(self.to, lengths)
        if self.unit == "shard" and self.from_ and self.from_ >= len(lengths):
            raise ValueError(f"Bad split '{self}': {self.split_name!r} has {len(lengths)} shards.")
        if start > stop:
            raise ValueError(
                f"Bad split '{self}': it starts at example {start}, after its end at {stop}."
            )
        return [Range(self.split_name, start, stop)]

    def _position(self, bound: float, lengths: Sequence[int]) -> int:
        if self.unit == "shard":
            return sum(lengths[: int(bound)])
        size = sum(lengths)
        if self.unit == "abs":
            count = int(bound)
        elif self.rounding == "closest":
            count = round(bound * size / 100)
        elif size >= 100:
            count = int(bound * (size // 100))
        else:
            raise ValueError(
                f"Bad split '{self}': 'pct1_dropremainder' needs 100 examples, and there are "
                f"{size}. Use rounding='closest'."
            )
        if abs(count) > size:
            raise ValueError(f"Bad split '{self}': {self.split_name!r} has only {size} examples.")
        # The sign is the bound's, since a small negative percentage rounds to a count of 0.
        return size + count if bound < 0 else count

    def __str__(self) -> str:
        if self.from_ is None and self.to is None:
            return self.split_name
        unit = "" if self.unit == "abs" else self.unit
        bounds = ("" if bound is None else f"{bound:.15g}{unit}" for bound in (self.from_, self.to))
        return f"{self.split_name}[{':'.join(bounds)}]"

    def __repr__(self) -> str:
        rounding = f", rounding={self.rounding!r}" if self.unit == "%" else ""
        return f"ReadInstruction('{self}'{rounding})"


@dataclasses.dataclass(frozen=True)
class _All(AbstractSplit):
    def ranges(self, splits: ShardLengths) -> list[Range]:
        return [Range(name, 0, sum(lengths)) for name, lengths in splits.items()]


@dataclasses.dataclass(frozen=True)
class _Sum(AbstractSplit):
    terms: tuple[AbstractSplit, ...]

    def ranges(self, splits: ShardLengths) -> list[Range]:
        return [part for term in self.terms for part in term.ranges(splits)]

    def __repr__(self) -> str:
        return "+".join(map(repr, self.terms))


@dataclasses.dataclass(frozen=True)
class _EvenSplit(AbstractSplit):
    whole: AbstractSplit
    index: int
    count: int
    drop_remainder: bool

    def ranges(self, splits: ShardLengths) -> list[Range]:
        return [self._share(part) for part in self.whole.ranges(splits)]

    def _share(self, part: Range) -> Range:
        size, remainder = divmod(part.stop - part.start, self.count)
        longer = 0 if self.drop_remainder else remainder
        start, stop = (part.start + size * i + min(i, longer) for i in (self.index, self.index + 1))
        return Range(part.split, start, stop)


def even_splits(split: SplitArg, n: int, *, drop_remainder: bool = False) -> list[AbstractSplit]:
    """Cuts each term of `split` into `n` runs that do not overlap and are as even as can be."""
    if n < 1:
        raise ValueError(f"even_splits needs n of at least 1: got {n}.")
    whole = AbstractSplit.from_spec(split)
    return [_EvenSplit(whole, index, n, drop_remainder) for index in range(n)]


def split_for_jax_process(
    split: SplitArg,
    *,
    process_index: int | None = None,
    process_count: int | None = None,
    drop_remainder: bool = False,
) -> AbstractSplit:
    """This JAX process's share of `split`."""
    index = jax.process_index() if process_index is None else process_index
    count = jax.process_count() if process_count is None else process_count
    return even_splits(split, count, drop_remainder=drop_remainder)[index]


def _parse_term(text: str, spec: str) -> AbstractSplit:
    def bad(advice: str) -> ValueError:
        return ValueError(f"Bad split {spec[:200]!r}. {advice}")

    term = _TERM.fullmatch(text)
    if term is None:
        raise bad(f"{_FORMS}, joined by '+'.")
    name, selector = term["name"], term["selector"]
    if selector is None:
        return _All() if name == "all" else ReadInstruction(name)
    if name == "all":
        raise bad("'all' cannot be sliced: slice each split, as in 'train[:10%]+test[:10%]'.")

    texts = selector.split(":")
    bounds = [bound for bound in map(_BOUND.fullmatch, texts) if bound]
    if len(bounds) != len(texts) or len(texts) > 2 or not any(texts):
        raise bad(f"{_FORMS}, with no spaces and no step.")
    unit, *other_units = {bound["unit"] for bound in bounds if bound["unit"]} or {"abs"}
    if other_units:
        raise bad("Both bounds of a slice have the same unit.")
    number = float if unit == "%" else int
    try:
        values = [number(bound["value"]) if bound["value"] else None for bound in bounds]
    except ValueError:
        raise bad("A bound is a whole number, or a percentage such as 2.5%.") from None

    if len(values) == 2:
        return ReadInstruction(name, values[0], values[1], unit)
    if unit != "shard":
        raise bad(f"A slice needs a colon. Did you mean '{name}[:{selector}]'?")
    shard = values[0] or 0
    return ReadInstruction(name, shard, shard + 1 or None, unit)
