import bz2
import gzip
import io
import lzma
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
    iter_archive,
)
from feedline.datasets.download import members as member_names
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


def read(source, method):
    return {name: file.read() for name, file in iter_archive(source, method)}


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
@pytest.mark.parametrize("name", ["{}/absolute", "a/../../../../../outside/up"])
def test_a_member_outside_the_folder_is_refused(manager, tmp_path, mode, name):
    (outside := tmp_path / "outside").mkdir()
    path = pack(
        tmp_path / ("a.zip" if mode == "zip" else "a.tar"), mode, {name.format(outside): b"x"}
    )
    with pytest.raises(ExtractError, match=rf"{path.name}.*outside the archive"):
        manager.extract(path)
    assert contents(outside) == {}


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        (tarfile.SYMTYPE, "{}"),
        (tarfile.SYMTYPE, "../../../outside"),
        (tarfile.LNKTYPE, "{}/private"),
        (tarfile.SYMTYPE, "absent"),
        (tarfile.SYMTYPE, "door"),
    ],
)
def test_a_link_to_nothing_in_the_archive_is_refused(manager, tmp_path, kind, target):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private").write_bytes(b"private")
    path = pack(tmp_path / "a.tar", "w", {"door/in": b""}, [("door", kind, target.format(outside))])
    with pytest.raises(ExtractError, match=r"a\.tar: the link 'door'"):
        manager.extract(path)
    assert contents(outside) == {"private": b"private"}


@pytest.mark.parametrize("method", [ExtractMethod.TAR, ExtractMethod.TAR_GZ_STREAM])
def test_links_to_folders_and_to_links_give_their_files(tmp_path, method):
    links = [
        ("val", tarfile.SYMTYPE, "./train/"),
        ("train/b", tarfile.SYMTYPE, "sub/a"),
        ("hard", tarfile.LNKTYPE, "train/b"),
        ("pipe", tarfile.FIFOTYPE, ""),
        ("/", tarfile.DIRTYPE, ""),
    ]
    path = pack(tmp_path / "a.tgz", "w:gz", {"train/sub/a": b"a", "train2/c": b"c"}, links)
    copies = dict.fromkeys(["train/sub/a", "train/b", "val/sub/a", "val/b", "hard"], b"a")
    assert read(path, method) == copies | {"train2/c": b"c"}
    with pytest.raises(ExtractError, match="a stream cannot follow"):
        read(io.BytesIO(path.read_bytes()), ExtractMethod.TAR_STREAM)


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


TEN = {f"{number}.txt": b"%d" % number * 20 for number in range(10)}


def flipped(content, at, bit=0):
    return content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :]


@pytest.mark.parametrize("method", [ExtractMethod.TAR, ExtractMethod.TAR_STREAM])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "damage",
    [
        lambda tar: tar[:3072],
        lambda tar: tar[:3100],
        lambda tar: tar[:10240],
        lambda tar: flipped(tar, 3072),
        lambda tar: tar[:3072] + bytes(4096) + tar[7168:],
        lambda tar: tar + tar,
    ],
    ids=["cut", "cut within", "no end", "flipped", "zeroed", "joined"],
)
def test_a_tar_never_ends_early(tmp_path, method, compress, damage):
    path = pack(tmp_path / "a.tar", "w", TEN)
    path.write_bytes(compress(damage(path.read_bytes())))
    with path.open("rb") as file, pytest.raises(ExtractError, match=r"a\.tar"):
        read(file, method)


@pytest.mark.parametrize(
    ("method", "make"),
    [
        (ExtractMethod.TAR, gzip.compress),
        (ExtractMethod.TAR_STREAM, gzip.compress),
        (ExtractMethod.TAR_STREAM, bz2.compress),
        (ExtractMethod.TAR, lambda tar: lzma.compress(tar, preset=0)),
        (ExtractMethod.GZIP, gzip.compress),
        (ExtractMethod.BZIP2, bz2.compress),
        (ExtractMethod.ZIP, None),
    ],
)
def test_any_damage_changes_nothing_or_names_the_archive(tmp_path, method, make):
    path = pack(tmp_path / "victim", "w" if make else "zip", dict(list(TEN.items())[:3]))
    path.write_bytes(whole := (make or bytes)(path.read_bytes()))
    expected, draw = read(path, method), random.Random(0)
    for at in range(len(whole)):
        for damaged in whole[:at], flipped(whole, at, draw.randrange(8)):
            file = io.BytesIO(damaged)
            file.name = "victim"
            try:
                outcome = read(file, method)
            except ExtractError as error:
                outcome = str(error)
            assert outcome == expected or "victim" in outcome, at


def test_every_stream_of_a_bzip2_file_is_read_or_missed(manager, tmp_path):
    first, second = bz2.compress(b"a" * 99_999), bz2.compress(b"b")
    (path := tmp_path / "a.bz2").write_bytes(first + second)
    assert manager.extract(path).read_bytes() == b"a" * 99_999 + b"b"
    path.write_bytes(first + flipped(second, 0))
    with pytest.raises(ExtractError, match=r"a\.bz2"):
        manager.extract(path)


@pytest.mark.parametrize(
    "members", [{"a": b"", "a/b": b""}, {"a/b": b"", "a": b""}, {"a" * 300: b""}]
)
def test_names_that_no_folder_can_hold_name_the_archive(manager, tmp_path, members):
    with pytest.raises(ExtractError, match=r"a\.tar"):
        manager.extract(pack(tmp_path / "a.tar", "w", members))


@pytest.mark.parametrize("outer", [ExtractMethod.TAR, ExtractMethod.TAR_STREAM])
def test_an_archive_within_an_archive_is_read(tmp_path, outer):
    inner = pack(tmp_path / "inner", "w:gz", MEMBERS).read_bytes()
    with pack(tmp_path / "outer", "w", {"a": inner, "b": inner}).open("rb") as file:
        found = [read(member, ExtractMethod.TAR_STREAM) for _, member in iter_archive(file, outer)]
    assert found == [MEMBERS, MEMBERS]


def test_an_archive_replaced_by_one_of_its_size_and_date_is_unpacked_again(manager, tmp_path):
    for content in b"old", b"new":
        os.utime(pack(tmp_path / "next", "w", {"a": content}), (0, 0))
        path = (tmp_path / "next").replace(tmp_path / "a.tar")
        assert contents(manager.extract(path)) == {"a": content}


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
    monkeypatch.setattr(member_names, "PurePath", PureWindowsPath)
    path = pack(tmp_path / "a.tar", "w", {"a\\b": b"", "c/d": b""})
    assert [name for name, _ in manager.iter_archive(path)] == ["a/b", "c/d"]
    for name in "..\\e", "C:\\f":
        with pytest.raises(ExtractError, match="outside"):
            list(manager.iter_archive(pack(path, "w", {name: b""})))
