"""Pickles for worker processes, which run the same Python as this one."""

import functools
import io
import marshal
import types
from collections.abc import Callable
from typing import Any

from ...engine.util.lazy import lazy_import

cloudpickle = lazy_import("cloudpickle")


def pickled(value: Any, stays_inside: Callable[[Any], bool] | None = None) -> bytes:
    """cloudpickle's, which takes lambdas. `stays_inside` is pickle's `buffer_callback`."""
    file = io.BytesIO()
    _pickler()(file, 5, stays_inside).dump(value)
    return file.getvalue()


@functools.cache
def _pickler() -> Any:
    class Pickler(cloudpickle.Pickler):  # type: ignore[name-defined]
        def reducer_override(self, value: Any) -> Any:
            if type(value) is types.CodeType:  # cloudpickle drops its file, which tracebacks need.
                return marshal.loads, (marshal.dumps(value),)
            return super().reducer_override(value)

    return Pickler
