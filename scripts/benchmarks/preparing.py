"""How time and memory grow with the size of a dataset that is prepared. It needs 6 GiB of disk."""

import concurrent.futures
import multiprocessing
import resource
import sys
import tempfile
import time
from typing import NamedTuple

import numpy as np

from feedline import datasets

MIB = 2**20
# Many small examples test the cost of an entry, and fewer large ones the cost of their bytes.
GROWTH_CASES = {"small": (100_000, 100), "large": (3_000, 100_000)}


def prepare(features, examples, folder=None):
    """The seconds that it takes to prepare the examples."""

    class Measured(datasets.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = datasets.core.Version("1.0.0")

        def _info(self):
            return datasets.core.DatasetInfo(
                builder=self, features=datasets.features.FeaturesDict(features)
            )

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            yield from enumerate(examples)

    with tempfile.TemporaryDirectory(dir=folder) as data_dir:
        start = time.perf_counter()
        Measured(data_dir=data_dir).download_and_prepare()
        return time.perf_counter() - start


class Cost(NamedTuple):
    examples: int
    data_mib: float
    seconds: float
    held_mib: float
    """How far the main process's peak of resident memory rose above that for two examples."""


def growth(count, example_bytes, folder=None):
    """The costs of `count` examples and of ten times as many, each in a new process."""
    # A spawned process would inherit this one's peak of memory.
    fresh = {"mp_context": multiprocessing.get_context("forkserver"), "max_tasks_per_child": 1}
    with concurrent.futures.ProcessPoolExecutor(1, **fresh) as pool:
        return [pool.submit(_cost, n, example_bytes, folder).result() for n in (count, 10 * count)]


def _cost(count, example_bytes, folder):
    def prepare_blobs(count):
        examples = ({"blob": bytes([n % 256]) * example_bytes} for n in range(count))
        return prepare({"blob": np.str_}, examples, folder)

    prepare_blobs(2)
    baseline = _peak_mib()
    seconds = prepare_blobs(count)
    return Cost(count, count * example_bytes / MIB, seconds, _peak_mib() - baseline)


def _peak_mib():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MIB
