"""The `dl_manager` of TFDS's builders. Feedline's, in the user's process, does the work."""

import os
from typing import Any

from etils import epath

from ...datasets.download import ExtractMethod, Resource, iter_archive
from ...datasets.download.archives import method_for
from ...datasets.download.members import Members
from ...engine import nest
from .parent import ask


class Downloads:
    """It has no state but `wants_manual_files`, so that Beam can pickle it."""

    wants_manual_files = False

    def download(self, url_or_urls: Any) -> Any:
        return _paths("download", url_or_urls)

    def extract(self, path_or_paths: Any) -> Any:
        return _paths("extract", path_or_paths)

    def download_and_extract(self, url_or_urls: Any) -> Any:
        return _paths("download_and_extract", url_or_urls)

    def iter_archive(self, resource: Any) -> Members:
        archive = _plain(resource)
        path = str(archive.path)
        return iter_archive(path, archive.extract_method or method_for(path))

    def download_checksums(self, checksums_url: str) -> None:
        ask("call_manager", "download_checksums", checksums_url)

    def download_kaggle_data(self, competition_or_dataset: str) -> epath.Path:
        return epath.Path(ask("kaggle_folder", competition_or_dataset))

    @property
    def manual_dir(self) -> epath.Path:
        self.wants_manual_files = True
        return epath.Path(ask("manager_property", "manual_dir"))

    @property
    def download_dir(self) -> epath.Path:
        return epath.Path(ask("manager_property", "download_dir"))

    @property
    def downloaded_size(self) -> int:
        return ask("manager_property", "downloaded_size")


def _paths(method: str, items: Any) -> Any:
    paths = ask("call_manager", method, [_plain(item) for item in nest.flatten(items)])
    return nest.pack_sequence_as(items, [epath.Path(path) for path in paths])


def _plain(item: Any) -> Resource:
    """Feedline's Resource for TFDS's, or for a URL or a path."""
    if isinstance(item, str | os.PathLike):
        return Resource(url=os.fspath(item), path=os.fspath(item))
    method = item._extract_method
    return Resource(
        url=item._url and os.fspath(item._url),
        path=item.path and os.fspath(item.path),
        extract_method=method and ExtractMethod[method.name],
    )
