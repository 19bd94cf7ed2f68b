"""Delete one prepared version of a dataset. Its downloads stay.

examples:
  feedline remove mnist
  feedline remove oxford_iiit_pet:3.2.0
  feedline remove ~/tensorflow_datasets/mnist/3.0.1
"""

import argparse

from ...engine import files
from ..metadata import Version
from ..viewing import terminal
from ..writing.publishing import remove_version
from ._arguments import add_dataset, find_prepared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)


def run(args: argparse.Namespace) -> None:
    builder = find_prepared(args)
    folder = files.absolute(builder.data_dir)
    if not Version.is_valid(files.basename(folder)):
        raise ValueError(
            f"{files.redact(folder)} is not named like a version's folder, so it may hold more "
            "than the dataset. Nothing was removed."
        )
    remove_version(folder)
    terminal.show([[f"Removed {builder.info.full_name} from {files.redact(folder)}"]])
