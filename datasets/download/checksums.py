"""TFDS's `checksums.tsv`: a line of URL, size, sha256 and file name for each download."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self


class Checksum(NamedTuple):
    size: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            return cls(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())

    def __str__(self) -> str:
        return f"{self.size:,} bytes with sha256 {self.sha256}"


class KnownFile(NamedTuple):
    checksum: Checksum
    name: str  # Empty in the oldest files.


def read_checksums(path: Path) -> dict[str, KnownFile]:
    known = {}
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        match line.strip().split("\t" if "\t" in line else None):
            case []:
                pass
            case [first, *_] if first.startswith("#"):
                pass
            case [url, size, sha256, *name] if size.isdecimal() and sha256.isalnum():
                known[url] = KnownFile(Checksum(int(size), sha256.lower()), "".join(name[:1]))
            case _:
                raise ValueError(
                    f"Line {number} of {path} should hold a URL, a size in bytes, a sha256 and "
                    "a file name, with tabs between them."
                )
    return known


def write_checksums(path: Path, known: Mapping[str, KnownFile]) -> None:
    lines = (
        f"{url}\t{checksum.size}\t{checksum.sha256}\t{name}\n"
        for url, (checksum, name) in sorted(known.items())
    )
    path.write_text("".join(lines), "utf-8")
