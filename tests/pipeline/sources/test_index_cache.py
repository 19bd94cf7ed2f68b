"""A file is scanned once, whichever process reads it, and a stored index never misleads."""

import itertools
import os
import shutil
from pathlib import Path

import pytest
from real_data import ROOT
from record_cases import write_plain

from feedline.engine import errors, files
from feedline.pipeline import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from feedline.pipeline.experimental import CsvDataset
from feedline.pipeline.sources import delimited, index_cache

LINES = [b"%d," % number + b"x" * (number % 90) for number in range(30_000)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "index-1"


@pytest.fixture(params=["disk", "store"])
def text(request, tmp_path, monkeypatch):
    path = str(tmp_path / "text")
    if request.param == "store":
        memory = pytest.importorskip("fsspec.implementations.memory")
        monkeypatch.setattr(memory.MemoryFileSystem, "store", {})
        monkeypatch.setattr(files, "block_size", lambda path: 2**18)
        path = "memory://folder/text"
    files.write_bytes(path, b"\n".join(LINES))
    return path


@pytest.fixture
def scans(monkeypatch):
    """The offset at which each step of a scan has started."""
    offsets, scan = [], delimited.Delimited.scan

    def noted(source, blocks, path, offset):
        offsets.append(offset)
        return scan(source, blocks, path, offset)

    monkeypatch.setattr(delimited.Delimited, "scan", noted)
    return offsets


def listed(dataset):
    return list(dataset.as_numpy_iterator())


def test_no_part_of_a_file_is_scanned_twice(text, scans):
    assert TextLineDataset(text)[0].numpy() == LINES[0]
    assert scans == [0]
    for row in 12_000, 12_000, 5, 29_999, 20_000:
        assert TextLineDataset(text)[row].numpy() == LINES[row]
    assert listed(TextLineDataset(text)) == LINES
    assert scans == sorted(set(scans))


def test_a_restore_scans_nothing(text, scans):
    first, second = (TextLineDataset(text).shuffle(seed=0).as_numpy_iterator() for _ in range(2))
    list(itertools.islice(first, 10))
    scans.clear()
    second.load_state_dict(first.state_dict())
    assert (next(second), scans) == (next(first), [])


def test_a_slower_reader_does_not_set_the_index_back(text, scans):
    slow = TextLineDataset(text)
    slow[0]
    assert len(TextLineDataset(text)) == len(LINES)
    assert slow[12_000].numpy() == LINES[12_000]
    scans.clear()
    assert (len(TextLineDataset(text)), scans) == (len(LINES), [])


def test_a_changed_file_is_refused_and_then_scanned_again(text):
    dataset = TextLineDataset(text)
    assert len(dataset) == len(LINES)
    files.write_bytes(text, b"\n".join(LINES[::-1]))
    with pytest.raises(errors.FailedPreconditionError, match="text has changed"):
        listed(dataset)
    assert listed(TextLineDataset(text)) == LINES[::-1]


def test_each_way_to_cut_a_file_has_its_own_index(tmp_path):
    (path := tmp_path / "table").write_bytes(b'a;"b\nc",d\n\n' * 30_000)
    for _ in range(2):
        assert len(TextLineDataset(path)) == len(CsvDataset(path, [""])) + 1 == 90_000
        assert len(CsvDataset(path, ["", ""])) == 60_000
        assert len(CsvDataset(path, ["", ""], header=True)) == 59_999
        assert len(CsvDataset(path, ["", ""], field_delim=";")) == 30_000
        assert len(CsvDataset(path, ["", ""], field_delim=";", use_quote_delim=False)) == 60_000


@pytest.mark.parametrize("kind", [TextLineDataset, TFRecordDataset])
def test_what_a_killed_writer_or_a_bad_disk_left_is_replaced(tmp_path, cache, kind):
    (path := tmp_path / "file").write_bytes(b"\n".join(LINES))
    if kind is TFRecordDataset:
        write_plain(path, LINES)
    assert len(kind(path)) == len(LINES)
    (stored,) = cache.iterdir()
    sound = stored.read_bytes()
    cuts = [sound[:size] for size in (0, 5, 32, 1001)]
    flips = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in (0, 13, 17, 31, 999)]
    for damaged in *cuts, *flips, bytes(32) + sound[32:1000]:
        stored.write_bytes(damaged)
        assert len(kind(path)) == len(LINES)
        assert (list(cache.iterdir()), stored.read_bytes()) == ([stored], sound)


def test_urls_that_differ_in_their_query_stay_apart():
    status, tables = files.Status(16, False, 0, ""), {}
    for tag in 1, 2:
        tables[f"memory://a/b?v={tag}"] = bytes(8) + (16 << 16 | tag).to_bytes(8, "little")
    for url, table in tables.items():
        index_cache.save_table(url, status, table)
    assert {url: index_cache.find_table(url, status) for url in tables} == tables


def test_text_needs_no_cache_folder(text, monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", os.path.join(__file__, "not-a-folder"))
    assert listed(TextLineDataset(text)) == LINES


def test_fixed_length_records_are_indexed_wherever_they_lie(text):
    content = files.read_bytes(text)
    dataset = FixedLengthRecordDataset(text, 7, header_bytes=len(content) % 7)
    assert (len(dataset), dataset[-1].numpy()) == (len(content) // 7, content[-7:])


def test_offsets_of_version_1_open_and_a_newer_version_says_so(cache):
    offsets = index_cache.StoredOffsets("text", files.Status(12, False, 0, "revision"), "rules")
    cache.mkdir(parents=True)
    place = Path(shutil.copy(ROOT / "tests" / "stored" / "text-1.offsets", offsets._place))
    assert offsets.load().tolist() == [3, 7, 12]
    place.write_bytes(place.read_bytes().replace(b"FLOFFSET\1", b"FLOFFSET\2"))
    with pytest.raises(errors.UnimplementedError, match=r"has version 2.*Upgrade Feedline"):
        offsets.load()
