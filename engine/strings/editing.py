"""Ops that treat each string by itself."""

import base64
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import dtypes
from ..ragged.tensor import elementwise
from . import patterns
from ._fingerprint import fingerprints, keyed_fingerprints
from .kernels import bytes_of, per_column, per_string, text_of


def _recase(method: str) -> Callable[..., Any]:
    def make(encoding: str) -> Callable[[bytes], bytes]:
        if encoding not in ("", "utf-8"):
            raise ValueError(f"The encoding must be '' (ASCII) or 'utf-8', got {encoding!r}.")
        on_text = getattr(str, method)
        return (lambda x: bytes_of(on_text(text_of(x)))) if encoding else getattr(bytes, method)

    return make


def _counts_characters(unit: str) -> bool:
    if unit not in ("BYTE", "UTF8_CHAR"):
        raise ValueError(f"The unit must be 'BYTE' or 'UTF8_CHAR', got {unit!r}.")
    return unit == "UTF8_CHAR"


def _length(unit: str) -> Callable[[bytes], int]:
    return (lambda string: len(text_of(string))) if _counts_characters(unit) else len


def _part(whole: Any, start: int, size: int) -> Any:
    if abs(start) > len(whole):
        raise ValueError(f"The position {start} is outside {whole!r}, of length {len(whole)}.")
    return whole[start:][: size if size >= 0 else None]


def _substr(unit: str) -> Callable[..., bytes]:
    if _counts_characters(unit):
        return lambda string, start, size: bytes_of(_part(text_of(string), start, size))
    return _part


def _buckets(strings: list[bytes], *, num_buckets: int) -> np.ndarray:
    return fingerprints(strings) % np.uint64(num_buckets)


def _keyed_buckets(strings: list[bytes], *, num_buckets: int, key: Sequence[int]) -> np.ndarray:
    return keyed_fingerprints(strings, *(half % 2**64 for half in key)) % np.uint64(num_buckets)


def _bucket_count(num_buckets: int) -> int:
    if num_buckets < 1:
        raise ValueError(f"num_buckets must be at least 1, got {num_buckets}.")
    return int(num_buckets)


def _to_base64(pad: bool) -> Callable[[bytes], bytes]:
    return lambda string: base64.urlsafe_b64encode(string).rstrip(b"" if pad else b"=")


def _from_base64(string: bytes) -> bytes:
    return base64.b64decode(string + b"=" * (-len(string) % 4), b"-_", validate=True)


LOWER = per_string("StringLower", "string", _recase("lower"), encoding="")
UPPER = per_string("StringUpper", "string", _recase("upper"), encoding="")
STRIP = per_string("StringStrip", "string", lambda: bytes.strip)
LENGTH = per_string("StringLength", "string", _length, dtypes.int32, unit="BYTE")
SUBSTR = per_string("Substr", "string T T", _substr, unit="BYTE")
REGEX_REPLACE = per_column(
    "RegexReplace", "string string string", patterns.replace, replace_global=True
)
REGEX_FULL_MATCH = per_column("RegexFullMatch", "string string", patterns.matches, dtypes.bool)
HASH_BUCKET = per_column("StringToHashBucketFast", "string", _buckets, dtypes.int64, num_buckets=1)
KEYED_HASH_BUCKET = per_column(
    "StringToHashBucketStrong", "string", _keyed_buckets, dtypes.int64, num_buckets=1, key=None
)
ENCODE_BASE64 = per_string("EncodeBase64", "string", _to_base64, pad=False)
DECODE_BASE64 = per_string("DecodeBase64", "string", lambda: _from_base64)


def lower(input: Any, encoding: str = "", name: str | None = None) -> Any:
    """In lower case: ASCII letters, or all letters with `encoding='utf-8'`."""
    return elementwise(lambda x: LOWER(x, encoding=encoding, name=name), input)


def upper(input: Any, encoding: str = "", name: str | None = None) -> Any:
    """In upper case: ASCII letters, or all letters with `encoding='utf-8'`."""
    return elementwise(lambda x: UPPER(x, encoding=encoding, name=name), input)


def strip(input: Any, name: str | None = None) -> Any:
    """Without ASCII white space at either end."""
    return elementwise(lambda x: STRIP(x, name=name), input)


def length(input: Any, unit: str = "BYTE", name: str | None = None) -> Any:
    """The length of each string, in bytes or in `UTF8_CHAR`s."""
    return elementwise(lambda x: LENGTH(x, unit=unit, name=name), input)


def substr(input: Any, pos: Any, len: Any, unit: str = "BYTE", name: str | None = None) -> Any:
    """Up to `len` units from `pos`. A negative `pos` counts from the end."""
    return elementwise(lambda x: SUBSTR(x, pos, len, unit=unit, name=name), input)


def regex_replace(
    input: Any, pattern: Any, rewrite: Any, replace_global: bool = True, name: str | None = None
) -> Any:
    r"""Replaces the matches of an RE2 pattern. In `rewrite`, `\0` to `\9` stand for groups."""
    return elementwise(
        lambda x: REGEX_REPLACE(x, pattern, rewrite, replace_global=replace_global, name=name),
        input,
    )


def regex_full_match(input: Any, pattern: Any, name: str | None = None) -> Any:
    """Whether an RE2 pattern matches the whole of each string."""
    return elementwise(lambda x: REGEX_FULL_MATCH(x, pattern, name=name), input)


def to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Any:
    """The bucket of each string, from a hash that is the same everywhere and in TensorFlow."""
    count = _bucket_count(num_buckets)
    return elementwise(lambda x: HASH_BUCKET(x, num_buckets=count, name=name), input)


def to_hash_bucket_strong(
    input: Any, num_buckets: int, key: Sequence[int], name: str | None = None
) -> Any:
    """`to_hash_bucket_fast` with a hash that also depends on `key`, two 64-bit integers."""
    if len(key) != 2:
        raise ValueError(f"The key must be two integers, got {key}.")
    attrs = {"num_buckets": _bucket_count(num_buckets), "key": list(map(int, key))}
    return elementwise(lambda x: KEYED_HASH_BUCKET(x, **attrs, name=name), input)


def encode_base64(input: Any, pad: bool = False, name: str | None = None) -> Any:
    """Each string in web-safe base64, which has `-` and `_` in place of `+` and `/`."""
    return elementwise(lambda x: ENCODE_BASE64(x, pad=pad, name=name), input)


def decode_base64(input: Any, name: str | None = None) -> Any:
    """The bytes that each base64 string spells, with or without its padding."""
    return elementwise(lambda x: DECODE_BASE64(x, name=name), input)
