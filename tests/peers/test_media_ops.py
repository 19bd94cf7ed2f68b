"""The names of augmentation, detection and speech programs, against real TensorFlow."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from media_cases import BAD_WAVS, CLOSE, EXACT, FEEDLINE, SHAPE_CLAIMS, shapes_outcome, wav_file
from op_runs import assert_same, placeholders, run_eagerly

from feedline.compat import composed
from feedline.engine import audio, signal

TENSORFLOW = {"tf": tf, "v1": tf.compat.v1}
BOTH = FEEDLINE, TENSORFLOW


@pytest.mark.parametrize("calls", EXACT + CLOSE, ids=lambda calls: calls[0].expression[:110])
def test_values_dtypes_and_static_shapes(calls):
    for call in calls:
        arrays = call.draw()
        ours, theirs = (run_eagerly(library, call, arrays) for library in BOTH)
        assert_same(ours, theirs, call, exactly=calls in EXACT)
        for knowledge in ("all", "all but the batch"):
            for known, wanted in zip(*[static_shapes(x, call, knowledge) for x in BOTH]):
                assert known.is_subtype_of(wanted), (str(call), knowledge)


def static_shapes(library, call, knowledge):
    with library["tf"].Graph().as_default():
        outputs = call(library, placeholders(library, call.draw(), knowledge))
    return [tf.TensorShape(None if y.shape.rank is None else y.shape.as_list()) for y in outputs]


@pytest.mark.parametrize(
    ("ours", "theirs"), [(audio, tf.audio), (signal, tf.signal), (composed, tf)]
)
def test_arguments_have_tensorflows_names_and_order(ours, theirs):
    for name in ours.__all__:
        mine, wanted = (inspect.signature(getattr(x, name)).parameters for x in (ours, theirs))
        assert list(mine) == list(wanted), name


@pytest.mark.parametrize("mode", ["eager", "all", "rank", "none"])
@pytest.mark.parametrize(("claim", "x", "y", "fits"), SHAPE_CLAIMS)
def test_assert_shapes_raises_the_same_error(claim, x, y, fits, mode):
    ours, theirs = (shapes_outcome(library, claim, (x, y), mode) for library in BOTH)
    assert ours == theirs
    assert (theirs is None) == fits


def test_an_eager_assertion_has_tensorflows_wording():
    def message(tf, condition):
        with pytest.raises(tf.errors.InvalidArgumentError) as caught:
            tf.Assert(condition(tf), ["a", [1, 2, 3, 4], 1.1])
        return caught.value.message

    for condition in (lambda tf: False, lambda tf: tf.less(2, 1)):
        assert message(FEEDLINE["tf"], condition) == message(tf, condition)


@pytest.mark.parametrize("comparison", ["x == -1", "x != -1"])
def test_a_negative_label_is_found_among_unsigned_ones(comparison):
    ours, theirs = (eval(comparison, {"x": x["tf"].constant([0, 255, 1], "uint8")}) for x in BOTH)
    np.testing.assert_array_equal(ours, theirs)


def test_a_wav_file_with_other_chunks():
    plain = wav_file([-32768, -1, 0, 32767])
    body = plain[8:36] + b"LIST\x04\0\0\0INFO" + plain[36:]
    contents = b"RIFF" + len(body).to_bytes(4, "little") + body
    ours, theirs = (library["tf"].audio.decode_wav(contents) for library in BOTH)
    np.testing.assert_array_equal(ours.audio, theirs.audio, strict=True)
    assert int(ours.sample_rate) == int(theirs.sample_rate)


@pytest.mark.parametrize("name", BAD_WAVS)
def test_tensorflow_too_refuses_the_bad_wav_files(name):
    with pytest.raises((tf.errors.InvalidArgumentError, tf.errors.OutOfRangeError)):
        tf.audio.decode_wav(BAD_WAVS[name][0])
