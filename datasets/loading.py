"""Finding a dataset by its name or its folder, and opening it."""

# A str is a Sequence of str too, and the first overload that fits is the one meant.
# mypy: disable-error-code="overload-overlap"
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Unpack, overload

from ..engine import files
from ..engine.errors import did_you_mean
from ..engine.util.lazy import lazy_import
from ..pipeline import Dataset
from . import folders, registry, tfds_files
from .builders import DatasetBuilder, ReadOnlyBuilder
from .builders.base import ReadOptions, check_file_format
from .builders.prepared import MultiFolderBuilder
from .metadata import DatasetInfo, Version
from .metadata.slicing import SplitArg
from .naming import parse_name
from .reading.config import ReadConfig
from .reading.data_source import DeserializeMethod
from .registry import DatasetNotFoundError, list_builders

tfds_builders = lazy_import("feedline.datasets.tfds_catalog.builder")


class _LoadOptions(ReadOptions, total=False):
    """The other arguments of `load` that leave the type of its result alone."""

    data_dir: files.Location | None
    download: bool
    builder_kwargs: Mapping[str, Any] | None
    download_and_prepare_kwargs: Mapping[str, Any] | None
    as_dataset_kwargs: Mapping[str, Any] | None
    try_gcs: bool
    file_format: str | None
    mirror: str | None
    manual_dir: str | os.PathLike[str] | None
    verify: bool


@overload
def load(
    name: str,
    *,
    split: Any = None,
    batch_size: Literal[-1],
    with_info: Literal[False] = False,
    **options: Unpack[_LoadOptions],
) -> Any: ...
@overload
def load(
    name: str,
    *,
    split: Any = None,
    batch_size: Literal[-1],
    with_info: Literal[True],
    **options: Unpack[_LoadOptions],
) -> tuple[Any, DatasetInfo]: ...
@overload
def load(
    name: str,
    *,
    split: SplitArg,
    batch_size: int | None = None,
    with_info: Literal[False] = False,
    **options: Unpack[_LoadOptions],
) -> Dataset: ...
@overload
def load(
    name: str,
    *,
    split: SplitArg,
    batch_size: int | None = None,
    with_info: Literal[True],
    **options: Unpack[_LoadOptions],
) -> tuple[Dataset, DatasetInfo]: ...
@overload
def load(
    name: str,
    *,
    split: Sequence[SplitArg],
    batch_size: int | None = None,
    with_info: Literal[False] = False,
    **options: Unpack[_LoadOptions],
) -> Sequence[Dataset]: ...
@overload
def load(
    name: str,
    *,
    split: Sequence[SplitArg],
    batch_size: int | None = None,
    with_info: Literal[True],
    **options: Unpack[_LoadOptions],
) -> tuple[Sequence[Dataset], DatasetInfo]: ...
@overload
def load(
    name: str,
    *,
    split: Mapping[str, SplitArg] | None = None,
    batch_size: int | None = None,
    with_info: Literal[False] = False,
    **options: Unpack[_LoadOptions],
) -> dict[str, Dataset]: ...
@overload
def load(
    name: str,
    *,
    split: Mapping[str, SplitArg] | None = None,
    batch_size: int | None = None,
    with_info: Literal[True],
    **options: Unpack[_LoadOptions],
) -> tuple[dict[str, Dataset], DatasetInfo]: ...
@overload
def load(
    name: str,
    *,
    split: Any = None,
    batch_size: int | None = None,
    with_info: bool = False,
    **options: Unpack[_LoadOptions],
) -> Any: ...
def load(
    name: str,
    *,
    split: Any = None,
    data_dir: files.Location | None = None,
    batch_size: int | None = None,
    shuffle_files: bool = False,
    download: bool = True,
    as_supervised: bool = False,
    decoders: Any = None,
    read_config: ReadConfig | None = None,
    with_info: bool = False,
    builder_kwargs: Mapping[str, Any] | None = None,
    download_and_prepare_kwargs: Mapping[str, Any] | None = None,
    as_dataset_kwargs: Mapping[str, Any] | None = None,
    try_gcs: bool = False,
    file_format: str | None = None,
    mirror: str | None = None,
    manual_dir: str | os.PathLike[str] | None = None,
    verify: bool = True,
) -> Any:
    """Opens a dataset, and first prepares it if it is not in the data directory.

    Args:
        name: `name[/config][:version]`. Any part of the version may be `*`.
        split: An expression such as `"train[:80%]"`, or a list or dict of them, which gives the
            same structure back. None gives a dict of all splits.
        data_dir: Else `$FEEDLINE_DATA_DIR`, `$TFDS_DATA_DIR` or `~/tensorflow_datasets`.
        batch_size: Batches, padded to their largest example. -1 gives the whole split as tensors.
        shuffle_files: Reads the shards in a new order in each epoch.
        download: Whether to prepare a dataset that is not there.
        as_supervised: Yields `(input, label)`, as `info.supervised_keys` names them.
        decoders: A dict of decoders by feature, or a `PartialDecoding`.
        read_config: A `ReadConfig`, which sets the order of reading and its seed.
        with_info: Gives `(dataset, info)`.
        builder_kwargs, download_and_prepare_kwargs, as_dataset_kwargs: More arguments for
            `builder`, and for those two methods of its result.
        try_gcs: Has no effect: no bucket is consulted.
        file_format: Can only be `"tfrecord"`.
        mirror, manual_dir, verify: As in `DatasetBuilder.download_and_prepare`.
    """
    check_file_format(file_format)
    found = builder(name, **{"data_dir": data_dir, **(builder_kwargs or {})})
    if download:
        sources = {"mirror": mirror, "manual_dir": manual_dir, "verify": verify}
        found.download_and_prepare(**{**sources, **(download_and_prepare_kwargs or {})})
    options = {
        "split": split,
        "batch_size": batch_size,
        "shuffle_files": shuffle_files,
        "decoders": decoders,
        "read_config": read_config,
        "as_supervised": as_supervised,
    }
    dataset = found.as_dataset(**{**options, **(as_dataset_kwargs or {})})
    return (dataset, found.info) if with_info else dataset


