import hashlib
import inspect
import sys
import time

import numpy as np
import pytest

from feedline.compat import tfds
from feedline.pipeline import Dataset


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("calls", [None, -1])
def test_a_planted_slow_stage_is_named_with_its_line(stream, calls):
    ds = Dataset.range(40).map(lambda x: x + 1)
    ds = ds.filter(lambda x: x > 0) if stream else ds
    line = inspect.currentframe().f_lineno + 1
    ds = ds.numpy_map(lambda x: time.sleep(0.02) or np.zeros(1000, np.uint8), calls)
    profile = ds.shuffle(5).map(lambda x: x + 1).batch(8).prefetch(1).profile()

    assert (profile.elements, profile.examples) == (5, 40)
    assert (profile.bottleneck.name, profile.bottleneck.origin) == (
        "numpy_map",
        f"{__file__}:{line}",
    )
    assert (profile.bottleneck.elements, profile.bottleneck.total_bytes) == (40, 40_000)
    assert f"The bottleneck is numpy_map at {__file__}:{line}" in str(profile)


def spin(x):
    return sum(range(200_000)) + x


class Spinning:
    def __len__(self):
        return 60

    __getitem__ = staticmethod(spin)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells.")
def test_a_stage_that_is_bound_by_the_gil_is_told_of_processes():
    numbers, data = Dataset.range(60), bytes(4 << 20)
    for ds in numbers.numpy_map(spin), numbers.numpy_map(spin, 2), Dataset.from_source(Spinning()):
        profile = ds.batch(4).profile()
        assert profile.bound_by_gil is profile.stages[-2]
        assert "bound by the GIL" in str(profile)
        assert "processes=" in str(profile)
    for ds in (
        numbers.numpy_map(lambda _: hashlib.sha256(data).digest()),
        numbers.numpy_map(lambda x: time.sleep(0.003) or x),
        numbers.numpy_map(lambda x: sum(range(200_000)), processes=1),
    ):
        assert "GIL" not in str(ds.batch(4).profile())


def test_profiling_leaves_the_epoch_as_it_is_and_needs_a_count_for_an_endless_dataset():
    ds = Dataset.range(20).shuffle().repeat()
    assert ds.profile(30).elements == 30
    assert next(iter(ds)) == ds[0]
    with pytest.raises(ValueError, match="num_elements"):
        ds.profile()


def test_tfds_benchmark_prints_the_profile_and_counts_examples(capsys):
    assert tfds.benchmark(Dataset.range(10).batch(4), batch_size=4).examples == 10
    batches = tfds.as_numpy(Dataset.from_tensors(np.zeros(4)).repeat())
    assert tfds.benchmark(batches, num_iter=3, batch_size=4).examples == 12
    assert "12 examples in" in capsys.readouterr().out
