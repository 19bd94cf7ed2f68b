"""What there is to load: the catalogue, and what is prepared in a folder."""

import contextlib
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...engine import files, nest
from ...engine.errors import OpError
from .. import folders, loading, registry, tfds_files
from ..download.checksums import read_checksums
from ..metadata import DatasetInfo, Version
from ..metadata.size import Size


class _Asked(Exception):
    """Stops a builder at its request for files, and carries their URLs."""


class _Listener:
    """Stands in for the download manager, and fetches nothing."""

    def download(self, urls: Any) -> None:
        raise _Asked(*nest.flatten(urls))

    download_and_extract = download

    def iter_archive(self, path: Any) -> None:
        """Builders look this up before the download that is its argument."""


def download_size(builder: Any) -> Size:
    """The bytes that preparing downloads; 0 if unknown. The catalogue's builders ask just once."""
    if not registry.is_in_catalog(type(builder)):
        return Size(builder.info.download_size)
    known = read_checksums(builder.code_path.with_name("checksums.tsv"))
    try:
        builder._split_generators(_Listener())
    except _Asked as asked:
        with contextlib.suppress(KeyError):
            return Size(sum(known[url].checksum.size for url in set(asked.args)))
    return Size(0)


def loadable_name(info: DatasetInfo) -> str:
    """As `name[/config]:version`."""
    return ":".join(info.full_name.rsplit("/", 1))


class Offer(NamedTuple):
    name: str
    configs: list[str]
    download_size: Size
    summary: str


def offer(name: str, root: str) -> Offer:
    builder = loading.builder(name, data_dir=root)
    summary = _first_sentence(builder.info.description)
    return Offer(name, list(builder.builder_configs), download_size(builder), summary)


def tfds_offers() -> list[Offer]:
    """What TFDS adds to the catalogue. Configs and sizes are unknown until a builder runs."""
    entries = tfds_files.entries()
    return [
        Offer(name, [], Size(0), _first_sentence(entries[name].description()))
        for name in sorted(entries.keys() - registry.catalog_names())
    ]


def config_offers(name: str, root: str) -> list[Offer]:
    """One for each config of a dataset, or for the dataset if it has none."""
    if registry.find(name) or name not in tfds_files.entries():
        configs = loading.builder(name, data_dir=root).builder_configs
        return [offer(each, root) for each in [f"{name}/{c}" for c in configs] or [name]]
    configs = loading.builder_cls(name).builder_configs  # Some have thousands, so none is run.
    about = tfds_files.entries()[name].description()
    texts = {f"{name}/{key}": config.description or about for key, config in configs.items()}
    return [
        Offer(each, [], Size(0), _first_sentence(text))
        for each, text in (texts or {name: about}).items()
    ]


def _first_sentence(text: str) -> str:
    return " ".join(re.split(r"(?<=\.)\s", text, maxsplit=1)[0].split())


def prepared_in(folder: str, depth: int = 3) -> Iterator[DatasetInfo]:
    """Every version at or below `folder`. One that cannot be read is named in a warning."""
    if folders.is_prepared(folder):
        try:
            yield DatasetInfo.from_directory(folder, with_features=False)
        except (OpError, OSError) as error:
            warnings.warn(str(error), stacklevel=1)
    elif depth:
        for name in folders.subfolders(folder):
            if name != "downloads" and (depth > 1 or Version.is_valid(name)):
                with contextlib.suppress(PermissionError):
                    yield from prepared_in(files.join(folder, name), depth - 1)
