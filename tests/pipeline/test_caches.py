import json
import os
import pathlib
import shutil
import subprocess
import sys

import numpy as np
import pytest

from feedline.compat import tf
from feedline.pipeline import Dataset
from feedline.pipeline.core.fingerprint import Fingerprint
from feedline.pipeline.stages import cache_file

STORED = pathlib.Path(__file__).parents[1] / "stored"


def listed(ds):
    return [x.tolist() for x in ds.as_numpy_iterator()]


def counting(calls, values=range(10)):
    spec = tf.TensorSpec([], tf.int64)
    ds = Dataset.from_tensor_slices(np.array(values))
    return ds.numpy_map(lambda x: calls.append(x) or x, output_signature=spec)


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize("before", [lambda ds: ds, lambda ds: ds.filter(lambda x: x >= 0)])
@pytest.mark.parametrize("after", [lambda ds: ds.batch(5), lambda ds: ds.shuffle().batch(2)])
def test_each_element_is_computed_once(in_file, before, after, tmp_path):
    calls = []
    ds = after(before(counting(calls)).cache(tmp_path / "c" if in_file else ""))
    for _ in range(3):
        assert sorted(np.ravel(listed(ds))) == list(range(10))
    assert sorted(calls) == list(range(10))


@pytest.mark.parametrize("in_file", [False, True])
def test_a_cache_pins_its_input_to_one_epoch_and_a_part_read_spoils_nothing(in_file, tmp_path):
    ds = (
        Dataset.range(20)
        .shuffle(20)
        .filter(lambda x: x >= 0)
        .cache(tmp_path / "c" if in_file else "")
    )
    assert listed(ds.take(3)) == (first := listed(ds))[:3]
    assert listed(ds) == first
    assert len(first) == 20


def test_a_file_cache_serves_another_pipeline_and_is_written_even_if_a_remainder_drops(tmp_path):
    first, second = [], []
    for calls in first, second:
        ds = counting(calls).cache(tmp_path / "c").shuffle(4, seed=0).batch(4, drop_remainder=True)
        assert len(listed(ds)) == 2
    assert (first, second) == (list(range(10)), [])


def test_a_changed_source_gives_new_data(tmp_path):
    for values in [1, 2], [1, 3], [1, 3, 4]:
        assert listed(counting([], values).cache(tmp_path / "c")) == values
    for text in "old\n", "new\n":
        (tmp_path / "lines").write_text(text)
        ds = tf.data.TextLineDataset(tmp_path / "lines").cache(tmp_path / "c")
        assert list(ds.as_numpy_iterator()) == [text.strip().encode()]


def test_a_run_that_dies_while_writing_leaves_a_cache_that_the_next_one_fills(tmp_path):
    script = (
        "import os; from feedline.pipeline import Dataset\n"
        "for x in Dataset.range(10).numpy_map(abs).cache('c'):\n"
        "    if x == 5: os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert (tmp_path / "c.feedline-cache.partial").exists()
    assert listed(Dataset.range(10).numpy_map(abs).cache(tmp_path / "c")) == list(range(10))
    assert not (tmp_path / "c.feedline-cache.partial").exists()


def test_two_runs_at_once_both_get_all_the_data(tmp_path):
    ds = counting([]).cache(tmp_path / "c")
    assert list(Dataset.zip(ds, ds).as_numpy_iterator()) == [(x, x) for x in range(10)]


def test_a_cut_cache_is_written_again_and_a_flipped_byte_says_what_to_do(tmp_path):
    path = tmp_path / "c.feedline-cache"
    listed(counting([]).cache(tmp_path / "c"))
    whole = path.read_bytes()
    for cut in range(0, len(whole), 8):
        path.write_bytes(whole[:cut])
        assert listed(counting([]).cache(tmp_path / "c")) == list(range(10))
    path.write_bytes(whole[:-55] + b"\xff" + whole[-54:])
    with pytest.raises(tf.errors.DataLossError, match="Delete it"):
        listed(counting([]).cache(tmp_path / "c"))


def stored_pipeline(name, offset):
    def example(x):
        text = tf.fill([x], "a\0")
        return {"id": x + offset, "half": tf.cast([x], tf.bfloat16), "text": text, "odd": x % 2 > 0}

    return Dataset.range(3).map(example).cache(name)


@pytest.mark.parametrize(("version", "first_id"), [(1, 0), (2, 100)])
def test_a_cache_of_format_2_opens_and_one_of_format_1_is_written_again(
    version, first_id, tmp_path, monkeypatch
):
    path = shutil.copy(STORED / f"cache-{version}.feedline-cache", tmp_path / "c.feedline-cache")
    header = json.loads(next(tf.data.TFRecordDataset(path).as_numpy_iterator()))
    # A fingerprint follows the release, so this one is made to match. The files' ids start at 100.
    monkeypatch.setattr(Fingerprint, "complete", lambda *_: (header["fingerprint"], []))
    examples = list(stored_pipeline(tmp_path / "c", offset=0).as_numpy_iterator())
    assert [{key: value.tolist() for key, value in each.items()} for each in examples] == [
        {"id": first_id + x, "half": [x], "text": [b"a\0"] * x, "odd": x == 1} for x in range(3)
    ]
    assert b'"version": 2' in path.read_bytes()


def test_a_newer_cache_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cache_file, "VERSION", 3)
        listed(counting([]).cache(tmp_path / "c"))
    with pytest.raises(tf.errors.UnimplementedError, match=r"version 3.*Upgrade"):
        listed(counting([]).cache(tmp_path / "c"))


