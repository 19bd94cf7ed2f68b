"""A dataset from a file or a folder."""

import functools
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...engine import files
from ...engine.errors import did_you_mean
from ..builders import DatasetBuilder
from ..tabular import photos
from ..tabular.cells import Notation
from ..tabular.inference import infer
from ..tabular.rows import Place, Rows, Splits
from . import listing, text
from .builder import ImportBuilder
from .tables import Table


def _plain_or_gzip(*suffixes: str) -> tuple[str, ...]:
    return *suffixes, *(f"{suffix}.gz" for suffix in suffixes)


FORMATS = {
    "photos": photos.SUFFIXES,
    "csv": _plain_or_gzip(".csv", ".tsv"),
    "jsonl": _plain_or_gzip(".jsonl", ".ndjson", ".json"),
    "lines": _plain_or_gzip(".txt"),
    "documents": _plain_or_gzip(".txt", ".md"),
}
_ROW_FORMATS = ("csv", "jsonl", "lines")


def prepare_from_files(
    name: str,
    path: files.Location,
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
) -> DatasetBuilder:
    """Prepares a file or a folder as the dataset `name`, prints its features and gives its builder.

    Args:
        name: `name[/config][:version]`. The version is 1.0.0 unless it is given.
        format: `photos` or text `documents`, one a file, in a folder for each class; or `csv`,
            `jsonl` or text `lines`, one example a row. By default the files' names tell.
        features: For some columns, a feature, or the name of a type: a dtype, `text`, `label`,
            `image` (for paths) or `drop`. The features of the others are inferred.
        label: The column that holds the classes, for `as_supervised=True`.
        shuffle: Stores rows in a fixed random order. Photos and documents always are.
        skip_bad: Leaves out a bad row or photo with a warning, where it would raise an error.
        splits: For each split of rows, patterns of its files' paths, which count from the folder.
        split_folders: Whether the folders at the top are splits, and not classes.
        decimal: The mark before a number's decimals, `.` or `,`.
        header_line: The line of a table that names the columns, counted from 1.
        columns: The names of a table's columns. It has no header then, but for a `header_line`.
        quotes: False if quotes are plain text in a table. True if they may join lines that look
            like rows.
        notes: Whether to `keep` or `drop` rows that look like totals, units or a footnote.
        missing: The cells that mean "no value" among numbers and labels, in place of `NA` and
            the like.
    """
    builder = ImportBuilder(name, data_dir)
    source = listing.local_path(path)
    table_options: dict[str, Any] = {
        "delimiter": delimiter,
        "header_line": header_line,
        "columns": columns,
        "quotes": quotes,
        "notes": notes,
    }
    options = table_options | {"decimal": decimal, "missing": missing}
    others = [format, features, label, shuffle, skip_bad, splits, split_folders, encoding]
    prepared = builder.unchanged(source, options | {"others": others})
    if prepared is not None and not overwrite:
        return prepared
    root = source if source.is_dir() else source.parent
    format, paths = _select(source, format, splits)
    _check_options(format, options, splits, split_folders)
    features, notation, inputs = dict(features or {}), None, None
    if format in ("photos", "documents"):
        inputs = "image" if format == "photos" else "text"
        readers, has_classes = _file_splits(root, paths, inputs, encoding, split_folders)
        features.setdefault(inputs, inputs)
        label, shuffle = label or ("label" if has_classes else None), True
    else:
        if splits:
            groups = listing.by_pattern(root, paths, splits)
        else:
            groups = listing.by_split(root, paths) if source.is_dir() else {"train": paths}
        reader = text.json_rows if format == "jsonl" else text.line_rows
        read: Callable[[Path], Rows] = functools.partial(reader, encoding=encoding)
        if format == "csv":
            tables = _tables(groups, encoding=encoding, **table_options)
            delimiter = next(iter(tables.values())).delimiter
            notation = Notation(decimal, missing, delimiter)
            kinds = {label: "label", **features} if label else features
            labels = [name for name, kind in kinds.items() if kind == "label"]
            read = functools.partial(_table_rows, tables, labels, notation)
        readers = {split: functools.partial(_chain, read, group) for split, group in groups.items()}
    rule = infer(readers, features, label=label, notation=notation, skip_bad=skip_bad)
    return builder.write(
        readers,
        rule,
        label=label,
        inputs=inputs,
        shuffle=shuffle,
        skip_bad=skip_bad,
        overwrite=overwrite,
    )


