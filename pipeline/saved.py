"""`Dataset.save` and `load`: a folder with shards of a file cache's records, and their list."""

import contextlib
import dataclasses
import itertools
import json
import os
from collections import OrderedDict, namedtuple
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..engine import dtypes, files, nest
from ..engine.core.columns import Strings
from ..engine.errors import DataLossError, InvalidArgumentError, NotFoundError, UnimplementedError
from ..engine.ragged import RaggedTensorSpec
from ..engine.sparse import SparseTensorSpec
from ..engine.spec import NoneTensorSpec, TensorSpec
from .core.binding import require_bound
from .core.chunk import Chunk, Row
from .core.description import frozen
from .core.node import ENDLESS, Node
from .iterator import RowIterator
from .sources.tfrecord import Records
from .stages import cache_records
from .stages.map import measured
from .tfrecord.writer import TFRecordWriter

VERSION = 1
MANIFEST = "feedline-dataset.json"

_LEAVES = {"tensor": TensorSpec, "ragged": RaggedTensorSpec, "sparse": SparseTensorSpec}
_SAVE_AGAIN = "Save it again."


@frozen
class SavedShard(Records):
    name = "load"
    element_spec: Any = dataclasses.field(kw_only=True)

    @property
    def spec(self) -> Any:
        return self.element_spec

    def decode(self, records: Strings, place: Callable[[int], str]) -> Chunk:
        return Chunk(cache_records.decode(records), len(records))


def save(node: Node, path: files.Location, shard_func: Callable[..., Any] | None) -> None:
    """The shards get new names and the list comes last, so an earlier save stays until then."""
    if require_bound(node, "save").length() == ENDLESS:
        raise ValueError("The dataset is infinite. Save it before repeat(), or take() a part.")
    folder, stem = files.location(path), os.urandom(4).hex()
    earlier: list[str] = []
    with contextlib.suppress(NotFoundError, DataLossError):
        if files.exists(files.join(folder, MANIFEST)):
            earlier = [path for shard in load(folder, None) for path in shard.paths]
    spec = _written(node.spec)
    with files.op_errors():
        files.makedirs(folder)
    counts: dict[str, int] = {}
    try:
        with contextlib.closing(_keyed_rows(node, shard_func)) as rows:
            _write(rows, folder, stem, counts)
        manifest = {"version": VERSION, "element_spec": spec, "shards": counts}
        with files.op_errors():
            files.publish_bytes(files.join(folder, MANIFEST), json.dumps(manifest).encode())
    except BaseException:
        _remove(files.join(folder, name) for name in counts)
        raise
    _remove(earlier)


def _keyed_rows(node: Node, shard_func: Callable[..., Any] | None) -> Any:
    """Each element's shard, and its components."""
    if shard_func is None:
        with RowIterator(node) as rows:
            yield from zip(itertools.repeat(0), rows)
    else:
        with RowIterator(measured(node, shard_func, dtypes.int64, "save")) as rows:
            yield from ((int(key), row) for *row, key in rows)


def _write(rows: Iterator[tuple[int, Row]], folder: str, stem: str, counts: dict[str, int]) -> None:
    """Fills `counts` as it goes, which so names all files even after a failure."""
    with contextlib.ExitStack() as stack:
        shards: dict[int, tuple[str, TFRecordWriter]] = {}
        for key, row in rows:
            if key not in shards:
                counts[name := f"{stem}-{key}.tfrecord"] = 0
                shards[key] = name, stack.enter_context(TFRecordWriter(files.join(folder, name)))
            name, writer = shards[key]
            writer.write(cache_records.encode(row))
            counts[name] += 1
    for _, (name, _) in sorted(shards.items()):
        counts[name] = counts.pop(name)


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            files.remove(path)


