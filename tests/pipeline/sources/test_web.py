"""Files on a web server give all their elements once, or an error."""

import gzip
import random

import pytest
from http_server import Fault, serve
from record_cases import write_plain

from feedline.engine import errors, files
from feedline.engine.files import operations
from feedline.pipeline import FixedLengthRecordDataset, TextLineDataset, TFRecordDataset

pytest.importorskip("fsspec")
pytest.importorskip("aiohttp")

ROWS = [random.Random(number).randbytes(20).hex().encode() for number in range(60)]
FAULTS = {
    "no length": Fault(headers={"Content-Length": None}),
    "no ranges": Fault(ignore_range=True),
    "neither": Fault(headers={"Content-Length": None}, ignore_range=True),
    "other ranges": Fault(headers={"Content-Range": "bytes 0-999/9999"}),
}
any_server = pytest.mark.parametrize("fault", [Fault(), *FAULTS.values()], ids=["good", *FAULTS])


@pytest.fixture
def server(tmp_path, monkeypatch):
    for module in files, operations:
        monkeypatch.setattr(module, "block_size", lambda path: 1000)
    monkeypatch.setattr(operations, "_RETRY_DELAYS", (0,))
    (tmp_path / "lines").write_bytes(b"\n".join(ROWS))
    (tmp_path / "lines.gz").write_bytes(gzip.compress(b"\n".join(ROWS)))
    (tmp_path / "fixed").write_bytes(b"".join(ROWS))
    (tmp_path / "empty").touch()
    write_plain(str(tmp_path / "records"), ROWS)
    write_plain(str(tmp_path / "records.gz"), ROWS, "GZIP")
    with serve(tmp_path) as server:
        yield server


def listed(dataset):
    return list(dataset.as_numpy_iterator())


@any_server
def test_streams_give_each_element_once(server, fault):
    server.always = fault
    assert listed(TextLineDataset(f"{server.url}/lines")) == ROWS
    assert listed(TextLineDataset(f"{server.url}/lines.gz", "GZIP")) == ROWS
    assert listed(FixedLengthRecordDataset(f"{server.url}/fixed", 40)) == ROWS
    assert listed(TFRecordDataset(f"{server.url}/records.gz", "GZIP")) == ROWS
    assert listed(TextLineDataset(f"{server.url}/empty")) == []


def test_records_are_read_by_range(server):
    assert listed(TFRecordDataset(f"{server.url}/records")) == ROWS
    ranges = [(f"{server.url}/fixed", *span) for span in [(40, 80), (2360, 9999), (2400, 2500)]]
    assert files.read_ranges(ranges) == [ROWS[1], ROWS[-1], b""]


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_records_that_cannot_be_read_by_range_are_refused(server, fault):
    server.always = fault
    with pytest.raises(errors.FailedPreconditionError, match=r"/records.*The server.*Download it"):
        listed(TFRecordDataset(f"{server.url}/records"))


def test_a_small_file_that_comes_whole_gives_no_record_out_of_place(server, monkeypatch):
    monkeypatch.setattr(files, "block_size", lambda path: 2**20)
    server.always = FAULTS["no ranges"]
    assert listed(TFRecordDataset(f"{server.url}/records")) == ROWS
    with pytest.raises(OSError, match="ignores Range"):
        files.read_ranges([(f"{server.url}/records", 56, 2**20)])


def test_a_server_that_compresses_or_first_claims_no_bytes_gives_the_lines(server):
    server.faults = [Fault(body=b"")]
    assert listed(TextLineDataset(f"{server.url}/lines")) == ROWS
    server.always = Fault(headers={"Content-Encoding": "gzip"})
    assert listed(TextLineDataset(f"{server.url}/lines.gz")) == ROWS


def test_a_body_that_is_cut_is_an_error(server):
    server.always = Fault(ignore_range=True, cut_after=500)
    with pytest.raises(errors.UnavailableError):
        listed(TextLineDataset(f"{server.url}/lines"))


def test_a_revision_covers_the_query_and_the_date(server):
    def revision(query, date):
        server.always = Fault(headers={"ETag": None, "Last-Modified": date})
        return files.status(f"{server.url}/lines?{query}").revision

    assert revision("a", "Monday") == revision("a", "Monday")
    looks = [("a", "Monday"), ("b", "Monday"), ("a", "Friday"), ("a", None), ("a", None)]
    assert len({revision(*look) for look in looks}) == len(looks)
