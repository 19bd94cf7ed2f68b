"""Every stage that TensorFlow also has."""

import numpy as np
from library import tf

from .case import Check, case

Dataset, AUTOTUNE = tf.data.Dataset, tf.data.AUTOTUNE


def _rows(data, count, width=16):
    return Dataset.from_tensor_slices(data.floats(count, width))


def _sequences(data, count):
    return Dataset.from_tensor_slices(data.integers(40, count) + 1).map(tf.range)


@case
def map_one_by_one(data):
    return Dataset.range(1000).map(lambda x: x * 2 + 1)


@case
def map_five_times(data):
    rows = _rows(data, 3000)
    for _ in range(5):
        rows = rows.map(lambda x: x * 0.5 + 1)
    return rows.batch(64)


@case
def numpy_function(data):
    return _rows(data, 500).map(lambda x: tf.numpy_function(np.sort, [x], tf.float32)).batch(32)


@case
def py_function(data):
    return (
        _rows(data, 200).map(lambda x: tf.py_function(lambda y: y + 1, [x], tf.float32)).batch(32)
    )


@case
def filter_rows(data):
    return _rows(data, 4000).filter(lambda x: x[0] < 0.5).batch(64)


@case
def take_while(data):
    return Dataset.range(10_000).take_while(lambda x: x < 4000).batch(64)


@case
def skip_take_shard(data):
    return _rows(data, 50_000).skip(1000).take(40_000).shard(4, 1).batch(64)


@case
def repeat_a_small_dataset(data):
    return _rows(data, 20).repeat(1000).batch(64)


@case
def repeat_a_filtered_dataset(data):
    return Dataset.range(40).filter(lambda x: x % 2 == 0).repeat(100).batch(64)


@case
def concatenate(data):
    return _rows(data, 10_000).concatenate(_rows(data, 10_000)).batch(64)


@case
def zip_and_enumerate(data):
    return Dataset.zip((_rows(data, 10_000), Dataset.range(10_000))).enumerate().batch(64)


@case(check=Check.ROWS)
def shuffle_small_buffer(data):
    return _rows(data, 10_000).shuffle(100).batch(64)


@case(check=Check.ROWS)
def shuffle_and_repeat(data):
    return _rows(data, 150, 4).shuffle(150).repeat(100).batch(32)


@case(check=Check.ROWS)
def shuffle_a_stream(data):
    return _rows(data, 4000).filter(lambda x: x[0] < 0.9).shuffle(1000).batch(64)


@case
def batches_of_two(data):
    return _rows(data, 2000).batch(2, drop_remainder=True)


@case
def padded_batch(data):
    return _sequences(data, 3000).padded_batch(32)


@case
def ragged_batch(data):
    return _sequences(data, 2000).ragged_batch(32)


@case
def unbatch(data):
    return Dataset.from_tensor_slices(data.floats(200, 100, 8)).unbatch().batch(64)


@case
def rebatch(data):
    return _rows(data, 20_000).batch(100).rebatch(64)


@case
def bucket_by_sequence_length(data):
    return _sequences(data, 2000).bucket_by_sequence_length(
        lambda ids: tf.shape(ids)[0], [10, 20, 30], [32] * 4
    )


@case
def group_by_window(data):
    return Dataset.range(3000).group_by_window(lambda x: x % 5, lambda _, xs: xs.batch(20), 20)


@case
def scan(data):
    return Dataset.range(3000).scan(np.int64(0), lambda total, x: (total + x, total)).batch(64)


@case
def reduce(data):
    numbers = Dataset.range(5000)
    return lambda: [numbers.reduce(np.int64(0), lambda total, x: total + x)]


@case
def unique(data):
    return Dataset.from_tensor_slices(data.array("words", 30_000)).unique().batch(64)


@case
def ignore_errors(data):
    texts = [str(number) if number % 100 else "none" for number in range(3000)]
    return Dataset.from_tensor_slices(texts).map(tf.strings.to_number).ignore_errors().batch(64)


