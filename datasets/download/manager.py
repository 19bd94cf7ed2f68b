"""What a builder's `_split_generators` gets: its way to the source files."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...engine import files, nest
from ...engine.util.lazy import lazy_import
from .archives import ExtractMethod, iter_archive, method_for
from .cache import cached_download, cached_extraction, check, personal_root
from .checksums import Checksum, KnownFiles
from .config import DownloadConfig, GenerateMode
from .errors import DownloadError, NonMatchingChecksumError
from .members import Members
from .stand_ins import StandInNames
from .urls import is_http, on_mirror, without_credentials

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
    of its download, and a `mirror` replaces every URL but for its base name. Downloads that share
    a base name go by as much more of their URLs as tells them apart, such as `train/data.csv`.
    The default manual folder is common to all datasets, so it serves only recorded checksums.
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
        version_dir: str | None = None,
    ) -> None:
        self._config = config = config or DownloadConfig()
        self._root, self._extracted = cache_roots(download_dir, extract_dir or config.extract_dir)
        self._version_dir = version_dir
        manual_dir = manual_dir or config.manual_dir
        self._manual = _local(manual_dir or self._root / "manual")
        if manual_dir and not self._manual.is_dir():
            raise FileNotFoundError(f"The manual folder {self._manual} does not exist.")
        if mirror and not is_http(mirror):
            raise ValueError(
                "A mirror's URL starts with http:// or https://. "
                "For files in a local folder, use --manual-dir (manual_dir=)."
            )
        self._manual_was_named = bool(manual_dir)
        self._instructions = manual_dir_instructions
        self._dataset_name = dataset_name
        self._mirror = mirror
        self._verify = verify and not config.register_checksums
        self._known = KnownFiles(Path(checksums_path) if checksums_path else None)
        self._names = StandInNames()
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
        for url in missing:
            self._names.add(url, self._known.get(url))
        self._downloaded.update(zip(missing, self._in_parallel(self._obtain, missing)))
        if self.register_checksums:
            self._register(missing)
        return nest.pack_sequence_as(url_or_urls, [self._downloaded[url] for url in urls])

    def download_checksums(self, checksums_url: str) -> None:
        """Fetches a file in the form of `checksums.tsv`, and checks later downloads against it."""
        self._known.read(self.download(checksums_url))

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
        known = self._known.get(url)
        accepted = {known.checksum} if known else self._known.alike(url)
        if not self._verify:
            accepted = set()
        elif not accepted and self._config.force_checksums_validation:
            raise DownloadError(
                f"{self._dataset_name} records no checksum for {without_credentials(url)}. "
                "Prepare it once with DownloadConfig(register_checksums=True)."
            )
        if path := self._supplied(url, known.checksum if known else None, accepted):
            return path
        try:
            path = cached_download(
                self._root,
                self._on_mirror(self._mirror, url) if self._mirror else url,
                name=known.name if known else "",
                expected=known.checksum if known and accepted else None,
                verify_ssl=self._config.verify_ssl,
                again=self._config.download_mode is GenerateMode.FORCE_REDOWNLOAD,
                version=self._version_dir,
            )
            if not known:
                _check_or_remove(path, url, accepted)
        except DownloadError as error:
            raise type(error)(f"{error}{self._advice(url, bool(known and accepted))}") from None
        return path

    def _supplied(
        self, url: str, recorded: Checksum | None, accepted: set[Checksum]
    ) -> Path | None:
        """The file in the manual folder that stands for `url`."""
        own, shared = (
            [path for name in names if os.path.isfile(path := self._manual / name)]
            for names in (self._names.own(url), self._names.shared(url))
        )
        if recorded and (found := next(filter(recorded.fits, own + shared), None)):
            return found
        if not self._manual_was_named:
            return None
        if own:
            check(own[0], f"{own[0]}, which stands for {without_credentials(url)},", accepted)
            return own[0]
        if shared and not (recorded and accepted):
            raise DownloadError(
                f"{shared[0]} could stand for {without_credentials(url)} or for another download "
                f"of that name. Move it away.{self._advice(url, False)}"
            )
        return None

    def _on_mirror(self, mirror: str, url: str) -> str:
        if not (names := self._names.own(url)):
            raise DownloadError(
                f"A mirror cannot tell {without_credentials(url)} from another download, since "
                "their paths are the same. Leave out --mirror (mirror=)."
            )
        return on_mirror(mirror, names[0])

    def _advice(self, url: str, is_checked: bool) -> str:
        """How to supply a file by hand. Only its checksum lets it go by a name that is shared."""
        names = self._names.own(url) + (self._names.shared(url) if is_checked else [])
        if not names:
            return ""
        if not (is_checked or self._manual_was_named):
            return (
                f"\nTo supply the file by hand, save it as {names[0]} in a folder, "
                "and name that with --manual-dir (manual_dir=)."
            )
        path = self._manual / names[0]
        return (
            f"\nTo supply the file by hand, save it as {path}, "
            "or name its folder with --manual-dir (manual_dir=)."
            + (" The file that is there now has another checksum." if os.path.isfile(path) else "")
        )

    def _extract(self, item: PathLike | Resource) -> Path:
        path, method = _archive(item)
        if method is ExtractMethod.NO_EXTRACT:
            return path
        return cached_extraction(self._extracted, path, method)

    def _register(self, urls: list[str]) -> None:
        if self._known.path is None:
            raise ValueError(f"{self._dataset_name} has no source file to keep checksums beside.")
        self._known.record({url: self._downloaded[url] for url in urls})

    def _in_parallel(self, function: Callable[[Any], Path], items: list[Any]) -> list[Path]:
        if len(items) < 2:
            return [function(item) for item in items]
        threads = self._config.override_max_simultaneous_downloads or _SIMULTANEOUS_DOWNLOADS
        # This pool's threads are daemons, so Ctrl-C does not wait for a slow server.
        with pool.ThreadPool(min(threads, len(items))) as workers:
            return workers.map(function, items, chunksize=1)


def cache_roots(download_dir: PathLike, extract_dir: PathLike | None) -> tuple[Path, Path]:
    """The local folders of downloads and of unpacked archives."""
    root = _local(personal_root() if files.is_url(download_dir) else download_dir)
    return root, _local(extract_dir or root / "extracted")


def _check_or_remove(path: Path, url: str, accepted: set[Checksum]) -> None:
    try:
        check(path, without_credentials(url), accepted)
    except NonMatchingChecksumError:
        path.unlink(missing_ok=True)
        raise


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
