"""Parquet of ten times the shuffle's budget: each measurement is a process of its own."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from contestants import peak_bytes

import feedline as fl

FILES, ROW_BYTES, BATCH = 10, 2500, 256


def write(folder, budget, group_bytes):
    """A tenth of each row is noise, which keeps the files small. Groups begin with a dictionary."""
    rows, groups = int(group_bytes) // ROW_BYTES, -(-budget // int(group_bytes))
    random = np.random.default_rng(0)
    texts = pa.array(random.bytes(ROW_BYTES // 10) * 10 for _ in range(rows))
    schema = pa.schema({"id": pa.int64(), "content": pa.binary()})
    for number in range(FILES):
        path = folder / f"part-{number}.parquet"
        with pq.ParquetWriter(path, schema, compression="zstd") as writer:
            for group in range(number * groups, (number + 1) * groups):
                writer.write_table(pa.table([np.arange(rows) + group * rows, texts], schema))


def measure(folder, budget, case):
    rows = fl.read(str(folder / "*.parquet"))
    batches = rows.shuffle(seed=0, budget=budget).batch(BATCH)
    if case == "rank":
        batches = batches.distribute(8, 3)
    if case == "restore":  # `skip` goes to a position as a state does.
        batches = batches.skip(len(batches) * 11 // 20).take(1)
    held, read = peak_bytes(os.getpid()), psutil.Process().io_counters().read_chars
    ids = [batch["id"].copy() for batch in batches.as_numpy_iterator()]
    read = psutil.Process().io_counters().read_chars - read
    peak, ids = peak_bytes(os.getpid()), np.concatenate(ids)
    if len(np.unique(ids)) != len(ids) or (case == "epoch" and len(ids) != len(rows)):
        sys.exit("Rows were lost or repeated.")
    stored = sum(path.stat().st_size for path in folder.glob("*.parquet"))
    print(json.dumps([peak, peak - held, read / stored]))


if __name__ == "__main__":
    action, folder, budget, case = sys.argv[1:]
    {"write": write, "measure": measure}[action](Path(folder), int(budget), case)
