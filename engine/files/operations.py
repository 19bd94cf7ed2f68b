"""Operations on files: local ones through the standard library, URLs through fsspec."""

import builtins
import contextlib
import errno
import glob as local_glob
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, NamedTuple, TypeVar

from .. import errors
from ..util.lazy import lazy_import
from . import patterns, web
from .locations import Location, is_url, join, location, redact

fsspec = lazy_import("fsspec", extra="stores")
platformdirs = lazy_import("platformdirs")
shutil = lazy_import("shutil")
tempfile = lazy_import("tempfile")

_T = TypeVar("_T")

_UNKNOWN_SIZE = -1
_RETRY_DELAYS = (0.1, 0.4, 1.6)
_FINAL_ERRORS = {
    FileNotFoundError: (errno.ENOENT, errors.NotFoundError),
    FileExistsError: (errno.EEXIST, errors.AlreadyExistsError),
    PermissionError: (errno.EACCES, errors.PermissionDeniedError),
    IsADirectoryError: (errno.EISDIR, errors.FailedPreconditionError),
    NotADirectoryError: (errno.ENOTDIR, errors.FailedPreconditionError),
}


class Status(NamedTuple):
    size: int
    """-1 where a web server does not say."""
    is_directory: bool
    modified_ns: int
    revision: str
    """Changes whenever the content does."""


def as_op_error(error: OSError) -> errors.OpError:
    """TensorFlow's error for one of the system's."""
    if type(error) in _FINAL_ERRORS:
        kind = _FINAL_ERRORS[type(error)][1]
    elif isinstance(error, web.NoRangesError):
        kind = errors.FailedPreconditionError
    elif isinstance(error, ConnectionError):
        kind = errors.UnavailableError
    elif error.errno in (errno.ENOSPC, errno.EMFILE):
        kind = errors.ResourceExhaustedError
    else:
        kind = errors.UnknownError
    return kind(f"{error.filename}: {error.strerror}" if error.filename else str(error))


@contextlib.contextmanager
def op_errors() -> Iterator[None]:
    """Raises TensorFlow's errors in place of `OSError`. Also a decorator."""
    try:
        yield
    except OSError as error:
        raise as_op_error(error) from None


def _store(url: Location) -> tuple[Any, str]:
    try:
        # Listings are not cached, because other processes write to the store too.
        return fsspec.url_to_fs(location(url), use_listings_cache=False)
    except ValueError as error:
        raise ValueError(f"Cannot open {redact(url)}: {redact(str(error))}") from None


def _in_store(url: Location, request: Callable[[Any, str], _T]) -> _T:
    """Calls `request(filesystem, key)`, again after a failure that may pass."""
    store, key = _store(url)
    delays = iter(_RETRY_DELAYS)
    while True:
        try:
            return request(store, key)
        except web.NoRangesError:
            raise
        except Exception as error:  # Each store's library has error types of its own.
            for kind, (code, _) in _FINAL_ERRORS.items():
                if isinstance(error, kind):
                    raise kind(code, os.strerror(code), redact(url)) from None
            delay = next(delays, None)
            if delay is None:
                cause = f"{type(error).__name__}: {redact(str(error))}"
                raise ConnectionError(errno.EIO, cause, redact(url)) from None
            time.sleep(delay)


def _exact_reads(url: Location) -> dict[str, Any]:
    """Hugging Face's files would fetch megabytes beyond each range that is asked for."""
    return {"cache_type": "none"} if location(url).startswith("hf://") else {}


def _range_options(url: Location, store: Any) -> dict[str, Any]:
    return web.range_options(url, store) | _exact_reads(url)


def _announce(use: str, url: Location) -> None:
    """Raises an audit event, as Python itself does for local files. A file cache listens."""
    sys.audit(f"feedline.{use}", url)


def open(path: Location, mode: str = "rb", **text_options: Any) -> IO[Any]:
    """Like the built-in `open`, but binary unless told. An object appears when it is closed."""
    if is_url(path):
        _announce("read" if "r" in mode else "write", path)
        options = text_options | (_exact_reads(path) if mode == "rb" else {})
        return _in_store(path, lambda store, key: store.open(key, mode, **options))
    return builtins.open(location(path), mode, **text_options)


def read_bytes(path: Location) -> bytes:
    if is_url(path):
        _announce("read", path)
        return _in_store(path, lambda store, key: store.cat_file(key))
    with open(path) as file:
        return file.read()


