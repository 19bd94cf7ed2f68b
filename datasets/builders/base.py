"""What every builder does: it picks a config and a version, and opens the prepared data."""

# A str is a Sequence of str too, and the first overload that fits is the one meant.
# mypy: disable-error-code="overload-overlap"
import abc
import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, TypedDict, Unpack, overload

from ...engine import files, nest
from ...engine.errors import UnimplementedError, did_you_mean
from ...pipeline import Dataset
from .. import documents, folders, registry
from ..download import DownloadConfig, DownloadManager, GenerateMode
from ..download.leftovers import remove_partial_files
from ..metadata import DatasetInfo, FileFormat, Size, Version
from ..metadata.slicing import SplitArg
from ..reading import examples
from ..reading.config import ReadConfig
from ..reading.data_source import DataSource, DeserializeMethod
from ..writing.publishing import new_version, remove_work_folders
from .config import BuilderConfig


class ReadOptions(TypedDict, total=False):
    """The arguments of `as_dataset` that leave the type of its result alone."""

    shuffle_files: bool
    decoders: Any
    read_config: ReadConfig | None
    as_supervised: bool


class DatasetBuilder(abc.ABC):
    """Describes one version of a dataset, prepares it once, and opens it.

    A subclass registers itself under its `name`, by default its class's in snake case.
    `SUPPORTED_VERSIONS` are others that it can read, and `PREPARABLE_VERSIONS` others that it can
    also build. The first of `BUILDER_CONFIGS` is the default.
    """

    name: str
    VERSION: ClassVar[Version | str | None] = None
    SUPPORTED_VERSIONS: ClassVar[Sequence[Version | str]] = []
    PREPARABLE_VERSIONS: ClassVar[Sequence[Version | str]] = []
    RELEASE_NOTES: ClassVar[Mapping[str, str]] = {}
    BUILDER_CONFIGS: ClassVar[Sequence[Any]] = []
    DEFAULT_BUILDER_CONFIG_NAME: ClassVar[str | None] = None
    MANUAL_DOWNLOAD_INSTRUCTIONS: ClassVar[str | None] = None
    MAX_SIMULTANEOUS_DOWNLOADS: ClassVar[int | None] = None

    builder_configs: ClassVar[dict[str, Any]]
    code_path: ClassVar[Path | None]

    _trial_of: str | None = None  # The version's folder, while `data_dir` is that of a trial.
    _source_fingerprint: str | None = None

    def __init_subclass__(cls, skip_registration: bool = False, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        cls.name = vars(cls).get("name") or registry.default_name(cls)
        cls.builder_configs = {config.name: config for config in cls.BUILDER_CONFIGS}
        source = registry.source_file(cls)
        cls.code_path = vars(cls).get("code_path") or (Path(source).absolute() if source else None)
        if not skip_registration and not inspect.isabstract(cls):
            registry.register(cls)

    def __init__(
        self,
        *,
        data_dir: files.Location | None = None,
        config: BuilderConfig | str | None = None,
        version: Version | str | None = None,
        file_format: FileFormat | str | None = None,
    ):
        check_file_format(file_format)
        self.builder_config: Any = self._pick_config(config, version)
        self.version = self._pick_version(version)
        self.data_dir_root = folders.data_root(data_dir)
        versions = folders.config_folder(self.data_dir_root, self.name, self.builder_config_name)
        self.data_dir = files.join(versions, str(self.version))

    @abc.abstractmethod
    def _info(self) -> DatasetInfo:
        """Describes the dataset."""

    def _download_and_prepare(
        self, dl_manager: DownloadManager, download_config: DownloadConfig
    ) -> None:
        """Writes the shards into `self.data_dir`, and sets `self.info.splits`."""
        raise UnimplementedError(f"{self.name} has no code that could build {self.data_dir}.")

    @functools.cached_property
    def info(self) -> DatasetInfo:
        """The description, with the splits and sizes once the dataset is prepared."""
        info = self._info()
        if not isinstance(info, DatasetInfo):
            raise TypeError(f"_info() of {self.name} must return a DatasetInfo: got {info!r}.")
        if self.is_prepared():
            info.read_from_directory(self.data_dir)
        return info

    def dataset_info_from_configs(self, **kwargs: Any) -> DatasetInfo:
        """A DatasetInfo with the README.md and CITATIONS.bib that lie beside the builder."""
        for field, filename in (("description", "README.md"), ("citation", "CITATIONS.bib")):
            if (path := self._beside_code(filename)) and path.exists():
                kwargs[field] = documents.read_text(path)
        return DatasetInfo(builder=self, **kwargs)

    def _beside_code(self, filename: str) -> Path | None:
        return self.code_path and self.code_path.with_name(filename)

    def _checksums_path(self) -> Path | None:
        return self._beside_code("checksums.tsv")

    @property
    def data_path(self) -> Path | str:
        """`data_dir` as a Path, unless it is a URL."""
        return self.data_dir if files.is_url(self.data_dir) else Path(self.data_dir)

    @property
    def _builder_config(self) -> Any:
        """Builders written for TFDS also use this spelling."""
        return self.builder_config

    @property
    def builder_config_name(self) -> str | None:
        return self.builder_config and self.builder_config.name

    @property
    def release_notes(self) -> Mapping[str, str]:
        return getattr(self.builder_config, "release_notes", None) or self.RELEASE_NOTES

    @property
    def canonical_version(self) -> Version:
        version = getattr(self.builder_config, "version", None) or self.VERSION
        if version is None:
            raise ValueError(f"The builder {self.name} needs a VERSION, such as Version('1.0.0').")
        return Version(version)

    @property
    def versions(self) -> list[Version]:
        """Every version that this builder reads, its current one first."""
        others = getattr(self.builder_config, "supported_versions", None) or self.SUPPORTED_VERSIONS
        versions = [self.canonical_version, *map(Version, [*self.PREPARABLE_VERSIONS, *others])]
        return list(dict.fromkeys(versions))

    @classmethod
    def default_config_name(cls) -> str | None:
        return cls.DEFAULT_BUILDER_CONFIG_NAME or next((c.name for c in cls.BUILDER_CONFIGS), None)

    def _pick_config(self, config: BuilderConfig | str | None, version: Any) -> Any:
        config = config or self.default_config_name()
        if not isinstance(config, str):
            return config
        named = [each for each in self.BUILDER_CONFIGS if each.name == config]
        if not named:
            known = list(self.builder_configs)
            raise ValueError(
                f"{self.name} has no config {config!r}: it has {known or 'none'}."
                + did_you_mean(config, known)
            )
        exact = (each for each in named if version is not None and each.version == version)
        return next(exact, named[0])

    def _pick_version(self, wanted: Version | str | None) -> Version:
        if wanted == "experimental_latest":
            return max(self.versions)
        for version in self.versions:
            if wanted is None or version.match(wanted):
                return version
        raise registry.DatasetNotFoundError(
            f"{self.name} has no version {wanted}: its builder offers "
            f"{', '.join(map(str, self.versions))}."
        )

    def is_prepared(self) -> bool:
        return folders.is_prepared(self.data_dir)

    def download_and_prepare(
        self,
        *,
        download_dir: files.Location | None = None,
        download_config: DownloadConfig | None = None,
        file_format: FileFormat | str | None = None,
        mirror: str | None = None,
        manual_dir: str | os.PathLike[str] | None = None,
        verify: bool = True,
        overwrite: bool = False,
        force: bool = False,
        scheduler: Any = None,
    ) -> None:
        """Builds the dataset in `data_dir`, unless it is there.

        A `mirror` serves each download under its URL's base name, and a `manual_dir` holds it
        under that name. `verify=False` skips the checksums. `overwrite` replaces a prepared
        version once the new one is whole, and with `force` also one in a format that Feedline
        cannot write. `scheduler` is the address of a Dask cluster to build on.

        With `max_examples_per_split`, the build is a trial: it lies in a folder of its own, which
        only this builder opens.
        """
        check_file_format(file_format)
        config = download_config or DownloadConfig()
        overwrite = self._replaces(config, overwrite)
        if self._trial_of:
            self._turn_to(self._trial_of)
        if overwrite or not self.is_prepared():
            self._check_preparable()
            if (size := config.max_examples_per_split) is not None:
                self._turn_to(folders.trial_folder(self.data_dir, size), trial_of=self.data_dir)
                overwrite = True  # What is being tried out has probably changed.
            if (
                limit := config.override_max_simultaneous_downloads
                or self.MAX_SIMULTANEOUS_DOWNLOADS
            ):
                config = config.replace(override_max_simultaneous_downloads=limit)
            manager = DownloadManager(
                download_dir=self._download_dir(download_dir),
                version_dir=self.data_dir,
                config=config,
                dataset_name=self.name,
                mirror=mirror,
                manual_dir=manual_dir,
                verify=verify,
                checksums_path=self._checksums_path(),
                manual_dir_instructions=self.MANUAL_DOWNLOAD_INSTRUCTIONS,
            )
            self._scheduler = scheduler
            self._build(manager, config, overwrite=overwrite, force=force)
        self._prepared_info()
        self._remove_leftovers(download_dir, config.extract_dir)

    def _download_dir(self, given: files.Location | None) -> str:
        return files.location(given or files.join(self.data_dir_root, "downloads"))

    def _remove_leftovers(
        self,
        download_dir: files.Location | None = None,
        extract_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        """Of runs that were killed, now that the version is prepared."""
        remove_work_folders(self.data_dir)
        remove_partial_files(self.data_dir, self._download_dir(download_dir), extract_dir)

    def _turn_to(self, folder: str, trial_of: str | None = None) -> None:
        self.data_dir, self._trial_of = folder, trial_of
        vars(self).pop("info", None)

    @staticmethod
    def _replaces(config: DownloadConfig | None, overwrite: bool) -> bool:
        reuse = GenerateMode.REUSE_DATASET_IF_EXISTS
        return overwrite or (config is not None and config.download_mode is not reuse)

    def _check_preparable(self) -> None:
        newest = [self.canonical_version, max(self.versions)]
        preparable = sorted({*newest, *map(Version, self.PREPARABLE_VERSIONS)})
        if self.version not in preparable:
            raise ValueError(
                f"{self.name} {self.version} is too old to be built. "
                f"Its builder can build {', '.join(map(str, preparable))}."
            )

    def _build(
        self, manager: DownloadManager, config: DownloadConfig, *, overwrite: bool, force: bool
    ) -> None:
        folder, source = self.data_dir, self._source_fingerprint
        with new_version(folder, overwrite=overwrite, force=force, source=source) as work:
            if work is None:
                return
            if self.is_prepared():  # Nothing of the version that is being replaced may carry over.
                self.info = self._info()
            self.data_dir = work
            try:
                self._download_and_prepare(manager, config)
                self.info.download_size = Size(manager.downloaded_size)
                self.info.write_to_directory(work)
            finally:
                self.data_dir = self.info.data_dir = folder
                self.info.splits.clear()  # They name the work folder.
            if default := self.default_config_name():
                folders.write_default_config(self.data_dir_root, self.name, default)

    def _prepared_info(self) -> DatasetInfo:
        if not self.info.splits:
            if not self.is_prepared():
                raise registry.DatasetNotFoundError(self._not_prepared())
            self.info.read_from_directory(self.data_dir)
        return self.info

    def _not_prepared(self) -> str:
        others = folders.prepared_versions(files.dirname(self.data_dir))
        plain_name = self.info.full_name.rpartition("/")[0]
        return (
            f"{self.info.full_name} is not prepared in {files.redact(self.data_dir_root)}. "
            f"Run `feedline prepare {plain_name}`, or name another data directory."
            + (f" Version {others[0]} is there: load '{plain_name}:{others[0]}'." if others else "")
        )

    @overload
    def as_dataset(
        self, split: Any = None, *, batch_size: Literal[-1], **options: Unpack[ReadOptions]
    ) -> Any: ...
    @overload
    def as_dataset(
        self, split: SplitArg, *, batch_size: int | None = None, **options: Unpack[ReadOptions]
    ) -> Dataset: ...
    @overload
    def as_dataset(
        self,
        split: Sequence[SplitArg],
        *,
        batch_size: int | None = None,
        **options: Unpack[ReadOptions],
    ) -> Sequence[Dataset]: ...
    @overload
    def as_dataset(
        self,
        split: Mapping[str, SplitArg] | None = None,
        *,
        batch_size: int | None = None,
        **options: Unpack[ReadOptions],
    ) -> dict[str, Dataset]: ...
    @overload
    def as_dataset(
        self, split: Any, *, batch_size: int | None = None, **options: Unpack[ReadOptions]
    ) -> Any: ...
    def as_dataset(
        self,
        split: Any = None,
        *,
        batch_size: int | None = None,
        shuffle_files: bool = False,
        decoders: Any = None,
        read_config: ReadConfig | None = None,
        as_supervised: bool = False,
    ) -> Any:
        """Opens the prepared data.

        Args:
            split: An expression such as `"train[:80%]"`, or a list or dict of them, which gives
                the same structure back. None gives a dict of all splits.
            batch_size: Batches, padded to their largest example. -1 gives the split as tensors.
            shuffle_files: Reads the shards in a new order in each epoch.
            decoders: A dict of decoders by feature, or a `PartialDecoding`.
            read_config: A `ReadConfig`, which sets the order of reading and its seed.
            as_supervised: Yields `(input, label)`, as `info.supervised_keys` names them.
        """
        config = read_config or ReadConfig()

        def open_split(one: SplitArg) -> Any:
            chosen = (
                examples.supervised_decoders(self.info, decoders) if as_supervised else decoders
            )
            dataset = self._as_dataset(
                split=one, decoders=chosen, read_config=config, shuffle_files=shuffle_files
            )
            if as_supervised:
                dataset = examples.supervised(dataset, self.info)
            return examples.deliver(dataset, batch_size, config)

        return self._for_each(split, open_split)

    def _as_dataset(
        self, split: SplitArg, decoders: Any, read_config: ReadConfig, shuffle_files: bool
    ) -> Any:
        """The decoded examples of one split."""
        return examples.read(self.info, split, decoders, read_config, shuffle_files)

    def as_data_source(
        self,
        split: Any = None,
        *,
        decoders: Any = None,
        deserialize_method: DeserializeMethod = DeserializeMethod.DESERIALIZE_AND_DECODE,
    ) -> Any:
        """Random access to `split`, or to each split in a list or dict. See `data_source`."""
        return self._for_each(
            split, lambda one: DataSource(self.info, one, decoders, deserialize_method)
        )

    def _for_each(self, splits: Any, open_split: Callable[[SplitArg], Any]) -> Any:
        names = self._prepared_info().splits
        return nest.map_structure(open_split, {n: n for n in names} if splits is None else splits)


def check_file_format(file_format: FileFormat | str | None) -> None:
    if file_format not in (None, FileFormat.TFRECORD):
        raise UnimplementedError(
            f"Feedline stores datasets as TFRecord, not as {file_format}. Leave file_format out: "
            "data_source() has random access to TFRecord too."
        )
