"""A folder of photos, read where it lies."""

import os
import random
from typing import Any

import numpy as np

from ...engine import files
from ...engine.errors import OpError, UnimplementedError, annotate
from ...engine.lazy import lazy_import
from ...engine.spec import TensorSpec
from .. import features
from ..builders import DatasetBuilder
from ..metadata import DatasetInfo, SplitDict, SplitInfo, Version
from ..metadata.slicing import AbstractSplit, SplitArg
from ..reading.config import ReadConfig
from ..reading.examples import chosen_features
from . import listing, photos

pipeline = lazy_import("feedline.pipeline")


class ImageFolder(DatasetBuilder, skip_registration=True):
    """The photos in `root_dir/<split>/<class>/`, or in `root_dir/<class>/` as the split `train`.

    An example has `image`, `label` and `image/filename`. `shape` and `dtype` are those of the
    `Image` feature. Nothing needs to be prepared.
    """

    VERSION = Version("1.0.0")

    def __init__(self, root_dir: files.Location, *, shape: Any = None, dtype: Any = None) -> None:
        root = listing.local_path(root_dir)
        super().__init__(data_dir=root)
        self.data_dir = self.data_dir_root
        self._image = features.Image(shape=shape, dtype=dtype)
        found = list(listing.walk(root))
        paths = [path for path in found if listing.has_suffix(path, photos.SUFFIXES)]
        others = sorted(set(found) - set(paths))
        listing.report_left_out(root, others, "since they are hidden or not photos")
        split_folders = listing.has_split_folders(root, paths) is not False
        self._photos = listing.by_split_and_class(root, paths, split_folders)
        if not self._photos:
            raise ValueError(f"{root} holds no file that ends in {', '.join(photos.SUFFIXES)}.")
        # As in TFDS: a folder with no photo is a class too, and a split's name fixes its order.
        parents = [root / split for split in self._photos] if split_folders else [root]
        folders = {path.name for parent in parents for path in parent.iterdir() if path.is_dir()}
        self._classes = sorted(name for name in folders if not listing.is_hidden(name))
        for split, examples in self._photos.items():
            random.Random(split).shuffle(examples)
        self.info = self._info()

    def _info(self) -> DatasetInfo:
        return DatasetInfo(
            builder=self,
            description=f"The photos in {self.data_dir}.",
            features={
                "image": self._image,
                "label": features.ClassLabel(names=self._classes),
                "image/filename": features.Text(),
            },
            supervised_keys=("image", "label"),
            split_dict=SplitDict(SplitInfo(s, [len(each)], 0) for s, each in self._photos.items()),
        )

    def is_prepared(self) -> bool:
        return True

    def download_and_prepare(self, **options: Any) -> None:
        """Does nothing: the photos are read where they lie."""

    def as_data_source(self, *args: Any, **kwargs: Any) -> Any:
        raise UnimplementedError(
            "An ImageFolder has no records. Index as_dataset(split)[i] instead."
        )

    def _as_dataset(
        self, split: SplitArg, decoders: Any, read_config: ReadConfig, shuffle_files: bool
    ) -> Any:
        lengths = {name: [len(examples)] for name, examples in self._photos.items()}
        ranges = AbstractSplit.from_spec(split).ranges(lengths)
        examples = [each for r in ranges for each in self._photos[r.split][r.start : r.stop]]
        numbers = {None: -1} | {name: number for number, name in enumerate(self._classes)}
        paths = np.array([os.fsencode(path) for path, _ in examples], object)
        labels = np.array([numbers[label] for _, label in examples], np.int64)
        dataset = pipeline.Dataset.from_tensor_slices({"image/filename": paths, "label": labels})
        if shuffle_files:
            reshuffle = read_config.shuffle_reshuffle_each_iteration
            dataset = dataset.shuffle(
                seed=read_config.shuffle_seed, reshuffle_each_iteration=reshuffle is not False
            )
        stored = dataset.element_spec | {"image": TensorSpec((), "string")}
        chosen, decoders = chosen_features(self.info, decoders)
        return dataset.numpy_map(
            _with_photo, num_parallel_calls=pipeline.AUTOTUNE, output_signature=stored
        ).map(
            lambda example: chosen.decode_example(example, decoders=decoders),
            num_parallel_calls=pipeline.AUTOTUNE,
        )


def _with_photo(example: dict[str, Any]) -> dict[str, Any]:
    path = os.fsdecode(example["image/filename"])
    try:
        return example | {"image": photos.upright(files.read_bytes(path))}
    except OpError as error:
        annotate(error, f"In {path}.")
        raise
