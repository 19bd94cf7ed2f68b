"""A DatasetInfo in words and tables, which the terminal, the notebook and the report share."""

from typing import Any

from ...engine.util.markup import Html, join, table, tag
from ..features.flat import FlatFeature, flatten_features

_CELL = "text-align:left;vertical-align:top;padding:3px 16px 3px 0"
_NAMES_SHOWN = 1000


def how_many(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def explained_settings(info: Any) -> dict[str, tuple[str, str]]:
    """The value and the meaning of the two settings that puzzle newcomers."""
    supervised = (
        "the features that as_supervised=True yields as a tuple"
        if info.supervised_keys
        else "no (input, label) pair is named, so examples come as dicts"
    )
    order = (
        "examples keep the order that their builder gave them"
        if info.disable_shuffling
        else "examples were shuffled once, when they were written"
    )
    return {
        "supervised_keys": (repr(info.supervised_keys), supervised),
        "disable_shuffling": (repr(info.disable_shuffling), order),
    }


def feature_rows(features: dict[str, FlatFeature]) -> list[list[str]]:
    """Name, kind, dtype with shape, and notes."""
    return [[name, flat.kind, flat.form, _notes(flat.feature)] for name, flat in features.items()]


def _notes(feature: Any) -> str:
    classes, rate = (getattr(feature, name, None) for name in ("num_classes", "sample_rate"))
    notes = [
        classes and how_many(classes, "class", "classes"),
        rate and f"{rate:,} Hz",
        getattr(feature, "bbox_format", None),
        getattr(feature.get_tensor_info(), "optional", False) and "optional",
        feature.doc.desc,
    ]
    return "; ".join(str(note) for note in notes if note)


def split_rows(info: Any) -> list[list[Any]]:
    """Name, examples, shards and size."""
    return [
        [name, split.num_examples, split.num_shards, repr(split.num_bytes)]
        for name, split in info.splits.items()
    ]


def features_html(info: Any, style: str | None = None) -> Html:
    rows = feature_rows(flatten_features(info.features))
    return table(["Feature", "Kind", "Dtype and shape", "Notes"], rows, style)


def description_html(info: Any) -> Html:
    texts = [*info.description.split("\n\n"), info.config_description, str(info.homepage)]
    return join(tag("p", text) for text in texts if text)


def info_html(info: Any) -> Html:
    """The notebook's view."""
    if info.splits:
        splits = table(["Split", "Examples", "Shards", "Size"], split_rows(info), _CELL)
    else:
        splits = tag("p", "Not prepared yet.")
    settings = [
        [name, tag("code", value), meaning]
        for name, (value, meaning) in explained_settings(info).items()
    ]
    folded = {
        f"Classes of {name}": _listed(flat.class_names)
        for name, flat in flatten_features(info.features).items()
    }
    folded |= {"Citation": info.citation, "Licence": info.redistribution_info.license}
    return tag(
        "div",
        tag("h3", info.full_name),
        description_html(info),
        splits,
        features_html(info, _CELL),
        table([], settings, _CELL),
        (
            tag("details", tag("summary", title), tag("pre", text, style="white-space:pre-wrap"))
            for title, text in folded.items()
            if text
        ),
    )


def _listed(names: list[str]) -> str:
    rest = [f"and {len(names) - _NAMES_SHOWN:,} more"] if len(names) > _NAMES_SHOWN else []
    return ", ".join([*names[:_NAMES_SHOWN], *rest])
