"""What a builder's `_split_generators` gets: its way to the source files."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...engine import files, nest
from ...engine.lazy import lazy_import
from .archives import ExtractMethod, Members, iter_archive, method_for
from .cache import cached_download, cached_extraction, check
from .checksums import Checksum, KnownFile, read_checksums, write_checksums
from .config import DownloadConfig, GenerateMode
from .errors import DownloadError
from .urls import base_name, file_name, on_mirror, without_credentials

pool = lazy_import("multiprocessing.pool")

PathLike = str | os.PathLike[str]

_SIMULTANEOUS_DOWNLOADS = 8


@dataclasses.dataclass(kw_only=True)
class Resource:
    """A URL or a path, with the way to unpack it where its name does not tell."""

    url: str | None = None
    extract_method: ExtractMethod | None = None
    path: PathLike | None = None


class DownloadManager:
    """Downloads, checks, unpacks and caches files.

    `download`, `extract` and `download_and_extract` take one item or any nesting of dicts, lists
    and tuples, and give paths in the same structure. A file in the manual folder is used in place
    of its download, and a `mirror` replaces every URL but for its base name.
    """

    def __init__(
        self,
        *,
        download_dir: PathLike,
        config: DownloadConfig | None = None,
        extract_dir: PathLike | None = None,
        manual_dir: PathLike | None = None,
        manual_dir_instructions: str | None = None,
        dataset_name: str = "this dataset",
        checksums_path: PathLike | None = None,
        mirror: str | None = None,
        verify: bool = True,
    ) -> None:
        self._config = config = config or DownloadConfig()
        if files.is_url(download_dir):
            download_dir = files.join(files.cache_folder(), "downloads")
        self._root = _local(download_dir)
        self._extracted = _local(extract_dir or config.extract_dir or self._root / "extracted")
        manual_dir = manual_dir or config.manual_dir
        self._manual = _local(manual_dir or self._root / "manual")
        if manual_dir and not self._manual.is_dir():
            raise FileNotFoundError(f"The manual folder {self._manual} does not exist.")
        if mirror and not mirror.lower().startswith(("http://", "https://")):
            raise ValueError(
                "A mirror's URL starts with http:// or https://. "
                "For files in a local folder, use --manual-dir (manual_dir=)."
            )
        self._instructions = manual_dir_instructions
        self._dataset_name = dataset_name
        self._mirror = mirror
        self._verify = verify and not config.register_checksums
        self._checksums_path = path = Path(checksums_path) if checksums_path else None
        self._known = read_checksums(path) if path and path.exists() else {}
        self._downloaded: dict[str, Path] = {}

    @property
    def download_dir(self) -> Path:
        """The folder that caches the downloads."""
        return self._root

    @property
    def manual_dir(self) -> Path:
        """The folder of the files that the user has supplied by hand."""
        if not any(self._manual.glob("*")):
            raise FileNotFoundError(
                f"Files for {self._dataset_name} must be supplied by hand, and {self._manual} has "
                "none. Put them there, or name their folder with --manual-dir (manual_dir=).\n"
                f"{self._instructions or ''}".strip()
            )
        return self._manual

    @property
    def register_checksums(self) -> bool:
        """Whether checksums are being recorded and not checked."""
        return self._config.register_checksums

    @property
    def downloaded_size(self) -> int:
        """The bytes of all files that were asked for, cached ones included."""
        return sum(path.stat().st_size for path in self._downloaded.values())

    def download(self, url_or_urls: Any) -> Any:
        """The local path of each URL."""
        urls = [_url(item) for item in nest.flatten(url_or_urls)]
        # On a cluster, this object also reaches machines that do not have the files yet.
        missing = [
            url
            for url in dict.fromkeys(urls)
            if url not in self._downloaded or not self._downloaded[url].exists()
        ]
        self._downloaded.update(zip(missing, self._in_parallel(self._obtain, missing)))
        if self.register_checksums:
            self._register(missing)
        return nest.pack_sequence_as(url_or_urls, [self._downloaded[url] for url in urls])

    def extract(self, path_or_paths: Any) -> Any:
        """The folder or file that each archive unpacks to. Other files are given back."""
        paths = self._in_parallel(self._extract, nest.flatten(path_or_paths))
        return nest.pack_sequence_as(path_or_paths, paths)

    def download_and_extract(self, url_or_urls: Any) -> Any:
        """`extract(download(url_or_urls))`."""
        items = nest.flatten(url_or_urls)
        archives = [
            Resource(path=path, extract_method=getattr(item, "extract_method", None))
            for item, path in zip(items, self.download(items))
        ]
        return nest.pack_sequence_as(url_or_urls, self.extract(archives))

    def iter_archive(self, resource: PathLike | Resource) -> Members:
        """Yields the name and the open file of each member of an archive, without unpacking it."""
        return iter_archive(*_archive(resource))

    def _obtain(self, url: str) -> Path:
        known = self._known.get(url) or self._known.get(without_credentials(url))
        if not known and self._verify and self._config.force_checksums_validation:
            raise DownloadError(
                f"{self._dataset_name} records no checksum for {without_credentials(url)}. "
                "Prepare it once with DownloadConfig(register_checksums=True)."
            )
        expected = known.checksum if known and self._verify else None
        recorded_name = file_name(known.name) if known and known.name else ""
        # A URL with a query ends in the name of a script, not of the file.
        name = recorded_name if recorded_name and "?" in url else base_name(url)
        for path in (self._manual / name, self._manual / (recorded_name or name)):
            if path.is_file():
                if expected:
                    check(path, f"{path}, which stands for {without_credentials(url)},", expected)
                return path
        try:
            return cached_download(
                self._root,
                on_mirror(self._mirror, name) if self._mirror else url,
                name=recorded_name,
                expected=expected,
                verify_ssl=self._config.verify_ssl,
                again=self._config.download_mode is GenerateMode.FORCE_REDOWNLOAD,
            )
        except DownloadError as error:
            raise type(error)(
                f"{error}\nTo supply the file by hand, save it as {self._manual / name}, "
                "or name its folder with --manual-dir (manual_dir=)."
            ) from None

    def _extract(self, item: PathLike | Resource) -> Path:
        path, method = _archive(item)
        if method is ExtractMethod.NO_EXTRACT:
            return path
        return cached_extraction(self._extracted, path, method)

    def _register(self, urls: list[str]) -> None:
        if self._checksums_path is None:
            raise ValueError(f"{self._dataset_name} has no source file to keep checksums beside.")
        for url in urls:
            path = self._downloaded[url]
            self._known[without_credentials(url)] = KnownFile(Checksum.of(path), path.name)
        write_checksums(self._checksums_path, self._known)

    def _in_parallel(self, function: Callable[[Any], Path], items: list[Any]) -> list[Path]:
        if len(items) < 2:
            return [function(item) for item in items]
        threads = self._config.override_max_simultaneous_downloads or _SIMULTANEOUS_DOWNLOADS
        # This pool's threads are daemons, so Ctrl-C does not wait for a slow server.
        with pool.ThreadPool(min(threads, len(items))) as workers:
            return workers.map(function, items, chunksize=1)


def _local(path: PathLike) -> Path:
    return Path(files.location(path)).expanduser().absolute()


def _url(item: object) -> str:
    url = item.url if isinstance(item, Resource) else item
    if not isinstance(url, str):
        raise TypeError(f"A download is named by a URL or by Resource(url=...): got {type(url)}")
    return url


def _archive(item: PathLike | Resource) -> tuple[Path, ExtractMethod]:
    resource = item if isinstance(item, Resource) else Resource(path=item)
    if resource.path is None:
        raise ValueError("This Resource has no path. Use download_and_extract for a URL.")
    path = Path(resource.path)
    return path, resource.extract_method or method_for(path.name)
