"""TFRecord files of Examples, with the features that their first records suggest."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes
from ...engine.core.op import PureOp
from ...engine.errors import InvalidArgumentError
from ...engine.files import redact
from ...engine.spec import TensorSpec
from ...pipeline import AUTOTUNE, Dataset
from ..features import FeaturesDict, Image, Tensor
from ..features.decoders import SkipDecoding
from .bare_files import BareFiles, Guess, parse_record
from .opened import Opened, only

_WAY_OUT = "Read them with TFRecordDataset, and parse them with fl.io."


def open_splits(
    files: Mapping[str, Sequence[str]], columns: Sequence[str] | None, root: str
) -> Opened:
    return open_examples({split: BareFiles(paths) for split, paths in files.items()}, columns)


def open_examples(bare: Mapping[str, BareFiles], columns: Sequence[str] | None) -> Opened:
    guesses: dict[str, list[Guess]] = collections.defaultdict(list)
    sampled = 0
    for each in bare.values():
        own, count = each.infer()
        if own is None:
            raise InvalidArgumentError(
                f"The records of {redact(each.paths[0])} are not all Examples. {_WAY_OUT}"
            )
        sampled += count
        for key, guess in own.items():
            guesses[key].append(guess)
    first = redact(next(iter(bare.values())).paths[0])
    if not guesses:
        raise InvalidArgumentError(f"{first} holds no Example that could tell its features.")
    names = only(columns, FeaturesDict(dict.fromkeys(guesses, dtypes.string)), first)
    features = FeaturesDict({key: _feature(key, guesses[key], sampled, first) for key in names})
    skipped = {key: SkipDecoding() for key in features}

    def parse(record: Any) -> Any:
        if columns is None:
            record = _WITH_KNOWN_KEYS(record, keys=frozenset(features))
        return features.deserialize_example(record, decoders=skipped)

    def rows(split: str) -> Dataset:
        return bare[split].dataset().map(parse, num_parallel_calls=AUTOTUNE)

    return Opened(features, rows)


def _feature(key: str, guesses: list[Guess], sampled: int, path: str) -> Any:
    kinds = sorted({kind for guess in guesses for kind in guess.dtypes})
    if len(kinds) > 1 or any(guess.is_list for guess in guesses):
        held = " and ".join(kinds) if len(kinds) > 1 else "the steps of a SequenceExample"
        raise InvalidArgumentError(
            f"In {path}, {key!r} holds {held}. {_WAY_OUT} Or leave it out with columns=."
        )
    lengths = {guess.length for guess in guesses}
    is_fixed = len(lengths) == 1 and sum(guess.records for guess in guesses) == sampled
    length = lengths.pop() if is_fixed else None
    if length == 1 and all(guess.images for guess in guesses):
        # Photos are RGB, also the odd grey one. A PNG may be a mask, and keeps its channels.
        channels = 3 if any("jpeg" in guess.images for guess in guesses) else None
        is_deep = any(guess.has_16_bits for guess in guesses)
        return Image(shape=(None, None, channels), dtype=np.uint16 if is_deep else np.uint8)
    return Tensor(shape=() if length == 1 else (length,), dtype=kinds[0] if kinds else "string")


def _with_known_keys(records: np.ndarray, *, keys: frozenset[str]) -> np.ndarray:
    """The parser passes over what it was not asked for, which here would be a silent loss."""
    for record in records.flat:
        if (message := parse_record(record)) is None:
            raise InvalidArgumentError(f"A record is no Example. {_WAY_OUT}")
        if (
            new := {*message.context.feature}.difference(keys).union(
                message.feature_lists.feature_list
            )
        ):
            raise InvalidArgumentError(
                f"A record has {sorted(new)}, which the first records lack. Pass columns= to "
                "read only some features, or use TFRecordDataset and parse with fl.io."
            )
    return records


_WITH_KNOWN_KEYS = PureOp(
    "WithKnownKeys",
    "string",
    _with_known_keys,
    lambda record, *, keys: TensorSpec(record.shape, record.dtype),
    attrs={"keys": None},
    chunk=lambda records, *, keys: _with_known_keys(np.asarray(records, object), keys=keys),
)
