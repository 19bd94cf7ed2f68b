# cython: freethreading_compatible=True, wraparound=False
# mypy: ignore-errors
"""FarmHash's Fingerprint64 and SipHash-2-4, which decide TensorFlow's hash buckets."""

import cython
import numpy as np

Word = cython.typedef(cython.ulonglong)
Bytes = cython.typedef(cython.p_const_uchar)
Pair = cython.struct(first=Word, second=Word)
State = cython.struct(a=Word, b=Word, c=Word, d=Word)

_K0 = cython.declare(Word, 0xC3A5C85C97CB3127)
_K1 = cython.declare(Word, 0xB492B66FBE98F273)
_K2 = cython.declare(Word, 0x9AE16A3B2F90404F)


def fingerprints(strings: list) -> np.ndarray:
    """As uint64, for a list of `bytes`."""
    results = np.empty(len(strings), np.uint64)
    view: Word[::1] = results
    at: cython.Py_ssize_t
    for at, string in enumerate(strings):
        data: Bytes = string
        size: cython.Py_ssize_t = len(string)
        view[at] = _long(data, size) if size > 64 else _short(data, size)
    return results


def keyed_fingerprints(strings: list, first_key: Word, second_key: Word) -> np.ndarray:
    """SipHash as uint64, for a list of `bytes`."""
    results = np.empty(len(strings), np.uint64)
    view: Word[::1] = results
    at: cython.Py_ssize_t
    for at, string in enumerate(strings):
        data: Bytes = string
        view[at] = _sip(data, len(string), first_key, second_key)
    return results


@cython.cfunc
@cython.exceptval(check=False)
def _half(data: Bytes) -> Word:
    high: Word = data[3]
    return data[0] | data[1] << 8 | data[2] << 16 | high << 24


@cython.cfunc
@cython.exceptval(check=False)
def _word(data: Bytes, number: cython.int) -> Word:
    return _half(data + 8 * number) | _half(data + 8 * number + 4) << 32


@cython.cfunc
@cython.exceptval(check=False)
def _rotate(value: Word, bits: cython.int) -> Word:
    return value >> bits | value << 64 - bits


@cython.cfunc
@cython.exceptval(check=False)
def _fold(value: Word) -> Word:
    return value ^ value >> 47


@cython.cfunc
@cython.exceptval(check=False)
def _mix(first: Word, second: Word, factor: Word) -> Word:
    return _fold((second ^ _fold((first ^ second) * factor)) * factor) * factor


@cython.cfunc
@cython.exceptval(check=False)
def _quad(a: Word, b: Word, c: Word, d: Word, offset: Word) -> Pair:
    return Pair(_rotate(a + b, 43) + _rotate(c, 30) + d, a + _rotate(b + offset, 18) + c)


@cython.cfunc
@cython.exceptval(check=False)
def _lane(data: Bytes, a: Word, b: Word) -> Pair:
    a += _word(data, 0)
    b = _rotate(b + a + _word(data, 3), 21)
    total: Word = a + _word(data, 1) + _word(data, 2)
    return Pair(total + _word(data, 3), b + _rotate(total, 44) + a)


@cython.cfunc
@cython.exceptval(check=False)
def _long(data: Bytes, size: cython.Py_ssize_t) -> Word:
    y: Word = 81 * _K1 + 113
    x: Word = 81 * _K2 + _word(data, 0)
    z: Word = _fold(y * _K2 + 113) * _K2
    v: Pair = Pair(0, 0)
    w: Pair = v
    factor: Word = _K1
    weight: Word = 1
    start: cython.Py_ssize_t
    for start in range(0, size, 64):
        block: Bytes = data + min(start, size - 64)
        if start + 64 >= size:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            w.first += size - 1 & 63
            v.first += w.first
            w.first += v.first
        x = _rotate(x + y + v.first + _word(block, 1), 37) * factor ^ w.second * weight
        y = _rotate(y + v.second + _word(block, 6), 42) * factor + v.first * weight
        y += _word(block, 5)
        z = _rotate(z + w.first, 33) * factor
        v = _lane(block, v.second * factor, x + w.first)
        w = _lane(block + 32, z + w.second, y + _word(block, 2))
        x, z = z, x
    left: Word = _mix(v.first, w.first, factor) + _fold(y) * _K0 + z
    return _mix(left, _mix(v.second, w.second, factor) + x, factor)


@cython.cfunc
@cython.exceptval(check=False)
def _short(data: Bytes, size: Word) -> Word:
    end: Bytes = data + size
    factor: Word = _K2 + 2 * size
    a: Word
    b: Word
    pair: Pair
    if size > 16:
        a = _word(data, 0) * (_K2 if size > 32 else _K1)
        pair = _quad(a, _word(data, 1), _word(end, -1) * factor, _word(end, -2) * _K2, _K2)
        if size > 32:
            b = (pair.first + _word(end, -4)) * factor
            c: Word = (_mix(pair.first, pair.second, factor) + _word(end, -3)) * factor
            pair = _quad(_word(data, 2) * factor, _word(data, 3), b, c, a)
        return _mix(pair.first, pair.second, factor)
    if size >= 8:
        a, b = _word(data, 0) + _K2, _word(end, -1)
        return _mix(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    if size >= 4:
        return _mix(size + (_half(data) << 3), _half(end - 4), factor)
    if size:
        a, b = data[0] + (data[size // 2] << 8), size + (data[size - 1] << 2)
        return _fold(a * _K2 ^ b * _K0) * _K2
    return _K2


@cython.cfunc
@cython.exceptval(check=False)
def _sip_rounds(v: State, word: Word, count: cython.int) -> State:
    v.d ^= word
    for _ in range(count):
        v.a += v.b
        v.c += v.d
        v.b = _rotate(v.b, 51) ^ v.a
        v.d = _rotate(v.d, 48) ^ v.c
        v.a = _rotate(v.a, 32) + v.d
        v.c += v.b
        v.b = _rotate(v.b, 47) ^ v.c
        v.d = _rotate(v.d, 43) ^ v.a
        v.c = _rotate(v.c, 32)
    v.a ^= word
    return v


@cython.cfunc
@cython.exceptval(check=False)
def _sip(data: Bytes, size: Word, first_key: Word, second_key: Word) -> Word:
    v: State = State(0x736F6D6570736575, 0x646F72616E646F6D, 0x6C7967656E657261, 0x7465646279746573)
    v = State(v.a ^ first_key, v.b ^ second_key, v.c ^ first_key, v.d ^ second_key)
    at: Word
    for at in range(size // 8):
        v = _sip_rounds(v, _word(data + 8 * at, 0), 2)
    last: Word = size << 56
    for at in range(size % 8):
        last |= cython.cast(Word, data[size - size % 8 + at]) << 8 * at
    v = _sip_rounds(v, last, 2)
    v.c ^= 0xFF
    v = _sip_rounds(v, 0, 4)
    return v.a ^ v.b ^ v.c ^ v.d
