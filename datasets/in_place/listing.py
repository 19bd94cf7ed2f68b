"""The files of a user's folder, and the splits and classes that their names stand for."""

import fnmatch
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...engine import files
from ..tabular.rows import notice

_SPLIT = re.compile("train(ing)?|test(ing)?|val|valid|validation|dev|eval(uation)?", re.IGNORECASE)
_ABOUT = re.compile(r"(readme|licen[cs]e|copying)(\.txt|\.md)?", re.IGNORECASE)
_FILLERS = ("of", "part", "shard", "set", "split", "data")
_SHARD_NUMBER = re.compile(r"-\d{5}-of-\d{5}.*")
_NAME_THE_SPLITS = (
    "Name the files of each split, as in --split 'train=part-*' --split test=last.csv (splits=), "
    "or move them to folders such as train/ and test/."
)

Root = Path | str


def is_split(name: object) -> bool:
    return isinstance(name, str) and bool(_SPLIT.fullmatch(name))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_about(name: str) -> bool:
    """Whether a file tells about the data, as a README does."""
    return bool(_ABOUT.fullmatch(name))


def local_path(location: files.Location) -> Path:
    if files.is_url(location):
        raise ValueError(f"{files.redact(location)} is a URL. Copy the files to a local folder.")
    path = Path(files.location(location)).expanduser()
    path.stat()
    return path


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file in sorted order, also behind links. A hidden folder stands for its content."""
    if (real := folder.resolve()) in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir() and not is_hidden(entry.name):
            yield from walk(folder / entry.name, above | {real})
        else:
            yield folder / entry.name


def has_suffix(path: Path, suffixes: Sequence[str]) -> bool:
    return not is_hidden(path.name) and path.name.lower().endswith(tuple(suffixes))


def _inside(root: Root, path: Path) -> Path:
    """A path as it counts from `root`. With a URL or a text for a root, paths already do."""
    return path.relative_to(root) if isinstance(root, Path) else path


def named(root: Root, paths: Sequence[Path], at_most: int = 10) -> str:
    names = [str(_inside(root, path)) for path in paths[:at_most]]
    more = f" and {len(paths) - len(names):,} more" if len(paths) > len(names) else ""
    return ", ".join(names) + more


def report_left_out(root: Root, paths: Sequence[Path], reason: str) -> None:
    if paths:
        notice(f"Left out of {files.redact(root)}, {reason}: {named(root, paths)}.")


def split_words(relative: Path) -> list[str]:
    """The words around the split's name in a path, with it; none if the path has no such name."""
    *folders, file = (part.lower() for part in relative.parts)
    plain = file.removesuffix(".gz").removesuffix(".zst")
    stem = _SHARD_NUMBER.sub("", plain.rpartition(".")[0] or plain)
    # `train/test_tubes.txt` is for training, and so is `test_data/train.csv`.
    parts = [*filter(is_split, folders), stem, *reversed(folders)]
    phrases = (re.findall("[a-z]+", part) for part in parts)
    return next((words for words in phrases if any(map(is_split, words))), [])


def by_split(
    root: Root, paths: Sequence[Path], advice: str = _NAME_THE_SPLITS
) -> dict[str, list[Path]]:
    """Groups files such as `train.csv`, `corpus.dev.txt` and `test/part-0.jsonl`."""
    phrases = {path: split_words(_inside(root, path)) for path in paths}
    if not any(phrases.values()):
        return {"train": list(paths)}
    names = {path: "+".join(sorted(set(filter(is_split, phrases[path])))) for path in paths}
    loose = [path for path in paths if not any(map(is_split, _inside(root, path).parts))]
    kinds = {(names[path], _pattern(phrases[path])) for path in loose}

    def is_clear(name: str, pattern: str) -> bool:
        """`drug_test_notes` may name no split, and `train_all` may hold more than `train`."""
        if not is_split(name) or any(n == name and p != pattern for n, p in kinds):
            return False
        has_twin = any(n != name and p == pattern for n, p in kinds)
        return pattern == "*" or has_twin or name == "train"

    if unclear := [path for path in loose if not is_clear(names[path], _pattern(phrases[path]))]:
        raise ValueError(
            f"Some names in {files.redact(root)} seem to tell a split, but that of "
            f"{named(root, unclear)} is unclear. {advice}"
        )
    return {
        name: [path for path in paths if names[path] == name]
        for name in dict.fromkeys(names.values())
    }


def _pattern(words: list[str]) -> str:
    """What the names of one dataset's splits have in common."""
    return " ".join("*" if is_split(word) else word for word in words if word not in _FILLERS)


def by_pattern(
    root: Path, paths: Sequence[Path], patterns: Mapping[str, str | Sequence[str]]
) -> dict[str, list[Path]]:
    """The files that the user has named for each split, by patterns that count from `root`."""
    names = {path: path.relative_to(root).as_posix() for path in paths}
    owners: dict[Path, str] = {}
    for split, own in patterns.items():
        for pattern in [own] if isinstance(own, str) else own:
            found = [
                p for p in paths if names[p] == pattern or fnmatch.fnmatchcase(names[p], pattern)
            ]
            if not found:
                raise ValueError(f"{pattern!r} fits no file of {root}: {named(root, paths)}.")
            for path in found:
                if (first := owners.setdefault(path, split)) != split:
                    raise ValueError(f"{path} is named for both {first!r} and {split!r}.")
    return {split: [path for path in paths if owners.get(path) == split] for split in patterns}


def has_split_folders(root: Root, paths: Sequence[Path]) -> bool | None:
    """Whether the top folders are splits and not classes. None where they could be either."""
    nested = [parts for path in paths if len(parts := _inside(root, path).parts) > 1]
    named = [parts for parts in nested if is_split(parts[0])]
    # Beside `car` and `ship`, a folder `train` that holds the photos themselves is a class.
    if named and (len(named) == len(nested) or any(len(parts) > 2 for parts in named)):
        return True
    return None if nested and all(len(parts) > 2 for parts in nested) else False


def by_split_and_class(
    root: Root, paths: Sequence[Path], split_folders: bool
) -> dict[str, list[tuple[Path, str | None]]]:
    """The files of each split, with the class of each, or None outside a class's folder."""
    splits: dict[str, list[tuple[Path, str | None]]] = {}
    outside = []
    for path in paths:
        folders = _inside(root, path).parts[:-1]
        if split_folders and not folders:
            outside.append(path)
            continue
        split, *classes = folders if split_folders else ("train", *folders)
        splits.setdefault(split, []).append((path, classes[0] if classes else None))
    report_left_out(root, outside, "since they are in no split's folder")
    return splits
