"""`tf`, `tf1` and `tfds` give no name that the libraries for which they stand lack."""

import functools

import pytest
import tensorflow as tf
import tensorflow_datasets as tfds

from feedline.compat.namespaces import resolve, walk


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


@pytest.mark.parametrize(
    "name", ["mnist", "glue/mrpc:2.*.*", "a_b/c/x=1,y=2.5,z=true", "MyData:1.0.0"]
)
def test_a_builders_name_is_parsed_alike(name):
    ours, theirs = (x.core.naming.parse_builder_name_kwargs(name) for x in (resolve("tfds"), tfds))
    assert ours == (str(theirs[0]), theirs[1])
