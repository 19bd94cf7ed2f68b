import json
import pathlib
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import resume_cases
from resume_cases import restored, take
from thread_counts import on_threads

from feedline.compat import tf
from feedline.pipeline import Dataset, TFRecordDataset
from feedline.pipeline.sources.tfrecord import RecordReader

STORED = pathlib.Path(__file__).parents[1] / "stored"


def state_after(ds, count):
    iterator = ds.as_numpy_iterator()
    for _ in range(count):
        next(iterator)
    return iterator.state_dict(), iterator


def write_records(path, count):
    path.parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(path) as writer:
        for number in range(count):
            writer.write(b"%d" % number)
    return path


UNSEEDED = """
import json, sys
from feedline.compat import tf
ds = tf.data.Dataset.range(40).shuffle(9).map(lambda x: x + tf.random.uniform([], 0, 99, tf.int64))
ds = ds.filter(lambda x: x % 5 > 0).flat_map(lambda x: tf.data.Dataset.range(x, x + 3).shuffle(3))
ds = ds.random_map(lambda x, rng: x + rng.integers(99))
iterator = iter(ds)
if sys.argv[1:]:
    iterator.load_state_dict(json.loads(sys.argv[1]))
else:
    [next(iterator) for _ in range(20)]
print(json.dumps([iterator.state_dict(), [int(x) for loop in (iterator, ds, ds) for x in loop]]))
"""


def test_an_unseeded_stream_continues_in_a_new_process_and_so_do_later_epochs():
    def run(*arguments):
        return json.loads(subprocess.check_output([sys.executable, "-c", UNSEEDED, *arguments]))

    state, rest = run()
    assert run(json.dumps(state)) == [state, rest]


def test_restoring_an_indexed_pipeline_reads_only_the_next_batch(tmp_path):
    def pipeline(path):
        ds = TFRecordDataset(write_records(path, 500)).shuffle(100, seed=0)
        return ds.repeat().shuffle(1000).skip(10**12).batch(8).take(4)

    def records_read():  # A thread of an iterator that has ended may still finish its read.
        calls = (call.args for call in read.call_args_list)
        return sum(len(args[1]) for args in calls if args[0].paths == (str(copy),))

    copy = tmp_path / "copy" / "records"
    state, original = state_after(pipeline(tmp_path / "records"), 3)
    (expected,) = original
    assert len(json.dumps(state)) < 1000
    with mock.patch.object(
        RecordReader, "read_chunk", autospec=True, side_effect=RecordReader.read_chunk
    ) as read:
        iterator = restored(pipeline(copy).with_options(tf.data.Options()), state)
        assert records_read() == 0
        batch = next(iterator)
        iterator.close()
    assert batch.tolist() == expected.tolist()
    assert records_read() == 8


def test_a_long_pipeline_has_a_small_state_that_still_tells_its_stages():
    def pipeline(last):
        ds = Dataset.range(1000)
        for number in range(12):
            ds = ds.shuffle(10 + number).batch(2).unbatch()
        return ds.take(last)

    state, _ = state_after(pipeline(5), 1)
    assert len(json.dumps(state)) < 1000
    with pytest.raises(ValueError, match="more stages"):
        restored(pipeline(6), state)


@pytest.mark.parametrize(
    "stages",
    [
        lambda ds: ds.filter(lambda x: x % 3 > 0).repeat().shuffle(50, seed=0),
        lambda ds: ds.repeat().flat_map(lambda x: Dataset.range(x % 3)),
        lambda ds: ds.repeat().map(lambda x: tf.range(x % 5)).pack(6).map(lambda x, *_: x[0]),
    ],
)
def test_a_stream_replays_from_a_safe_point_and_not_from_its_start(stages):
    calls = []

    def pipeline():
        spec = tf.TensorSpec([], tf.int64)
        ds = Dataset.range(5000).numpy_map(lambda x: calls.append(x) or x, 2, output_signature=spec)
        return stages(ds)

    state, original = state_after(pipeline(), 9000)
    expected = [next(original) for _ in range(5)]
    original.close()
    calls.clear()
    with restored(on_threads(pipeline(), 1), state) as iterator:
        assert [next(iterator) for _ in range(5)] == expected
    assert len(calls) < 6000


