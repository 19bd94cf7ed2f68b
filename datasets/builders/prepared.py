"""Builders that have no code, only prepared folders."""

from collections.abc import Callable, Sequence
from typing import Any

from ...engine import files
from .. import folders
from ..metadata import DatasetInfo, SplitDict, Version
from ..metadata.info import INFO_FILENAME, saved_files
from ..metadata.splits import MultiSplitInfo
from ..registry import DatasetNotFoundError
from .base import DatasetBuilder
from .config import BuilderConfig


class ReadOnlyBuilder(DatasetBuilder, skip_registration=True):
    """Opens a version's folder from its metadata alone.

    `source` makes the builder that could build it again, where there is one.
    """

    source: Callable[[], DatasetBuilder] | None = None

    def __init__(self, builder_dir: files.Location):
        self.data_dir = files.location(builder_dir).rstrip("/")
        if not self.is_prepared():
            raise DatasetNotFoundError(_no_metadata(self.data_dir))
        self.info = info = self._info()
        self.name, self.version = info.name, info.version
        self.builder_config = None
        self.data_dir_root = files.dirname(files.dirname(self.data_dir))
        if info.config_name:
            self.builder_config = BuilderConfig(
                info.config_name, description=info.config_description, tags=info.config_tags
            )
            self.data_dir_root = files.dirname(self.data_dir_root)

    def _info(self) -> DatasetInfo:
        return DatasetInfo.from_directory(self.data_dir)

    @property
    def canonical_version(self) -> Version:
        return self.version

    def download_and_prepare(self, **options: Any) -> None:
        if self.source is None or not self._replaces(
            options.get("download_config"), options.get("overwrite", False)
        ):
            return super().download_and_prepare(**options)
        source = self.source()
        source.download_and_prepare(**options)
        self._turn_to(source.data_dir, source._trial_of)
        return None


class MultiFolderBuilder(ReadOnlyBuilder, skip_registration=True):
    """Opens several folders with the same features as one dataset."""

    def __init__(self, parts: Sequence[DatasetBuilder]):
        if not parts:
            raise ValueError("builder_from_directories() needs at least one folder.")
        super().__init__(parts[0].data_dir)
        self.info.features = features = parts[0].info.features
        for part in parts[1:]:
            if _stored_form(part.info.features) != _stored_form(features):
                raise ValueError(
                    f"{files.redact(part.data_dir)} has {part.info.features}, but "
                    f"{files.redact(self.data_dir)} has {features}. They must be the same."
                )
            if differing := _class_names(part.info.features) ^ _class_names(features):
                raise ValueError(
                    f"{files.redact(part.data_dir)} and {files.redact(self.data_dir)} differ in "
                    f"{min(differing)[0]}, so one number would stand for two things. Prepare both "
                    "with the same class names."
                )
        infos = [part.info.splits for part in parts]
        names = dict.fromkeys(name for splits in infos for name in splits)
        self.info.splits = SplitDict(
            MultiSplitInfo(name, [splits[name] for splits in infos if name in splits])
            for name in names
        )


def _stored_form(features: Any) -> Any:
    return features and (features.get_serialized_info(), features.get_tensor_info())


def _class_names(features: Any) -> set[tuple[str, bytes]]:
    """The files in which features keep their class names and vocabularies."""
    if features is None:
        return set()
    return set(saved_files(lambda folder: features.save_metadata(folder, None)).items())


def _no_metadata(folder: str) -> str:
    versions = folders.prepared_versions(folder)
    advice = f"its subfolder {versions[0]}" if versions else "<data dir>/<name>/[<config>/]<x.y.z>"
    return f"{files.redact(folder)} has no {INFO_FILENAME}. Give a version's folder: {advice}."
