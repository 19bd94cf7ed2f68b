"""Sound files to samples, on the scale that TFDS gives them."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...engine.util.lazy import lazy_import
from . import media
from .casting import fitted
from .tensor_info import Shape

soundfile = lazy_import("soundfile")

_UNKNOWN_FORMAT = 1  # libsndfile's SF_ERR_UNRECOGNISED_FORMAT.
_FLOATS = ("FLOAT", "DOUBLE")
_WIDE = ("PCM_24", "PCM_32", "ALAC_20", "ALAC_24", "ALAC_32", "DWVW_24", *_FLOATS)
# By subtype. All others, such as µ-law and Vorbis, give 16 bits.
_BITS = {"PCM_S8": 8, "PCM_U8": 8} | dict.fromkeys(_WIDE, 32)


@contextlib.contextmanager
def opened(content: bytes, sample_rate: int | None = None) -> Iterator[Any]:
    """A `SoundFile`, which must have the `sample_rate` if one is given."""
    try:
        with _open(content) as file:
            if sample_rate and file.samplerate != sample_rate:
                raise ValueError(
                    f"Expected {sample_rate:,} samples a second, and the file has "
                    f"{file.samplerate:,}. Resample it, or declare sample_rate={file.samplerate}."
                )
            yield file
    except soundfile.LibsndfileError as error:
        raise ValueError(
            f"Cannot decode a sound file of {len(content):,} bytes: {error.error_string}"
        ) from None


def _open(content: bytes) -> Any:
    try:
        return soundfile.SoundFile(io.BytesIO(content))
    except soundfile.LibsndfileError as error:
        if error.code != _UNKNOWN_FORMAT or content.startswith(b"RIFF"):
            raise
    (converted,) = media.convert(content, [], "sound.wav")
    return soundfile.SoundFile(io.BytesIO(converted))


def read_samples(
    content: bytes, shape: Shape, dtype: np.dtype, sample_rate: int | None = None
) -> np.ndarray:
    """The samples of a sound file, in the channels of `shape`."""
    with opened(content, sample_rate) as file:
        subtype, channels = file.subtype, file.channels
        # float64 holds the samples of every subtype exactly, as fractions of its range.
        samples = file.read(file.frames, "float64", always_2d=True)
    keeps_floats = subtype in _FLOATS and dtype.kind == "f"
    if not keeps_floats:
        samples = _integers(samples, subtype)
    wanted = (shape[1] or channels) if len(shape) > 1 else 1
    if wanted != channels:
        total = samples.sum(1, keepdims=True)
        samples = np.repeat(total / channels if keeps_floats else total // channels, wanted, axis=1)
    return fitted(samples if len(shape) > 1 else samples[:, 0], dtype)


def _integers(fractions: np.ndarray, subtype: str) -> np.ndarray:
    if subtype in _FLOATS and not (np.abs(fractions) <= 1).all():
        raise ValueError(
            "The file has float samples outside -1 to 1, which integers would clip. "
            "Declare Audio(dtype=np.float32)."
        )
    limit = 2 ** (_BITS.get(subtype, 16) - 1)
    samples = np.rint(fractions * limit).clip(-limit, limit - 1).astype(np.int64)
    # TFDS widens these to 32 bits, and fills the lowest byte with the sign.
    if subtype == "PCM_24":
        samples[samples < 0] += 255
    return samples
