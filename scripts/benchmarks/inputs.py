"""Makes the workloads' files, once, by repeating real samples up to the real datasets' sizes."""

import contextlib
import gzip
import itertools
import shutil
import sys

import numpy as np
from array_record.python.array_record_module import ArrayRecordWriter

from feedline.datasets.catalog.mnist import Mnist
from feedline.datasets.catalog.oxford_iiit_pet import OxfordIIITPet
from feedline.pipeline import TFRecordDataset, Vocabulary, io

PHOTOS, DIGITS, TAXI_COPIES = 3_680, 60_000, 40


def ensure(folder, samples, shrink):
    """Fills `folder` from `samples`, with one `shrink`th of each dataset."""
    if (folder / "done").exists():
        return
    if not samples.is_dir():
        sys.exit(f"{samples} is no folder. Name one with --samples: see --help.")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with contextlib.redirect_stdout(sys.stderr):
        _pets(folder, samples / "pets", PHOTOS // shrink)
        _digits(folder, samples / "mnist", DIGITS // shrink)
    _sentences(folder, samples / "ptb", shrink)
    trips = gzip.decompress((samples / "tfrecords/tf_transform_taxi.tfrecord.gz").read_bytes())
    (folder / "taxi.tfrecord").write_bytes(trips * (TAXI_COPIES // shrink))
    (folder / "done").touch()


def _pets(folder, source, count):
    class Repeated(OxfordIIITPet, skip_registration=True):
        name = OxfordIIITPet.name

        def _split_generators(self, dl_manager):
            parts = source / "images", source / "annotations"
            real = [
                example
                for listing in ("trainval.txt", "test.txt")
                for _, example in self._generate_examples(*parts, listing)
            ]
            return {"train": zip(range(count), itertools.cycle(real))}

    _prepare(Repeated, folder, "pets")


def _digits(folder, source, count):
    def repeated(part, header_bytes, shape):
        content = gzip.decompress((source / f"t10k-{part}-ubyte.gz").read_bytes())
        return np.resize(np.frombuffer(content, np.uint8, offset=header_bytes), (count, *shape))

    images = repeated("images-idx3", 16, (28, 28, 1))
    labels = repeated("labels-idx1", 8, ()).astype(np.int64)
    np.save(folder / "images.npy", images)
    np.save(folder / "labels.npy", labels)
    np.save(folder / "rows.npy", images.reshape(count, -1) / np.float32(255))

    class Repeated(Mnist, skip_registration=True):
        name = Mnist.name

        def _split_generators(self, dl_manager):
            return {"train": enumerate({"image": x, "label": y} for x, y in zip(images, labels))}

    _prepare(Repeated, folder, "digits")


def _prepare(builder_class, folder, name):
    """Prepares the dataset, and copies its records for Grain and the DataLoader."""
    builder_class(data_dir=folder / "prepared").download_and_prepare()
    shards = sorted(folder.glob(f"prepared/{builder_class.name}/*/*.tfrecord-*[0-9]"))
    writer = ArrayRecordWriter(str(folder / f"{name}.array_record"), "group_size:1,uncompressed")
    for record in TFRecordDataset(shards).as_numpy_iterator():
        writer.write(record)
    writer.close()


def _sentences(folder, source, shrink):
    lines = (source / "ptb.train.txt").read_text().splitlines()[::shrink]
    vocabulary = Vocabulary.from_text(lines)
    np.save(folder / "words.npy", vocabulary.encode(lines))
    with io.TFRecordWriter(folder / "sentences.tfrecord") as writer:
        for line in lines:
            ids = {"int64_list": {"value": (vocabulary.encode([line]) + 1).tolist()}}  # 0 pads.
            writer.write(io.Example(features={"feature": {"ids": ids}}).SerializeToString())
