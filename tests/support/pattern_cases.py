"""Patterns and strings on which regular expression libraries disagree."""

import random

PATTERNS = [
    *["", "a*", "a|", "|a", "b*?", r"\b", r"\B", r"\Bb", r"a\b", "^", "$", "^a", "a$", r"\Aa|b\z"],
    *["(?m)^", "(?m)a$", ".", "(?s).", r"\C", "[^a]", r"\W+", r"\s", r"\p{Han}+", r"\P{Greek}"],
    *[
        "(?i)É",
        "a(?i)B",
        "(?i)k",
        r"\Qa.",
        r"\Q)\E|a",
        r"\x{e9}",
        r"\x00",
        "(?U)a+",
        "a|ab",
        "(a)|b",
    ],
]
REWRITES = [rb"<\0>", b"", rb"\\0\00", b"\xff$1"]
_PIECES = [
    *(text.encode() for text in "aaabbB. \n\0éÉλ漢K😀"),
    *[b"\xff", b"\xe2\x82", b"\x80", b"\xc0\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"],
]


def strings(count):
    rng = random.Random(0)
    return [b"".join(rng.choices(_PIECES, k=rng.randrange(6))) for _ in range(count)]
