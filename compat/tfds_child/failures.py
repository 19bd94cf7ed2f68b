"""A builder's error in a few lines, which say what it needs."""

import os
import textwrap
import traceback
from collections.abc import Iterator

from ...datasets import tfds_files
from ...datasets.tfds_catalog.child import TfdsBuilderError
from ...engine import files

_MOST_CHARACTERS = 500
_PACKAGES = {
    "apache_beam": "apache-beam",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python-headless",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
}


# Neither is an Exception, which libraries would retry, or take for a file that is not there.
class NeedsBucket(BaseException):
    """A builder has opened this `gs://` URL while it prepares, and gcsfs is not installed."""


class NeedsNetwork(BaseException):
    """A builder has turned to this host or bucket while it was only to describe itself."""


def explained(dataset: str, error: BaseException) -> TfdsBuilderError:
    need = next(filter(None, map(_need, _causes(error))), None)
    result = TfdsBuilderError(f"TFDS's builder {dataset} {need or _failure(error)}")
    result.__cause__ = error  # It travels as text, for whoever prints the traceback.
    return result


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _need(error: BaseException) -> str | None:
    match error:
        case NeedsNetwork(args=[url]) if str(url).endswith("/dataset_info.json"):
            return (
                "copies a dataset that lies prepared in a bucket, and takes its info from there. "
                f"With gcsfs installed, open that: builder_from_directory({files.dirname(url)!r})."
            )
        case NeedsBucket(args=[url]):
            return f"reads {url} in a Google Cloud bucket. To prepare it: pip install gcsfs"
        case NeedsNetwork(args=[place]):
            return (
                f"takes its info from {place}, and builders are described without a network. "
                "Prepare it with TFDS itself, and Feedline will load it."
            )
        case ModuleNotFoundError(name=str(name)):
            module = name.partition(".")[0]
            if module in ("tensorflow", "tensorflow_io", "tf_agents"):
                return (
                    f"needs {name}, which takes the real TensorFlow. "
                    "Prepare it with TFDS itself, and Feedline will load it."
                )
            package = _PACKAGES.get(module, module)
            return f"needs {module}, which is not installed: pip install {package}"
    return None


def _failure(error: BaseException) -> str:
    """TFDS puts a whole example before the reason, so a long message keeps both of its ends."""
    text = " ".join(str(error).split())
    if len(text) > _MOST_CHARACTERS:
        text = f"{text[: _MOST_CHARACTERS // 2]} ... {text[-_MOST_CHARACTERS // 2 :]}"
    notes = [textwrap.shorten(note, _MOST_CHARACTERS) for note in getattr(error, "__notes__", ())]
    return "\n".join([f"failed: {type(error).__name__}: {text}", *_place(error), *notes])


def _place(error: BaseException) -> list[str]:
    """The last line of the builder's own code that took part."""
    package = f"{tfds_files.root()}{os.sep}"
    lines = [
        f"At {frame.filename}:{frame.lineno}: {frame.line}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(package) and not frame.filename.startswith(f"{package}core")
    ]
    return lines[-1:]
