"""WAV files of 16-bit samples, as in `tf.audio`."""

import io
import wave
from typing import Any, NamedTuple

import numpy as np

from . import dtypes
from .core.op import PureOp
from .core.tensor import Tensor
from .spec import TensorSpec

__all__ = ["decode_wav", "encode_wav"]

_SAMPLE = np.dtype(np.int16)  # `wave` hands samples over in the machine's own byte order.
_FULL_SCALE = 2**15
_OTHER_FILES = "Read other sound files with feedline.read, or with soundfile in numpy_map."


class DecodeWav(NamedTuple):
    audio: Tensor
    sample_rate: Tensor


def _read(contents: bytes) -> tuple[np.ndarray, int]:
    try:
        with wave.open(io.BytesIO(contents)) as file:
            channels, width, rate, count, *_ = file.getparams()
            samples = file.readframes(count)
    except (wave.Error, EOFError, RuntimeError) as error:
        raise ValueError(
            f"Expected a WAV file of 16-bit samples, got {len(contents):,} bytes that start with "
            f"{contents[:12]!r} ({str(error) or 'its header is cut short'}). {_OTHER_FILES}"
        ) from None
    if width != _SAMPLE.itemsize:
        raise ValueError(f"Expected samples of 16 bits, got {8 * width}. {_OTHER_FILES}")
    if (found := len(samples) // (channels * width)) < count:
        raise ValueError(f"The WAV file is cut short: it has {found:,} of its {count:,} samples.")
    return np.frombuffer(samples, _SAMPLE).reshape(count, channels), rate


def _decode(contents: np.ndarray, *, desired_channels: int, desired_samples: int) -> list[Any]:
    if contents.ndim:
        raise ValueError(f"Expected the bytes of one file, got the shape {contents.shape}.")
    samples, rate = _read(contents.item())
    if desired_channels >= 0:
        samples = samples[:, np.minimum(np.arange(desired_channels), samples.shape[1] - 1)]
    count = len(samples) if desired_samples < 0 else desired_samples
    audio = np.zeros((count, samples.shape[1]), np.float32)
    np.multiply(samples[:count], np.float32(1 / _FULL_SCALE), out=audio[: len(samples)])
    return [audio, np.array(rate).astype(np.int32)]


def _decoded_specs(contents: Tensor, *, desired_channels: int, desired_samples: int) -> list[Any]:
    contents.shape.with_rank(0)
    sizes = [None if size < 0 else size for size in (desired_samples, desired_channels)]
    return [TensorSpec(sizes, dtypes.float32), TensorSpec([], dtypes.int32)]


_DECODE = PureOp(
    "DecodeWav",
    "string",
    _decode,
    _decoded_specs,
    attrs={"desired_channels": -1, "desired_samples": -1},
)


def decode_wav(
    contents: Any, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> DecodeWav:
    """The samples, as float32 [samples, channels] from -1 to 1, and their number in a second.

    What is past the desired sizes is dropped. Missing samples are zeros, and missing channels
    repeat the last one.
    """
    sizes = {"desired_channels": int(desired_channels), "desired_samples": int(desired_samples)}
    return DecodeWav(*_DECODE(contents, name=name, **sizes))


def _encode(audio: np.ndarray, rate: np.ndarray) -> bytes:
    if audio.ndim != 2 or not audio.shape[1] or rate.ndim or rate <= 0:
        raise ValueError(
            f"Expected audio of [samples, channels] and a positive sample_rate, got the shape "
            f"{audio.shape} and {rate}. One channel needs its axis too: audio[:, None]."
        )
    levels = audio.astype(np.float64) * _FULL_SCALE
    levels = np.clip(levels + np.copysign(0.5, levels), -_FULL_SCALE, _FULL_SCALE - 1)
    with wave.open(contents := io.BytesIO(), "wb") as file:
        file.setparams((audio.shape[1], _SAMPLE.itemsize, rate.item(), len(audio), "NONE", ""))
        file.writeframes(levels.astype(_SAMPLE).tobytes())
    return contents.getvalue()


_ENCODE = PureOp(
    "EncodeWav", "float32 int32", _encode, lambda audio, rate: TensorSpec([], dtypes.string)
)


def encode_wav(audio: Any, sample_rate: Any, name: str | None = None) -> Tensor:
    """The WAV file of float32 [samples, channels]. Values are clipped to the range from -1 to 1."""
    return _ENCODE(audio, sample_rate, name=name)
