"""`read_tokens`: files of token ids, as the windows on which a language model trains."""

import os
from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from ...engine import files
from ...engine.errors import InvalidArgumentError, UnimplementedError
from ...pipeline import Dataset
from ...pipeline.core.description import whole_number
from ...pipeline.sources.token_file import MEGATRON_INDEX, token_file
from ...pipeline.sources.tokens import TokenWindows
from ..tabular.rows import notice
from .places import Given, Place, list_files, spelled

_SUFFIXES = ".bin", ".npy"


def read_tokens(path: Place, length: int, *, dtype: DTypeLike | None = None) -> Dataset:
    """The windows `(inputs, targets)` of token files, as an indexed dataset of int64 vectors.

    Window i of a file has the `length` tokens from `i * length` on as its inputs, and the same one
    token later as its targets. None spans two files, so each file's last few tokens are left out.

    Args:
        path: A local file of nanoGPT, llm.c, Megatron or NumPy, or a folder, pattern, brace range
            or list of them. Megatron's pair goes by either file, or by their prefix.
        length: The number of tokens in a window.
        dtype: How bare tokens are stored, such as nanoGPT's `"uint16"`. The other kinds say it.
    """
    stored = _stored_dtype(dtype)
    if (length := whole_number(length, "length of read_tokens", 1)) is None:
        raise TypeError("The length of read_tokens must be a whole number, but is None.")
    if not (found := [token_file(each, stored) for each in _paths(path)]):
        raise ValueError("The list of files is empty. Give at least one path.")
    node = TokenWindows(found, length)
    if not node.count(1):
        longest = max(found, key=lambda file: file.layout.size)
        raise InvalidArgumentError(
            f"A window of length {length:,} takes {length + 1:,} tokens, but {longest.path} has "
            f"{longest.layout.size:,}{', and no file has more' * (len(found) > 1)}. "
            "Lower the length, or check that the file is complete."
        )
    if short := [file.path for file in found if file.layout.size <= length]:
        more = f" and {len(short) - 1:,} more" if len(short) > 1 else ""
        notice(f"Left out, as too short for a window of length {length:,}: {short[0]}{more}.")
    return Dataset(node)


def _stored_dtype(dtype: DTypeLike | None) -> np.dtype | None:
    if dtype is None:
        return None
    try:
        if (stored := np.dtype(getattr(dtype, "as_numpy_dtype", dtype))).kind in "iu":
            return stored
    except TypeError:
        pass
    raise TypeError(f"Expected a NumPy dtype of integers, such as 'uint16', but got {dtype!r}.")


def _paths(place: Place) -> list[str]:
    if isinstance(place, Mapping):
        raise TypeError("Expected a path or a list of them, and got a dict. Read each split alone.")
    if not isinstance(place, str | bytes | os.PathLike):
        return [path for each in place for path in _paths(each)]
    if files.is_url(place):
        raise UnimplementedError(
            f"Cannot read {files.redact(place)}: token files are mapped, which takes a file "
            "system. Copy the files to a disk, or mount the bucket."
        )
    prefix = spelled(place).removesuffix(MEGATRON_INDEX)
    if os.path.isfile(prefix + MEGATRON_INDEX) and not os.path.exists(prefix):
        return [f"{prefix}.bin"]
    listed = list_files(place)
    paths = [path for path in listed.paths if not path.endswith(MEGATRON_INDEX)]
    if listed.given is Given.FILES:
        return paths
    # Scripts, texts and vocabularies lie beside the tokens. A pattern may name another suffix.
    usual = [path for path in paths if path.lower().endswith(_SUFFIXES)]
    if not (paths := usual or (paths if listed.given is Given.PATTERN else [])):
        raise FileNotFoundError(
            f"{spelled(place)} has no .bin or .npy file. Name others by a pattern, such as '*.tok'."
        )
    if len(splits := listed._replace(paths=paths).split_words()) > 1:
        raise ValueError(
            f"The token files of {spelled(place)} would mix the splits {sorted(splits)}. Give one "
            "split's file or a pattern such as '*train*', or list the files to read them all."
        )
    return paths
