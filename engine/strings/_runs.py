# cython: boundscheck=True, wraparound=False, infer_types=True, freethreading_compatible=True
# mypy: ignore-errors
"""Joins runs of words. A list for each run, or a buffer of all, would cost more than the joins."""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports.cpython.bytes import (
    PyBytes_AsString,
    PyBytes_AsStringAndSize,
    PyBytes_FromStringAndSize,
)
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy


def join_runs(words: np.ndarray, starts: np.ndarray, stops: np.ndarray, glue: bytes) -> np.ndarray:
    """`glue.join(words[start:stop])` for each pair."""
    held: list = words.tolist()  # No other thread may free them.
    places: Size[:, ::1] = np.empty((len(held), 2), np.intp)  # Each word's address and size.
    data = cython.declare(cython.p_char)
    at: Size
    for at, word in enumerate(held):
        PyBytes_AsStringAndSize(word, cython.address(data), cython.address(places[at, 1]))
        places[at, 0] = cython.cast(Size, data)
    between: cython.p_char = glue
    gap: Size = len(glue)
    firsts: cython.const[int64_t][:] = starts.astype(np.int64, copy=False)
    ends: cython.const[int64_t][:] = stops.astype(np.int64, copy=False)
    joined: object[::1] = (results := np.empty(firsts.shape[0], object))
    for run in range(firsts.shape[0]):
        start, stop = firsts[run], ends[run]
        size: Size = 0
        for at in range(start, stop):
            size += places[at, 1] + gap * (at > start)
        joined[run] = string = PyBytes_FromStringAndSize(cython.NULL, size)
        to: cython.p_char = PyBytes_AsString(string)
        for at in range(start, stop):
            if at > start:
                memcpy(to, between, gap)
                to += gap
            memcpy(to, cython.cast(cython.p_char, places[at, 0]), places[at, 1])
            to += places[at, 1]
    return results
