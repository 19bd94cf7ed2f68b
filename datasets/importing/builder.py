"""The builder that writes an import, or checks that it is what is there already."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...engine import files
from ...engine.errors import DataLossError
from ...engine.util.markup import visible_lines
from .. import registry
from ..builders import BuilderConfig, DatasetBuilder, GeneratorBasedBuilder, ReadOnlyBuilder
from ..builders.generating import KeyedExamples
from ..download import DownloadConfig, DownloadManager
from ..features import FeaturesDict
from ..features.by_columns import storable
from ..metadata import DatasetInfo, SplitDict, SplitInfo, Version
from ..metadata.info import saved_files
from ..metadata.manifest import Manifest
from ..naming import parse_name
from ..writing.job import Target
from ..writing.numbered import Numbered
from ..writing.splits import changed_numbered, changed_split, write_numbered
from .fingerprint import fingerprint


class Content(NamedTuple):
    """What an import holds. All its splits are records, or all yield keyed examples."""

    features: FeaturesDict
    splits: Mapping[str, Numbered] | Mapping[str, Callable[[], KeyedExamples]]
    supervised_keys: Any
    shuffled: bool
    names_files: bool = False
    """Some values may come from files that its source's fingerprint does not cover."""


def supervised_keys(features: FeaturesDict, label: str | None, inputs: str | None = None) -> Any:
    """`inputs` names the feature that goes with the label; by default all the others do."""
    if label and label not in features:
        raise ValueError(f"The label must be a feature. {features.unknown(label)}")
    others = [inputs] if inputs else [name for name in features if name != label]
    given = others[0] if len(others) == 1 else {name: name for name in others}
    return (given, label) if label and others else None


class ImportBuilder(GeneratorBasedBuilder, skip_registration=True):
    """Stands for the dataset `name[/config][:version]` until `write` has made it."""

    def __init__(self, name: str, data_dir: files.Location | None) -> None:
        self.name, arguments = parse_name(name, {})
        config, version = arguments.pop("config", None), arguments.pop("version", "1.0.0")
        if arguments or not Version.is_valid(version):
            raise ValueError(
                f"Name a new dataset as in 'reviews' or 'reviews:2.0.0': got {name!r}."
            )
        if registry.find(self.name):
            raise ValueError(
                f"A builder is named {self.name!r}, and load() would find it first. "
                f"Choose another name, such as 'my_{self.name}'."
            )
        self._version = Version(version)
        super().__init__(data_dir=data_dir, config=BuilderConfig(config) if config else None)

    @property
    def canonical_version(self) -> Version:
        return self._version

    def unchanged(self, source: Path, options: Mapping[str, Any]) -> DatasetBuilder | None:
        """The prepared version, if it came from these very files and options.

        Otherwise `write` decides, and keeps their fingerprint with what it builds.
        """
        self._source_fingerprint = fingerprint(source, options)
        if self._source_fingerprint is None or not self.is_prepared():
            return None
        with contextlib.suppress(DataLossError):
            manifest = Manifest.read(self.data_dir)
            if manifest and manifest.source == self._source_fingerprint:
                self._remove_leftovers()
                return ReadOnlyBuilder(self.data_dir)
        return None

    def write(self, content: Content, *, overwrite: bool, scheduler: Any = None) -> DatasetBuilder:
        """Prepares it. A version that is there must hold just this, or be overwritten."""
        self._features = storable(content.features)
        self._supervised_keys, self._shuffled = content.supervised_keys, content.shuffled
        self._splits: Mapping[str, Any] = content.splits
        print(visible_lines(f"The features of {self.name}: {content.features}"), flush=True)
        if content.names_files:
            self._source_fingerprint = None
        self._built = False
        self.download_and_prepare(overwrite=overwrite, scheduler=scheduler)
        prepared = ReadOnlyBuilder(self.data_dir)
        if not self._built and (difference := self._difference_from(prepared.info)):
            raise FileExistsError(
                f"{files.redact(self.data_dir)} is already prepared, from other data or with other "
                f"options: {difference}. To replace it, pass --overwrite (overwrite=True). To keep "
                "both, name a new version."
            )
        return prepared

    @property
    def _has_records(self) -> bool:
        return any(isinstance(split, Numbered) for split in self._splits.values())

    def _download_and_prepare(
        self, dl_manager: DownloadManager, download_config: DownloadConfig
    ) -> None:
        if self._has_records:
            self._features._layout.check_readable()
            target = Target(self.data_dir, self.name, download_config, self._shuffled)
            written = write_numbered(self._splits, target, vars(self).pop("_scheduler"))
            self.info.set_splits(SplitDict(SplitInfo(name, *s) for name, s in written.items()))
        else:
            super()._download_and_prepare(dl_manager, download_config)
        self._built = True

    def _difference_from(self, stored: DatasetInfo) -> str | None:
        if stored.features is None or (
            saved_files(self._features.save_config) != saved_files(stored.features.save_config)
        ):
            return "its features or class names differ"
        if stored.supervised_keys != self._supervised_keys:
            return "its label differs"
        if stored.disable_shuffling == self._shuffled:
            return "its order differs"
        if self._has_records:
            split = changed_numbered(self._splits, stored)
        else:
            split = changed_split(self._examples(), self._features.serialize_example, stored)
        return split and f"the split {split!r} differs"

    def _info(self) -> DatasetInfo:
        return DatasetInfo(
            builder=self,
            features=self._features,
            supervised_keys=self._supervised_keys,
            disable_shuffling=not self._shuffled,
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        return self._examples()

    def _examples(self) -> dict[str, KeyedExamples]:
        return {split: self._generate_examples(split) for split in self._splits}

    def _generate_examples(self, split: str) -> KeyedExamples:
        return self._splits[split]()
