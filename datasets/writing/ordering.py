"""TFDS's rules for where an example is stored: its place in the order, and its shard."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...pipeline.tfrecord.layout import FRAMING
from ..download import DownloadConfig

Key = int | str | bytes
Place = Any  # Examples are stored in rising order of it: a digest, or the key itself.
Placed = tuple[Place, Key, Any]  # With the example.

_MANY_SHARDS = 1024


def place(split: str, key: Key, *, shuffled: bool) -> Place:
    if isinstance(key, str):
        text = key.replace("\\", "/").encode(errors="surrogateescape")
    elif isinstance(key, int):
        text = str(key).encode()
    elif isinstance(key, bytes):
        text = key
    else:
        raise TypeError(
            f"An example's key must be an int, a str or bytes. In split {split!r}, {key!r} has the "
            f"type {type(key).__name__}. Convert it with int() or str()."
        )
    return hashlib.md5(split.encode() + text, usedforsecurity=False).digest() if shuffled else key


def hashed_numbers(split: str, keys: range) -> np.ndarray:
    """The shuffled place of each key, as two uint64: its high and its low half."""
    texts = map((split.encode() + b"%d").__mod__, keys)
    digests = [hashlib.md5(text, usedforsecurity=False).digest() for text in texts]
    return np.frombuffer(b"".join(digests), ">u8").reshape(-1, 2).astype(np.uint64)


def placed(split: str, examples: Iterable[Any], *, shuffled: bool) -> Iterator[Placed]:
    """Yields the place with each pair that a builder yields."""
    first = None
    for pair in examples:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TypeError(
                f"A builder must yield (key, example) pairs. For split {split!r} it yielded a "
                f"{type(pair).__name__}. An example's number will do as its key."
            )
        key, example = pair
        where = place(split, key, shuffled=shuffled)
        if first is None:
            first = where
        elif not shuffled and type(where) is not type(first):
            raise TypeError(
                "With disable_shuffling, examples are sorted by key, so the keys need one type. "
                f"Split {split!r} has {first!r} and {key!r}."
            )
        yield where, key, example


def shard_lengths(examples: int, payload_bytes: int, config: DownloadConfig) -> list[int]:
    shards = config.num_shards or _shard_count(examples, payload_bytes, config)
    if shards > max(examples, 1):
        raise ValueError(f"num_shards is {shards}, but a split has only {examples} examples.")
    ends = [round(examples * shard / shards) for shard in range(shards + 1)]
    return [end - start for start, end in itertools.pairwise(ends)]


def _shard_count(examples: int, payload_bytes: int, config: DownloadConfig) -> int:
    total = payload_bytes + FRAMING * examples
    fewest, most = total // config.max_shard_size, total // config.min_shard_size
    if fewest > _MANY_SHARDS:
        return min(-(-fewest // _MANY_SHARDS) * _MANY_SHARDS, examples)
    powers = (2**exponent for exponent in range(10, 0, -1))
    return next((count for count in powers if fewest <= count <= min(most, examples)), 1)
