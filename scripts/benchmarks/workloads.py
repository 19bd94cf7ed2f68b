"""The workloads, as one source text for Feedline and for TensorFlow."""

import functools
import os
import shutil

import numpy as np
from library import import_tfds, tf
from work import PETS, Work

AUTOTUNE = tf.data.AUTOTUNE
TAXI_FLOATS = ["fare", "trip_miles", "trip_seconds"]
TAXI_INTEGERS = [
    *("company", "payment_type", "tips"),
    *(f"trip_start_{unit}" for unit in ("month", "day", "hour")),
    *(
        f"{end}_{place}"
        for end in ("pickup", "dropoff")
        for place in ("census_tract", "community_area", "latitude", "longitude")
    ),
]


def _looped(dataset, **options):
    return Work(dataset.prefetch(AUTOTUNE).__iter__, **options)


def _load(name, places, **options):
    tfds = import_tfds()
    config = tfds.ReadConfig(try_autocache=False)
    return tfds.load(
        name, split="train", data_dir=places.data_dir, download=False, read_config=config, **options
    )


def _resized_pets(places):
    def resize(example):
        photo = tf.image.resize(example["image"], (128, 128)) / 255
        mask = tf.image.resize(example["segmentation_mask"], (128, 128), method="nearest") - 1
        return photo, mask

    return _load(PETS, places).map(resize, num_parallel_calls=AUTOTUNE)


def pets(places):
    return _looped(_resized_pets(places).shuffle(1000).batch(64))


def cache(places):
    cached = _resized_pets(places).cache(str(places.scratch / "cache"))
    for _ in cached:  # This writes the file, so that the pass that is compared reads it too.
        pass
    return _looped(cached.shuffle(1000).batch(64))


def digits(places):
    def scale(image, label):
        return tf.cast(image, tf.float32) / 255, label

    dataset = _load("mnist:3.0.1", places, as_supervised=True)
    return _looped(dataset.map(scale, num_parallel_calls=AUTOTUNE).shuffle(10_000).batch(128))


def taxi(places):
    features = {
        f"{name}_xf": tf.io.FixedLenFeature([], tf.float32 if name in TAXI_FLOATS else tf.int64)
        for name in TAXI_FLOATS + TAXI_INTEGERS
    }

    def parse(records):
        return tf.io.parse_example(records, features)

    records = tf.data.TFRecordDataset(str(places.inputs / "taxi.tfrecord"))
    return _looped(records.shuffle(10_000).batch(1024).map(parse, num_parallel_calls=AUTOTUNE))


def sentences(places):
    features = {"ids": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True)}

    def parse(record):
        return tf.io.parse_single_example(record, features)["ids"]

    def length(ids):
        return tf.shape(ids)[0]

    records = tf.data.TFRecordDataset(str(places.inputs / "sentences.tfrecord"))
    shuffled = records.map(parse, num_parallel_calls=AUTOTUNE).shuffle(10_000)
    return _looped(shuffled.bucket_by_sequence_length(length, [10, 20, 30, 40], [64] * 5))


def arrays(places):
    rows = np.load(places.inputs / "rows.npy")
    return _looped(tf.data.Dataset.from_tensor_slices(rows).shuffle(len(rows)).batch(128))


def ptb(places, batch_size=20, num_steps=35):
    words = np.load(places.inputs / "words.npy")
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        ids = tf.convert_to_tensor(words, dtype=tf.int32)
        row_length = tf.size(ids) // batch_size
        rows = tf.reshape(ids[: batch_size * row_length], [batch_size, row_length])
        epoch_size = (row_length - 1) // num_steps
        with tf.control_dependencies([v1.assert_positive(epoch_size)]):
            epoch_size = tf.identity(epoch_size)
        step = v1.train.range_input_producer(epoch_size, shuffle=False).dequeue()
        x, y = (
            tf.strided_slice(
                rows, [0, step * num_steps + shift], [batch_size, (step + 1) * num_steps + shift]
            )
            for shift in (0, 1)
        )
        session = v1.Session()
        v1.train.start_queue_runners(session)
    steps = range(session.run(epoch_size))
    return Work(lambda: (session.run([x, y]) for _ in steps), ordered=True, counts_batches=True)


def run(places):
    v1 = tf.compat.v1
    with tf.Graph().as_default():
        a, b = (v1.placeholder(tf.float32, [None]) for _ in range(2))
        total = a + b
        session = v1.Session()
    pairs = [tuple(pair) for pair in np.random.default_rng(0).random((1000, 2, 8), np.float32)]

    def epoch():
        return (session.run(total, {a: left, b: right}) for left, right in pairs)

    return Work(epoch, ordered=True, counts_batches=True)


def build(places):
    """It yields nothing: what counts is the dataset that it leaves in the scratch folder."""
    tfds = import_tfds()
    images, labels = (np.load(places.inputs / f"{name}.npy") for name in ("images", "labels"))

    class Digits(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "image": tfds.features.Image(shape=(28, 28, 1)),
                "label": tfds.features.ClassLabel(num_classes=10),
            }
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features)
            )

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            for key, (image, label) in enumerate(zip(images, labels)):
                yield key, {"image": image, "label": label}

    def epoch():
        config = tfds.download.DownloadConfig(try_download_gcs=False)
        Digits(data_dir=places.scratch).download_and_prepare(download_config=config)
        return ()

    return Work(epoch, lambda: shutil.rmtree(places.scratch / "digits", ignore_errors=True))


def _cold(places, pattern, batch_size, shuffled):
    """Raw records of files that are dropped from the page cache before each pass."""
    paths = sorted(map(str, places.inputs.glob(pattern)))

    def evict():
        for path in paths:
            with open(path) as file:
                os.fsync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    records = tf.data.TFRecordDataset(paths)
    if shuffled:
        records = records.shuffle(sum(len(batch) for batch in records.batch(batch_size)))
    return _looped(records.batch(batch_size), reset=evict, ordered=not shuffled)


_PHOTOS = {"pattern": "prepared/oxford_iiit_pet/*/*.tfrecord-*[0-9]", "batch_size": 64}
_TRIPS = {"pattern": "taxi.tfrecord", "batch_size": 1024}
cold_pets = functools.partial(_cold, **_PHOTOS, shuffled=False)
cold_pets_shuffled = functools.partial(_cold, **_PHOTOS, shuffled=True)
cold_taxi = functools.partial(_cold, **_TRIPS, shuffled=False)
cold_taxi_shuffled = functools.partial(_cold, **_TRIPS, shuffled=True)
