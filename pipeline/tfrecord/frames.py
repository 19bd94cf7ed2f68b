"""The frame around each record: how to make one, and how to say what is wrong with one."""

from typing import Any

from ...engine import files
from ...engine.errors import DataLossError, OpError
from ...engine.util.limits import RECORD_BYTES
from ._frames import masked_crc
from .layout import FOOTER, FRAMING, HEADER

RESTORE = "Restore the file from a copy, or prepare its dataset again with --overwrite."
_RESTORE_OR_SKIP = f"{RESTORE} ignore_errors() skips what cannot be read."


def header_for(length: int) -> bytes:
    return HEADER.pack(length, masked_crc(length.to_bytes(8, "little")))


def footer_for(payload: Any) -> bytes:
    return FOOTER.pack(masked_crc(payload))


def frame(payload: bytes | bytearray) -> bytes:
    return b"".join((header_for(len(payload)), payload, footer_for(payload)))


def stated_length(head: bytes | bytearray) -> int | None:
    """The length of the payload that a frame announces, if its header is whole and sound."""
    length = int.from_bytes(head[:8], "little")
    return length if head[: HEADER.size] == header_for(length) else None


def compression_of(head: bytes) -> str | None:
    """The `compression_type` of a file that begins with these bytes."""
    if stated_length(head) is not None:
        return ""
    if head.startswith(b"\x1f\x8b\x08"):
        return "GZIP"
    if len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0:
        return "ZLIB"
    return None


def place(path: str, record: int, offset: int) -> str:
    return f"record {record} of {files.redact(path)} (offset {offset})"


def damaged(path: str, record: int, offset: int, problem: str) -> DataLossError:
    return DataLossError(f"Cannot read {place(path, record, offset)}: {problem} {_RESTORE_OR_SKIP}")


def wrong_compression(path: str, found: str, given: str) -> DataLossError:
    return DataLossError(
        f"Cannot read {place(path, 0, 0)}: the file is "
        f"{f'compressed with {found}' if found else 'not compressed'}, "
        f"but compression_type is {given!r}. Pass compression_type={found!r}."
    )


def explain(path: str, record: int, offset: int, head: bytes, available: int) -> OpError:
    """Why a frame cannot be read, given its first bytes and how many the file has from there."""
    length = stated_length(head)
    if length is None and offset == 0 and (compression := compression_of(head)):
        return wrong_compression(path, compression, "")
    if available < HEADER.size:
        problem = f"the file ends {available} bytes into the record's header."
    elif length is None:
        problem = "its length does not match its checksum."
        problem += " Perhaps this is no TFRecord file." if offset == 0 else ""
    elif available < FRAMING + length:
        problem = f"it needs {FRAMING + length:,} bytes, but the file ends after {available:,}."
    elif length > RECORD_BYTES.value:
        return too_long(path, record, offset, length)
    else:
        problem = "its content does not match its checksum."
    return damaged(path, record, offset, problem)


def too_long(path: str, record: int, offset: int, length: int) -> OpError:
    return RECORD_BYTES.error(f"The {place(path, record, offset)}", length)


def inaccessible(where: str, path: str, error: OSError, remedy: str = RESTORE) -> OpError:
    """For a record of any format that the system or the store would not give."""
    if isinstance(error, ConnectionError):
        advice = "Check the network and the store, then try again."
    elif isinstance(error, FileNotFoundError) and "*" in path:
        advice = "Names are read literally. Expand a pattern with io.gfile.glob or list_files."
    else:
        advice = f"Check the path. {remedy}"
    return type(files.as_op_error(error))(
        f"Cannot read {where}: {error.strerror or error}. {advice}"
    )
