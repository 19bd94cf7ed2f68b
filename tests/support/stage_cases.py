"""One case for every stage, written so that real tf.data runs those that it has.

A case takes `tf`, a dataset of int64 scalars, and two small numbers above 0.
"""

import os
import tempfile

import numpy as np
from hypothesis import strategies as st


def _sequences(tf, ds):
    return ds.map(lambda x: tf.range(x % 5) + x)


def _run_of(tf, x, length):
    return tf.data.Dataset.range(x, x + length)


def _shifted(ds):
    return ds.map(lambda x: x + 100)


def _python_if(x):
    if x % 2 == 0:
        return x * 3
    return x + 1


# These give what tf.data gives.
DETERMINISTIC = {
    "map": lambda tf, ds, a, b: ds.map(lambda x: {"x": x * a, "pair": (x, tf.stack([x, x + b]))}),
    "map in parallel": lambda tf, ds, a, b: ds.map(lambda x: x + a, num_parallel_calls=-1),
    "map with if": lambda tf, ds, a, b: ds.map(_python_if),
    "map that reads a dataset": lambda tf, ds, a, b: ds.map(
        lambda x: _run_of(tf, x, a).batch(a).get_single_element()
    ),
    "filter": lambda tf, ds, a, b: ds.filter(lambda x: x % (a + 1) != b % (a + 1)),
    "take_while": lambda tf, ds, a, b: ds.take_while(lambda x: x % 23 != a * b),
    "take": lambda tf, ds, a, b: ds.take(a * b - 2),
    "skip": lambda tf, ds, a, b: ds.skip(a * b - 2),
    "shard": lambda tf, ds, a, b: ds.shard(a, b % a),
    "repeat": lambda tf, ds, a, b: ds.repeat(a - 1),
    "repeat for ever": lambda tf, ds, a, b: ds.repeat().take(7 * a),
    "concatenate": lambda tf, ds, a, b: ds.take(a).concatenate(_shifted(ds)),
    "zip": lambda tf, ds, a, b: tf.data.Dataset.zip({"b": ds, "a": (ds.skip(a), _shifted(ds))}),
    "enumerate": lambda tf, ds, a, b: ds.enumerate(a),
    "cache": lambda tf, ds, a, b: ds.cache(),
    "cache in a file": lambda tf, ds, a, b: ds.cache(os.path.join(tempfile.mkdtemp(dir="."), "c")),
    "prefetch": lambda tf, ds, a, b: ds.prefetch(a),
    "with_options": lambda tf, ds, a, b: ds.with_options(tf.data.Options()),
    "apply": lambda tf, ds, a, b: ds.apply(tf.data.experimental.map_and_batch(lambda x: -x, a)),
    "batch": lambda tf, ds, a, b: ds.batch(a, drop_remainder=b % 2 == 0),
    "padded_batch": lambda tf, ds, a, b: _sequences(tf, ds).padded_batch(
        a, [None if b % 2 else 6], np.int64(-1), drop_remainder=b > 2
    ),
    "ragged_batch": lambda tf, ds, a, b: _sequences(tf, ds).ragged_batch(a, b % 2 == 0),
    "unbatch": lambda tf, ds, a, b: _sequences(tf, ds).unbatch(),
    "unbatch of batches": lambda tf, ds, a, b: ds.batch(a, b % 2 == 0).unbatch(),
    "rebatch": lambda tf, ds, a, b: ds.batch(3).rebatch([a, b] if a != b else a),
    "window": lambda tf, ds, a, b: ds.window(a, b, 1 + a % 2, a > 2).flat_map(lambda w: w.batch(9)),
    "flat_map": lambda tf, ds, a, b: ds.flat_map(lambda x: _run_of(tf, x, x % (a + 1))),
    "interleave": lambda tf, ds, a, b: ds.take(9).interleave(
        lambda x: _run_of(tf, 10 * x, 3 * x % 11), a, b
    ),
    "streams inside interleave": lambda tf, ds, a, b: ds.take(5).interleave(
        lambda x: _run_of(tf, 10 * x, 9).filter(lambda y: y % 3 > 0).repeat(2).batch(2), a, b
    ),
    "scan": lambda tf, ds, a, b: ds.scan(np.int64(a), lambda total, x: (total + x, total - x)),
    "unique": lambda tf, ds, a, b: ds.map(lambda x: x % (a + 5)).unique(),
    "group_by_window": lambda tf, ds, a, b: ds.group_by_window(
        lambda x: x % a, lambda key, window: window.batch(b).map(lambda x: x + key), b
    ),
    "bucket_by_sequence_length": lambda tf, ds, a, b: _sequences(tf, ds).bucket_by_sequence_length(
        lambda x: tf.shape(x)[0], [2, 5], [a, b, 2], pad_to_bucket_boundary=a > 2
    ),
    "choose_from_datasets": lambda tf, ds, a, b: tf.data.Dataset.choose_from_datasets(
        [ds.take(3 * a), _shifted(ds)],
        tf.data.Dataset.range(40).map(lambda x: x // b % 2),
        stop_on_empty_dataset=a > 2,
    ),
    "ignore_errors": lambda tf, ds, a, b: ds.map(lambda x: 60 // (x % (a + 1))).ignore_errors(),
}

OWN = {
    "shuffle": lambda tf, ds, a, b: ds.shuffle(a * b, seed=a),
    "shuffle all": lambda tf, ds, a, b: ds.shuffle(seed=a, reshuffle_each_iteration=b > 1),
    "sample_from_datasets": lambda tf, ds, a, b: tf.data.Dataset.sample_from_datasets(
        [ds, _shifted(ds.take(b))], [a, b], seed=a, stop_on_empty_dataset=a > 3
    ),
    "rejection_resample": lambda tf, ds, a, b: ds.rejection_resample(
        lambda x: x % 2, [a, b], [1, 1] if a % 2 else None, seed=a
    ).map(lambda label, x: x),
    "shuffle inside flat_map": lambda tf, ds, a, b: ds.take(8).flat_map(
        lambda x: _run_of(tf, x, 4).shuffle(a, seed=b)
    ),
    "map with a draw": lambda tf, ds, a, b: ds.map(
        lambda x: x + tf.random.uniform([], 0, 50, tf.int64, seed=a)
    ),
    "random": lambda tf, ds, a, b: tf.data.Dataset.zip(ds, tf.data.Dataset.random(a, b > 2)),
    "map as Python": lambda tf, ds, a, b: ds.map(
        lambda x: np.int64(int(x) * a), -1 if b > 2 else None
    ),
    "numpy_map": lambda tf, ds, a, b: ds.numpy_map(lambda x: np.arange(x % 3) + a, b),
    "random_map": lambda tf, ds, a, b: ds.random_map(lambda x, rng: x + rng.integers(50), seed=a),
    "pad_remainder": lambda tf, ds, a, b: ds.batch(a, pad_remainder=True),
    "distribute": lambda tf, ds, a, b: ds.batch(a + 2, pad_remainder=b > 2).distribute(
        a, b % a, uneven=True
    ),
    "batch_by_tokens": lambda tf, ds, a, b: _sequences(tf, ds).batch_by_tokens(3 + a * b),
    "pack": lambda tf, ds, a, b: _sequences(tf, ds).pack(a + 1, split=b == 2, truncate=b == 3),
    "pack in windows": lambda tf, ds, a, b: _sequences(tf, ds).pack(
        a + 1, window=2 * b, truncate=b == 3
    ),
    "from_parts": lambda tf, ds, a, b: tf.data.Dataset.from_parts(
        lambda index, count: ds.concatenate(tf.data.Dataset.range(index + 1)).repeat(), a
    ).take(9 * b),
}

STAGES = DETERMINISTIC | OWN


def as_scalars(tf, ds):
    """Folds each element into one number, so that any stage can follow any other."""

    def fold(*element):
        total = tf.constant(0, tf.int64)
        for leaf in tf.nest.flatten(element):
            values = tf.reshape(tf.cast(getattr(leaf, "flat_values", leaf), tf.int64), [-1])
            weights = tf.range(tf.size(values, out_type=tf.int64)) + 1
            total = total * 3 + tf.reduce_sum(values * weights)
        return total % 1000

    return ds.map(fold)


def build(tf, source, recipe):
    ds = source
    for number, (name, a, b) in enumerate(recipe):
        ds = STAGES[name](tf, as_scalars(tf, ds) if number else ds, a, b)
    return ds


def recipes(stage, among):
    """Short pipelines that hold `stage`."""
    small = st.integers(1, 4)
    others = st.lists(st.tuples(st.sampled_from(sorted(among)), small, small), max_size=1)
    parts = st.tuples(others, st.tuples(st.just(stage), small, small), others)
    recipe = parts.map(lambda drawn: [*drawn[0], drawn[1], *drawn[2]])
    return recipe.filter(_is_allowed)


def _is_allowed(recipe):
    names = [name for name, *_ in recipe]
    distributed = names[names.index("distribute") + 1 :] if "distribute" in names else []
    return not {"distribute", "ignore_errors"} & set(distributed)


def as_lists(element):
    """An element of Feedline's or TensorFlow's as plain Python."""
    if isinstance(element, dict):
        return {key: as_lists(value) for key, value in element.items()}
    if isinstance(element, tuple):
        return tuple(map(as_lists, element))
    return element.to_list() if hasattr(element, "to_list") else np.asarray(element).tolist()
