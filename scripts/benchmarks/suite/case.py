"""A pipeline of the suite: how it is declared, and what it is given."""

import enum
import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Check(enum.Enum):
    """What must agree with TensorFlow's output."""

    VALUES = enum.auto()
    ROWS = enum.auto()
    """The same rows in any order, as after a shuffle."""
    SHAPES = enum.auto()
    """Only dtypes and shapes, as the two libraries draw other random numbers."""


class Case(NamedTuple):
    make: Callable
    check: Check
    tolerance: float


CASES: dict[str, Case] = {}


def case(make=None, *, check=Check.VALUES, tolerance=0):
    """Registers `make(data)`, which gives a dataset, or a function that starts an epoch.

    Numbers may differ by `tolerance`, and floats also by their rounding.
    """
    if make is None:
        return functools.partial(case, check=check, tolerance=tolerance)
    if CASES.setdefault(make.__name__, Case(make, check, tolerance)).make is not make:
        raise ValueError(f"There is already a pipeline named {make.__name__}.")
    return make


class Data:
    """The benchmark's inputs. Files that a pipeline writes go into `scratch`."""

    def __init__(self, inputs: Path, scratch: Path):
        self._inputs = inputs
        self.scratch = scratch

    def path(self, name):
        return str(self._inputs / name)

    def paths(self, pattern):
        return sorted(map(str, self._inputs.glob(pattern)))

    def contents(self, pattern):
        return [Path(path).read_bytes() for path in self.paths(pattern)]

    def array(self, name, count):
        return np.array(np.load(self.path(f"{name}.npy"), mmap_mode="r")[:count])

    def lines(self, count):
        return Path(self.path("suite/text.txt")).read_bytes().splitlines()[:count]

    def floats(self, *shape):
        return np.random.default_rng(0).random(shape, np.float32)

    def integers(self, below, *shape):
        return np.random.default_rng(0).integers(below, size=shape)
