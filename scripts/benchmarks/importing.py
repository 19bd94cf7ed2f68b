"""`prepare --from` and `report` on a table, beside pyarrow turning the same file into Parquet."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from contestants import environment, paired_ratio
from tables import table, with_spread

ROWS_AT_ONCE = 10_000
SENTENCE = "the a quick slow brown red fox dog jumps runs over under lazy busy café"

# It times itself, so pyarrow is not charged for starting, as Feedline's commands are.
TO_PARQUET = """
import sys, time, pyarrow.csv, pyarrow.json, pyarrow.parquet
read = pyarrow.csv.read_csv if sys.argv[1].endswith(".csv") else pyarrow.json.read_json
wall, cpu = time.perf_counter(), time.process_time()
pyarrow.parquet.write_table(read(sys.argv[1]), sys.argv[2])
print(time.perf_counter() - wall, time.process_time() - cpu)
"""
COMPARE = """
import sys, numpy as np, pyarrow as pa, pyarrow.parquet, feedline as fl
theirs, rows = pyarrow.parquet.read_table(sys.argv[1]), 0
for batch in fl.load("rows", split="train", data_dir=sys.argv[2]).batch(50_000).as_numpy_iterator():
    part = theirs.slice(rows, 50_000)
    ours = pa.table({name: batch[name] for name in part.column_names}).cast(part.schema)
    assert ours.equals(part), "The prepared values differ from pyarrow's."
    rows += len(part)
assert rows == len(theirs), "Rows are missing."
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float = 0


def some_rows(rng, first):
    size = ROWS_AT_ONCE
    columns = {
        "id": np.arange(first, first + size).tolist(),
        "count": rng.integers(0, 1000, size).tolist(),
        "price": rng.uniform(0, 500, size).round(2).tolist(),
        "score": rng.normal(size=size).round(3).tolist(),
        "city": rng.choice(["Lisbon", "Nairobi", "Osaka", "Quito"], size).tolist(),
        "text": list(map(" ".join, rng.choice(SENTENCE.split(), (size, 13)).tolist())),
    }
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def write(path, size):
    rng, count = np.random.default_rng(0), 0
    with path.open("w", encoding="utf-8") as file:
        while file.tell() < size:
            rows = some_rows(rng, count)
            if path.suffix == ".csv":
                lines = [rows[0]] * (not count) + [row.values() for row in rows]
                file.writelines(",".join(map(str, line)) + "\n" for line in lines)
            else:
                file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            count += len(rows)
    return count


def feedline(folder, *arguments):
    """Its cache is in `folder` too, so no round finds the index that another made."""
    command = [Path(sys.executable).with_name("feedline"), *arguments, "--data-dir", folder]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment(folder))
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"feedline {arguments[0]} failed.")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    seconds = time.perf_counter() - start
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit)


def one_round(source):
    with tempfile.TemporaryDirectory(dir=source.parent) as name:
        folder, parquet = Path(name), Path(name, "rows.parquet")
        output = subprocess.check_output([sys.executable, "-c", TO_PARQUET, source, parquet])
        prepare = feedline(folder, "prepare", "rows", "--from", source)
        report = feedline(folder, "report", "rows", "-o", folder / "rows.html")
        subprocess.run([sys.executable, "-c", COMPARE, parquet, folder], check=True)
    return Cost(*map(float, output.split())), prepare, report


def measure(source, size, rounds):
    rows = write(source, size)
    costs = zip(*[one_round(source) for _ in range(rounds)])
    arrow, prepare, report = (Cost(*zip(*each)) for each in costs)
    return [
        source.suffix[1:],
        f"{rows:,}",
        *(with_spread(cost.wall) for cost in (arrow, prepare, report)),
        f"{paired_ratio(prepare.wall, arrow.wall):.1f}×",
        f"{paired_ratio(prepare.cpu, arrow.cpu):.1f}×",
        f"{max(prepare.mebibytes):.0f}",
    ]


def main(folder, size, rounds):
    lines = [measure(folder / name, size, rounds) for name in ("rows.csv", "rows.jsonl")]
    print(f"Seconds for a file of {size / 1e6:g} MB.\n")
    header = ["Format", "Rows", "pyarrow to Parquet", "`prepare`", "`report`"]
    print(table([*header, "`prepare` to pyarrow", "In CPU time", "Peak MiB"], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
