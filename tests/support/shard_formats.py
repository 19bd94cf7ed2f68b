"""Shards in ArrayRecord and Parquet, written by those libraries in the way that TFDS has them."""

import shutil
from pathlib import Path

import pytest

from feedline import datasets
from feedline.pipeline import TFRecordDataset


def write_array_record(path, records):
    library = pytest.importorskip("array_record.python.array_record_module")
    writer = library.ArrayRecordWriter(str(path), "group_size:1")
    for record in records:
        writer.write(record)
    writer.close()


def write_parquet(path, records):
    pa, pq = map(pytest.importorskip, ["pyarrow", "pyarrow.parquet"])
    pq.write_table(pa.table({"data": pa.array(records, pa.binary())}), path, row_group_size=10)


WRITERS = {"array_record": write_array_record, "parquet": write_parquet}


def convert(builder, folder, file_format):
    """The builder of a copy of a prepared version."""
    shutil.copytree(builder.data_dir, folder, ignore=shutil.ignore_patterns("*.tfrecord*"))
    info = folder / "dataset_info.json"
    info.write_text(info.read_text().replace('"tfrecord"', f'"{file_format}"'))
    for split in builder.info.splits.values():
        for path in split.filepaths:
            name = Path(path).name.replace("tfrecord", file_format)
            WRITERS[file_format](folder / name, list(TFRecordDataset(path).as_numpy_iterator()))
    return datasets.builder_from_directory(folder)
