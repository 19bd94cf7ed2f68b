"""Shuffled documents from Parquet, beside Hugging Face's streaming."""

import statistics
import sys
import time
import zlib
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from contestants import require_equal
from tables import table, with_spread

import feedline as fl

FILES, GROUP, BATCH = 4, 1000, 256


def write(folder, count):
    """Documents of about 2.5 kB, whose words are as unevenly common as real ones."""
    rng = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlucmfwypvb"))
    words = np.array(["".join(rng.choice(letters, n)) for n in rng.integers(2, 10, 20_000)], object)
    paths = [str(folder / f"train-{number}.parquet") for number in range(FILES)]
    for path in paths:
        sizes = rng.integers(100, 670, count // FILES)
        texts = [" ".join(words[(len(words) ** rng.random(n)).astype(int)]) for n in sizes]
        pq.write_table(pa.table({"text": texts}), path, GROUP)
    return paths


def loaders(paths, cache):
    """What starts an epoch. Feedline shuffles all rows, and Hugging Face a buffer of 1,000."""
    ours = fl.read(paths).shuffle(seed=0)
    theirs = datasets.load_dataset(
        "parquet", data_files=paths, split="train", streaming=True, cache_dir=cache
    ).shuffle(seed=0)
    return {
        ("Feedline", "rows"): ours.as_numpy_iterator,
        ("Hugging Face", "rows"): lambda: theirs,
        ("Feedline", "batches"): ours.batch(BATCH).as_numpy_iterator,
        ("Hugging Face", "batches"): lambda: theirs.iter(BATCH),
    }


def summary(elements):
    texts = [text for each in elements for text in np.array(each["text"], object).flat]
    texts = [text.encode() if isinstance(text, str) else text for text in texts]
    return {"count": len(texts), "digest": sum(map(zlib.crc32, texts))}


def seconds(epoch):
    """On the wall, and of CPU time."""
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in epoch():
        pass
    return time.perf_counter() - wall, time.process_time() - cpu


def main(folder, count, rounds):
    datasets.disable_progress_bars()
    datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0
    contestants = loaders(write(folder, count), str(folder / "cache"))
    require_equal("parquet", {who: summary(epoch()) for who, epoch in contestants.items()})
    times = {who: [] for who in contestants}
    for number in range(rounds):
        for who in reversed(contestants) if number % 2 else contestants:
            times[who].append(seconds(contestants[who]))
    rates = {who: [count / wall for wall, _ in each] for who, each in times.items()}
    lines = []
    for (name, unit), each in rates.items():
        cpu = statistics.median(cpu for _, cpu in times[name, unit]) / count * 1e6
        ratio = statistics.median(each) / statistics.median(rates["Hugging Face", "rows"])
        lines.append([name, unit, with_spread(each), f"{cpu:.1f}", f"{ratio:.2f}×"])
    print(
        f"{count:,} shuffled documents of 2.5 kB from Parquet, {GROUP:,} a group, beside the "
        f"streaming of datasets {datasets.__version__}. A batch has {BATCH}.\n"
    )
    header = ["Loader", "By", "Rows a second", "CPU µs a row", "To Hugging Face's rows"]
    print(table(header, lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
