"""The ops on strings, mostly on batches of sentences."""

import collections

import numpy as np
from library import tf

from .case import case

Dataset = tf.data.Dataset


def _batched(texts, function):
    return Dataset.from_tensor_slices(texts).batch(256).map(function)


def _words(data, count):
    return b" ".join(data.lines(count)).split()[:count]


def _vocabulary(data):
    words = [word for word, _ in collections.Counter(_words(data, 50_000)).most_common(2000)]
    return tf.lookup.KeyValueTensorInitializer(words, np.arange(len(words)))


@case
def lower_and_strip(data):
    lines = [line.title() for line in data.lines(20_000)]
    return _batched(lines, lambda x: tf.strings.strip(tf.strings.lower(x)))


@case
def length_and_substr(data):
    return _batched(
        data.lines(20_000), lambda x: (tf.strings.length(x), tf.strings.substr(x, 1, 9))
    )


@case
def join(data):
    return _batched(data.lines(20_000), lambda x: tf.strings.join(["<s>", x, "</s>"], " "))


@case
def regex_replace(data):
    return _batched(data.lines(10_000), lambda x: tf.strings.regex_replace(x, "[^a-z ]+", ""))


@case
def regex_full_match(data):
    return _batched(data.lines(20_000), lambda x: tf.strings.regex_full_match(x, ".*(mr|mrs)\\..*"))


@case
def to_hash_bucket_fast(data):
    return _batched(data.lines(20_000), lambda x: tf.strings.to_hash_bucket_fast(x, 1000))


@case
def split_and_hash(data):
    return _batched(
        data.lines(5000), lambda x: tf.strings.to_hash_bucket_fast(tf.strings.split(x), 1000)
    )


@case
def to_number(data):
    return _batched([f"{x:.4f}" for x in data.floats(30_000)], tf.strings.to_number)


@case
def as_string(data):
    return _batched(data.integers(10**6, 30_000), tf.strings.as_string)


@case
def unicode_decode(data):
    return _batched(data.lines(10_000), lambda x: tf.strings.unicode_decode(x, "UTF-8"))


@case
def unicode_split(data):
    return _batched(data.lines(2000), lambda x: tf.strings.unicode_split(x, "UTF-8"))


@case
def bytes_split(data):
    return _batched(data.lines(2000), tf.strings.bytes_split)


@case
def split_and_lookup(data):
    table = tf.lookup.StaticHashTable(_vocabulary(data), -1)
    return _batched(data.lines(5000), lambda x: table.lookup(tf.strings.split(x)).to_tensor())


@case
def split_and_lookup_each_line(data):
    table = tf.lookup.StaticVocabularyTable(_vocabulary(data), 10)
    lines = Dataset.from_tensor_slices(data.lines(1000))
    return lines.map(lambda line: table.lookup(tf.strings.split(line))).padded_batch(32)


@case
def split_and_reduce_join(data):
    return _batched(
        data.lines(5000), lambda x: tf.strings.reduce_join(tf.strings.split(x), 1, separator="_")
    )


@case
def ngrams(data):
    return _batched(data.lines(5000), lambda x: tf.strings.ngrams(tf.strings.split(x), 2))


@case
def label_from_path(data):
    names = tf.constant(["cat", "dog", "newt"])
    paths = [f"photos/{('cat', 'dog', 'newt')[n % 3]}/{n}.jpg" for n in range(1000)]
    labels = Dataset.from_tensor_slices(paths).map(
        lambda path: tf.argmax(tf.cast(tf.strings.split(path, "/")[-2] == names, tf.int32))
    )
    return labels.batch(32)
