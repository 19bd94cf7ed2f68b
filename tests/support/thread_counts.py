"""Pipelines on a chosen number of threads, whatever the machine has."""

from feedline.compat import tf


def on_threads(ds, threads):
    options = tf.data.Options()
    options.threading.private_threadpool_size = threads
    return ds.with_options(options)
