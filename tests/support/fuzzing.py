"""The loop behind scripts/fuzz."""

import os
import random
import sys
import tempfile
import time

from example_cases import example_case
from record_cases import index_case, mutate, record_case

from feedline.datasets.metadata.slicing import AbstractSplit

SPLITS = {"train": [38, 37, 37, 38], "test": [1], "a-b_1": [], "é": [2**40, 0]}
WORDS = [*SPLITS, *"[]:%+-._ 019٣", "all", "shard", "100", "e9", "nan", "9" * 39, "\n", "[:"]


def split_case(rng, folder):
    """Any text gives a ValueError, or ranges that lie within their splits."""

    def term():
        unit = rng.choice(["", "%", "shard"])
        bounds = [
            rng.choice(["", f"{rng.randint(-4, 4)}{unit}", f"{rng.randint(-200, 200)}{unit}"])
            for _ in "ab"
        ]
        return rng.choice(list(SPLITS)) + rng.choice(
            ["", f"[{bounds[0]}]", f"[{':'.join(bounds)}]"]
        )

    text = "+".join(term() for _ in range(rng.randint(1, 3)))
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(text) + 1)
        word = rng.choice(WORDS) * rng.choice([1] * 50 + [3000])
        text = text[:at] + word + text[at + rng.randrange(2) :]
    if rng.random() < 0.2:
        text = mutate(rng, text.encode()).decode(errors="surrogateescape")
    try:
        ranges = AbstractSplit.from_spec(text).ranges(SPLITS)
    except ValueError as error:
        ranges, message = [], str(error)
    assert ranges or message.startswith(("Bad split", "Unknown split"))
    assert all(0 <= start <= stop <= sum(SPLITS[name]) for name, start, stop in ranges)


TARGETS = {"record": record_case, "example": example_case, "index": index_case, "split": split_case}


def main(target, seconds, first_seed=None):
    first = seed = random.randrange(2**40) if first_seed is None else int(first_seed)
    print(f"{target}: starting at seed {first}", flush=True)
    deadline = time.monotonic() + float(seconds)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FEEDLINE_CACHE_DIR"] = folder
        try:
            while time.monotonic() < deadline:
                TARGETS[target](random.Random(seed), folder)
                seed += 1
        except Exception as error:
            error.add_note(f"Repeat this with: scripts/fuzz {target} 1 {seed}")
            raise
    print(f"{target}: {seed - first:,} executions, no failure")


if __name__ == "__main__":
    main(*sys.argv[1:])
