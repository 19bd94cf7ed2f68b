"""Describe a dataset or TFRecord files, and print the code that loads them.

examples:
  feedline info oxford_iiit_pet
  feedline info ~/tensorflow_datasets/mnist/3.0.1 --json
  feedline info data/train-*.tfrecord.gz
"""

import argparse

from ..viewing import descriptions, terminal
from ..viewing.bare_files import BareFiles
from ._viewing import add_dataset_or_files, add_json, find_builder_or_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_or_files(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    found = find_builder_or_files(args)
    if isinstance(found, BareFiles):
        document, blocks = descriptions.of_files(found)
    else:
        document, blocks = descriptions.of_dataset(found)
    if args.json:
        terminal.show_json(document)
    else:
        terminal.show(blocks)
