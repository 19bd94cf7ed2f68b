"""TFRecord files with no metadata: their records, and the features that the first ones suggest."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, files
from ...engine.errors import InvalidArgumentError
from ...engine.image import codecs
from ...engine.util.lazy import lazy_import
from ...pipeline import Dataset, TFRecordDataset
from ...pipeline.example import messages
from ...pipeline.sources.tfrecord import RecordReader
from ...pipeline.tfrecord import frames
from ...pipeline.tfrecord.streams import read_compressed
from ..progress import counted

protobuf = lazy_import("google.protobuf.message")

LIST_MARK = " (list)"  # Tells a feature list from a context feature of the same key.

_SAMPLE_RECORDS = 1000
_SAMPLE_BYTES = 2**25
_DTYPES = {"bytes_list": dtypes.string, "float_list": dtypes.float32, "int64_list": dtypes.int64}


@dataclasses.dataclass
class Guess:
    """What was seen under one key. A feature list counts the values of each step."""

    is_list: bool
    dtypes: set[str] = dataclasses.field(default_factory=set)
    lengths: set[int] = dataclasses.field(default_factory=set)
    image_formats: set[str | None] = dataclasses.field(default_factory=set)
    has_16_bits: bool = False
    records: int = 0

    def see(self, feature: Any) -> None:
        values = _values(feature)
        self.lengths.add(len(values))
        if kind := feature.WhichOneof("kind"):
            self.dtypes.add(_DTYPES[kind].name)
        if kind == "bytes_list":
            self.image_formats.update(map(_image_format, values))
            if self.images:
                self.has_16_bits |= any(codecs.stored_dtype(each) == np.uint16 for each in values)

    @property
    def length(self) -> int | None:
        """The number of values, if it never varies."""
        return min(self.lengths) or None if len(self.lengths) == 1 else None

    @property
    def images(self) -> list[str]:
        """The formats, if every value is an image file."""
        return [] if None in self.image_formats else sorted(filter(None, self.image_formats))


class BareFiles:
    def __init__(self, paths: Sequence[str]):
        self.paths = list(paths)
        self.compression = _compression(self.paths[0])

    def dataset(self) -> Dataset:
        return TFRecordDataset(self.paths, compression_type=self.compression)

    def records(self) -> Iterator[bytes]:
        if not self.compression:
            yield from RecordReader(self.paths).records()
            return
        for path in self.paths:
            for records, errors in read_compressed(path, self.compression):
                yield from records[: min(errors, default=None)]
                if errors:
                    raise errors[min(errors)]

    def count(self) -> int:
        if self.compression:
            return sum(1 for _ in counted(self.records(), "counting", unit="records"))
        total = 0
        for path in counted(self.paths, "counting", total=len(self.paths), unit="files"):
            reader = RecordReader([path])
            count = reader.count(2**62)
            list(reader.records(max(count - 1, 0)))  # Damage that stopped the count shows here.
            total += count
        return total

    def infer(self) -> tuple[dict[str, Guess] | None, int]:
        """The features of the first records, and how many were read. None if not all Examples."""
        guesses: dict[str, Guess] = {}
        count = size = 0
        for record in itertools.islice(self.records(), _SAMPLE_RECORDS):
            count, size = count + 1, size + len(record)
            if (message := parse_record(record)) is None:
                return None, count
            for key, is_list, steps in _entries(message):
                guess = guesses.setdefault(key, Guess(is_list))
                guess.records += 1
                for feature in steps:
                    guess.see(feature)
            if size > _SAMPLE_BYTES:
                break
        return dict(sorted(guesses.items())), count

    def examples(self) -> Iterator[dict[str, Any]]:
        """Each record's own values, with images decoded. What is no Example comes as `record`."""
        for record in self.records():
            if (message := parse_record(record)) is None:
                yield {"record": record}
                continue
            yield {
                key: list(map(_plain, steps)) if is_list else _plain(steps[0])
                for key, is_list, steps in sorted(_entries(message), key=lambda entry: entry[0])
            }


def _compression(path: str) -> str:
    head = files.read_range(path, 0, min(files.size(path), 12))
    compression = frames.compression_of(head) if head else ""
    if compression is None:
        raise InvalidArgumentError(
            f"{files.redact(path)} is not a TFRecord file: it starts with {head!r}. Restore it, "
            "or name its real format with format= (--format)."
        )
    return compression


def parse_record(record: bytes) -> Any:
    """An Example reads as a SequenceExample with no lists. Other messages have unknown fields."""
    try:
        message = messages.SequenceExample.FromString(record)
    except protobuf.DecodeError:
        return None
    size = message.ByteSize()
    message.DiscardUnknownFields()
    return message if message.ByteSize() == size else None


def _entries(message: Any) -> Iterator[tuple[str, bool, Sequence[Any]]]:
    context = message.context.feature
    for key, feature in context.items():
        yield key, False, [feature]
    for key, steps in message.feature_lists.feature_list.items():
        yield key + LIST_MARK * (key in context), True, steps.feature


def _values(feature: Any) -> Sequence[Any]:
    kind = feature.WhichOneof("kind")
    return getattr(feature, kind).value if kind else ()


def _plain(feature: Any) -> Any:
    values = [_decoded(value) if isinstance(value, bytes) else value for value in _values(feature)]
    return values[0] if len(values) == 1 else values


def _decoded(value: bytes) -> bytes | np.ndarray:
    with contextlib.suppress(InvalidArgumentError):
        return codecs.decode(value)
    return value


def _image_format(value: bytes) -> str | None:
    if b"\0" in value[:4096]:  # Every image file has one, and text such as "BMW" has none.
        with contextlib.suppress(InvalidArgumentError):
            return codecs.image_format(value)
    return None