def read_range(path: Location, start: int, end: int) -> bytes:
    """The bytes from `start` up to `end`; fewer where the file ends sooner."""

    def request(store: Any, key: str) -> bytes:
        try:
            return store.cat_file(key, start=start, end=end, **_range_options(path, store))
        except web.PastTheEndError:
            return b""
        except OSError:
            if not web.is_web(path) and start >= store.size(key):  # Stores refuse such a range.
                return b""
            raise

    if is_url(path):
        _announce("read", path)
        return _in_store(path, request) if start < end else b""
    with builtins.open(location(path), "rb") as file:
        end = min(end, os.fstat(file.fileno()).st_size)
        file.seek(min(start, end))
        return file.read(max(end - start, 0))


def read_ranges(ranges: Sequence[tuple[Location, int, int]]) -> list[bytes]:
    """`read_range` for each `(path, start, end)`. A store gets its requests in parallel."""
    by_store: dict[Any, list[tuple[int, str, int, int]]] = {}
    for index, (path, start, end) in enumerate(ranges):
        if is_url(path):
            store, key = _store(path)
            by_store.setdefault(store, []).append((index, key, start, end))
    replies: dict[int, Any] = {}
    for store, requests in by_store.items():
        indices, *columns = map(list, zip(*requests))
        options = _range_options(ranges[indices[0]][0], store)
        with contextlib.suppress(Exception):  # What fails here is asked for again, alone.
            replies.update(zip(indices, store.cat_ranges(*columns, on_error="return", **options)))
    return [
        reply if isinstance(reply := replies.get(index), bytes) else read_range(*each)
        for index, each in enumerate(ranges)
    ]


def read_blocks(path: Location) -> Iterator[bytes]:
    """A file from end to end. Neither it nor a connection is open while the consumer waits."""
    done, step = 0, block_size(path)
    try:
        size = seekable_status(path).size
        while done < size:
            if not (block := read_range(path, done, min(done + step, size))):
                raise EOFError("the file shrank while it was being read")
            done += len(block)
            yield block
    except web.NoRangesError:
        with tempfile.TemporaryFile() as copy:

            def request(store: Any, key: str) -> None:
                copy.seek(0)
                copy.truncate()
                store.get_file(key, copy)

            _in_store(path, request)
            copy.seek(done)
            while block := copy.read(step):
                yield block


def write_bytes(path: Location, content: bytes) -> None:
    if is_url(path):
        _announce("write", path)
        _in_store(path, lambda store, key: store.pipe_file(key, content))
        return
    with open(path, "wb") as file:
        file.write(content)


def publish_bytes(path: Location, content: bytes) -> None:
    """Writes so that readers see the old content or the new, never a part."""
    if is_url(path):
        write_bytes(path, content)
        return
    draft = f"{location(path)}.{os.urandom(4).hex()}.tmp"
    try:
        write_bytes(draft, content)
        os.replace(draft, location(path))
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(draft)


def status(path: Location) -> Status:
    if not is_url(path):
        found = os.stat(location(path))
        revision = f"{found.st_ino} {found.st_mtime_ns} {found.st_ctime_ns}"
        return Status(found.st_size, stat.S_ISDIR(found.st_mode), found.st_mtime_ns, revision)
    info = _in_store(path, lambda store, key: store.info(key))
    if web.is_web(path):
        return Status(_size_on_web(path, info["size"]), False, 0, web.revision(path, info))
    moment = info.get("LastModified") or info.get("mtime") or info.get("created") or 0
    seconds = moment.timestamp() if hasattr(moment, "timestamp") else moment
    revision = f"{info.get('ETag') or info.get('etag')} {moment}"
    return Status(info["size"] or 0, info["type"] == "directory", int(seconds * 1e9), revision)


def has_changed(path: Location, before: Status) -> bool:
    now = status(path)
    if not is_url(path):  # A new link or mode changes the revision too.
        now = now._replace(revision=before.revision)
    return now != before


def _size_on_web(url: Location, stated: int | None) -> int:
    if stated == 0:  # Some servers say so of every file, in their answer to HEAD.
        with contextlib.suppress(web.NoRangesError):
            if not read_range(url, 0, 1):
                return 0
    return stated or _UNKNOWN_SIZE


def seekable_status(path: Location) -> Status:
    """`status`, of a file that can be read by range. A pipe would pass for an empty one."""
    _announce("read", path)  # Native code may be the one to read it.
    found = status(path)
    if found.is_directory:
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), redact(path))
    if found.size == _UNKNOWN_SIZE:
        raise web.NoRangesError(path, "states no length")
    if not (is_url(path) or os.path.isfile(location(path))):
        raise OSError(errno.ESPIPE, "It is a pipe or a device, not a file", location(path))
    return found


