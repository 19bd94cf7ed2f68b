"""feedline.json: what Feedline knows of a version that TFDS's files have no place for."""

from typing import NamedTuple, Self

from ...engine import files
from ...engine.errors import UnimplementedError
from .. import documents

MANIFEST_FILENAME = "feedline.json"
VERSION = 1


class Manifest(NamedTuple):
    names: frozenset[str]
    """The files that the build wrote, relative to the version's folder."""
    source: str | None = None
    """A fingerprint of all that an import read, and of its options."""

    @classmethod
    def read(cls, folder: str) -> Self | None:
        """None for a version that has none, such as one of TFDS's."""
        path = files.join(folder, MANIFEST_FILENAME)
        if not files.exists(path):
            return None
        document = documents.read_json(path)
        with documents.interpreting(path):
            if document["version"] > VERSION:
                raise UnimplementedError(
                    f"{files.redact(path)} has version {document['version']}, and this Feedline "
                    f"knows up to {VERSION}. Upgrade Feedline."
                )
            names = frozenset(map(documents.check_inside, document["files"]))
            return cls(names, document.get("source"))

    def write(self, folder: str) -> None:
        document = {"version": VERSION, "files": sorted(self.names), "source": self.source}
        documents.write_json(files.join(folder, MANIFEST_FILENAME), document, indent=2)
