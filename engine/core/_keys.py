# cython: boundscheck=False, wraparound=False, infer_types=True, freethreading_compatible=True
# mypy: ignore-errors
"""SplitMix64's output function. NumPy would make eight passes, and hand the GIL over for each."""

import cython
from cython.cimports.libc.stdint import uint64_t

FIRST = cython.declare(uint64_t, 0xBF58476D1CE4E5B9)
SECOND = cython.declare(uint64_t, 0x94D049BB133111EB)
# Below this many values, handing the GIL over costs more than the work.
WORTH_RELEASING = cython.declare(cython.const[cython.Py_ssize_t], 8192)


@cython.ccall
@cython.nogil
@cython.exceptval(check=False)
def mixed(bits: uint64_t) -> uint64_t:
    bits = (bits ^ bits >> 30) * FIRST
    bits = (bits ^ bits >> 27) * SECOND
    return bits ^ bits >> 31


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mix(values: uint64_t[::1]) -> cython.void:
    for at in range(values.shape[0]):
        values[at] = mixed(values[at])


def mix_in_place(values: uint64_t[::1]) -> None:
    if values.shape[0] < WORTH_RELEASING:
        _mix(values)
    else:
        with cython.nogil:
            _mix(values)
