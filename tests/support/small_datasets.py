"""Source files of Pet and MNIST, generated or made from the real samples."""

import gzip
import struct
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from real_data import DATA

from feedline import datasets
from feedline.datasets.catalog.oxford_iiit_pet.generated import write_archives, write_tar


def write_idx_files(folder, *, train=256, test=64):
    """Writes MNIST's four files, and gives each split's (images, labels).

    The label is the height of a bright band, so a model can learn it.
    """
    rng = np.random.default_rng(0)
    written = {}
    for split, stem, count in (("train", "train", train), ("test", "t10k", test)):
        labels = rng.integers(0, 10, count, dtype=np.uint8)
        images = rng.integers(0, 32, (count, 28, 28), dtype=np.uint8)
        images[(np.arange(28) - 4) // 2 == labels[:, None]] = 255
        for part, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
            content = gzip.compress(header + array.tobytes(), 1)
            (Path(folder) / f"{stem}-{part}-ubyte.gz").write_bytes(content)
        written[split] = images, labels
    return written


def write_real_pet_archives(folder, annotations=None):
    """Packs the real photos, as a plain tar named `.tar.gz`. `annotations` replace or add files."""
    pets = DATA / "pets"
    with tarfile.open(Path(folder) / "images.tar.gz", "w") as archive:
        archive.add(pets / "images", "images")
    paths = filter(Path.is_file, (pets / "annotations").rglob("*"))
    real = {path.relative_to(pets).as_posix(): path.read_bytes() for path in paths}
    write_tar(Path(folder) / "annotations.tar.gz", real | (annotations or {}))


def prepare_small_datasets(data_dir):
    """Prepares generated stand-ins for Pet (74 and 37 examples) and MNIST (256 and 64)."""
    with tempfile.TemporaryDirectory() as folder:
        write_archives(Path(folder))
        write_idx_files(folder)
        for name in ("oxford_iiit_pet:3.2.0", "oxford_iiit_pet:4.0.0", "mnist"):
            datasets.builder(name, data_dir=data_dir).download_and_prepare(
                download_dir=Path(folder) / "downloads", manual_dir=folder, verify=False
            )


def contents(folder):
    """A prepared version as plain values: each split's shard lengths and examples, in order."""
    builder = datasets.builder_from_directory(folder)
    return {
        name: (split.shard_lengths, [_plain(example) for example in builder.as_data_source(name)])
        for name, split in builder.info.splits.items()
    }


def _plain(example):
    return {name: np.asarray(value).tobytes() for name, value in example.items()}
