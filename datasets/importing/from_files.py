"""A dataset from files: whatever `read` takes, and folders of documents."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...engine import files
from ...engine.errors import did_you_mean
from ...engine.util.lazy import lazy_import
from .. import folders
from ..builders import DatasetBuilder
from ..features import Audio, FeaturesDict, Image
from ..features.flat import flatten_features
from ..in_place import listing, open_in_place, places
from ..in_place.finding import find
from ..in_place.formats import Format, formats_of
from ..in_place.opened import Opened
from ..tabular import photos, text
from ..tabular.inference import infer
from ..tabular.rows import Place, Rows
from . import records
from .builder import Content, ImportBuilder, supervised_keys

tables = lazy_import(f"{places.__package__}.tables")


def _plain_or_packed(*suffixes: str) -> tuple[str, ...]:
    return tuple(suffix + packing for suffix in suffixes for packing in ("", ".gz", ".zst"))


_SUFFIXES = {
    "photos": photos.SUFFIXES,
    "csv": _plain_or_packed(".csv", ".tsv"),
    "jsonl": _plain_or_packed(".jsonl", ".ndjson", ".json"),
    "lines": _plain_or_packed(".txt"),
    "documents": (".txt", ".md", ".txt.gz", ".md.gz"),
}
FORMATS = [*map(str, Format), "lines", "documents"]
_NAMES: dict[str | None, str] = {"text": "lines", "tsv": "csv"}  # Here, for those of `read`.
_ROW_FORMATS = ("csv", "jsonl", "lines")
_BESIDE_SHARDS = (".json", ".labels.txt", ".md")


class _Choices(NamedTuple):
    """The arguments of `prepare_from_files` that decide what is stored."""

    table: dict[str, Any]
    format: str | None
    features: Mapping[str, Any] | None
    label: str | None
    shuffle: bool
    skip_bad: bool
    splits: Mapping[str, str | Sequence[str]] | None
    split_folders: bool | None
    encoding: str


def prepare_from_files(
    name: str,
    path: places.Place,
    *,
    data_dir: files.Location | None = None,
    format: str | None = None,
    features: Mapping[str, Any] | None = None,
    label: str | None = None,
    shuffle: bool = False,
    skip_bad: bool = False,
    overwrite: bool = False,
    splits: Mapping[str, str | Sequence[str]] | None = None,
    split_folders: bool | None = None,
    encoding: str = "utf-8",
    delimiter: str | None = None,
    decimal: str | None = None,
    header_line: int | None = None,
    columns: Sequence[str] | None = None,
    quotes: bool | None = None,
    notes: str | None = None,
    missing: Collection[str] | None = None,
    scheduler: Any = None,
) -> DatasetBuilder:
    """Prepares files as the dataset `name`, prints its features and gives its builder.

    Args:
        name: `name[/config][:version]`. The version is 1.0.0 unless it is given.
        path: A file, folder, pattern, list or URL, as `read` takes it.
        format: Any of `read`, or text `documents`, one a file, in a folder for each class. By
            default the files' names tell.
        features: For some columns, a feature, or the name of a type: a dtype, `text`, `label`,
            `image` (for paths) or `drop`. The features of the others are inferred.
            Where the files state their types, as Parquet does, only `drop` applies.
        label: The column that holds the classes, for `as_supervised=True`.
        shuffle: Stores rows in a fixed random order. Photos and documents always are.
        skip_bad: Leaves out a bad row or photo with a warning, where it would raise an error.
        splits: For each split of rows, patterns of its files' paths, which count from the folder.
        split_folders: Whether the folders at the top are splits, and not classes.
        decimal: The mark before a number's decimals, `.` or `,`.
        header_line: The line of a table that names the columns, counted from 1.
        columns: The names of a table's columns. It has no header then, but for a `header_line`.
            In other formats, the only columns to read.
        quotes: False if quotes are plain text in a table. True if they may join lines that look
            like rows.
        notes: Whether to `keep` or `drop` rows that look like totals, units or a footnote.
        missing: The cells that mean "no value" among numbers and labels, in place of `NA` and
            the like.
        scheduler: The address of a Dask cluster to build on, or a client of one.
    """
    builder = ImportBuilder(name, data_dir)
    table: dict[str, Any] = {
        "delimiter": delimiter,
        "header_line": header_line,
        "columns": columns,
        "quotes": quotes,
        "notes": notes,
        "decimal": decimal,
        "missing": missing,
    }
    choices = _Choices(
        table, format, features, label, shuffle, skip_bad, splits, split_folders, encoding
    )
    if format and format not in FORMATS:
        raise ValueError(
            f"The formats are {', '.join(FORMATS)}: got {format!r}.{did_you_mean(format, FORMATS)}"
        )
    if source := _on_disk(path):
        prepared = builder.unchanged(source, table | {"others": choices[1:]})
        if prepared is not None and not overwrite:
            return prepared
    if source and _is_loose(source, choices):
        content = _from_loose_files(source, choices)
    else:
        content = _as_read(path, choices)
        if source and source.is_dir():  # No path in a shard may lead out of its folder.
            content = content._replace(names_files=False)
    return builder.write(content, overwrite=overwrite, scheduler=scheduler)


def _on_disk(path: places.Place) -> Path | None:
    """The one local file or folder that a place names, if it does."""
    if not isinstance(path, str | bytes | os.PathLike) or files.is_url(path):
        return None
    source = Path(files.location(path)).expanduser()
    return source if source.exists() else None


def _is_loose(source: Path, choices: _Choices) -> bool:
    """Whether it is mostly photos, tables or text, and not shards that state their own types."""
    if choices.format or choices.splits:
        return _NAMES.get(choices.format, choices.format) in (None, *_SUFFIXES)
    found = listing.walk(source) if source.is_dir() else [source]
    paths = [path for path in found if path.is_file() and not listing.is_hidden(path.name)]
    suffixes = [suffix for each in _SUFFIXES.values() for suffix in each]
    loose = {path for path in paths if listing.has_suffix(path, suffixes)}
    shards = sum(map(bool, formats_of([str(path) for path in paths if path not in loose])))
    names = [path.name for path in loose if not listing.is_about(path.name)]
    return not shards or shards < sum(not name.endswith(_BESIDE_SHARDS) for name in names)


def _from_loose_files(source: Path, choices: _Choices) -> Content:
    root = source if source.is_dir() else source.parent
    format, paths = _select(source, _NAMES.get(choices.format, choices.format), choices.splits)
    if format not in _ROW_FORMATS:
        return _from_each_file(root, paths, format, choices)
    if choices.splits:
        groups = listing.by_pattern(root, paths, choices.splits)
    else:
        groups = listing.by_split(root, paths) if source.is_dir() else {"train": paths}
    return _from_tables(groups, str(root), format, choices)


def _as_read(path: places.Place, choices: _Choices) -> Content:
    if choices.format == "documents":
        raise ValueError("Documents are prepared from one local folder. Copy the files to one.")
    if choices.splits or choices.split_folders is not None:
        raise ValueError(
            "The options splits and split_folders are for a local folder of tables, text or "
            "photos. Here the splits are those that read() finds."
        )
    format = "text" if choices.format == "lines" else choices.format
    if isinstance(path, str | os.PathLike) and folders.is_prepared(places.spelled(path)):
        builder = open_in_place(path, format=format)
        return _from_shards(
            lambda columns: open_in_place(path, columns=columns, format=format).opened,
            builder.files,
            choices._replace(format=builder.format),
        )
    found = find(path, Format(format) if format else None)
    choices = choices._replace(format=found.format)
    if (kind := _NAMES.get(found.format, found.format.value)) in _ROW_FORMATS:
        return _from_tables(found.files, found.root, kind, choices)
    open_columns = functools.partial(found.format.open_splits, found.files, root=found.root)
    return _from_shards(open_columns, found.files, choices)


def _from_shards(
    open_columns: Callable[[Sequence[str] | None], Opened], splits: Iterable[str], choices: _Choices
) -> Content:
    _check_options(str(choices.format), choices, applying=["columns"])
    opened = open_columns(choices.table["columns"] or None)
    if dropped := _dropped(opened.features, choices):
        opened = open_columns([name for name in opened.features if name not in dropped])
    shuffle = choices.shuffle or choices.format == "photos"
    return _content(opened, splits, choices._replace(shuffle=shuffle))


def _dropped(features: FeaturesDict, choices: _Choices) -> list[str]:
    for name, kind in (choices.features or {}).items():
        if name not in features:
            raise ValueError(features.unknown(name))
        if kind != "drop":
            raise ValueError(
                f"The files state that {name!r} is {features[name]}, so it can only be dropped. "
                "To convert it, map what read() gives, and pass that to prepare_from_examples()."
            )
    if len(choices.features or ()) == len(features):
        raise ValueError("There is nothing to store: every column is dropped.")
    return list(choices.features or ())


def _content(opened: Opened, splits: Iterable[str], choices: _Choices) -> Content:
    features, label = opened.features, choices.label
    return Content(
        features,
        {
            split: records.of_dataset(opened.rows(split), features, skip_bad=choices.skip_bad)
            for split in splits
        },
        supervised_keys(features, label) if label else opened.supervised_keys,
        choices.shuffle,
        names_files=any(
            isinstance(flat.feature, Image | Audio) for flat in flatten_features(features).values()
        ),
    )


def _from_tables(
    groups: Mapping[str, Sequence[str | Path]], root: str, format: str, choices: _Choices
) -> Content:
    _check_options(format, choices)
    options = tables.Options(
        format, choices.features, choices.label, choices.skip_bad, choices.encoding, **choices.table
    )
    if choices.format == "tsv" and not options.delimiter:
        options = dataclasses.replace(options, delimiter="\t")
    paths = {split: list(map(str, group)) for split, group in groups.items()}
    return _content(tables.open_splits(paths, None, root, options), paths, choices)


def _select(
    source: Path, format: str | None, splits: Mapping[str, str | Sequence[str]] | None
) -> tuple[str, list[Path]]:
    """The format, which is by default the commonest, and its files."""
    found = list(listing.walk(source)) if source.is_dir() else [source]
    if splits:
        root = source if source.is_dir() else source.parent
        chosen = listing.by_pattern(root, found, splits).values()
        found = [path for group in chosen for path in group]
    data = [path for path in found if path.parent != source or not listing.is_about(path.name)]
    matches = {
        each: [path for path in data if listing.has_suffix(path, suffixes)]
        for each, suffixes in _SUFFIXES.items()
    }
    if format is None:
        format = max([*_SUFFIXES][:-1], key=lambda each: len(matches[each]))
        if not matches[format]:
            raise ValueError(
                f"{source} has no file whose name or first bytes tell its format. "
                f"Say what it holds with --format (format=): {', '.join(FORMATS)}."
            )
        classes = {p.parent for p in matches[format] if not listing.is_split(p.parent.name)}
        if format == "lines" and len(classes) > 1 and not splits:
            format = "documents"
        if format in _ROW_FORMATS and source.is_dir():
            _refuse_to_leave_out(source, data, format, matches)
    paths = matches[format] or [path for path in data if not listing.is_hidden(path.name)]
    if not paths:
        raise ValueError(f"{source} holds no files.")
    others = sorted(set(found) - set(paths))
    listing.report_left_out(source, others, f"since they are hidden or no {format} data")
    return format, paths


def _refuse_to_leave_out(
    root: Path, found: list[Path], format: str, matches: dict[str, list[Path]]
) -> None:
    """A file of another format may hold rows too: `test.jsonl`, `part-9.csv.xz`, or as many."""
    own = set(matches[format])
    tied = {
        path for each in _ROW_FORMATS if len(matches[each]) == len(own) for path in matches[each]
    }

    def may_hold_rows(path: Path) -> bool:
        is_packed = any(suffix.lower() in _SUFFIXES[format] for suffix in path.suffixes[-2:])
        return is_packed or path in tied or bool(listing.split_words(Path(path.name)))

    others = (path for path in found if path not in own and not listing.is_hidden(path.name))
    if rivals := list(filter(may_hold_rows, others)):
        raise ValueError(
            f"{root} holds {format} files, but {listing.named(root, rivals)} may hold rows too. "
            f"Save all in one format, or leave the others out with --format {format} (format=)."
        )


def _check_options(format: str, choices: _Choices, applying: Collection[str] = ()) -> None:
    table, splits, split_folders = choices.table, choices.splits, choices.split_folders
    given = [name for name, value in table.items() if value is not None]
    unused = [] if format == "csv" else [name for name in given if name not in applying]
    if split_folders is not None and format in _ROW_FORMATS:
        unused.append("split_folders")
    if splits and format not in _ROW_FORMATS:
        unused.append("splits")
    if unused:
        raise ValueError(f"The option {unused[0]} does not apply to the format {format}.")
    if isinstance(names := table["columns"] or [], str) or len(set(names)) < len(names):
        raise ValueError(f"columns is a list of different names: got {names!r}.")


def _from_each_file(root: Path, paths: list[Path], format: str, choices: _Choices) -> Content:
    """Photos or documents, where each file is an example."""
    _check_options(format, choices)
    kind = "image" if format == "photos" else "text"
    split_folders, encoding = choices.split_folders, choices.encoding
    if split_folders is None and (split_folders := listing.has_split_folders(root, paths)) is None:
        raise ValueError(
            f"In {root}, the first folder of {paths[-1].relative_to(root)} could be a split or a "
            "class. Say which with --split-folders or --no-split-folders (split_folders=), or "
            "give the folder that holds the splits or the classes."
        )
    groups: dict[str, list[tuple[Path, str | None]]] = {}
    for split, group in listing.by_split_and_class(root, paths, split_folders).items():
        groups.setdefault(re.sub(r"[^\w-]", "_", split.lower()), []).extend(group)
    has_classes = any(label for group in groups.values() for _, label in group)

    def rows(group: list[tuple[Path, str | None]]) -> Rows:
        for path, label in group:
            row: Any = {"image": path} if kind == "image" else text.document(path, encoding)
            if not isinstance(row, ValueError):
                row[f"{kind}/filename"] = os.fsencode(path.relative_to(root).as_posix())
                row.update({"label": label} if has_classes else {})
            yield Place(str(path)), row

    label = choices.label or ("label" if has_classes else None)
    readers = {split: functools.partial(rows, group) for split, group in groups.items()}
    features = {kind: kind, **(choices.features or {})}
    rule = infer(readers, features, label=label, skip_bad=choices.skip_bad)
    splits = {
        split: records.of_files(rows, group, rule, skip_bad=choices.skip_bad)
        for split, group in groups.items()
    }
    return Content(rule.feature, splits, supervised_keys(rule.feature, label, kind), shuffled=True)
