"""Choosing how features are decoded: TFDS's `tfds.decode`."""

from .features.decoders import Decoder, SkipDecoding, make_decoder
from .features.partial import PartialDecoding
from .reading.data_source import DeserializeMethod

__all__ = ["Decoder", "DeserializeMethod", "PartialDecoding", "SkipDecoding", "make_decoder"]
