"""ArrayRecord files of Examples, whose features are found as those of TFRecord files are."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...engine import dtypes
from ...engine.errors import InvalidArgumentError
from ...pipeline import AUTOTUNE, Dataset
from ...pipeline.sources.array_record import ArrayRecords
from ..features import FeaturesDict
from ..features.decoders import SkipDecoding
from .bare_files import BareFiles, Guess
from .opened import Opened, only
from .tfrecord import _WITH_KNOWN_KEYS, _feature


class _BareArrayRecords(BareFiles):
    def __init__(self, paths: Sequence[str]):
        self.paths, self.compression = list(paths), ""
        self.source = ArrayRecords(paths)

    def records(self) -> Iterator[bytes]:
        return self.source.reader.records()


def open_splits(
    files: Mapping[str, Sequence[str]], columns: Sequence[str] | None, root: str
) -> Opened:
    bare = {split: _BareArrayRecords(paths) for split, paths in files.items()}
    guesses: dict[str, list[Guess]] = {}
    sampled, first = 0, next(iter(bare.values())).paths[0]
    for each in bare.values():
        own, count = each.infer()
        if own is None:
            raise InvalidArgumentError(
                f"The records of {each.paths[0]} are not all Examples. Give array_record's "
                "ArrayRecordDataSource to Dataset.from_source, and parse them with map()."
            )
        sampled += count
        for key, guess in own.items():
            guesses.setdefault(key, []).append(guess)
    if not guesses:
        raise InvalidArgumentError(f"{first} holds no Example that could tell its features.")
    names = only(columns, FeaturesDict(dict.fromkeys(guesses, dtypes.string)), first)
    features = FeaturesDict({key: _feature(key, guesses[key], sampled, first) for key in names})
    skipped = {key: SkipDecoding() for key in features}

    def parse(record: Any) -> Any:
        if columns is None:
            record = _WITH_KNOWN_KEYS(record, keys=frozenset(features))
        return features.deserialize_example(record, decoders=skipped)

    return Opened(
        features, lambda split: Dataset(bare[split].source).map(parse, num_parallel_calls=AUTOTUNE)
    )
