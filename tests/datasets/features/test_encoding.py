"""What features take and refuse."""

import io

import numpy as np
import pytest
from feature_cases import lists, pixels, prepare, wav
from image_files import grey_png, picture, saved
from PIL import Image

from feedline import datasets
from feedline.datasets import features as f
from feedline.datasets.features import buffers
from feedline.engine import errors
from feedline.engine.image import codecs


def through(feature, value):
    tree = f.FeaturesDict({"x": feature})
    return lists(tree.deserialize_example(tree.serialize_example({"x": value}))["x"])


@pytest.mark.parametrize(
    ("feature", "value", "cause"),
    [
        (f.Tensor(shape=(2,), dtype=np.int32), [1, 2, 3], r"shape \(2,\), and got \(3,\)"),
        (f.Tensor(shape=(1,), dtype=np.int32), np.ones(1), "dtype int32, and got float64"),
        (np.bool_, "False", "Expected a bool"),
        (np.uint8, 256, "256"),
        (np.uint8, np.int64(300), "cannot hold 300"),
        (np.uint64, np.int64(-1), "cannot hold -1"),
        (np.int64, np.uint64(2**63), "cannot hold 9223372036854775808"),
        (np.int32, 2.7, "cannot hold 2.7, which would become 2"),
        (np.int32, np.float32("nan"), "nan|NaN"),
        (np.bool_, 2, "cannot hold 2"),
        (np.bool_, None, "cannot hold None"),
        (np.float32, 1e300, "would become inf"),
        (np.float16, 70_000, "would become inf"),
        (np.float32, np.complex64(1j), "complex"),
        (np.float64, np.pi, "would round 3.14.*encoding='bytes'"),
        (f.Sequence(np.bool_), ["False"], "Expected a bool"),
        (f.Sequence(np.int8), [1, 1.5], "cannot hold 1.5"),
        (f.Tensor(shape=(1, 1), dtype=np.int8), [np.array([200])], "200"),
        (f.Tensor(shape=(1,), dtype=np.int8), np.array([0.5], object), "cannot hold 0.5"),
        (f.Audio(), np.array([0.5, -0.25]), "cannot hold 0.5"),
        (f.Audio(dtype=np.int16), np.array([40_000]), "cannot hold 40000"),
        (f.Audio(dtype=np.int16), wav([40_000], 3), "int16 cannot hold"),
        (f.Audio(sample_rate=16_000), wav([1]), "16,000 samples a second.*has 8,000"),
        (f.Audio(sample_rate=16_000, lazy_decode=True), wav([1]), "sample_rate=8000"),
        (f.Image(), grey_png([0, 4095], 16), "dtype=np.uint16"),
        (f.Image(), Image.fromarray(np.uint16([[4095]])), "dtype=np.uint16"),
        (f.Image(dtype=np.uint16), Image.fromarray(np.int32([[70_000]])), "cannot hold 70000"),
        (f.Video(), [grey_png([4095], 16)], "dtype=np.uint16"),
        (f.LabeledImage(labels=None), grey_png([300], 16), "cannot hold 300"),
        (f.LabeledImage(labels=None), saved(picture(), "PNG"), "name no classes"),
        (f.Text(), 7, "Expected text or bytes"),
        (f.Text(), None, "Expected text or bytes"),
        (f.ClassLabel(names=["cat", "dog"]), "dgo", "Did you mean 'dog'"),
        (f.ClassLabel(num_classes=2), 2, "none of the 2 classes"),
        (f.ClassLabel(num_classes=2), 0.5, "none of the 2 classes"),
        (f.ClassLabel(), 0, "no classes yet"),
        (f.BBoxFeature(), f.BBox(0, 0, 2, 2), "from 0 to 1"),
        (f.BBoxFeature(), f.BBox(1, 0, 0, 1), "ymin <= ymax"),
        (f.Image(), np.zeros((2, 2, 3)), "dtype uint8"),
        (f.Image(), np.zeros((2, 2), np.uint8), "shape"),
        (f.Image(), 3, "Expected an array, a path"),
        (f.Audio(), b"RIFF and no more", "Cannot decode a sound file"),
        (f.Sequence(f.Text()), "abc", "Expected a list"),
        (f.Sequence(np.int32, length=2), [1], "of 2 items"),
        (f.Sequence({"a": np.int32, "b": np.int32}), {"a": [1], "b": []}, "equally long"),
        ({"label": np.int32}, {"lable": 1}, "Did you mean 'label'"),
        ({"a": np.int32, "b": np.int32}, {"a": 1}, r"lacks \['b'\]"),
        ({"a": np.int32}, [1], "Expected a dict"),
        (f.TranslationVariableLanguages(["en"]), {"fr": "a"}, "not among"),
    ],
)
def test_a_bad_value_is_refused_with_its_feature_named(feature, value, cause):
    with pytest.raises((ValueError, TypeError, OverflowError), match=cause) as caught:
        through(feature, value)
    assert "In the feature 'x'." in caught.value.__notes__


