"""Names that stand for another library."""

import importlib
from typing import Any

_KERAS_HELP = {
    "keras": "Install it and a backend: pip install keras jax, and set KERAS_BACKEND=jax.",
    "tensorflow": "It is set to run on TensorFlow: set KERAS_BACKEND=jax or KERAS_BACKEND=torch.",
}


def keras() -> Any:
    try:
        return importlib.import_module("keras")
    except ModuleNotFoundError as error:
        way_out = _KERAS_HELP.get(str(error.name).partition(".")[0])
        if way_out is None:
            raise
        raise AttributeError(f"In Feedline, tf.keras is Keras 3. {way_out}") from error
