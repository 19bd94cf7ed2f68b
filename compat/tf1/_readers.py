"""TensorFlow 1's readers, which give the records of the files whose names a queue holds."""

import itertools
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine import dtypes, files
from ...engine.core.context import Context
from ...engine.core.op import Op
from ...engine.core.tensor import Tensor
from ...engine.core.values import Resource
from ...engine.errors import InvalidArgumentError
from ...engine.spec import TensorSpec
from ...pipeline.readers.text import FixedLengthRecordDataset, TextLineDataset
from ...pipeline.readers.tfrecord import TFRecordDataset
from ...pipeline.tfrecord.compression import TFRecordOptions
from ...pipeline.tfrecord.layout import FRAMING

__all__ = ["FixedLengthRecordReader", "TFRecordReader", "TextLineReader", "WholeFileReader"]

KeyedRecords = Iterator[tuple[bytes, bytes]]


class _Place(Resource):
    """How far one reader has come in one session."""

    def __init__(self) -> None:
        self.records: KeyedRecords = iter(())
        self.lock = threading.Lock()

    def close(self) -> None:
        self.records = iter(())


def _take(context: Context, names: Any, count: int, reader: "ReaderBase") -> list[Any]:
    """Up to `count` records of one file, and at least one."""
    if count < 1:
        raise InvalidArgumentError(f"num_records must be positive, got {count}.")
    place = context.resources.get(reader, _Place)
    with place.lock:
        while not (found := list(itertools.islice(place.records, count))):
            place.records = reader._records(names.take()[0].item())
    return found


def _read(context: Context, queue: np.ndarray, *, reader: "ReaderBase") -> list[bytes]:
    return list(_take(context, queue.item(), 1, reader)[0])


def _read_up_to(context: Context, queue: np.ndarray, count: Any, *, reader: "ReaderBase") -> Any:
    found = _take(context, queue.item(), int(count), reader)
    return [np.array(column, object) for column in zip(*found)]


def _reading_op(name: str, signature: str, kernel: Any, shape: list[None]) -> Op:
    specs = [TensorSpec(shape, dtypes.string)] * 2
    return Op(name, signature, kernel, lambda *_, reader: specs, stateful=True, contextual=True)


_READ = _reading_op("FeedlineRead", "resource", _read, [])
_READ_UP_TO = _reading_op("FeedlineReadUpTo", "resource int64", _read_up_to, [None])


class ReaderBase:
    """Gives a key, which names the file and the place in it, and a record."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name or type(self).__name__

    def read(self, queue: Any, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The next key and record. At the end of a file, takes the next name from `queue`."""
        return self._call(_READ, queue, name=name)

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> Any:
        """The next keys and records as vectors. They are shorter at the end of a file."""
        return self._call(_READ_UP_TO, queue, num_records, name=name)

    def _call(self, op: Op, queue: Any, *inputs: Any, name: str | None) -> Any:
        if getattr(queue, "dtypes", None) != [dtypes.string]:
            raise TypeError(f"Expected a queue of names from string_input_producer, got {queue!r}.")
        return tuple(op(queue.queue_ref, *inputs, reader=self, name=name or self._name))

    def _records(self, path: bytes) -> KeyedRecords:
        raise NotImplementedError


def _numbered(path: bytes, dataset: Any, first: int) -> KeyedRecords:
    for number, record in enumerate(dataset.as_numpy_iterator(), first):
        yield b"%s:%d" % (path, number), record


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    """The records of one TFRecord file. `options` is a TFRecordOptions or a compression's name."""
    compression = options.compression_type if isinstance(options, TFRecordOptions) else options
    return TFRecordDataset(files.location(path), compression).as_numpy_iterator()


class TFRecordReader(ReaderBase):
    """Reads TFRecord files. A key holds the record's offset."""

    def __init__(self, name: str | None = None, options: Any = None) -> None:
        super().__init__(name)
        self._options = options

    def _records(self, path: bytes) -> KeyedRecords:
        offset = 0
        for record in tf_record_iterator(path, self._options):
            yield b"%s:%d" % (path, offset), record
            offset += FRAMING + len(record)


class FixedLengthRecordReader(ReaderBase):
    """Reads files of equally long records. A key holds the record's number, from 0."""

    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        *,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        super().__init__(name)
        self._sizes = record_bytes, header_bytes, footer_bytes
        self._encoding = encoding

    def _records(self, path: bytes) -> KeyedRecords:
        dataset = FixedLengthRecordDataset(path, *self._sizes, compression_type=self._encoding)
        return _numbered(path, dataset, 0)


class TextLineReader(ReaderBase):
    """Reads the lines of text files. A key holds the line's number, from 1."""

    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        super().__init__(name)
        self._skipped = skip_header_lines or 0

    def _records(self, path: bytes) -> KeyedRecords:
        return _numbered(path, TextLineDataset(path).skip(self._skipped), self._skipped + 1)


class WholeFileReader(ReaderBase):
    """Reads each file as one record. The key is its name."""

    def _records(self, path: bytes) -> KeyedRecords:
        with files.op_errors():
            return iter([(path, files.read_bytes(path))])
