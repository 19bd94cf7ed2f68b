"""What `feedline info` says: a JSON document, and the same facts as blocks of lines."""

from collections.abc import Iterator
from typing import Any

from ...engine import dtypes, files
from ...engine.core.tensor import NeedsValueError
from ...engine.core.tracing import trace
from ...engine.spec import TensorSpec
from ...pipeline import DatasetSpec
from ..features.flat import FlatFeature, flatten_features
from ..features.tensor_info import map_leaves
from ..in_place.bare_files import BareFiles, Guess
from ..in_place.formats import Format
from ..metadata import overview
from ..metadata.overview import how_many
from ..metadata.size import Size
from . import inventory, snippets
from .examples import first_split, is_in_place
from .terminal import columns, wrapped

Description = tuple[dict[str, Any], list[list[str]]]

_NAMES_SHOWN = 120
_BYTES_COUNTED = 2**24
_COUNTED_BY_A_PASS = (Format.TFRECORD, Format.WEBDATASET)
_NOT_COUNTED = "not counted"


def of_dataset(builder: Any) -> Description:
    info, is_prepared = builder.info, builder.is_prepared()
    features, spec = flatten_features(info.features), _element_spec(info.features)
    name, download = inventory.loadable_name(info), inventory.download_size(builder)
    document = {
        "name": name,
        "description": info.description,
        "homepage": info.homepage,
        "citation": info.citation,
        "prepared": is_prepared,
        "directory": files.redact(info.data_dir),
        "download_size": download,
        "splits": {
            key: {
                "examples": split.num_examples,
                "shards": split.num_shards,
                "size": split.num_bytes,
            }
            for key, split in info.splits.items()
        },
        "features": {key: _feature_document(flat) for key, flat in features.items()},
        "element_spec": map_leaves(repr, spec),
        "supervised_keys": info.supervised_keys,
        "disable_shuffling": info.disable_shuffling,
        "code": snippets.loading_code(info),
    }
    if is_prepared:
        rows = [["NAME", "EXAMPLES", "SHARDS", "SIZE"], *overview.split_rows(info)]
        splits = [f"Splits, in {document['directory']}", *columns(rows)]
    else:
        size = f" downloads {download!r} and" if download else ""
        splits = wrapped(f"Not prepared. `feedline prepare {name}`{size} builds its splits.")
    paragraphs = [*info.description.split("\n\n"), info.config_description, str(info.homepage)]
    about = [line for text in paragraphs for line in wrapped(" ".join(text.split()), "  ")]
    settings = [[key, *pair] for key, pair in overview.explained_settings(info).items()]
    blocks = [[name, *about], splits]
    if info.features is None:
        return _with_inferred_features(document, blocks, info, columns(settings, ""))
    blocks += _feature_blocks(features, spec)
    return document, [*blocks, columns(settings, ""), _code_lines(document["code"])]


def _feature_blocks(features: dict[str, FlatFeature], spec: Any) -> list[list[str]]:
    return [
        ["Features", *columns(overview.feature_rows(features))],
        *(_class_lines(key, flat.class_names) for key, flat in features.items()),
        ["Element spec", *columns(_spec_rows(spec))],
    ]


def _with_inferred_features(
    document: dict[str, Any], blocks: list[list[str]], info: Any, settings: list[str]
) -> Description:
    """TFDS up to 3.2.1 wrote no features.json."""
    split = info.splits[first_split(info)]
    inferred, more = _inferred(BareFiles(split.filepaths))
    return document | inferred, [*blocks, settings, *more]


def _element_spec(features: Any) -> Any:
    if features is None:
        return None
    try:
        return trace(features.deserialize_example, [TensorSpec((), dtypes.string)]).output_spec
    except (NeedsValueError, ValueError):  # Such features have only their declaration to show.
        return map_leaves(
            lambda leaf: TensorSpec(leaf.shape, leaf.dtype), features.get_tensor_info()
        )


def _spec_rows(spec: dict[str, Any], indent: str = "") -> Iterator[list[str]]:
    for key, part in spec.items():
        inner = part.element_spec if isinstance(part, DatasetSpec) else part
        if isinstance(inner, dict):
            yield [indent + key, "" if inner is part else "a Dataset of:"]
            yield from _spec_rows(inner, f"{indent}  ")
        else:
            yield [indent + key, repr(part)]


