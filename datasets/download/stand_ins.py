"""The names under which a mirror or a manual folder holds downloads. Each stands for one file."""

import collections
from collections.abc import Hashable

from .checksums import KnownFile
from .urls import base_name, file_name, folders_of


class StandInNames:
    """A download goes by its base name, or where others share that, by a longer end of its URL."""

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = {}
        self._owners: dict[str, set[Hashable]] = collections.defaultdict(set)

    def add(self, url: str, known: KnownFile | None) -> None:
        recorded = file_name(known.name) if known and known.name else ""
        # A URL with a query ends in the name of a script, not of the file.
        names = [recorded if recorded and "?" in url else base_name(url)]
        for folder in reversed(folders_of(url)):
            names.append(f"{folder}/{names[-1]}")
        self._names[url] = [*names, recorded] if recorded and recorded not in names else names
        for name in self._names[url]:
            self._owners[name].add(known.checksum if known else url)

    def own(self, url: str) -> list[str]:
        """The names that no other download has, the usual one first."""
        return [name for name in self._names[url] if len(self._owners[name]) == 1]

    def shared(self, url: str) -> list[str]:
        return [name for name in self._names[url] if len(self._owners[name]) > 1]
