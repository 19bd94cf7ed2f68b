"""Decoders, which take the place of a feature's own decoding."""

import abc
import functools
from collections.abc import Callable
from typing import Any

from . import rows
from .connector import FeatureConnector


class Decoder(abc.ABC):
    """Decodes a stored value in another way than `self.feature` would."""

    feature: FeatureConnector

    def setup(self, *, feature: FeatureConnector) -> None:
        self.feature = feature

    @abc.abstractmethod
    def decode_example(self, serialized_example: Any) -> Any: ...

    def decode_batch_example(self, serialized_example: Any) -> Any:
        return rows.map_rows(self.decode_example, serialized_example)

    def decode_ragged_example(self, serialized_example: Any) -> Any:
        return rows.map_flat_values(self.decode_batch_example, serialized_example)


class SkipDecoding(Decoder):
    """Yields the stored value, such as the bytes of an image's file."""

    def decode_example(self, serialized_example: Any) -> Any:
        return serialized_example

    decode_batch_example = decode_ragged_example = decode_example


class _FunctionDecoder(Decoder):
    def __init__(self, function: Callable[..., Any], *args: Any, **kwargs: Any):
        self._function, self._args, self._kwargs = function, args, kwargs

    def decode_example(self, serialized_example: Any) -> Any:
        return self._function(serialized_example, self.feature, *self._args, **self._kwargs)


def make_decoder(output_dtype: Any = None) -> Callable[..., Callable[..., Decoder]]:
    """Decorates `function(stored, feature, *args)`, so that `function(*args)` gives a decoder.

    Tracing finds the dtype of the result, so `output_dtype` is not needed.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Decoder]:
        return functools.wraps(function)(functools.partial(_FunctionDecoder, function))

    return decorate
