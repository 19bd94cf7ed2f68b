"""Regular expressions, run by RE2 as in TensorFlow.

google-re2 keeps a compiled pattern, but costs a Python call for each match. Arrow's kernels run
over a whole column, but compile the pattern for each call, which takes milliseconds with a class
such as `\\pL`. So Arrow gets the work that outweighs that. It never gets the replacement of a first
match, for which it loses what lies around the match.
"""

import functools
import re
from collections.abc import Sequence
from typing import Any

from ..core.columns import lengths_of
from ..ragged.partitions import splits_of
from ..util.lazy import lazy_import

pa = lazy_import("pyarrow")
pc = lazy_import("pyarrow.compute")
re2 = lazy_import("re2")

# How much work repays Arrow's compiling of one instruction of a pattern.
_BYTES_TO_REPLACE = 8
_STRINGS_TO_MATCH = 4


def matches(strings: Sequence[bytes], pattern: bytes) -> Sequence[bool]:
    compiled = _compiled(pattern)
    if len(strings) < _STRINGS_TO_MATCH * compiled.programsize:
        return [compiled.fullmatch(string) is not None for string in strings]
    whole = rb"\A" + _grouped(pattern) + rb"\z"
    return pc.match_substring_regex(_column(strings), whole).to_pylist()


def replace(
    strings: Sequence[bytes], pattern: bytes, rewrite: bytes, *, replace_global: bool
) -> Sequence[bytes]:
    compiled, pieces = _compiled(pattern), _pieces(pattern, rewrite)
    if not replace_global or sum(map(len, strings)) < _BYTES_TO_REPLACE * compiled.programsize:
        return [_replaced(string, compiled, pieces, replace_global) for string in strings]
    column = pc.replace_substring_regex(_column(strings), _grouped(pattern), rewrite)
    return column.view(pa.large_binary()).to_pylist()


@functools.lru_cache(maxsize=256)
def _compiled(pattern: bytes) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="backslashreplace")
        raise ValueError(f"Invalid pattern {pattern!r}: {reason}.") from None


@functools.lru_cache(maxsize=256)
def _grouped(pattern: bytes) -> bytes:
    """A valid pattern in parentheses, which a quotation that is left open would swallow."""
    try:
        return _compiled(b"(?:%b)" % pattern).pattern
    except ValueError:
        return rb"(?:%b\E)" % pattern


@functools.lru_cache(maxsize=256)
def _pieces(pattern: bytes, rewrite: bytes) -> list[bytes | int]:
    """The plain text and the numbers of groups that make up a rewrite."""
    pieces: list[bytes | int] = []
    groups = _compiled(pattern).groups
    for plain, escaped in re.findall(rb"([^\\]+)|\\(.?)", rewrite, re.DOTALL):
        if plain or escaped == b"\\":
            pieces.append(plain or escaped)
        elif escaped.isdigit() and int(escaped) <= groups:
            pieces.append(int(escaped))
        else:
            raise ValueError(
                f"The rewrite {rewrite!r} names no group of {pattern!r}: expected a backslash or "
                f"a digit up to {min(groups, 9)} after each backslash, got {escaped!r}."
            )
    return pieces


def _replaced(string: bytes, compiled: Any, pieces: list[bytes | int], every: bool) -> bytes:
    """google-re2's own `sub` has Python's rules for rewrites and for empty matches."""
    parts, copied, position, last_end = [], 0, 0, None
    while position <= len(string) and (match := compiled.search(string, position)):
        start, end = match.span()
        if end == last_end:  # RE2 takes no empty match where the last match ended.
            position += _character_size(string, position)
            continue
        parts.append(string[copied:start])
        for piece in pieces:
            parts.append(piece if isinstance(piece, bytes) else match[piece] or b"")
        copied = position = last_end = end
        if not every:
            break
    return b"".join([*parts, string[copied:]])


def _character_size(string: bytes, position: int) -> int:
    """As RE2 counts: a surrogate is a character, and so is each byte that is not UTF-8."""
    for size in (1, 2, 3, 4):
        try:
            string[position : position + size].decode(errors="surrogatepass")
        except UnicodeDecodeError:
            continue
        return size
    return 1


def _column(strings: Sequence[bytes]) -> Any:
    """Typed as text, whatever it holds: Arrow would match a column of bytes as Latin-1."""
    offsets = splits_of(lengths_of(strings))
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(strings))]
    return pa.Array.from_buffers(pa.large_string(), len(strings), buffers)