def block_size(path: Location) -> int:
    """How many bytes to ask for at once when a file is read from end to end."""
    return 2**23 if is_url(path) else 2**18


def size(path: Location) -> int:
    return status(path).size


def exists(path: Location) -> bool:
    """Whether a file or folder is there."""
    if is_url(path):
        return _in_store(path, lambda store, key: store.exists(key))
    return os.path.exists(location(path))


def isdir(path: Location) -> bool:
    """Whether a folder is there. In a store, a folder exists while it holds an object."""
    if is_url(path):
        return _in_store(path, lambda store, key: store.isdir(key))
    return os.path.isdir(location(path))


def listdir(path: Location) -> list[str]:
    """The names in a folder, sorted."""
    if not is_url(path):
        return sorted(os.listdir(location(path)))

    def request(store: Any, key: str) -> set[str]:
        return {entry.rstrip("/") for entry in store.ls(key, detail=False)} - {key.rstrip("/")}

    _announce("list", path)
    return sorted(entry.rpartition("/")[2] for entry in _in_store(path, request))


def objects_under(url: Location) -> list[str]:
    """The URLs of the files in a store's folder, at any depth."""

    def request(store: Any, key: str) -> list[str]:
        # S3's consoles mark a folder with an empty object, whose name ends in a slash.
        keys = [found for found in store.find(key) if not found.endswith("/")]
        return _as_urls(location(url), store, key, keys)

    _announce("list", url)
    return _in_store(url, request)


def _as_urls(url: str, store: Any, key: str, keys: list[str]) -> list[str]:
    """`keys`, spelled as `url` spells `key`."""
    if not url.rstrip("/").endswith(key):
        return list(map(store.unstrip_protocol, keys))
    root = url.rstrip("/").removesuffix(key)  # Keeps the host and the credentials.
    return [root + found for found in keys]


def glob(pattern: Location) -> list[str]:
    """The locations that match, sorted. As in TensorFlow, `*` matches a leading dot too."""
    text = location(pattern)

    def on_disk(wider: str) -> Iterator[str]:
        found = local_glob.iglob(wider, include_hidden=True)
        return (path.replace(os.sep, "/") for path in found)

    def request(store: Any, key: str) -> list[str]:
        return _as_urls(text, store, key, patterns.matching(key, store.glob))

    if web.is_web(text) and "?" in text:  # It starts a query.
        return [text] if exists(text) else []
    if is_url(text):
        _announce("glob", text)
        return sorted(_in_store(text, request))
    matches = patterns.matching(text.replace(os.sep, "/"), on_disk)
    return sorted(path.replace("/", os.sep) for path in matches)


def makedirs(path: Location) -> None:
    """Makes a folder and its parents, unless it is there. A store needs no folders."""
    if not is_url(path):
        os.makedirs(location(path) or ".", exist_ok=True)


def remove(path: Location) -> None:
    if is_url(path):
        status(path)  # A store does not mind deleting what is not there.
        _in_store(path, lambda store, key: store.rm_file(key))
    else:
        os.remove(location(path))


def rmtree(path: Location) -> None:
    if not is_url(path):
        shutil.rmtree(location(path))
        return
    # `rm` would take the name for a pattern.
    for name in listdir(path):
        with contextlib.suppress(FileNotFoundError):  # An empty folder may linger in a listing.
            (rmtree if isdir(join(path, name)) else remove)(join(path, name))


def copy(source: Location, target: Location) -> None:
    """Copies one file, also between the disk and a store. Within a store, the server does it."""
    if is_url(source) and is_url(target) and _store(source)[0] is _store(target)[0]:
        _in_store(source, lambda store, key: store.cp_file(key, _store(target)[1]))
        return
    with open(source) as reader, open(target, "wb") as writer:
        shutil.copyfileobj(reader, writer, 2**22)


def rename(source: Location, target: Location) -> None:
    """Moves a file or folder. That is one step on a disk; a store copies, then removes."""
    if not (is_url(source) or is_url(target)):
        os.replace(location(source), location(target))
    elif isdir(source):
        makedirs(target)
        for name in listdir(source):
            rename(join(source, name), join(target, name))
        with contextlib.suppress(FileNotFoundError):
            rmtree(source)
    else:
        copy(source, target)
        remove(source)


def cache_folder() -> str:
    """Where Feedline keeps what it can rebuild. It may not exist yet."""
    return os.environ.get("FEEDLINE_CACHE_DIR") or platformdirs.user_cache_dir("feedline")
