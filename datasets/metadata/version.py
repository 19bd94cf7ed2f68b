"""Dataset versions, and patterns with wildcards that match them."""

import functools
import re

_NUMBER = "(?:0|[1-9][0-9]{0,17})"
_VERSION = re.compile(rf"{_NUMBER}(\.{_NUMBER}){{2}}")
_PATTERN = re.compile(rf"({_NUMBER}|\*)(\.({_NUMBER}|\*)){{2}}")


def check_pattern(pattern: str) -> str:
    if not _PATTERN.fullmatch(pattern):
        raise ValueError(
            f"Invalid version {pattern!r}: expected three numbers or wildcards, "
            "as in '3.2.0' or '3.*.*'."
        )
    return pattern


@functools.total_ordering
class Version:
    """A version x.y.z. It compares by number, with other versions and with their text."""

    def __init__(self, version: "Version | str", tfds_version_to_prepare: str | None = None):
        if not self.is_valid(version):
            raise ValueError(
                f"Invalid version {version!r}: expected three numbers without leading zeros, "
                "as in '1.0.0'."
            )
        self.major, self.minor, self.patch = map(int, str(version).split("."))
        self.tuple = (self.major, self.minor, self.patch)
        self.tfds_version_to_prepare = tfds_version_to_prepare

    @staticmethod
    def is_valid(version: object) -> bool:
        return _VERSION.fullmatch(str(version)) is not None

    def match(self, pattern: "Version | str") -> bool:
        """Whether this version fits `pattern`, any of whose three parts may be `*`."""
        parts = check_pattern(str(pattern)).split(".")
        return all(part in ("*", str(own)) for part, own in zip(parts, self.tuple))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Version | str) and str(self) == str(other)

    def __lt__(self, other: "Version | str") -> bool:
        return self.tuple < Version(other).tuple

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"

    def __repr__(self) -> str:
        return f"Version('{self}')"
