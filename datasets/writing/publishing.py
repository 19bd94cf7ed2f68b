"""Makes a version appear whole or not at all, whenever its builder dies.

A folder on a disk that holds nothing but the dataset is swapped in one step. In a store, or beside
someone's other files, which are never moved, the version is replaced file by file: its
dataset_info.json goes first and comes last, and its manifest names its files at every moment.
"""

import abc
import contextlib
import errno
import hashlib
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from ...engine import files
from ...engine.errors import DataLossError, FailedPreconditionError
from ...engine.util.lazy import lazy_import
from ...pipeline.sources.remote import side_by_side
from ..disk import exchange, locked, sync, sync_tree
from ..folders import is_prepared
from ..metadata.info import INFO_FILENAME
from ..metadata.manifest import MANIFEST_FILENAME, Manifest
from .contents import Contents, built_files, check_whole, clashes, contents_of

socket = lazy_import("socket")

_WORK = "incomplete.feedline-"  # TFDS passes over folders whose names start with `incomplete.`.
_WHOLE = ".whole"  # Marks a work folder that `recover` may finish moving in.
_NAMED_AT_MOST = 5


@contextlib.contextmanager
def new_version(
    folder: files.Location,
    *,
    overwrite: bool = False,
    force: bool = False,
    source: str | None = None,
) -> Iterator[str | None]:
    """Gives a work folder, which is published as `folder` if the block leaves a whole dataset.

    Waits for any other process that is building it. Gives None if the version is then there.
    `force` also replaces shards that Feedline cannot write. `source` goes into the manifest.
    """
    version = _version_at(folder)
    with version.locked():
        version.recover()
        if is_prepared(version.folder) and not overwrite:
            yield None
            return
        if (foreign := version.contents(force).foreign) and not overwrite:
            raise FileExistsError(
                f"{files.redact(version.folder)} holds {listed(foreign)} but no {INFO_FILENAME}, "
                "so it is no prepared dataset. Move that away, or build beside it with "
                "--overwrite (overwrite=True)."
            )
        files.makedirs(work := version.beside())
        try:
            yield work
            check_whole(work)
            Manifest(names := built_files(work), source).write(work)
            old = version.contents(force)
            if in_the_way := clashes(work, version.folder, old.foreign & names):
                raise FileExistsError(
                    f"The new version would replace {listed(in_the_way)} in "
                    f"{files.redact(version.folder)}, which no dataset there owns. Move that away."
                )
        except BaseException as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                error.add_note(
                    f"{files.redact(version.folder)} was not built. Free some space, or choose "
                    "another data directory."
                )
            with contextlib.suppress(OSError):
                files.rmtree(work)
            raise
        version.publish(work, old, overwrite)


def remove_version(folder: files.Location, *, force: bool = False) -> frozenset[str]:
    """Deletes a version's own files, and gives the names of the others, which stay.

    It stops being visible before its first shard goes.
    """
    version = _version_at(folder)
    with version.locked():
        version.recover()
        old = version.contents(force)
        version.remove(old)
    return old.foreign


def remove_work_folders(folder: files.Location) -> None:
    """Removes what killed builds left beside a version. It writes only if there is any."""
    version = _version_at(folder)
    with contextlib.suppress(OSError):  # A build may be running, or the place may be read-only.
        if version.work_folders():
            with version.locked(wait=False):
                version.recover()


def listed(names: Collection[str]) -> str:
    more = len(names) - _NAMED_AT_MOST
    return ", ".join(sorted(names)[:_NAMED_AT_MOST]) + (f" and {more:,} more" if more > 0 else "")


