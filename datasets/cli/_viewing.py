"""What the commands that look at a dataset share."""

import argparse
import os

from ...engine import files
from ...engine.errors import DataLossError, InvalidArgumentError
from .. import registry
from ..builders import DatasetBuilder
from ..in_place import InPlaceBuilder, open_in_place
from ..in_place.bare_files import BareFiles
from ..in_place.builder import is_version
from ..in_place.finding import find
from ..in_place.formats import Format
from ..naming import is_name, parse_name
from ..viewing.snippets import Reading
from ._arguments import add_data_dir, directory_meant, find_builder, versions_in, versions_named


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, got {text!r}")
    return int(text)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", help="such as test or 'train[100:]' (default: train)")


def add_dataset_or_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATA", help="a dataset's name, or a file, pattern, folder or URL")
    add("more", metavar="PATH", nargs="*", help="more files, patterns or folders")
    add_data_dir(parser)
    add(
        "--format",
        choices=[each.value for each in Format],
        metavar="FORMAT",
        help="%(choices)s (default: as the files' names and first bytes say)",
    )
    add("--columns", metavar="A,B,C", type=lambda text: text.split(","), help="read only these")


def reading_meant(args: argparse.Namespace) -> Reading | None:
    """The arguments of `read`, or None for a dataset that `load` would give."""
    paths = [os.path.expanduser(each) for each in [args.dataset, *args.more]]
    if not args.more and not _means_files(args):
        if args.format:
            raise ValueError(
                f"--format tells what files hold, and {files.redact(args.dataset)} is a dataset "
                "that knows its own. Leave it out, or write ./ before a path."
            )
        if not args.columns:
            return None
        paths = [find_builder(args)._prepared_info().data_dir]
    return Reading(paths, args.columns, args.format)


def _means_files(args: argparse.Namespace) -> bool:
    """A prepared name comes before files that bear it, such as those that it was made from."""
    given = args.dataset
    if (directory := directory_meant(args)) is not None:
        return not (files.isdir(directory) and any(map(is_version, versions_in(directory))))
    if not is_name(given):
        return True
    if versions_named(given, args.data_dir):
        return False
    is_here = not args.data_dir and os.path.exists(given)
    if parse_name(given, {})[0] not in registry.list_builders():
        return is_here or ("." in given and ":" not in given)
    if is_here:
        raise ValueError(
            f"{given!r} is both a path here and the name of a dataset that is not prepared. "
            f"Write ./{given} for the path, or give --data-dir."
        )
    return False


def find_viewed(args: argparse.Namespace, reading: Reading | None) -> DatasetBuilder:
    if reading is None:
        return find_builder(args)
    return open_in_place(reading.path, columns=reading.columns, format=reading.format)


def find_viewed_or_records(
    args: argparse.Namespace, reading: Reading | None
) -> DatasetBuilder | BareFiles:
    """TFRecords that `read` refuses, as damaged or as no Examples, can still be looked at."""
    try:
        return find_viewed(args, reading)
    except (InvalidArgumentError, DataLossError):
        if reading is None or reading.columns:
            raise
        found = find(reading.path, Format(reading.format) if reading.format else None)
        if found.format is not Format.TFRECORD:
            raise
    return BareFiles([path for paths in found.files.values() for path in paths])


def add_output(parser: argparse.ArgumentParser, suffix: str) -> None:
    parser.add_argument(
        "-o", "--output", metavar=f"FILE{suffix}", help=f"the file to write (default: NAME{suffix})"
    )


def output_path(args: argparse.Namespace, builder: DatasetBuilder, suffix: str) -> str:
    """Checked before the work starts, so that none is lost."""
    path = os.path.expanduser(args.output or f"{files.basename(builder.name)}{suffix}")
    if not path.lower().endswith(suffix):
        raise ValueError(f"The output's name must end in {suffix}: got {files.redact(path)}.")
    if not files.is_url(path) and not files.isdir(folder := files.dirname(files.absolute(path))):
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}.")
    inputs = builder.files.values() if isinstance(builder, InPlaceBuilder) else ()
    if any(files.absolute(path) in paths for paths in inputs):
        raise ValueError(f"{files.redact(path)} is part of the data. Choose another name with -o.")
    return path
