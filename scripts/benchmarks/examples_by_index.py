"""Decoded examples by position, for the loaders that bring no reader or decoder of their own.

They read the same Examples from ArrayRecord files, Grain's own format, with its checksums. They
get the codecs and the resize kernel that Feedline uses, which are faster than their usual ones
and give the same pixels. So their outputs are compared too, and only the loaders differ.
"""

import imagecodecs
import numpy as np
import simplejpeg
from array_record.python.array_record_data_source import ArrayRecordDataSource

from feedline.engine import image
from feedline.engine.image.codecs import png
from feedline.pipeline import io


class Examples:
    def __init__(self, places, name, convert):
        self._records = ArrayRecordDataSource(str(places.inputs / f"{name}.array_record"))
        self._convert = convert

    def __len__(self):
        return len(self._records)

    def __getitem__(self, position):
        return self._convert(io.Example.FromString(self._records[position]).features.feature)


def pet_files(features):
    return tuple(features[name].bytes_list.value[0] for name in ("image", "segmentation_mask"))


def decode_pet(photo, mask):
    return simplejpeg.decode_jpeg(photo, fastdct=True), png.decode(mask, 1)


def pet(features):
    photo, mask = decode_pet(*pet_files(features))
    photo = image.resize(photo, (128, 128)).numpy() / 255
    return photo, image.resize(mask, (128, 128), method="nearest").numpy() - 1


def digit(features):
    pixels = imagecodecs.spng_decode(features["image"].bytes_list.value[0]).reshape(28, 28, 1)
    return pixels.astype(np.float32) / 255, features["label"].int64_list.value[0]
