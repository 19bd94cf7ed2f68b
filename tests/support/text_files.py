"""Seeded text and CSV files, plain or compressed."""

import functools
import gzip
import zlib

COMPRESS = {"": bytes, "GZIP": functools.partial(gzip.compress, mtime=0), "ZLIB": zlib.compress}
CSV_DEFAULTS = [-1, 0.5, "none"]


def write(folder, contents, compression=""):
    """One file for each content, and their paths."""
    paths = [folder / f"part-{number}" for number in range(len(contents))]
    for path, content in zip(paths, contents):
        path.write_bytes(COMPRESS[compression](content))
    return list(map(str, paths))


def random_lines(rng):
    """A file's content, and its lines."""
    lines = [
        b"".join(rng.choices([b"a", b" ", b"\0", b"\xff", b'"', "\u2029".encode()], k=length))
        for length in rng.choices([0, 1, 5, 90], k=rng.choice([0, 1, 40]))
    ]
    ending = rng.choice([b"\n", b"\r\n"])
    last = ending if lines and (not lines[-1] or rng.random() < 0.5) else b""
    return ending.join(lines) + last, lines


def random_table(rng):
    """A file's content with a header, and its rows as `CSV_DEFAULTS` reads them."""
    fields = [
        {b"": -1, b"7": 7, b'"-3"': -3},
        {b"": 0.5, b"1.25": 1.25, b"-2e3": -2000.0},
        {b"": b"none", b"x y": b"x y", b'"a,\r\n\nb"': b"a,\r\n\nb", b'"""q"""': b'"q"'},
    ]
    if rng.random() < 0.3:
        fields = [{x: value for x, value in own.items() if b'"' not in x} for own in fields]
    rows = [[rng.choice(list(own)) for own in fields] for _ in range(rng.choice([0, 1, 40]))]
    rows = list(filter(any, rows))  # Delimiters alone are refused.
    ending = rng.choice([b"\n", b"\r\n", b"\r"])
    content = ending.join([b"count,size,name", *map(b",".join, rows)]) + rng.choice([ending, b""])
    return content, [tuple(own[text] for own, text in zip(fields, row)) for row in rows]
