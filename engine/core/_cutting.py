# cython: boundscheck=True, wraparound=False, infer_types=True, freethreading_compatible=True
# mypy: ignore-errors
"""Cuts `bytes` and rows out of buffers. Only making the objects holds the GIL, not filling them."""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports.cpython.bytes import PyBytes_AsString, PyBytes_FromStringAndSize
from cython.cimports.cpython.unicode import PyUnicode_DecodeUTF8
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy

Bytes = cython.typedef(cython.const[cython.uchar][::1])
Spans = cython.typedef(cython.const[int64_t][:, :])
Numbers = cython.typedef(cython.const[int64_t][:])
Moves = cython.typedef(Size[:, ::1])  # To, from, and how many bytes.

# Below this many bytes, handing the GIL over costs more than the copy.
WORTH_RELEASING = cython.declare(cython.const[cython.Py_ssize_t], 1 << 20)
_NO_SPANS = np.empty((0, 2), np.int64)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
@cython.boundscheck(False)
def _copy(moves: Moves) -> cython.void:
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


@cython.cfunc
def _make(moves: Moves) -> None:
    total: Size = 0
    for at in range(moves.shape[0]):
        total += moves[at, 2]
    if total < WORTH_RELEASING:
        _copy(moves)
    else:
        with cython.nogil:
            _copy(moves)


@cython.cfunc
@cython.inline
def _unfilled(data: Bytes, spans: Spans, row: Size, move: cython.pointer[Size]) -> bytes:
    """The object for a row's string, and the move that fills it."""
    start, stop = spans[row, 0], spans[row, 1]
    move[1], move[2] = cython.cast(Size, _address(data, start, stop)), stop - start
    string = PyBytes_FromStringAndSize(cython.NULL, stop - start)
    move[0] = cython.cast(Size, PyBytes_AsString(string))
    return string


def cut(data: Bytes, spans: Spans) -> list[bytes]:
    """The string between each start and stop."""
    moves: Moves = np.empty((spans.shape[0], 3), np.intp)
    strings = []
    for at in range(spans.shape[0]):
        strings.append(_unfilled(data, spans, at, cython.address(moves[at, 0])))
    _make(moves)
    return strings


@cython.final
@cython.cclass
class Held:
    """A column whose memory is acquired once, for many picks. Only strings have `spans`."""

    column = cython.declare(object, visibility="readonly")
    form = cython.declare(str, visibility="readonly")
    data: Bytes
    spans: Spans

    def __init__(self, column, form: str, data: Bytes, spans):
        self.column, self.form, self.data = column, form, data
        self.spans = _NO_SPANS if spans is None else spans


def pick_strings(columns, numbers: Numbers, rows: Numbers) -> list[bytes]:
    """String `rows[i]` of `columns[numbers[i]]`, for each i."""
    kept: tuple = tuple(columns)
    moves: Moves = np.empty((rows.shape[0], 3), np.intp)
    strings = []
    for at in range(rows.shape[0]):
        own = cython.cast(Held, kept[numbers[at]], typecheck=True)
        strings.append(_unfilled(own.data, own.spans, rows[at], cython.address(moves[at, 0])))
    _make(moves)
    return strings


def pick_values(columns, numbers: Numbers, rows: Numbers, out: cython.uchar[:, ::1]) -> None:
    """The same for rows of one size, into `out`."""
    kept: tuple = tuple(columns)
    size = out.shape[1]
    moves: Moves = np.empty((rows.shape[0] if size else 0, 3), np.intp)
    for at in range(moves.shape[0]):
        own = cython.cast(Held, kept[numbers[at]], typecheck=True)
        if not 0 <= rows[at] < own.data.shape[0] // size:
            raise IndexError("A column lacks a row.")
        moves[at, 0] = cython.cast(Size, cython.address(out[at, 0]))
        moves[at, 1] = cython.cast(Size, cython.address(own.data[rows[at] * size]))
        moves[at, 2] = size
    _make(moves)


def decode(data: Bytes, spans: Spans) -> list[str]:
    """The text between each start and stop, with no `bytes` on the way."""
    texts = []
    for at in range(spans.shape[0]):
        start, stop = spans[at, 0], spans[at, 1]
        texts.append(PyUnicode_DecodeUTF8(_address(data, start, stop), stop - start, cython.NULL))
    return texts
