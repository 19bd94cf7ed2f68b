"""Drawings in the layout of Pet's two archives, for trying Feedline without a download."""

import io
import tarfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from . import BREEDS

_BOX = (
    "<annotation><size><width>{}</width><height>{}</height></size><object><bndbox>"
    "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object></annotation>"
)


def write_archives(folder: Path, *, train: int = 2, test: int = 1) -> None:
    """Writes `images.tar.gz` and `annotations.tar.gz`, with so many drawings of each breed."""
    rng = np.random.default_rng(0)
    images: dict[str, bytes] = {}
    annotations = {"annotations/trainval.txt": b"", "annotations/test.txt": b""}
    for label, breed in enumerate(BREEDS, 1):
        coat = rng.integers(0, 256, 3)
        for number in range(1, train + test + 1):
            stem = f"{breed}_{number}"
            photo, mask = _drawing(rng, coat)
            images[f"images/{stem}.jpg"] = _encoded(photo, "JPEG")
            annotations[f"annotations/trimaps/{stem}.png"] = _encoded(mask, "PNG")
            listing = "annotations/trainval.txt" if number <= train else "annotations/test.txt"
            annotations[listing] += f"{stem} {label} {1 if breed[0].isupper() else 2} 1\n".encode()
            if number <= train:
                rows, columns = np.nonzero(mask == 1)
                box = (columns.min(), rows.min(), columns.max(), rows.max())
                xml = _BOX.format(*mask.shape[::-1], *box)
                annotations[f"annotations/xmls/{stem}.xml"] = xml.encode()
    folder.mkdir(parents=True, exist_ok=True)
    write_tar(folder / "images.tar.gz", images)
    write_tar(folder / "annotations.tar.gz", annotations)


def write_tar(path: Path, members: Mapping[str, bytes]) -> None:
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))


def _drawing(rng: np.random.Generator, coat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An oval of the breed's colour on grey noise, and its mask."""
    height, width = rng.integers(64, 128, 2)
    rows, columns = np.ogrid[:height, :width]
    (y, x), (tall, wide) = rng.uniform(0.4, 0.6, 2), rng.uniform(0.2, 0.35, 2)
    distance = np.hypot((rows / height - y) / tall, (columns / width - x) / wide)
    mask = np.select([distance < 0.9, distance < 1.1], [1, 3], 2)
    background = rng.integers(96, 160, (height, width, 1))
    photo = np.where(distance[..., None] < 1, coat, background)
    return photo.astype(np.uint8), mask.astype(np.uint8)


def _encoded(pixels: np.ndarray, file_format: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, file_format)
    return file.getvalue()
