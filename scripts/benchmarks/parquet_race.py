"""Shuffled documents from Parquet, beside Hugging Face's streaming."""

import os
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from contestants import Loop, paired_ratio, rates_in_turns, require_equal
from tables import table, with_spread

import feedline as fl

FILES, GROUP, BATCH = 4, 1000, 256
CASES = [(2500, "snappy"), (2500, "zstd"), (250, "snappy")]


def write(folder, count, size, codec):
    """Texts of about `size` bytes, whose words are as unevenly common as real ones."""
    rng = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlucmfwypvb"))
    words = np.array(["".join(rng.choice(letters, n)) for n in rng.integers(2, 10, 20_000)], object)
    paths = [str(folder / f"train-{size}-{codec}-{number}.parquet") for number in range(FILES)]
    for path in paths:
        sizes = rng.integers(size // 25, size * 67 // 250, count // FILES)
        texts = [" ".join(words[(len(words) ** rng.random(n)).astype(int)]) for n in sizes]
        pq.write_table(pa.table({"text": texts}), path, GROUP, compression=codec)
    return paths


def decoded(paths):
    """The ceiling: every group on all cores, unshuffled and with no Python string."""

    def read(place):
        with pq.ParquetFile(place[0], pre_buffer=False) as file:
            return file.read_row_group(place[1], use_threads=False)

    places = [(path, at) for path in paths for at in range(pq.read_metadata(path).num_row_groups)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(read, places))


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
        ("pyarrow alone", "groups"): lambda: decoded(paths),
    }


def summary(elements):
    texts = [text for each in elements for text in np.array(each["text"], object).flat]
    texts = [text.encode() if isinstance(text, str) else text for text in texts]
    return {"count": len(texts), "digest": sum(map(zlib.crc32, texts))}


def race(paths, cache, count, rounds):
    contestants = loaders(paths, cache)
    require_equal("parquet", {who: summary(epoch()) for who, epoch in contestants.items()})
    rates = rates_in_turns({who: Loop(x) for who, x in contestants.items()}, count, rounds, 0)
    ratios = [
        paired_ratio(rates[ours], rates["Hugging Face", unit])
        for ours, unit in [
            (("Feedline", "rows"), "rows"),
            (("Feedline", "batches"), "batches"),
            (("pyarrow alone", "groups"), "rows"),
        ]
    ]
    return [*map(with_spread, rates.values()), *(f"{ratio:.2f}×" for ratio in ratios)]


def main(folder, count, rounds):
    datasets.disable_progress_bars()
    datasets.config.SLEEP_TIME_ON_THREADS_SHUTDOWN = 0
    cache = str(folder / "cache")
    lines = [
        [f"{size:,}, {codec}", *race(write(folder, count, size, codec), cache, count, rounds)]
        for size, codec in CASES
    ]
    print(
        f"Shuffled rows a second of {count:,} texts from Parquet, {GROUP:,} a group, beside the "
        f"streaming of datasets {datasets.__version__} (HF). A batch has {BATCH}.\n"
    )
    rates = ["Rows", "HF's rows", "Batches", "HF's batches", "pyarrow alone"]
    print(
        table(["Bytes", *rates, "Rows to HF's", "Batches to HF's", "pyarrow to HF's rows"], lines)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
