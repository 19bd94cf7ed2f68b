"""The arguments that several commands share."""

import argparse
import os

from ...engine import files
from .. import folders, loading
from ..builders import DatasetBuilder
from ..metadata import Version
from ..naming import is_name, parse_name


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


def is_path(given: str) -> bool:
    return files.is_url(given) or given.startswith((".", "~")) or os.path.isabs(given)


def directory_meant(args: argparse.Namespace) -> str | None:
    """The directory that `args.dataset` stands for, or None if it is a name in the data directory.

    A bare word is a name where `--data-dir` is given. Otherwise it must fit only one of the two.
    """
    given = args.dataset
    if is_path(given):
        return os.path.expanduser(given)
    # A folder of photos may well bear the name of the dataset that was made from it.
    if args.data_dir or not (versions_in(given) or _in_configs(given)):
        return None
    there = files.join(folders.data_root(), given)
    if is_name(given) and versions_named(given, None) and not _is_same(given, there):
        raise ValueError(
            f"{given!r} is both a folder here and a dataset in {files.redact(folders.data_root())}"
            f". Write ./{given} for the folder, or give --data-dir."
        )
    return given if versions_in(given) else None


def _is_same(first: str, second: str) -> bool:
    return os.path.realpath(first) == os.path.realpath(second)


def versions_in(directory: str) -> list[str]:
    """The directory if it is a version's, else the versions that it holds, the highest first."""
    return [directory] if folders.is_prepared(directory) else folders.version_folders(directory)


def versions_named(text: str, data_dir: str | None) -> list[str]:
    """The folder of every prepared version that fits `name[/config][:version]`."""
    name, parts = parse_name(text, {})
    folder = folders.config_folder(folders.data_root(data_dir), name, parts.get("config"))
    pattern = parts.get("version", "*.*.*")
    return folders.version_folders(folder, pattern) + _in_configs(folder, pattern)


def _in_configs(folder: str, pattern: str = "*.*.*") -> list[str]:
    configs = [name for name in folders.subfolders(folder) if not Version.is_valid(name)]
    return [v for c in configs for v in folders.version_folders(files.join(folder, c), pattern)]


def find_builder(args: argparse.Namespace) -> DatasetBuilder:
    """The builder of `args.dataset`. A directory may also be the one that holds the versions."""
    if (directory := directory_meant(args)) is None:
        return loading.builder(args.dataset, data_dir=args.data_dir)
    return loading.builder_from_directory(next(iter(versions_in(directory)), directory))


def find_prepared(args: argparse.Namespace) -> DatasetBuilder:
    builder = find_builder(args)
    builder._prepared_info()
    return builder
