"""The splits that a Hugging Face folder declares: in its README, or by `save_to_disk`."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...engine import files
from ...engine.util.lazy import lazy_import
from .. import documents
from ..tabular.rows import notice
from . import listing, places

yaml = lazy_import("yaml")

BY_NAMES = ""
"""In place of a split, for a config that names only a folder: its files' names tell theirs."""

_FRONT_MATTER = re.compile(r"\s*---[ \t\r]*\n(.*?)\n---\s*?$", re.DOTALL | re.MULTILINE)
_KEYS = {"config_name", "data_dir", "data_files", "default", "description", "version"}
_WAY_OUT = "Give the folder, or a pattern, of the files to read."


def saved_to_disk(root: str) -> dict[str, list[str]] | None:
    """The Arrow files of each split, if `save_to_disk` wrote this folder."""
    if files.exists(path := files.join(root, "dataset_dict.json")):
        with documents.interpreting(path):
            names = list(map(documents.check_inside, documents.read_json(path)["splits"]))
        return {name: _saved_files(files.join(root, name)) for name in names}
    is_saved = all(files.exists(files.join(root, n)) for n in ("state.json", "dataset_info.json"))
    return {"train": _saved_files(root)} if is_saved else None


def _saved_files(folder: str) -> list[str]:
    with documents.interpreting(path := files.join(folder, "state.json")):
        names = [each["filename"] for each in documents.read_json(path)["_data_files"]]
        return [files.join(folder, documents.check_inside(name)) for name in names]


def in_readme(root: str, paths: Sequence[str]) -> dict[str, list[str]] | None:
    """Those of `paths` that the README's default config names for each split, if it names any."""
    readme = files.join(root, "README.md")
    if not (configs := _configs(readme)):
        return None
    with documents.interpreting(readme):
        by_name = {_name(config.get("config_name", "default")): config for config in configs}
        defaults = [n for n, config in by_name.items() if n == "default" or config.get("default")]
        patterns = {name: _patterns(config) for name, config in by_name.items()}
    chosen = list(by_name) if len(by_name) == 1 else defaults
    if len(chosen) != 1:
        choices = [
            f"{name} ({next(iter(each.values()))[0]})" for name, each in patterns.items() if each
        ]
        raise ValueError(
            f"{files.redact(readme)} has {len(by_name)} configs and no single default: "
            f"{', '.join(choices[:10] or by_name)}. {_WAY_OUT}"
        )
    if options := sorted(map(str, by_name[chosen[0]].keys() - _KEYS)):
        notice(f"The options {options} in {files.redact(readme)} are not applied.")
    names = {path: places.relative(root, path) for path in paths}

    def matches(pattern: str) -> list[str]:
        found = [path for path in paths if places.fits(pattern, names[path].as_posix())]
        if not found:
            raise FileNotFoundError(
                f"{files.redact(readme)} names {pattern!r}, which fits no file in its folder. "
                f"{_WAY_OUT}"
            )
        return found

    splits = {
        split: list(dict.fromkeys(path for pattern in own for path in matches(pattern)))
        for split, own in patterns[chosen[0]].items()
    }
    if not splits:
        return None
    named = {path for own in splits.values() for path in own}
    reason = f"since the config {chosen[0]!r} of its README.md does not name them"
    listing.report_left_out(root, [names[path] for path in paths if path not in named], reason)
    return splits


def _configs(readme: str) -> Any:
    if not files.exists(readme):
        return None
    front = _FRONT_MATTER.match(files.read_bytes(readme).decode("utf-8-sig", "replace"))
    if not front or "configs" not in front[1]:
        return None
    try:
        card = yaml.safe_load(front[1])
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(
            f"The front matter of {files.redact(readme)} is not plain YAML: {error}\n{_WAY_OUT}"
        ) from None
    return card.get("configs") if isinstance(card, dict) else None


def _patterns(config: Mapping[str, Any]) -> dict[str, list[str]]:
    """`data_files` is a pattern, a list of them, or a list of `split` and `path`."""
    folder = config.get("data_dir") or ""
    entries = config.get("data_files") or ([{"split": BY_NAMES, "path": "**"}] if folder else [])
    splits: dict[str, list[str]] = {}
    for entry in _as_list(entries):
        split, own = (
            (entry["split"], entry["path"]) if isinstance(entry, dict) else ("train", entry)
        )
        splits.setdefault(_name(split), []).extend(
            posixpath.join(folder, each) for each in _as_list(own)
        )
    return splits


def _name(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f"expected a name, and got a {type(value).__name__}")
    return str(value)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
