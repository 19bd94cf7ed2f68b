import gzip
import os
import pickle
import random
import re
import shutil
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from real_data import ROOT
from record_cases import write_plain, write_shard

from feedline.engine import errors
from feedline.pipeline.sources.tfrecord import RecordReader
from feedline.pipeline.tfrecord import frames, index
from feedline.pipeline.tfrecord.verify import verify_shard

RECORDS = [b"record %03d" % number + bytes(number % 7) for number in range(40)]
OFFSETS = np.cumsum([0, *(len(record) + 16 for record in RECORDS)]).tolist()


@pytest.fixture(params=[write_plain, write_shard], ids=["scanned", "indexed"])
def shard(request, tmp_path):
    return request.param(tmp_path / "shard", RECORDS)


def read_all(reader):
    found, failed = reader.read(np.arange(reader.count(2**62)))
    return found.tolist(), failed


def flip(path, offset):
    data = bytearray(Path(path).read_bytes())
    data[offset] ^= 0x10
    Path(path).write_bytes(data)


def forbid_scans(monkeypatch):
    monkeypatch.setattr(index, "scan", lambda *arguments: pytest.fail("the file was scanned"))


def test_any_positions_of_many_files_from_many_threads(tmp_path):
    rng = random.Random(0)
    sizes = [0, 1, 50, 50, 5000, 40_000, 300_000]
    files = [[rng.randbytes(rng.choice(sizes)) for _ in range(n)] for n in (0, 30, 1, 0, 50, 0)]
    reader = RecordReader([write_plain(tmp_path / str(n), each) for n, each in enumerate(files)])
    records = [record for each in files for record in each]
    draws = [np.array(rng.choices(range(len(records)), k=count), int) for count in range(30)]
    with ThreadPoolExecutor(4) as pool:
        for positions, (found, failed) in zip(draws, pool.map(reader.read, draws)):
            assert (found.tolist(), failed) == ([records[each] for each in positions], {})
    assert list(pickle.loads(pickle.dumps(reader)).records(3)) == records[3:]


def test_the_first_record_waits_for_no_later_file(shard, tmp_path):
    reader = RecordReader([shard, tmp_path / "later"])
    assert reader.read(np.array([0]))[0].tolist() == RECORDS[:1]
    write_plain(tmp_path / "later", [b"late"])
    assert read_all(reader) == ([*RECORDS, b"late"], {})


@pytest.mark.parametrize("record", [0, 17, 39])
@pytest.mark.parametrize("within", [0, 7, 9, 14, -3, -1])
def test_a_flipped_byte_costs_only_its_record(shard, record, within):
    flip(shard, OFFSETS[record + (within < 0)] + within)
    found, failed = read_all(RecordReader([shard]))
    assert found == [*RECORDS[:record], b"", *RECORDS[record + 1 :]]
    assert [(row, type(error)) for row, error in failed.items()] == [(record, errors.DataLossError)]
    assert f"record {record} of {shard} (offset {OFFSETS[record]})" in str(failed[record])
    assert verify_shard(shard, 40).problems == [str(failed[record])]


@pytest.mark.parametrize("kept", [1, 11, 12, 20])
def test_a_shard_cut_within_a_record(shard, kept):
    os.truncate(shard, OFFSETS[30] + kept)
    found, failed = read_all(RecordReader([shard]))
    assert (found, list(failed)) == ([*RECORDS[:30], b""], [30])
    assert f"record 30 of {shard} (offset {OFFSETS[30]})" in str(failed[30])


@pytest.mark.parametrize("kept", [0, 20])
def test_a_short_shard_is_reported_at_its_first_record(shard, kept):
    os.truncate(shard, OFFSETS[30] + kept)
    place = re.escape(f"record 30 of {shard} (offset {OFFSETS[30]})")
    with pytest.raises(errors.DataLossError, match=f"{place}.* 40"):
        next(RecordReader([shard], [40]).records())


