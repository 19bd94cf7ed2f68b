"""The format of a place's files, and the split of each. None is left out or mixed in silence."""

import collections
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...engine import files
from ..metadata import Version
from . import declared, listing, places
from .formats import NAMES, Format, formats_of
from .places import Given, Listed

Splits = dict[str, list[str]]

_SHARD = re.compile(r"(?P<stem>.+)-\d{5}-of-(?P<count>\d{5})(?!\d)")
_SPLIT_NAME = re.compile(r"\w+(\.\w+)*")
_USUAL_NAMES = {
    "training": "train",
    **dict.fromkeys(["val", "valid", "dev"], "validation"),
    **dict.fromkeys(["testing", "eval", "evaluation"], "test"),
}
_ADVICE = "Give a list of the files to read, or move them to folders such as train/ and test/."


class Found(NamedTuple):
    root: str
    format: Format
    files: Splits
    aliases: Mapping[str, str] = {}
    """Other names for splits, such as `val`, where that is the folder of `validation`."""


def find(place: places.Place, format: Format | None) -> Found:
    listed = places.list_files(place)
    root = listed.root
    if listed.given is Given.FOLDER:
        if saved := declared.saved_to_disk(root):
            return Found(root, format or Format.ARROW, saved)
        _refuse_versions(listed)
        if named := declared.in_readme(root, listed.paths):
            paths = list(dict.fromkeys(path for own in named.values() for path in own))
            listed = listed._replace(paths=paths)
            if declared.BY_NAMES not in named:
                format, listed = _of_one_format(listed, format)
                _check_shards(listed)
                kept = set(listed.paths)
                splits = {name: [p for p in own if p in kept] for name, own in named.items()}
                return Found(root, format, {name: own for name, own in splits.items() if own})
    format, listed = _of_one_format(listed, format)
    if listed.given is Given.FILES:
        return _as_train(listed, format, list(listed.split_words()))
    if listed.given is Given.FOLDER:
        _check_shards(listed)
    if sharded := _by_shard_names(listed):
        (name, paths), *others = sharded.items()
        has_split_word = listing.split_words(Path(files.basename(paths[0])))
        if others or (listed.given is Given.FOLDER and has_split_word):
            return Found(root, format, sharded)
        return _as_train(listed._replace(paths=paths), format, [name])
    splits = _by_words(listed, format)
    if listed.given is Given.PATTERN and len(splits) == 1:
        return _as_train(listed._replace(paths=next(iter(splits.values()))), format, list(splits))
    return _with_usual_names(Found(root, format, splits))


def _as_train(listed: Listed, format: Format, words: Sequence[str]) -> Found:
    """What the user has picked is served, also under the name that all its files have."""
    names = [*words, _USUAL_NAMES.get(words[0], words[0])] if len(words) == 1 else []
    return Found(listed.root, format, {"train": listed.paths}, dict.fromkeys(names, "train"))


def _with_usual_names(found: Found) -> Found:
    """Hugging Face's names, unless two splits would get the same one."""
    usual = {name: _USUAL_NAMES.get(name.lower(), name) for name in found.files}
    counts = collections.Counter(usual.values())
    names = {name: new if counts[new] == 1 else name for name, new in usual.items()}
    return found._replace(files={names[n]: own for n, own in found.files.items()}, aliases=names)


def _of_one_format(listed: Listed, wanted: Format | None) -> tuple[Format, Listed]:
    if wanted and listed.given is Given.FILES:
        return wanted, listed
    groups: dict[Format | None, list[str]] = {}
    for path, found in zip(listed.paths, formats_of(listed.paths)):
        groups.setdefault(found, []).append(path)
    known = [each for each in groups if each]

    def examples(format: Format | None) -> str:
        return listing.named(
            listed.root, [listed.relative(path) for path in groups[format]], at_most=2
        )

    if not wanted and (not known or (None in groups and listed.given is Given.FILES)):
        raise ValueError(
            f"Neither its name nor its first bytes tell the format of {examples(None)} in "
            f"{files.redact(listed.root)}. Pass format= with one of {NAMES}."
        )
    if not wanted and len(known) > 1:
        kinds = "; ".join(f"{each.value!r} ({examples(each)})" for each in known)
        raise ValueError(
            f"{files.redact(listed.root)} has files of several formats: {kinds}. Pass format= to "
            "choose among those of a folder, or give a pattern for one kind."
        )
    format = wanted or known[0]
    kept = groups.get(format) or groups.get(None) or listed.paths
    others = sorted(map(listed.relative, set(listed.paths) - set(kept)))
    listing.report_left_out(listed.root, others, f"since their format is not {format.value!r}")
    return format, listed._replace(paths=kept)


def _refuse_versions(listed: Listed) -> None:
    """The shards of a prepared dataset's versions and configs must not run together."""
    for folder in dict.fromkeys(map(files.dirname, listed.paths)):
        is_version = folder != listed.root and Version.is_valid(files.basename(folder))
        if is_version and files.exists(files.join(folder, "dataset_info.json")):
            raise ValueError(
                f"{files.redact(listed.root)} holds a prepared dataset. Give the folder of one "
                f"version, such as {files.redact(folder)}, or load() it by name."
            )


def _check_shards(listed: Listed) -> None:
    shards = filter(None, (_SHARD.match(path, len(listed.root)) for path in listed.paths))
    counts = collections.Counter((shard["stem"], shard["count"]) for shard in shards)
    for (stem, stated), count in counts.items():
        if count < int(stated):
            pattern = f"{files.redact(listed.root)}{stem}-*"
            raise FileNotFoundError(
                f"{pattern} should be {int(stated):,} shards, and there are {count:,}. Fetch the "
                "others, or give that pattern to read those that are there."
            )


def _by_shard_names(listed: Listed) -> Splits:
    """`data/{split}-00000-of-00002.parquet`, as `push_to_hub` names them."""
    is_inside = files.basename(listed.root) == "data"
    folders = [Path("data"), *[Path()] * is_inside]
    splits: Splits = {}
    others = []
    for path in listed.paths:
        shard = _SHARD.match(path.rpartition("/")[2])
        if (
            shard
            and listed.relative(path).parent in folders
            and _SPLIT_NAME.fullmatch(shard["stem"])
        ):
            splits.setdefault(shard["stem"], []).append(path)
        else:
            others.append(path)
    if splits:
        names = list(map(listed.relative, others))
        listing.report_left_out(listed.root, names, "since they are no shards of a split in data/")
    return splits


def _by_words(listed: Listed, format: Format) -> Splits:
    if format is Format.PHOTOS and any(len(listed.relative(p).parts) > 1 for p in listed.paths):
        names = places.photo_names(listed.root, listed.paths)
        paths = {name: path for path, name in names.items()}
        split_folders = listing.has_split_folders(listed.root, list(paths)) is not False
        classes = listing.by_split_and_class(listed.root, list(paths), split_folders)
        return {split: [paths[name] for name, _ in own] for split, own in classes.items()}
    paths = {listed.relative(path): path for path in listed.paths}
    splits = listing.by_split(listed.root, list(paths), _ADVICE)
    return {split: [paths[name] for name in own] for split, own in splits.items()}
