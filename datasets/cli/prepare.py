"""Download and build a dataset.

examples:
  feedline prepare mnist
  feedline prepare 'oxford_iiit_pet:3.*.*' --manual-dir ~/Downloads
  feedline prepare my_dataset/builder.py --overwrite
  feedline prepare reviews --from reviews.csv --label stars
  feedline prepare photos --from 's3://bucket/photos/*.parquet' --shuffle
  feedline prepare mnist --data-dir s3://bucket/datasets --scheduler tcp://10.0.0.1:8786
"""

import argparse
import importlib.util
import inspect
import os
import sys
from pathlib import Path

from ...engine import files
from ...engine.util.lazy import lazy_import
from .. import loading
from ..builders import DatasetBuilder
from ..download import DownloadConfig
from ..metadata.overview import how_many
from ..viewing import terminal
from ._arguments import add_data_dir
from ._importing import add_import_arguments, import_source

cloudpickle = lazy_import("cloudpickle")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="NAME", help="name[/config][:version], or the path of a builder's file")
    add_data_dir(parser)
    add("--config", help="the config to build, for a builder's file")
    add("--mirror", metavar="URL", help="a site that has each download under its base name")
    add("--manual-dir", metavar="DIR", help="a folder that has downloads under their base names")
    add(
        "--download-dir", metavar="DIR", help="caches downloads (default: downloads/ in --data-dir)"
    )
    add("--no-verify", action="store_true", help="accept downloads whose checksums differ")
    add("--register-checksums", action="store_true", help="write checksums.tsv beside the builder")
    add("--overwrite", action="store_true", help="build again, then replace the prepared version")
    add("--force", action="store_true", help="overwrite even a format that Feedline cannot write")
    add("--scheduler", metavar="ADDRESS", help="build on the Dask cluster with this scheduler")
    add_import_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.force and (args.source or not args.overwrite):
        raise ValueError(
            "--force goes with --overwrite, for a builder. Before preparing --from your files, "
            "run `feedline remove NAME --force`."
        )
    builder, already = import_source(args) or _build(args)
    info, folder = builder.info, files.redact(builder.data_dir)
    if already:
        title = f"{info.full_name} is already prepared in {folder}. --overwrite builds it again."
    else:
        title = f"Prepared {info.full_name} in {folder}"
    counts = [f"  {name}: {how_many(s.num_examples, 'example')}" for name, s in info.splits.items()]
    terminal.show([[title, *counts]])


def _build(args: argparse.Namespace) -> tuple[DatasetBuilder, bool]:
    builder = _builder(args)
    already = builder.is_prepared() and not args.overwrite
    builder.download_and_prepare(
        download_dir=args.download_dir,
        download_config=DownloadConfig(register_checksums=args.register_checksums),
        mirror=args.mirror,
        manual_dir=args.manual_dir,
        verify=not args.no_verify,
        overwrite=args.overwrite,
        force=args.force,
        scheduler=args.scheduler,
    )
    return builder, already


def _builder(args: argparse.Namespace) -> DatasetBuilder:
    options = {"data_dir": args.data_dir, "config": args.config}
    path = Path(args.dataset)
    if path.suffix == ".py":
        return _class_in(path)(**options)
    if path.is_dir():  # The layouts of `feedline new` and of TFDS.
        for name in ("builder", f"{path.resolve().name}_dataset_builder", path.resolve().name):
            if (path / f"{name}.py").is_file():
                return _class_in(path / f"{name}.py")(**options)
    return loading.builder(args.dataset, **options)


def _class_in(path: Path) -> type[DatasetBuilder]:
    """Imports a builder's file, which may import the modules beside it."""
    spec = importlib.util.spec_from_file_location("_feedline_builder", os.path.abspath(path))
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.append(os.path.dirname(os.path.abspath(path)))
    spec.loader.exec_module(module)
    cloudpickle.register_pickle_by_value(module)  # No worker could import it by that name.
    found = {
        value
        for value in vars(module).values()
        if inspect.isclass(value) and issubclass(value, DatasetBuilder)
        if value.__module__ == spec.name and not inspect.isabstract(value)
    }
    found -= {base for each in found for base in each.__mro__[1:]}
    if len(found) != 1:
        names = ", ".join(sorted(each.__name__ for each in found)) or "none"
        raise ValueError(
            f"{path} should define one builder, with _info, _split_generators and "
            f"_generate_examples. It defines {names}."
        )
    return found.pop()
