"""`tf.keras`, which is Keras 3, taught to take Feedline's datasets and tensors."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

from ..engine.core.tensor import Tensor
from .advice import KERAS_ADVICE
from .namespaces import resolve

_KERAS_HELP = {
    "keras": "Install it and a backend: pip install keras jax, and set KERAS_BACKEND=jax.",
    "tensorflow": "It is set to run on TensorFlow: set KERAS_BACKEND=jax or KERAS_BACKEND=torch.",
}


def _converting(method: Callable[..., Any], kind: type, how: str) -> Callable[..., Any]:
    """`method`, whose arguments of one kind are first converted by their own method `how`."""

    def handed(value: Any) -> Any:
        return getattr(value, how)() if isinstance(value, kind) else value

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        return method(*map(handed, args), **{name: handed(x) for name, x in kwargs.items()})

    return call


def _advising(function: Callable[..., Any], path: str) -> Callable[..., Any]:
    """Keras would have the user install TensorFlow."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except ImportError as error:
            if "tensorflow" not in str(error):
                raise
            name = path.removesuffix(".__init__")
            raise ImportError(
                f"keras.{name} needs the real TensorFlow. {KERAS_ADVICE[path]}"
            ) from None

    vars(call)["__signature__"] = inspect.signature(function)  # Keras ignores `__wrapped__`.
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
    dataset = resolve("tf.data.Dataset")
    for name in ("fit", "evaluate", "predict"):
        setattr(library.Model, name, _converting(getattr(library.Model, name), dataset, "to_keras"))
    # A traced `map` has no value to give, and so goes on to call the layer for each element.
    library.Layer.__call__ = _converting(library.Layer.__call__, Tensor, "numpy")
    for path in KERAS_ADVICE:
        *owners, name = path.split(".")
        owner = functools.reduce(getattr, owners, library)
        setattr(owner, name, _advising(getattr(owner, name), path))
    return library
