"""Write a working builder and its test, to change into your own.

examples:
  feedline new reviews
  feedline new reviews --dir my_project/data
"""

import argparse
import re
import shlex
import string
from pathlib import Path

from .. import registry

_TEMPLATES = Path(__file__).with_name("_new")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="that of the dataset, and of the new folder")
    parser.add_argument("--dir", default=".", help="where to make the folder (default: here)")


def run(args: argparse.Namespace) -> None:
    name, folder = args.name, Path(args.dir).expanduser() / args.name
    if not re.fullmatch("[a-z][a-z0-9_]*", name):
        raise ValueError(
            f"A dataset's name starts with a letter, and has only a-z, 0-9 and _: got {name!r}. "
            "Give its place with --dir."
        )
    if name in registry.catalog_names():
        raise ValueError(f"The catalogue has {name!r}. Choose another name, such as 'my_{name}'.")
    if folder.exists():
        raise ValueError(f"{folder} exists. Choose another name, or another place with --dir.")
    folder.mkdir(parents=True)
    for template in sorted(_TEMPLATES.glob("*.template")):
        path = folder / template.stem.replace("NAME", name)
        text = string.Template(template.read_text("utf-8")).substitute(name=name)
        path.write_text(text, "utf-8")
        print(f"Wrote {path}")
    print(f"\nBuild it with: feedline prepare {shlex.quote(str(folder / 'builder.py'))}")
    print(f"Test it with:  pytest {shlex.quote(str(folder))}")
