"""The folder of downloads and unpacked archives. A name appears in it only once it is whole."""

import codecs
import hashlib
import os
import shutil
from collections.abc import Collection
from pathlib import Path

from ...engine import files
from ..disk import locked, sync, sync_tree
from .archives import ExtractMethod, method_for, unpack
from .checksums import Checksum
from .content_coding import decoded, head_of, is_gzip
from .errors import DownloadError, NonMatchingChecksumError
from .transfer import Transfer, fetch, revision
from .urls import base_name, file_name, is_http, without_credentials

BODY = "body"
WANTED = "wanted-"


def wanted_by(version: str) -> str:
    """The name of the empty file that says which version an unfinished download is for."""
    return WANTED + _digest(files.absolute(version))


def personal_root() -> Path:
    return Path(files.cache_folder(), "downloads").absolute()


def cached_download(
    root: Path,
    url: str,
    *,
    name: str,
    expected: Checksum | None,
    verify_ssl: bool,
    again: bool,
    version: str | None,
) -> Path:
    """The file at `url`, fetched unless it is there. An empty `name` lets the server name it."""
    key = expected.sha256[:32] if expected else _digest(url + revision(url))
    folder = _writable(root, key, f"{key}.partial") / key
    if not again and (path := _only_file(folder, expected) or _only_file(root / key, expected)):
        return path
    with locked(folder):
        if not again and (path := _only_file(folder, expected)):
            return path
        work = folder.with_suffix(".partial")
        work.mkdir(exist_ok=True)
        if version:
            (work / wanted_by(version)).touch()
        while True:
            transfer = fetch(url, work / BODY, verify_ssl=verify_ssl, checked=bool(expected))
            asked = file_name(name or transfer.name or base_name(url))
            try:
                content = _accept(work / BODY, url, asked, expected, transfer)
                break
            except DownloadError:
                (work / BODY).unlink()
                if not transfer.resumed:  # Else the file may have changed between the pieces.
                    shutil.rmtree(work)
                    raise
        path = folder / (asked if name or transfer.name else _after_redirect(asked, transfer))
        sync(content)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        content.rename(path)
        shutil.rmtree(work)
        return path


def cached_extraction(root: Path, archive: Path, method: ExtractMethod) -> Path:
    """What `archive` unpacks to. An archive that has changed is unpacked anew."""
    status = files.status(archive)
    identity = _digest(f"{archive.resolve()} {status.size} {status.revision} {method.name}")
    name = f"{identity}-{archive.stem}"
    if os.access(root / name, os.R_OK):
        return root / name
    root = _writable(root, name, f"{identity}.partial")
    target = root / name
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


def check(path: Path, source: str, expected: Collection[Checksum]) -> None:
    """Refuses a file that has none of the `expected` checksums, if there are any."""
    if expected and (actual := Checksum.of(path)) not in expected:
        raise NonMatchingChecksumError(
            f"The checksum of {source} is wrong.\n"
            + "".join(f"  expected {each}\n" for each in sorted(expected)[:3])
            + f"  got      {actual}\n"
            "If the file is damaged, get it again, or from elsewhere with --mirror. If it was "
            "changed on purpose, pass --no-verify (verify=False), or --register-checksums."
        )


def _accept(body: Path, url: str, name: str, expected: Checksum | None, transfer: Transfer) -> Path:
    """The file that was meant, once it has passed its checks."""
    if expected and Checksum.of(body) == expected:
        return body
    source = without_credentials(url)
    content = decoded(body, transfer.codings, source, name)
    if expected and Checksum.of(content) == expected:
        return content
    if _is_web_page(content, transfer) and not name.lower().endswith((".html", ".htm")):
        raise DownloadError(
            f"{source} sent a web page in place of {name}. "
            "The site may want a login or a confirmation."
        )
    # Some servers say `Content-Encoding: gzip` of a `.gz` file that they send untouched.
    is_named_gzip = _after_redirect(name, transfer).lower().endswith((".gz", ".tgz"))
    if is_named_gzip and is_gzip(body) and not is_gzip(content):
        content = body
    check(content, source, [expected] if expected else [])
    return content


def _after_redirect(asked: str, transfer: Transfer) -> str:
    """The name in the last URL, unless it says less of the file's kind, as a CDN's may."""
    final = base_name(transfer.url)
    is_archive = method_for(final) is not ExtractMethod.NO_EXTRACT
    return final if is_archive or not Path(asked).suffix else asked


def _is_web_page(path: Path, transfer: Transfer) -> bool:
    openings = (b"<",) if transfer.html else (b"<!doctype html", b"<html")
    is_page = head_of(path).removeprefix(codecs.BOM_UTF8).lstrip().lower().startswith(openings)
    return is_page and is_http(transfer.url)


def _writable(root: Path, *names: str) -> Path:
    """`root`, or the user's own cache where another user owns it or one of `names` in it."""
    nearest = next(filter(os.path.exists, (root, *root.parents)))
    needed = filter(os.path.exists, (nearest, *(root / name for name in names)))
    return root if all(os.access(path, os.W_OK) for path in needed) else personal_root()


def _only_file(folder: Path, expected: Checksum | None) -> Path | None:
    found = folder.glob("[!.]*") if os.access(folder, os.R_OK) else ()
    return next((f for f in found if not expected or f.stat().st_size == expected.size), None)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
