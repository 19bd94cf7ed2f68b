"""Pipelines whose saved states lie in tests/stored. Every release must be able to run this file.

`python resume_cases.py FILE` writes the states of the Feedline that it imports. Add cases at will,
but change none that a stored file holds.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from feedline.compat import tf
from feedline.pipeline import Dataset, TextLineDataset, TFRecordDataset


def sequences(ds):
    """One to five copies of each number."""
    return ds.map(lambda x: tf.fill([x * 7 % 11 % 5 + 1], x))


def shifted(ds):
    return ds.map(lambda x: x + 1_000_000)


def filtered(ds):
    return ds.filter(lambda x: x % 3 > 0)


def flat_mapped(ds, longest=4):
    return ds.flat_map(lambda x: Dataset.range(x, x + x % (longest + 1)))


def interleaved(ds, longest=6, cycle_length=3):
    return ds.interleave(lambda x: Dataset.range(x, x + x % (longest + 1)), cycle_length, 2)


def bucketed(ds, sizes=(3, 2, 2)):
    return sequences(ds).bucket_by_sequence_length(tf.size, [3, 5], sizes)


def bucketed_with_a_straggler(ds, size=2):
    """The first element falls in a bucket of its own, which waits until the end."""
    ds = ds.enumerate().map(lambda at, x: tf.fill([x % 2 + 1 + 7 * (1 - tf.sign(at))], x))
    return ds.bucket_by_sequence_length(tf.size, [2, 5], [size] * 3)


def sampled(ds):
    return Dataset.sample_from_datasets([ds, shifted(ds)], [0.7, 0.3], seed=1)


def chosen(ds):
    choices = Dataset.range(3).map(lambda x: x % 2).repeat()
    return Dataset.choose_from_datasets([ds, shifted(ds)], choices)


def grouped(ds, keys=3, size=4):
    return ds.group_by_window(lambda x: x % keys, lambda _, window: window, size)


def windowed(ds, *arguments):
    return ds.window(*arguments).flat_map(lambda window: window)


def with_draws(ds):
    return ds.map(lambda x: x * 100 + tf.random.uniform([], 0, 100, tf.int64))


STAGES = {
    "bucket": bucketed,
    "bucket with a straggler": bucketed_with_a_straggler,
    "batch_by_tokens": lambda ds: sequences(ds).batch_by_tokens(9),
    "pack": lambda ds: sequences(ds).pack(4).map(lambda tokens, *_: tokens),
    "pack and split": lambda ds: sequences(ds).pack(4, split=True).map(lambda tokens, *_: tokens),
    "pack and truncate": lambda ds: sequences(ds).pack(4, truncate=True).map(lambda x, *_: x),
    "sample": sampled,
    "choose": chosen,
    "interleave": interleaved,
    "flat_map": flat_mapped,
    "window": lambda ds: windowed(ds, 3, 2, 2),
    "group_by_window": grouped,
    "filter": filtered,
    "unbatch": lambda ds: sequences(ds).unbatch(),
    "streamed shuffle": lambda ds: filtered(ds).shuffle(50, seed=2),
    "scan": lambda ds: ds.scan(np.int64(0), lambda total, x: (total + x, total)),
}


def _numbers(count=1500):
    return Dataset.range(count)


def _parsed(ds):
    return ds.map(lambda text: tf.strings.to_number(text, tf.int64))


def _lines(folder):
    return _parsed(TextLineDataset(folder / "lines"))


def _records(folder):
    return _parsed(TFRecordDataset(folder / "records"))


def _zipped_records(folder):
    return _parsed(TFRecordDataset(folder / "records.gz", "GZIP"))


def _around_repeat(name, stage):
    return {
        f"repeat, {name}": (lambda _: stage(_numbers().repeat()), 0, 2501),
        f"{name}, repeat": (lambda _: stage(_numbers(700)).repeat(), 0, 1903),
    }


# Each is a function of the folder of `write_files`, and the epoch and the step of its state.
CASES = {name: case for each in STAGES.items() for name, case in _around_repeat(*each).items()} | {
    "no step taken": (lambda _: bucketed(_numbers().shuffle(20)), 1, 0),
    "buckets that are emptied at the end": (lambda _: bucketed(_numbers(40), [9, 9, 30]), 0, 3),
    "indexed": (lambda _: with_draws(_numbers().shuffle().repeat()).batch(2), 2, 4000),
    "unseeded sample": (
        lambda _: Dataset.sample_from_datasets(
            [_numbers().shuffle(30).repeat(), shifted(_numbers(90).shuffle()).repeat()]
        ),
        2,
        5003,
    ),
    "sample of one that has run out": (
        lambda _: Dataset.sample_from_datasets([_numbers(9), shifted(_numbers(5000))], seed=3),
        0,
        3000,
    ),
    "sample of streams, pack": (
        lambda _: sequences(sampled(filtered(_numbers()).repeat())).pack(5, split=True),
        1,
        3001,
    ),
    "unseeded shuffles around interleave": (
        lambda _: with_draws(interleaved(_numbers(400).shuffle()).shuffle(40).repeat()),
        1,
        4100,
    ),
    "shuffle inside flat_map": (
        lambda _: _numbers().flat_map(lambda x: Dataset.range(x, x + 9).shuffle(4)),
        2,
        2300,
    ),
    "flat_map, shuffle, bucket": (
        lambda _: bucketed(flat_mapped(_numbers()).shuffle(30, seed=4)).repeat(3),
        1,
        2000,
    ),
    "window, group_by_window, batch_by_tokens": (
        lambda _: sequences(grouped(windowed(_numbers().repeat(), 8, 6))).batch_by_tokens(8),
        0,
        2200,
    ),
    "lines": (lambda folder: _lines(folder).shuffle().repeat().batch(2), 1, 2100),
    "lines, bucket": (lambda folder: bucketed(filtered(_lines(folder)).repeat()), 0, 1700),
    "records": (lambda folder: _records(folder).shuffle(100, seed=5).repeat(), 1, 6000),
    "records, pack": (lambda folder: sequences(_records(folder).shuffle(9)).pack(5), 2, 1200),
    "gzip lines": (
        lambda folder: _parsed(TextLineDataset(folder / "lines.gz", "GZIP")).repeat().batch(2),
        0,
        2200,
    ),
    "gzip records, shuffle": (lambda folder: _zipped_records(folder).shuffle(60).repeat(), 1, 4400),
    "files in turns": (
        lambda folder: _parsed(TFRecordDataset([folder / "records"] * 3, num_parallel_reads=2)),
        0,
        3333,
    ),
}


def write_files(folder):
    texts = [b"%d" % number for number in range(2500)]
    (folder / "lines").write_bytes(b"\n".join(texts))
    with tf.io.TFRecordWriter(folder / "records") as writer:
        for text in texts:
            writer.write(text)
    for name in "lines", "records":  # A state holds a file's size, which level 0 fixes.
        (folder / f"{name}.gz").write_bytes(gzip.compress((folder / name).read_bytes(), 0))


def take(iterator, count):
    """Up to `count` elements, as JSON would hold them."""
    elements = [element for _, element in zip(range(count), iterator)]
    return json.loads(json.dumps(elements, default=lambda array: array.tolist()))


def advance(iterator, steps):
    for _ in range(steps):
        next(iterator)
    return iterator


def restored(ds, state):
    iterator = ds.as_numpy_iterator()
    iterator.load_state_dict(json.loads(json.dumps(state)))
    return iterator


def _stored_line(name, folder):
    pipeline, epoch, step = CASES[name]
    with advance(pipeline(folder).iterator(epoch=epoch, as_numpy=True), step) as iterator:
        stored = {"state": iterator.state_dict(), "next": take(iterator, 6)}
    return f"{json.dumps(name)}:{json.dumps(stored, separators=(',', ':'))}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write_files(Path(temporary))
        lines = [_stored_line(name, Path(temporary)) for name in CASES]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n")
