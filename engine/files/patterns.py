"""TensorFlow's grammar of file patterns, which is that of POSIX's `fnmatch`.

`*` is any run of characters, `?` any one, and `[a-c]` one of a set, which `^` or `!` negates. A
backslash makes the next character plain. Nothing but `/` matches a `/`, so `**` is `*`.
"""

import re
from collections.abc import Callable, Iterable

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_CLASS = rf"\[:(?:{'|'.join(_CLASSES)}):\]"
_TOKEN = rf"(?s)\*+|\[[!^]?+\]?+(?:{_CLASS}|\\.|[^\]\\])*+\]|\\.|."
_SET_MEMBER = rf"(?s)({_CLASS})|\\?(.)(?:-\\?(.))?"


def matching(pattern: str, search: Callable[[str], Iterable[str]]) -> list[str]:
    """The paths that match. `search` finds those of a wider pattern, whose only wildcard is `*`."""
    levels = [re.findall(_TOKEN, name) for name in pattern.split("/")]
    wider = "/".join(re.sub(r"\*+", "*", "".join(map(_widened, level))) for level in levels)
    # From the end, since a search may spell the start of a path in its own way.
    tests = [re.compile(_expression(level), re.DOTALL) for level in reversed(levels) if level]
    return [
        path
        for path in search(wider)
        if all(map(re.Pattern.fullmatch, tests, filter(None, reversed(path.split("/")))))
    ]


def _widened(token: str) -> str:
    plain = token.removeprefix("\\") or token
    return "*" if plain[0] in "*?[" else plain


def _expression(tokens: list[str]) -> str:
    runs = [""]
    for token in tokens:
        if token.startswith("*"):
            runs.append("")
        else:
            runs[-1] += _one_character(token)
    if len(runs) == 1:
        return runs[0]
    # A run between stars takes its first place for good, so that many stars do not backtrack.
    return runs[0] + "".join(f"(?>.*?{run})" for run in runs[1:-1]) + f".*{runs[-1]}"


def _one_character(token: str) -> str:
    if token == "?":
        return "."
    if token == "[" or not token.startswith("["):
        return re.escape(token[-1])
    negated = token[1] in "!^"
    members = ""
    for named, first, last in re.findall(_SET_MEMBER, token[1 + negated : -1]):
        if named:
            members += _CLASSES[named[2:-2]]
        elif first <= (last or first):
            members += f"{re.escape(first)}-{re.escape(last or first)}"
    one_of = f"[{members}]" if members else "(?!)"
    return f"(?!{one_of})." if negated else one_of
