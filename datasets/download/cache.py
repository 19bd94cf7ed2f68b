"""The folder of downloads and unpacked archives. A name appears in it only once it is whole."""

import codecs
import hashlib
import shutil
from pathlib import Path

from ..disk import locked, sync, sync_tree
from .archives import ExtractMethod, unpack
from .checksums import Checksum
from .errors import DownloadError, ExtractError, NonMatchingChecksumError
from .transfer import Transfer, fetch
from .urls import base_name, file_name, without_credentials


def cached_download(
    root: Path, url: str, *, name: str, expected: Checksum | None, verify_ssl: bool, again: bool
) -> Path:
    """The file at `url`, fetched unless it is there. An empty `name` lets the server name it."""
    folder = root / (expected.sha256[:32] if expected else _digest(url))
    if not again and (path := _only_file(folder, expected)):
        return path
    with locked(folder):
        if not again and (path := _only_file(folder, expected)):
            return path
        work = folder.with_suffix(".partial")
        work.mkdir(exist_ok=True)
        while True:
            transfer = fetch(url, work / "body", verify_ssl=verify_ssl, checked=bool(expected))
            path = folder / file_name(name or transfer.name or base_name(url))
            try:
                content = _accept(work / "body", url, path.name, expected, transfer)
                break
            except (DownloadError, ExtractError):
                (work / "body").unlink()
                if not transfer.resumed:  # Else the file may have changed between the pieces.
                    shutil.rmtree(work)
                    raise
        sync(content)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        content.rename(path)
        shutil.rmtree(work)
        return path


def cached_extraction(root: Path, archive: Path, method: ExtractMethod) -> Path:
    """What `archive` unpacks to. An archive that has changed is unpacked anew."""
    status = archive.stat()
    identity = _digest(f"{archive.resolve()} {status.st_size} {status.st_mtime_ns} {method.name}")
    target = root / f"{identity}-{archive.stem}"
    if target.exists():
        return target
    with locked(root / identity):
        if not target.exists():
            work = root / f"{identity}.partial"
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir()
            try:
                unpack(archive, method, work / "content")
                sync_tree(work / "content")  # Else a power cut could leave empty photos.
                (work / "content").rename(target)
            finally:
                shutil.rmtree(work, ignore_errors=True)
    return target


def check(path: Path, source: str, expected: Checksum) -> None:
    if (actual := Checksum.of(path)) != expected:
        raise NonMatchingChecksumError(
            f"The checksum of {source} is wrong.\n"
            f"  expected {expected}\n  got      {actual}\n"
            "If the file is damaged, get it again, or from elsewhere with --mirror. "
            "If it was changed on purpose, pass --no-verify (verify=False)."
        )


def _accept(body: Path, url: str, name: str, expected: Checksum | None, transfer: Transfer) -> Path:
    """The file that was meant, once it has passed its checks."""
    if expected and Checksum.of(body) == expected:
        return body
    decoded = body
    if transfer.gzipped and _is_gzip(body):
        unpack(body, ExtractMethod.GZIP, decoded := body.with_name("decoded"))
    if expected and Checksum.of(decoded) == expected:
        return decoded
    if _is_web_page(decoded, transfer) and not name.lower().endswith((".html", ".htm")):
        raise DownloadError(
            f"{without_credentials(url)} sent a web page in place of {name}. "
            "The site may want a login or a confirmation."
        )
    # Some servers say `Content-Encoding: gzip` of a `.gz` file that they send untouched.
    untouched = name.lower().endswith((".gz", ".tgz")) and not _is_gzip(decoded)
    content = body if untouched else decoded
    if expected:
        check(content, without_credentials(url), expected)
    return content


def _is_web_page(path: Path, transfer: Transfer) -> bool:
    openings = (b"<",) if transfer.html else (b"<!doctype html", b"<html")
    return _head(path).removeprefix(codecs.BOM_UTF8).lstrip().lower().startswith(openings)


def _is_gzip(path: Path) -> bool:
    return _head(path).startswith(b"\x1f\x8b")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1024)


def _only_file(folder: Path, expected: Checksum | None) -> Path | None:
    files = folder.glob("[!.]*")
    return next((f for f in files if not expected or f.stat().st_size == expected.size), None)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
