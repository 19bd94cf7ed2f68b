"""Read every example, and write a page on classes, sizes, gaps, damage and duplicates.

examples:
  feedline report oxford_iiit_pet -o pets.html
  feedline report ~/tensorflow_datasets/imdb_reviews/plain_text/1.0.0
"""

import argparse

from ...engine import files
from ..viewing import terminal
from ..viewing.report import page
from ..viewing.report.survey import Survey
from ._arguments import add_dataset, find_prepared
from ._viewing import add_output, output_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset(parser)
    add_output(parser, ".html")


def run(args: argparse.Namespace) -> None:
    builder = find_prepared(args)
    path = output_path(args, builder, ".html")
    survey = Survey(builder)
    files.publish_bytes(path, page.render(survey).encode())
    found = terminal.columns([finding.total, finding.text] for finding in page.findings(survey))
    terminal.show([[f"Wrote {files.redact(path)}", *found]])
