"""What the commands that look at a dataset share."""

import argparse
import os

from ...engine import files
from ...pipeline.tfrecord import index
from ..builders import DatasetBuilder
from ..viewing.bare_files import BareFiles
from ._arguments import add_data_dir, find_builder


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, got {text!r}")
    return int(text)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", help="such as test or 'train[100:]' (default: train)")


def add_dataset_or_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset",
        metavar="NAME",
        help="name[/config][:version], a prepared dataset's directory, or a TFRecord file or glob",
    )
    parser.add_argument("more", metavar="FILE", nargs="*", help="more TFRecord files")
    add_data_dir(parser)


def find_builder_or_files(args: argparse.Namespace) -> DatasetBuilder | BareFiles:
    first = _files_matching(args.dataset)
    if not first and not args.more:
        if _looks_like_a_file(args.dataset):
            raise FileNotFoundError(f"No file matches {files.redact(args.dataset)}.")
        return find_builder(args)
    paths = []
    for given in [args.dataset, *args.more]:
        if not (found := _files_matching(given)):
            raise FileNotFoundError(
                f"No file matches {files.redact(given)}. Give one dataset, or TFRecord files."
            )
        paths += found
    return BareFiles(paths)


def _files_matching(given: str) -> list[str]:
    path = os.path.expanduser(given)
    found = [path] if files.exists(path) else files.glob(path)
    return [each for each in found if not files.isdir(each) and not each.endswith(index.SUFFIX)]


def _looks_like_a_file(given: str) -> bool:
    return ".tfrec" in files.basename(given) and not files.isdir(os.path.expanduser(given))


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
    return path