def _select(
    source: Path, format: str | None, splits: Mapping[str, str | Sequence[str]] | None
) -> tuple[str, list[Path]]:
    """The format, which is by default the commonest, and its files."""
    if format and format not in FORMATS:
        raise ValueError(
            f"The formats are {', '.join(FORMATS)}: got {format!r}.{did_you_mean(format, FORMATS)}"
        )
    found = list(listing.walk(source)) if source.is_dir() else [source]
    if splits:
        root = source if source.is_dir() else source.parent
        chosen = listing.by_pattern(root, found, splits).values()
        found = [path for group in chosen for path in group]
    data = [path for path in found if path.parent != source or not listing.is_about(path.name)]
    matches = {
        each: [path for path in data if listing.has_suffix(path, suffixes)]
        for each, suffixes in FORMATS.items()
    }
    if format is None:
        format = max([*FORMATS][:-1], key=lambda each: len(matches[each]))
        if not matches[format]:
            raise ValueError(
                f"{source} has no file that is named like a photo, CSV, TSV, JSON Lines or text. "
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
    """A file of another format may hold rows too: `test.jsonl`, `part-9.csv.zst`, or as many."""
    own = set(matches[format])
    tied = {
        path for each in _ROW_FORMATS if len(matches[each]) == len(own) for path in matches[each]
    }

    def may_hold_rows(path: Path) -> bool:
        is_packed = any(suffix.lower() in FORMATS[format] for suffix in path.suffixes[-2:])
        return is_packed or path in tied or bool(listing.split_words(Path(path.name)))

    others = (path for path in found if path not in own and not listing.is_hidden(path.name))
    if rivals := list(filter(may_hold_rows, others)):
        raise ValueError(
            f"{root} holds {format} files, but {listing.named(root, rivals)} may hold rows too. "
            f"Save all in one format, or leave the others out with --format {format} (format=)."
        )


def _check_options(
    format: str, table: dict[str, Any], splits: object, split_folders: bool | None
) -> None:
    given = [name for name, value in table.items() if value is not None]
    unused = [] if format == "csv" else given
    if split_folders is not None and format in _ROW_FORMATS:
        unused.append("split_folders")
    if splits and format not in _ROW_FORMATS:
        unused.append("splits")
    if unused:
        raise ValueError(f"The option {unused[0]} does not apply to the format {format}.")
    if table["decimal"] not in (None, ".", ","):
        raise ValueError(f"The decimal mark is '.' or ',': got {table['decimal']!r}.")
    if table["notes"] not in (None, "keep", "drop"):
        raise ValueError(f"notes is 'keep' or 'drop': got {table['notes']!r}.")
    if table["delimiter"] is not None and len(table["delimiter"]) != 1:
        raise ValueError(f"A delimiter is one character: got {table['delimiter']!r}.")
    if table["header_line"] is not None and table["header_line"] < 1:
        raise ValueError(f"Lines count from 1: got the header line {table['header_line']}.")
    for option in ("columns", "missing"):
        if isinstance(names := table[option] or [], str) or len(set(names)) < len(names):
            raise ValueError(f"{option} is a list of different names: got {names!r}.")


def _tables(groups: dict[str, list[Path]], **options: Any) -> dict[Path, Table]:
    tables = {path: Table(path, **options) for group in groups.values() for path in group}
    for first, *others in groups.values():
        for path in others:
            if odd := set(tables[first].names) ^ set(tables[path].names):
                raise ValueError(
                    f"Only one of {first} and {path} has the columns {sorted(odd)}. "
                    "Give the path of one table, or a folder of tables that are alike."
                )
    return tables


def _table_rows(
    tables: dict[Path, Table], labels: list[str], notation: Notation, path: Path
) -> Rows:
    """The rows of one table, with None for a label that marks a gap."""
    for place, row in tables[path].rows():
        if isinstance(row, dict):
            row |= {key: notation.class_name(row[key], key, place) for key in labels if key in row}
        yield place, row


def _chain(read: Callable[[Path], Rows], paths: list[Path]) -> Rows:
    for path in paths:
        yield from read(path)


def _file_splits(
    root: Path, paths: list[Path], kind: str, encoding: str, split_folders: bool | None
) -> tuple[Splits, bool]:
    """The splits where each file is an example, and whether any file has a class."""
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

    return {split: functools.partial(rows, group) for split, group in groups.items()}, has_classes
