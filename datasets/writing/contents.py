"""Which files in a version's folder are the dataset's own, and whether they are all there."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...engine import files
from ...engine.errors import DataLossError, OpError
from ...pipeline.sources.remote import side_by_side
from ...pipeline.sources.tfrecord import RecordReader
from ...pipeline.tfrecord import index
from ..features.connector import FEATURES_FILENAME
from ..folders import is_prepared
from ..metadata import DatasetInfo, FileFormat
from ..metadata.info import INFO_FILENAME, saved_files
from ..metadata.manifest import MANIFEST_FILENAME, Manifest

_MANIFEST_DRAFT = re.compile(rf"{re.escape(MANIFEST_FILENAME)}\.[0-9a-f]+\.tmp")


class Contents(NamedTuple):
    """What lies in a folder, by relative names with `/`. Only `own` may ever be deleted."""

    own: frozenset[str] = frozenset()
    foreign: frozenset[str] = frozenset()
    other_formats: tuple[str, ...] = ()
    """The formats of its shards that Feedline could not write again."""


def contents_of(folder: str) -> Contents:
    """A file is the dataset's own if its manifest or its metadata says so."""
    if not files.isdir(folder):
        return Contents()
    manifest = None
    with contextlib.suppress(DataLossError):  # The metadata will do.
        manifest = Manifest.read(folder)
    claimed = {INFO_FILENAME, MANIFEST_FILENAME, *(manifest.names if manifest else ())}
    formats: list[str] = []
    try:
        if is_prepared(folder):
            info = DatasetInfo.from_directory(folder, with_features=False)
            formats = info.stored_formats
            claimed |= _shard_names(info) | (set() if manifest else _metadata_names(info))
    except DataLossError as error:
        if manifest is None:
            error.add_note(
                "Without it, the dataset's files cannot be told from others. If the dataset is "
                f"all that {files.redact(folder)} holds, delete that folder."
            )
            raise
    present = frozenset(_walk(folder, claimed))
    claimed |= set(filter(_MANIFEST_DRAFT.fullmatch, present))
    others = tuple(each for each in formats if each != FileFormat.TFRECORD)
    return Contents(present & claimed, present - claimed, others)


def built_files(work: str) -> frozenset[str]:
    """What a build wrote. Hidden files are scratch, which a cluster may go on writing."""
    shards = _shard_names(DatasetInfo.from_directory(work, with_features=False))
    written = (name for name in _walk(work, shards) if not name.startswith("."))
    return frozenset({MANIFEST_FILENAME, *written})


def clashes(work: str, folder: str, names: Collection[str]) -> list[str]:
    """Those of `names` that are not the same file in both folders."""

    def differs(name: str) -> bool:
        new, old = files.join(work, name), files.join(folder, name)
        return files.size(new) != files.size(old) or files.read_bytes(new) != files.read_bytes(old)

    return list(filter(differs, names))


def check_whole(work: str, shards_in: str | None = None) -> None:
    """Raises unless each shard that the metadata in `work` names has its number of records."""
    info = DatasetInfo.from_directory(work, with_features=False)
    if not info.splits:
        raise DataLossError(f"The build of {info.full_name} has no split, and was not published.")
    names = [name for split in info.splits.values() for name in split.names_as(info.file_format)]
    paths = [files.join(shards_in or work, name) for name in names]
    lengths = [length for split in info.splits.values() for length in split.shard_lengths]
    faults = side_by_side(lambda shard: _fault(*shard), list(zip(paths, lengths)))
    if errors := list(filter(None, faults)):
        raise DataLossError(
            f"{len(errors):,} of the {len(paths):,} shards of {info.full_name} are missing or not "
            f"whole, so it was not published. {errors[0]}"
        )


def _fault(path: str, length: int) -> OpError | None:
    return RecordReader([path], [length]).problem(0)


def _shard_names(info: DatasetInfo) -> set[str]:
    return {
        name + suffix
        for split in info.splits.values()
        for file_format in info.stored_formats
        for name in split.names_as(file_format)
        for suffix in ("", index.SUFFIX, "_index.json")  # The last is TFDS's.
    }


def _metadata_names(info: DatasetInfo) -> set[str]:
    """The files that saving this version's metadata again would write."""
    with contextlib.suppress(OpError):  # A feature's class may be unknown here.
        info = DatasetInfo.from_directory(info.data_dir)
    return {FEATURES_FILENAME, *saved_files(info.write_to_directory)}


def _walk(folder: str, known_files: Collection[str], prefix: str = "") -> Iterator[str]:
    """Files, links and empty folders. A store is not asked whether a known file is a folder."""
    in_store = files.is_url(folder)
    for entry in files.listdir(folder):
        name, path = prefix + entry, files.join(folder, entry)
        if (in_store and name in known_files) or os.path.islink(path) or not files.isdir(path):
            yield name
        elif in_store or os.listdir(path):
            yield from _walk(path, known_files, f"{name}/")
        else:
            yield name
