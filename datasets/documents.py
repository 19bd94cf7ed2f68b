"""The small files of a dataset's folder. They come from anywhere, so nothing in them is trusted."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from ..engine import files
from ..engine.errors import DataLossError
from ..engine.util.limits import NESTING_DEPTH

_LEAVES_FOLDER = re.compile(r"^[/\\]|^[A-Za-z]:|://|::|(^|[/\\])\.\.([/\\]|$)|\x00")


def check_inside(name: str) -> str:
    """Refuses a file name from metadata that would lead out of the dataset's folder."""
    if _LEAVES_FOLDER.search(name):
        raise ValueError(f"the file name {name!r} leads out of the dataset's folder")
    return name


def read_text(path: files.Location) -> str:
    return files.read_bytes(path).decode("utf-8-sig")


def read_json(path: str) -> dict[str, Any]:
    """The JSON object in a file."""
    with interpreting(path):
        return parse_json(read_text(path), files.redact(path))


def parse_json(text: str, name: str) -> dict[str, Any]:
    document = json.loads(text)
    if not isinstance(document, dict):
        raise ValueError("it does not hold a JSON object")
    NESTING_DEPTH.check(name, _depth(document))
    return document


def write_json(path: str, document: Any, indent: int | None = None) -> None:
    files.publish_bytes(path, json.dumps(document, indent=indent).encode())


@contextlib.contextmanager
def interpreting(path: str) -> Iterator[None]:
    """Turns whatever a damaged file makes go wrong into one short error that names it."""
    try:
        yield
    except RecursionError:
        raise NESTING_DEPTH.error(files.redact(path), NESTING_DEPTH.value + 1) from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else str(error)
        raise DataLossError(
            f"Cannot use {files.redact(path)}: {cause[:400].rstrip('.')}. "
            "If the file is damaged, restore it or prepare the dataset again."
        ) from None


def with_snake_case_keys(message: dict[str, Any]) -> dict[str, Any]:
    """Protobuf's JSON allows `numBytes` and `num_bytes`, and null for a field that is absent."""
    return {
        re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", key): value
        for key, value in message.items()
        if value is not None
    }


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level:
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for each in children for child in each if isinstance(child, dict | list)]
        depth += 1
    return depth
