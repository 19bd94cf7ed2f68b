"""Dataset names: `name[/config][:x.y.z][/key=value,...]`."""

import re
from typing import Any

from .metadata.version import check_pattern

CONFIG_NAME = re.compile(r"(?!\.+(?![\w+.-]))[\w+.-]+")

_NAME = re.compile(
    rf"(?P<name>[A-Za-z]\w*)(/(?P<config>{CONFIG_NAME.pattern}))?(:(?P<version>[^/:]+))?"
    r"(/(?P<arguments>\w+=[^,]+(,\w+=[^,]+)*))?"
)


def snake_case(name: str) -> str:
    """`OxfordIIITPet` becomes `oxford_iiit_pet`."""
    return re.sub("(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z0-9])", "_", name).lower()


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def parse_name(text: str, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The plain name, and the builder's arguments: those in `text` and those `given` beside it."""
    parts = _NAME.fullmatch(text)
    if parts is None:
        raise ValueError(
            f"Invalid dataset name {text!r}: expected name[/config][:version], as in 'mnist' or "
            "'voc/2007:5.*.*'. A name has only letters, digits and underscores.\n"
            "To make a dataset of your own files, run `feedline prepare NAME --from PATH`. To open "
            "a prepared one by its path, use builder_from_directory()."
        )
    pairs = parts["arguments"].split(",") if parts["arguments"] else []
    arguments = {key: _literal(value) for key, _, value in (pair.partition("=") for pair in pairs)}
    if parts["config"]:
        arguments["config"] = parts["config"]
    if parts["version"]:
        arguments["version"] = check_pattern(parts["version"])
    given = {key: value for key, value in given.items() if value is not None}
    if twice := sorted(arguments.keys() & given.keys()):
        raise ValueError(f"{twice[0]} is given twice: in the name {text!r} and as an argument.")
    return snake_case(parts["name"]), arguments | given


def _literal(text: str) -> Any:
    if text in ("True", "False"):
        return text == "True"
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text
