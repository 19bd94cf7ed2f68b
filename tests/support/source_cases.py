"""One line for every source. The laws of pipelines run over all that are in `SOURCES`.

A line takes a length, and gives a new dataset that holds each of `range(length)` once, as int64
scalars in any fixed order. Files are written once for each length, under the working directory.
"""

import functools
import gzip
import importlib.util
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from shard_formats import convert, write_array_record
from tar_files import numbered, write_tar

from feedline import datasets
from feedline.compat import tf
from feedline.pipeline import Dataset, FixedLengthRecordDataset, TextLineDataset, TFRecordDataset
from feedline.pipeline.sources.array_record import ArrayRecords
from feedline.pipeline.sources.arrow import ArrowRows
from feedline.pipeline.sources.parquet import ParquetRows

INT = tf.TensorSpec([], tf.int64)


class Numbers(datasets.core.GeneratorBasedBuilder, skip_registration=True):
    VERSION = "1.0.0"
    length = 0

    def _info(self):
        return datasets.core.DatasetInfo(builder=self, features={"number": np.int64})

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        for number in range(self.length):
            yield number, {"number": number}


def _new_folder():
    return Path(tempfile.mkdtemp(dir=".")).resolve()


def _write_records(path, numbers):
    with tf.io.TFRecordWriter(path) as writer:
        for number in numbers:
            writer.write(b"%d" % number)


def _write_lines(path, numbers):
    path.write_text("".join(f"{number}\n" for number in numbers))


def _write_csv(path, numbers):
    path.write_text("text,number\n" + "".join(f'"a,\nb",{number}\n' for number in numbers))


def _write_table(path, numbers):
    path.write_text("text,number\n" + "".join(f'"a\nb",{number}\n' for number in numbers))


def _write_fixed(path, numbers):
    path.write_text("head" + "".join(f"{number:03}" for number in numbers) + "..")


def _write_parquet(path, numbers):
    pq.write_table(pa.table({"number": numbers}), path, row_group_size=3)


def _write_arrow(path, numbers):
    table = pa.table({"number": numbers})
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=3)


