"""`from_source` beside PyTorch's DataLoader, over the same Hugging Face datasets on disk."""

import os
import statistics
import sys
import time
from pathlib import Path

import datasets
import numpy as np
import psutil
import torch
from contestants import require_equal
from tables import table, with_spread
from torch.utils import data
from work import summary

from feedline.pipeline import Dataset

CORES = len(os.sched_getaffinity(0))


def columns(count):
    rng = np.random.default_rng(0)
    tokens = [rng.integers(1, 50_000, size, np.int32) for size in rng.integers(16, 256, count)]
    labels = rng.integers(0, 10, count)
    return {
        "numbers": {"label": labels} | {f"x{n}": rng.normal(size=count) for n in range(8)},
        "token lists": {"label": labels, "input_ids": tokens},
        "text": {"label": labels, "text": [" ".join(map(str, row[:40])) for row in tokens]},
    }


def padded(rows):
    ids = [torch.as_tensor(row["input_ids"]) for row in rows]
    labels = torch.tensor([row["label"] for row in rows])
    return {"input_ids": torch.nn.utils.rnn.pad_sequence(ids, batch_first=True), "label": labels}


def loaders(rows, size):
    pads = "input_ids" in rows.column_names
    shuffled = Dataset.from_source(rows).shuffle(seed=0)
    options = {"shuffle": True, "collate_fn": padded if pads else None}
    return {
        "Feedline": (shuffled.padded_batch if pads else shuffled.batch)(size).to_torch(),
        "DataLoader": data.DataLoader(rows, size, **options),
        f"DataLoader, {CORES} workers": data.DataLoader(
            rows, size, num_workers=CORES, persistent_workers=True, **options
        ),
    }


def comparable(batch):
    """Text is `str` from one loader and `bytes` from the other."""
    if "text" not in batch:
        return batch
    return batch | {"text": np.array(list(map(os.fsencode, batch["text"])), object)}


def clocks():
    """Wall and CPU seconds, with those of the workers."""
    workers = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))
    return np.array([time.perf_counter(), time.process_time() + workers])


def race(name, rows, size, rounds):
    contestants = loaders(rows, size)
    outputs = {who: summary(map(comparable, loader)) for who, loader in contestants.items()}
    require_equal(name, {who: each | {"count": each["rows"]} for who, each in outputs.items()})
    times = {who: [] for who in contestants}
    for number in range(rounds):
        for who in reversed(contestants) if number % 2 else contestants:
            start = clocks()
            for _ in contestants[who]:
                pass
            times[who].append((clocks() - start) / len(rows))
    return {
        who: f"{with_spread([1 / wall for wall, _ in each])} "
        f"({statistics.median(cpu for _, cpu in each) * 1e6:.1f})"
        for who, each in times.items()
    }


def main(folder, count, rounds):
    datasets.disable_progress_bars()
    lines = []
    for name, values in columns(count).items():
        datasets.Dataset.from_dict(values).save_to_disk(folder / name)
        for size in 64, 256:
            figures = race(name, datasets.load_from_disk(folder / name), size, rounds)
            lines.append([name, str(size), *figures.values()])
    print(
        f"Shuffled rows a second from a Hugging Face dataset of {count:,} (datasets "
        f"{datasets.__version__}), and in brackets the microseconds of CPU time for a row.\n"
    )
    print(table(["Columns", "Batch", *figures], lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
