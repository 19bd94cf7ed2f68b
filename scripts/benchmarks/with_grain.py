"""Grain: threads where the codecs release the GIL, processes where not, neither for memory."""

import itertools
import os

import grain
import numpy as np
from absl import flags
from examples_by_index import Examples, digit, pet
from work import Work

CORES = len(os.sched_getaffinity(0))

flags.FLAGS.mark_as_parsed()


def _shuffled(source):
    return grain.MapDataset.source(source).shuffle(seed=0)


def pets(places):
    threads = grain.ReadOptions(num_threads=CORES, prefetch_buffer_size=128)
    return Work(
        _shuffled(Examples(places, "pets", pet)).to_iter_dataset(threads).batch(64).__iter__
    )


def digits(places):
    batches = _shuffled(Examples(places, "digits", digit)).batch(128)
    endless = batches.repeat().to_iter_dataset(grain.ReadOptions(num_threads=0))
    # One iterator serves every epoch, so that the workers start only once.
    iterator = iter(endless.mp_prefetch(grain.MultiprocessingOptions(CORES, 4)))
    return Work(lambda: itertools.islice(iterator, len(batches)))


def arrays(places):
    batches = _shuffled(np.load(places.inputs / "rows.npy")).batch(128)
    return Work(batches.to_iter_dataset(grain.ReadOptions(num_threads=0)).__iter__)
