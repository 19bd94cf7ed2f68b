"""Layouts of source files that several datasets share."""

import csv
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from .. import features
from ..download.archives import Members


def photos_in(archive: Members) -> Iterator[tuple[PurePosixPath, IO[bytes]]]:
    """The path and the open file of each `.jpg` member."""
    return ((PurePosixPath(name), file) for name, file in archive if name.endswith(".jpg"))


def csv_rows(path: Path, columns: list[str] | None = None) -> Iterator[tuple[int, dict[str, str]]]:
    """The index and the cells of each row. The file has a header unless `columns` is given."""
    with path.open(encoding="utf-8") as file:
        yield from enumerate(csv.DictReader(file, columns))


def voc_box(annotation: Any, thing: Any) -> features.BBox:
    """The box of one `<object>` of an XML annotation in the format of PASCAL VOC."""
    height, width = (float(annotation.findtext(f"size/{side}")) for side in ("height", "width"))
    ymin, xmin, ymax, xmax = (float(thing.findtext(f"bndbox/{e}")) for e in features.BBox._fields)
    return features.BBox(ymin / height, xmin / width, ymax / height, xmax / width)
