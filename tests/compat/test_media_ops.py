"""The names of augmentation, detection and speech programs."""

import numpy as np
import pytest
from media_cases import BAD_WAVS, CLOSE, EXACT, FEEDLINE, SHAPE_CLAIMS, shapes_outcome, wav_file
from op_runs import KNOWLEDGE, as_array, assert_same, run_eagerly, run_in_session

from feedline.compat import tf
from feedline.engine import image, nest
from feedline.engine.errors import InvalidArgumentError, ResourceExhaustedError

PIXELS = np.arange(24, dtype=np.uint8).reshape(3, 4, 2)
UNMOVED = [1, 0, 0, 0, 1, 0, 0, 0]


@pytest.mark.parametrize("calls", EXACT + CLOSE, ids=lambda calls: calls[0].expression[:110])
def test_sessions_and_maps_give_the_eager_values(calls):
    for call in calls:
        arrays = call.draw()
        expected = run_eagerly(FEEDLINE, call, arrays)
        for knowledge in KNOWLEDGE:
            outputs, values = run_in_session(FEEDLINE, call, arrays, knowledge)
            assert_same(values, expected, call)
            assert all(y.shape.is_compatible_with(x.shape) for x, y in zip(values, outputs)), call
        if arrays:
            columns = tuple(np.stack(rows) for rows in zip(call.draw(1), arrays))
            rows = tf.data.Dataset.from_tensor_slices(columns)
            *_, last = rows.map(lambda *x, call=call: tuple(call(FEEDLINE, x))).as_numpy_iterator()
            assert_same(list(map(as_array, nest.flatten(last))), expected, call)


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_a_projective_transform_turns_and_shifts(interpolation):
    turned = image.projective_transform(PIXELS, [0, -1, 3, 1, 0, 0, 0, 0], (4, 3), interpolation)
    np.testing.assert_array_equal(turned, np.rot90(PIXELS), strict=True)
    for mode, padding in {
        "constant": "constant",
        "reflect": "symmetric",
        "nearest": "edge",
    }.items():
        shift = [1, 0, -2, 0, 1, 0, 0, 0]
        shifted = image.projective_transform(PIXELS, shift, None, interpolation, mode)
        np.testing.assert_array_equal(
            shifted, np.pad(PIXELS, [(0, 0), (2, 0), (0, 0)], padding)[:, :4]
        )


@pytest.mark.parametrize("mode", ["constant", "reflect", "wrap", "nearest"])
@pytest.mark.parametrize("wild", [np.nan, np.inf, -np.inf, 3e38, -1e19])
def test_wild_coordinates_stay_within_the_image_or_give_the_fill(wild, mode):
    warped = image.projective_transform(PIXELS, [wild, *UNMOVED[1:]], None, "nearest", mode, 99)
    assert set(warped.numpy().ravel()) <= {*PIXELS.ravel(), 99}


def test_a_transform_of_nothing_is_all_fill_and_a_huge_one_is_refused():
    warped = image.projective_transform(PIXELS[:0], UNMOVED, (2, 2), fill_value=5)
    np.testing.assert_array_equal(warped, np.full((2, 2, 2), 5, np.uint8), strict=True)
    with pytest.raises(ResourceExhaustedError, match="FEEDLINE_MAX_IMAGE_PIXELS"):
        image.projective_transform(PIXELS, UNMOVED, (2**20, 2**20))


def test_a_box_gives_way_to_a_better_one_that_it_overlaps():
    boxes = [[0.0, 0, 1, 1], [0, 0.1, 1, 1.1], [2, 2, 3, 3]]
    assert image.non_max_suppression(boxes, [0.5, 0.9, 0.1], 3).numpy().tolist() == [1, 2]


