"""Draws nodes and their inputs as SVG, for the notebook views of graphs and datasets."""

import collections
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from .markup import Html, join, tag, visible

MAX_NODES = 200

_LETTER, _LINE, _PADDING, _GAP = 7.3, 16, 9, 26
_LETTERS = 48


class Box(NamedTuple):
    """A node. `inputs` are the numbers of earlier boxes; `controls` are drawn dashed."""

    lines: Sequence[str]
    tooltip: str
    inputs: Sequence[int]
    controls: Sequence[int] = ()


class _Place(NamedTuple):
    middle: float
    top: float
    width: float


def diagram(boxes: Sequence[Box], total: int) -> Html:
    """The boxes from top to bottom, each below its inputs. `total` counts those left out too."""
    if not boxes:
        return tag("p", "No nodes.")
    height = _LINE * max(len(box.lines) for box in boxes) + _PADDING
    places = _arrange(boxes, height)
    edges = [
        _edge(places[source], place, height, dashed=source not in box.inputs)
        for box, place in zip(boxes, places)
        for source in dict.fromkeys([*box.inputs, *box.controls])
    ]
    left = min(place.middle - place.width / 2 for place in places) - _GAP
    width = max(place.middle + place.width / 2 for place in places) + _GAP - left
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
        sources = [*box.inputs, *box.controls]
        levels.append(1 + max((levels[source] for source in sources), default=-1))
        for source in sources:
            users[source].append(number)
    for number in sorted(users, reverse=True):
        levels[number] = min(levels[user] for user in users[number]) - 1
    return levels


def _arrange(boxes: Sequence[Box], height: float) -> list[_Place]:
    """Places each row, from the lowest up, as near to the middle of its users as there is room."""
    levels = _levels(boxes)
    places: dict[int, _Place] = {}
    pulls = collections.defaultdict(list)
    for level in range(max(levels), -1, -1):
        row = [number for number in range(len(boxes)) if levels[number] == level]
        wishes = {number: statistics.fmean(pulls[number] or [0]) for number in row}
        middles, widths, edge = {}, {}, float("-inf")
        for number in sorted(row, key=wishes.__getitem__):
            letters = max(len(visible(line, _LETTERS)) for line in boxes[number].lines)
            widths[number] = letters * _LETTER + 2 * _PADDING
            middles[number] = max(wishes[number], edge + widths[number] / 2)
            edge = middles[number] + widths[number] / 2 + _GAP / 2
        drift = statistics.fmean(middles[number] - wishes[number] for number in row)
        for number in row:
            middle = middles[number] - drift
            places[number] = _Place(middle, level * (height + _GAP), widths[number])
            for source in [*boxes[number].inputs, *boxes[number].controls]:
                pulls[source].append(middle)
    return [places[number] for number in range(len(boxes))]


def _edge(source: _Place, target: _Place, height: float, *, dashed: bool) -> Html:
    reach = target.width / 2 - _PADDING
    start = source.middle
    end = target.middle + max(-reach, min((start - target.middle) / 3, reach))
    top, bottom = source.top + height, target.top
    curve = f"C{start:.0f} {top + _GAP / 2} {end:.0f} {bottom - _GAP * 0.7} {end:.0f} {bottom}"
    return tag(
        "path",
        d=f"M{start:.0f} {top}{curve}m-3 -6l3 6l3 -6",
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