def test_an_image_file_is_stored_untouched_however_it_is_given(tmp_path):
    content = codecs.encode_png(grey := pixels(0, (2, 3, 1)))
    (path := tmp_path / "really_a_png.jpg").write_bytes(content)
    feature = f.Image(encoding_format="jpeg")
    for given in (content, path, str(path), io.BytesIO(content)):
        assert feature.encode_example(given) == content
    assert through(feature, path) == grey.repeat(3, axis=2).tolist()
    assert through(f.Image(shape=(2, 3, 1)), Image.open(path)) == grey.tolist()


@pytest.mark.parametrize(("width", "read"), [(1, [-3, 100]), (2, [-3, 100]), (3, [-513, 25600])])
def test_wav_samples_are_not_scaled(width, read):
    assert through(f.Audio(), wav([-3, 100], width)) == read


def test_audio_takes_the_declared_channels():
    assert through(f.Audio(), wav([[2, 4], [-1, 0]])) == [3, -1]
    assert through(f.Audio(shape=(None, 2)), wav([5])) == [[5, 5]]


def test_without_ffmpeg_a_video_file_says_what_is_missing(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="needs the program ffmpeg"):
        f.Video().encode_example(b"a video")


def test_labels_convert_both_ways(tmp_path):
    (tmp_path / "names.txt").write_bytes("\ufeffcat\r\n\r\n dog \r\n".encode())
    label = f.ClassLabel(names_file=tmp_path / "names.txt")
    assert (label.names, label.num_classes) == (["cat", "dog"], 2)
    assert (label.str2int("dog"), label.int2str(np.int64(0))) == (1, "cat")
    assert f.ClassLabel(num_classes=2).names == ["0", "1"]
    with pytest.raises(ValueError, match="-1 is none"):
        label.int2str(-1)
    with pytest.raises(ValueError, match="'a' is given twice"):
        f.ClassLabel(names=["a", "b", "a"])


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ({"x": f.Sequence(f.Tensor(shape=(None,), dtype=np.int32))}, "only one unknown size"),
        ({"x": f.Tensor(shape=(None, None), dtype=np.int32)}, "encoding='bytes'"),
        ({"a/b": np.int32, "a": {"b": np.int32}}, "under the key 'a/b'"),
        ({"x": f.ClassLabel(names=["a", " "])}, "one line of text"),
    ],
)
def test_features_that_could_not_be_read_back_are_not_written(tmp_path, features, cause):
    with pytest.raises(ValueError, match=cause):
        prepare(datasets, tmp_path, features, {"train": []})
    assert not (tmp_path / "demo" / "1.0.0").exists()


def test_a_sequence_of_unlike_images_names_the_way_out():
    with pytest.raises(errors.InvalidArgumentError, match="SkipDecoding"):
        through(f.Sequence(f.Image()), [pixels(0, (1, 1, 3)), pixels(0, (2, 2, 3))])


def test_a_compressed_tensor_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setenv("FEEDLINE_MAX_RECORD_BYTES", "1000")
    feature = f.Tensor(shape=(None,), dtype=np.uint8, encoding="zlib")
    with pytest.raises(errors.ResourceExhaustedError, match="FEEDLINE_MAX_RECORD_BYTES"):
        through(feature, np.zeros(10**6, np.uint8))


def test_a_compressed_tensor_is_measured_before_it_is_held(monkeypatch):
    monkeypatch.setattr(buffers, "_TRUSTED_BYTES", 1000)
    feature = f.Tensor(shape=(None,), dtype=np.uint8, encoding="zlib")
    values = pixels(0, 5000) % 2
    assert through(feature, values) == values.tolist()
    with pytest.raises(errors.DataLossError, match="not a sound zlib stream"):
        feature.decode_example(feature.encode_example(values)[:-9])
