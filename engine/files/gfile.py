"""`tf.io.gfile`: files on the disk or in an object store, with TensorFlow's errors."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple, Self

from ..errors import AlreadyExistsError, OpError
from . import locations, operations
from .locations import Location, is_url, join, location, redact
from .operations import op_errors

__all__ = [
    "GFile",
    "copy",
    "exists",
    "glob",
    "isdir",
    "join",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "stat",
    "walk",
]

exists = op_errors()(operations.exists)
isdir = op_errors()(operations.isdir)
listdir = op_errors()(operations.listdir)
makedirs = op_errors()(operations.makedirs)


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


class GFile:
    """A file that opens on first use. Text is UTF-8, and line ends are left as they are."""

    def __init__(self, name: Location, mode: str = "r") -> None:
        if mode.replace("b", "") not in ("r", "w", "a", "r+", "w+", "a+"):
            raise ValueError(f"mode must be r, w, a, r+, w+ or a+, with b for bytes: got {mode!r}")
        self.name = location(name)
        self.mode = mode
        self._opened: IO[bytes] | None = None

    @property
    def _file(self) -> IO[bytes]:
        if self._opened is None:
            with op_errors():
                self._opened = operations.open(self.name, self.mode.replace("b", "") + "b")
        return self._opened

    def _decoded(self, content: bytes) -> Any:
        return content if "b" in self.mode else content.decode()

    def read(self, n: int = -1) -> Any:
        return self._decoded(self._file.read(n))

    def readline(self) -> Any:
        return self._decoded(self._file.readline())

    def readlines(self) -> list[Any]:
        return list(self)

    @op_errors()
    def write(self, file_content: str | bytes) -> int:
        self._file.write(file_content.encode() if isinstance(file_content, str) else file_content)
        return len(file_content)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._file.tell()

    def size(self) -> int:
        self.flush()
        return stat(self.name).length

    @op_errors()
    def flush(self) -> None:
        if self._opened is not None:
            self._opened.flush()

    @op_errors()
    def close(self) -> None:
        if self._opened is not None:
            self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if line := self.readline():
            return line
        raise StopIteration


def _refuse_existing(target: Location, overwrite: bool) -> None:
    if not overwrite and exists(target):
        raise AlreadyExistsError(f"{redact(target)} exists. Pass overwrite=True to replace it.")


@op_errors()
def copy(src: Location, dst: Location, overwrite: bool = False) -> None:
    """Copies a file."""
    _refuse_existing(dst, overwrite)
    if locations.absolute(src) != locations.absolute(dst):
        operations.copy(src, dst)


@op_errors()
def rename(src: Location, dst: Location, overwrite: bool = False) -> None:
    """Moves a file or a folder."""
    _refuse_existing(dst, overwrite)
    if locations.absolute(src) != locations.absolute(dst):
        operations.rename(src, dst)


@op_errors()
def glob(pattern: Location | Iterable[Location]) -> list[str]:
    """The files that match a pattern, or each of several."""
    patterns = [pattern] if isinstance(pattern, str | bytes | os.PathLike) else pattern
    return [found for each in patterns for found in operations.glob(each)]


@op_errors()
def mkdir(path: Location) -> None:
    """Makes one folder, unless it is there. Its parent must exist."""
    if not is_url(path) and not isdir(path):
        os.mkdir(location(path))


@op_errors()
def remove(path: Location) -> None:
    """Deletes a file."""
    operations.remove(path)


@op_errors()
def rmtree(path: Location) -> None:
    """Deletes a folder with all that it holds."""
    (operations.rmtree if isdir(path) else operations.remove)(path)


@op_errors()
def stat(path: Location) -> FileStatistics:
    """A file's `length`, `mtime_nsec` and `is_directory`."""
    found = operations.status(path)
    return FileStatistics(found.size, found.modified_ns, found.is_directory)


def walk(
    top: Location, topdown: bool = True, onerror: Callable[[OpError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yields `(folder, subfolders, files)` for a whole tree, as `os.walk` does."""
    try:
        names = listdir(top)
    except OpError as error:
        if onerror is not None:
            onerror(error)
        return
    is_folder = {name: isdir(join(top, name)) for name in names}
    folders = [name for name in names if is_folder[name]]
    here = location(top), folders, [name for name in names if not is_folder[name]]
    if topdown:
        yield here
    for name in folders:
        yield from walk(join(top, name), topdown, onerror)
    if not topdown:
        yield here
