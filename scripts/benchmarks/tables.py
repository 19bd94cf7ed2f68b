"""Figures as Markdown."""

import statistics

MIB = 2**20


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def with_spread(values, unit=""):
    """The median, and half the range as a share of it."""
    median = statistics.median(values)
    digits = ",.0f" if median >= 100 else "#.3g"
    return f"{median:{digits}}{unit} ±{(max(values) - min(values)) / 2 / median:.0%}"


def mebibytes(size):
    return f"{size / MIB:,.0f}"
