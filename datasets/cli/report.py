"""Read every example, and write a page on classes, sizes, gaps, damage and duplicates.

examples:
  feedline report oxford_iiit_pet -o pets.html
  feedline report ~/tensorflow_datasets/imdb_reviews/plain_text/1.0.0
  feedline report reviews.csv --columns text,stars -o reviews.html
"""

import argparse

from ...engine import files
from ..viewing import terminal
from ..viewing.report import page
from ..viewing.report.survey import Survey
from ._viewing import add_dataset_or_files, add_output, find_viewed, output_path, reading_meant


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_or_files(parser)
    add_output(parser, ".html")


def run(args: argparse.Namespace) -> None:
    reading = reading_meant(args)
    builder = find_viewed(args, reading)
    builder._prepared_info()
    path = output_path(args, builder, ".html")
    survey = Survey(builder)
    files.publish_bytes(path, page.render(survey, reading).encode())
    found = terminal.columns([finding.total, finding.text] for finding in page.findings(survey))
    terminal.show([[f"Wrote {files.redact(path)}", *found]])
