"""Short inner datasets are read together, and give what each gives in a run of its own."""

from unittest import mock

import numpy as np
import pytest
from stage_cases import as_lists

from feedline.compat import tf
from feedline.pipeline import Dataset
from feedline.pipeline.stages import interleave, short_datasets

INNER = {
    "range": lambda x: Dataset.range(x, x + x * 7 % 5),
    "slices": lambda x: Dataset.from_tensor_slices(tf.range(x % 4) + x),
    "strings": lambda x: Dataset.from_tensor_slices({"x": tf.strings.as_string([x, -x])}),
    "uneven rows": lambda x: Dataset.from_tensors(tf.range(x % 3)).repeat().take(x % 4),
    "batch": lambda x: Dataset.range(x, x + x % 7).skip(1).batch(2),
    "padded_batch": lambda x: Dataset.from_tensors(tf.range(x % 3)).repeat(3).padded_batch(2, 4),
    "zip": lambda x: Dataset.zip(Dataset.range(x % 6).shard(2, 1), Dataset.from_tensors(x)),
}
MIXED = {
    "some are long": lambda x: Dataset.range(x, x + x % 4 // 3 * short_datasets.LONGEST + 2),
    "some fail": lambda x: Dataset.range(6 // (x % 4)),
}


def steps(ds):
    """Each element, with the state after it."""
    iterator = ds.iterator(epoch=0)
    return [(as_lists(element), iterator.state_dict()) for element in iterator]


@pytest.mark.parametrize("name", INNER | MIXED)
@pytest.mark.parametrize(("cycle", "block"), [(1, 1), (3, 1), (3, 2)])
def test_elements_and_states_are_those_of_separate_runs(name, cycle, block):
    ds = Dataset.range(14).interleave((INNER | MIXED)[name], cycle, block)
    ds = ds.ignore_errors().shuffle(3, seed=1)
    with mock.patch.object(interleave, "short_ones", return_value={}):
        expected = steps(ds)
    assert len(expected) > 5
    assert steps(ds) == expected


@pytest.mark.parametrize("name", INNER)
def test_none_is_opened(name):
    with mock.patch.object(interleave.Interleave, "_opened", side_effect=AssertionError):
        assert list(Dataset.range(14).flat_map(INNER[name]))


def test_one_that_cannot_be_made_fails_as_its_element():
    def pairs(x):
        return Dataset.from_tensor_slices((tf.range(x), np.arange(2)))

    ds = Dataset.from_tensor_slices([2, 3, 2]).flat_map(pairs)
    with pytest.raises(ValueError, match="same number of rows") as caught:
        list(ds)
    assert "on element 1" in caught.value.__notes__[0]
    assert len(list(ds.ignore_errors())) == 4


FROM_FILES = {
    "lines": tf.data.TextLineDataset,
    "without a header": lambda path: tf.data.TextLineDataset(path).skip(1).batch(2),
    "csv": lambda path: tf.data.experimental.CsvDataset(path, [0, 0], header=True),
    "fixed": lambda path: tf.data.FixedLengthRecordDataset(path, 4),
    "tfrecord": lambda path: tf.data.TFRecordDataset(path + ".tfrecord"),
}


def write_files(folder, lengths):
    paths = [folder / str(number) for number in range(len(lengths))]
    for number, (path, length) in enumerate(zip(paths, lengths)):
        lines = [b"%d,%d\n" % (number % 10, row % 10) for row in range(length)]
        path.write_bytes(b"".join(lines))
        with tf.io.TFRecordWriter(f"{path}.tfrecord") as writer:
            for line in lines:
                writer.write(line)
    return list(map(str, paths))


@pytest.mark.parametrize("name", FROM_FILES)
@pytest.mark.parametrize(("cycle", "block"), [(1, 1), (3, 2)])
def test_small_files_give_what_separate_runs_do(tmp_path, name, cycle, block):
    paths = write_files(tmp_path, [3, 0, 5, short_datasets.LONGEST + 2, 1, 3, 4, 2, 3])
    (tmp_path / "2").write_bytes(b"%PDF-1.7\n")
    (tmp_path / "6").write_bytes(b"a,b\nc,d\n1,2")
    (tmp_path / "6.tfrecord").write_bytes((tmp_path / "6.tfrecord").read_bytes()[:-3])
    paths.insert(5, str(tmp_path / "missing"))
    ds = Dataset.from_tensor_slices(paths).interleave(FROM_FILES[name], cycle, block)
    ds = ds.ignore_errors().shuffle(3, seed=1)
    with mock.patch.object(interleave, "short_ones", return_value={}):
        expected = steps(ds)
    assert len(expected) > 50
    assert steps(ds) == expected
    iterator = ds.iterator()
    iterator.load_state_dict(expected[3][1])
    assert list(map(as_lists, iterator)) == [element for element, _ in expected[4:]]


@pytest.mark.parametrize("name", FROM_FILES)
def test_no_small_file_has_a_run(tmp_path, name):
    paths = Dataset.from_tensor_slices(write_files(tmp_path, [3, 2, 5] * 8))
    with mock.patch.object(interleave.Interleave, "_opened", side_effect=AssertionError):
        assert list(paths.flat_map(FROM_FILES[name]))


def test_an_error_in_a_small_file_names_it(tmp_path):
    paths = write_files(tmp_path, [3, 3, 3])
    (tmp_path / "1").write_bytes(b"a,b\n1,2\nc,d\n")
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"row 3 of {paths[1]}"):
        list(Dataset.from_tensor_slices(paths).flat_map(FROM_FILES["csv"]))
