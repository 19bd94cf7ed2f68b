"""List what is prepared and what the catalogue offers, with sizes.

examples:
  feedline list
  feedline list imagenette
  feedline list /mnt/shared/tensorflow_datasets --json
"""

import argparse
import os
from typing import Any

from ...engine import files
from ...engine.util.markup import visible
from .. import folders, registry
from ..metadata import DatasetInfo
from ..naming import parse_name
from ..viewing import inventory, terminal
from ._arguments import add_data_dir, is_path
from ._viewing import add_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "dataset",
        metavar="NAME",
        nargs="?",
        help="list only this dataset and its configs, or only what is in this directory",
    )
    add_data_dir(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> None:
    root, prepared, offers = _find(args)
    if args.json:
        catalog = [offer._asdict() for offer in offers]
        document = {"prepared": [_as_json(info) for info in prepared], "catalog": catalog}
        terminal.show_json({"data_dir": files.redact(root), **document})
    else:
        terminal.show([_prepared_lines(root, prepared), _catalog_lines(offers)])


def _find(args: argparse.Namespace) -> tuple[str, list[DatasetInfo], list[inventory.Offer]]:
    root = folders.data_root(args.data_dir)
    if args.dataset is None:
        offers = [inventory.offer(name, root) for name in registry.catalog_names()]
        return root, list(inventory.prepared_in(root)), offers + inventory.tfds_offers()
    folder = os.path.expanduser(args.dataset)
    in_folder = list(inventory.prepared_in(folder))
    if is_path(args.dataset) or (in_folder and not args.data_dir):
        if not files.isdir(folder):
            raise FileNotFoundError(f"There is no folder {files.redact(folder)}.")
        return folder, in_folder, []
    name, _ = parse_name(args.dataset, {})
    prepared = list(inventory.prepared_in(files.join(root, name), depth=2))
    if prepared and name not in registry.list_builders():
        return root, prepared, []
    return root, prepared, inventory.config_offers(name, root)


def _as_json(info: DatasetInfo) -> dict[str, Any]:
    return {
        "name": inventory.loadable_name(info),
        "directory": files.redact(info.data_dir),
        "splits": {name: split.num_examples for name, split in info.splits.items()},
        "size": info.dataset_size,
    }


def _prepared_lines(root: str, prepared: list[DatasetInfo]) -> list[str]:
    if not prepared:
        return [f"Nothing is prepared in {files.redact(root)}. Try `feedline prepare NAME`."]
    rows = [
        [
            inventory.loadable_name(info),
            info.splits.total_num_examples,
            info.dataset_size,
            visible(", ".join(info.splits), 60),
        ]
        for info in prepared
    ]
    header = ["NAME", "EXAMPLES", "SIZE", "SPLITS"]
    return [f"Prepared in {files.redact(root)}", *terminal.columns([header, *rows])]


def _catalog_lines(offers: list[inventory.Offer]) -> list[str]:
    rows = [[offer.name, offer.download_size or "", offer.summary] for offer in offers]
    lines = terminal.columns([["NAME", "DOWNLOAD", "ABOUT"], *rows])
    return ["Catalogue", *(visible(line, terminal.width()) for line in lines)] if offers else []
