import logging
import traceback

import numpy as np
import pytest

from feedline.compat import tf
from feedline.pipeline import Dataset, TFRecordDataset

HERE = r"\(.*test_errors.py:\d+\)"
INT = tf.TensorSpec([], tf.int64)


def failing_at(position, error):
    def function(x):
        if x == position:
            raise error
        return x

    return function


def test_an_error_keeps_its_type_and_traceback_names_its_record_and_the_loop_goes_on(tmp_path):
    with tf.io.TFRecordWriter(tmp_path / "shard") as writer:
        for number in range(3000):
            writer.write(b"%d" % number)
    ds = (
        TFRecordDataset(tmp_path / "shard")
        .shuffle(seed=0)
        .numpy_map(failing_at(b"77", KeyError), -1)
    )
    iterator, count = iter(ds.prefetch(2)), 0
    with pytest.raises(KeyError) as caught:  # noqa: PT012
        for _ in iterator:
            count += 1
    assert caught.match(rf"numpy_map {HERE}, on element {count}: .*record 77")
    assert "raise error" in "".join(traceback.format_exception(caught.value))
    assert count + sum(1 for _ in iterator) == 2999


@pytest.mark.parametrize(
    ("raised", "seen"), [(IndexError, IndexError), (StopIteration, RuntimeError)]
)
@pytest.mark.parametrize(
    "stage",
    [
        lambda ds, f: ds.numpy_map(f),
        lambda ds, f: ds.map(lambda x: f(int(x)), -1).prefetch(1),
        lambda ds, f: ds.filter(lambda x: f(int(x)) >= 0),
        lambda ds, f: ds.flat_map(lambda x: Dataset.range(f(int(x)))),
        lambda ds, f: ds.scan(0, lambda state, x: (state, f(int(x)))),
        lambda ds, f: Dataset.from_generator(
            lambda: (f(x) for x in range(5)), output_signature=INT
        ),
    ],
)
def test_no_error_of_the_users_ends_an_epoch_silently(stage, raised, seen):
    with pytest.raises(seen):
        list(stage(Dataset.range(5), failing_at(3, raised)))


@pytest.mark.parametrize(
    "dropping",
    [
        lambda ds: ds.batch(8, drop_remainder=True),
        lambda ds: ds.map(lambda x: x).shuffle(3).batch(2).batch(8, drop_remainder=True),
        lambda ds: ds.skip(9),
        lambda ds: ds.shard(2, 0),
        lambda ds: ds.window(8, drop_remainder=True),
        lambda ds: ds.window(1, shift=4),
        lambda ds: ds.concatenate(Dataset.range(9)).skip(7),
        lambda ds: ds.shuffle(10, seed=0).shard(4, 0),
        lambda ds: ds.shuffle(10, seed=0).shard(4, 1),
    ],
)
def test_the_error_that_cut_a_stream_short_is_never_dropped_with_its_position(dropping):
    ds = Dataset.from_generator(
        lambda: map(failing_at(3, KeyError), range(99)), output_signature=INT
    )
    with pytest.raises(KeyError):
        list(dropping(ds))


@pytest.mark.parametrize(
    "source", [TFRecordDataset, tf.data.TextLineDataset, lambda path: TFRecordDataset(path, "GZIP")]
)
@pytest.mark.parametrize(
    "dropping",
    [
        lambda make: make("absent").batch(8, drop_remainder=True),
        lambda make: make("absent").skip(1).repeat(),
        lambda make: make("absent").shard(2, 1).take(5),
        lambda make: make("absent").window(3, drop_remainder=True),
        lambda make: Dataset.from_tensors("absent").flat_map(lambda path: make(path).skip(1)),
    ],
)
def test_a_missing_file_is_never_dropped_with_its_position(source, dropping):
    with pytest.raises(tf.errors.NotFoundError, match="absent"):
        next(iter(dropping(source)))


