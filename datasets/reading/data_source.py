"""Random access to a split, as PyTorch's DataLoader and Grain expect it."""

import contextlib
import enum
import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...engine import dtypes, nest
from ...engine.core import structure
from ...engine.core.chunked import run_chunk
from ...engine.core.columns import Column, dense, rows_of
from ...engine.core.context import eager
from ...engine.core.tensor import EagerTensor
from ...engine.errors import annotate
from ...engine.spec import TensorSpec
from ...pipeline.core.functions import as_element_error, try_tracing
from ...pipeline.core.run import Run
from ...pipeline.example import messages
from ...pipeline.executor.executor import inline_run
from ...pipeline.sources.origins import describe
from ..features.plain import as_plain
from ..metadata import DatasetInfo
from ..metadata.slicing import SplitArg
from .examples import chosen_features, stored_records


class DeserializeMethod(enum.Enum):
    """What a data source gives: decoded examples, Example messages, or the records' bytes."""

    DESERIALIZE_AND_DECODE = "deserialize_and_decode"
    DESERIALIZE_NO_DECODE = "deserialize_no_decode"
    RAW_BYTES = "raw_bytes"


class DataSource(Sequence[Any]):
    """The examples of a split in stored order, as arrays and Python scalars. It pickles."""

    def __init__(
        self, info: DatasetInfo, split: SplitArg, decoders: Any, method: DeserializeMethod
    ):
        self.dataset_info, self.split, self.decoders = info, split, decoders
        self.deserialize_method = DeserializeMethod(method)
        self._records = stored_records(info, split)
        self._deserialize  # noqa: B018  Bad decoders are refused now, and not in some worker.

    def __len__(self) -> int:
        return self._records.ranges.size

    def __iter__(self) -> Iterator[Any]:
        # Sequence's own would take a decoder's IndexError for the end.
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self.__getitems__(range(len(self))[key])
        return self.__getitems__([key])[0]

    def __getitems__(self, keys: Sequence[int]) -> list[Any]:
        size, wanted = len(self), [operator.index(key) for key in keys]
        for key in wanted:
            if not -size <= key < size:
                raise IndexError(f"{self} has {size} examples, and none at {key}.")
        if not wanted:
            return []
        positions = np.array([key % size for key in wanted], np.int64)
        chunk = self._records.read(positions, self._run)
        for error in chunk.errors.values():
            raise error
        (records,) = chunk.columns
        if len(wanted) > 1:
            with contextlib.suppress(Exception):  # One by one, the error finds its record.
                return self._deserialize(records)
        examples = []
        for row, position in enumerate(positions.tolist()):
            try:
                examples += self._deserialize(
                    records[row : row + 1] if len(wanted) > 1 else records
                )
            except Exception as error:
                annotate(error, f"in {describe(self._records, position, self._run)}")
                raise as_element_error(error)  # noqa: B904
        return examples

    @functools.cached_property
    def _run(self) -> Run:
        return inline_run(self._records)

    @functools.cached_property
    def _deserialize(self) -> Callable[[Column], list[Any]]:
        if self.deserialize_method is DeserializeMethod.RAW_BYTES:
            return lambda records: list(dense(records))
        if self.deserialize_method is DeserializeMethod.DESERIALIZE_NO_DECODE:
            return lambda records: list(map(messages.Example.FromString, dense(records)))
        features, decoders = chosen_features(self.dataset_info, self.decoders)
        decode = _compiled(functools.partial(features.deserialize_example, decoders=decoders))
        absent = features._layout.absent
        if not any(leaf.info.optional for leaf in features._layout.leaves):
            return lambda records: list(map(as_plain, decode(records)))
        return lambda records: list(map(as_plain, decode(records), map(absent, dense(records))))

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_deserialize", "_run")}

    def __repr__(self) -> str:
        # Grain compares this text when it restores a checkpoint, so it holds no address.
        decoders = self.decoders and nest.map_structure(lambda d: type(d).__name__, self.decoders)
        name = self.dataset_info.name
        return f"DataSource(name={name}, split={self.split!r}, decoders={decoders})"


def _compiled(decode: Callable[[Any], Any]) -> Callable[[Column], Iterable[Any]]:
    """`decode` over a vector of records.

    It is no `map`, whose draws follow from the position and the epoch. An index has no epoch, and a
    decoder that augments must still draw anew each time.
    """
    traced = try_tracing(decode, TensorSpec((), dtypes.string))
    if not (traced and traced.repeats):
        return lambda records: [decode(EagerTensor(record)) for record in rows_of(records)]
    function = traced.function
    build = structure.builder(function.output_spec, plain=False)

    def run(records: Column) -> Iterable[Any]:
        if function.stateful or function.seeds:
            return [build(function.plan.run([each], eager.context)) for each in rows_of(records)]
        columns = run_chunk(function.plan, [records], len(records), eager.context)
        return map(build, zip(*map(rows_of, columns)))

    return run