def test_a_generators_arguments_and_listed_files_count_as_the_source(tmp_path):
    for count in 2, 4:
        ds = Dataset.from_generator(range, tf.int64, args=[count]).cache(tmp_path / "c")
        assert listed(ds) == list(range(count))
    for text in b"old", b"newer":
        (tmp_path / "a.txt").write_bytes(text)
        ds = Dataset.list_files(str(tmp_path / "*.txt")).map(tf.io.read_file).cache(tmp_path / "c")
        assert list(ds.as_numpy_iterator()) == [text]


@pytest.mark.parametrize("cached_when_saved", [False, True])
def test_a_state_holds_whether_the_cache_of_an_unseeded_order_comes_or_goes(
    cached_when_saved, tmp_path
):
    def pipeline():
        return Dataset.range(20).shuffle(20).cache(tmp_path / "c")

    if cached_when_saved:
        listed(pipeline())
    with pipeline().as_numpy_iterator() as iterator:
        taken = [next(iterator) for _ in range(10)]
    (tmp_path / "c.feedline-cache").unlink(missing_ok=True)
    listed(pipeline())
    resumed = pipeline().as_numpy_iterator()
    resumed.load_state_dict(iterator.state_dict())
    assert sorted([*taken, *resumed]) == list(range(20))


@pytest.mark.parametrize("in_file", [False, True])
def test_a_cache_fills_although_its_consumer_stops_at_the_last_element(in_file, tmp_path):
    calls = []
    ds = counting(calls) if in_file else counting(calls).filter(lambda x: x >= 0)
    ds = Dataset.zip(Dataset.range(10), ds.cache(tmp_path / "c" if in_file else ""))
    assert (len(list(ds)), len(list(ds)), len(calls)) == (10, 10, 10)


def test_a_memory_cache_takes_room_as_it_fills():
    assert listed(Dataset.range(10**12).cache().take(2)) == [0, 1]


def test_a_deleted_cache_is_written_again_in_the_next_epoch(tmp_path):
    ds = counting([]).cache(tmp_path / "c")
    for _ in range(2):
        assert listed(ds) == list(range(10))
        (tmp_path / "c.feedline-cache").unlink()


_FORKING = """
import gc, os, sys, filelock
from feedline.compat import tf
{start}
if not os.fork():
    del writing
    gc.collect()
    sys.exit()
os.wait()
{finish}
"""
_WRITERS = {
    "cache": (
        "writing = iter(tf.data.Dataset.range(9).numpy_map(abs).cache('c')); next(writing)",
        "try: filelock.FileLock('c.feedline-cache.lock').acquire(0); sys.exit('unlocked')\n"
        "except filelock.Timeout: list(writing)\n"
        "assert len(tf.data.TFRecordDataset('c.feedline-cache')) == 1 + 9 + 1",
    ),
    **{
        f"records {kind}": (
            f"writing = tf.io.TFRecordWriter('r', {kind!r}); writing.write(b'a')",
            "writing.write(b'b'); writing.close()\n"
            f"assert [x.numpy() for x in tf.data.TFRecordDataset('r', {kind!r})] == [b'a', b'b']",
        )
        for kind in ("", "GZIP")
    },
    "shard": (
        "from feedline.pipeline.tfrecord.writer import ShardWriter\n"
        "def write():\n with ShardWriter('r') as shard: yield shard.write_all([b'a'])\n"
        "writing = write(); next(writing)",
        "list(writing); assert len(list(tf.data.TFRecordDataset('r'))) == 1",
    ),
}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks.")
@pytest.mark.parametrize("writer", _WRITERS)
def test_a_forked_child_leaves_alone_what_its_parent_is_writing(writer, tmp_path):
    start, finish = _WRITERS[writer]
    script = _FORKING.format(start=start, finish=finish)
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (ended.returncode, b"Traceback" in ended.stderr) == (0, False), ended.stderr.decode()
