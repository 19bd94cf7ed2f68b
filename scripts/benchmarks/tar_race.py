"""`read` beside webdataset, over the same tar shards: shuffled samples, undecoded."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import webdataset
from contestants import Loop, paired_ratio, rates_in_turns
from tables import table, with_spread

import feedline as fl

SHARDS, BUFFER = 8, 1000


def write_shards(folder, count, size):
    """Nothing decodes the photos, so random bytes stand for them."""
    rng = np.random.default_rng(0)
    paths = [str(folder / f"train-{size}-{number}.tar") for number in range(SHARDS)]
    for path, numbers in zip(paths, np.array_split(np.arange(count), SHARDS)):
        with webdataset.TarWriter(path) as writer:
            for number in numbers.tolist():
                photo = b"\xff\xd8\xff" + rng.bytes(rng.integers(size // 2, size * 3 // 2))
                writer.write({"__key__": f"{number:08}", "jpg": photo, "cls": number % 1000})
    return paths


def values(samples):
    return sorted((os.fsencode(each["__key__"]), each["jpg"], int(each["cls"])) for each in samples)


def race(paths, count, rounds):
    start = time.perf_counter()
    ours = fl.read(paths, decoders={"jpg": fl.datasets.decode.SkipDecoding()}).shuffle(seed=0)
    len(ours)
    indexing = (time.perf_counter() - start) / count
    theirs = webdataset.WebDataset(paths, shardshuffle=SHARDS).shuffle(BUFFER)
    contestants = {"Feedline": ours.as_numpy_iterator, "webdataset": theirs.__iter__}
    if values(contestants["Feedline"]()) != values(contestants["webdataset"]()):
        sys.exit("The outputs of tar differ.")
    rates = rates_in_turns({who: Loop(x) for who, x in contestants.items()}, count, rounds, 0)
    ratio = paired_ratio(*rates.values())
    return [*map(with_spread, rates.values()), f"{ratio:.1f}×", f"{indexing * 1e6:.0f}"]


def main(folder, count, rounds):
    lines = [
        [f"{size:,}", f"{samples:,}", *race(write_shards(folder, samples, size), samples, rounds)]
        for size, samples in [(2_000, count), (100_000, count // 2)]
    ]
    print(
        f"Shuffled, undecoded samples a second from {SHARDS} tar shards, one at a time. "
        f"webdataset {webdataset.__version__} shuffles its shards and a buffer of {BUFFER:,}; "
        "Feedline shuffles all.\n"
    )
    header = ["Bytes a photo", "Samples", "Feedline", "webdataset", "Ratio", "µs to index, once"]
    print(table(header, lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
