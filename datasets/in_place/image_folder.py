"""A folder of photos, read where it lies."""

import functools
import random
from typing import Any

import numpy as np

from ...engine import files
from ...engine.errors import InvalidArgumentError
from ...engine.image import codecs
from ...engine.spec import TensorSpec
from ...pipeline import AUTOTUNE, Dataset
from .. import features
from ..features.decoders import SkipDecoding
from ..metadata import DatasetInfo, SplitDict, SplitInfo
from ..metadata.slicing import AbstractSplit, SplitArg
from ..reading.config import ReadConfig
from ..reading.examples import chosen_features
from ..tabular import photos
from . import listing
from .photo_files import PhotoFiles
from .unprepared import UnpreparedBuilder


class ImageFolder(UnpreparedBuilder, skip_registration=True):
    """The photos in `root_dir/<split>/<class>/`, or in `root_dir/<class>/` as the split `train`.

    An example has `image`, `label` and `image/filename`. `shape` and `dtype` are those of the
    `Image` feature; with no `dtype`, 16-bit photos are uint16. Nothing needs to be prepared.
    """

    def __init__(self, root_dir: files.Location, *, shape: Any = None, dtype: Any = None) -> None:
        root = listing.local_path(root_dir)
        super().__init__(data_dir=root)
        self.data_dir = self.data_dir_root
        found = list(listing.walk(root))
        paths = [path for path in found if listing.has_suffix(path, photos.SUFFIXES)]
        others = sorted(set(found) - set(paths))
        listing.report_left_out(root, others, "since they are hidden or not photos")
        split_folders = listing.has_split_folders(root, paths) is not False
        self._photos = listing.by_split_and_class(root, paths, split_folders)
        if not self._photos:
            raise ValueError(f"{root} holds no file that ends in {', '.join(photos.SUFFIXES)}.")
        # The first photo tells the depth, since opening all of them would make the start slow.
        self._depth_from = paths[0] if dtype is None else None
        depth = photos.stored_dtype(paths[0]) if dtype is None else dtype
        self._image = features.Image(shape=shape, dtype=depth)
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

    def _as_dataset(
        self, split: SplitArg, decoders: Any, read_config: ReadConfig, shuffle_files: bool
    ) -> Dataset:
        lengths = {name: [len(examples)] for name, examples in self._photos.items()}
        ranges = AbstractSplit.from_spec(split).ranges(lengths)
        examples = [each for r in ranges for each in self._photos[r.split][r.start : r.stop]]
        numbers = {None: -1} | {name: number for number, name in enumerate(self._classes)}
        labels = np.array([numbers[label] for _, label in examples], np.int64)
        chosen, decoders = chosen_features(self.info, decoders)
        dataset = Dataset(
            PhotoFiles([str(path) for path, _ in examples], labels, "image" in chosen)
        )
        dataset = self._configured(dataset, read_config, shuffle_files)
        decoders = dict(decoders or {})
        if "image" in chosen:
            # Turning a file encodes it again, so unless the user decodes, the pixels are turned.
            decodes = not decoders.get("image")
            decoders["image"] = decoders.get("image") or SkipDecoding()
            image = self._image
            spec = TensorSpec(image.shape, image.dtype) if decodes else TensorSpec((), "string")
            dataset = dataset.numpy_map(
                functools.partial(self._with_photo, decodes=decodes),
                num_parallel_calls=AUTOTUNE,
                output_signature=dataset.element_spec | {"image": spec},
            )
        return dataset.map(
            lambda example: chosen.decode_example(example, decoders=decoders),
            num_parallel_calls=AUTOTUNE,
        )

    def _with_photo(self, example: dict[str, Any], *, decodes: bool) -> dict[str, Any]:
        content = example["image"]
        return example | {"image": self._decode(content) if decodes else photos.upright(content)}

    def _decode(self, content: bytes) -> np.ndarray:
        dtype = np.dtype(self._image.np_dtype)
        pixels = photos.decode_upright(content, self._image.shape, dtype)
        if self._depth_from and (found := codecs.stored_dtype(content)) != dtype:
            raise InvalidArgumentError(
                f"A photo holds {found} values, but {self._depth_from} holds {dtype}. To scale all "
                "to one range, pass dtype=np.uint16 or dtype=np.uint8 to ImageFolder."
            )
        return pixels
