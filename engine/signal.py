"""Frames, windows, spectra and the mel scale, as in `tf.signal`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import debugging, dtypes, ops
from .core.folding import constant_shape, constant_value
from .core.graph import control_dependencies, name_scope
from .core.op import PureOp, as_tensor
from .core.tensor import Tensor
from .dtypes import DType
from .ops.arithmetic import ceil, log, rsqrt
from .ops.rules import checked_axis, contiguous, replaced
from .spec import TensorSpec

__all__ = [
    "frame",
    "hamming_window",
    "hann_window",
    "kaiser_bessel_derived_window",
    "kaiser_window",
    "linear_to_mel_weight_matrix",
    "mfccs_from_log_mel_spectrograms",
    "rfft",
    "stft",
    "vorbis_window",
]


def frame(
    signal: Any,
    frame_length: Any,
    frame_step: Any,
    pad_end: bool = False,
    pad_value: Any = 0,
    axis: int = -1,
    name: str | None = None,
) -> Tensor:
    """Makes two axes of `axis`: the frames, which start `frame_step` apart, and their samples.

    With `pad_end`, the frames that reach past the end are filled up, and not dropped.
    """
    with name_scope(name, "frame", [signal, frame_length, frame_step]):
        signal = as_tensor(signal)
        length, step = ops.cast(frame_length, dtypes.int32), ops.cast(frame_step, dtypes.int32)
        if (sizes := signal.shape.dims) is not None:
            axis = checked_axis(axis, len(sizes))
        with control_dependencies([debugging.assert_positive(step, "frame_step is too small.")]):
            samples = ops.shape(signal)[axis]
        if pad_end:
            count = -(-samples // step)
            lack = ops.maximum((count - 1) * step + length - samples, 0)
            along = ops.one_hot(axis % ops.rank(signal), ops.rank(signal), dtype=dtypes.int32)
            signal = ops.pad(signal, along[:, None] * [0, lack], constant_values=pad_value)
            signal.set_shape(sizes and replaced(sizes, axis, None))
        else:
            count = ops.maximum((samples - length) // step + 1, 0)
        positions = ops.range(count)[:, None] * step + ops.range(length)
        return ops.gather(signal, positions, axis=axis)


def _window(length: Any, dtype: Any, formula: Callable[[Tensor], Tensor]) -> Tensor:
    """`formula` of each position. A window of one sample lets it through."""
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"A window's dtype must be a float, got {dtype!r}.")
    return ops.where(ops.equal(length, 1), 1.0, formula(ops.cast(ops.range(length), dtype)))


def _raised_cosine(length: Any, periodic: Any, dtype: Any, mean: float, swing: float) -> Tensor:
    # As in TensorFlow, a window of odd length is symmetric even if it is `periodic`.
    length = ops.cast(length, dtypes.int32)
    period = ops.cast(length - 1 + ops.cast(periodic, dtypes.int32) * (1 - length % 2), dtype)
    return _window(length, dtype, lambda at: mean - swing * ops.cos(2 * math.pi * at / period))


def hann_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A cosine from 0 up to 1 and back. Spectra want it `periodic`, and filters symmetric."""
    with name_scope(name, "hann_window", [window_length]):
        return _raised_cosine(window_length, periodic, dtype, 0.5, 0.5)


