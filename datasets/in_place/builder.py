"""Builders over files that need no preparing."""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, cast

from ...engine import files
from ...pipeline import AUTOTUNE, Dataset
from .. import documents, folders
from ..features import FeatureConnector, FeaturesDict, Image
from ..features import Sequence as SequenceFeature
from ..features.decoders import SkipDecoding
from ..features.partial import PartialDecoding
from ..loading import builder_from_directory
from ..metadata import DatasetInfo, FileFormat, SplitDict
from ..metadata.info import INFO_FILENAME
from ..metadata.slicing import SplitArg
from ..reading.config import ReadConfig
from ..reading.examples import chosen_features
from . import places
from .finding import Found, find
from .formats import Format
from .opened import Opened, TableOptions
from .splits import FileSplit, selected
from .unprepared import UnpreparedBuilder


class InPlaceBuilder(UnpreparedBuilder, skip_registration=True):
    """Files of one `format`, with their paths in `files` and their undecoded rows in `opened`."""

    def __init__(
        self,
        found: Found,
        opened: Opened,
        columns: Sequence[str] | None,
        table: TableOptions | None = None,
    ) -> None:
        self.name = re.sub(r"\W+", "_", files.basename(found.root)).strip("_").lower() or "files"
        self.data_dir = self.data_dir_root = found.root
        self.builder_config = None
        self.version = self.canonical_version
        self.format, self.files, self.opened = found.format, found.files, opened
        self._aliases, self._columns, self._table = found.aliases, columns, table

    @functools.cached_property
    def info(self) -> DatasetInfo:
        return self._info()

    def _info(self) -> DatasetInfo:
        info = DatasetInfo(
            builder=self,
            features=self.opened.features,
            supervised_keys=self.opened.supervised_keys,
            split_dict=SplitDict(map(self._split, self.files)),
        )
        info.file_format, info.stored_formats = cast(FileFormat, self.format), [self.format]
        return info

    def _split(self, name: str) -> FileSplit:
        rows = functools.partial(self.opened.rows, name)
        shards = None if self.format is Format.PHOTOS else functools.partial(self._shards, name)
        return FileSplit(name, self.files[name], rows, shards)

    def _shards(self, split: str) -> Iterator[Dataset]:
        alone = {str(number): [path] for number, path in enumerate(self.files[split])}
        opened = self.format.open_splits(alone, self._columns, self.data_dir, self._table)
        return map(opened.rows, alone)

    def _as_dataset(
        self, split: SplitArg, decoders: Any, read_config: ReadConfig, shuffle_files: bool
    ) -> Dataset:
        features, decoders = chosen_features(self.info, decoders)
        rows = selected(cast(dict[str, FileSplit], self.info.splits), self._aliases, split)
        return self._configured(rows, read_config, shuffle_files).map(
            lambda row: features.decode_example(row, decoders=decoders), num_parallel_calls=AUTOTUNE
        )


class _PreparedBuilder(InPlaceBuilder, skip_registration=True):
    """A version's folder, which is read as `load` reads it."""

    def __init__(self, folder: str, columns: Sequence[str] | None) -> None:
        self._prepared = prepared = builder_from_directory(folder)
        self.info = info = prepared.info
        self._whole = columns is None
        info.features, _ = chosen_features(info, None if self._whole else PartialDecoding(columns))
        skipped = {name: SkipDecoding() for name in info.features}
        rows = functools.partial(prepared.as_dataset, decoders=skipped)
        paths = {name: split.filepaths for name, split in info.splits.items()}
        keys = info.supervised_keys if self._whole else None
        found = Found(folder, Format(info.file_format.value), paths)
        super().__init__(found, Opened(info.features, rows, keys), columns)
        self.name, self.version = prepared.name, prepared.version

    def _as_dataset(
        self, split: SplitArg, decoders: Any, read_config: ReadConfig, shuffle_files: bool
    ) -> Dataset:
        return self._prepared._as_dataset(split, decoders, read_config, shuffle_files)


def open_in_place(
    path: places.Place,
    *,
    columns: Sequence[str] | None = None,
    format: str | None = None,
    table: TableOptions | None = None,
) -> InPlaceBuilder:
    """The builder behind `read`, whose arguments these are."""
    if columns is not None:
        if isinstance(columns, str) or not len(columns):
            raise ValueError(f"columns= is a list of names, or None for all: got {columns!r}.")
        columns = list(dict.fromkeys(columns))
    wanted = None if format is None else Format(format)
    if isinstance(path, str | bytes | os.PathLike) and is_version(folder := places.spelled(path)):
        if table:
            raise ValueError(f"{files.redact(folder)} is prepared, so table= does not apply.")
        return _PreparedBuilder(folder, columns)
    found = find(path, wanted)
    opened = found.format.open_splits(found.files, columns, found.root, table)
    _mark_images(opened.features)
    return InPlaceBuilder(found, opened, columns, table)


def _mark_images(feature: FeatureConnector) -> None:
    if isinstance(feature, Image):
        feature.dtype_is_inferred = True
    elif isinstance(feature, FeaturesDict):
        for name in feature:
            _mark_images(feature[name])
    elif isinstance(feature, SequenceFeature):
        _mark_images(feature.feature)


def is_version(place: str) -> bool:
    """Hugging Face writes a dataset_info.json too, but with no `name` in it."""
    if not (places.is_folder(place) and folders.is_prepared(place)):
        return False
    return "name" in documents.read_json(files.join(place, INFO_FILENAME))
