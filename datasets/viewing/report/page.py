"""The report's page. It has no script, and asks for nothing outside itself."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ....engine import nest
from ....engine.util.markup import Html, join, table, tag, visible
from ...metadata import overview
from ...metadata.overview import how_many
from ..examples import Example, first_split, is_in_place
from ..pictures import Painter, embedded
from ..snippets import Reading
from ..values import as_text
from . import charts
from .duplicates import Duplicates, Group, Place
from .measuring import WHOLE
from .survey import Survey

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SIDE = 320
_CLASSES_LISTED = 100_000


class Finding(NamedTuple):
    anchor: str
    total: int
    text: str


def findings(survey: Survey) -> list[Finding]:
    """The headline counts. Duplicates are those of the input feature, where there is one."""
    pairs = survey.duplicates[survey.gauge.subjects[0]].counts
    within = sum(count for (split, other), count in pairs.items() if split == other)
    order = sorted(survey.info.splits, key=lambda split: split != "train")
    across = sum(
        n for (split, other), n in pairs.items() if order.index(split) > order.index(other)
    )
    return [
        Finding("missing", sum(gap.total() for gap in survey.gaps.values()), "missing values"),
        Finding("undecodable", survey.failed.total(), "undecodable examples"),
        Finding("duplicates", within, "duplicates within a split"),
        Finding("duplicates", across, "duplicates across splits"),
    ]


def render(survey: Survey, reading: Reading | None = None) -> str:
    info, split = survey.info, first_split(survey.info)
    name = reading.title if reading else info.full_name
    source = f'datasets.data_source(name, split="{split}")'
    if reading and is_in_place(info):
        source = reading.call(split)
    sections = {
        "examples": ("Examples", _examples(survey)),
        "features": ("Splits and features", _structure(survey)),
        "classes": ("Class balance", _classes(survey)),
        "distributions": ("Sizes, lengths and values", _distributions(survey)),
        "missing": ("Missing values", _missing(survey)),
        "undecodable": ("Undecodable examples", _undecodable(survey)),
        "duplicates": ("Exact duplicates", _duplicates(survey)),
    }
    tiles = [Finding("features", survey.sizes.total(), "examples"), *findings(survey)]
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{name} · Feedline report"),
        tag("style", Html(Path(__file__).with_name("page.css").read_text("utf-8"))),
    )
    body = tag(
        "body",
        tag("header", tag("h1", name), overview.description_html(info)),
        tag("nav", (_tile(tile, is_check=tile is not tiles[0]) for tile in tiles)),
        (
            tag("section", tag("h2", title), content, id=anchor)
            for anchor, (title, parts) in sections.items()
            if (content := join(parts))
        ),
        tag(
            "footer",
            f"An example is named by its split and its position in stored order: {split}[7] is ",
            "element 7 of ",
            tag("code", source),
            ".",
        ),
    )
    return f"<!doctype html>{tag('html', head, body, lang='en')}"


def _tile(finding: Finding, *, is_check: bool) -> Html:
    state = ("found" if finding.total else "clean") if is_check else None
    figure = tag("b", f"{finding.total:,}")
    return tag("a", figure, " ", finding.text, href=f"#{finding.anchor}", class_=state)


def _note(text: str) -> Html:
    return tag("p", text, class_="note")


def _scrolling(content: Html) -> Html:
    return tag("div", content, class_="card scroll")


def _named(place: Place) -> str:
    return f"{visible(place[0])}[{place[1]}]"


def _painter(survey: Survey, examples: Iterable[Example]) -> Painter:
    supervised = nest.flatten(survey.info.supervised_keys or ())
    return Painter(survey.gauge.features, examples, preferred=supervised)


def _picture(painter: Painter, example: Example) -> Html | None:
    picture = painter.paint(example, _SIDE)
    return picture and tag("div", embedded(picture, alt=""), class_="mat")


def _texts(survey: Survey, example: Example, limit: int) -> dict[str, str]:
    features = survey.gauge.features
    return {key: as_text(value, features.get(key), limit) for key, value in example.items()}


def _examples(survey: Survey) -> Iterator[Html]:
    """Each is read, drawn and let go in turn, since one may be a whole video."""
    splits = sorted(survey.samples, key=lambda split: split != first_split(survey.info))
    places = [(split, position) for split in splits[:1] for position in survey.samples[split]]
    painter = _painter(survey, (survey.gauge.example(*place) for place in places))
    if painter.image_key:
        yield tag("div", (_card(survey, painter, place) for place in places), class_="gallery")
        if legend := painter.legend():
            keys = ((tag("i", style=f"background:rgb{color}"), name) for color, name in legend)
            yield tag("p", f"{painter.mask_key}:", keys, class_="note legend")
    elif places:
        rows = {place: _texts(survey, survey.gauge.example(*place), 400) for place in places}
        cells = ([_named(place), *map(_cell, row.values())] for place, row in rows.items())
        yield _scrolling(table(["", *rows[places[0]]], cells))


def _cell(text: str) -> Html:
    return tag("div", text, class_="long" if len(text) > 40 else "short")


def _card(survey: Survey, painter: Painter, place: Place) -> Html:
    example = survey.gauge.example(*place)
    facts = (
        (tag("dt", key, title=key), tag("dd", text, title=text))
        for key, text in _texts(survey, example, 200).items()
        if not painter.draws(key)
    )
    caption = tag("figcaption", _named(place))
    return tag("figure", _picture(painter, example), caption, tag("dl", facts), class_="card")


def _structure(survey: Survey) -> Iterator[Html]:
    info = survey.info
    rows = [[k, survey.sizes[k], s.num_shards, repr(s.num_bytes)] for k, s in info.splits.items()]
    yield _scrolling(table(["Split", "Examples", "Shards", "Size"], rows))
    yield _scrolling(overview.features_html(info))


def _classes(survey: Survey) -> Iterator[Html]:
    splits = list(survey.info.splits)
    for name, tally in sorted(survey.classes.items()):
        flat = survey.gauge.features[name]
        declared = min(getattr(flat.feature, "num_classes", None) or 0, _CLASSES_LISTED)
        labels = {label for label, _ in tally} | set(range(declared))
        counts = {label: [tally[label, split] for split in splits] for label in labels}
        names = {label: as_text(label, flat, 60) for label in labels}
        totals = [sum(row) for label, row in counts.items() if label != -1] or [0]
        summary = (
            f"{how_many(len(totals), 'class', 'classes')}, each seen from {min(totals):,} to "
            f"{max(totals):,} times"
        )
        title = tag("h3", name, " ", tag("span", summary))
        yield tag("div", title, charts.class_bars(names, counts, splits), class_="card")


def _distributions(survey: Survey) -> Iterator[Html]:
    found = [(*key, each) for key, each in sorted(survey.distributions.items()) if each.total]
    if varied := [charts.histogram(*entry) for entry in found if entry[2].low < entry[2].high]:
        yield tag("div", varied, class_="charts")
    rows = [[*key, charts.number(each.low)] for *key, each in found if each.low == each.high]
    if rows:
        yield _scrolling(table(["Feature", "Quantity", "Always"], rows))


def _missing(survey: Survey) -> Iterator[Html]:
    if not survey.gaps:
        yield _note("No value is absent, NaN, empty or unlabelled.")
        return
    splits = survey.info.splits
    rows = (
        [*gap, *(_share(counts[split], survey.sizes[split]) for split in splits)]
        for gap, counts in sorted(survey.gaps.items())
    )
    yield _scrolling(table(["Feature", "Missing as", *splits], rows))


def _share(count: int, total: int) -> str:
    return f"{count:,} ({100 * count / total:.3g}%)" if count else "0"


def _undecodable(survey: Survey) -> Iterator[Html]:
    if not survey.failed:
        yield _note("Every example was read and decoded.")
        return
    counts = ", ".join(f"{count:,} in {split}" for split, count in survey.failed.items())
    more = " The first of each split follow." * (survey.failed.total() > len(survey.failures))
    yield _note(f"{counts}. They count nowhere else on this page.{more}")
    rows = (
        [_named(place), _cell(visible(" ".join(message.split()), 600))]
        for place, message in survey.failures.items()
    )
    yield _scrolling(table(["Example", "Error"], rows))


def _duplicates(survey: Survey) -> Iterator[Html]:
    for subject, found in survey.duplicates.items():
        what = "in every feature" if subject == WHOLE else f"in {subject}"
        if not found.groups:
            yield _note(f"No two examples are equal {what}.")
            continue
        firsts = {group.places[0]: group for group in found.groups}
        drawn = {place: _group(survey, subject, firsts[place]) for place in sorted(firsts)}
        yield tag(
            "div",
            tag("h3", f"Equal {what}"),
            tag("div", _overlaps(list(survey.info.splits), found), class_="scroll"),
            tag("div", (drawn[place] for place in firsts), class_="groups"),
            class_="card",
        )


def _overlaps(splits: list[str], found: Duplicates) -> Html:
    others = splits if len(splits) > 1 else []
    header = ["Split", "Repeats within it", *(f"Also in {other}" for other in others)]
    rows = (
        [
            split,
            found.counts[split, split],
            *("" if other == split else found.counts[split, other] for other in others),
        ]
        for split in splits
    )
    return table(header, rows)


def _group(survey: Survey, subject: str, group: Group) -> Html:
    example = survey.gauge.example(*group.places[0])
    if subject != WHOLE:
        example = {key: value for key, value in example.items() if key == subject}
    text = " · ".join(_texts(survey, example, 120).values())
    rest = group.size - len(group.places)
    places = ", ".join(map(_named, group.places)) + f" and {rest:,} more" * bool(rest)
    words = tag("div", tag("b", places), tag("div", visible(text, 200)))
    return tag("div", _picture(_painter(survey, [example]), example), words)