class _Version(abc.ABC):
    def __init__(self, folder: str, prefix: str, lock: Path) -> None:
        self.folder = folder
        self._parent, self._name = files.dirname(folder), files.basename(folder)
        self._prefix, self._lock = prefix, lock

    def locked(self, *, wait: bool = True) -> contextlib.AbstractContextManager[None]:
        return locked(self._lock, wait=wait)

    def beside(self, tag: str | None = None) -> str:
        return files.join(self._parent, f"{self._prefix}{tag or os.urandom(4).hex()}_{self._name}")

    def contents(self, force: bool) -> Contents:
        found = contents_of(self.folder)
        if found.other_formats and not force:
            raise FailedPreconditionError(
                f"{files.redact(self.folder)} is stored as {' and '.join(found.other_formats)}, "
                "which Feedline cannot write again. To delete it all the same, add --force "
                "(force=True)."
            )
        return found

    def work_folders(self) -> list[str]:
        return [
            files.join(self._parent, name)
            for name in (files.listdir(self._parent) if files.isdir(self._parent) else [])
            if name.startswith(self._prefix) and name.endswith(f"_{self._name}")
        ]

    def recover(self) -> None:
        """Finishes or removes what others left. Whoever holds the lock knows that they are dead."""
        for work in self.work_folders():
            with contextlib.suppress(DataLossError):  # It has lost shards since.
                self._move_in(work)
            self._discard(work)

    def publish(self, work: str, old: Contents, overwrite: bool) -> None:
        self._mark_whole(work)
        if overwrite and INFO_FILENAME in old.own:
            self._withdraw(old)
        self._move_in(work)
        self._discard(work)

    def remove(self, old: Contents) -> None:
        self._withdraw(old)
        self._delete(old.own - {INFO_FILENAME, MANIFEST_FILENAME})
        self._delete([MANIFEST_FILENAME])

    def _mark_whole(self, work: str) -> None:
        files.write_bytes(files.join(work, _WHOLE), b"")

    def _withdraw(self, old: Contents) -> None:
        """Hides the version, and leaves word of which files were its own."""
        Manifest(old.own).write(self.folder)
        self._delete(old.own & {INFO_FILENAME})

    def _move_in(self, work: str) -> None:
        """Completes the folder from a whole build, unless it is complete. It can be run again."""

        def transfer(name: str) -> None:
            self._transfer(files.join(work, name), files.join(self.folder, name))

        marks = (files.join(work, name) for name in (_WHOLE, INFO_FILENAME))
        if is_prepared(self.folder) or not all(map(files.exists, marks)):
            return
        waiting = built_files(work)
        manifest = Manifest.read(work) or Manifest(waiting)
        self._delete(contents_of(self.folder).own - manifest.names)
        manifest.write(self.folder)
        side_by_side(transfer, waiting - {INFO_FILENAME, MANIFEST_FILENAME})
        check_whole(work, shards_in=self.folder)
        transfer(INFO_FILENAME)

    def _delete(self, names: Collection[str]) -> None:
        side_by_side(files.remove, [files.join(self.folder, name) for name in names])

    @abc.abstractmethod
    def _transfer(self, source: str, target: str) -> None: ...

    @abc.abstractmethod
    def _discard(self, work: str) -> None: ...


class _OnDisk(_Version):
    def __init__(self, folder: str) -> None:
        super().__init__(folder, _WORK, Path(folder))
        self._replaced = self.beside("replaced")

    def contents(self, force: bool) -> Contents:
        """Of a version that is a link, only the link goes."""
        if os.path.isfile(self.folder):
            raise NotADirectoryError(errno.ENOTDIR, "A file is in the version's place", self.folder)
        return Contents() if os.path.islink(self.folder) else super().contents(force)

    def recover(self) -> None:
        if os.path.exists(self._replaced) and not os.path.exists(self.folder):
            os.rename(self._replaced, self.folder)
        super().recover()

    def publish(self, work: str, old: Contents, overwrite: bool) -> None:
        try:
            sync_tree(Path(work))
            if old.foreign:
                super().publish(work, old, overwrite)
                sync(Path(self.folder))
            elif not os.path.lexists(self.folder):
                os.rename(work, self.folder)
            elif not exchange(work, self.folder):
                os.rename(self.folder, self._replaced)  # A death here is undone by `recover`.
                os.rename(work, self.folder)
            sync(Path(self._parent))
        finally:
            self.recover()

    def remove(self, old: Contents) -> None:
        if old.foreign:
            super().remove(old)
        else:
            os.rename(self.folder, doomed := self.beside())
            _delete_tree(doomed)

    def _mark_whole(self, work: str) -> None:
        super()._mark_whole(work)
        sync(Path(work))

    def _delete(self, names: Collection[str]) -> None:
        for name in names:
            path = Path(self.folder, name)
            (os.rmdir if path.is_dir() and not path.is_symlink() else os.unlink)(path)
            for emptied in PurePosixPath(name).parents[:-1]:
                with contextlib.suppress(OSError):
                    Path(self.folder, emptied).rmdir()

    def _transfer(self, source: str, target: str) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(source, target)

    def _discard(self, work: str) -> None:
        with contextlib.suppress(OSError):  # It may be another user's.
            _delete_tree(work)


class _InStore(_Version):
    """A store has no rename and no lock.

    The lock is a local file, so it covers one machine. Each machine has work folders of its own,
    and two that build at once publish the same examples under the same names.
    """

    def __init__(self, folder: str) -> None:
        name = hashlib.sha256(files.redact(folder).encode()).hexdigest()[:32]
        lock = Path(files.cache_folder(), "locks", name)
        machine = hashlib.sha256(f"{socket.gethostname()} {lock}".encode()).hexdigest()[:8]
        super().__init__(folder, f"{_WORK}{machine}-", lock)

    def _transfer(self, source: str, target: str) -> None:
        files.copy(source, target)

    def _discard(self, work: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            files.remove(files.join(work, _WHOLE))
        with contextlib.suppress(FileNotFoundError):  # Some stores go on listing an empty folder.
            files.rmtree(work)


def _delete_tree(folder: str) -> None:
    if os.path.islink(folder):
        os.unlink(folder)
    else:
        shutil.rmtree(folder)


def _version_at(folder: files.Location) -> _Version:
    folder = files.absolute(folder).rstrip("/")
    return _InStore(folder) if files.is_url(folder) else _OnDisk(folder)
