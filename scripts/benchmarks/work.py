"""What a workload is given, what it returns, and how its output is compared."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

PETS = "oxford_iiit_pet:4.0.0"


class Places(NamedTuple):
    inputs: Path
    data_dir: str
    scratch: Path


class Work(NamedTuple):
    epoch: Callable[[], Iterable]
    """Starts one pass over the batches."""
    reset: Callable[[], None] = lambda: None
    """Runs before each pass, off the clock."""
    ordered: bool = False
    counts_batches: bool = False


def summary(batches, ordered=False):
    """The numbers of batches and rows, the dtypes and ranks, and a digest of every value.

    The digest is a sum over the rows, so their order counts only if it is `ordered`.
    """
    count = rows = digest = 0
    kinds = set()
    for batch in batches:
        leaves = [np.asarray(leaf) for leaf in _leaves(batch)]
        kinds.add(" ".join(f"{leaf.dtype}/{leaf.ndim}" for leaf in leaves))
        for row in zip(*leaves, strict=True):
            content = b"|".join([b"%d" % (rows * ordered), *map(_unpadded, row)])
            digest += int.from_bytes(hashlib.sha1(content).digest()[:8])
            rows += 1
        count += 1
    return {"batches": count, "rows": rows, "kinds": sorted(kinds), "digest": digest}


def _leaves(batch):
    if isinstance(batch, Mapping):
        return [batch[name] for name in sorted(batch)]
    return batch if isinstance(batch, list | tuple) else [batch]


def _unpadded(value):
    """How far a row is padded depends on its neighbours, which a shuffle picks."""
    return value if isinstance(value, bytes) else value.tobytes().rstrip(b"\0")
