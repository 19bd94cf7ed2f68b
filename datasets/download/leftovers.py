"""Removes what killed downloads and extractions left, but never what a later run could resume."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from ..disk import locked
from .cache import BODY, WANTED, personal_root, wanted_by
from .manager import PathLike, cache_roots

_WORK = re.compile(r"[0-9a-f]{32}\.partial")


def remove_partial_files(
    version: str, download_dir: PathLike, extract_dir: PathLike | None
) -> None:
    """Clears these folders and the user's own cache, now that the folder `version` is prepared."""
    for root in {*cache_roots(download_dir, extract_dir), personal_root()}:
        with contextlib.suppress(OSError):  # It may be absent.
            for name in filter(_WORK.fullmatch, os.listdir(root)):
                _remove_if_useless(root / name, version)


def _remove_if_useless(work: Path, version: str) -> None:
    with contextlib.suppress(OSError):  # It may be in use, or another user's.
        if _is_useless(work, version) or (work / wanted_by(version)).exists():
            with locked(work.with_suffix(""), wait=False):
                if _is_useless(work, version):
                    shutil.rmtree(work)
                else:
                    (work / wanted_by(version)).unlink()


def _is_useless(work: Path, version: str) -> bool:
    if not (work / BODY).exists():  # An extraction always starts again.
        return True
    if marks := {mark.name for mark in work.glob(f"{WANTED}*")}:
        return marks == {wanted_by(version)}
    return any(work.with_suffix("").glob("*"))