@case
def choose_from_datasets(data):
    parts = [Dataset.range(start, start + 5000) for start in (0, 10_000, 20_000)]
    return Dataset.choose_from_datasets(parts, Dataset.range(3).repeat(5000)).batch(64)


@case(check=Check.ROWS)
def sample_from_datasets(data):
    parts = [Dataset.range(1, 3000), Dataset.range(3000, 4000)]
    return Dataset.sample_from_datasets(parts, [0.75, 0.25], seed=1).batch(64)


def _filled(cached):
    for _ in cached.padded_batch(256):  # So that the pass that is compared reads the cache too.
        pass
    return cached


@case
def cache_in_memory(data):
    return _filled(_rows(data, 20_000).map(tf.sqrt).cache()).batch(64)


@case
def cache_small_elements_in_a_file(data):
    pairs = Dataset.from_tensor_slices((data.floats(10_000, 16), data.integers(10, 10_000)))
    return _filled(pairs.cache(str(data.scratch / "small"))).batch(64)


@case
def cache_sequences_in_a_file(data):
    return _filled(_sequences(data, 5000).cache(str(data.scratch / "ids"))).padded_batch(64)


@case
def cache_lines_in_a_file(data):
    lines = Dataset.from_tensor_slices(data.lines(10_000))
    return _filled(lines.cache(str(data.scratch / "lines"))).batch(64)


@case
def cache_large_elements_in_a_file(data):
    return _filled(_rows(data, 128, 50_000).cache(str(data.scratch / "large"))).batch(16)


@case
def windows_by_gather(data):
    """As Keras's `timeseries_dataset_from_array` makes them."""
    series = Dataset.from_tensors(data.floats(50_000, 8)).repeat()
    indices = Dataset.range(2000).map(lambda start: tf.range(start, start + 48))
    windows = Dataset.zip((series, indices)).map(tf.gather, num_parallel_calls=AUTOTUNE)
    return windows.batch(128)


@case
def windows_by_slice(data):
    series = tf.constant(data.floats(50_000, 8))
    return Dataset.range(3000).map(lambda start: series[start : start + 48]).batch(128)


@case
def windows_by_flat_map(data):
    windows = Dataset.from_tensor_slices(data.floats(1000)).window(20, 1, drop_remainder=True)
    return windows.flat_map(lambda window: window.batch(20)).batch(32)


@case
def windows_of_pairs(data):
    windows = Dataset.from_tensor_slices((data.floats(5000, 4), data.floats(5000))).window(10)
    return windows.flat_map(lambda x, y: Dataset.zip((x.batch(10), y.batch(10)))).batch(32)


@case
def flat_map_of_small_slices(data):
    return _rows(data, 1000, 5).flat_map(Dataset.from_tensor_slices).batch(64)


@case
def flat_map_of_small_ranges(data):
    return Dataset.range(1000).flat_map(lambda x: Dataset.range(x % 8)).batch(64)


@case
def flat_map_of_repeats(data):
    return _rows(data, 1000).flat_map(lambda x: Dataset.from_tensors(x).repeat(3)).batch(64)


@case
def flat_map_of_large_slices(data):
    return _rows(data, 20, 2000).flat_map(Dataset.from_tensor_slices).batch(256)


@case
def interleave_small_slices(data):
    return _rows(data, 1000, 5).interleave(Dataset.from_tensor_slices, 4).batch(64)


@case
def interleave_tiny_files(data):
    names = Dataset.from_tensor_slices(data.paths("suite/tiny/*.txt"))
    return names.interleave(tf.data.TextLineDataset, 4, num_parallel_calls=AUTOTUNE).batch(50)


@case
def interleave_shards(data):
    names = Dataset.from_tensor_slices(data.paths("suite/shards/*"))
    return names.interleave(tf.data.TFRecordDataset, 4, 16, num_parallel_calls=AUTOTUNE).batch(256)
