"""The first pass: the features of a source, inferred or as the user declares them."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...engine.errors import did_you_mean
from ..features import FeatureConnector
from ..progress import counted
from .cells import Cells, Notation
from .columns import Column, Declared, Fields, Given, Labels, Photos, Rule
from .rows import Place, Splits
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


def infer(
    splits: Splits,
    features: Mapping[str, Any],
    *,
    label: str | None,
    notation: Notation | None = None,
    skip_bad: bool = False,
) -> Rule:
    """The rule for whole rows. With a `notation`, their values are the cells of a table."""
    spelling = notation or Notation(mark=".")
    chosen = {label: "label", **features} if label else features
    declared: Declared = {name: _declared(name, kind, spelling) for name, kind in chosen.items()}
    root = Fields(
        "", declared, lambda name: Cells(name, notation) if notation else Values(name, declared)
    )
    for split, rows in splits.items():
        for place, row in counted(rows(), f"Reading {split}"):
            if not isinstance(row, ValueError):
                root.observe(row, place)
            elif not skip_bad:
                raise bad_row(place, row)
    names = [*root.columns, *root.dropped]
    if not root.columns:
        raise ValueError("There is nothing to store: the data has no sound row with a column.")
    for name in declared:
        raise ValueError(
            f"No column is named {name!r}: there are {names}.{did_you_mean(name, names)}"
        )
    return root.rule()


def bad_row(place: Place, error: ValueError) -> ValueError:
    message = f"{place}: {str(error).rstrip('.')}."
    if place.unit == "line":
        message += "\nTo leave out such examples, pass --skip-bad (skip_bad=True)."
    return ValueError(message)


def _declared(name: str, kind: Any, notation: Notation) -> Column | None:
    if isinstance(kind, FeatureConnector):
        return Given(name, kind)
    if not isinstance(kind, str):
        kind = getattr(kind, "name", None) or np.dtype(kind).name
        kind = "text" if kind in ("str", "string") else kind
    if kind in _KINDS:
        return _KINDS[kind](name)
    if kind in _DTYPES:
        return Cells(name, notation, np.dtype(kind))
    if kind == "drop":
        return None
    known = [*_KINDS, "drop", *_DTYPES]
    raise ValueError(
        f"{name!r} cannot be of type {kind!r}: the types are {', '.join(known)}."
        + did_you_mean(kind, known)
    )