def _feature_document(flat: FlatFeature) -> dict[str, Any]:
    feature = flat.feature
    document = {
        "kind": type(feature).__name__,
        "dtype": map_leaves(lambda dtype: dtype.name, feature.dtype),
        "shape": feature.shape,
        "sequence_rank": len(flat.sequences),
    }
    if classes := getattr(feature, "num_classes", None):
        document |= {"num_classes": classes, "names": flat.class_names}
    return document


def _class_lines(key: str, names: list[str]) -> list[str]:
    listed = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        listed += f" and {len(names) - _NAMES_SHOWN:,} more, which --json lists"
    return [*wrapped(f"Classes of {key}, from 0"), *wrapped(listed, "  ")] if names else []


def _code_lines(code: str) -> list[str]:
    return ["In Python", *(f"  {line}" for line in code.split("\n"))]


def of_files(builder: Any, reading: snippets.Reading) -> Description:
    info = builder.info
    features = flatten_features(info.features)
    spec = builder.as_dataset(first_split(info)).element_spec
    counts = {name: _count_if_quick(builder, name) for name in info.splits}
    document = {
        "format": builder.format.value,
        "files": [files.redact(path) for paths in builder.files.values() for path in paths],
        "splits": {
            name: {"examples": counts[name], "shards": split.num_shards, "size": split.num_bytes}
            for name, split in info.splits.items()
        },
        "features": {key: _feature_document(flat) for key, flat in features.items()},
        "element_spec": map_leaves(repr, spec),
        "supervised_keys": info.supervised_keys,
        "code": snippets.reading_code(reading, info),
    }
    rows = [
        [name, _NOT_COUNTED if n is None else n, len(builder.files[name]), repr(split.num_bytes)]
        for (name, split), n in zip(info.splits.items(), counts.values())
    ]
    return document, [
        [reading.title, f"  {builder.format}, read in place"],
        ["Splits", *columns([["NAME", "EXAMPLES", "FILES", "SIZE"], *rows])],
        *_feature_blocks(features, spec),
        _code_lines(document["code"]),
    ]


def _count_if_quick(builder: Any, name: str) -> int | None:
    split = builder.info.splits[name]
    is_large = is_in_place(builder.info) and split.num_bytes > _BYTES_COUNTED
    if is_large and (builder.format in _COUNTED_BY_A_PASS or not split.rows._node.indexed):
        return None
    return split.num_examples


def of_records(bare: BareFiles) -> Description:
    paths = [files.redact(path) for path in bare.paths]
    size = Size(sum(map(files.size, bare.paths)))
    records = bare.count() if size <= _BYTES_COUNTED else None
    document = {"files": paths, "compression": bare.compression, "size": size, "records": records}
    count = _NOT_COUNTED if records is None else how_many(records, "record")
    facts = filter(None, [count, repr(size) if size else "", bare.compression])
    inferred, blocks = _inferred(bare)
    return document | inferred, [[snippets.Reading(paths).title, f"  {', '.join(facts)}"], *blocks]


def _inferred(bare: BareFiles) -> Description:
    guesses, sampled = bare.infer()
    code = snippets.parsing_code(bare, guesses, sampled)
    features = None if guesses is None else {k: _guess_document(g) for k, g in guesses.items()}
    if guesses:
        rows = [[key, *_guess_cells(guess, sampled)] for key, guess in guesses.items()]
        lines = [f"Features, inferred from {how_many(sampled, 'record')}", *columns(rows)]
    else:
        lines = ["The records are not Examples." if guesses is None else "There are no features."]
    document = {"inferred_from": sampled, "features": features, "code": code}
    return document, [lines, _code_lines(code)]


def _guess_document(guess: Guess) -> dict[str, Any]:
    return {
        "dtypes": sorted(guess.dtypes),
        "min_values": min(guess.lengths, default=0),
        "max_values": max(guess.lengths, default=0),
        "feature_list": guess.is_list,
        "image_formats": guess.images,
        "records": guess.records,
    }


def _guess_cells(guess: Guess, sampled: int) -> list[str]:
    low, high = min(guess.lengths, default=0), max(guess.lengths, default=0)
    values = how_many(low, "value") if low == high else f"{low:,} to {high:,} values"
    notes = [
        guess.images and f"{' or '.join(guess.images).upper()} image",
        guess.records < sampled and f"absent from {how_many(sampled - guess.records, 'record')}",
    ]
    dtype = " or ".join(sorted(guess.dtypes))
    return [dtype, values + " a step" * guess.is_list, "; ".join(str(n) for n in notes if n)]
