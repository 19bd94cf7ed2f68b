"""Seeded, mutated inputs for the parsers, and the law that each must keep on any input.

The tests run a few hundred cases of each target. scripts/fuzz runs them for as long as it is told.
"""

import contextlib
import gzip
import os
import zlib

import google_crc32c
import numpy as np

from feedline.engine.errors import OpError
from feedline.pipeline.sources.tfrecord import RecordReader
from feedline.pipeline.tfrecord import _frames, frames, index, layout
from feedline.pipeline.tfrecord.streams import read_compressed
from feedline.pipeline.tfrecord.verify import verify_shard
from feedline.pipeline.tfrecord.writer import ShardWriter, TFRecordWriter

EDGES = [0, 1, 2, 0x7F, 0x80, 0xFF, 2**16, 2**31 - 1, 2**31, 2**32, 2**48, 2**63 - 1, 2**64 - 1]


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def mutate(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, size = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 8, 30])
        match rng.randrange(7):
            case 0 | 1 if at < len(data):
                data[at] ^= 1 << rng.randrange(8)
            case 2:
                data[at : at + size] = rng.randbytes(size)
            case 3:
                data[at : at + size] = rng.choice([b"", rng.randbytes(2 * size), bytes(size)])
            case 4:
                del data[at:]
            case 5:
                data[at:at] = data[rng.randrange(len(data) + 1) :][: 8 * size]
            case 6:
                edge = rng.choice(EDGES)
                forms = (
                    edge.to_bytes(8, "little"),
                    varint(edge),
                    frames.header_for(edge),
                )
                data[at : at + size] = rng.choice(forms)
    return bytes(data)


def random_records(rng):
    sizes = [0, 1, 7, 20, 20, 20, 100] + [5000, 140_000, 270_000] * (rng.random() < 0.02)
    return [rng.randbytes(rng.choice(sizes)) for _ in range(rng.randrange(12))]


def exact(data):
    """A buffer with nothing after its last byte, so that a sanitizer sees any read past it."""
    return np.frombuffer(data, np.uint8).copy().data


def _checksum(data):
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8).to_bytes(8, "little")[:4]


def _frame(record):
    length = len(record).to_bytes(8, "little")
    return length + _checksum(length) + record + _checksum(record)


def _entry(end, frame):
    return frame[-4:-2] + end.to_bytes(6, "little")


def _entries(data, base=0):
    entries, at = b"", 0
    while (end := at + 16 + int.from_bytes(data[at : at + 8], "little")) <= len(data):
        if _checksum(data[at : at + 8]) != data[at + 8 : at + 12]:
            break
        entries, at = entries + _entry(base + end, data[at:end]), end
    return entries


def _table(records):
    return bytes(8) + _entries(b"".join(map(_frame, records)))


def _record(data, table, row, base=0):
    """The record that a table lists, if its sound frame lies there, from `base` on."""
    if not 0 <= row < layout.count_of(table):
        return None
    start, end = layout.offset_of(table, row), layout.offset_of(table, row + 1)
    frame = data[start:end]
    is_listed = len(frame) == end - start and _entry(end, frame) == table[8 * row + 8 :][:8]
    return frame[12:-4] if start >= base and is_listed and frame == _frame(frame[12:-4]) else None


def _assert_reads_block(rng, data, table, rows):
    base, out = rng.choice([0, 0, 36]), np.empty(len(rows), object)
    failed = _frames.read_block(exact(data[base:]), base, table, rows, out)
    wanted = [_record(data, table, row, base) for row in rows.tolist()]
    assert out.tolist() == wanted
    assert failed == [at for at, record in enumerate(wanted) if record is None]


def _assert_reads_files(rng, path, data, table, count, positions):
    """Of three files, the second has no table, and the third is the first again or is missing."""
    again = rng.random() < 0.5
    files = [(os.fsencode(path), table), None, (os.fsencode(path if again else path + "x"), table)]
    starts = np.array([0, count, count + 1], np.int64)
    _frames.Requests(files, starts, positions).advise()

    few, limit = positions[: rng.randrange(4)], rng.choice([20, 2**20])
    rows = [at if at < count else at - count - 1 if again else -1 for at in few.tolist()]
    wanted, ends = [_record(data, table, row) for row in rows], np.zeros(len(few), np.int64)
    found, _ = _frames.Requests(files, starts, few).read(limit, ends)
    if None in wanted or sum(map(len, wanted)) > limit:
        assert found is None
    else:
        assert found == b"".join(wanted)
        assert ends.tolist() == np.cumsum(list(map(len, wanted))).tolist()


def record_case(rng, folder):
    """The kernel agrees with google-crc32c, and a damaged file gives only what was written."""
    records = random_records(rng)
    clean = b"".join(map(frames.frame, records))
    data, path = mutate(rng, clean), os.path.join(folder, "records")
    with open(path, "wb") as file:
        file.write(data)
    assert clean == b"".join(map(_frame, records))
    assert _frames.scan(exact(data), 7) == _entries(data, 7)
    for by_tables in False, True:
        assert layout.FOOTER.pack(_frames.masked_crc(exact(data), by_tables)) == _checksum(data)

    table = mutate(rng, _table(records)) if rng.random() < 0.3 else _table(records)
    wanted = np.array([rng.randrange(-1, 2 * len(records) + 2) for _ in range(12)], np.int64)
    _assert_reads_block(rng, data, table, wanted)
    _assert_reads_files(rng, path, data, table, len(records), wanted)

    reader = RecordReader([path])
    found, errors = reader.read(np.arange(reader.count(2**62)))
    assert bool(errors) == bool(verify_shard(path).problems)
    _assert_nothing_invented(records, data, found, errors)

    compression, packed = rng.choice([("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
    with open(path, "wb") as file:
        file.write(rng.choice([packed(data, 1), mutate(rng, packed(clean, 1))]))
    with contextlib.suppress(OpError):
        for found, errors in read_compressed(path, compression):
            _assert_nothing_invented(records, None, found, errors)


def _assert_nothing_invented(records, data, found, errors):
    assert all(isinstance(error, OpError) for error in errors.values())
    assert all(row in errors or record in records for row, record in enumerate(found))
    if data is not None and not errors:
        assert b"".join(map(frames.frame, found)) == data


def index_case(rng, folder):
    """Whatever lies in the index, each position gives its own record or an error."""
    records, path = random_records(rng), os.path.join(folder, "shard")
    with open(path, "wb") as file:
        file.write(b"".join(map(frames.frame, records)))
    table = _table(records)
    others = [rng.randbytes(len(record)) for record in rng.sample(records, len(records))]
    stale = _table(others)
    resealed = index.encode(mutate(rng, table))
    stored = rng.choice([mutate(rng, index.encode(table)), resealed, index.encode(stale)])
    with open(path + index.SUFFIX, "wb") as file:
        file.write(stored)
    reader = RecordReader([path], [len(records)])
    for position in rng.sample(range(len(records)), len(records)):
        found, errors = reader.read(np.array([position]))
        assert not errors
        # An index forged with sound checksums can list true records at the wrong places.
        assert found[0] == records[position] or (stored is resealed and found[0] in records)
    assert verify_shard(path, len(records)).problems == []


def write_shard(path, records):
    with ShardWriter(path) as writer:
        writer.write_all(list(records))
    return str(path)


def write_plain(path, records, compression=None):
    """A file as other programs write it, with no index."""
    with TFRecordWriter(path, compression) as writer:
        for record in records:
            writer.write(record)
    return str(path)
