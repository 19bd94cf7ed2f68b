"""PyTorch's DataLoader: a persistent worker a core, or none and whole batches from memory."""

import os

import numpy as np
import torch
from examples_by_index import Examples, digit, pet
from torch.utils import data
from work import Work

WORKERS = {"num_workers": len(os.sched_getaffinity(0)), "persistent_workers": True}


def pets(places):
    return Work(data.DataLoader(Examples(places, "pets", pet), 64, True, **WORKERS).__iter__)


def digits(places):
    return Work(data.DataLoader(Examples(places, "digits", digit), 128, True, **WORKERS).__iter__)


def arrays(places):
    rows = data.TensorDataset(torch.from_numpy(np.load(places.inputs / "rows.npy")))
    batches = data.BatchSampler(data.RandomSampler(rows), 128, drop_last=False)
    return Work(data.DataLoader(rows, batch_size=None, sampler=batches).__iter__)
