"""`tf`, `tf1` and `tfds` give no name that the libraries for which they stand lack."""

import functools

import tensorflow as tf
import tensorflow_datasets as tfds

from feedline.compat.namespaces import walk


def lacking(library, root):
    """The dotted names below `root` that Feedline has and `library` does not."""
    paths = {f"{path}.{name}".partition(".")[2] for path, names in walk(root) for name in names}
    return {path for path in paths if not has(library, path)}


def has(library, path):
    try:
        functools.reduce(getattr, path.split("."), library)
    except AttributeError:
        return False
    return True


def test_tf_has_only_the_names_of_tensorflow_2():
    assert lacking(tf, "tf") == set()


def test_tf1_has_only_the_names_of_either_version():
    assert {path for path in lacking(tf.compat.v1, "tf1") if not has(tf, path)} == set()


def test_tfds_adds_only_what_it_keeps_in_deeper_modules():
    assert lacking(tfds, "tfds") <= {
        "download.ExtractError",
        "download.NonMatchingChecksumError",
        "features.BBoxFormat",
    }
