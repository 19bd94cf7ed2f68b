"""The arguments that several commands share."""

import argparse
import os

from ...engine import files
from .. import folders, loading
from ..builders import DatasetBuilder


def add_data_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir",
        metavar="DIR",
        help="a folder or a store's URL (default: $FEEDLINE_DATA_DIR, $TFDS_DATA_DIR or "
        "~/tensorflow_datasets)",
    )


def add_dataset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset", metavar="NAME", help="name[/config][:version], or a prepared dataset's directory"
    )
    add_data_dir(parser)


def find_builder(args: argparse.Namespace) -> DatasetBuilder:
    """The builder of `args.dataset`. A directory may also be the one that holds the versions."""
    given = args.dataset
    if not files.is_url(given) and not given.startswith((".", "~")) and not os.path.isabs(given):
        # A folder of photos may well bear the name of the dataset that was made from it.
        is_directory = folders.is_prepared(given) or folders.prepared_versions(given)
        if not is_directory:
            return loading.builder(given, data_dir=args.data_dir)
    folder = os.path.expanduser(given)
    versions = [] if folders.is_prepared(folder) else folders.prepared_versions(folder)
    return loading.builder_from_directory(files.join(folder, *map(str, versions[:1])))


def find_prepared(args: argparse.Namespace) -> DatasetBuilder:
    builder = find_builder(args)
    builder._prepared_info()
    return builder
