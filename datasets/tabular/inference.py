"""The first pass: the features of a source, inferred or as the user declares them."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ...engine.errors import did_you_mean
from ..features import FeatureConnector
from ..progress import counted
from .cells import Cells, Notation
from .columns import Column, Declared, Fields, Given, Labels, Photos, Rule
from .rows import Place, Row, Splits
from .values import Texts, Values

_KINDS: dict[str, Callable[[str], Column]] = {
    "text": Texts,
    "label": Labels,
    "image": Photos,
    "image8": functools.partial(Photos, dtype=np.uint8),
    "image16": functools.partial(Photos, dtype=np.uint16),
}
_DTYPES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
]


class Inference:
    """Its `root` observes whole rows. With a `notation`, their values are the cells of a table."""

    def __init__(
        self, features: Mapping[str, Any], label: str | None, notation: Notation | None = None
    ) -> None:
        chosen = {label: "label", **features} if label else features
        declared = {name: _declared(name, kind, notation) for name, kind in chosen.items()}
        self._declared: Declared = declared
        self.root = Fields(
            "", declared, lambda name: Cells(name, notation) if notation else Values(name, declared)
        )

    def observe(self, rows: Iterable[Row], skip_bad: bool) -> None:
        for place, row in rows:
            if not isinstance(row, ValueError):
                self.root.observe(row, place)
            elif not skip_bad:
                raise bad_row(place, row)

    def rule(self) -> Rule:
        names = [*self.root.columns, *self.root.dropped]
        if not self.root.columns:
            raise ValueError("There is nothing to store: the data has no sound row with a column.")
        for name in self._declared:
            raise ValueError(
                f"No column is named {name!r}: there are {names}.{did_you_mean(name, names)}"
            )
        return self.root.rule()


def infer(
    splits: Splits, features: Mapping[str, Any], *, label: str | None, skip_bad: bool = False
) -> Rule:
    """The rule for rows that come one at a time."""
    inference = Inference(features, label)
    for split, rows in splits.items():
        inference.observe(counted(rows(), f"Reading {split}"), skip_bad)
    return inference.rule()


def bad_row(place: Place, error: ValueError) -> ValueError:
    message = f"{place}: {str(error).rstrip('.')}."
    if place.unit == "line":
        message += "\nTo leave out such examples, pass --skip-bad (skip_bad=True)."
    return ValueError(message)


def _declared(name: str, kind: Any, notation: Notation | None) -> Column | None:
    if isinstance(kind, FeatureConnector):
        return Given(name, kind)
    if not isinstance(kind, str):
        kind = getattr(kind, "name", None) or np.dtype(kind).name
        kind = "text" if kind in ("str", "string") else kind
    if kind == "label" and notation:
        return Labels(name, notation.class_name)
    if kind in _KINDS:
        return _KINDS[kind](name)
    if kind in _DTYPES:
        return Cells(name, notation or Notation(mark="."), np.dtype(kind))
    if kind == "drop":
        return None
    known = [*_KINDS, "drop", *_DTYPES]
    raise ValueError(
        f"{name!r} cannot be of type {kind!r}: the types are {', '.join(known)}."
        + did_you_mean(kind, known)
    )
