"""One source text gives the same batches under Feedline and under TensorFlow."""

import subprocess
import sys

import pytest
import tensorflow
from input_functions import FUNCTIONS, write_files
from text_calls import plain

from feedline.compat import tf


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_files(folder)
    return folder


@pytest.mark.parametrize("function", FUNCTIONS)
def test_batches_and_specs(function, folder):
    ours, theirs = function(tf, folder), function(tensorflow, folder)
    batches = plain(list(theirs))
    assert len(batches) > 2
    assert plain(list(ours)) == batches
    assert str(tf.nest.flatten(ours.element_spec)) == str(tf.nest.flatten(theirs.element_spec))


USE = """
example = {0}.train.Example(features={{"feature": {{"n": {{"int64_list": {{"value": [7]}}}}}}}})
records = {0}.data.Dataset.from_tensors(example.SerializeToString())
print(int(records.map({0}.strings.length).get_single_element()), {0}.Graph().as_graph_def().node)
"""
IMPORTS = {"real": "import tensorflow as real", "tf": "from feedline.compat import tf, tf1, tfds"}


@pytest.mark.parametrize("order", [("real", "tf"), ("tf", "real")], ids="-".join)
def test_feedline_and_tensorflow_share_a_process(order):
    script = "".join(IMPORTS[name] + USE.format(name) for name in order) + USE.format(order[0])
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "14 []\n" * 3, done.stderr
