"""The lines of a text file, whichever system saved it."""

import codecs
import re
import zlib

from .. import files
from ..errors import InvalidArgumentError

_UNPACK = "Unpack it first."
_EXPORT = "Save its content as text or CSV, or read it with a library for that format."
# How a file starts, what it is then, and what to do. No text starts so.
_BINARY = (
    (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", "compressed with Zstandard", _UNPACK),
    (rb"BZh[1-9](1AY&SY|\x17rE8P)", "compressed with bzip2", _UNPACK),
    (rb"\xfd7zXZ\x00|\x5d\x00\x00.\x00\xff{8}", "compressed with xz or LZMA", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"\xff\x06\x00\x00sNaPpY", "compressed with Snappy", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb".{257}ustar(\x0000|  \x00)", "a tar archive", _UNPACK),
    (
        rb"PK(\x03\x04|\x05\x06)",
        "a zip archive or an Excel workbook",
        "Unpack it, or save it as CSV.",
    ),
    (rb"\xd0\xcf\x11\xe0", "an Excel or Word file", _EXPORT),
    (rb"PAR1\x15", "a Parquet file", _EXPORT),
    (rb"ARROW1\x00\x00|\xff{4}..\x00\x00\x10\x00", "an Arrow file", _EXPORT),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"SQLite format 3\x00", "an SQLite database", _EXPORT),
    (rb"\x93NUMPY", "a NumPy file", _EXPORT),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (rb"\x80[\x04\x05]\x95", "a pickle", _EXPORT),
    (rb"%PDF-[12]\.", "a PDF file", _EXPORT),
    (rb"\x89PNG\r\n|\xff\xd8\xff", "an image", "Read it with io.read_file."),
)
# What can be read, but not as it is.
_ENCODED = (
    (rb"\x1f\x8b\x08", "gzipped", "Read it with compression_type='GZIP', or unpack it."),
    (rb"\xff\xfe\x00\x00|\x00\x00\xfe\xff", "UTF-32 text", "Save it as UTF-8."),
    (rb"\xff\xfe|\xfe\xff|\x00?([\t-~]\x00){4}", "UTF-16 text", "Save it as UTF-8."),
)
_ANY_MARK = b"|".join(mark for mark, _, _ in _BINARY + _ENCODED)


def _recognise(start: bytes, formats: tuple[tuple[bytes, str, str], ...]) -> str | None:
    if not re.match(_ANY_MARK, start, re.S):
        return None
    found = (
        f"is {name}. {advice}" for mark, name, advice in formats if re.match(mark, start, re.S)
    )
    return next(found, None)


def binary_format(start: bytes) -> str | None:
    """For a file that is text in no encoding, the rest of a sentence that says what it is."""
    return _recognise(start, _BINARY)


def _zlib_format(start: bytes) -> str | None:
    if not start.startswith((b"x\x01", b"x\x9c", b"x\xda")):
        return None
    try:
        zlib.decompressobj().decompress(start, 1024)  # Text may start with the same two bytes.
    except zlib.error:
        return None
    return "is compressed with zlib. Read it with compression_type='ZLIB', or unpack it."


def without_mark(start: bytes, path: str) -> bytes:
    """The start of a file's text, without a byte order mark. Other content is refused."""
    if problem := binary_format(start) or _recognise(start, _ENCODED) or _zlib_format(start):
        raise InvalidArgumentError(f"{files.redact(path)} {problem}")
    return start.removeprefix(codecs.BOM_UTF8)


def start_of_lines(start: bytes, path: str) -> bytes:
    """`without_mark`, for a file that is read by line."""
    text = without_mark(start, path)
    if b"\n" not in text and b"\r" in text[:-1]:
        raise InvalidArgumentError(
            f"The lines of {files.redact(path)} end in carriage returns alone, and would all run "
            "together. Save it with Unix or Windows line endings."
        )
    return text


def lines_of(text: bytes) -> list[bytes]:
    """As in TensorFlow, a line ends at a line feed and loses its carriage returns."""
    lines = text.replace(b"\r", b"").split(b"\n")
    return lines if lines[-1] else lines[:-1]
