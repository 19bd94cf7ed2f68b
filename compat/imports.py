"""Makes a program's `import tensorflow` and `import tensorflow_datasets` give Feedline.

Only import statements are redirected, and `sys.modules` stays true. So a library that looks
whether TensorFlow is there, as Keras does, is not misled.
"""

import builtins
import pkgutil
from multiprocessing import spawn
from typing import Any

from ..engine.core.graph import disable_eager_execution, enable_eager_execution
from . import forwarding
from .namespaces import resolve

# These need the real TensorFlow, or do without it.
_LEFT_ALONE = {"keras", "tensorboard", "tensorflow", "tensorflow_datasets", "tf_keras", "torch"}


def path_of(module: str, *, version1: bool) -> str | None:
    """Feedline's dotted name for a module of TensorFlow's or TFDS's."""
    root, dot, rest = module.partition(".")
    own = {"tensorflow": "tf1" if version1 else "tf", "tensorflow_datasets": "tfds"}.get(root)
    return own and own + dot + rest


def redirect(version1: bool) -> None:
    """Redirects imports from now on. With `version1`, `tensorflow` is TensorFlow 1."""
    original = builtins.__import__

    def __import__(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        path = None if level else path_of(name, version1=version1)
        importer = (globals or {}).get("__name__", "").partition(".")[0]
        if not path or importer in _LEFT_ALONE:
            module = original(name, globals, locals, fromlist, level)
            # Keras's own parts and backends import it before it is whole.
            if not level and name.partition(".")[0] == "keras" and not importer.startswith("keras"):
                forwarding.keras()
            return module
        try:
            module = resolve(path)
            for member in set(fromlist or ()) - {"*"}:
                getattr(module, member)
        except AttributeError as error:
            raise ImportError(str(error), name=name) from error
        return module if fromlist else resolve(path.partition(".")[0])

    def resolve_name(name: str, find: Any = pkgutil.resolve_name) -> Any:
        """With this, `mock.patch("tensorflow.io.gfile.glob")` finds its target."""
        path = path_of(name.replace(":", "."), version1=version1)
        return resolve(path) if path else find(name)

    builtins.__import__, pkgutil.resolve_name = __import__, resolve_name
    (disable_eager_execution if version1 else enable_eager_execution)()
    # A spawned process, such as a DataLoader's worker, unpickles this before it imports the script.
    prepare = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: prepare(name) | {"feedline": _Redirection(version1)}


class _Redirection:
    def __init__(self, version1: bool) -> None:
        self._version1 = version1

    def __reduce__(self) -> tuple[Any, ...]:
        return redirect, (self._version1,)
