"""The variants of a dataset."""

import dataclasses

from ..metadata import Version


@dataclasses.dataclass(eq=False)
class BuilderConfig:
    """One variant of a dataset. A subclass adds the options that its builder reads."""

    name: str
    version: Version | str | None = None
    release_notes: dict[str, str] | None = None
    supported_versions: list[Version | str] = dataclasses.field(default_factory=list)
    description: str | None = None
    tags: list[str] = dataclasses.field(default_factory=list)