def test_a_functions_error_is_dropped_with_its_element():
    ds = Dataset.range(5).map(lambda x: 1 // (4 - x)).filter(lambda x: x >= 0)
    assert [len(list(part)) for part in (ds.skip(5), ds.shard(2, 1), ds.batch(2, True))] == [
        0,
        2,
        2,
    ]


def test_an_inner_dataset_that_cannot_be_read_fails_alone():
    ds = Dataset.range(1, 4).flat_map(
        lambda x: Dataset.from_tensor_slices((tf.range(x), tf.range(x + x % 2 - 1)))
    )
    with pytest.raises(
        ValueError, match=rf"(?s)same number of rows.*flat_map {HERE}, on element 1"
    ):
        list(ds)
    assert len(list(ds.ignore_errors())) == 4


def test_ignore_errors_counts_logs_and_can_be_capped(caplog):
    ds = Dataset.range(20).map(lambda x: 60 // (x % 5))
    with caplog.at_level(logging.WARNING):
        iterator = iter(ds.ignore_errors(log_warning=True))
        assert (len(list(iterator)), iterator.errors_ignored, len(caplog.records)) == (16, 4, 4)
    capped = iter(ds.ignore_errors(max_errors=2))
    assert len([next(capped) for _ in range(8)]) == 8
    with pytest.raises(tf.errors.ResourceExhaustedError, match="max_errors=2"):
        next(capped)
    assert list(capped) == []


def test_ignore_errors_ends_on_an_endless_input_of_errors():
    ds = Dataset.range(10).map(lambda x: x // 0).repeat().ignore_errors()
    with pytest.raises(tf.errors.ResourceExhaustedError, match="only errors"):
        next(iter(ds))


@pytest.mark.parametrize(
    ("ds", "said"),
    [
        (
            Dataset.range(4).numpy_map(lambda x: (x, x) if x == 2 else x),
            rf"(?s)shape \(2,\).*output_signature.*numpy_map {HERE}, on element 2",
        ),
        (
            Dataset.range(4).numpy_map(lambda x: {"b" if x else "a": x}),
            r"(?s)Expected the structure \{'a': \*\}, got \{'b': \*\}.*on element 1",
        ),
        (Dataset.range(4).numpy_map(lambda x: None), r"(?s)returned None.*filter.*element 0"),
        (Dataset.range(4).numpy_map(lambda x: 2**40 if x else np.int32(1)), "does not fit int32"),
        (
            Dataset.range(4).map(lambda x: {"ids": tf.range(x // 3)}).batch(2),
            rf"batch {HERE} cannot take element 3. Its \['ids'\] .* \(1,\).*padded_batch",
        ),
        (
            Dataset.range(4).map(tf.range).padded_batch(4, [2]),
            r"padded_batch .* element 3.*does not fit the padded shape \(2,\). Cut it",
        ),
        (
            Dataset.from_tensors(b"").map(
                lambda x: tf.io.parse_single_example(x, {"id": tf.io.FixedLenFeature([], tf.int64)})
            ),
            rf"(?s)'id'.*default_value.*map {HERE}, on element 0",
        ),
        (
            Dataset.from_generator(lambda: [[1]], output_signature=INT),
            rf"(?s)Got shape \(1,\).*output_signature.*from_generator {HERE}, at element 0",
        ),
        (Dataset.range(3).apply(tf.data.experimental.assert_cardinality(4)), "has only 3"),
    ],
)
def test_an_error_names_the_stage_the_element_and_the_way_out(ds, said):
    with pytest.raises((tf.errors.OpError, TypeError), match=said):
        list(ds)


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda ds: ds.map(lambda x: None), "returned None"),
        (lambda ds: ds.filter(lambda x: x), "filter must return a scalar bool"),
        (lambda ds: ds.flat_map(lambda x: x), "flat_map must return a Dataset"),
        (lambda ds: ds.scan(0, lambda state, x: (x, x)), "state like the initial one"),
        (lambda ds: ds.batch(0), "batch_size of batch must be at least 1"),
        (lambda ds: ds.take(0.5), "whole number"),
        (lambda ds: ds.batch(None), "whole number, but is None"),
        (lambda ds: Dataset.from_tensor_slices([{"x": [1]}]), "dict of columns"),
        (lambda ds: list(ds.numpy_map(lambda x: ([2**53 + 1] * int(x),))), "do not fit float64"),
        (lambda ds: ds.shard(2, 2), "below num_shards=2"),
        (lambda ds: ds.concatenate(Dataset.from_tensors("a")), "one structure and dtype"),
        (lambda ds: ds.pack(4), "pack needs sequences"),
        (lambda ds: ds.filter(lambda x: x > 0)[0], r"After filter .* no index"),
        (lambda ds: len(ds.filter(lambda x: x > 0)), "length is unknown after filter"),
        (lambda ds: len(ds.repeat()), "infinite"),
        (lambda ds: ds[3], "no element 3 in a dataset of 3"),
        (lambda ds: ds.get_single_element(), "has more"),
        (lambda ds: ds.state_dict(), r"iter\(ds\)"),
        (lambda ds: ds.map(lambda x: x.astype(float)), "numpy_map"),
        (lambda ds: ds.map(lambda x: {"id": x}).map(lambda x, y: x), "a dict as one.*'id'"),
        (lambda ds: list(ds.map(lambda x: [0] * (int(x) + 1))), r"return np\.array"),
        (lambda ds: ds.shufle(), "Did you mean 'shuffle'"),
        (lambda ds: ds.map(lambda x: {"id": x}).id, r"element_spec\['id'\].*example\['id'\]"),
        (
            lambda ds: Dataset.from_tensor_slices((np.ones(2), np.ones(3))),
            r"\[0\] has 2, \[1\] has 3",
        ),
        (lambda ds: Dataset.list_files("nothing-*"), r"No files match nothing-\*"),
        (lambda ds: setattr(tf.data.Options(), "determinstic", 1), "Did you mean 'deterministic'"),
    ],
)
def test_a_mistake_in_a_call_is_an_error_of_that_call(call, said):
    with pytest.raises(Exception, match=said):
        call(Dataset.range(3))
