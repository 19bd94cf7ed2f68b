"""Columns: each looks at all its values, and then says how they are stored."""

import abc
import contextlib
import os
import unicodedata
from collections.abc import Callable, KeysView, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...engine.image import codecs
from ...engine.util.limits import COLUMNS
from .. import features
from . import kernels, photos
from .kernels import Array, pa
from .numbers import parse
from .rows import Place, Places, brief, feature_flag, notice


class Rule(NamedTuple):
    """A feature, and the function that makes a value fit it or raises a ValueError."""

    feature: Any
    convert: Callable[[Any, Place], Any]
    is_slow: bool = False  # It decodes photos, to check them, which threads can share.
    convert_all: Callable[[Array], Array | None] = lambda values: None
    """The same for many values. Where it gives None or raises, `convert` gets each alone."""


class Column(abc.ABC):
    def __init__(self, name: str) -> None:
        self.name = name
        self.first_gap: Place | None = None

    def observe(self, value: Any, place: Place) -> None:
        if value is None:
            self.first_gap = self.first_gap or place
        else:
            self._observe(value, place)

    def _observe(self, value: Any, place: Place) -> None:  # noqa: B027
        """Looks at a value that is there."""

    def observe_all(self, values: Array, place: Places) -> None:
        """Does what `observe` would do for each of a table's cells, or of `arrow_type`'s values."""
        for value, row, _ in kernels.distinct(values):
            self.observe(value, place(row))

    def arrow_type(self) -> Any:
        """The type that holds the JSON values so far exactly, if there is one."""
        return None

    def knowledge(self) -> object:
        """Plain values that change whenever an inferred column learns what bears on its rule."""
        raise NotImplementedError

    @abc.abstractmethod
    def rule(self) -> Rule: ...

    def report_gaps(self, stand_in: str) -> None:
        if self.first_gap:
            notice(f"{self.name!r} is {stand_in} where it has no value, first at {self.first_gap}.")


# The columns whose features the user chose, by name; None for those to leave out.
# Each is taken out when the data shows it, so what remains was misspelt.
Declared = dict[str, Column | None]


class Fields(Column):
    """A dict of columns. `infer` makes those that are not declared."""

    def __init__(self, name: str, declared: Declared, infer: Callable[[str], Column]) -> None:
        super().__init__(name)
        self._declared, self._infer = declared, infer
        self._first: Place | None = None
        self.columns: dict[str, Column] = {}
        self.dropped: set[str] = set()

    def observe(self, value: Any, place: Place) -> None:
        value = value or {}
        self._meet(value.keys(), place)
        for key, column in self.columns.items():
            column.observe(value.get(key), place)

    def observe_all(self, values: Array, place: Places) -> None:
        parts = _parts(values)
        self._meet(parts.keys(), place(0))
        for key, column in self.columns.items():
            if key in parts:
                column.observe_all(parts[key], place)
            else:
                column.observe(None, place(0))

    def arrow_type(self) -> Any:
        types = {key: column.arrow_type() for key, column in self.columns.items()}
        is_known = not self.dropped and all(each is not None for each in types.values())
        return pa.struct(types) if is_known else None

    def knowledge(self) -> object:
        return [(key, column.knowledge()) for key, column in self.columns.items()]

    def _meet(self, keys: KeysView[Any], place: Place) -> None:
        if not keys <= self.columns.keys():
            new = [key for key in keys if key not in self.columns and key not in self.dropped]
            if new:
                COLUMNS.check(f"{place}: {self.name or 'the data'}", len(self.columns) + len(new))
            for key in new:
                self._add(key, place)
        self._first = self._first or place

    def _add(self, key: Any, place: Place) -> None:
        if not isinstance(key, str) or not key:
            raise ValueError(f"{place}: a feature's name must be text: got {brief(key)}.")
        name = f"{self.name}/{key}" if self.name else key
        column = self._declared.pop(name) if name in self._declared else self._infer(name)
        if column is None:
            self.dropped.add(key)
            return
        self.columns[key] = column
        if self._first:
            column.observe(None, self._first)

    def rule(self) -> Rule:
        rules = {key: column.rule() for key, column in self.columns.items()}

        def convert(value: Any, place: Place) -> dict[str, Any]:
            converted, value = {}, value if isinstance(value, Mapping) else {}
            for key, rule in rules.items():
                try:
                    converted[key] = rule.convert(value.get(key), place)
                except ValueError as error:
                    raise ValueError(f"in {key!r}, {error}") from error
            return converted

        def convert_all(values: Array) -> Array | None:
            parts, gaps = _parts(values), pa.nulls(len(values), pa.string())
            converted = [rule.convert_all(parts.get(key, gaps)) for key, rule in rules.items()]
            is_done = all(part is not None for part in converted)
            return pa.StructArray.from_arrays(converted, list(rules)) if is_done else None

        described = features.FeaturesDict({key: rule.feature for key, rule in rules.items()})
        return Rule(described, convert, any(r.is_slow for r in rules.values()), convert_all)


