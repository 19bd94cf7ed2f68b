"""Very many records: one process writes and indexes them, and a new one opens and shuffles them."""

import itertools
import json
import os
import sys
import time
from pathlib import Path

from contestants import peak_bytes
from tables import table

from feedline.pipeline import TFRecordDataset, io

SHARDS, BLOCK = 10, 10_000


def _records(folder):
    return TFRecordDataset([folder / f"shard-{number}" for number in range(SHARDS)])


def _batches(records):
    return records.shuffle(seed=0).batch(1024).as_numpy_iterator()


def write(folder, count):
    """Leaves the shards, their indices, and a state from mid-epoch with the batch after it."""
    with io.TFRecordWriter(folder / "block") as writer:
        for number in range(BLOCK):
            writer.write(b"%d" % number)
    shard = (folder / "block").read_bytes() * (count // SHARDS // BLOCK)
    for number in range(SHARDS):
        (folder / f"shard-{number}").write_bytes(shard)
    batches = _batches(_records(folder))
    next(itertools.islice(batches, count // 2 // 1024, None))
    saved = batches.state_dict(), list(map(int, next(batches)))
    (folder / "saved.json").write_text(json.dumps(saved))


def measure(folder):
    state, expected = json.loads((folder / "saved.json").read_text())
    baseline = peak_bytes(os.getpid())
    rows = []

    def timed(step, function):
        start = time.perf_counter()
        result = function()
        rows.append(
            [step, f"{time.perf_counter() - start:.3f}", peak_bytes(os.getpid()) - baseline]
        )
        return result

    def restore():
        batches = _batches(_records(folder))
        batches.load_state_dict(state)
        return next(batches)

    count = timed("Open and count", lambda: len(_records(folder)))
    timed("Open, shuffle globally, take a batch", lambda: next(_batches(_records(folder))))
    if list(map(int, timed("Open, restore in mid-epoch, take a batch", restore))) != expected:
        sys.exit("The restored iterator gave another batch.")
    cells = [[step, seconds, f"{held / count:.1f}"] for step, seconds, held in rows]
    print(f"{count:,} records, once indexed.\n")
    print(table(["Step", "Seconds", "Peak bytes a record"], cells))


if __name__ == "__main__":
    action, folder, *count = sys.argv[1:]
    os.environ["FEEDLINE_CACHE_DIR"] = os.path.join(folder, "cache")
    {"write": write, "measure": measure}[action](Path(folder), *map(int, count))
