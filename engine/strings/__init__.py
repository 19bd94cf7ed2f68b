"""Ops on strings, as in `tf.strings`. Most of them take ragged tensors too."""

from .editing import (
    length,
    lower,
    regex_full_match,
    regex_replace,
    strip,
    substr,
    to_hash_bucket_fast,
    to_hash_bucket_strong,
    upper,
)
from .joining import join, ngrams, reduce_join, unicode_encode, unicode_transcode
from .numbers import as_string, format, to_number
from .splitting import bytes_split, split, unicode_decode, unicode_split

__all__ = [
    "as_string",
    "bytes_split",
    "format",
    "join",
    "length",
    "lower",
    "ngrams",
    "reduce_join",
    "regex_full_match",
    "regex_replace",
    "split",
    "strip",
    "substr",
    "to_hash_bucket_fast",
    "to_hash_bucket_strong",
    "to_number",
    "unicode_decode",
    "unicode_encode",
    "unicode_split",
    "unicode_transcode",
    "upper",
]
