"""Draws nodes and their inputs as SVG, for the notebook views of graphs and datasets."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

from .lazy import lazy_import
from .markup import Html, join, tag, visible

statistics = lazy_import("statistics")

MAX_NODES = 200

_LETTER, _LINE, _PADDING, _GAP = 7.3, 16, 9, 26
_LETTERS = 48


class Box(NamedTuple):
    """A node. `inputs` are the numbers of earlier boxes; `controls` are drawn dashed."""

    lines: Sequence[str]
    tooltip: str
    inputs: Sequence[int]
    controls: Sequence[int] = ()

    @property
    def sources(self) -> list[int]:
        return list(dict.fromkeys([*self.inputs, *self.controls]))


# A box's number and a level: the box itself, or the gap where its arrows cross a lower row.
_Stop = tuple[int, int]


class _Place(NamedTuple):
    middle: float
    top: float
    width: float


def diagram(boxes: Sequence[Box], total: int) -> Html:
    """The boxes from top to bottom, each below its inputs. `total` counts those left out too."""
    if not boxes:
        return tag("p", "No nodes.")
    height = _LINE * max(len(box.lines) for box in boxes) + _PADDING
    levels = _levels(boxes)
    stops = _arrange(boxes, levels, height)
    places = [stops[stop] for stop in enumerate(levels)]
    edges = [
        _edge(route, place, height, dashed=source not in box.inputs)
        for box, place, level in zip(boxes, places, levels)
        for source in box.sources
        for route in [[stops[source, row] for row in range(levels[source], level)]]
    ]
    left = min(place.middle - place.width / 2 for place in stops.values()) - _GAP
    width = max(place.middle + place.width / 2 for place in stops.values()) + _GAP - left
    bottom = max(place.top for place in places) + height + 1
    drawing = tag(
        "svg",
        edges,
        (_box(box, place, height) for box, place in zip(boxes, places)),
        width=round(width),
        height=round(bottom + 1),
        viewBox=f"{left:.0f} -1 {width:.0f} {bottom + 1:.0f}",
        style="font:12px monospace;max-width:none",
    )
    note = tag("p", f"The first {len(boxes):,} of {total:,} nodes.") if total > len(boxes) else None
    return join(note, tag("div", drawing, style="overflow:auto"))


def _levels(boxes: Sequence[Box]) -> list[int]:
    """Each box lies as low as its users allow, so that constants stay beside them."""
    levels: list[int] = []
    users = collections.defaultdict(list)
    for number, box in enumerate(boxes):
        levels.append(1 + max((levels[source] for source in box.sources), default=-1))
        for source in box.sources:
            users[source].append(number)
    for number in sorted(users, reverse=True):
        levels[number] = min(levels[user] for user in users[number]) - 1
    return levels


def _arrange(boxes: Sequence[Box], levels: list[int], height: float) -> dict[_Stop, _Place]:
    """Places each row, from the lowest up, as near to the middle of its users as there is room."""
    places = {}
    pulls: dict[int, list[float]] = {}
    for level in range(max(levels), -1, -1):
        row = [*pulls, *(n for n in range(len(boxes)) if levels[n] == level and n not in pulls)]
        wishes = {number: statistics.fmean(pulls.get(number, [0])) for number in row}
        middles, widths, edge = {}, {}, float("-inf")
        for number in sorted(row, key=wishes.__getitem__):
            widths[number] = _width(boxes[number]) if levels[number] == level else 0
            middles[number] = max(wishes[number], edge + widths[number] / 2)
            edge = middles[number] + widths[number] / 2 + _GAP / 2
        drift = statistics.fmean(middles[number] - wishes[number] for number in row)
        pulls = {}
        for number in row:
            middle = middles[number] - drift
            places[number, level] = _Place(middle, level * (height + _GAP), widths[number])
            for source in boxes[number].sources if levels[number] == level else [number]:
                pulls.setdefault(source, []).append(middle)
    return places


def _width(box: Box) -> float:
    return _LETTER * max(len(visible(line, _LETTERS)) for line in box.lines) + 2 * _PADDING


def _edge(route: Sequence[_Place], target: _Place, height: float, *, dashed: bool) -> Html:
    """An arrow from the first place of `route`, down through the others, to `target`."""
    reach = target.width / 2 - _PADDING
    end = target.middle + max(-reach, min((route[-1].middle - target.middle) / 3, reach))
    middles = [*(place.middle for place in route), end]
    curves = (
        f"{place.top + height}c0 {_GAP / 2} {step:.1f} {_GAP * 0.3:.1f} {step:.1f} {_GAP}"
        for place, start, stop in zip(route, middles, middles[1:])
        for step in [stop - start]
    )
    return tag(
        "path",
        d=f"M{middles[0]:.1f} {'V'.join(curves)}m-3 -6l3 6l3 -6",
        fill="none",
        stroke="#8a94a3",
        stroke_dasharray="4 3" if dashed else None,
    )


def _box(box: Box, place: _Place, height: float) -> Html:
    frame = tag(
        "rect",
        x=round(place.middle - place.width / 2),
        y=place.top,
        width=round(place.width),
        height=height,
        rx=6,
        fill="#eef3fb",
        stroke="#9db4d8",
    )
    first = place.top + (height - _LINE * len(box.lines)) / 2 + 12
    lines = (
        tag(
            "text",
            visible(line, _LETTERS),
            x=round(place.middle),
            y=first + _LINE * row,
            text_anchor="middle",
            fill="#55606f" if row else "#16202e",
            font_weight=None if row else "bold",
        )
        for row, line in enumerate(box.lines)
    )
    return tag("g", tag("title", box.tooltip), frame, lines)
