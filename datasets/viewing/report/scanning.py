"""Reads a split in stored order: flat features as columns, with images still encoded."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from ....engine.core import structure
from ....engine.core.columns import Column
from ....pipeline import Dataset
from ....pipeline.core.chunk import Chunk
from ....pipeline.core.lazy import Cursor
from ....pipeline.example.examples import ExampleParser, Wanted
from ....pipeline.executor.executor import inline_run
from ....pipeline.stages.function import learn_specs
from ...features import FeaturesDict, Image, Sequence
from ...features.decoders import SkipDecoding
from ...features.flat import FlatFeature
from ...features.plain import as_plain
from ...reading.examples import stored_records
from ..examples import is_in_place


def is_plain_image(feature: Any) -> bool:
    return type(feature).decode_example is Image.decode_example


class Scan:
    """One split. Where features are optional, a chunk's last column is the records themselves."""

    def __init__(self, builder: Any, features: Mapping[str, FlatFeature], split: str):
        self._optional: list[Wanted] = []
        if is_in_place(builder.info):
            nested = builder.as_dataset(split, decoders=_skipping_images(builder.info.features))
            rows = nested.map(lambda example: (_flat(example, features),))
        else:
            rows = self._parsed(Dataset(stored_records(builder.info, split)), features)
        self._node = rows._node
        learn_specs(self._node)
        self._cursor = self.start()

    def _parsed(self, records: Dataset, features: Mapping[str, FlatFeature]) -> Dataset:
        flat = FeaturesDict({name: each.rebuilt() for name, each in features.items()})
        decoders = {
            k: SkipDecoding() for k, each in features.items() if is_plain_image(each.feature)
        }
        self._optional = [
            Wanted(leaf.key, leaf.fields[0].kind)
            for leaf in flat._layout.leaves
            if leaf.info.optional and len(leaf.fields) == len(leaf.path) == 1
        ]
        parse = functools.partial(flat.deserialize_example, decoders=decoders)
        if self._optional:
            return records.map(lambda record: (parse(record), record))
        return records.map(lambda record: (parse(record),))

    def start(self) -> Cursor:
        return Cursor(inline_run(self._node).stream(self._node))

    @functools.cached_property
    def parts(self) -> dict[str, tuple[Any, slice]]:
        """Each feature's spec, and which of a chunk's columns are its own."""
        parts, start = {}, 0
        for name, spec in sorted(self._node.spec[0].items()):
            stop = start + len(structure.component_specs(spec))
            parts[name], start = (spec, slice(start, stop)), stop
        return parts

    def present(self, chunk: Chunk) -> dict[str, np.ndarray]:
        """For each optional feature, which of the good rows have it."""
        if not self._optional:
            return {}
        records: Column = chunk.columns[-1]
        found = ExampleParser(self._optional)(
            np.stack(records) if isinstance(records, list) else records
        )
        return {wanted.key: parsed.present for wanted, parsed in zip(self._optional, found)}

    def example(self, position: int) -> dict[str, Any]:
        """As plain values. A stream is read only once for positions that rise."""
        if position < self._cursor.position:
            self._cursor = self.start()
        chunk = self._cursor.skip_to(position).take(1).read(np.arange(1))
        (row,) = chunk.rows()
        if isinstance(row, Exception):
            raise row
        example = structure.builder(self._node.spec, plain=False)(row)[0]
        return as_plain(example, [(k,) for k, has in self.present(chunk).items() if not has[0]])


def _skipping_images(feature: Any) -> Any:
    if isinstance(feature, FeaturesDict):
        return {name: _skipping_images(part) for name, part in feature.items()}
    if is_plain_image(feature):
        return SkipDecoding()
    return _skipping_images(feature.feature) if isinstance(feature, Sequence) else None


def _flat(value: Any, features: Mapping[str, FlatFeature], path: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, part in value.items():
        name = path + key
        flat |= {name: part} if name in features else _flat(part, features, f"{name}/")
    return flat
