"""A dataset from arrays, or from any iterable of dicts."""

import contextlib
import functools
import itertools
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any

import numpy as np

from ...engine import files
from ...engine.util.lazy import lazy_import
from ..builders import DatasetBuilder
from ..features import FeaturesDict
from ..in_place.listing import is_split
from ..tabular.columns import Rule
from ..tabular.inference import bad_row, infer
from ..tabular.rows import Place, Row, Rows
from .builder import Content, ImportBuilder, supervised_keys
from .records import in_threads

tempfile = lazy_import("tempfile")


def prepare_from_examples(
    name: str,
    data: Any,
    *,
    data_dir: files.Location | None = None,
    features: Mapping[str, Any] | FeaturesDict | None = None,
    label: str | None = None,
    shuffle: bool = False,
    overwrite: bool = False,
) -> DatasetBuilder:
    """Prepares `data` as the dataset `name`, prints its features and gives its builder.

    Args:
        data: An iterable of dicts; a dict of arrays or a DataFrame; an array, which is named
            `input`; or a pair of arrays, `input` and `label`. That is the split `train`, and a
            dict of such things by the names of their splits gives several.
        features: As in `prepare_from_files`. A whole `FeaturesDict` saves a pass, in which an
            iterable's examples wait in a temporary file.
        label, shuffle, overwrite: As in `prepare_from_files`.
    """
    if isinstance(data, str | os.PathLike):
        raise TypeError(f"Expected examples or arrays: got {data!r}. Use prepare_from_files().")
    builder = ImportBuilder(name, data_dir)
    parts = data if _is_dict_of_splits(data) else {"train": data}
    splits: dict[str, Callable[[], Rows]] = {
        split: functools.partial(_rows, split, part) for split, part in parts.items()
    }
    with contextlib.ExitStack() as stack:
        if isinstance(features, FeaturesDict):
            rule = Rule(features, lambda example, _: example)
        else:
            for split, part in parts.items():
                if not _columns(part) and not isinstance(part, list):
                    file = stack.enter_context(_scratch_file(builder.data_dir_root))
                    splits[split] = _replayable(splits[split](), file)
            rule = infer(splits, features or {}, label=label)
        if not label and all(map(_holds_arrays, parts.values())):
            label = "label"
        examples = {name: functools.partial(_examples, rows, rule) for name, rows in splits.items()}
        keys = supervised_keys(rule.feature, label)
        return builder.write(Content(rule.feature, examples, keys, shuffle), overwrite=overwrite)


def _examples(read: Callable[[], Rows], rule: Rule) -> Iterator[tuple[int, Any]]:
    def convert(row: Row) -> Any:
        place, values = row
        try:
            return rule.convert(values, place)
        except ValueError as error:
            return bad_row(place, error)

    converted = in_threads(convert, read()) if rule.is_slow else ([convert(row)] for row in read())
    for number, example in enumerate(itertools.chain.from_iterable(converted)):
        if isinstance(example, ValueError):
            raise example
        yield number, example


def _is_column(data: Any) -> bool:
    if isinstance(data, list | tuple | range):
        return bool(data) and not isinstance(data[0], Mapping) and not _holds_arrays(data)
    return hasattr(data, "__array__") and hasattr(data, "shape") and not hasattr(data, "columns")


def _holds_arrays(data: Any) -> bool:
    """Whether `data` is a tuple whose items are columns, and not examples."""
    if not isinstance(data, tuple) or not data:
        return False
    return all(isinstance(item, list | tuple | range) or getattr(item, "ndim", 0) for item in data)


def _is_dict_of_splits(data: Any) -> bool:
    if not isinstance(data, Mapping):
        return False
    return all(map(is_split, data)) or not any(map(_is_column, data.values()))


def _columns(data: Any) -> dict[str, Any]:
    """The arrays of `data` by name, if it is made of arrays."""
    if _holds_arrays(data):
        if len(data) != 2 or any(map(_holds_arrays, data)):
            raise TypeError(
                "A tuple of arrays is a pair of inputs and labels. Give other arrays, or splits, "
                "in a dict by their names."
            )
        return dict(zip(("input", "label"), data))
    if _is_column(data):
        return {"input": data}
    return dict(data.items()) if hasattr(data, "items") else {}


def _rows(split: str, data: Any) -> Rows:
    if columns := _columns(data):
        lengths = {name: len(column) for name, column in columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"The arrays of the split {split!r} differ in length: {lengths}.")
        data = (dict(zip(columns, values)) for values in zip(*map(_values, columns.values())))
    for number, example in enumerate(data):
        place = Place(f"split {split!r}", number, "example")
        if not isinstance(example, Mapping):
            raise TypeError(f"{place}: expected a dict, and got a {type(example).__name__}.")
        yield place, example


def _values(column: Any) -> Iterable[Any]:
    if hasattr(column, "columns"):
        return (row for _, row in _rows("", column))
    if hasattr(column, "filled") and np.ma.is_masked(column):
        return column.tolist()
    if hasattr(column, "isna") and column.hasnans:  # pandas has several marks for a gap.
        return column.to_numpy(object, na_value=None)
    return np.asarray(column) if hasattr(column, "__array__") else column


def _scratch_file(data_dir: str) -> IO[bytes]:
    """It lies beside the data, because the system's temporary folder may be in memory."""
    if files.is_url(data_dir):
        return tempfile.TemporaryFile()
    files.makedirs(data_dir)
    return tempfile.TemporaryFile(dir=data_dir)


def _replayable(rows: Rows, file: IO[bytes]) -> Callable[[], Rows]:
    count = 0
    for row in rows:
        pickle.dump(row, file, pickle.HIGHEST_PROTOCOL)
        count += 1

    def replay() -> Rows:
        file.seek(0)
        return (pickle.load(file) for _ in range(count))

    return replay
