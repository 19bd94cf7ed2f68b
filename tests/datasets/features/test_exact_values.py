"""Values come back as they were given: float64, the classes of masks, and sound."""

import io
import json

import numpy as np
import pytest
import soundfile
from feature_cases import builder_class, lists, prepare
from image_files import grey_png, palette_mask, saved
from PIL import Image
from real_data import DATA, needs_real_data

from feedline import datasets
from feedline.datasets import features as f
from feedline.datasets.builders import generating
from feedline.engine.image import codecs

pytestmark = pytest.mark.filterwarnings("error")

ROWS = {"train": [{"x": np.pi, "y": [0.1]}]}


def doubles():
    return {"x": f.Scalar(np.float64), "y": f.Sequence(np.float64)}


def test_any_instance_of_a_builder_reads_its_float64(tmp_path):
    kind = builder_class(datasets, "demo", doubles(), ROWS)
    early = kind(data_dir=tmp_path)
    assert not early.info.splits
    kind(data_dir=tmp_path).download_and_prepare()
    for builder in (early, kind(data_dir=tmp_path)):
        assert lists(builder.as_dataset("train")) == ROWS["train"]
    only_x = datasets.decode.PartialDecoding({"x": f.Scalar(np.float64)})
    assert lists(early.as_dataset("train", decoders=only_x)) == [{"x": np.pi}]


def test_float64_that_was_stored_as_a_list_loads_until_it_is_built_again(tmp_path, monkeypatch):
    rounded = {"x": float(np.float32(np.pi)), "y": [float(np.float32(0.1))]}
    with monkeypatch.context() as patch:
        patch.setattr(generating, "stored_exactly", lambda features: features)
        old = prepare(datasets, tmp_path, doubles(), {"train": [rounded]})
    assert "bytes" not in json.dumps(old.info.features.to_json())
    builder = builder_class(datasets, "demo", doubles(), ROWS)(data_dir=tmp_path)
    for reader in (builder, datasets.builder_from_directory(old.data_dir)):
        assert lists(reader.as_dataset("train")) == [rounded]
    builder.download_and_prepare(overwrite=True)
    assert lists(builder.as_dataset("train")) == ROWS["train"]


@pytest.mark.parametrize(
    ("dtype", "given", "read"),
    [
        (np.int32, 3.0, 3),
        (np.int32, "7", 7),
        (np.bool_, 1, True),
        (np.uint8, np.int64(255), 255),
        (np.float32, 0.1, float(np.float32(0.1))),
        (np.float32, -np.inf, -np.inf),
        (f.Sequence(np.uint64), [1, 2**64 - 1], [1, 2**64 - 1]),
    ],
)
def test_a_value_that_fits_is_taken_in_any_type(dtype, given, read):
    tree = f.FeaturesDict({"x": dtype})
    assert lists(tree.deserialize_example(tree.serialize_example({"x": given}))) == {"x": read}


CLASSES = [[0, 1, 3, 2]]
PNG_MASKS = {
    "palette": palette_mask(CLASSES),
    **{f"{depth} bits": grey_png(CLASSES[0], depth) for depth in (2, 4, 8, 16)},
}
MASKS = PNG_MASKS | {
    "gif": palette_mask(CLASSES, "GIF"),
    "bmp": palette_mask(CLASSES, "BMP"),
    "pillow": Image.open(io.BytesIO(palette_mask(CLASSES))),
    "grey as rgb": saved(Image.fromarray(np.uint8(CLASSES)), "PNG", "RGB"),
}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("kind", MASKS)
def test_a_mask_gives_its_classes_to_any_reader(kind, dtype):
    feature = f.LabeledImage(labels=4, dtype=dtype)
    stored = feature.encode_example(MASKS[kind])
    for pixels in (feature.decode_example(stored).numpy(), codecs.decode(stored, 1, dtype)):
        assert (pixels.dtype, pixels[..., 0].tolist()) == (dtype, CLASSES)


@pytest.mark.parametrize("kind", PNG_MASKS)
def test_a_mask_that_was_stored_untouched_gives_its_classes(kind):
    pixels = f.LabeledImage(labels=4).decode_example(PNG_MASKS[kind])
    assert pixels.numpy()[..., 0].tolist() == CLASSES


TONE = np.rint(12_000 * np.sin(np.arange(4000) / 9))


def sound(format, subtype, samples=TONE / 2**15):
    soundfile.write(file := io.BytesIO(), samples, 16_000, subtype, format=format)
    return file.getvalue()


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("format", "subtype", "scale", "error"),
    [
        ("WAVEX", "PCM_16", 1, 0),
        ("RF64", "PCM_16", 1, 0),
        ("AIFF", "PCM_16", 1, 0),
        ("FLAC", "PCM_16", 1, 0),
        ("FLAC", "PCM_24", 2**16, 0.01),
        ("WAV", "FLOAT", 2**16, 0),
        ("WAV", "DOUBLE", 2**16, 0),
        ("WAV", "ULAW", 1, 300),
        ("WAV", "ALAW", 1, 300),
        ("OGG", "VORBIS", 1, 1500),
    ],
)
def test_sound_files_decode_without_ffmpeg(format, subtype, scale, error, lazy, monkeypatch):
    monkeypatch.setenv("PATH", "")
    feature = f.Audio(sample_rate=16_000, lazy_decode=lazy)
    samples = np.asarray(feature.decode_example(feature.encode_example(sound(format, subtype))))
    assert np.abs(samples / scale - TONE).max() <= error


def test_float_samples_are_kept_and_never_clipped():
    file = sound("WAV", "FLOAT", loud := np.float32([0.1, -1.5, 1e-30]))
    np.testing.assert_array_equal(f.Audio(dtype=np.float32).encode_example(file), loud)
    with pytest.raises(ValueError, match=r"dtype=np\.float32"):
        f.Audio().encode_example(file)


def test_a_flac_that_is_cut_short_is_refused():
    file = sound("FLAC", "PCM_16", np.tile(TONE / 2**15, 5))
    for length in range(100, len(file), len(file) // 20):
        with pytest.raises(ValueError, match="Cannot decode a sound file"):
            f.Audio().encode_example(file[:length])


@needs_real_data
def test_real_wav_files_decode():
    paths = list((DATA / "audio").glob("*.wav"))
    assert len(paths) > 3
    for path in paths:
        info = soundfile.info(path)
        samples = f.Audio(shape=(None, info.channels)).encode_example(path)
        assert samples.shape == (info.frames, info.channels)
        assert samples.any()
