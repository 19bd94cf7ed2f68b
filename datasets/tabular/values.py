"""Columns of JSON's and Python's values, which have types of their own."""

import datetime
import json
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine.util.limits import NESTING_DEPTH
from .. import features
from . import kernels, photos
from .columns import Column, Declared, Fields, Photos, Rule, tensor
from .kernels import Array, pa, pc
from .numbers import EXACT_IN_FLOAT64
from .rows import Place, Places, notice

_KINDS: dict[Any, str] = {
    str | bytes: "text",
    bool | np.bool_: "a truth value",
    int | float | np.number: "a number",
    Mapping: "a dict",
    list | tuple: "a list",
}
_JSON_KINDS = set(_KINDS.values())
_DTYPES = {bool: np.dtype(bool), int: np.dtype(np.int64), float: np.dtype(np.float64)}


def _text(value: Any, place: Place) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes | os.PathLike):
        return os.fsencode(value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return b""
    if isinstance(value, np.datetime64):
        micros = value.astype("datetime64[us]")  # All that Python's datetime holds.
        return _text(micros.item() if micros == value or np.isnat(value) else str(value), place)
    if isinstance(value, datetime.date):
        return value.isoformat().encode()
    return json.dumps(value, ensure_ascii=False, default=_plain).encode()


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _all_text(values: Array) -> Array | None:
    return values.cast(pa.string()) if values.type in (pa.string(), pa.null()) else None


TEXT = Rule(features.Text(), _text, convert_all=_all_text)


class Texts(Column):
    """Text. Any other value is stored as its JSON."""

    def observe_all(self, values: Array, place: Places) -> None:
        """Any value will do."""

    def arrow_type(self) -> Any:
        return pa.string()

    def rule(self) -> Rule:
        return TEXT


class Values(Column):
    """The narrowest feature that holds every value. The user may declare those of a dict."""

    def __init__(self, name: str, declared: Declared, depth: int = 0, in_list: bool = False):
        super().__init__(name)
        self._declared, self._depth, self._in_list = declared, depth, in_list
        self._kinds: dict[str, Place] = {}
        self._dtypes: set[np.dtype] = set()
        self._largest = 0
        self._shape: tuple[int | None, ...] | None = None
        self._fields = Fields(name, declared, lambda key: Values(key, declared, depth + 1, in_list))
        self._items: Values | None = None
        self._photos = Photos(name)

    def observe(self, value: Any, place: Place) -> None:
        if value is None:
            self._fields.observe(None, place)
        super().observe(value, place)

    def _observe(self, value: Any, place: Place) -> None:
        kind = self._kind(value, place)
        if isinstance(value, float) and math.isnan(value):  # pandas's gap, even among texts.
            self.first_gap = self.first_gap or place
        elif kind not in self._kinds:
            NESTING_DEPTH.check(f"{place}: a value", self._depth)
            self._kinds[kind] = place
        if kind in ("a number", "a truth value"):
            self._dtypes.add(_DTYPES.get(type(value)) or np.asarray(value).dtype)
            if isinstance(value, int | np.integer):
                self._largest = max(self._largest, int(value), ~int(value))
        elif kind == "a dict":
            self._fields.observe(value, place)
        elif kind == "a list":
            self._items = self._items or Values(self.name, self._declared, self._depth + 1, True)
            for item in value:
                self._items.observe(item, place)
        elif kind == "a photo":
            self._photos.observe(value, place)
        elif kind == "an array":
            self._observe_array(np.asarray(value), place)

    def observe_all(self, values: Array, place: Places) -> None:
        if values.null_count:
            self.first_gap = self.first_gap or place(kernels.first(values.is_null()))
        if values.null_count == len(values):
            self._fields.observe(None, place(0))
        elif pa.types.is_struct(values.type):
            self._fields.observe_all(values, place)
        elif pa.types.is_list(values.type):
            if self._items and len(items := values.flatten()):
                rows = values.value_parent_indices()
                self._items.observe_all(items, lambda at: place(rows[at].as_py()))
        elif pa.types.is_int64(values.type):
            for end in pc.min_max(values).as_py().values():
                self._observe(end, place(0))
        elif pa.types.is_floating(values.type):
            if (nans := values.is_nan().fill_null(False)).true_count:
                self._observe(math.nan, place(kernels.first(nans)))
        else:
            row = kernels.first(values.is_valid())
            self._observe(values[row].as_py(), place(row))

    def arrow_type(self) -> Any:
        match [*self._kinds]:
            case [] if not self._dtypes:
                return pa.null()
            case ["text"]:
                return pa.string()
            case ["a number" | "a truth value"] if self._largest < 2**63:
                return pa.from_numpy_dtype(np.result_type(*self._dtypes))
            case ["a dict"] if self._fields.columns:
                return self._fields.arrow_type()
            case ["a list"] if self._items and (item := self._items.arrow_type()) is not None:
                return pa.list_(item)
        return None

    def knowledge(self) -> object:
        sizes = self._largest > EXACT_IN_FLOAT64, self._largest >= 2**63
        inner = self._fields.knowledge(), self._items and self._items.knowledge()
        return [*self._kinds], sorted(map(str, self._dtypes)), sizes, bool(self.first_gap), inner

    def _kind(self, value: Any, place: Place) -> str:
        for types, kind in _KINDS.items():
            if isinstance(value, types):
                return kind
        if hasattr(value, "getbands"):
            return "a photo"
        if isinstance(value, os.PathLike):
            return "a photo" if os.fspath(value).lower().endswith(photos.SUFFIXES) else "text"
        if hasattr(value, "__array__") and np.asarray(value).dtype.kind not in "mMV":
            return "an array"
        raise TypeError(
            f"{place}: no feature stores the {type(value).__name__} in {self.name!r}. Convert it "
            f"to a number, text or an array, or pass features={{{self.name!r}: 'text'}}."
        )

    def _observe_array(self, array: np.ndarray, place: Place) -> None:
        shape = array.shape if self._shape is None else self._shape
        if len(shape) != array.ndim:
            raise ValueError(
                f"{place}: {self.name!r} has the shape {array.shape}, but {shape} until here. "
                "Arrays may differ in size, but not in their number of dimensions."
            )
        self._shape = tuple(size if size == new else None for size, new in zip(shape, array.shape))
        self._dtypes.add(np.dtype(object) if array.dtype.kind in "SUT" else array.dtype)
        if array.dtype.kind in "iu" and array.dtype.itemsize == 8 and array.size:
            self._largest = max(self._largest, int(array.max()), ~int(array.min()))

    def rule(self) -> Rule:
        if len(self._kinds) > 1:
            return self._mixed()
        match next(iter(self._kinds), "a number" if self._dtypes else "text"):
            case "a number" | "a truth value":
                return self._numbers()
            case "an array":
                return self._arrays()
            case "a photo":
                return self._photos.rule()
            case "a dict" if self._fields.columns:
                return self._fields.rule()
            case "a list":
                return self._lists()
        self.report_gaps("empty")
        return TEXT

    def _mixed(self) -> Rule:
        first, second = (f"{kind} at {place}" for kind, place in list(self._kinds.items())[:2])
        if not self._kinds.keys() <= _JSON_KINDS:
            raise ValueError(f"{self.name!r} is {first}, but {second}. Give it one type.")
        notice(f"{self.name!r} is stored as text, because it is {first} and {second}.")
        return TEXT

    def _numbers(self) -> Rule:
        dtype = np.result_type(*self._dtypes)
        if self.first_gap and dtype.kind != "f":
            dtype = np.dtype(np.float64)
        if self._largest > {"f": EXACT_IN_FLOAT64, "i": 2**63 - 1}.get(dtype.kind, math.inf):
            notice(f"{self.name!r} is stored as text, because {dtype} cannot hold all its digits.")
            return TEXT
        self.report_gaps("NaN")
        return Rule(
            tensor(dtype),
            lambda value, _: math.nan if value is None else value,
            convert_all=lambda values: values,
        )

    def _arrays(self) -> Rule:
        if self.first_gap:
            raise ValueError(f"{self.first_gap}: the array {self.name!r} is missing.")
        dtype = np.result_type(*self._dtypes)
        if dtype.kind in "fc" and self._largest > EXACT_IN_FLOAT64:
            raise ValueError(
                f"The arrays of {self.name!r} are {' and '.join(sorted(map(str, self._dtypes)))}, "
                f"and {dtype} cannot hold all the digits of their integers. Give them one dtype."
            )
        return Rule(tensor(dtype, self._shape or ()), lambda value, _: np.asarray(value, dtype))

    def _lists(self) -> Rule:
        assert self._items is not None
        self.report_gaps("empty")
        item = self._items.rule()
        # One buffer for a whole list of floats, where TFDS can read that.
        is_scalar = type(item.feature) is features.Tensor and item.feature.shape == ()
        if is_scalar and item.feature.np_dtype == np.float64 and not self._in_list:
            feature: Any = features.Tensor(shape=(None,), dtype=np.float64)
        else:
            feature = features.Sequence(item.feature)

        def convert(value: Any, place: Place) -> list[Any]:
            return [item.convert(each, place) for each in _items(value)]

        def convert_all(lists: Array) -> Array | None:
            items = item.convert_all(lists.flatten())
            return None if items is None else kernels.with_items(lists, items)

        return Rule(feature, convert, convert_all=convert_all)


def _items(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else ()
