import os
import uuid

import pytest
from glob_cases import MATCHES, NAMES
from s3_server import s3_server, s3_url  # noqa: F401

from feedline.engine import errors, files
from feedline.engine.files import gfile


@pytest.fixture(params=["disk", "memory", "s3"])
def folder(request, tmp_path):
    if request.param == "memory":
        pytest.importorskip("fsspec")
        return f"memory://{uuid.uuid4().hex}"
    return str(tmp_path) if request.param == "disk" else request.getfixturevalue("s3_url")


def put(folder, name, content=b"0123456789"):
    path = files.join(folder, name)
    files.makedirs(files.dirname(path))
    files.write_bytes(path, content)
    return path


def test_ranges_are_cut_at_the_end_of_the_file(folder):
    path, other = put(folder, "a"), put(folder, "b", b"abc")
    ranges = [(path, 2, 5), (other, 0, 2**47), (path, 8, 20), (path, 10, 12), (path, 50, 60)]
    assert files.read_ranges(ranges) == [b"234", b"abc", b"89", b"", b""]
    assert [files.read_range(*each) for each in ranges] == files.read_ranges(ranges)


def test_listing_sees_each_change(folder):
    paths = [put(folder, name) for name in ("d/.hidden", "d/a.txt", "d/e/b.txt")]
    top = files.join(folder, "d")
    assert gfile.listdir(top) == [".hidden", "a.txt", "e"]
    assert gfile.glob([files.join(top, "*n"), files.join(top, "*/*.txt")]) == [paths[0], paths[2]]
    assert list(gfile.walk(top)) == [
        (top, ["e"], [".hidden", "a.txt"]),
        (files.join(top, "e"), [], ["b.txt"]),
    ]
    assert (gfile.isdir(top), gfile.isdir(paths[1])) == (True, False)
    gfile.remove(paths[1])
    assert gfile.listdir(top) == [".hidden", "e"]


def test_patterns_have_tensorflows_grammar(folder):
    for name in NAMES:
        put(folder, name)
    for pattern, names in MATCHES.items():
        assert gfile.glob(f"{folder}/{pattern}") == [f"{folder}/{name}" for name in names], pattern


def test_many_stars_do_not_backtrack(tmp_path):
    put(tmp_path, "a" * 200)
    assert gfile.glob(tmp_path / ("*?" * 30 + "[b]*")) == []


def test_a_rewritten_file_has_a_new_revision(folder):
    path = put(folder, "a")
    before = files.status(path)
    files.publish_bytes(path, b"9876543210")
    assert files.status(path).revision != before.revision
    assert gfile.stat(path).length == 10
    assert gfile.listdir(folder) == ["a"]


def test_brackets_in_a_name_are_no_pattern(folder):
    doomed, kept = put(folder, "[ab]/x"), put(folder, "a/x")
    gfile.rmtree(files.dirname(doomed))
    assert (gfile.exists(doomed), gfile.exists(kept)) == (False, True)


def test_copy_and_rename_overwrite_only_when_told(folder, tmp_path):
    source, target = put(folder, "d/a", b"new"), put(folder, "b", b"old")
    for action in gfile.copy, gfile.rename:
        with pytest.raises(errors.AlreadyExistsError, match="overwrite=True"):
            action(source, target)
    gfile.copy(source, source, overwrite=True)
    gfile.copy(source, target, overwrite=True)
    gfile.copy(target, tmp_path / "local")
    gfile.rename(files.join(folder, "d"), files.join(folder, "e"))
    assert files.read_bytes(files.join(folder, "e", "a")) == b"new"
    assert (tmp_path / "local").read_bytes() == b"new"
    assert not gfile.exists(source)


def test_gfile_keeps_text_as_it_is(folder):
    path = files.join(folder, "text")
    with gfile.GFile(path, "w") as file:
        file.write("é\r\n")
        file.write(b"b\xe2\x80\xa9c")
    with gfile.GFile(path) as text, gfile.GFile(path, "rb") as binary:
        assert list(text) == ["é\r\n", "b\u2029c"]
        assert (binary.read(2), binary.tell(), binary.size()) == ("é".encode(), 2, 9)


@pytest.mark.parametrize(
    "action",
    [gfile.listdir, gfile.remove, gfile.rmtree, gfile.stat, lambda path: gfile.GFile(path).read()],
)
def test_a_missing_file_is_not_found(folder, action):
    with pytest.raises(errors.NotFoundError, match="absent"):
        action(files.join(folder, "absent"))


def test_a_store_is_asked_again_and_its_error_holds_no_credentials(monkeypatch):
    fsspec = pytest.importorskip("fsspec")
    url, failures = "memory://user:secret@host/a?token=secret", [2]
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    files.write_bytes(url, b"content")

    def flaky(store, path, **range):
        failures[0] -= 1
        if failures[0] >= 0:
            raise TimeoutError(f"no answer from {url}")
        return b"content"

    monkeypatch.setattr(fsspec.get_filesystem_class("memory"), "cat_file", flaky)
    assert files.read_ranges([(url, 0, 7)]) == [b"content"]
    failures[0] = 100
    with pytest.raises(errors.UnavailableError, match="no answer") as caught, files.op_errors():
        files.read_bytes(url)
    assert "secret" not in str(caught.value)


def test_locations():
    assert files.join("s3://bucket", "a", b"b") == "s3://bucket/a/b"
    assert files.absolute("a") == os.path.abspath("a")
    assert files.location("file:///data/a") == "/data/a"
    assert not files.is_url("C://data")
    assert files.redact("at s3://key:a/b+c@bucket/a?sig=1 and a@b") == "at s3://bucket/a and a@b"
    assert files.redact("s3://bucket/data@10") == "s3://bucket/data@10"
