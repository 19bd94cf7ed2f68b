"""`processes=` beside PyTorch's DataLoader, with as many workers that last as long."""

import sys

import numpy as np
import torch
from contestants import Loop, paired_ratio, rates_in_turns, require_equal
from tables import table, with_spread
from torch.utils.data import DataLoader
from work import summary

import feedline as fl

WORKERS, BATCH = 2, 64
STEPS = 16_000


def pure_python(index):
    """About 1 ms."""
    value = int(index)
    for step in range(STEPS):
        value = (value * 31 + step) % 65_521
    return np.full(8, value, np.int64)


def photo(index):
    """64 of them are 9.6 MB."""
    return np.full((224, 224, 3), index % 251, np.uint8)


class Examples:
    def __init__(self, function, count):
        self.function, self.count = function, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.function(index)


def touched(batches):
    """A batch counts only once all of its pages are in this process."""
    for batch in batches:
        batch.numpy().reshape(-1)[::512].sum()
        yield batch


def race(function, count, rounds):
    examples = Examples(function, count)
    numbers = fl.Dataset.range(count)
    loaders = {
        "Serial": numbers.numpy_map(function).batch(BATCH).to_torch(),
        "numpy_map": numbers.numpy_map(function, processes=WORKERS).batch(BATCH).to_torch(),
        "from_source": fl.Dataset.from_source(examples, processes=WORKERS).batch(BATCH).to_torch(),
        "DataLoader": DataLoader(examples, BATCH, num_workers=WORKERS, persistent_workers=True),
    }
    outputs = {who: summary(loader, ordered=True) for who, loader in loaders.items()}
    require_equal(function.__name__, {who: {**x, "count": x["rows"]} for who, x in outputs.items()})
    loops = {who: Loop(lambda loader=loader: touched(loader)) for who, loader in loaders.items()}
    rates = rates_in_turns(loops, count, rounds, 0)
    return [
        [
            who,
            with_spread(rates[who]),
            *(f"{paired_ratio(rates[who], rates[x]):.2f}×" for x in ("Serial", "DataLoader")),
        ]
        for who in loaders
    ]


def main(count, rounds):
    races = {
        "1 ms of pure Python": race(pure_python, count, rounds),
        "Batches of 9.6 MB": race(photo, 8 * count, rounds),
    }
    print(
        f"Examples a second, as PyTorch tensors in batches of {BATCH}, on {WORKERS} worker "
        f"processes that last across epochs. The DataLoader is that of torch {torch.__version__}.\n"
    )
    lines = [[work, *line] for work, lines in races.items() for line in lines]
    print(table(["Work", "Loader", "Rate", "Of the serial rate", "Of the DataLoader's"], lines))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
