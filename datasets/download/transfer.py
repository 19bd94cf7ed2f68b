"""Fetches one URL into one file, through dropped connections, busy servers and restarts."""

import contextlib
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ...engine import files
from ...engine.util.lazy import lazy_import
from ...engine.util.limits import UNPACKED_BYTES
from ..progress import progress
from . import drive
from .errors import DownloadError
from .urls import base_name, is_http, location_of, without_credentials

email_message = lazy_import("email.message")
requests = lazy_import("requests")
urllib3 = lazy_import("urllib3")

PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0)  # Seconds between tries that gain no bytes.
_LONGEST_PAUSE = 120
_TIMEOUT = (15, 60)  # Seconds to connect, and between bytes.


class Transfer(NamedTuple):
    """What the server said of the bytes that it sent."""

    url: str
    """Where they came from, after any redirects."""
    name: str | None = None
    codings: str = ""
    html: bool = False
    resumed: bool = False


class _TryAgain(Exception):
    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


def fetch(url: str, path: Path, *, verify_ssl: bool, checked: bool) -> Transfer:
    """Completes `path` with the body of `url`, exactly as it is sent.

    Bytes already there are kept if the server's validator shows that the file has not changed.
    Without a validator they are kept only if the result will be `checked` against a checksum.
    """
    if not is_http(url):
        return _copy(url, path)
    failures, furthest = 0, _size(path)
    while True:
        try:
            return _request(url, path, verify_ssl, checked)
        except _TryAgain as trouble:
            if _size(path) > furthest:
                failures, furthest = 0, _size(path)
            if failures == len(PAUSES):
                raise _failure(url, f"{trouble}, after {failures + 1} tries") from None
            time.sleep(max(PAUSES[failures], min(trouble.pause, _LONGEST_PAUSE)))
            failures += 1


def revision(url: str) -> str:
    """What changes with a file on a disk or in a store. A web server is not asked."""
    if is_http(url):
        return ""
    with _failing_as_download(url):
        status = files.status(location_of(url))
    return f" {status.size} {status.revision}"


def _copy(url: str, path: Path) -> Transfer:
    with _failing_as_download(url):
        UNPACKED_BYTES.check(
            f"The download {without_credentials(url)}", files.seekable_status(location_of(url)).size
        )
        files.copy(location_of(url), path)
    return Transfer(url)


@contextlib.contextmanager
def _failing_as_download(url: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise _failure(url, getattr(error, "strerror", None) or files.redact(str(error))) from None


def _request(url: str, path: Path, verify_ssl: bool, checked: bool) -> Transfer:
    validator_path = path.with_suffix(".validator")
    validator = validator_path.read_text("utf-8") if validator_path.exists() else ""
    start = _size(path) if validator or checked else 0
    headers = {"Accept-Encoding": "identity"}
    if start:
        headers |= {"Range": f"bytes={start}-"} | ({"If-Range": validator} if validator else {})
    try:
        with requests.Session() as session, _get(session, url, headers, verify_ssl) as response:
            if response.status_code == 200:
                start = 0
                path.write_bytes(b"")  # First, so that old bytes never have the new validator.
                validator_path.write_text(_validator(response), "utf-8")
            elif not _continues(response, start, validator):
                _refuse(url, response, path)
            _receive(url, response, path, start)
            return _describe(response, resumed=start > 0)
    # The libraries' own messages quote the URL with its credentials.
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        if isinstance(error, (ValueError, requests.exceptions.SSLError, requests.TooManyRedirects)):
            raise _failure(url, _root_cause(error)) from None
        raise _TryAgain(_root_cause(error)) from None


def _get(session: Any, url: str, headers: dict[str, str], verify_ssl: bool) -> Any:
    options = {"headers": headers, "stream": True, "timeout": _TIMEOUT, "verify": verify_ssl}
    response = session.get(url, **options)
    if not drive.may_ask(url, response):
        return response
    with response:
        confirmed = drive.confirmed_url(response)
    return session.get(confirmed or url, **options)


def _continues(response: Any, start: int, validator: str) -> bool:
    return (
        response.status_code == 206
        and response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
        and _validator(response) in ("", validator)
    )


def _refuse(url: str, response: Any, path: Path) -> None:
    status = response.status_code
    reason = f"the server answered {status} {response.reason}"
    if status in (206, 416):  # What is here is no beginning of what is there.
        path.unlink(missing_ok=True)
        raise _TryAgain(reason)
    if status in (408, 429) or status >= 500:
        raise _TryAgain(reason, _pause_asked(response))
    raise _failure(url, reason)


def _pause_asked(response: Any) -> float:
    """The seconds that `Retry-After` gives, as a number or as a date."""
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0


def _receive(url: str, response: Any, path: Path, size: int) -> None:
    whole = re.search(r"/(\d+)$", response.headers.get("Content-Range", ""))
    total = int(whole[1]) if whole else response.raw.length_remaining
    thing = f"The download {without_credentials(url)}"
    UNPACKED_BYTES.check(thing, total or 0)
    with (
        path.open("ab") as file,
        progress(base_name(url), total=total, unit="bytes", initial=size) as bar,
    ):
        for block in response.raw.stream(1 << 16, decode_content=False):
            size += file.write(block)
            UNPACKED_BYTES.check(thing, size)
            bar.update(len(block))
    if total and size < total:
        raise _TryAgain(f"only {size:,} of {total:,} bytes came")


def _describe(response: Any, *, resumed: bool) -> Transfer:
    headers = email_message.Message()
    for name in ("Content-Disposition", "Content-Type"):
        headers[name] = response.headers.get(name, "")
    return Transfer(
        url=response.url,
        name=headers.get_filename(),
        codings=response.headers.get("Content-Encoding", ""),
        html=headers.get_content_type() == "text/html",
        resumed=resumed,
    )


def _validator(response: Any) -> str:
    tag = response.headers.get("ETag", "")
    return tag if tag.startswith('"') else response.headers.get("Last-Modified", "")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or type(error).__name__


def _failure(url: str, reason: str) -> DownloadError:
    return DownloadError(f"Could not download {without_credentials(url)}: {reason}.")
