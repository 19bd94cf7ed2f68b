"""Bars and histograms, in HTML alone."""

from collections.abc import Mapping, Sequence
from typing import Any

from ....engine.util.markup import Html, table, tag, visible
from .distribution import Distribution

_BINS = 32
_CLASSES_SHOWN = 60


def number(value: float) -> str:
    if value == round(value) and abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:,.1f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def histogram(title: str, quantity: str, distribution: Distribution) -> Html:
    edges, counts = distribution.histogram(_BINS)
    bars = (
        tag(
            "div",
            tag("i", style=f"height:{max(100 * count / counts.max(), 2):.1f}%") if count else None,
            title=f"{count:,} from {number(low)} up to {number(high)}",
        )
        for low, high, count in zip(edges, edges[1:], counts)
    )
    middle = {"median": distribution.median, "mean": distribution.mean}
    return tag(
        "figure",
        tag("figcaption", tag("b", visible(title)), " ", quantity),
        tag("div", bars, class_="histogram"),
        tag(
            "div",
            tag("span", number(distribution.low)),
            tag("span", ", ".join(f"{k} {number(v)}" for k, v in middle.items() if v is not None)),
            tag("span", number(distribution.high)),
            class_="axis",
        ),
        class_="card",
    )


def class_bars(
    names: Mapping[Any, str], counts: Mapping[Any, Sequence[int]], splits: Sequence[str]
) -> Html:
    """A row for each class, the commonest first, with a bar for each split on its own scale."""
    order = sorted(counts, key=lambda label: (-sum(counts[label]), label))
    largest = [max(column) or 1 for column in zip(*counts.values())]
    rows = [[names[label], *map(_bar, counts[label], largest)] for label in order]
    if (hidden := len(rows) - _CLASSES_SHOWN) > 0:
        gap = [tag("em", f"{hidden:,} more classes"), *[""] * len(splits)]
        rows[_CLASSES_SHOWN // 2 : -_CLASSES_SHOWN // 2] = [gap]
    return tag("div", table(["Class", *splits], rows), class_="bars scroll")


def _bar(count: int, largest: int) -> Html:
    bar = tag("div", tag("i", style=f"width:{100 * count / largest:.1f}%"))
    return tag(
        "div", tag("span", f"{count:,}", class_=None if count else "none"), bar, class_="bar"
    )
