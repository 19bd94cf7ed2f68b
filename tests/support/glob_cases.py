"""File names, and which of them each pattern matches."""

NAMES = ["fold-0", "fold-1", "fold-^", "fold--", "a[1]", "a1", "a*", "a]", "d[/x", "d1/x", "d1/e/x"]
MATCHES = {
    "fold-[^0]": ["fold--", "fold-1", "fold-^"],
    "fold-[!0-9]": ["fold--", "fold-^"],
    "fold-[0^]": ["fold-0", "fold-^"],
    r"fold-[0\-2]": ["fold--", "fold-0"],
    "fold-[1-]": ["fold--", "fold-1"],
    "fold-[1-0]": [],
    "fold-[[:digit:]]": ["fold-0", "fold-1"],
    r"a\[1\]": ["a[1]"],
    "a[1]": ["a1"],
    "a[[]1[]]": ["a[1]"],
    r"a\*": ["a*"],
    r"\a1": ["a1"],
    "a?": ["a*", "a1", "a]"],
    "a[^]]": ["a*", "a1"],
    "d[/*": ["d[/x"],
    "d[^1]/x": ["d[/x"],
    "**/x": ["d1/x", "d[/x"],
    "d1?x": [],
}
