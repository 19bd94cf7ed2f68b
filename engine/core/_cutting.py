# cython: boundscheck=True, wraparound=False, infer_types=True, freethreading_compatible=True
# cython: auto_pickle=False
# mypy: ignore-errors
"""Cuts `bytes` and rows out of buffers. Only making the objects holds the GIL, not filling them."""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports._machine import prefetch
from cython.cimports.cpython.bytes import PyBytes_AsString, PyBytes_FromStringAndSize
from cython.cimports.cpython.unicode import PyUnicode_DecodeUTF8
from cython.cimports.libc.stdint import int64_t
from cython.cimports.libc.string import memcpy

Bytes = cython.typedef(cython.const[cython.uchar][::1])
Spans = cython.typedef(cython.const[int64_t][:, :])
Numbers = cython.typedef(cython.const[int64_t][:])
Places = cython.typedef(Size[:, ::1])  # An address and a size.
Targets = cython.typedef(Size[::1])

# Below this many bytes, handing the GIL over costs more than the copy.
WORTH_RELEASING = cython.declare(cython.const[cython.Py_ssize_t], 1 << 20)
_NO_SPANS = np.empty((0, 2), np.int64)


@cython.cfunc
@cython.inline
def _address(data: Bytes, start: Size, stop: Size) -> cython.p_const_char:
    if start == stop:
        return ""
    if not 0 <= start < stop <= data.shape[0]:
        raise ValueError("A span reaches outside its buffer.")
    return cython.cast(cython.p_const_char, cython.address(data[start]))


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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
@cython.boundscheck(False)
def _ask_ahead(places: Places, at: Size) -> cython.void:
    """Waiting for a scattered row takes longer than copying it, so its start is asked for early.

    Its two ends come earlier still, since finding their pages holds up all that is asked behind.
    """
    offset: Size
    if (later := at + 8) < places.shape[0]:
        prefetch(cython.cast(cython.p_void, places[later, 0]))
        prefetch(cython.cast(cython.p_void, places[later, 0] + places[later, 1] - 1))
    if (later := at + 4) < places.shape[0]:
        for offset in range(0, min(places[later, 1], 4096), 64):
            prefetch(cython.cast(cython.p_void, places[later, 0] + offset))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
@cython.boundscheck(False)
def _copy(places: Places, targets: Targets) -> cython.void:
    for at in range(places.shape[0]):
        _ask_ahead(places, at)
        source = cython.cast(cython.p_void, places[at, 0])
        memcpy(cython.cast(cython.p_void, targets[at]), source, places[at, 1])


@cython.final
@cython.cclass
class Pieces:
    """Runs of bytes where they lie, in memory that their `owners` keep alive."""

    __weakref__: object
    owners: object
    places: Places
    total = cython.declare(Size, visibility="readonly")

    def __cinit__(self, owners, count: Size):
        self.owners, self.places = owners, np.empty((count, 2), np.intp)

    @cython.cfunc
    @cython.inline
    def _note(self, at: Size, data: Bytes, start: Size, stop: Size) -> cython.void:
        self.places[at, 0] = cython.cast(Size, _address(data, start, stop))
        self.places[at, 1] = stop - start
        self.total += stop - start

    @cython.cfunc
    def _copy_to(self, targets: Targets) -> cython.void:
        # `_owners` keeps the memory alive, should another thread settle them during the copy.
        with cython.critical_section(self):
            _owners, places = self.owners, self.places
        if self.total < WORTH_RELEASING:
            _copy(places, targets)
        else:
            with cython.nogil:
                _copy(places, targets)

    @cython.cfunc
    @cython.critical_section
    def _places(self) -> Places:
        return self.places

    @property
    def lengths(self) -> np.ndarray:
        return self._places().base[:, 1].astype(np.int64)

    def cut(self) -> list[bytes]:
        places = self._places()
        targets: Targets = np.empty(places.shape[0], np.intp)
        strings = []
        for at in range(places.shape[0]):
            strings.append(string := PyBytes_FromStringAndSize(cython.NULL, places[at, 1]))
            targets[at] = cython.cast(Size, PyBytes_AsString(string))
        self._copy_to(targets)
        return strings

    def settle(self) -> bytes:
        """Moves them end to end into one `bytes`, which is then their only owner."""
        with cython.critical_section(self):
            owners = self.owners
        if type(owners) is bytes:  # Until they are settled, it is a view or a tuple.
            return owners
        buffer, lengths = PyBytes_FromStringAndSize(cython.NULL, self.total), self.lengths
        targets = lengths.cumsum() - lengths + cython.cast(Size, PyBytes_AsString(buffer))
        self._copy_to(targets)
        places: Places = np.column_stack([targets, lengths])
        with cython.critical_section(self):
            self.places, self.owners = places, buffer
        return buffer


@cython.final
@cython.cclass
class Cuts:
    """Each piece, made only when it is asked for. A loop that drops it then works in the cache."""

    pieces: Pieces
    at: Size

    def __init__(self, pieces: Pieces):
        self.pieces = pieces

    def __iter__(self):
        return self

    def __next__(self):
        pieces, at = self.pieces, self.at
        with cython.critical_section(pieces):
            if at == pieces.places.shape[0]:
                raise StopIteration
            self.at += 1
            _ask_ahead(pieces.places, at)
            source = cython.cast(cython.p_const_char, pieces.places[at, 0])
            return PyBytes_FromStringAndSize(source, pieces.places[at, 1])


def spanned(data: Bytes, spans: Spans) -> Pieces:
    """The string between each start and stop."""
    pieces = Pieces(data, spans.shape[0])
    for at in range(spans.shape[0]):
        pieces._note(at, data, spans[at, 0], spans[at, 1])
    return pieces


def pick_strings(columns, numbers: Numbers, rows: Numbers) -> Pieces:
    """String `rows[i]` of `columns[numbers[i]]`, for each i."""
    kept: tuple = tuple(columns)
    pieces = Pieces(kept, rows.shape[0])
    for at in range(rows.shape[0]):
        own = cython.cast(Held, kept[numbers[at]], typecheck=True)
        prefetch(cython.address(own.spans[rows[at], 0]))
    for at in range(rows.shape[0]):
        own = cython.cast(Held, kept[numbers[at]], typecheck=True)
        pieces._note(at, own.data, own.spans[rows[at], 0], own.spans[rows[at], 1])
    return pieces


def pick_values(columns, numbers: Numbers, rows: Numbers, out: cython.uchar[:, ::1]) -> None:
    """The same for rows of one size, into `out`."""
    kept: tuple = tuple(columns)
    size = out.shape[1]
    pieces = Pieces(kept, rows.shape[0] if size else 0)
    targets: Targets = np.empty(pieces.places.shape[0], np.intp)
    for at in range(targets.shape[0]):
        own = cython.cast(Held, kept[numbers[at]], typecheck=True)
        if not 0 <= rows[at] < own.data.shape[0] // size:
            raise IndexError("A column lacks a row.")
        pieces._note(at, own.data, rows[at] * size, (rows[at] + 1) * size)
        targets[at] = cython.cast(Size, cython.address(out[at, 0]))
    pieces._copy_to(targets)


def decode(data: Bytes, spans: Spans) -> list[str]:
    """The text between each start and stop, with no `bytes` on the way."""
    texts = []
    for at in range(spans.shape[0]):
        start, stop = spans[at, 0], spans[at, 1]
        texts.append(PyUnicode_DecodeUTF8(_address(data, start, stop), stop - start, cython.NULL))
    return texts
