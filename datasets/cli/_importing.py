"""The options of `feedline prepare NAME --from PATH`."""

import argparse
from typing import Any

from ..builders import DatasetBuilder
from ..importing import prepare_from_files
from ..importing.builder import ImportBuilder
from ..importing.from_files import FORMATS

_OPTIONS: dict[str, dict[str, Any]] = {
    "--format": {"choices": FORMATS, "help": "what the files hold (default: as their names say)"},
    "--label": {"metavar": "COLUMN", "help": "the column that holds the classes"},
    "--feature": {
        "metavar": "COLUMN=TYPE",
        "dest": "features",
        "action": "append",
        "help": "text, label, image (for paths), drop, or a dtype such as float32; may be repeated",
    },
    "--shuffle": {"action": "store_true", "help": "store rows in a fixed random order"},
    "--skip-bad": {"action": "store_true", "help": "leave out bad rows and photos, and name them"},
    "--split": {
        "metavar": "NAME=PATTERN",
        "dest": "splits",
        "action": "append",
        "help": "files of rows for a split, as in 'train=part-*.csv'; may be repeated",
    },
    "--split-folders": {
        "action": argparse.BooleanOptionalAction,
        "help": "whether the top folders are splits, and not classes",
    },
    "--encoding": {"metavar": "NAME", "help": "that of the text (default: utf-8)"},
    "--delimiter": {
        "metavar": "CHARACTER",
        "type": lambda text: "\t" if text in ("tab", r"\t") else text,
        "help": "what separates the cells of a table; `tab` for a tab",
    },
    "--decimal": {"metavar": "MARK", "help": "what stands before decimals: . or ,"},
    "--header-line": {"metavar": "N", "type": int, "help": "the line that names the columns"},
    "--columns": {
        "metavar": "A,B,C",
        "type": lambda text: text.split(","),
        "help": "the names of the columns, for a CSV file with no header; else the ones to read",
    },
    "--quotes": {
        "action": argparse.BooleanOptionalAction,
        "help": "whether quotes enclose cells, even lines that look like rows, or are plain text",
    },
    "--notes": {
        "choices": ("keep", "drop"),
        "help": "what to do with rows that look like totals, units or a footnote",
    },
    "--missing": {
        "metavar": "TEXT",
        "action": "append",
        "help": "a cell that means no number or no label, in place of NA, null and the like",
    },
}
_DOWNLOAD_OPTIONS = (
    *("config", "mirror", "manual_dir", "download_dir"),
    *("no_verify", "register_checksums"),
)


def add_import_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("your own data")
    group.add_argument(
        "--from",
        dest="source",
        metavar="PATH",
        help="a file, folder, pattern or URL: Parquet, Arrow, tar, photos, tables, text and more",
    )
    actions = [group.add_argument(flag, default=None, **how) for flag, how in _OPTIONS.items()]
    parser.set_defaults(import_flags={action.dest: action.option_strings[0] for action in actions})


def import_source(args: argparse.Namespace) -> tuple[DatasetBuilder, bool] | None:
    """The prepared builder and whether it was there before, or None if there is no `--from`."""
    given = {name: value for name in args.import_flags if (value := vars(args)[name]) is not None}
    if args.source is None:
        for name in given:
            raise ValueError(f"{args.import_flags[name]} goes with --from PATH.")
        return None
    for name in filter(vars(args).get, _DOWNLOAD_OPTIONS):
        raise ValueError(f"--{name.replace('_', '-')} does not go with --from.")
    given["features"] = dict(map(_column_and_type, given.get("features", ())))
    if "splits" in given:
        given["splits"] = _patterns_by_split(given["splits"])
    was_there = ImportBuilder(args.dataset, args.data_dir).is_prepared() and not args.overwrite
    given |= {"data_dir": args.data_dir, "overwrite": args.overwrite, "scheduler": args.scheduler}
    return prepare_from_files(args.dataset, args.source, **given), was_there


def _patterns_by_split(texts: list[str]) -> dict[str, list[str]]:
    patterns: dict[str, list[str]] = {}
    for text in texts:
        split, _, pattern = text.partition("=")
        if not split or not pattern:
            raise ValueError(f"--split takes NAME=PATTERN, as in 'train=*.csv': got {text!r}.")
        patterns.setdefault(split, []).append(pattern)
    return patterns


def _column_and_type(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not column:
        raise ValueError(f"--feature takes COLUMN=TYPE, as in zip=text: got {text!r}.")
    return column, kind
