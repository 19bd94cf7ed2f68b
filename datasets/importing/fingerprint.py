"""Tells, without reading them, that an import's files and options are what they were."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...engine import files
from ...engine.util.lazy import lazy_import
from ..in_place import listing

metadata = lazy_import("importlib.metadata")


def fingerprint(source: Path, options: Mapping[str, Any]) -> str | None:
    """Equal ones mean equal data; unequal ones mean nothing. None where there is no telling."""
    if not (source.is_dir() or source.is_file()):  # A pipe.
        return None
    try:
        header = json.dumps([metadata.version("feedline"), options])
    except TypeError:
        return None
    digest = hashlib.sha256(header.encode())
    for path in listing.walk(source) if source.is_dir() else [source]:
        status = files.status(path) if os.path.exists(path) else None  # A link may dangle.
        digest.update(json.dumps([str(path.absolute()), status]).encode())
    return digest.hexdigest()
