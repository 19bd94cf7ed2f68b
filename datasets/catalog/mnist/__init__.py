"""MNIST, and the base of the datasets that copy its four IDX files."""

import abc
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ....engine.errors import DataLossError
from ... import features
from ...builders import GeneratorBasedBuilder
from ...builders.generating import KeyedExamples
from ...download import DownloadManager
from ...metadata import DatasetInfo, Version

_IMAGE_SHAPE = (28, 28, 1)


class IdxBuilder(GeneratorBasedBuilder):
    """Grey images of 28 by 28 pixels in ten classes."""

    VERSION = Version("3.0.1")
    LABELS: ClassVar[Sequence[str] | None] = None
    HOMEPAGE: ClassVar[str]

    @property
    @abc.abstractmethod
    def URL(self) -> str:
        """The folder that holds the four files, with its final slash."""

    def _info(self) -> DatasetInfo:
        classes: Any = {"names": self.LABELS} if self.LABELS else {"num_classes": 10}
        return self.dataset_info_from_configs(
            features=features.FeaturesDict(
                {
                    "image": features.Image(shape=_IMAGE_SHAPE),
                    "label": features.ClassLabel(**classes),
                }
            ),
            supervised_keys=("image", "label"),
            homepage=self.HOMEPAGE,
        )

    def _split_generators(self, dl_manager: DownloadManager) -> dict[str, KeyedExamples]:
        urls = {
            split: [f"{self.URL}{stem}-{part}-ubyte.gz" for part in ("images-idx3", "labels-idx1")]
            for split, stem in (("train", "train"), ("test", "t10k"))
        }
        paths = dl_manager.download_and_extract(urls)
        return {split: self._generate_examples(*paths[split]) for split in urls}

    def _generate_examples(self, images_path: Path, labels_path: Path) -> KeyedExamples:
        images, labels = _read_idx(images_path, _IMAGE_SHAPE[:2]), _read_idx(labels_path, ())
        if len(images) != len(labels):
            raise DataLossError(
                f"{images_path} has {len(images)} images, but {labels_path} has {len(labels)}."
            )
        for index, (image, label) in enumerate(zip(images[..., None], labels.tolist())):
            yield index, {"image": image, "label": label}


class Mnist(IdxBuilder):
    URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
    HOMEPAGE = "http://yann.lecun.com/exdb/mnist/"


def _read_idx(path: Path, item_shape: tuple[int, ...]) -> np.ndarray:
    content = path.read_bytes()
    header = struct.Struct(f">I{1 + len(item_shape)}I")
    count, rest = divmod(len(content) - header.size, int(np.prod(item_shape)))
    unsigned_bytes = 0x800
    expected = (unsigned_bytes + 1 + len(item_shape), count, *item_shape)
    if count < 0 or rest or header.unpack_from(content) != expected:
        raise DataLossError(
            f"{path} is no whole IDX file of bytes with items of shape {item_shape}."
        )
    return np.frombuffer(content, np.uint8, offset=header.size).reshape(count, *item_shape)