def data_source(
    name: str,
    *,
    split: Any = None,
    data_dir: files.Location | None = None,
    download: bool = True,
    decoders: Any = None,
    deserialize_method: DeserializeMethod = DeserializeMethod.DESERIALIZE_AND_DECODE,
    builder_kwargs: Mapping[str, Any] | None = None,
    download_and_prepare_kwargs: Mapping[str, Any] | None = None,
    try_gcs: bool = False,
) -> Any:
    """Like `load`, but gives a sequence of NumPy examples, for PyTorch's DataLoader or Grain."""
    found = builder(name, **{"data_dir": data_dir, **(builder_kwargs or {})})
    if download:
        found.download_and_prepare(**download_and_prepare_kwargs or {})
    return found.as_data_source(split, decoders=decoders, deserialize_method=deserialize_method)


def builder(name: str, *, try_gcs: bool = False, **builder_kwargs: Any) -> DatasetBuilder:
    """The builder of `name[/config][:version]`. Nothing is downloaded.

    With a version, or where there is no code but TFDS's, the highest match in the data directory
    wins.
    `builder_kwargs` go to the builder's class: `data_dir`, `config`, `version` and any of its own.
    `try_gcs` has no effect.
    """
    name, arguments = parse_name(name, builder_kwargs)
    builder_class = registry.find(name)
    if builder_class and _leaves_to_tfds(builder_class, arguments.get("config")):
        builder_class = None
    if _looks_on_disk(builder_class, arguments):
        found = _prepared(name, builder_class, arguments)
        if found is not None:
            return found
    if builder_class is not None:
        return builder_class(**arguments)
    if name in tfds_files.entries():
        return tfds_builders.builder(name, **arguments)
    raise DatasetNotFoundError(_not_found(name, arguments))


