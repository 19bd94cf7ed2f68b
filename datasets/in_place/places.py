"""The files that a path, a pattern, a brace range or a list of them stands for."""

import enum
import errno
import functools
import itertools
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...engine import files
from ...engine.files import patterns
from ...engine.files.web import without_query
from ...pipeline.tfrecord import index
from . import listing

Place = files.Location | Iterable[files.Location]

_BRACES = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{},]*(?:,[^{},]*)+))\}")
_WILDCARD = re.compile(r"[*?[]")
_BOOKKEEPING = re.compile(
    r"(dataset_infos?|dataset_dict|features)\.json|_SUCCESS|_(common_)?metadata"
)


class Given(enum.Enum):
    FILES = enum.auto()
    PATTERN = enum.auto()
    FOLDER = enum.auto()


class Listed(NamedTuple):
    given: Given
    root: str
    paths: list[str]

    def relative(self, path: str) -> Path:
        return relative(self.root, path)

    def split_words(self) -> set[str]:
        """The splits that the files' names tell. One that tells none is for training."""
        phrases = map(listing.split_words, map(self.relative, self.paths))
        return {next(filter(listing.is_split, phrase), "train") for phrase in phrases}


def relative(root: str, path: str) -> Path:
    return Path(_relative_text(root, path))


def _relative_text(root: str, path: str) -> str:
    name = without_query(path).removeprefix(root).lstrip("/")
    return files.redact(name) if "://" in name else name  # A list may span several stores.


def photo_names(root: str, paths: Iterable[str]) -> dict[str, Path]:
    """Each path from its split's or its class's folder on, without a `data/` around them all."""
    names = {path: _relative_text(root, path).split("/") for path in paths}
    while len(tops := {parts[0] for parts in names.values()}) == 1:
        if listing.is_split(*tops) or min(map(len, names.values())) <= 2:
            break
        names = {path: parts[1:] for path, parts in names.items()}
    return {path: Path(*parts) for path, parts in names.items()}


def spelled(place: files.Location) -> str:
    return files.absolute(os.path.expanduser(files.location(place))).rstrip("/") or "/"


def is_folder(place: str) -> bool:
    try:
        return files.status(place).is_directory
    except FileNotFoundError:
        return False


def list_files(place: Place) -> Listed:
    if isinstance(place, Mapping):
        raise TypeError("Expected a path or a list of them, and got a dict. Read each split alone.")
    if not isinstance(place, str | bytes | os.PathLike):
        return _joined([list_files(each) for each in place])
    # Only what the user wrote can be a pattern, and not the name of the working folder.
    written, text = files.location(place), spelled(place)
    if is_folder(text):
        return Listed(Given.FOLDER, text, _data_among(text, _walk(text)))
    if files.exists(text):
        return Listed(Given.FILES, files.dirname(without_query(text)), [text])
    if _BRACES.search(written):
        return _joined([list_files(each) for each in _expanded(written)])
    if wildcard := _WILDCARD.search(written):
        folder = files.dirname(written[: wildcard.start()])
        root, pattern = spelled(folder), written.removeprefix(folder).strip("/")
        return Listed(Given.PATTERN, root, _data_among(root, _matches(root, pattern), text))
    raise FileNotFoundError(
        errno.ENOENT, "No such file or folder (a dataset's name goes to load)", files.redact(text)
    )


def fits(pattern: str, name: str) -> bool:
    """Whether a relative path matches. A level `**` stands for any number of folders."""
    levels, parts = posixpath.normpath(pattern).split("/"), name.split("/")

    @functools.cache
    def rest_fits(level: int, part: int) -> bool:
        if level == len(levels) or part == len(parts):
            return (level, part) == (len(levels), len(parts))
        if levels[level] == "**":
            steps = (1, 0), (0, 1), (1, 1)
            return any(rest_fits(level + across, part + down) for across, down in steps)
        matches = patterns.matching(levels[level], lambda wider: [parts[part]])
        return bool(matches) and rest_fits(level + 1, part + 1)

    return rest_fits(0, 0)


def _joined(parts: list[Listed]) -> Listed:
    if not parts:
        raise ValueError("The list of files is empty. Give at least one path.")
    for part in parts:
        if part.given is not Given.FILES and len(words := part.split_words()) > 1:
            raise ValueError(
                f"A list is read as one split, and its entry in {files.redact(part.root)} would "
                f"mix {sorted(words)}. Read that entry alone, or list the files of each split."
            )
    columns = zip(*(part.root.split("/") for part in parts))
    levels = [names[0] for names in itertools.takewhile(lambda c: len(set(c)) == 1, columns)]
    paths = [path for part in parts for path in part.paths]
    return Listed(Given.FILES, "/".join(levels) or "/", paths)


def _expanded(text: str) -> Iterator[str]:
    """As a shell expands `{000..146}` and `{a,b}`."""
    if (braces := _BRACES.search(text)) is None:
        yield text
        return
    first, last, choices = braces.groups()
    if choices is None:
        width = max((len(end) for end in (first, last) if end[0] == "0"), default=0)
        step = 1 if int(first) <= int(last) else -1
        numbers = range(int(first), int(last) + step, step)
    for each in choices.split(",") if choices else (f"{number:0{width}}" for number in numbers):
        yield from _expanded(text[: braces.start()] + each + text[braces.end() :])


def _walk(folder: str) -> list[str]:
    if files.is_url(folder):
        return sorted(files.objects_under(folder), key=lambda url: url.split("/"))
    return list(map(str, listing.walk(Path(folder))))


def _matches(root: str, pattern: str) -> list[str]:
    if "**" in pattern:
        return [path for path in _walk(root) if fits(pattern, _relative_text(root, path))]
    found = files.glob(files.join(_WILDCARD.sub(r"\\\g<0>", root), pattern))
    # A store would be asked about each match, so there one with a suffix passes for a file.
    doubtful = {path for path in found if not (files.is_url(path) and "." in files.basename(path))}
    folders = set(filter(is_folder, doubtful))
    return [path for match in found for path in (_walk(match) if match in folders else [match])]


def _data_among(root: str, paths: list[str], pattern: str | None = None) -> list[str]:
    def is_data(path: str) -> bool:
        parts = _relative_text(root, path).split("/")
        is_about = listing.is_about(parts[-1]) or _BOOKKEEPING.fullmatch(parts[-1])
        return not (is_about or any(map(listing.is_hidden, parts)) or index.is_index(path))

    if not (data := list(filter(is_data, paths))):
        problem = "The pattern fits no file of data" if pattern else "The folder holds no data"
        raise FileNotFoundError(errno.ENOENT, problem, files.redact(pattern or root))
    return data
