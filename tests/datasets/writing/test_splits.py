import hashlib
import io
import os
import subprocess
import sys
import threading
import time
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feedline.datasets.download import DownloadConfig
from feedline.datasets.writing import encoding, sorting, splits
from feedline.datasets.writing.ordering import place, shard_lengths
from feedline.datasets.writing.sorting import DuplicatedKeysError
from feedline.pipeline.sources.tfrecord import RecordReader

MIB = 1 << 20


def write(folder, examples, serialize=bytes, split="train", disable_shuffling=False, **config):
    return splits.write_splits(
        lambda: {split: examples},
        serialize,
        folder=str(folder),
        dataset_name="demo",
        config=DownloadConfig(**config),
        disable_shuffling=disable_shuffling,
    )[split]


def stored(folder, examples, *arguments, **options):
    written = write(folder, examples, *arguments, **options)
    reader = RecordReader(sorted(folder.glob("*-of-?????")), written.shard_lengths)
    records, errors = reader.read(np.arange(sum(written.shard_lengths)))
    assert not errors
    assert written.num_bytes == sum(map(len, records))
    return list(records)


@pytest.mark.parametrize(("split", "order"), [("train", b"40312"), ("test", b"14320")])
def test_the_order_is_that_of_tfds(tmp_path, split, order):
    examples = [(key, b"%d" % key) for key in range(5)]
    assert b"".join(stored(tmp_path, examples, split=split)) == order


def test_keys_hash_as_in_tfds():
    def digest(key):
        return place("train", key, shuffled=True).hex()

    assert digest("Abyssinian_1.jpg") == "08e93d40eba1905c4355ae191f3cb412"
    assert digest(1) == digest("1") == digest(b"1") == "bc4e69093cdfd6aa4aaacd2f8ed0e730"
    assert digest("a\\b") == digest("a/b") != digest(b"a\\b")


@pytest.mark.parametrize(
    ("examples", "size", "shards"),
    [
        (100, 127 * MIB, 1),
        (100, 128 * MIB, 2),
        (100, 255 * MIB, 2),
        (100, 512 * MIB, 8),
        (3, 512 * MIB, 2),
        (3680, 388_545_440, 4),
        (10**6, 100 << 30, 1024),
        (10**6, 2049 << 30, 3072),
        (0, 0, 1),
    ],
)
def test_shard_counts(examples, size, shards):
    assert len(shard_lengths(examples, size, DownloadConfig())) == shards


@pytest.mark.parametrize("lengths", [[2, 3], [2, 3, 3, 2], [917, 917, 918, 917]])
def test_shard_boundaries_round_halves_to_even(lengths):
    assert shard_lengths(sum(lengths), 0, DownloadConfig(num_shards=len(lengths))) == lengths


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 40), st.binary(max_size=400))),
    st.integers(0, 4000),
    st.booleans(),
)
def test_any_memory_gives_the_first_of_each_key_in_order(tmp_path_factory, pairs, memory, by_key):
    first = dict(reversed(pairs))
    order = None if by_key else lambda key: hashlib.md5(b"train%d" % key).digest()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorting, "MEMORY_BYTES", memory)
        patch.setattr(sorting, "_SMALL_PAYLOAD", 2)
        patch.setattr(sorting, "_FIRST_BLOCK_ENTRIES", 4)
        records = stored(
            tmp_path_factory.mktemp("sorted"),
            pairs,
            disable_shuffling=by_key,
            ignore_duplicates=True,
            num_shards=len(first) // 7 + 1,
        )
    assert records == [first[key] for key in sorted(first, key=order)]


