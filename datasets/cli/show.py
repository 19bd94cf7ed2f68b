"""Draw a labelled grid of examples, with their masks and boxes.

examples:
  feedline show oxford_iiit_pet -o pets.png
  feedline show mnist --split test --rows 4 --cols 8 --size 100
  feedline show 'shards/train-{000..146}.tar' -o shards.png
"""

import argparse

from ...engine import files
from ..viewing import terminal
from ..viewing.examples import first_split
from ..viewing.grid import show_examples
from ._viewing import (
    add_dataset_or_files,
    add_output,
    add_split,
    count,
    find_viewed,
    output_path,
    reading_meant,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_dataset_or_files(parser)
    add_output(parser, ".png")
    add_split(parser)
    add = parser.add_argument
    add("--rows", type=count, default=3, help="how many rows of pictures (default: 3)")
    add("--cols", type=count, default=4, help="how many pictures in a row (default: 4)")
    add("--size", type=count, default=280, help="each picture's side in pixels (default: 280)")
    add("--image", metavar="FEATURE", help="the image to draw, where there are several")
    add("--label", metavar="FEATURE", help="the feature to write under each picture")


def run(args: argparse.Namespace) -> None:
    builder = find_viewed(args, reading_meant(args))
    info = builder._prepared_info()
    path = output_path(args, builder, ".png")
    if not 30 <= args.size <= 2000:
        raise ValueError(f"--size must be from 30 to 2000: got {args.size}.")
    grid = show_examples(
        builder.as_dataset(args.split or first_split(info)).take(args.rows * args.cols),
        info,
        rows=args.rows,
        cols=args.cols,
        plot_scale=args.size / 100,
        image_key=args.image,
        label_key=args.label,
    )
    files.publish_bytes(path, grid._repr_png_())
    terminal.show([[f"Wrote {files.redact(path)}"]])
