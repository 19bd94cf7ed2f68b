"""The tables, and their ops."""

import functools
import itertools
from typing import Any

import numpy as np

from .. import dtypes
from ..core.folding import constant_value
from ..core.graph import Operation, building, current_graph, get_default_graph
from ..core.op import Op, PureOp, as_tensor
from ..core.tensor import EagerTensor, NeedsValueError, Tensor
from ..core.values import Resource, box
from ..errors import FailedPreconditionError
from ..ops.vectors import each_value
from ..ragged.tensor import elementwise
from ..sessions.graph_keys import GraphKeys
from ..sparse import SparseTensor
from ..spec import HANDLE_SPEC, TensorSpec
from ..strings._fingerprint import fingerprints
from .initializers import Initializer, KeyValueTensorInitializer


class _Table(Resource):
    """The entries. It is filled once, and never changes after that."""

    def __init__(self) -> None:
        self._filled: tuple[dict[Any, int], np.ndarray] | None = None

    def fill(self, initializer: Initializer, *inputs: np.ndarray) -> None:
        keys, values = initializer._entries(*inputs)
        firsts: dict[Any, int] = {}
        rows = [firsts.setdefault(key, row) for row, key in enumerate(keys.tolist())]
        for row, first in enumerate(rows):
            if row != first and values[row] != values[first]:
                raise FailedPreconditionError(
                    f"The key {keys.item(row)!r} has two values, {values.item(first)!r} and "
                    f"{values.item(row)!r}. Remove one of them."
                )
        row_of, values = dict(zip(firsts, itertools.count())), values[list(firsts.values())]
        if self._filled is None:
            self._filled = row_of, values
        elif row_of != self._filled[0] or repr(values.tolist()) != repr(self._filled[1].tolist()):
            raise FailedPreconditionError(
                "This table was already filled with other entries, and never changes. "
                "Make it again, after its file is written, or use a new session for other feeds."
            )

    @property
    def entries(self) -> tuple[dict[Any, int], np.ndarray]:
        """The row of each key, and the value in each row."""
        if self._filled is None:
            raise FailedPreconditionError("Table not initialized. Run tables_initializer() first.")
        return self._filled


def _find(keys: np.ndarray, table: np.ndarray, default: np.ndarray, *, buckets: int) -> np.ndarray:
    row_of, values = table.item().entries
    wanted = keys.ravel().tolist()
    rows = np.fromiter(map(row_of.get, wanted, itertools.repeat(-1)), np.intp, len(wanted))
    found = values.take(rows) if len(values) else np.empty(len(rows), values.dtype)
    absent = rows < 0
    if buckets:
        unknown = keys.ravel()[absent].tolist()
        texts = unknown if keys.dtype == object else [b"%d" % key for key in unknown]
        found[absent] = len(values) + fingerprints(texts) % np.uint64(buckets)
    else:
        found[absent] = default
    return found.reshape(keys.shape)


def _export(table: np.ndarray, *, types: Any) -> list[np.ndarray]:
    row_of, values = table.item().entries
    return [np.fromiter(row_of, types[0].as_numpy_dtype), values.copy()]


SESSION_TABLE = PureOp(
    "SessionTable",
    "",
    lambda context, *, shared_name: context.resources.get(("table", shared_name), _Table),
    lambda *, shared_name: HANDLE_SPEC,
    attrs={"shared_name": ""},
    contextual=True,
)
FILL = Op(
    "FillTable",
    "resource _*",
    lambda table, *inputs, initializer: table.item().fill(initializer, *inputs) or [],
    lambda *inputs, initializer: [],
    attrs={"initializer": None},
    stateful=True,
)
FIND = PureOp(
    "FindInTable",
    "Tin resource Tout",
    _find,
    lambda keys, table, default, *, buckets: TensorSpec(keys.shape, default.dtype),
    attrs={"buckets": 0},
    chunk=each_value(_find),
)
SIZE = PureOp(
    "TableSize",
    "resource",
    lambda table, *, buckets: np.int64(len(table.item().entries[1]) + buckets),
    lambda table, *, buckets: TensorSpec([], dtypes.int64),
    attrs={"buckets": 0},
)
EXPORT = PureOp(
    "ExportTable",
    "resource",
    _export,
    lambda table, *, types: [TensorSpec([None], dtype) for dtype in types],
    attrs={"types": ()},
)


