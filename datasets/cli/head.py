"""Print the first examples of a dataset or of files.

examples:
  feedline head titanic
  feedline head imdb_reviews --split test -n 2
  feedline head data/train.jsonl.gz --json
"""

import argparse
import itertools
from collections.abc import Iterator

from ...engine.util.markup import visible
from ..features.flat import FlatFeature, flatten_features
from ..in_place.bare_files import BareFiles
from ..viewing import terminal
from ..viewing.examples import Example, first_split, flat_examples
from ..viewing.values import as_json, as_text
from ._viewing import (
    add_dataset_or_files,
    add_json,
    add_split,
    count,
    find_viewed_or_records,
    reading_meant,
)

_LINES_PER_VALUE = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_or_files(parser)
    add_split(parser)
    parser.add_argument("-n", type=count, default=5, help="how many examples (default: 5)")
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    features, stream = _open(args)
    examples = itertools.islice(stream, args.n)
    if args.json:
        terminal.show_json(
            [{k: as_json(v, features.get(k)) for k, v in e.items()} for e in examples]
        )
        return
    limit = _LINES_PER_VALUE * 80
    rows = [{k: as_text(v, features.get(k), limit) for k, v in e.items()} for e in examples]
    terminal.show(_blocks(rows) if rows else [["There are no examples."]])


def _open(args: argparse.Namespace) -> tuple[dict[str, FlatFeature], Iterator[Example]]:
    found = find_viewed_or_records(args, reading_meant(args))
    if isinstance(found, BareFiles):
        if args.split:
            raise ValueError("--split needs a dataset: bare records have no splits.")
        return {}, found.examples()
    info = found._prepared_info()
    split = args.split or first_split(info)
    if info.features is None:
        pieces = info.splits[split].file_instructions
        return {}, itertools.chain.from_iterable(
            itertools.islice(BareFiles([p.filename]).examples(), p.skip, p.skip + p.take)
            for p in pieces
        )
    return flatten_features(info.features), flat_examples(found.as_dataset(split).take(args.n))


def _blocks(rows: list[dict[str, str]]) -> list[list[str]]:
    """One table where that fits the terminal, and else a block for each example."""
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[number, *(row.get(key, "") for key in keys)] for number, row in enumerate(rows)]
    table = terminal.columns([["", *keys], *cells], indent="")
    if max(map(terminal.cells_taken, table)) <= terminal.width():
        return [table]
    margins = dict(zip(keys, terminal.columns([[visible(key, 40), "|"] for key in keys])))
    blocks = []
    for number, row in enumerate(rows):
        lines = [f"Example {number}"]
        for key, text in row.items():
            margin = margins[key].removesuffix("|")
            lines += terminal.wrapped(text, margin, " " * terminal.cells_taken(margin)) or [margin]
        blocks.append(lines)
    return blocks