def _parts(struct: Array) -> dict[str, Array]:
    return dict(zip(struct.type.names, struct.flatten()))


class Labels(Column):
    """Classes, named by the values that occur. An example with none gets -1.

    `read_cell` gives None for a cell of a table that marks a gap.
    """

    def __init__(self, name: str, read_cell: Callable[[Any, str, Place], Any] | None = None):
        super().__init__(name)
        self._read_cell = read_cell
        self._names: set[str] = set()
        self._types: set[type] = set()

    def _class_of(self, value: Any, place: Place) -> str | None:
        if self._read_cell and value is not None:
            value = self._read_cell(value, self.name, place)
        return _class_name(value)

    def arrow_type(self) -> Any:
        if self._types <= {str, type(None)}:
            return pa.string()
        return pa.int64() if self._types <= {int, type(None)} else None

    def observe(self, value: Any, place: Place) -> None:
        self._types.add(type(value))
        if _is_single(value):  # Any other is refused in the second pass, where it may be skipped.
            super().observe(self._class_of(value, place), place)

    def _observe(self, value: Any, place: Place) -> None:
        self._names.add(value)

    def rule(self) -> Rule:
        self.report_gaps("-1")
        names = sorted(self._names)
        if all(parse(name, ".") is not None for name in names):
            names.sort(key=lambda name: parse(name, ".") or 0)
            self._report_renumbering(names)
        self._report_look_alikes(names)
        numbers = {None: -1} | {name: number for number, name in enumerate(names)}

        def convert(value: Any, place: Place) -> int:
            if not _is_single(value):
                raise ValueError(f"{brief(value)} is not the name of one class.")
            return numbers[self._class_of(value, place)]

        def convert_all(values: Array) -> Array:
            return kernels.map_distinct(lambda value: convert(value, Place("")), values, np.int64)

        return Rule(features.ClassLabel(names=names), convert, convert_all=convert_all)

    def _report_renumbering(self, names: list[str]) -> None:
        for number, name in enumerate(names):
            if parse(name, ".") != number:
                notice(
                    f"The classes of {self.name!r} count from 0, so {name} is stored as {number}. "
                    f"To keep the values, pass {feature_flag(self.name, 'int64')} (features=)."
                )
                return

    def _report_look_alikes(self, names: list[str]) -> None:
        spellings: dict[object, str] = {}
        for name in names:
            plain = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
            first = spellings.setdefault(parse(plain, ".") or plain, name)
            if first != name:
                notice(
                    f"{first!r} and {name!r} are two classes of {self.name!r}. If they are meant "
                    "to be one, spell them alike."
                )
                return


def _is_single(value: Any) -> bool:
    return not isinstance(value, Mapping | list | tuple) and not len(getattr(value, "shape", ()))