def builder_cls(name: str) -> Any:
    """The builder class of this name."""
    if found := registry.find(name):
        return found
    if name in tfds_files.entries():
        return tfds_builders.builder_class(name)
    raise DatasetNotFoundError(
        f"No builder is named {name!r}.{did_you_mean(name, list_builders())} "
        f"`feedline list` shows the catalogue.{_extra_advice()}"
    )


def _extra_advice() -> str:
    return "" if tfds_files.root() else f"\nFor TFDS's datasets, {tfds_files.INSTALL_ADVICE}"


def builder_from_directory(builder_dir: files.Location) -> DatasetBuilder:
    """The builder of a prepared version's folder, wherever it lies and whatever it is called."""
    found = ReadOnlyBuilder(builder_dir)
    if found.info.features is None and (builder_class := registry.find(found.name)):
        described = builder_class(config=found.builder_config_name, version=found.version)
        described.data_dir = found.data_dir
        return described
    return found


def builder_from_directories(builder_dirs: Iterable[files.Location]) -> DatasetBuilder:
    """One builder for several such folders. Splits of the same name are joined."""
    return MultiFolderBuilder([builder_from_directory(folder) for folder in builder_dirs])


def _leaves_to_tfds(builder_class: Any, config: Any) -> bool:
    """The catalogue lacks a few of TFDS's configs, such as `voc/2012`."""
    is_lacking = isinstance(config, str) and config not in builder_class.builder_configs
    is_shared = is_lacking and builder_class.name in tfds_files.entries()
    return is_shared and registry.is_in_catalog(builder_class)


def _looks_on_disk(builder_class: Any, arguments: dict[str, Any]) -> bool:
    config, version = arguments.get("config"), arguments.get("version")
    if arguments.keys() - {"config", "version", "data_dir"} or not isinstance(config, str | None):
        return False
    if version is not None:
        return version != "experimental_latest"
    if builder_class is None:
        return True
    return config is not None and config not in builder_class.builder_configs


def _prepared(name: str, builder_class: Any, arguments: dict[str, Any]) -> DatasetBuilder | None:
    root = folders.data_root(arguments.get("data_dir"))
    config = (
        arguments.get("config")
        or (builder_class and builder_class.default_config_name())
        or folders.read_default_config(root, name)
    )
    folder = folders.config_folder(root, name, config)
    pattern = arguments.get("version", "*.*.*")
    version = next((v for v in folders.prepared_versions(folder) if v.match(pattern)), None)
    if version is None:
        return None
    found = ReadOnlyBuilder(files.join(folder, str(version)))
    if builder_class is None and _is_from_tfds(name, found.info):
        builder_class = functools.partial(tfds_builders.builder, name)
    if builder_class is not None:
        found.source = functools.partial(builder_class, **arguments | {"version": version})
    return found.source() if found.source and found.info.features is None else found


def _is_from_tfds(name: str, info: DatasetInfo) -> bool:
    """A user's own dataset may bear the name of one of TFDS's, which must never replace it."""
    return info.module_name.startswith(f"{tfds_files.PACKAGE}.") and name in tfds_files.entries()


def _not_found(name: str, arguments: dict[str, Any]) -> str:
    root = folders.data_root(arguments.get("data_dir"))
    place, config = files.redact(root), arguments.get("config")
    entries = folders.subfolders(files.join(root, name))
    configs = [entry for entry in entries if not Version.is_valid(entry)]
    if not entries:
        known = {*list_builders(), *folders.subfolders(root)} - {name}
        return (
            f"No dataset is named {name!r}, in the catalogue or in {place}."
            f"{did_you_mean(name, known)} `feedline list` shows what there is.{_extra_advice()}"
        )
    if (config or configs) and config not in configs:
        asked = f"has no config {config!r}" if config else "needs a config, as in 'name/config'"
        near = did_you_mean(config or "", configs)
        return f"{name} in {place} {asked}: it has {configs or 'none'}.{near}"
    versions = folders.prepared_versions(folders.config_folder(root, name, config))
    return (
        f"{name} in {place} has no version {arguments.get('version', 'that is whole')}: it has "
        f"{', '.join(map(str, versions)) or 'none'}. No builder of this name is defined."
    )