def test_memory_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(sorting, "MEMORY_BYTES", MIB)
    monkeypatch.setattr("feedline.datasets.writing.shards._PARTS_AHEAD", 0)
    monkeypatch.setattr(splits, "usable_cores", lambda: 1)
    write(tmp_path, [(0, 1)])  # Imports.
    tracemalloc.start()
    try:
        assert write(tmp_path, ((key, MIB // 4) for key in range(200))).num_bytes == 50 * MIB
        assert tracemalloc.get_traced_memory()[1] < 5 * MIB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("memory", [0, MIB])
@pytest.mark.parametrize("keys", [[7, 7], [1, 7, 2, 3, "7"]])
def test_a_repeated_key_is_named(tmp_path, monkeypatch, memory, keys):
    monkeypatch.setattr(sorting, "MEMORY_BYTES", memory)
    with pytest.raises(DuplicatedKeysError, match=r"'train' have the key 7.*ignore_duplicates"):
        write(tmp_path, [(key, b"") for key in keys])


@pytest.mark.parametrize(
    ("examples", "options", "message"),
    [
        ([(np.int64(1), b"")], {}, "int64"),
        ([((1, 2), b"")], {}, "tuple"),
        ([{"a": 1, "b": 2}], {}, r"\(key, example\) pairs"),
        ([(1, b""), ("a", b"")], {"disable_shuffling": True}, "one type"),
        ([], {"split": "all"}, "cannot be named"),
        ([], {"split": "../up"}, "cannot be named"),
        ([(1, b"")], {"num_shards": 2}, "only 1"),
    ],
)
def test_mistakes_are_explained(tmp_path, examples, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        write(tmp_path, examples, **options)


def test_an_empty_split_and_a_capped_one(tmp_path):
    assert write(tmp_path, []) == ([0], 0)
    assert write(tmp_path, enumerate([b"ab"] * 9), max_examples_per_split=3) == ([3], 6)


@pytest.fixture
def with_workers(monkeypatch):
    """Runs `generate(number)` from 0 on, until a worker has encoded something and a while after."""
    monkeypatch.setattr(splits, "usable_cores", lambda: 3)
    monkeypatch.setattr(encoding, "PATIENCE", 0)
    sent = []
    send = encoding.Encoder._send
    monkeypatch.setattr(encoding.Encoder, "_send", lambda *a: (sent.append(1), send(*a)))
    threads = threading.active_count()

    def examples(generate):
        number = 0
        while len(sent) < 8 and number < 20_000:
            yield number, generate(number)
            number += 1

    yield examples
    assert threading.active_count() <= threads + 1  # tqdm's monitor


def in_worker(action):
    """A slow serializer that calls `action` on its result in any process but this one."""
    parent = os.getpid()

    def serialize(example):
        time.sleep(0.002)
        return bytes(example) if os.getpid() == parent else action(bytes(example))

    return serialize


def test_workers_encode_what_a_refilled_array_held_when_it_was_yielded(tmp_path, with_workers):
    array = np.zeros(2, np.int32)

    def refill(number):
        array[:] = number
        return array

    serialize = in_worker(lambda payload: print("noise") or payload + b"!")
    records = stored(tmp_path, with_workers(refill), serialize, disable_shuffling=True)
    assert [record[:8] for record in records] == [bytes(refill(n)) for n in range(len(records))]
    assert {len(record) for record in records} == {8, 9}


def test_workers_double_while_they_fall_behind(with_workers, monkeypatch):
    monkeypatch.setattr(encoding, "_FIRST_WORKERS", 1)
    counts = []

    def numbers():
        while 3 not in counts:
            counts.append(len(encoder._workers))
            yield (number := len(counts)), number, 1

    with encoding.Encoder(in_worker(bytes), workers=3) as encoder:
        places = [entry[0] for entry in encoder.encode("train", numbers())]
    assert sorted(set(counts)) == [0, 1, 2, 3]
    assert sorted(places) == list(range(1, len(counts) + 1))


def test_paths_files_and_iterators_are_read_before_the_generator_goes_on(tmp_path, with_workers):
    scratch = tmp_path / "scratch"

    def generate(number):
        scratch.write_bytes(text := b"%d" % number)
        kinds = [str(scratch), scratch, io.BytesIO(text), iter(text), *[text] * 4]
        return {"steps": [kinds[number % 8]]}

    def serialize(example):
        [value] = example["steps"]
        time.sleep(0.002)
        if isinstance(value, str | os.PathLike):
            with open(value, "rb") as file:
                return file.read()
        return value.read() if hasattr(value, "read") else bytes(value)

    records = stored(tmp_path, with_workers(generate), serialize, disable_shuffling=True)
    assert records == [b"%d" % number for number in range(len(records))]


def test_the_work_of_a_dead_worker_is_done_anyway(tmp_path, with_workers):
    def examples():
        for number in range(20_000):
            yield number, b"%d" % number
            if caught:
                return

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        records = stored(
            tmp_path, examples(), in_worker(lambda _: os._exit(3)), disable_shuffling=True
        )
    assert records == [b"%d" % number for number in range(len(records))]
    assert "status 3" in str(caught[0].message)


def test_a_serializer_that_cannot_be_pickled_runs_here(tmp_path, with_workers):
    lock = threading.Lock()
    with pytest.warns(UserWarning, match="without worker processes"):
        assert write(tmp_path, enumerate([b"a"] * 9), lambda x: lock and x).num_bytes == 9


def test_an_error_in_a_worker_keeps_its_type_and_names_the_key(tmp_path, with_workers):
    def examples():
        yield from with_workers(lambda number: b"fine")
        time.sleep(0.5)  # Lets the workers make room.
        yield from ((f"photo {number}", ["bad"]) for number in range(50))

    with pytest.raises(TypeError, match=r"key 'photo \d+' of split 'train': 'str' object"):
        write(tmp_path, examples(), in_worker(bytes))


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    (tmp_path / "script.py").write_text(
        """
import os, time
from feedline.datasets.writing import splits
print("ran")
splits.usable_cores = lambda: 2
parent = os.getpid()
def serialize(example):
    time.sleep(0.002)
    if os.getpid() != parent:
        open("shared", "w").close()
    return example
def examples():
    for key in range(20_000):
        if not os.path.exists("shared"):
            yield key, b""
splits.write_splits(lambda: {"train": examples()}, serialize, folder=".", dataset_name="demo")
"""
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    assert (done.stdout.strip(), done.stderr, done.returncode) == (b"ran", b"", 0)
    assert (tmp_path / "shared").exists()
