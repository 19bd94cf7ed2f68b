"""TFDS's `checksums.tsv`: a line of URL, size, sha256 and file name for each download."""

import hashlib
from pathlib import Path
from typing import NamedTuple, Self

from ...engine import files
from .urls import checksum_key, without_credentials


class Checksum(NamedTuple):
    size: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            return cls(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())

    def fits(self, path: Path) -> bool:
        return path.stat().st_size == self.size and self.of(path) == self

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


class KnownFiles:
    """What a builder's `checksums.tsv` says of each URL."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._by_key: dict[str, KnownFile] = {}
        self._by_shown_url: dict[str, set[Checksum]] = {}
        if path and path.exists():
            self.read(path)

    def read(self, path: Path) -> None:
        for key, known in read_checksums(path).items():
            self._by_key[key] = known
            self._by_shown_url.setdefault(key.partition("#")[0], set()).add(known.checksum)

    def get(self, url: str) -> KnownFile | None:
        """What was recorded of this very URL."""
        if url in self._by_key or not self.alike(url):
            return self._by_key.get(url)
        return self._by_key.get(checksum_key(url))

    def alike(self, url: str) -> set[Checksum]:
        """Those of URLs that differ only in what is hidden: in a token, or in the file's name."""
        return self._by_shown_url.get(without_credentials(url), set())

    def record(self, paths: dict[str, Path]) -> None:
        assert self.path is not None
        for url, path in paths.items():
            key = url if url in self._by_key else checksum_key(url)
            self._by_key[key] = KnownFile(Checksum.of(path), path.name)
        lines = (
            f"{key}\t{checksum.size}\t{checksum.sha256}\t{name}\n"
            for key, (checksum, name) in sorted(self._by_key.items())
        )
        files.publish_bytes(self.path, "".join(lines).encode())