def _class_name(value: Any) -> str | None:
    if hasattr(value, "__array__"):
        value = np.asarray(value).item()
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():  # One gap turns pandas's ints into floats.
        value = int(value)
    content = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    # macOS stores an accent apart from its letter, and the file of class names has one a line.
    name = unicodedata.normalize("NFC", content.decode(errors="backslashreplace"))
    return name.strip().replace("\n", " ") or None


class Photos(Column):
    """Photos of the dtype that all of them have, or scaled to the `dtype` that the user chose."""

    def __init__(self, name: str, dtype: DTypeLike | None = None) -> None:
        super().__init__(name)
        self._chosen = dtype
        self._first_of: dict[np.dtype, Place] = {}

    def _observe(self, value: Any, place: Place) -> None:
        # What is no photo is refused in the second pass, where it may be skipped.
        with contextlib.suppress(OSError, ValueError):
            if self._chosen is None and (dtype := _depth_of(_located(value, place))) is not None:
                self._first_of.setdefault(dtype, place)

    def rule(self) -> Rule:
        if len(self._first_of) > 1:
            first, second = (f"{dtype} at {place}" for dtype, place in self._first_of.items())
            raise ValueError(
                f"The photos of {self.name!r} hold {first}, but {second}. To scale all to one "
                f"range, pass {feature_flag(self.name, 'image16')} or "
                f"{feature_flag(self.name, 'image8')} (features=)."
            )
        dtype = np.dtype(self._chosen or next(iter(self._first_of), np.uint8))

        def convert(value: Any, place: Place) -> Any:
            photo = _photo(_located(value, place), place)
            if isinstance(photo, bytes) and codecs.stored_dtype(photo).itemsize > dtype.itemsize:
                return codecs.encode_png(codecs.decode(photo, 0, dtype))
            return photo

        return Rule(features.Image(dtype=dtype), convert, is_slow=True)


def _depth_of(value: Any) -> np.dtype | None:
    if isinstance(value, str | os.PathLike):
        return photos.stored_dtype(Path(value))
    if isinstance(value, bytes):
        return codecs.stored_dtype(value)
    if hasattr(value, "getbands"):
        return np.dtype(np.uint16 if value.getbands() == ("I",) else np.uint8)
    is_pixels = isinstance(value, np.ndarray) and value.dtype in (np.uint8, np.uint16)
    return value.dtype if is_pixels else None


def _located(value: Any, place: Place) -> Any:
    """A path in a file counts from that file's folder."""
    is_path = isinstance(value, str) and place.unit == "line"
    return Path(place.source).parent / value.strip() if is_path else value


def _photo(value: Any, place: Place) -> Any:
    if isinstance(value, str | os.PathLike):
        try:
            return photos.storable(Path(value).read_bytes())
        except (OSError, ValueError) as error:
            name = "" if os.fspath(value) == place.source else f"{value}: "
            raise ValueError(f"{name}{getattr(error, 'strerror', None) or error}") from error
    if isinstance(value, bytes):
        return photos.storable(value)
    if not isinstance(value, np.ndarray) and not hasattr(value, "getbands"):
        raise ValueError(f"expected a photo or its path, and got {brief(value)}.")
    return value


class Given(Column):
    """Values for a feature that the user has made."""

    def __init__(self, name: str, feature: Any) -> None:
        super().__init__(name)
        self._feature = feature

    def observe_all(self, values: Array, place: Places) -> None:
        """The feature is settled."""

    def rule(self) -> Rule:
        def convert(value: Any, place: Place) -> Any:
            if place.unit == "line":  # The writer checks it too, but cannot name the line.
                try:
                    self._feature.encode_example(value)
                except (TypeError, OverflowError, OSError) as error:
                    raise ValueError(str(error)) from error
            return value

        return Rule(self._feature, convert)


def tensor(dtype: Any, shape: tuple[int | None, ...] = ()) -> Any:
    """The feature for such values. An array of numbers is stored as one buffer."""
    is_text = np.dtype(dtype).kind in "OSUT"
    raw = shape and not is_text
    return features.Tensor(
        shape=shape, dtype=np.str_ if is_text else dtype, encoding="bytes" if raw else "none"
    )
