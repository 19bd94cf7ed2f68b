"""Folders of photos, with a subfolder for each class or with no classes."""

import functools
import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...engine import files as storage
from ...engine.errors import InvalidArgumentError
from ...engine.image import codecs
from ...pipeline import AUTOTUNE, Dataset
from ..features import ClassLabel, FeaturesDict, Image, Text
from ..tabular.photos import upright
from . import listing, places
from .opened import Opened, only
from .photo_files import PhotoFiles


def open_splits(
    files: Mapping[str, Sequence[str]], columns: Sequence[str] | None, root: str
) -> Opened:
    names = places.photo_names(root, (path for own in files.values() for path in own))
    depth = int(listing.has_split_folders(root, list(names.values())) is not False)
    class_of = {path: next(iter(name.parts[depth:-1]), None) for path, name in names.items()}
    classes = sorted(filter(None, set(class_of.values())))
    numbers = {None: -1} | {name: number for number, name in enumerate(classes)}
    # The first photo tells the depth, since opening all of them would make the start slow.
    first = next(iter(names))
    dtype = codecs.stored_dtype(storage.read_range(first, 0, codecs.HEADER_BYTES))
    every: dict[str, Any] = {"image": Image(dtype=dtype), "image/filename": Text()}
    if classes:
        every["label"] = ClassLabel(names=classes)
    features = only(columns, FeaturesDict(every), root)

    def rows(split: str) -> Dataset:
        paths = list(files[split])
        random.Random(split).shuffle(paths)  # As in ImageFolder, so that a slice has all classes.
        labels = np.array([numbers[class_of[path]] for path in paths], np.int64)
        source = Dataset(PhotoFiles(paths, labels, "image" in features))
        dataset = source.map(lambda row: {name: row[name] for name in features})
        if "image" not in features:
            return dataset
        turned = functools.partial(_turned, dtype=dtype, first=first)
        return dataset.numpy_map(
            turned, num_parallel_calls=AUTOTUNE, output_signature=dataset.element_spec
        )

    is_labelled = "image" in features and "label" in features
    return Opened(features, rows, ("image", "label") if is_labelled else None)


def _turned(row: dict[str, Any], dtype: np.dtype, first: str) -> dict[str, Any]:
    if (found := codecs.stored_dtype(row["image"])) != dtype:
        raise InvalidArgumentError(
            f"A photo holds {found} values, but {storage.redact(first)} holds {dtype}. To scale "
            "all to one range, use ImageFolder with dtype=np.uint16 or dtype=np.uint8."
        )
    return row | {"image": upright(row["image"])}
