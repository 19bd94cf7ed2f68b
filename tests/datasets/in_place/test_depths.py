"""An image that is deeper than the first ones is never scaled down in silence."""

import io
import tarfile

import numpy as np
import pytest

import feedline as fl
from feedline.pipeline.example.examples import encode_example

SHALLOW, DEEP = (fl.image.encode_png(np.full((2, 2, 1), 200, x)).numpy() for x in ("u1", "u2"))
FILES = [SHALLOW] * 1500 + [DEEP]


def write_tar(path):
    with tarfile.open(path, "w") as tar:
        for number, content in enumerate(FILES):
            member = tarfile.TarInfo(f"{number}.png")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def write_tfrecord(path):
    with fl.io.TFRecordWriter(path) as writer:
        for content in FILES:
            writer.write(encode_example({"png": ("bytes", [content])}))


@pytest.mark.parametrize("write", [write_tar, write_tfrecord])
def test_a_late_image_of_16_bits_is_an_error_with_a_way_out(write, tmp_path):
    write(path := tmp_path / f"images.{write.__name__.removeprefix('write_')}")
    images = fl.read(path)
    assert images[0]["png"].numpy().max() == 200
    with pytest.raises(fl.errors.InvalidArgumentError, match="16 bits"):
        images[-1]
    encoded = fl.read(path, decoders={"png": fl.decode.SkipDecoding()})[-1]["png"]
    assert fl.image.decode_png(encoded, dtype="uint16").numpy().max() == 200