def test_a_box_is_drawn_as_its_outline():
    drawn = image.draw_bounding_boxes(tf.zeros([1, 3, 4, 1]), [[[0, 0, 1, 0.7]]], [[5]])
    assert drawn.numpy()[0, ..., 0].tolist() == [[5, 5, 5, 0], [5, 0, 5, 0], [5, 5, 5, 0]]


def test_an_integer_past_a_dtype_is_ordered_as_it_is_and_equals_only_a_negative_label():
    labels = tf.constant([0, 255], tf.uint8)
    assert (labels == -1).numpy().tolist() == [False, True]
    assert (labels < 256).numpy().all()
    assert (labels > -2).numpy().all()
    with pytest.raises(tf.errors.InvalidArgumentError, match="uint8"):
        _ = labels == 256


def test_a_tone_peaks_in_its_bin_of_each_frame():
    tone = np.sin(2 * np.pi * 1000 * np.arange(1600) / 16_000) * 20_000
    sound, rate = tf.audio.decode_wav(wav_file(tone))
    spectra = tf.abs(tf.signal.stft(sound[:, 0], 400, 160))
    assert (spectra.shape, spectra.dtype, int(rate)) == ((8, 257), tf.float32, 16_000)
    assert set(spectra.numpy().argmax(1)) == {1000 * 512 // 16_000}


@pytest.mark.parametrize("name", BAD_WAVS)
def test_a_bad_wav_file_says_what_is_wrong(name):
    contents, words = BAD_WAVS[name]
    with pytest.raises(InvalidArgumentError, match=words):
        tf.audio.decode_wav(contents)


@pytest.mark.parametrize("mode", ["eager", "all", "rank", "none"])
@pytest.mark.parametrize(("claim", "x", "y", "fits"), SHAPE_CLAIMS)
def test_assert_shapes(claim, x, y, fits, mode):
    assert (shapes_outcome(FEEDLINE, claim, (x, y), mode) is None) == fits


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("image.projective_transform(PIXELS, [1, 0, 0])", r"shape \[1, 8\]"),
        ("image.projective_transform(PIXELS, UNMOVED, (0, 2))", "positive"),
        ("image.projective_transform(PIXELS, UNMOVED, fill_mode='edge')", "fill_mode must be"),
        ("image.extract_patches([PIXELS], [2, 2], [1] * 4, [1] * 4, 'SAME')", "down, across"),
        ("image.non_max_suppression([[0.0] * 4], [1.0, 2], 1)", r"boxes of shape \[n, 4\]"),
        ("image.non_max_suppression([[0.0] * 4], [1.0], 1, 2.0)", "iou_threshold"),
        ("image.draw_bounding_boxes([[[[0.0]]]], [[0.0] * 4])", r"\[batch, n, 4\]"),
        ("image.draw_bounding_boxes([[[[0.0] * 3]]], [[[0.0] * 4]], [[1]])", "colors of shape"),
        ("tf.histogram_fixed_width([1.0], [2, 1])", "value_range"),
        ("tf.histogram_fixed_width([1.0], [1, 2], 0)", "nbins"),
        ("tf.histogram_fixed_width([np.nan], [1, 2])", "NaN"),
        ("tf.dynamic_stitch([[0], [1]], [[5]])", "as many tensors"),
        ("tf.dynamic_stitch([[0, 1]], [[5]])", "hape"),
        ("tf.signal.frame([1, 2], 2, 0)", "frame_step"),
        ("tf.signal.hann_window(4, dtype=tf.int32)", "must be a float"),
        ("tf.signal.linear_to_mel_weight_matrix(upper_edge_hertz=5000)", "sample_rate / 2"),
        ("tf.audio.encode_wav([0.5], 8000)", "needs its axis"),
        ("tf.debugging.assert_shapes([(PIXELS, 'NNC')])", r"where N is 3, got \(3, 4, 2\)"),
    ],
)
def test_a_wrong_call_says_what_was_expected(expression, words):
    with pytest.raises((ValueError, InvalidArgumentError), match=words):
        eval(expression)