def load(path: files.Location, expected: Any) -> list[SavedShard]:
    """The shards in the order of their numbers, and at least one."""
    shown = files.redact(folder := files.location(path))
    content = _manifest(folder)
    try:
        manifest = json.loads(content)
        if manifest["version"] > VERSION:
            raise UnimplementedError(
                f"The dataset in {shown} has format version {manifest['version']}, and this "
                f"release reads up to {VERSION}. Upgrade Feedline."
            )
        spec = _read(manifest["element_spec"])
        counts = {files.basename(name): int(count) for name, count in manifest["shards"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DataLossError(
            f"{MANIFEST} in {shown} is damaged ({error!r}). {_SAVE_AGAIN}"
        ) from error
    if expected is not None:
        spec = _restructured(spec, expected, shown)
    shards = [
        SavedShard([files.join(folder, x)], [n], element_spec=spec) for x, n in counts.items()
    ]
    return shards or [SavedShard([], [], element_spec=spec)]


def _manifest(folder: str) -> bytes:
    if files.exists(path := files.join(folder, MANIFEST)):
        with files.op_errors():
            return files.read_bytes(path)
    if files.exists(files.join(folder, "snapshot.metadata")):
        raise UnimplementedError(
            f"TensorFlow saved the dataset in {files.redact(folder)}, in a format that Feedline "
            "does not read. Run its pipeline on Feedline and save it again, or have TensorFlow "
            "write it as TFRecord files."
        )
    raise NotFoundError(
        f"There is no {MANIFEST} in {files.redact(folder)}. Pass the folder that Dataset.save "
        "wrote. For other files use feedline.read, and for a dataset's name feedline.load."
    )


def _restructured(spec: Any, expected: Any, shown: str) -> Any:
    """The saved specs in the structure of `expected`, whose shapes no data has been held to."""
    with contextlib.suppress(ValueError):
        nest.assert_same_structure(spec, expected, check_types=False)
        leaves, pairs = nest.flatten(spec), zip(nest.flatten(spec), nest.flatten(expected))
        if _field_names(spec) == _field_names(expected) and all(
            a.is_compatible_with(b) for a, b in pairs
        ):
            return nest.pack_sequence_as(expected, leaves)
    raise InvalidArgumentError(
        f"The dataset in {shown} holds {spec}, but element_spec is {expected}. Leave it out."
    )


def _field_names(spec: Any) -> list[Any]:
    """Those of its named tuples."""
    if not nest.is_nested(spec):
        return []
    inner = [name for _, child in nest.items(spec) for name in _field_names(child)]
    return [*getattr(spec, "_fields", ()), *inner]


def _written(spec: Any) -> dict[str, Any]:
    """A structure of specs as JSON."""
    if isinstance(spec, dict):
        for key in (key for key in spec if type(key) not in (str, int)):
            raise TypeError(f"A saved dict's keys are str or int: got {key!r}. Rename it in a map.")
        kind = "ordered" if isinstance(spec, OrderedDict) else "dict"
        return {"kind": kind, "keys": list(spec), "parts": list(map(_written, spec.values()))}
    if nest.is_nested(spec):
        keys = getattr(spec, "_fields", None)
        names = {} if keys is None else {"name": type(spec).__name__, "keys": keys}
        return {"kind": "tuple", **names, "parts": list(map(_written, spec))}
    if isinstance(spec, NoneTensorSpec):
        return {"kind": "none"}
    kind = next((name for name, leaf in _LEAVES.items() if isinstance(spec, leaf)), "")
    if not kind or spec.dtype in (dtypes.variant, dtypes.resource):
        raise UnimplementedError(f"Only tensors can be saved, not {spec}. Save after flat_map.")
    shape = None if spec.shape.rank is None else spec.shape.as_list()
    fields = {"kind": kind, "shape": shape, "dtype": spec.dtype.name}
    if kind == "ragged":
        fields |= {"ragged_rank": spec.ragged_rank, "row_splits_dtype": spec.row_splits_dtype.name}
    return fields


def _read(fields: dict[str, Any]) -> Any:
    if (kind := fields.pop("kind")) in _LEAVES:
        return _LEAVES[kind](**fields)
    if kind == "none":
        return NoneTensorSpec()
    parts = list(map(_read, fields["parts"]))
    if kind != "tuple":
        return {"dict": dict, "ordered": OrderedDict}[kind](zip(fields["keys"], parts, strict=True))
    return namedtuple(fields["name"], fields["keys"])(*parts) if "name" in fields else tuple(parts)
