"""Describe a dataset or files, and print the code that loads them.

examples:
  feedline info oxford_iiit_pet
  feedline info ~/tensorflow_datasets/mnist/3.0.1 --json
  feedline info 'data/train-*.parquet' --columns text,label
"""

import argparse

from ..in_place.bare_files import BareFiles
from ..viewing import descriptions, terminal
from ._viewing import add_dataset_or_files, add_json, find_viewed_or_records, reading_meant


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_or_files(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    reading = reading_meant(args)
    found = find_viewed_or_records(args, reading)
    if isinstance(found, BareFiles):
        document, blocks = descriptions.of_records(found)
    elif reading:
        document, blocks = descriptions.of_files(found, reading)
    else:
        document, blocks = descriptions.of_dataset(found)
    if args.json:
        terminal.show_json(document)
    else:
        terminal.show(blocks)
