"""The lines of a text file, whichever system saved it."""

import codecs

from .. import files
from ..errors import InvalidArgumentError

_OTHER_CONTENT = {
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "is UTF-16 text. Save it as UTF-8.",
    (b"\x1f\x8b\x08",): "is gzipped. Read it with compression_type='GZIP', or unpack it.",
}


def without_mark(start: bytes, path: str) -> bytes:
    """The start of a file's text, without a byte order mark."""
    for marks, problem in _OTHER_CONTENT.items():
        if start.startswith(marks):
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
