"""Memory in long runs over RLDS episodes, whose frames decode to far more than is stored."""

import itertools
import tracemalloc

import numpy as np
import pytest

from feedline import datasets
from feedline.datasets import features
from feedline.pipeline import AUTOTUNE
from feedline.pipeline.executor import pool

EPISODES, STEPS, FRAME = 60, 6, (192, 192, 3)
DECODED_BYTES = EPISODES * STEPS * np.prod(FRAME)


@pytest.fixture(scope="module")
def episodes(tmp_path_factory):
    step = {"frame": features.Image(shape=FRAME), "action": features.Tensor(shape=(7,), dtype="f4")}
    steps = [
        {"frame": np.full(FRAME, shade, np.uint8), "action": np.zeros(7, np.float32)}
        for shade in range(STEPS)
    ]
    builder = datasets.prepare_from_examples(
        "episodes",
        [{"steps": steps}] * EPISODES,
        features=features.FeaturesDict({"steps": features.Dataset(step)}),
        data_dir=tmp_path_factory.mktemp("episodes"),
    )
    return builder.as_dataset(split="train")


def endless_batches(episodes):
    shuffled = episodes.shuffle(EPISODES, seed=0).repeat()
    return shuffled.interleave(lambda episode: episode["steps"], cycle_length=2).batch(STEPS)


def memory_by_pass(batches, passes):
    """The least that is held during each pass over the episodes, and the most of all."""
    next(iter(batches))  # What a process sets up once is no part of a run.
    tracemalloc.start()
    try:
        held = [
            tracemalloc.get_traced_memory()[0] for _ in itertools.islice(batches, passes * EPISODES)
        ]
        return np.reshape(held, (passes, -1)).min(axis=1), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_is_flat_and_the_shuffle_holds_no_frames(episodes, monkeypatch):
    monkeypatch.setattr("feedline.pipeline.executor.executor.CHUNK_ROWS", 64)  # Full size at once.
    least, most = memory_by_pass(endless_batches(episodes), 9)
    assert most < DECODED_BYTES / 2
    # What is held goes on rising for the first few passes.
    assert min(least[-2:]) - max(least[:6]) < DECODED_BYTES / EPISODES


def test_prefetch_of_episodes_keeps_to_its_budget(episodes, monkeypatch):
    monkeypatch.setattr(pool, "BASE_BYTES", 1 << 20)
    monkeypatch.setattr(pool, "THREAD_BYTES", 0)
    _, most = memory_by_pass(endless_batches(episodes.prefetch(EPISODES)).prefetch(AUTOTUNE), 2)
    assert most < DECODED_BYTES / 2
