"""The second pass: the builder that converts rows and writes them."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...engine import files
from ...engine.errors import DataLossError
from ...engine.util.lazy import lazy_import
from ...engine.util.markup import visible_lines
from ...pipeline.executor.cores import usable_cores
from .. import registry
from ..builders import BuilderConfig, DatasetBuilder, GeneratorBasedBuilder, ReadOnlyBuilder
from ..builders.generating import KeyedExamples
from ..download import DownloadConfig, DownloadManager
from ..features.exact import stored_exactly
from ..metadata import DatasetInfo, Version
from ..metadata.info import saved_files
from ..metadata.manifest import Manifest
from ..naming import parse_name
from ..tabular.columns import Rule
from ..tabular.inference import bad_row
from ..tabular.rows import Row, Rows, Splits, notice
from ..writing.splits import changed_split
from .fingerprint import fingerprint

pool = lazy_import("multiprocessing.pool")

_PHOTOS_AT_ONCE = 32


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

    def write(
        self,
        splits: Splits,
        rule: Rule,
        *,
        label: str | None,
        shuffle: bool,
        overwrite: bool,
        skip_bad: bool = False,
        inputs: str | None = None,
    ) -> DatasetBuilder:
        """Prepares the rows. A version that is there must hold just these, or be overwritten.

        `inputs` names the feature that goes with the label; by default all the others do.
        """
        if label and label not in rule.feature:
            raise ValueError(f"The label must be a feature. {rule.feature.unknown(label)}")
        self._splits, self._rule, self._shuffle, self._skip_bad = splits, rule, shuffle, skip_bad
        others = [inputs] if inputs else [name for name in rule.feature if name != label]
        given = others[0] if len(others) == 1 else {name: name for name in others}
        self._supervised_keys: Any = (given, label) if label and others else None
        print(visible_lines(f"The features of {self.name}: {rule.feature}"), flush=True)
        if rule.is_slow and not inputs:  # A table names photos, which may lie anywhere.
            self._source_fingerprint = None
        self._built = False
        self.download_and_prepare(overwrite=overwrite)
        prepared = ReadOnlyBuilder(self.data_dir)
        if not self._built and (difference := self._difference_from(prepared.info)):
            raise FileExistsError(
                f"{files.redact(self.data_dir)} is already prepared, from other data or with other "
                f"options: {difference}. To replace it, pass --overwrite (overwrite=True). To keep "
                "both, name a new version."
            )
        return prepared

    def _download_and_prepare(
        self, dl_manager: DownloadManager, download_config: DownloadConfig
    ) -> None:
        super()._download_and_prepare(dl_manager, download_config)
        self._built = True

    def _difference_from(self, stored: DatasetInfo) -> str | None:
        features = stored_exactly(self._rule.feature)
        if stored.features is None or (
            saved_files(features.save_config) != saved_files(stored.features.save_config)
        ):
            return "its features or class names differ"
        if stored.supervised_keys != self._supervised_keys:
            return "its label differs"
        if stored.disable_shuffling == self._shuffle:
            return "its order differs"
        split = changed_split(self._examples(), features.serialize_example, stored)
        return split and f"the split {split!r} differs"

    def _info(self) -> DatasetInfo:
        return DatasetInfo(
            builder=self,
            features=self._rule.feature,
            supervised_keys=self._supervised_keys,
            disable_shuffling=not self._shuffle,
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        return self._examples()

    def _examples(self) -> dict[str, KeyedExamples]:
        return {split: self._generate_examples(split) for split in self._splits}

    def _generate_examples(self, split: str) -> KeyedExamples:
        kept = skipped = 0
        for place, example in self._converted(self._splits[split]()):
            if not isinstance(example, ValueError):
                yield kept, example
                kept += 1
            elif self._skip_bad:
                notice(f"Skipped {place}: {example}")
                skipped += 1
            else:
                raise bad_row(place, example)
        if skipped and not kept:
            raise ValueError(f"None of the {skipped:,} examples of the split {split!r} is sound.")
        if skipped:
            notice(
                f"Skipped {skipped:,} of the {kept + skipped:,} examples of the split {split!r}."
            )

    def _converted(self, rows: Rows) -> Iterator[Row]:
        if not self._rule.is_slow:
            yield from map(self._convert, rows)
            return
        with pool.ThreadPool(usable_cores()) as threads:
            while batch := list(itertools.islice(rows, _PHOTOS_AT_ONCE)):
                yield from threads.map(self._convert, batch, chunksize=1)

    def _convert(self, row: Row) -> Row:
        place, values = row
        if isinstance(values, ValueError):
            return row
        try:
            return place, self._rule.convert(values, place)
        except ValueError as error:
            return place, error
