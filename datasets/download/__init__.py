"""Getting a dataset's source files: TFDS's `tfds.download`."""

from .archives import ExtractMethod, iter_archive
from .config import DownloadConfig, GenerateMode
from .errors import DownloadError, ExtractError, NonMatchingChecksumError
from .manager import DownloadManager, Resource

__all__ = [
    "DownloadConfig",
    "DownloadError",
    "DownloadManager",
    "ExtractError",
    "ExtractMethod",
    "GenerateMode",
    "NonMatchingChecksumError",
    "Resource",
    "iter_archive",
]
