import gzip
import os
import random
import sys
import zlib
from pathlib import Path

import pytest
from record_cases import write_plain

from feedline import engine
from feedline.engine import errors
from feedline.pipeline import io
from feedline.pipeline.tfrecord import frames
from feedline.pipeline.tfrecord.streams import read_compressed

RECORDS = [random.Random(size).randbytes(size) for size in (3, 0, 700_000, 40, 300_000, 5)]
FRAMES = b"".join(map(frames.frame, RECORDS))


def outcomes(blocks):
    found = []
    try:
        for records, failed in blocks:
            found += [failed.get(row, record) for row, record in enumerate(records)]
    except errors.OpError as error:
        found.append(error)
    return found


@pytest.mark.parametrize(
    ("options", "unpack"),
    [
        ("GZIP", gzip.decompress),
        ("ZLIB", zlib.decompress),
        (io.TFRecordOptions("GZIP", compression_level=1), gzip.decompress),
    ],
)
def test_what_is_written_is_one_ordinary_stream(tmp_path, options, unpack):
    path = write_plain(tmp_path / "file", RECORDS, options)
    assert unpack(Path(path).read_bytes()) == FRAMES
    compression = io.TFRecordOptions.get_compression_type_string(options)
    assert outcomes(read_compressed(path, compression)) == RECORDS


def test_joined_and_empty_gzip_files(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"".join(map(gzip.compress, [FRAMES[:30], b"", FRAMES[30:]])))
    assert outcomes(read_compressed(str(path), "GZIP")) == RECORDS
    path.write_bytes(b"")
    assert outcomes(read_compressed(str(path), "GZIP")) == []


def test_every_cut_ends_in_an_error(tmp_path):
    packed, path = gzip.compress(FRAMES[:35]), tmp_path / "file"
    for size in range(1, len(packed)):
        path.write_bytes(packed[:size])
        *records, error = outcomes(read_compressed(str(path), "GZIP"))
        assert records == RECORDS[: len(records)]
        assert isinstance(error, errors.DataLossError)
        assert f"record {len(records)} of {path}" in str(error)


def test_a_damaged_record_costs_only_itself(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(zlib.compress(FRAMES[:99] + bytes([FRAMES[99] ^ 1]) + FRAMES[100:]))
    found = outcomes(read_compressed(str(path), "ZLIB"))
    assert f"record 2 of {path} (offset 35)" in str(found.pop(2))
    assert found == RECORDS[:2] + RECORDS[3:]


def test_a_file_that_shrinks_while_it_is_read(tmp_path):
    path = write_plain(tmp_path / "file", RECORDS, "GZIP")
    blocks = read_compressed(path, "GZIP")
    next(blocks)
    os.truncate(path, 10)
    assert "shrank" in str(outcomes(blocks)[-1])


@pytest.mark.parametrize("written", ["", "ZLIB"])
def test_the_wrong_compression_is_named(tmp_path, written):
    (error,) = outcomes(read_compressed(write_plain(tmp_path / "file", RECORDS, written), "GZIP"))
    assert f"Pass compression_type={written!r}" in str(error)


def test_the_writer_takes_text_and_tensors_and_explains_the_rest(tmp_path):
    with io.TFRecordWriter(tmp_path / "file") as writer:
        writer.write("é")
        writer.write(engine.constant(b"b"))
        with pytest.raises(TypeError, match="SerializeToString"):
            writer.write(io.Example())
    assert (tmp_path / "file").read_bytes() == frames.frame("é".encode()) + frames.frame(b"b")
    with pytest.raises(errors.FailedPreconditionError, match="is closed"):
        writer.write(b"")
    with pytest.raises(errors.NotFoundError, match="absent"):
        io.TFRecordWriter(tmp_path / "absent" / "file")
    with pytest.raises(ValueError, match="'GZIP' or 'ZLIB': got 'gz'"):
        io.TFRecordWriter(tmp_path / "file", "gz")


def test_the_writer_keeps_every_record_as_it_was_given(tmp_path):
    records = [b"%d" % number * (number % 50) for number in range(3000)]
    with io.TFRecordWriter(tmp_path / "file") as writer:
        reused = bytearray()
        for record in records:
            reused[:] = record
            writer.write(reused)
        assert (tmp_path / "file").stat().st_size
        writer.flush()
        assert (tmp_path / "file").read_bytes() == b"".join(map(frames.frame, records))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks.")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_cannot_write_with_its_parents_writer(tmp_path):
    with io.TFRecordWriter(tmp_path / "file") as writer:
        if not (child := os.fork()):
            try:
                writer.write(b"a")
            finally:
                os._exit(not isinstance(sys.exception(), errors.FailedPreconditionError))
    assert os.waitpid(child, 0)[1] == 0
