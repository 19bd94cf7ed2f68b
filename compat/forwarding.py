"""Names that stand for another library."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from .namespaces import resolve

_KERAS_HELP = {
    "keras": "Install it and a backend: pip install keras jax, and set KERAS_BACKEND=jax.",
    "tensorflow": "It is set to run on TensorFlow: set KERAS_BACKEND=jax or KERAS_BACKEND=torch.",
}


def _taking_datasets(method: Callable[..., Any]) -> Callable[..., Any]:
    def handed(value: Any) -> Any:
        return value.to_keras() if isinstance(value, resolve("tf.data.Dataset")) else value

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        return method(*map(handed, args), **{name: handed(x) for name, x in kwargs.items()})

    return call


@functools.cache
def keras() -> Any:
    """Keras 3, whose models from now on take a Dataset, as they do in TensorFlow."""
    try:
        library = importlib.import_module("keras")
    except ModuleNotFoundError as error:
        way_out = _KERAS_HELP.get(str(error.name).partition(".")[0])
        if way_out is None:
            raise
        raise AttributeError(f"In Feedline, tf.keras is Keras 3. {way_out}") from error
    for name in ("fit", "evaluate", "predict"):
        setattr(library.Model, name, _taking_datasets(getattr(library.Model, name)))
    return library
