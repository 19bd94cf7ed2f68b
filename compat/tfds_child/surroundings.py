"""What TFDS finds in this process: Feedline as `tensorflow`, no terminal, and no bucket."""

import importlib
import importlib.util
import os
import sys
from typing import Any, NoReturn

from ...engine.util.lazy import lazy_import
from .failures import NeedsBucket, NeedsNetwork

fsspec = lazy_import("fsspec")


def arrange(*, offline: bool) -> None:
    """Comes before TFDS is imported, and cannot be undone."""
    _leave_terminal()
    _stand_in_for_tensorflow()
    if offline:
        sys.addaudithook(_refuse_network)
        _refuse_buckets(NeedsNetwork)
    elif not importlib.util.find_spec("gcsfs"):
        _refuse_buckets(NeedsBucket)
    tfds = importlib.import_module("tensorflow_datasets")
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    visibility = tfds.core.visibility
    visibility.set_availables([visibility.DatasetType.TFDS_PUBLIC])  # No community datasets.


def _leave_terminal() -> None:
    """Builders and Beam print and log freely, and the user's output may be JSON."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    if not os.environ.get("FEEDLINE_TRACEBACK"):
        os.dup2(nowhere, 2)
    os.dup2(2, 1)


def _stand_in_for_tensorflow() -> None:
    """It has no `__path__`, so no part of a real TensorFlow can be imported below it."""
    tf = importlib.import_module("..tf", __package__)
    sys.modules.update(
        {"tensorflow": tf, "tensorflow.compat": tf.compat, "tensorflow.compat.v2": tf}
    )
    os.environ["EPATH_USE_TF"] = "0"


def _refuse_network(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise NeedsNetwork(arguments[0])
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        raise NeedsNetwork(arguments[1][0])


def _refuse_buckets(need: type[BaseException]) -> None:
    """TFDS's paths and `tf.io.gfile` both open `gs://` through fsspec."""

    class NoBucket(fsspec.AbstractFileSystem):  # type: ignore[name-defined]
        protocol = ("gs", "gcs")

        def _refuse(self, path: str, *args: Any, **kwargs: Any) -> NoReturn:
            raise need(f"gs://{self._strip_protocol(path)}")

        ls = info = _open = _refuse

    for protocol in NoBucket.protocol:
        fsspec.register_implementation(protocol, NoBucket, clobber=True)
