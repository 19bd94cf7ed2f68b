"""What the child does with a builder. TFDS is imported here, so `arrange` comes first."""

import importlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tensorflow_datasets as tfds

from ...datasets import tfds_files
from ...datasets.builders import BuilderConfig
from ...datasets.download import DownloadConfig
from ...datasets.writing.shards import write_shard
from .downloads import Downloads
from .parent import ask

_REPORT_SECONDS = 0.1
_STEP = re.compile(r"Generating (\S+) examples|Shuffling .*-(\S+?)\.tfrecord")


def outline(dataset: str) -> dict[str, Any]:
    """The members of the class that stands for this builder."""
    theirs = _builder_class(dataset)
    configs = [
        BuilderConfig(
            str(config.name),
            version=config.version and str(config.version),
            supported_versions=list(map(str, config.supported_versions or ())),
            description=config.description,
        )
        for config in theirs.BUILDER_CONFIGS
    ]
    instructions = theirs.MANUAL_DOWNLOAD_INSTRUCTIONS
    return {
        "VERSION": theirs.VERSION and str(theirs.VERSION),
        "SUPPORTED_VERSIONS": list(map(str, theirs.SUPPORTED_VERSIONS)),
        "RELEASE_NOTES": dict(theirs.RELEASE_NOTES),
        "BUILDER_CONFIGS": configs,
        "DEFAULT_BUILDER_CONFIG_NAME": theirs.DEFAULT_BUILDER_CONFIG_NAME,
        "MANUAL_DOWNLOAD_INSTRUCTIONS": instructions and tfds.core.utils.dedent(instructions),
        "MAX_SIMULTANEOUS_DOWNLOADS": theirs.MAX_SIMULTANEOUS_DOWNLOADS,
        "CHECKSUMS_PATH": Path(theirs._checksums_path),
    }


def describe(dataset: str, folder: str, arguments: dict[str, Any]) -> None:
    """Writes the metadata of a version that has no splits yet."""
    _builder(dataset, folder, arguments).info.write_to_directory(folder)


def prepare(dataset: str, folder: str, arguments: dict[str, Any], config: DownloadConfig) -> None:
    """Writes the shards and the metadata. TFDS's own locking and publishing are passed over."""
    builder = _builder(dataset, folder, arguments)
    builder.assert_is_not_blocked()
    builder._data_dir = folder
    builder._example_writer = _IndexingWriter
    tfds.core.utils.tqdm = _reported
    downloads = Downloads()
    try:
        builder._download_and_prepare(downloads, _their_config(config))
    except Exception as error:
        if downloads.wants_manual_files:
            error.add_note(f"It reads files that are supplied by hand, in {downloads.manual_dir}.")
            error.add_note(builder.MANUAL_DOWNLOAD_INSTRUCTIONS or "")
        raise
    builder.info.write_to_directory(folder)


def _builder_class(dataset: str) -> Any:
    """Its own module is imported, because TFDS's search hides the errors of imports."""
    entry = tfds_files.entries()[dataset]
    return getattr(importlib.import_module(entry.module), entry.class_name)


def _builder(dataset: str, empty_folder: str, arguments: dict[str, Any]) -> Any:
    builder = _builder_class(dataset)(data_dir=empty_folder, **arguments)
    builder.info.set_file_format("tfrecord", override=True)
    return builder


def _their_config(config: DownloadConfig) -> Any:
    return tfds.download.DownloadConfig(
        max_examples_per_split=config.max_examples_per_split,
        num_shards=config.num_shards,
        min_shard_size=config.min_shard_size,
        max_shard_size=config.max_shard_size,
        ignore_duplicates=config.ignore_duplicates,
        # Beam's default would download a program, whose workers lack the stand-in for TensorFlow.
        beam_runner="FnApiRunner",
    )


class _IndexingWriter:
    """TFDS's `ExampleWriter`, which also leaves each shard's index."""

    def write(self, path: Any, examples: Iterable[tuple[Any, bytes]]) -> None:
        write_shard(os.fspath(path), (record for _, record in examples))


def _reported(
    items: Iterable[Any], *, desc: str = "", total: int | None = None, **_: Any
) -> Iterator[Any]:
    """Takes the place of TFDS's progress bars, and has the parent show Feedline's."""
    if not (step := _STEP.match(desc)):
        yield from items
        return
    ask("open_bar", f"Encoding {step[1]}" if step[1] else f"Writing {step[2]}", total)
    count, due = 0, 0.0
    for item in items:
        count += 1
        if time.monotonic() >= due:
            ask("advance", count)
            count, due = 0, time.monotonic() + _REPORT_SECONDS
        yield item
    ask("advance", count)
