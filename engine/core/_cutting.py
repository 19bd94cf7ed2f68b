# cython: boundscheck=True, wraparound=False, infer_types=True, freethreading_compatible=True
# mypy: ignore-errors
"""Cuts `bytes` out of buffers. Only making the objects holds the GIL, not filling them."""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports.cpython.bytes import PyBytes_AsString, PyBytes_FromStringAndSize
from cython.cimports.cpython.unicode import PyUnicode_DecodeUTF8
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy

Bytes = cython.typedef(cython.const[cython.uchar][::1])
Spans = cython.typedef(cython.const[int64_t][:, :])

# Below this many bytes, handing the GIL over costs more than the copy.
WORTH_RELEASING = cython.declare(cython.const[cython.Py_ssize_t], 1 << 20)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
@cython.boundscheck(False)
def _copy(moves: Size[:, ::1]) -> cython.void:
    for at in range(moves.shape[0]):
        to, source = cython.cast(cython.p_void, moves[at, 0]), moves[at, 1]
        memcpy(to, cython.cast(cython.p_void, source), moves[at, 2])


@cython.cfunc
@cython.inline
def _address(data: Bytes, start: Size, stop: Size) -> cython.p_const_char:
    if start == stop:
        return ""
    if not 0 <= start < stop <= data.shape[0]:
        raise ValueError("A span reaches outside its buffer.")
    return cython.cast(cython.p_const_char, cython.address(data[start]))


def cut(buffers: list, counts: list, spans: Spans) -> list[bytes]:
    """The string between each start and stop. Each buffer in turn serves so many `spans`."""
    moves: Size[:, ::1] = np.empty((spans.shape[0], 3), np.intp)  # To, from, and how many bytes.
    strings = []
    total: Size = 0
    at: Size = 0
    for buffer, count in zip(buffers, counts):
        data: Bytes = buffer
        for _ in range(cython.cast(Size, count)):
            moves[at, 1] = cython.cast(Size, _address(data, spans[at, 0], spans[at, 1]))
            moves[at, 2] = size = spans[at, 1] - spans[at, 0]
            strings.append(string := PyBytes_FromStringAndSize(cython.NULL, size))
            moves[at, 0] = cython.cast(Size, PyBytes_AsString(string))
            total += size
            at += 1
    if total < WORTH_RELEASING:
        _copy(moves[:at])
    else:
        with cython.nogil:
            _copy(moves[:at])
    return strings


def decode(data: Bytes, spans: Spans) -> list[str]:
    """The text between each start and stop, with no `bytes` on the way."""
    texts = []
    for at in range(spans.shape[0]):
        start, stop = spans[at, 0], spans[at, 1]
        texts.append(PyUnicode_DecodeUTF8(_address(data, start, stop), stop - start, cython.NULL))
    return texts