def test_functions_folders_parallelism_and_prefetch_may_change(tmp_path):
    first = TFRecordDataset(write_records(tmp_path / "a" / "records", 20)).shuffle(seed=1)
    second = TFRecordDataset(write_records(tmp_path / "b" / "records", 20)).shuffle(seed=1)
    state, original = state_after(first.batch(3), 2)
    changed = on_threads(second.map(lambda x: x, -1).batch(3).prefetch(2), 1)
    assert np.array_equal(next(restored(changed, state)), next(original))


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (lambda: Dataset.range(21).shuffle(5, 0).batch(2), r"stop=20.*stop=21"),
        (lambda: Dataset.range(20).shuffle(5, 1).batch(2), r"seed=0.*seed=1"),
        (lambda: Dataset.range(20).shuffle(5, 0).batch(4), r"batch_size=2.*batch_size=4"),
        (lambda: Dataset.range(20).shuffle(5, 0), r"batch.*no further stage"),
        (lambda: Dataset.from_tensor_slices(np.zeros((20, 3))), r"20 elements of \(3,\)"),
    ],
)
def test_a_state_of_another_pipeline_says_what_differs(other, said):
    state, _ = state_after(Dataset.range(20).shuffle(5, 0).batch(2), 1)
    with pytest.raises(ValueError, match=said):
        restored(other(), state)


def test_a_state_of_other_files_says_so(tmp_path):
    state, _ = state_after(TFRecordDataset(write_records(tmp_path / "a" / "x", 5)), 1)
    with pytest.raises(ValueError, match=r"x, 85 bytes.*x, 102 bytes"):
        restored(TFRecordDataset(write_records(tmp_path / "b" / "x", 6)), state)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda state: {**state, "position": 7}, "damaged.*checksum"),
        (lambda state: {**state, "seeds": None}, "damaged.*checksum"),
        (lambda state: {k: v for k, v in state.items() if k != "epoch"}, "damaged: it lacks epoch"),
        (lambda state: {**state, "version": 99}, "version 99.*Upgrade"),
        (json.dumps, "is a dict, not a str"),
    ],
)
def test_a_damaged_state_is_refused_and_changes_nothing(damage, said):
    state, iterator = state_after(Dataset.range(20), 3)
    with pytest.raises((TypeError, ValueError), match=said):
        iterator.load_state_dict(damage(state))
    assert next(iterator) == 3


def stored_pipeline():
    ds = Dataset.range(3000).shuffle(100).filter(lambda x: x % 3 > 0).repeat()
    return ds.map(lambda x: x * 100 + tf.random.uniform([], 0, 100, tf.int64)).batch(4)


def test_a_state_of_format_1_continues_as_it_did():
    stored = json.loads((STORED / "iterator-state-1.json").read_text())
    assert next(restored(stored_pipeline(), stored["state"])).tolist() == stored["next"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    resume_cases.write_files(folder := tmp_path_factory.mktemp("files"))
    return folder


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        pytest.param(name, stored, id=f"{path.stem}: {name}")
        for path in sorted(STORED.glob("iterator-states-*.json"))
        for name, stored in json.loads(path.read_text()).items()
    ],
)
def test_a_stored_state_continues_exactly_and_so_do_those_saved_after_it(name, stored, folder):
    def resumed(state):
        return restored(resume_cases.CASES[name][0](folder), state)

    expected = stored["next"]
    with resumed(stored["state"]) as iterator:
        at_once = iterator.state_dict()
        assert take(iterator, 2) == expected[:2]
        later = iterator.state_dict()
        assert take(iterator, 4) == expected[2:]
    assert take(resumed(at_once), 6) == expected
    assert take(resumed(later), 4) == expected[2:]
