"""What the installed `tensorflow-datasets` offers, told from its files. It is never imported."""

import functools
import importlib.machinery
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .naming import snake_case

PACKAGE = "tensorflow_datasets"
INSTALL_ADVICE = "install Feedline with its extra: pip install '.[tfds]'"

_NO_BUILDERS = ("core", "dataset_collections", "scripts", "testing")
_EXPORT = re.compile(rf"^from {PACKAGE}\.([\w.]+) import ([A-Z]\w*)(?<!Config)$", re.MULTILINE)
_DESCRIPTION = re.compile(r'^_?DESCRIPTION = \(?\s*r?"""\\?(.*?)"""', re.MULTILINE | re.DOTALL)


class Entry(NamedTuple):
    """Where a builder is defined."""

    path: Path
    class_name: str

    @property
    def module(self) -> str:
        return ".".join([PACKAGE, *self.path.relative_to(tfds_path()).with_suffix("").parts])

    def description(self) -> str:
        """Empty where only running the builder would tell."""
        if (readme := self.path.with_name("README.md")).exists():
            return readme.read_text("utf-8")
        found = _DESCRIPTION.search(self.path.read_text("utf-8"))
        return found[1].replace("\\\n", "") if found else ""


@functools.cache
def root() -> Path | None:
    spec = importlib.machinery.PathFinder.find_spec(PACKAGE)
    return Path(spec.origin).parent if spec and spec.origin else None


def tfds_path(*relative_path: str | Path) -> Path:
    """A path in TFDS's package, where its builders keep files such as their class names."""
    if (folder := root()) is None:
        raise ModuleNotFoundError(
            f"tfds_path() names a file of tensorflow-datasets. To get it, {INSTALL_ADVICE}\n"
            "For a file beside your own builder, use Path(__file__).with_name(...).",
            name=PACKAGE,
        )
    return folder.joinpath(*relative_path)


@functools.cache
def entries() -> dict[str, Entry]:
    """TFDS's builders by name. There are none without the `tfds` extra."""
    if (folder := root()) is None:
        return {}
    older = {snake_case(entry.class_name): entry for entry in _exported(folder)}
    newer = folder.glob("datasets/*/*_dataset_builder.py")
    return older | {path.parent.name: Entry(path, "Builder") for path in newer}


def _exported(folder: Path) -> Iterator[Entry]:
    """The builders that lie in packages by subject, such as `text`, which import their classes."""
    for listing in [*folder.glob("*/__init__.py"), *folder.glob("rlds/datasets/__init__.py")]:
        if listing.parent.name in _NO_BUILDERS:
            continue
        for module, name in _EXPORT.findall(listing.read_text("utf-8")):
            path = folder.joinpath(*module.split("."))
            path = (path / path.name if path.is_dir() else path).with_suffix(".py")
            if not path.exists():
                path = path.with_suffix("") / "__init__.py"
            variants = re.findall(rf"\nclass (\w+)\({name}\):", path.read_text("utf-8"))
            yield from (Entry(path, each) for each in [name, *variants])
