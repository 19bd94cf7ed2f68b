"""The data directory: `<name>/[<config>/]<version>/`."""

import os

from ..engine import files
from . import documents
from .metadata import Version
from .metadata.info import INFO_FILENAME
from .naming import CONFIG_NAME


def data_root(data_dir: files.Location | None = None) -> str:
    """The data directory: the one given, else the environment's, else TFDS's usual one."""
    chosen = data_dir or os.environ.get("FEEDLINE_DATA_DIR") or os.environ.get("TFDS_DATA_DIR")
    return os.path.expanduser(files.location(chosen or os.path.join("~", "tensorflow_datasets")))


def config_folder(root: str, name: str, config: str | None) -> str:
    """The folder that holds the versions."""
    if config and not CONFIG_NAME.fullmatch(config):
        raise ValueError(f"A config's name has letters, digits and '_+-.' only: got {config!r}.")
    return files.join(root, name, config) if config else files.join(root, name)


def trial_folder(version_folder: str, examples_per_split: int) -> str:
    """Where a build that was cut short lies. No name leads there, in Feedline or in TFDS."""
    trials = files.join(files.dirname(version_folder), f"incomplete.trial-{examples_per_split}")
    return files.join(trials, files.basename(version_folder))


def is_prepared(folder: str) -> bool:
    return files.exists(files.join(folder, INFO_FILENAME))


def subfolders(folder: str) -> list[str]:
    """The names in a folder that can be those of datasets, configs or versions."""
    names = files.listdir(folder) if files.isdir(folder) else []
    return [name for name in names if not name.startswith((".", "incomplete."))]


def prepared_versions(folder: str) -> list[Version]:
    """The whole versions in a config's folder, the highest first."""
    versions = (Version(name) for name in subfolders(folder) if Version.is_valid(name))
    return sorted((v for v in versions if is_prepared(files.join(folder, str(v)))), reverse=True)


def version_folders(folder: str, pattern: str = "*.*.*") -> list[str]:
    """Those of the whole versions that fit `pattern`, the highest first."""
    return [files.join(folder, str(v)) for v in prepared_versions(folder) if v.match(pattern)]


def read_default_config(root: str, name: str) -> str | None:
    path = _default_config_file(root, name)
    if not files.exists(path):
        return None
    with documents.interpreting(path):
        config = documents.read_json(path)["default_config_name"]
        config_folder(root, name, config)
    return config


def write_default_config(root: str, name: str, config: str) -> None:
    """Lets the plain name find the dataset where its builder is absent."""
    path = _default_config_file(root, name)
    files.makedirs(files.dirname(path))
    documents.write_json(path, {"default_config_name": config})


def _default_config_file(root: str, name: str) -> str:
    return files.join(root, name, ".config", "metadata.json")
