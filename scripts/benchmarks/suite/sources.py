"""Every source, and the parsers that follow them."""

import numpy as np
from library import tf

from .case import Check, case

Dataset, AUTOTUNE = tf.data.Dataset, tf.data.AUTOTUNE
CSV_DEFAULTS = [0, 0.0, 0.0, ""]


@case
def range_one_by_one(data):
    return Dataset.range(1000)


@case
def range_batched(data):
    return Dataset.range(100_000).batch(1000)


@case
def counter(data):
    return Dataset.counter(5, 3).take(5000).batch(100)


@case(check=Check.SHAPES)
def random_numbers(data):
    return Dataset.random(seed=1).take(50_000).batch(500)


@case
def slices_one_by_one(data):
    return Dataset.from_tensor_slices((data.array("images", 1000), data.array("labels", 1000)))


@case
def slices_of_a_dict(data):
    return Dataset.from_tensor_slices({name: data.floats(10_000) for name in "abcdefgh"}).batch(64)


@case
def slices_of_large_rows(data):
    return Dataset.from_tensor_slices(data.floats(64, 224, 224, 3)).batch(16)


@case
def slices_of_strings(data):
    return Dataset.from_tensor_slices(data.lines(20_000)).batch(128)


@case
def slices_of_ragged(data):
    lengths = data.integers(30, 2000)
    rows = tf.RaggedTensor.from_row_lengths(np.arange(lengths.sum()), lengths)
    return Dataset.from_tensor_slices(rows).batch(32)


@case
def one_tensor_repeated(data):
    return Dataset.from_tensors(data.floats(32, 32)).repeat(5000).batch(50)


@case
def generator(data):
    rows = data.floats(500, 16)
    spec = tf.TensorSpec([16], tf.float32)
    return Dataset.from_generator(lambda: iter(rows), output_signature=spec).batch(32)


@case
def list_and_read_files(data):
    names = Dataset.list_files(data.path("suite/tiny/*.txt"), shuffle=False)
    return names.map(tf.io.read_file, num_parallel_calls=AUTOTUNE).batch(20)


@case
def text_lines(data):
    return tf.data.TextLineDataset(data.path("suite/text.txt")).batch(256)


@case
def text_lines_one_by_one(data):
    return tf.data.TextLineDataset(data.path("suite/text.txt")).take(1000)


@case
def text_lines_gzip(data):
    return tf.data.TextLineDataset(data.path("suite/text.txt.gz"), "GZIP").batch(256)


@case
def text_lines_of_tiny_files(data):
    return tf.data.TextLineDataset(data.paths("suite/tiny/*.txt")).batch(50)


@case
def csv_dataset(data):
    path = data.path("suite/table.csv")
    return tf.data.experimental.CsvDataset(path, CSV_DEFAULTS, header=True).batch(256)


@case
def make_csv_dataset(data):
    return tf.data.experimental.make_csv_dataset(
        data.path("suite/table.csv"), 256, label_name="count", num_epochs=1, shuffle=False
    )


@case
def decode_csv(data):
    lines = tf.data.TextLineDataset(data.path("suite/table.csv")).skip(1)
    return lines.batch(256).map(lambda batch: tf.io.decode_csv(batch, CSV_DEFAULTS))


@case
def fixed_length_records(data):
    def parse(record):
        values = tf.io.decode_raw(record, tf.uint8)
        return tf.reshape(values[1:], [28, 28, 1]), values[0]

    records = tf.data.FixedLengthRecordDataset(data.path("suite/digits.bin"), 785)
    return records.take(3000).map(parse).batch(128)


def _trips(data):
    return tf.data.TFRecordDataset(data.paths("suite/shards/*"))


@case
def records(data):
    return _trips(data).batch(256)


@case
def records_gzip(data):
    return tf.data.TFRecordDataset(data.path("suite/trips.tfrecord.gz"), "GZIP").batch(256)


@case
def records_in_parallel(data):
    return tf.data.TFRecordDataset(data.paths("suite/shards/*"), num_parallel_reads=4).batch(256)


def _trip_features():
    return {
        "fare_xf": tf.io.FixedLenFeature([], tf.float32),
        "tips_xf": tf.io.FixedLenFeature([], tf.int64),
    }


@case
def parse_single_example(data):
    features = _trip_features()
    parsed = _trips(data).take(2000).map(lambda x: tf.io.parse_single_example(x, features))
    return parsed.batch(128)


@case
def parse_example(data):
    features = _trip_features()
    return _trips(data).batch(256).map(lambda batch: tf.io.parse_example(batch, features))


def _sentences(data, count):
    return tf.data.TFRecordDataset(data.path("sentences.tfrecord")).take(count)


@case
def parse_sparse(data):
    def parse(batch):
        ids = tf.io.parse_example(batch, {"ids": tf.io.VarLenFeature(tf.int64)})["ids"]
        return tf.sparse.to_dense(ids)

    return _sentences(data, 10_000).batch(64).map(parse)


@case
def parse_ragged(data):
    features = {"ids": tf.io.RaggedFeature(tf.int64)}
    return _sentences(data, 10_000).batch(64).map(lambda x: tf.io.parse_example(x, features))


@case(check=Check.ROWS)
def sentences_padded_batch(data):
    features = {"ids": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True)}

    def parse(record):
        return tf.io.parse_single_example(record, features)["ids"]

    ids = _sentences(data, 12_000).map(parse, num_parallel_calls=AUTOTUNE)
    return ids.shuffle(10_000).padded_batch(64)


@case
def serialize_and_parse_tensor(data):
    serialized = Dataset.from_tensor_slices(data.floats(2000, 32)).map(tf.io.serialize_tensor)
    return serialized.map(lambda x: tf.io.parse_tensor(x, tf.float32)).batch(64)


def _written(data, records):
    """Its output is the file, which the check reads off the clock."""
    path = data.scratch / "written.tfrecord"

    def epoch():
        with tf.io.TFRecordWriter(str(path)) as writer:
            for record in records:
                writer.write(record)
        return [path]

    return epoch


@case
def write_small_records(data):
    return _written(data, data.lines(20_000))


@case
def write_large_records(data):
    return _written(data, data.contents("suite/photos/*") * 4)
