"""Makes a version appear whole or not at all, whenever its builder dies."""

import contextlib
import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from ...engine import files
from ...engine.lazy import lazy_import
from ..disk import exchange, locked, sync, sync_tree
from ..metadata.info import INFO_FILENAME

futures = lazy_import("concurrent.futures")
socket = lazy_import("socket")

_WORK = "incomplete.feedline-"  # TFDS passes over folders whose names start with `incomplete.`.
_SIMULTANEOUS_COPIES = 16


@contextlib.contextmanager
def new_version(folder: files.Location, *, overwrite: bool = False) -> Iterator[str | None]:
    """Gives a work folder, which becomes `folder` unless the block raises.

    Waits for any other process that is building it. Gives None if the version is then there.
    """
    version = _version_at(folder)
    with version.locked():
        version.recover()
        if version.is_whole() and not overwrite:
            yield None
            return
        work = version.begin(overwrite)
        try:
            yield work
        except BaseException as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                error.add_note(
                    f"{files.redact(version.folder)} was not built. Free some space, or choose "
                    "another data directory."
                )
            with contextlib.suppress(OSError):
                files.rmtree(work)
            raise
        version.publish(work, overwrite)


def remove_version(folder: files.Location) -> None:
    """Deletes a version. It stops being visible before its first shard goes."""
    version = _version_at(folder)
    with version.locked():
        version.recover()
        version.remove()


class _Version:
    def __init__(self, folder: str, prefix: str) -> None:
        self.folder = folder
        self._parent, self._name = files.dirname(folder), files.basename(folder)
        self._prefix = prefix

    def is_whole(self) -> bool:
        return files.exists(files.join(self.folder, INFO_FILENAME))

    def _beside(self, tag: str | None = None) -> str:
        return files.join(self._parent, f"{self._prefix}{tag or os.urandom(4).hex()}_{self._name}")

    def _leftovers(self) -> list[str]:
        """Whoever holds the lock knows that their makers are dead."""
        names = files.listdir(self._parent) if files.isdir(self._parent) else []
        return [
            files.join(self._parent, name)
            for name in names
            if name.startswith(self._prefix) and name.endswith(f"_{self._name}")
        ]


class _OnDisk(_Version):
    def __init__(self, folder: str) -> None:
        super().__init__(folder, _WORK)
        self._replaced = self._beside("replaced")

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(Path(self.folder))

    def recover(self) -> None:
        if os.path.exists(self._replaced) and not os.path.exists(self.folder):
            os.rename(self._replaced, self.folder)
        for leftover in self._leftovers():
            with contextlib.suppress(OSError):
                _delete(leftover)

    def begin(self, overwrite: bool) -> str:
        if not overwrite and os.path.exists(self.folder) and os.listdir(self.folder):
            raise FileExistsError(
                f"{self.folder} holds files but no {INFO_FILENAME}, so it is no prepared dataset. "
                "Move it away, or replace it with --overwrite (overwrite=True)."
            )
        os.mkdir(work := self._beside())
        return work

    def publish(self, work: str, overwrite: bool) -> None:
        try:
            sync_tree(Path(work))
            if not os.path.exists(self.folder):
                os.rename(work, self.folder)
            elif not exchange(work, self.folder):
                os.rename(self.folder, self._replaced)  # A death here is undone by `recover`.
                os.rename(work, self.folder)
            sync(Path(self._parent))
        finally:
            self.recover()

    def remove(self) -> None:
        os.rename(self.folder, doomed := self._beside())
        _delete(doomed)


class _InStore(_Version):
    """A store has no rename and no lock.

    The lock is a local file, so it covers one machine. Each machine has work folders of its own,
    and two that build at once publish the same examples under the same names.
    """

    def __init__(self, folder: str) -> None:
        name = hashlib.sha256(files.redact(folder).encode()).hexdigest()[:32]
        self._lock = Path(files.cache_folder(), "locks", name)
        machine = hashlib.sha256(f"{socket.gethostname()} {self._lock}".encode()).hexdigest()[:8]
        super().__init__(folder, f"{_WORK}{machine}-")

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return locked(self._lock)

    def recover(self) -> None:
        for leftover in self._leftovers():
            if files.exists(files.join(leftover, ".whole")):
                self._move_in(leftover, overwrite=False)
            else:
                _discard(leftover)

    def begin(self, overwrite: bool) -> str:
        return self._beside()

    def publish(self, work: str, overwrite: bool) -> None:
        files.write_bytes(files.join(work, ".whole"), b"")  # From here on, `recover` can finish.
        self._move_in(work, overwrite)

    def remove(self) -> None:
        files.remove(files.join(self.folder, INFO_FILENAME))
        _discard(self.folder)

    def _move_in(self, work: str, overwrite: bool) -> None:
        def copy(name: str) -> None:
            files.copy(files.join(work, name), files.join(self.folder, name))

        if overwrite and self.is_whole():
            files.remove(files.join(self.folder, INFO_FILENAME))
        if not self.is_whole():
            names = {name for name in files.listdir(work) if not name.startswith(".")} - {
                INFO_FILENAME
            }
            with futures.ThreadPoolExecutor(_SIMULTANEOUS_COPIES) as pool:
                list(pool.map(copy, names))
            for name in set(files.listdir(self.folder)) - names - {INFO_FILENAME}:
                files.remove(files.join(self.folder, name))
            copy(INFO_FILENAME)
        files.remove(files.join(work, ".whole"))
        _discard(work)


def _delete(folder: str) -> None:
    """Of a version that is a link, only the link goes."""
    if os.path.islink(folder):
        os.unlink(folder)
    else:
        shutil.rmtree(folder)


def _discard(folder: str) -> None:
    with contextlib.suppress(FileNotFoundError):  # Some stores go on listing an empty folder.
        files.rmtree(folder)


def _version_at(folder: files.Location) -> _OnDisk | _InStore:
    folder = files.absolute(folder).rstrip("/")
    return _InStore(folder) if files.is_url(folder) else _OnDisk(folder)
