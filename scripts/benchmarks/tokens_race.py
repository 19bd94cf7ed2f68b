"""Shuffled windows of token files, beside PyTorch's DataLoader over `np.memmap`."""

import bisect
import itertools
import sys
from pathlib import Path

import numpy as np
import torch
from contestants import Loop, paired_ratio, rates_in_turns, require_equal
from tables import table, with_spread
from torch.utils.data import DataLoader
from work import summary

import feedline as fl

VOCABULARY = 50_257
CASES = [(128, 64, 1), (1024, 32, 1), (8192, 8, 1), (1024, 32, 100), (1024, 32, 500)]
"""The length of a window, the size of a batch, and the number of files."""
WORKERS = 0, 2


class Memmapped:
    """What people write, at its best: files stay mapped, and a window is converted once."""

    def __init__(self, paths, length):
        self.files, self.length = [np.memmap(path, np.uint16, "r") for path in paths], length
        counts = ((len(tokens) - 1) // length for tokens in self.files)
        self.firsts = list(itertools.accumulate(counts, initial=0))

    def __len__(self):
        return self.firsts[-1]

    def __getitem__(self, index):
        number = bisect.bisect(self.firsts, index) - 1
        start = (index - self.firsts[number]) * self.length
        window = self.files[number][start : start + self.length + 1]
        tokens = torch.from_numpy(np.array(window, np.int64))
        return tokens[:-1], tokens[1:]


def write(folder, tokens, count):
    paths = [folder / f"{count}-{number:03}.bin" for number in range(count)]
    for path, part in zip(paths, np.array_split(tokens, count)):
        part.tofile(path)
    return paths


def race(paths, length, batch, rounds):
    windows = fl.read_tokens(paths, length, dtype="uint16")
    loaders = {"Feedline": windows.shuffle(seed=0).batch(batch).to_torch()}
    for workers in WORKERS:
        options = {"shuffle": True, "num_workers": workers, "persistent_workers": workers > 0}
        loaders[workers] = DataLoader(Memmapped(paths, length), batch, **options)
    outputs = {who: summary(loader) for who, loader in loaders.items()}
    require_equal("tokens", {who: {**x, "count": x["rows"]} for who, x in outputs.items()})
    loops = {who: Loop(lambda loader=loader: loader) for who, loader in loaders.items()}
    rates = rates_in_turns(loops, len(windows) * length / 1e6, rounds, 0.3)
    ratio = min(paired_ratio(rates["Feedline"], rates[workers]) for workers in WORKERS)
    case = f"{length:,}", str(batch), str(len(paths))
    return [*case, *map(with_spread, rates.values()), f"{ratio:.2f}×"]


def main(folder, count, rounds):
    tokens = np.random.default_rng(0).integers(VOCABULARY, size=count, dtype=np.uint16)
    rows = []
    for length, batch, files in CASES:
        files = min(files, count // (length + 1))  # A quick run has too few tokens for them all.
        rows.append(race(write(folder, tokens, files), length, batch, rounds))
    print(
        f"Millions of tokens a second, from {count:,} uint16 tokens in the page cache to shuffled "
        f"batches of int64 tensors. The DataLoader is that of torch {torch.__version__}.\n"
    )
    theirs = [f"DataLoader, {workers} workers" for workers in WORKERS]
    print(table(["Window", "Batch", "Files", "Feedline", *theirs, "Of the better one's"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
