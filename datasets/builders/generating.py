"""Builders that yield their examples from Python."""

import abc
import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any

from ...engine.util.lazy import lazy_import
from ..download import DownloadConfig, DownloadManager
from ..features.exact import stored_exactly
from ..metadata import SplitDict, SplitInfo
from .base import DatasetBuilder

writing = lazy_import("feedline.datasets.writing.splits")  # Most processes only read.

KeyedExamples = Iterable[tuple[Any, Any]]


@dataclasses.dataclass
class SplitGenerator:
    """The older way to declare a split: its name, and the arguments of `_generate_examples`."""

    name: str
    gen_kwargs: Mapping[str, Any] | None = None


class GeneratorBasedBuilder(DatasetBuilder):
    """A builder with three methods: `_info`, `_split_generators` and `_generate_examples`."""

    @abc.abstractmethod
    def _split_generators(self, dl_manager: DownloadManager) -> Any:
        """Fetches the source files. Gives `{split: self._generate_examples(...)}`."""

    @abc.abstractmethod
    def _generate_examples(self, *args: Any, **kwargs: Any) -> KeyedExamples:
        """Yields `(key, example)`. Keys are unique ints or strings, and decide the stored order."""

    def _download_and_prepare(
        self, dl_manager: DownloadManager, download_config: DownloadConfig
    ) -> None:
        features = self.info.features = stored_exactly(self.info.features)
        if features is None:
            raise ValueError(f"_info() of {self.name} declares no features.")
        features._layout.check_readable()
        written = writing.write_splits(
            functools.partial(self._examples_by_split, dl_manager),
            features.serialize_example,
            folder=self.data_dir,
            dataset_name=self.name,
            config=download_config,
            disable_shuffling=self.info.disable_shuffling,
            # The builder is sent to the workers, and a Dask client cannot go with it.
            scheduler=vars(self).pop("_scheduler", None),
        )
        splits = (SplitInfo(name, s.shard_lengths, s.num_bytes) for name, s in written.items())
        self.info.set_splits(SplitDict(splits))

    def _examples_by_split(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        splits = self._split_generators(dl_manager)
        if isinstance(splits, Mapping):
            return {str(name): examples for name, examples in splits.items()}
        if isinstance(splits, list | tuple) and all(isinstance(s, SplitGenerator) for s in splits):
            return {str(s.name): self._generate_examples(**s.gen_kwargs or {}) for s in splits}
        raise TypeError(
            f"_split_generators() of {self.name} must return a dict such as "
            f"{{'train': self._generate_examples(...)}}: got {type(splits).__name__}."
        )
