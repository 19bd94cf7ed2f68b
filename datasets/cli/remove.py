"""Delete one prepared version of a dataset. Its downloads stay, and so do files of others.

examples:
  feedline remove mnist
  feedline remove oxford_iiit_pet:3.2.0
  feedline remove ~/tensorflow_datasets/mnist/3.0.1
"""

import argparse

from ...engine import files
from .. import folders
from ..metadata import Version
from ..viewing import terminal
from ..writing.publishing import listed, remove_version
from ._arguments import add_dataset, directory_meant, find_prepared, versions_in, versions_named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)
    parser.add_argument(
        "--force", action="store_true", help="delete even a format that Feedline cannot write"
    )


def run(args: argparse.Namespace) -> None:
    folder = files.absolute(_only_version(args)).rstrip("/")
    place = files.redact(folder)
    if not Version.is_valid(files.basename(folder)):
        raise ValueError(f"{place} is not named like a version's folder. Nothing was removed.")
    if args.data_dir:
        root = files.absolute(folders.data_root(args.data_dir))
        if not folder.startswith(files.join(root, "")):
            raise ValueError(f"{place} is not in {files.redact(root)}. Nothing was removed.")
    lines = [f"Removed the dataset in {place}"]
    if kept := remove_version(folder, force=args.force):
        lines.append(f"Kept what is not its own: {listed(kept)}")
    terminal.show([lines])


def _only_version(args: argparse.Namespace) -> str:
    directory = directory_meant(args)
    found = versions_in(directory) if directory else versions_named(args.dataset, args.data_dir)
    if len(found) > 1:
        raise ValueError(
            f"{files.redact(args.dataset)} fits {len(found)} versions: "
            f"{', '.join(map(files.redact, found))}. Nothing was removed. Name one as "
            "name[/config]:version, or give its directory."
        )
    return found[0] if found else find_prepared(args).data_dir  # Which says what is missing.
