"""Examples to arrays and back, without protobuf."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...engine.core.columns import Strings
from ...engine.errors import InvalidArgumentError, did_you_mean
from . import _examples
from ._examples import DTYPES, KINDS, field_head
from .messages import RawExample, RawSequences

Request = tuple[bytes, int, int, bytes | tuple[bytes, ...] | None]
"""What `parse_packed` is told of a feature."""

_KIND_NAMES = {kind: name for name, kind in KINDS.items()}
_DTYPE_NAMES = {"bytes": "string", "float": "float32", "int64": "int64"}
_KEYS_SHOWN = 30


def _field(number: int, content: bytes) -> bytes:
    return b"%b%b" % (field_head(number, len(content)), content)


def _encode_list(kind: str, values: Any) -> bytes:
    if kind == "bytes":
        return b"".join([_field(1, value) for value in values])
    if kind == "float":
        packed = np.asarray(values, "<f4").tobytes()
    else:
        packed = _examples.pack_varints(np.require(values, np.int64, ["C", "A"]).ravel())
    return _field(1, packed) if packed else b""


def encode_example(features: Mapping[str, tuple[str, Any]]) -> bytes:
    """A serialized Example, from `(kind, values)` by key. The kinds are those of `KINDS`."""
    entries = []
    for key, (name, values) in sorted(features.items()):
        feature = _field(KINDS[name], _encode_list(name, values))
        entries.append(_field(1, _field(1, key.encode()) + _field(2, feature)))
    return _field(1, b"".join(entries))


class Wanted(NamedTuple):
    """A feature to parse: `size` values in each Example, or any number if that is None."""

    key: str
    kind: str
    size: int | None = None
    default: Any = None
    """The `size` values that stand in where the feature is missing."""
    required: bool = False
    """Whether it is an error to lack a feature list, or a feature of no fixed size."""


class Parsed(NamedTuple):
    """One feature of many Examples."""

    values: np.ndarray
    """All the values, flat."""
    raw_counts: Any
    raw_steps: Any

    @property
    def counts(self) -> np.ndarray:
        """How many values each Example has, or each step. Only for a feature of no fixed size."""
        return np.maximum(self.raw_counts, 0)

    @property
    def present(self) -> np.ndarray:
        """Which Examples have the feature. Only for one of no fixed size, or a feature list."""
        return (self.raw_counts if self.raw_steps is None else self.raw_steps) >= 0

    @property
    def steps(self) -> np.ndarray:
        """How many steps each SequenceExample has. Only for a feature list."""
        return np.maximum(self.raw_steps, 0)


class ExampleParser:
    """Parses vectors of serialized Examples, each vector in one native call.

    With `sequences`, it reads the feature lists of SequenceExamples; without, their context.
    """

    def __init__(self, wanted: Sequence[Wanted], *, sequences: bool = False) -> None:
        self._requests = tuple(map(_request, wanted))
        self._required = [(index, each.key) for index, each in enumerate(wanted) if each.required]
        self._sequences = sequences

    def __call__(self, serialized: np.ndarray | Strings) -> list[Parsed]:
        """Each wanted feature. Raises InvalidArgumentError for a bad row."""
        records = Strings.of(serialized).reshape(-1)
        spans = np.ascontiguousarray(records.spans).ravel()
        try:
            found = _examples.parse_packed(records.data, spans, self._requests, self._sequences)
        except _examples.MalformedError as error:
            raise _error(
                records, error.row, _explain_malformed(records[error.row].item())
            ) from None
        except _examples.UnfitError as error:
            keys = self._keys_of(records[error.row].item())
            problem = _explain_unfit(self._requests[error.request], error, keys)
            raise _error(records, error.row, problem) from None
        features = list(map(Parsed._make, found))
        for index, key in self._required:
            if not features[index].present.all():
                row = int(features[index].present.argmin())
                keys = self._keys_of(records[row].item())
                way_out = "Pass allow_missing=True to accept that."
                raise _error(records, row, f"lacks {explain_missing(key, keys)} {way_out}")
        return features

    def _keys_of(self, record: bytes) -> list[bytes]:
        if self._sequences:
            entries = RawSequences.FromString(record).feature_lists.entry
        else:
            entries = RawExample.FromString(record).features.entry
        return list({entry.key for entry in entries})


def _error(records: Strings, row: int, problem: str) -> InvalidArgumentError:
    where = f"Example {row} of the {len(records)}" if len(records) > 1 else "The Example"
    return InvalidArgumentError(f"{where} {problem}")


def _request(wanted: Wanted) -> Request:
    kind, default = KINDS[wanted.kind], wanted.default
    if default is not None:
        default = np.asarray(default, DTYPES[kind])
        default = tuple(default.flat) if wanted.kind == "bytes" else default.tobytes()
    return wanted.key.encode(), kind, -1 if wanted.size is None else wanted.size, default


def explain_missing(key: str, present: Sequence[bytes]) -> str:
    """The end of a sentence on an Example that lacks a key."""
    keys = sorted(each.decode(errors="replace") for each in present)
    more = f" and {len(keys) - _KEYS_SHOWN} more" if len(keys) > _KEYS_SHOWN else ""
    return f"{key!r}. Its keys are {keys[:_KEYS_SHOWN]}{more}.{did_you_mean(key, keys)}"


def _explain_malformed(record: bytes) -> str:
    return (
        f"is no valid Example message: it has {len(record):,} bytes and begins "
        f"{record[:24]!r}. Check what the file was written with."
    )


def _explain_unfit(request: Request, unfit: _examples.UnfitError, present: list[bytes]) -> str:
    key, kind, size = request[0].decode(), _KIND_NAMES[request[1]], request[2]
    found = _KIND_NAMES.get(unfit.kind)
    way_out = "Give its FixedLenFeature a default_value, or parse it with VarLenFeature."
    if request[0] not in present:
        return f"lacks the required feature {explain_missing(key, present)} {way_out}"
    if found is None:
        return f"has no values for the required feature {key!r}. {way_out}"
    if found != kind:
        return (
            f"stores the feature {key!r} as {found}_list, but {_DTYPE_NAMES[kind]} was "
            f"asked for. Parse it with dtype {_DTYPE_NAMES[found]}."
        )
    return (
        f"has {unfit.count} values for the feature {key!r}, but its shape needs {size}. "
        "Correct the shape, or use VarLenFeature or RaggedFeature if the length varies."
    )