class StaticHashTable:
    """A fixed mapping, which gives `default_value` for a key that it lacks.

    A table of constants is ready at once. Any other waits for a session to run its `initializer`,
    as `tables_initializer()` does.
    """

    _buckets = 0

    def __init__(
        self,
        initializer: Initializer,
        default_value: Any,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        self.name = name or "hash_table"
        self.key_dtype = initializer.key_dtype
        self.value_dtype = initializer.value_dtype
        self.default_value = as_tensor(default_value, self.value_dtype)
        self.default_value.shape.with_rank(0)
        self._source = initializer
        self._graph = current_graph(initializer._inputs)
        known = [constant_value(tensor) for tensor in initializer._inputs]
        if all(value is not None for value in known):
            table = _Table()
            table.fill(initializer, *known)
            self._handle: Tensor = EagerTensor(box(table))
            if self._graph and not self._graph.building_function:  # A file may change till then.
                self._graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, self.initializer)
            return
        graph = self._graph or get_default_graph()
        if graph.building_function:
            raise NeedsValueError("A table needs its entries now. Build it outside the function.")
        with building(graph):
            unique = graph.unique_name(self.name)
            self._handle = SESSION_TABLE(shared_name=unique, name=f"{unique}/")
        graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, self.initializer)

    @functools.cached_property
    def initializer(self) -> Operation:
        """The node that fills the table."""
        with building(self._graph or get_default_graph()):
            return FILL(self._handle, *self._source._inputs, initializer=self._source)

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key, in a dense, ragged or sparse tensor like that of `keys`."""
        if isinstance(keys, SparseTensor):
            return keys.with_values(self.lookup(keys.values, name))
        return elementwise(functools.partial(self._find, name=name), keys)

    __getitem__ = lookup

    def _find(self, keys: Any, name: str | None) -> Tensor:
        keys = as_tensor(keys, dtype_hint=self.key_dtype)
        is_widened = self._buckets and keys.dtype.is_integer and self.key_dtype.is_integer
        if keys.dtype is not self.key_dtype and not is_widened:
            raise TypeError(
                f"This table's keys are {self.key_dtype.name}, but {keys.dtype.name} keys came. "
                "Convert them with cast or strings.as_string."
            )
        return FIND(keys, self._handle, self.default_value, buckets=self._buckets, name=name)

    def size(self, name: str | None = None) -> Tensor:
        """The number of keys, and of any buckets for other keys."""
        return SIZE(self._handle, buckets=self._buckets, name=name)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The keys and the values."""
        keys, values = EXPORT(self._handle, types=(self.key_dtype, self.value_dtype), name=name)
        return keys, values


class StaticVocabularyTable(StaticHashTable):
    """Maps keys to int64 ids. A key that it lacks is hashed to one of `num_oov_buckets` more ids.

    With None as the initializer, every key is hashed.
    """

    def __init__(
        self,
        initializer: Initializer | None,
        num_oov_buckets: int,
        lookup_key_dtype: Any = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        if num_oov_buckets < 1:
            raise ValueError(f"num_oov_buckets must be at least 1, got {num_oov_buckets}.")
        if initializer is None:
            key_dtype = lookup_key_dtype or dtypes.string
            initializer = KeyValueTensorInitializer([], [], key_dtype, dtypes.int64)
        if initializer.value_dtype is not dtypes.int64:
            raise TypeError(
                f"A vocabulary's ids must be int64, got {initializer.value_dtype.name}. "
                "Give the initializer value_dtype=int64."
            )
        super().__init__(initializer, -1, name)
        self._buckets = int(num_oov_buckets)
