"""Seeded, mutated inputs for the parsers, and the law that each must keep on any input.

The tests run a few hundred cases of each target. scripts/fuzz runs them for as long as it is told.
"""

import contextlib
import gzip
import os
import zlib

import numpy as np

from feedline.engine.errors import OpError
from feedline.pipeline.sources.tfrecord import RecordReader
from feedline.pipeline.tfrecord import frames, frames_twin, index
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


def assert_same_block(block, *arguments):
    outs = np.empty((2, len(arguments[-1])), object)
    failed = frames.kernels.read_block(exact(block), *arguments, outs[0])
    assert failed == frames_twin.read_block(block, *arguments, outs[1])
    assert outs[0].tolist() == outs[1].tolist()


def record_case(rng, folder):
    """Kernel and twin agree, and a damaged file gives only records that were written."""
    records = random_records(rng)
    clean = b"".join(map(frames.frame, records))
    data, path = mutate(rng, clean), os.path.join(folder, "records")
    with open(path, "wb") as file:
        file.write(data)
    assert frames.kernels.scan(exact(data), 7) == frames_twin.scan(data, 7)
    for portable in False, True:
        assert frames.kernels.masked_crc(exact(data), portable) == frames_twin.masked_crc(data)

    table = frames.EMPTY_TABLE + frames_twin.scan(clean, 0)
    table = mutate(rng, table) if rng.random() < 0.3 else table
    wanted = np.array([rng.randrange(-1, 2 * len(records) + 2) for _ in range(12)], np.int64)
    base = rng.choice([0, 0, 36])
    assert_same_block(data[base:], base, table, wanted)
    tables = [(os.fsencode(path), table), None, (os.fsencode(path + rng.choice(["", "x"])), table)]
    starts = np.array([0, len(records), len(records) + 1], np.int64)
    assert frames.kernels.advise(tables, starts, wanted) is None
    few, limit = wanted[: rng.randrange(4)], rng.choice([20, 2**20])
    ends = np.zeros((2, len(few)), np.int64)
    native, _ = frames.kernels.read_files(tables, starts, few, limit, ends[0])
    assert native == frames_twin.read_files(tables, starts, few, limit, ends[1])[0]
    assert native is None or ends[0].tolist() == ends[1].tolist()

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
    table = frames.EMPTY_TABLE + frames_twin.scan(b"".join(map(frames.frame, records)), 0)
    others = [rng.randbytes(len(record)) for record in rng.sample(records, len(records))]
    stale = frames.EMPTY_TABLE + frames_twin.scan(b"".join(map(frames.frame, others)), 0)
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
        for record in records:
            writer.write(record)
    return str(path)


def write_plain(path, records, compression=None):
    """A file as other programs write it, with no index."""
    with TFRecordWriter(path, compression) as writer:
        for record in records:
            writer.write(record)
    return str(path)
