"""The files of a user's folder, and the splits and classes that their names stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...engine import files
from .rows import notice

_SPLIT = re.compile("train(ing)?|test(ing)?|val|valid|validation|dev|eval", re.IGNORECASE)
_NAMED_AT_MOST = 10


def is_split(name: object) -> bool:
    return isinstance(name, str) and bool(_SPLIT.fullmatch(name))


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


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


def report_left_out(root: Path, paths: Sequence[Path], reason: str) -> None:
    if paths:
        names = [str(path.relative_to(root)) for path in paths[:_NAMED_AT_MOST]]
        more = f" and {len(paths) - len(names):,} more" if len(paths) > len(names) else ""
        notice(f"Left out of {root}, {reason}: {', '.join(names)}{more}.")


def by_split(root: Path, paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Groups files such as `train.csv`, `corpus.dev.txt` and `test/part-0.jsonl`."""
    splits: dict[str, list[Path]] = {}
    for path in paths:
        parts = [part.lower() for part in path.relative_to(root).parts]
        # `train/test_tubes.txt` is for training, and so is `test_data/train.csv`.
        words = [*parts, *re.split("[^a-z]+", " ".join(reversed(parts)))]
        splits.setdefault(next(filter(is_split, words), ""), []).append(path)
    unnamed = splits.pop("", [])
    if not splits:
        return {"train": unnamed}
    report_left_out(root, unnamed, "since their names have no split such as 'train'")
    return splits


def has_split_folders(root: Path, paths: Sequence[Path]) -> bool | None:
    """Whether the top folders are splits and not classes. None where they could be either."""
    nested = [parts for path in paths if len(parts := path.relative_to(root).parts) > 1]
    named = [parts for parts in nested if is_split(parts[0])]
    # Beside `car` and `ship`, a folder `train` that holds the photos themselves is a class.
    if named and (len(named) == len(nested) or any(len(parts) > 2 for parts in named)):
        return True
    return None if nested and all(len(parts) > 2 for parts in nested) else False


def by_split_and_class(
    root: Path, paths: Sequence[Path], split_folders: bool
) -> dict[str, list[tuple[Path, str | None]]]:
    """The files of each split, with the class of each, or None outside a class's folder."""
    splits: dict[str, list[tuple[Path, str | None]]] = {}
    outside = []
    for path in paths:
        folders = path.relative_to(root).parts[:-1]
        if split_folders and not folders:
            outside.append(path)
            continue
        split, *classes = folders if split_folders else ("train", *folders)
        splits.setdefault(split, []).append((path, classes[0] if classes else None))
    report_left_out(root, outside, "since they are in no split's folder")
    return splits
