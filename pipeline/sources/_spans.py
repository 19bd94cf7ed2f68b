# cython: boundscheck=True, wraparound=False, infer_types=True, freethreading_compatible=True
# cython: show_performance_hints=False
# mypy: ignore-errors
"""Reads many parts of many local files with one release of the GIL."""

import cython
import numpy as np
from cython import Py_ssize_t as Size
from cython.cimports._machine import modified_ns, read_at
from cython.cimports.cpython.bytes import PyBytes_AsString, PyBytes_FromStringAndSize
from cython.cimports.libc.stdint import int64_t
from cython.cimports.posix import fcntl, unistd
from cython.cimports.posix.stat import fstat, struct_stat

Spans = cython.typedef(cython.const[int64_t][:, :])


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _fill(file: cython.int, spans: Spans, at: Size, end: Size, into: cython.p_char) -> cython.bint:
    """Whether all was there. Spans that follow each other take one read."""
    while at < end:
        start, stop = spans[at, 0], spans[at, 1]
        at += 1
        while at < end and spans[at, 0] == stop:
            stop = spans[at, 1]
            at += 1
        if read_at(file, into, stop - start, start) < stop - start:
            return False
        into += stop - start
    return True


def read(paths: list, counts: list, spans) -> tuple[bytes, np.ndarray]:
    """The spans end to end, of which each path in turn has so many, and what each file then was.

    That is its size and the time of its last change, or -1 for both if it could not be read.
    """
    own: Spans = (spans := np.array(spans, np.int64))  # No other thread may change them.
    ends = np.cumsum([0, *counts])
    sizes = spans[:, 1] - spans[:, 0]
    if len(paths) != len(counts) or ends[len(paths)] != len(spans) or min(counts, default=0) < 0:
        raise ValueError("Each path needs a count, and each span a path.")
    if spans.min(initial=0) < 0 or sizes.min(initial=0) < 0 or sizes.sum(dtype=float) > 2**62:
        raise ValueError("A span must start in its file, and stop no sooner.")
    firsts: int64_t[:] = ends
    places: int64_t[:] = np.concatenate([[0], sizes.cumsum()])
    names: Size[:] = np.empty(len(paths), np.intp)
    for number, path in enumerate(held := tuple(paths)):
        names[number] = cython.cast(Size, PyBytes_AsString(path))
    found: int64_t[:, :] = (statuses := np.full((len(held), 2), -1, np.int64))
    into = PyBytes_AsString(data := PyBytes_FromStringAndSize(cython.NULL, places[len(spans)]))
    status = cython.declare(struct_stat)
    with cython.nogil:
        for at in range(names.shape[0]):
            name = cython.cast(cython.p_char, names[at])
            file = fcntl.open(name, fcntl.O_RDONLY | fcntl.O_CLOEXEC)
            if file < 0:
                continue
            is_whole = _fill(file, own, firsts[at], firsts[at + 1], into + places[firsts[at]])
            if is_whole and fstat(file, cython.address(status)) == 0:
                found[at, 0], found[at, 1] = status.st_size, modified_ns(cython.address(status))
            unistd.close(file)
    return data, statuses