@functools.cache
def _files(write, length, *, zipped=False):
    """Three files of unequal lengths, of which the second holds no element."""
    folder = _new_folder()
    paths = [folder / name for name in "abc"]
    for path, numbers in zip(paths, np.split(np.arange(length), [length // 3] * 2)):
        write(path, numbers)
        if zipped:
            path.write_bytes(gzip.compress(path.read_bytes()))
    return list(map(str, paths))


@functools.cache
def _photos(length):
    """A photo of one pixel for each number, which is its name and its brightness."""
    (folder := _new_folder() / "class").mkdir()
    for number in range(length):
        Image.new("L", (1, 1), number).save(folder / f"{number:03}.png")
    return folder.parent


@functools.cache
def _prepared(length):
    builder = Numbers(data_dir=(data_dir := _new_folder()))
    builder.length = length
    builder.download_and_prepare()
    return data_dir


def _parsed(texts):
    return texts.map(lambda text: tf.strings.to_number(text, tf.int64))


def _records(length, **options):
    zipped = "compression_type" in options
    return _parsed(TFRecordDataset(_files(_write_records, length, zipped=zipped), **options))


def _lines(length, **options):
    zipped = "compression_type" in options
    return _parsed(TextLineDataset(_files(_write_lines, length, zipped=zipped), **options))


def _csv(length):
    rows = tf.data.experimental.CsvDataset(
        _files(_write_csv, length), [tf.string, tf.int64], header=True
    )
    return rows.map(lambda text, number: number)


def _table(rows, write):
    return lambda length: Dataset(rows(_files(write, length))).map(lambda row: row["number"])


@functools.cache
def _tables(length, suffix):
    paths = _files(_write_table, length, zipped=bool(suffix))
    return [shutil.copy(path, f"{path}.csv{suffix}") for path in paths]


def _read_csv(length, suffix=""):
    return datasets.read(_tables(length, suffix)).map(lambda row: row["number"])


def _write_tar(path, numbers):
    write_tar(path, numbered(numbers))


def _tar(length, **options):
    samples = datasets.read(_files(_write_tar, length, **options), format="webdataset")
    return samples.map(lambda sample: sample["cls"])


def _write_array_record(path, numbers):
    write_array_record(path, [b"%d" % number for number in numbers])


@functools.cache
def _token_files(length):
    """Up to two files, in which each number begins one window of two tokens."""
    folder = _new_folder()
    for name, numbers in zip("ab", np.split(np.arange(length), [length // 3])):
        if len(numbers):
            np.save(folder / name, np.append(numbers.repeat(2), 0).astype(np.uint16))
    return folder


def _tokens(length):
    return datasets.read_tokens(_token_files(length), 2).map(lambda inputs, targets: inputs[0])


def _file_names(length):
    names = Dataset.list_files(str(_photos(length) / "*" / "*.png"), shuffle=False)
    return _parsed(names.map(lambda name: tf.strings.substr(name, -7, 3)))


def _image_folder(length):
    examples = datasets.ImageFolder(_photos(length)).as_dataset("train")
    return examples.map(lambda example: tf.cast(example["image"][0, 0, 0], tf.int64))


def _loaded(length):
    examples = datasets.load("numbers", split="train", data_dir=_prepared(length))
    return examples.map(lambda example: example["number"])


@functools.cache
def _prepared_as_parquet(length):
    prepared = datasets.builder("numbers", data_dir=_prepared(length))
    return convert(prepared, _new_folder() / "numbers", "parquet").data_dir


def _loaded_parquet(length):
    examples = datasets.builder_from_directory(_prepared_as_parquet(length)).as_dataset("train")
    return examples.map(lambda example: example["number"])


@functools.cache
def _saved(length):
    Dataset.range(length).save(folder := _new_folder())
    return folder


def _never_empty(source):
    return lambda length: source(length) if length else source(1).take(0)


SOURCES = {
    "range": Dataset.range,
    "counter": lambda n: Dataset.counter().take(n),
    "random": lambda n: Dataset.random(1).take(n).enumerate().map(lambda at, _: at),
    "from_tensor_slices": lambda n: Dataset.from_tensor_slices(np.arange(n)),
    "from_tensors": lambda n: Dataset.from_tensors(np.arange(n)).unbatch(),
    "from_generator": lambda n: Dataset.from_generator(lambda: range(n), output_signature=INT),
    "from_source": lambda n: Dataset.from_source(list(range(n)), INT),
    "list_files": _never_empty(_file_names),
    "TFRecord": _records,
    "TFRecord, gzip": lambda n: _records(n, compression_type="GZIP"),
    "TFRecord, in turns": lambda n: _records(n, num_parallel_reads=2),
    "lines": _lines,
    "lines, gzip": lambda n: _lines(n, compression_type="GZIP"),
    "CSV": _csv,
    "read CSV": _never_empty(_read_csv),
    "read CSV, gzip": _never_empty(lambda n: _read_csv(n, ".gz")),
    "fixed length": lambda n: _parsed(FixedLengthRecordDataset(_files(_write_fixed, n), 3, 4, 2)),
    "Parquet": _table(ParquetRows, _write_parquet),
    "Arrow": _table(ArrowRows, _write_arrow),
    "tar": _never_empty(_tar),
    "tar, gzip": _never_empty(lambda n: _tar(n, zipped=True)),
    "tokens": _never_empty(_tokens),
    "load": _never_empty(_loaded),
    "load, Parquet": _never_empty(_loaded_parquet),
    "Dataset.load": lambda n: Dataset.load(_saved(n)),
    "ImageFolder": _never_empty(_image_folder),
}
if importlib.util.find_spec("array_record"):
    SOURCES["ArrayRecord"] = lambda n: _parsed(
        Dataset(ArrayRecords(_files(_write_array_record, n)))
    )
