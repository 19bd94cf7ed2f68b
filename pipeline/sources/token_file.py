"""Where the tokens of a file are, as nanoGPT, llm.c, Megatron and NumPy write them."""

import os
import struct
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from ...engine import files
from ...engine.errors import DataLossError, InvalidArgumentError, UnimplementedError
from .token_width import evident_dtype

MEGATRON_INDEX = ".idx"

_LLMC = struct.Struct("<3i1012x")  # Magic, version and count, among 256 int32.
_LLMC_KINDS = {struct.pack("<i", 20240520): (1, "<u2"), struct.pack("<i", 20240801): (7, "<u4")}
_MEGATRON = struct.Struct("<9xQBQ8x")  # Version, dtype and the count of sequences.
_MEGATRON_MAGIC = b"MMIDIDX\0\0"
_MEGATRON_DTYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2"}
_NOT_BARE = (".gz", ".zst", ".zip", ".npz", ".pt", ".parquet", ".arrow", ".jsonl", ".txt")


class Layout(NamedTuple):
    dtype: str
    start: int
    """In bytes."""
    size: int
    """In tokens."""

    @property
    def end(self) -> int:
        return self.start + self.size * np.dtype(self.dtype).itemsize


class TokenFile(NamedTuple):
    path: str
    layout: Layout
    status: files.Status
    """As it was when its layout was read."""


def token_file(path: str, dtype: np.dtype | None) -> TokenFile:
    """Content tells the kind, and not the name: bare tokens are also found in `.npy` files."""
    status = files.seekable_status(path)
    with open(path, "rb") as file:
        try:
            stated = _numpy(file) or _llmc(file) or _megatron(path)
        except (ValueError, struct.error) as error:
            raise DataLossError(
                f"The header or index of {path} is damaged or cut short ({error}). Restore it."
            ) from None
        if stated is None:
            return TokenFile(path, _bare(file, status.size, dtype), status)
    source, layout = stated
    name = np.dtype(layout.dtype).name
    if dtype is not None and dtype.name != name:
        raise InvalidArgumentError(
            f"{path} holds {name} tokens, as {source} says, but dtype= is {dtype.name}. "
            "Leave it out: it says how bare tokens are stored, and elements are always int64."
        )
    if layout.end != status.size:
        raise DataLossError(
            f"{path} has {status.size:,} bytes, but {source} says {layout.size:,} {name} tokens, "
            f"which makes {layout.end:,}. Copy or write the file again."
        )
    return TokenFile(path, layout, status)


def _starts_with(file: BinaryIO, magic: bytes) -> bool:
    file.seek(0)
    head = file.read(len(magic))
    file.seek(0)
    return head == magic


def _numpy(file: BinaryIO) -> tuple[str, Layout] | None:
    if not _starts_with(file, npy.MAGIC_PREFIX):
        return None
    is_first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)
    if len(shape) != 1 or dtype.kind not in "iu":
        raise InvalidArgumentError(
            f"Expected a vector of integers in {file.name}, but it holds {dtype} of shape {shape}. "
            "Save it as one, or read its rows by Dataset.from_source(np.load(path, mmap_mode='r'))."
        )
    return "its NumPy header", Layout(dtype.str, file.tell(), shape[0])


def _llmc(file: BinaryIO) -> tuple[str, Layout] | None:
    for magic, (known, dtype) in _LLMC_KINDS.items():
        if _starts_with(file, magic):
            _, version, size = _LLMC.unpack(file.read(_LLMC.size))
            _require_version(file, "llm.c", version, known)
            return "its llm.c header", Layout(dtype, _LLMC.size, size)
    return None


def _megatron(path: str) -> tuple[str, Layout] | None:
    index = os.path.splitext(path)[0] + MEGATRON_INDEX
    if not os.path.isfile(index):
        return None
    with open(index, "rb") as file:
        if not _starts_with(file, _MEGATRON_MAGIC):
            return None
        version, code, sequences = _MEGATRON.unpack(file.read(_MEGATRON.size))
        _require_version(file, "Megatron", version, 1)
        if (dtype := _MEGATRON_DTYPES.get(code)) is None:
            raise InvalidArgumentError(
                f"Expected integer tokens, but {index} gives the dtype's code as {code}. "
                "Write the corpus again with uint16 or int32."
            )
        size = 0
        if sequences:  # They lie end to end, so the last one's offset and length tell the size.
            length = _number_at(file, _MEGATRON.size + 4 * (sequences - 1), "<i")
            offset = _number_at(file, _MEGATRON.size + 4 * sequences + 8 * (sequences - 1), "<q")
            size = offset // np.dtype(dtype).itemsize + length
    return f"its index {os.path.basename(index)}", Layout(dtype, 0, size)


def _number_at(file: BinaryIO, offset: int, code: str) -> int:
    file.seek(min(offset, os.path.getsize(file.name)))
    return struct.unpack(code, file.read(struct.calcsize(code)))[0]


def _require_version(file: BinaryIO, kind: str, version: int, known: int) -> None:
    if version != known:
        raise UnimplementedError(
            f"{file.name} is in version {version} of {kind}'s format, and only {known} is known. "
            "Save its tokens as a .npy file."
        )


def _bare(file: BinaryIO, size: int, dtype: np.dtype | None) -> Layout:
    if file.name.lower().endswith(_NOT_BARE):
        raise InvalidArgumentError(
            f"By its name, {file.name} is no file of bare tokens. Unpack it if it is compressed, "
            "save its tokens as a .npy file, or open a table or a text with read()."
        )
    if dtype is None:
        raise InvalidArgumentError(
            f"{file.name} has no header and no Megatron index, so nothing says how wide its tokens "
            "are. Pass the dtype that it was written with: nanoGPT's is dtype='uint16'."
        )
    if size % dtype.itemsize:
        raise DataLossError(
            f"{file.name} has {size:,} bytes, which is no whole number of {dtype.name} tokens. "
            "Check dtype=, and that the file is complete."
        )
    if evident := evident_dtype(file, size, dtype):
        raise InvalidArgumentError(
            f"The tokens of {file.name} look like {evident}, but dtype= is {dtype.name}. Pass "
            f"dtype='{evident}'. If they really are {dtype.name}, save them as a .npy file."
        )
    return Layout(dtype.str, 0, size // dtype.itemsize)
