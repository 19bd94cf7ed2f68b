import bz2
import gzip
import io
import os
import random
import tarfile
import zipfile
from pathlib import Path, PureWindowsPath

import pytest

from feedline.datasets.download import (
    DownloadManager,
    ExtractError,
    ExtractMethod,
    Resource,
    archives,
)
from feedline.engine.errors import ResourceExhaustedError

MEMBERS = {"top/a.txt": b"a", "top/sub/b é.txt": random.Random(0).randbytes(50_000)}
KINDS = [
    ("a.tar", "w"),
    ("a.tar.gz", "w:gz"),
    ("plain.tar.gz", "w"),
    ("a.tar.bz2", "w:bz2"),
    ("a.tar.xz", "w:xz"),
    ("a.ZIP", "zip"),
]


def pack(path, mode, members, links=()):
    if mode == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, mode) as archive:
        for name, kind, target in links:
            header = tarfile.TarInfo(name)
            header.type, header.linkname = kind, target
            archive.addfile(header)
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return path


def contents(folder):
    files = (path for path in folder.rglob("*") if not path.is_dir())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def manager(tmp_path):
    return DownloadManager(download_dir=tmp_path / "downloads")


@pytest.mark.parametrize(("name", "mode"), KINDS)
def test_every_kind_gives_its_members_but_for_hidden_ones(manager, tmp_path, name, mode):
    hidden = {"top/._a.txt": b"x", ".git/config": b"x", "top/a.txt~": b"x"}
    members = {f"./{name}": content for name, content in (hidden | MEMBERS).items()}
    path = pack(tmp_path / name, mode, members)
    assert contents(manager.extract(path)) == MEMBERS
    assert {name: file.read() for name, file in manager.iter_archive(path)} == MEMBERS


@pytest.mark.parametrize(("name", "library"), [("a.gz", gzip), ("a.bz2", bz2)])
def test_a_compressed_file_unpacks_to_a_file(manager, tmp_path, name, library):
    (tmp_path / name).write_bytes(library.compress(b"abc"))
    assert manager.extract(str(tmp_path / name)).read_bytes() == b"abc"


@pytest.mark.parametrize("method", [ExtractMethod.TAR, ExtractMethod.TAR_STREAM])
def test_a_resource_names_the_method(manager, tmp_path, method):
    path = pack(tmp_path / "unnamed", "w:gz", MEMBERS)
    assert manager.extract(path) == path
    assert contents(manager.extract(Resource(path=path, extract_method=method))) == MEMBERS


def test_an_archive_is_unpacked_again_only_when_it_changes(manager, tmp_path):
    path = pack(tmp_path / "a.tar", "w", MEMBERS)
    (manager.extract(path) / "mark").touch()
    assert (manager.extract(path) / "mark").exists()
    assert contents(manager.extract(pack(path, "w", {"new": b"1"}))) == {"new": b"1"}


@pytest.mark.parametrize("mode", ["w", "zip"])
def test_nothing_is_written_outside_the_folder(manager, tmp_path, mode):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private").write_bytes(b"private")
    members = {f"{outside}/absolute": b"x", "a/../../../../../outside/up": b"x", "door/in": b"in"}
    links = [
        ("door", tarfile.SYMTYPE, str(outside)),
        ("soft", tarfile.SYMTYPE, "../../../outside/private"),
        ("hard", tarfile.LNKTYPE, f"{outside}/private"),
        ("loop", tarfile.SYMTYPE, "loop"),
        ("pipe", tarfile.FIFOTYPE, ""),
    ]
    path = pack(tmp_path / ("a.zip" if mode == "zip" else "a.tar"), mode, members, links)
    with pytest.warns(UserWarning, match="Skipped"):
        assert contents(manager.extract(path)) == {"door/in": b"in"}
    assert contents(outside) == {"private": b"private"}


def test_a_link_within_the_archive_becomes_a_copy(manager, tmp_path):
    path = pack(tmp_path / "a.tar", "w", MEMBERS, [("top/link", tarfile.SYMTYPE, "a.txt")])
    link = manager.extract(path) / "top/link"
    assert (link.is_symlink(), link.read_bytes()) == (False, b"a")


@pytest.mark.parametrize(("name", "mode"), KINDS)
def test_a_cut_archive_is_named_and_leaves_nothing(manager, tmp_path, name, mode):
    path = pack(tmp_path / name, mode, MEMBERS)
    path.write_bytes(path.read_bytes()[:30_000])
    with pytest.raises(ExtractError, match=name):
        manager.extract(path)
    assert not any(contents(tmp_path / "downloads").values())


def test_a_flipped_byte_in_a_gzipped_tar_is_noticed(manager, tmp_path):
    path = pack(tmp_path / "a.tar.gz", "w:gz", MEMBERS)
    damaged = bytearray(path.read_bytes())
    damaged[25_000] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(ExtractError):
        manager.extract(path)


@pytest.mark.parametrize(("name", "mode"), [*KINDS, ("a.gz", "w:gz")])
def test_the_unpacked_size_is_limited(manager, tmp_path, monkeypatch, name, mode):
    monkeypatch.setenv("FEEDLINE_MAX_UNPACKED_BYTES", "15000")
    path = pack(tmp_path / name, mode, {"a": bytes(10_000), "b": bytes(10_000)})
    with pytest.raises(ResourceExhaustedError, match="FEEDLINE_MAX_UNPACKED_BYTES"):
        manager.extract(path)
    assert not any(contents(tmp_path / "downloads").values())


def test_a_size_past_the_default_limit_is_refused_before_anything_is_read(manager, tmp_path):
    header = tarfile.TarInfo("huge")
    header.size = 3 << 40
    (tmp_path / "a.tar").write_bytes(header.tobuf())
    with pytest.raises(ResourceExhaustedError, match=r"a\.tar has 3,298,534,883,328 bytes"):
        manager.extract(tmp_path / "a.tar")


def test_unpacked_files_are_on_the_disk_before_they_are_cached(manager, tmp_path, monkeypatch):
    log = []
    rename = Path.rename
    monkeypatch.setattr(os, "fsync", lambda file: log.append(os.fstat(file).st_ino))
    monkeypatch.setattr(Path, "rename", lambda *paths: (log.append("rename"), rename(*paths)))
    folder = manager.extract(pack(tmp_path / "a.tar", "w", MEMBERS))
    assert set(log[:-1]) == {path.stat().st_ino for path in [folder, *folder.rglob("*")]}
    assert log[-1] == "rename"


def test_member_names_have_slashes_on_windows_too(manager, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "PurePath", PureWindowsPath)
    path = pack(tmp_path / "a.tar", "w", {"a\\b": b"", "c/d": b"", "..\\e": b"", "C:\\f": b""})
    with pytest.warns(UserWarning, match="leaves the folder"):
        assert [name for name, _ in manager.iter_archive(path)] == ["a/b", "c/d"]
