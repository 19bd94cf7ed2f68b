"""The choices that a user makes when preparing a dataset."""

import dataclasses
import enum
import os
from typing import Any, Self


class GenerateMode(enum.Enum):
    """What is reused: the prepared dataset, only the downloads, or nothing."""

    REUSE_DATASET_IF_EXISTS = "reuse_dataset_if_exists"
    REUSE_CACHE_IF_EXISTS = "reuse_cache_if_exists"
    FORCE_REDOWNLOAD = "force_redownload"


@dataclasses.dataclass
class DownloadConfig:
    """TFDS's options for `download_and_prepare`.

    Feedline always builds from the source files and in a fixed order, so `try_download_gcs` and
    `nondeterministic_order` change nothing.
    """

    extract_dir: str | os.PathLike[str] | None = None
    manual_dir: str | os.PathLike[str] | None = None
    download_mode: GenerateMode = GenerateMode.REUSE_DATASET_IF_EXISTS
    _: dataclasses.KW_ONLY
    max_examples_per_split: int | None = None
    register_checksums: bool = False
    force_checksums_validation: bool = False
    try_download_gcs: bool = True
    verify_ssl: bool = True
    override_max_simultaneous_downloads: int | None = None
    num_shards: int | None = None
    min_shard_size: int = 64 << 20
    max_shard_size: int = 1 << 30
    ignore_duplicates: bool = False
    nondeterministic_order: bool = False

    def __post_init__(self) -> None:
        self.download_mode = GenerateMode(self.download_mode)
        for name in ("num_shards", "min_shard_size", "max_shard_size"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise ValueError(f"{name} must be at least 1: got {value}")

    def replace(self, **changes: Any) -> Self:
        """A copy with some options changed."""
        return dataclasses.replace(self, **changes)