def test_what_is_no_file_is_named(shard, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    paths = [tmp_path / "missing", tmp_path, tmp_path / "pipe", shard]
    found, failed = read_all(RecordReader(paths))
    assert found[3:] == RECORDS
    assert isinstance(failed[0], errors.NotFoundError)
    for row, cause in enumerate(["No such file", "Is a directory", "It is a pipe"]):
        assert f"record 0 of {paths[row]} (offset 0): {cause}" in str(failed[row])


@pytest.mark.parametrize(
    ("convert", "advice"),
    [
        (gzip.compress, "compression_type='GZIP'"),
        (zlib.compress, "compression_type='ZLIB'"),
        (lambda data: b"<html>Sign in to download</html>", "no TFRecord file"),
    ],
)
def test_other_kinds_of_file_are_told_apart(shard, convert, advice):
    Path(shard).write_bytes(convert(Path(shard).read_bytes()))
    with pytest.raises(errors.DataLossError, match=advice):
        next(RecordReader([shard]).records())


@pytest.mark.parametrize("size", [0, OFFSETS[20], OFFSETS[20] + 15])
def test_a_shard_that_shrinks_while_it_is_read(shard, size):
    reader = RecordReader([shard])
    assert read_all(reader) == (RECORDS, {})
    os.truncate(shard, size)
    found, failed = read_all(reader)
    whole = 20 if size else 0
    assert (found[:whole], list(failed)) == (RECORDS[:whole], list(range(whole, 40)))
    assert all("changed while it was being read" in str(error) for error in failed.values())


def test_a_shard_that_is_replaced_while_it_is_read_is_not_mixed_in(shard, tmp_path):
    reader = RecordReader([shard])
    assert read_all(reader) == (RECORDS, {})
    write_plain(tmp_path / "new", [record.upper() for record in RECORDS])
    os.replace(tmp_path / "new", shard)
    assert len(read_all(reader)[1]) == 40


def test_a_record_past_the_limit_is_refused_and_the_limit_can_be_raised(tmp_path, monkeypatch):
    path = write_shard(tmp_path / "shard", [b"a", bytes(101), b"c"])
    monkeypatch.setenv("FEEDLINE_MAX_RECORD_BYTES", "100")
    found, failed = read_all(RecordReader([path]))
    assert found == [b"a", b"", b"c"]
    assert isinstance(failed[1], errors.ResourceExhaustedError)
    assert "FEEDLINE_MAX_RECORD_BYTES" in str(failed[1])
    monkeypatch.setenv("FEEDLINE_MAX_RECORD_BYTES", "101")
    assert read_all(RecordReader([path]))[1] == {}


def test_every_flip_and_cut_of_an_index_is_survived(tmp_path):
    path = write_shard(tmp_path / "shard", RECORDS[:4])
    stored = Path(path + ".idx")
    sound = stored.read_bytes()
    for at in range(len(sound)):
        for damaged in sound[:at], sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]:
            stored.write_bytes(damaged)
            assert read_all(RecordReader([path])) == (RECORDS[:4], {})
            assert "is damaged" in verify_shard(path).index_problem
            assert stored.read_bytes() == damaged


@pytest.mark.parametrize(
    "records",
    [
        RECORDS[:20],
        RECORDS * 2,
        RECORDS[::-1],
        [record.upper() for record in RECORDS],
        [RECORDS[0], *RECORDS[-2:0:-1], RECORDS[-1]],
    ],
)
def test_a_stale_index_is_rebuilt(tmp_path, records):
    path = write_shard(tmp_path / "shard", RECORDS)
    write_plain(path, records)
    assert read_all(RecordReader([path])) == (records, {})
    assert "is stale" in verify_shard(path).index_problem


def test_a_stale_index_that_has_miscounted_gives_errors_once(tmp_path):
    path = write_shard(tmp_path / "shard", [b"first", b"a", b"b", b"last"])
    records = [b"first", bytes(18), b"last"]
    write_plain(path, records)
    with pytest.raises(errors.DataLossError, match=r"was stale.*run again"):
        list(RecordReader([path]).records())
    assert read_all(RecordReader([path])) == (records, {})


def test_the_index_of_a_foreign_file_is_cached_until_the_file_changes(tmp_path, monkeypatch):
    records = [bytes([number]) * 9000 for number in range(40)]
    path = write_plain(tmp_path / "shard", records)
    assert read_all(RecordReader([path])) == (records, {})
    records[1:3] = [bytes(18_016)]
    write_plain(path, records)
    assert read_all(RecordReader([path])) == (records, {})
    forbid_scans(monkeypatch)
    assert read_all(RecordReader([path])) == (records, {})
    assert os.listdir(tmp_path) == ["shard"]


def test_reading_needs_no_cache_folder(tmp_path, monkeypatch):
    path = write_plain(tmp_path / "shard", [bytes(2**20)])
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", f"{path}/not-a-folder")
    assert read_all(RecordReader([path])) == ([bytes(2**20)], {})


@pytest.fixture
def stored(tmp_path):
    for name in "index-1.tfrecord", "index-1.tfrecord.idx":
        shutil.copy(ROOT / "tests" / "stored" / name, tmp_path)
    return str(tmp_path / "index-1.tfrecord")


def test_an_index_of_version_1_opens(stored, monkeypatch):
    forbid_scans(monkeypatch)
    assert read_all(RecordReader([stored])) == ([b"abc", b"", b"x" * 300], {})


def test_an_index_of_a_newer_version_says_so(stored):
    data = Path(stored + ".idx").read_bytes()
    fields = data[:8] + (2).to_bytes(4, "little") + data[12:20]
    Path(stored + ".idx").write_bytes(fields + frames.footer_for(fields) + data[24:])
    with pytest.raises(errors.UnimplementedError, match=r"has version 2.*Upgrade Feedline"):
        next(RecordReader([stored]).records())


def test_files_that_are_slow_to_scan_are_counted_side_by_side(tmp_path, monkeypatch):
    monkeypatch.setattr("feedline.pipeline.sources.reader._SLOW_SECONDS", 0)
    monkeypatch.setattr("feedline.pipeline.sources.reader.usable_cores", lambda: 2)
    together, scan = threading.Barrier(2, timeout=30), index.scan
    paths = [write_plain(tmp_path / f"{count}", RECORDS[:count]) for count in (1, 2, 3)]

    def meeting(path, size):
        if not path.endswith("1"):
            together.wait()
        return scan(path, size)

    monkeypatch.setattr(index, "scan", meeting)
    reader = RecordReader(paths)
    assert reader.count(2**62) == 6
    assert list(reader.records()) == RECORDS[:1] + RECORDS[:2] + RECORDS[:3]
