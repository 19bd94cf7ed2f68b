"""FarmHash's Fingerprint64, which decides TensorFlow's hash buckets."""

import functools
import struct

_MASK = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F


def _words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 8}Q", data)


def _rotate(value: int, bits: int) -> int:
    value &= _MASK
    return value >> bits | value << 64 - bits & _MASK


def _fold(value: int) -> int:
    value &= _MASK
    return value ^ value >> 47


def _pair(first: int, second: int, factor: int) -> int:
    return _fold((second ^ _fold((first ^ second) * factor)) * factor) * factor & _MASK


def _quad(a: int, b: int, c: int, d: int, offset: int) -> tuple[int, int]:
    return _rotate(a + b, 43) + _rotate(c, 30) + d, a + _rotate(b + offset, 18) + c


def _lane(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
    first, second, third, fourth = words
    a += first
    b = _rotate(b + a + fourth, 21)
    total = a + second + third
    return total + fourth & _MASK, b + _rotate(total, 44) + a & _MASK


def _long(data: bytes) -> int:
    y = 81 * _K1 + 113
    x, z = 81 * _K2 + _words(data[:8])[0], _fold(y * _K2 + 113) * _K2
    v = w = (0, 0)
    blocks = [data[start : start + 64] for start in range(0, len(data) - 64, 64)]
    factor, weight = _K1, 1
    for number, block in enumerate([*blocks, data[-64:]]):
        if number == len(blocks):
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            w0 = w[0] + (len(data) - 1 & 63)
            v = v[0] + w0, v[1]
            w = w0 + v[0], w[1]
        words = _words(block)
        x = _rotate(x + y + v[0] + words[1], 37) * factor ^ w[1] * weight
        y = _rotate(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
        z = _rotate(z + w[0], 33) * factor
        v, w = _lane(words[:4], v[1] * factor, x + w[0]), _lane(words[4:], z + w[1], y + words[2])
        x, z = z, x
    left = _pair(v[0], w[0], factor) + _fold(y) * _K0 + z
    return _pair(left, _pair(v[1], w[1], factor) + x, factor)


def fingerprint64(data: bytes) -> int:
    return _long(data) if len(data) > 64 else _short(data)


@functools.lru_cache(maxsize=1 << 16)  # Words and categories come again and again.
def _short(data: bytes) -> int:
    size = len(data)
    factor = _K2 + 2 * size
    if size > 32:
        head, tail = _words(data[:32]), _words(data[-32:])
        a = head[0] * _K2
        y, other = _quad(a, head[1], tail[3] * factor, tail[2] * _K2, _K2)
        c, d = (y + tail[0]) * factor, (_pair(y, other, factor) + tail[1]) * factor
        return _pair(*_quad(head[2] * factor, head[3], c, d, a), factor)
    if size > 16:
        a, b, d, c = _words(data[:16] + data[-16:])
        return _pair(*_quad(a * _K1, b, c * factor, d * _K2, _K2), factor)
    if size >= 8:
        a, b = _words(data[:8] + data[-8:])
        a += _K2
        return _pair(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    if size >= 4:
        a, b = struct.unpack("<2I", data[:4] + data[-4:])
        return _pair(size + (a << 3), b, factor)
    if size:
        y, z = data[0] + (data[size // 2] << 8), size + (data[-1] << 2)
        return _fold(y * _K2 ^ z * _K0) * _K2 & _MASK
    return _K2
