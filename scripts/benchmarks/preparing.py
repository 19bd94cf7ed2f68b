"""The workloads that prepare a dataset: its speed, and how time and memory grow with its size.

Run this file to see the growth alone. It needs 6 GiB of free disk.
"""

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


def prepare(tfds, features, examples, folder=None):
    """The seconds that `tfds`, the real library or Feedline's, takes to prepare the examples."""

    class Measured(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features)
            )

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            yield from enumerate(examples)

    with tempfile.TemporaryDirectory(dir=folder) as data_dir:
        config = tfds.download.DownloadConfig(try_download_gcs=False)
        start = time.perf_counter()
        Measured(data_dir=data_dir).download_and_prepare(download_config=config)
        return time.perf_counter() - start


def build(tfds, images, labels):
    """Examples a second in preparing digits from arrays of shapes (n, 28, 28, 1) and (n,)."""
    features = {
        "image": tfds.features.Image(shape=(28, 28, 1)),
        "label": tfds.features.ClassLabel(num_classes=10),
    }
    examples = ({"image": image, "label": label} for image, label in zip(images, labels))
    return len(images) / prepare(tfds, features, examples)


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
        return prepare(datasets, {"blob": np.str_}, examples, folder)

    prepare_blobs(2)
    baseline = _peak_mib()
    seconds = prepare_blobs(count)
    return Cost(count, count * example_bytes / MIB, seconds, _peak_mib() - baseline)


def _peak_mib():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MIB


if __name__ == "__main__":
    for case in GROWTH_CASES.values():
        for cost in growth(*case):
            print(
                f"{cost.examples:>9,} examples, {cost.data_mib:>5,.0f} MiB: "
                f"{cost.seconds:6.1f} s, {cost.held_mib:3.0f} MiB held"
            )