def hamming_window(
    window_length: Any, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """As `hann_window`, but from 0.08."""
    with name_scope(name, "hamming_window", [window_length]):
        return _raised_cosine(window_length, periodic, dtype, 0.54, 0.46)


def vorbis_window(
    window_length: Any, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A window whose square sums to 1 where frames overlap by half."""

    def formula(at: Tensor) -> Tensor:
        angles = math.pi / ops.cast(window_length, dtype) * (at + 0.5)
        return ops.sin(math.pi / 2 * ops.square(ops.sin(angles)))

    with name_scope(name, "vorbis_window", [window_length]):
        return _window(window_length, dtype, formula)


@contiguous
def _scaled_bessel(x: np.ndarray) -> np.ndarray:
    wide = np.abs(x, dtype=np.float64)
    return (np.i0(wide) * np.exp(-wide)).astype(x.dtype)


_BESSEL_I0E = PureOp(
    "BesselI0e",
    "T",
    _scaled_bessel,
    lambda x: TensorSpec.from_tensor(x),
    allowed={"T": dtypes.FLOATS},
)


def kaiser_window(
    window_length: Any, beta: Any = 12.0, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """A symmetric window that narrows as `beta` grows."""

    def formula(at: Tensor) -> Tensor:
        middle, peak = (ops.cast(window_length, dtype) - 1) / 2, abs(ops.cast(beta, dtype))
        heights = peak * ops.sqrt(ops.maximum(1 - ops.square((at - middle) / middle), 0))
        return ops.exp(heights - peak) * _BESSEL_I0E(heights) / _BESSEL_I0E(peak)

    with name_scope(name, "kaiser_window", [window_length, beta]):
        return _window(window_length, dtype, formula)


def kaiser_bessel_derived_window(
    window_length: Any, beta: Any = 12.0, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """As `vorbis_window`, but made from Kaiser's. An odd length is rounded down."""
    with name_scope(name, "kaiser_bessel_derived_window", [window_length, beta]):
        sums = ops.cumsum(kaiser_window(window_length // 2 + 1, beta, dtype))
        rising = ops.sqrt(sums[:-1] / sums[-1])
        return ops.concat([rising, rising[::-1]], 0)


def _spectrum(samples: np.ndarray, length: np.ndarray, *, Tcomplex: DType) -> np.ndarray:
    return np.fft.rfft(samples, length.item()).astype(Tcomplex.as_numpy_dtype, copy=False)


def _spectrum_spec(samples: Tensor, length: Tensor, *, Tcomplex: DType) -> TensorSpec:
    (count,) = constant_shape(length).with_rank(1)
    sizes = samples.shape.with_rank_at_least(1).dims
    return TensorSpec(sizes and replaced(sizes, len(sizes) - 1, count and count // 2 + 1), Tcomplex)


_RFFT = PureOp(
    "RFFT",
    "Treal int32",
    _spectrum,
    _spectrum_spec,
    attrs={"Tcomplex": dtypes.complex64},
    allowed={"Treal": {dtypes.float32, dtypes.float64}},
)


def rfft(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Tensor:
    """The `n // 2 + 1` complex amplitudes of the last axis, cut or padded to `fft_length=[n]`."""
    samples = as_tensor(input_tensor, dtype_hint=dtypes.float32)
    length = ops.shape(samples)[-1:] if fft_length is None else ops.cast(fft_length, dtypes.int32)
    gives = dtypes.complex128 if samples.dtype is dtypes.float64 else dtypes.complex64
    return _RFFT(samples, length, Tcomplex=gives, name=name)


def stft(
    signals: Any,
    frame_length: Any,
    frame_step: Any,
    fft_length: Any = None,
    window_fn: Callable[..., Tensor] | None = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The spectrum of each windowed frame of the last axis: [..., frames, fft_length // 2 + 1].

    By default, `fft_length` is the least power of two that holds a frame.
    """
    with name_scope(name, "stft", [signals, frame_length, frame_step]):
        frames = frame(signals, frame_length, frame_step, pad_end)
        if window_fn is not None:
            frames *= window_fn(frame_length, dtype=frames.dtype)
        if fft_length is None:
            # Less a half, so that rounding cannot lift a power of two to the next.
            bits = ceil(log(ops.cast(frame_length, dtypes.float64) - 0.5) / math.log(2))
            fft_length = 2 ** ops.cast(ops.maximum(bits, 0), dtypes.int32)
        return rfft(frames, [fft_length])


def _mels(hertz: Tensor) -> Tensor:
    """HTK's scale."""
    return 1127 * log(1 + hertz / 700)


def linear_to_mel_weight_matrix(
    num_mel_bins: int = 20,
    num_spectrogram_bins: Any = 129,
    sample_rate: Any = 8000,
    lower_edge_hertz: float = 125.0,
    upper_edge_hertz: float = 3800.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """[num_spectrogram_bins, num_mel_bins]: triangles that peak at 1, evenly spaced in mels."""
    known_rate = constant_value(as_tensor(sample_rate))
    highest = math.inf if known_rate is None else known_rate / 2
    if num_mel_bins <= 0 or not 0 <= lower_edge_hertz < upper_edge_hertz <= highest:
        raise ValueError(
            "Expected at least one mel bin, and 0 <= lower_edge_hertz < upper_edge_hertz <= "
            f"sample_rate / 2: got {num_mel_bins} bins from {lower_edge_hertz} to "
            f"{upper_edge_hertz} Hz, at a rate of {known_rate}."
        )
    with name_scope(name, "linear_to_mel_weight_matrix", [num_spectrogram_bins, sample_rate]):
        nyquist = ops.cast(sample_rate, dtype) / 2
        mels = _mels(ops.linspace(ops.zeros([], dtype), nyquist, num_spectrogram_bins))[:, None]
        low, high = (_mels(as_tensor(edge, dtype)) for edge in (lower_edge_hertz, upper_edge_hertz))
        edges = ops.linspace(low, high, num_mel_bins + 2)
        starts, peaks, stops = edges[:-2], edges[1:-1], edges[2:]
        slopes = ops.minimum((mels - starts) / (peaks - starts), (stops - mels) / (stops - peaks))
        return ops.maximum(slopes, 0)


def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: Any, name: str | None = None) -> Tensor:
    """The cepstral coefficients of the last axis: its cosine transform, on HTK's scale."""
    with name_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]):
        spectra = as_tensor(log_mel_spectrograms)
        count = ops.shape(spectra)[-1]
        bins, size = ops.cast(ops.range(count), dtypes.float64), ops.cast(count, dtypes.float64)
        cosines = ops.cos((bins[:, None] + 0.5) * bins * math.pi / size) * rsqrt(size / 2)
        return ops.tensordot(spectra, ops.cast(cosines, spectra.dtype), 1)
