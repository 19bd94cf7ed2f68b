"""RE2's regular expressions, which TensorFlow's string ops take, run by Python's `re`."""

import functools
import itertools
import re
import sys
import unicodedata
from collections.abc import Callable

from .kernels import bytes_of, text_of

# Each class is the first and last character of each of its ranges.
_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\x00\x7f",
    "blank": "\t\t  ",
    "cntrl": "\x00\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
    "d": "09",
    "s": "\t\n\f\r  ",
    "w": "09AZ__az",
}
_NAMED = r"\[:\^?[a-z]+:\]|\\[dDsSwW]|\\[pP](?:\{[^}]*\}|.)"
_ESCAPE = r"\\x\{[0-9A-Fa-f]+\}|\\."
_TOKEN = re.compile(
    rf"\\Q.*?(?:\\E|\Z)|\[\^?\]?(?:{_NAMED}|\\.|[^\]])*\]|{_NAMED}|{_ESCAPE}|\(\?<(?=\w)|\$", re.S
)
_IN_BRACKETS = re.compile(rf"{_NAMED}|{_ESCAPE}|[\[&~|]", re.S)
_SPELLINGS = {r"\b": r"(?a:\b)", r"\B": r"(?a:\B)", r"\z": r"\Z", "(?<": "(?P<"}


@functools.cache
def _category_ranges() -> list[tuple[str, int, int]]:
    ranges, start = [], 0
    categories = map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
    for category, run in itertools.groupby(categories):
        stop = start + len(list(run))
        ranges.append((category, start, stop - 1))
        start = stop
    return ranges


def _named_class(token: str) -> str:
    """The inside of brackets that match a named class of characters."""
    name = token[2:].strip("{}:]^") if token[1] in "pP:" else token[1].lower()
    if token[1] in "pP":
        ranges = [(a, b) for kind, a, b in _category_ranges() if kind.startswith(name)]
    else:
        edges = list(map(ord, _CLASSES.get(name, "")))
        ranges = list(zip(edges[::2], edges[1::2]))
    if not ranges:
        raise re.error(f"{token} is neither an ASCII class nor a Unicode general category")
    if token[1].isupper() != ("^" in token):
        edges = [-1, *itertools.chain(*ranges), sys.maxunicode + 1]
        ranges = [(a + 1, b - 1) for a, b in zip(edges[::2], edges[1::2]) if b - a > 1]
    return "".join(rf"\U{first:08x}-\U{last:08x}" for first, last in ranges)


def _in_brackets(token: str) -> str:
    if re.fullmatch(_NAMED, token):
        return _named_class(token)
    if token.startswith(r"\x{"):
        return rf"\U{int(token[3:-1], 16):08x}"
    return token if token.startswith("\\") else re.escape(token)


def _translated(token: str, is_multiline: bool) -> str:
    if token == "$":
        return "$" if is_multiline else r"\Z"
    if token.startswith(r"\Q"):
        return re.escape(token[2:].removesuffix(r"\E"))
    if token.startswith("["):
        return "[" + _IN_BRACKETS.sub(lambda match: _in_brackets(match[0]), token[1:])
    if re.fullmatch(_NAMED, token):
        return f"[{_named_class(token)}]"
    return _SPELLINGS.get(token) or _in_brackets(token)


@functools.lru_cache(maxsize=256)
def _compiled(pattern: bytes) -> re.Pattern[str]:
    source = text_of(pattern)
    is_multiline = re.search(r"\(\?[a-z]*m", source) is not None
    try:
        return re.compile(_TOKEN.sub(lambda match: _translated(match[0], is_multiline), source))
    except re.error as error:
        raise ValueError(f"Invalid pattern {source!r}: {error.msg}.") from None


@functools.lru_cache(maxsize=256)
def _replacer(pattern: bytes, rewrite: bytes, count: int) -> Callable[[str], str]:
    compiled = _compiled(pattern)

    def escape(match: re.Match[str]) -> str:
        if match[1] == "\\":
            return match[0]
        if not match[1].isdecimal() or int(match[1]) > compiled.groups:
            raise ValueError(
                f"{match[0]} in the rewrite {rewrite!r} names no group of {pattern!r}."
            )
        return rf"\g<{match[1]}>"

    template = re.sub(r"\\(.?)", escape, text_of(rewrite), flags=re.S)
    if count or not (compiled.match("") or rb"\b" in pattern.lower()):
        return functools.partial(compiled.sub, template, count=count)

    def with_empty_matches(text: str) -> str:
        """Unlike Python, RE2 takes no empty match where the last match ended."""
        parts, position, last_end = [], 0, None
        while position <= len(text) and (match := compiled.search(text, position)):
            if match.end() == last_end:
                parts.append(text[position : position + 1])
                position += 1
            else:
                parts += [text[position : match.start()], match.expand(template)]
                position = last_end = match.end()
        return "".join(parts) + text[position:]

    return with_empty_matches


def replace_all(string: bytes, pattern: bytes, rewrite: bytes) -> bytes:
    return bytes_of(_replacer(pattern, rewrite, 0)(text_of(string)))


def replace_first(string: bytes, pattern: bytes, rewrite: bytes) -> bytes:
    return bytes_of(_replacer(pattern, rewrite, 1)(text_of(string)))


def matches(string: bytes, pattern: bytes) -> bool:
    return _compiled(pattern).fullmatch(text_of(string)) is not None
