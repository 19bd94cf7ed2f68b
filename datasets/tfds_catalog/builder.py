"""A builder of Feedline's that stands for one of TFDS's."""

import contextlib
import os
import tempfile
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from ...engine import files
from ...engine.errors import UnimplementedError
from ...pipeline.sources.remote import side_by_side
from .. import tfds_files
from ..builders import DatasetBuilder
from ..download import DownloadConfig, DownloadManager
from ..metadata import DatasetInfo
from .child import Child, describing
from .host import Host


class TfdsBuilder(DatasetBuilder, skip_registration=True):
    """The child describes the dataset and writes its shards. All else is as for any builder."""

    CHECKSUMS_PATH: ClassVar[Path]

    def __init__(self, **arguments: Any) -> None:
        common = ("data_dir", "config", "version", "file_format")
        super().__init__(**{key: arguments.pop(key) for key in common if key in arguments})
        if self.builder_config and self.builder_config not in self.BUILDER_CONFIGS:
            raise ValueError(
                f"{self.name} is TFDS's builder, which runs in another process and takes only its "
                f"own configs: got {self.builder_config!r}. `feedline list {self.name}` names them."
            )
        self._arguments = arguments | {
            "config": self.builder_config_name,
            "version": str(self.version),
        }

    def _info(self) -> DatasetInfo:
        with describing() as child, tempfile.TemporaryDirectory() as folder:
            child.run("describe", self.name, folder=folder, arguments=self._arguments)
            info = DatasetInfo.from_directory(folder)
        info.data_dir = self.data_dir
        return info

    def _checksums_path(self) -> Path:
        return self.CHECKSUMS_PATH

    def _download_and_prepare(
        self, dl_manager: DownloadManager, download_config: DownloadConfig
    ) -> None:
        if vars(self).pop("_scheduler", None) is not None:
            raise UnimplementedError(
                f"{self.name} is TFDS's builder, which runs on this machine only. "
                "Leave out --scheduler (scheduler=)."
            )
        with (
            _on_local_disk(self.data_dir) as folder,
            contextlib.closing(Host(dl_manager)) as host,
            contextlib.closing(Child()) as child,
        ):
            options = {"arguments": self._arguments, "config": download_config}
            child.run("prepare", self.name, host, folder=folder, **options)
        # A builder may learn its class names and its metadata from the files.
        self.info = DatasetInfo.from_directory(self.data_dir)


@contextlib.contextmanager
def _on_local_disk(work: str) -> Iterator[str]:
    """`work`, or for a store a folder whose files then go there. TFDS reaches no store."""
    if not files.is_url(work):
        yield work
        return
    files.makedirs(files.cache_folder())
    with tempfile.TemporaryDirectory(prefix="tfds-", dir=files.cache_folder()) as folder:
        yield folder
        side_by_side(
            lambda name: files.copy(files.join(folder, name), files.join(work, name)),
            os.listdir(folder),
        )


def builder_class(name: str) -> type[TfdsBuilder]:
    """It is not registered, so that a prepared version goes on loading without a child."""
    with describing() as child:
        members = child.run("outline", name)
    members |= {"name": name, "code_path": tfds_files.entries()[name].path, "__module__": __name__}
    options = {"skip_registration": True}
    return types.new_class(name, (TfdsBuilder,), options, lambda body: body.update(members))


def builder(name: str, **arguments: Any) -> TfdsBuilder:
    """A builder that already has its info, so that one child serves for both."""
    with describing():
        found = builder_class(name)(**arguments)
        _ = found.info
    return found
