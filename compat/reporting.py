"""Tells where a script uses names that Feedline lacks."""

import ast
import linecache
import os
import traceback
from collections.abc import Iterator

from .imports import path_of
from .namespaces import MissingNameError, resolve


def _aliases(tree: ast.AST, version1: bool) -> dict[str, str]:
    """What each imported name stands for."""
    modules = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                root = alias.name.partition(".")[0]
                modules[alias.asname or root] = alias.name if alias.asname else root
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules |= {x.asname or x.name: f"{node.module}.{x.name}" for x in node.names}
    paths = {name: path_of(module, version1=version1) for name, module in modules.items()}
    return {name: path for name, path in paths.items() if path}


def _missing_in(filename: str, version1: bool) -> Iterator[tuple[int, MissingNameError]]:
    """Reads a file's dotted names without running it."""
    tree = ast.parse("".join(linecache.getlines(filename)))
    aliases = _aliases(tree, version1)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            first, *rest = ast.unparse(node).split(".")
            if first in aliases and all(map(str.isidentifier, rest)):
                try:
                    resolve(".".join([aliases[first], *rest]))
                except MissingNameError as error:
                    yield node.lineno, error
                except (AttributeError, ImportError):
                    pass  # It is Keras's to explain.


def report(error: BaseException | None, *, version1: bool) -> str | None:
    """If a missing name caused `error`: its line, and the other such lines of that file."""
    frames: list[traceback.FrameSummary] = []
    while error is not None:
        frames += traceback.extract_tb(error.__traceback__)
        if isinstance(error, MissingNameError):
            break
        error = error.__cause__
    else:
        return None
    own = os.path.dirname(__file__) + os.sep
    frame = next(frame for frame in frames[::-1] if not frame.filename.startswith(own))
    lines = [f"{frame.filename}:{frame.lineno}: {error}", f"    {frame.line}"]
    others = {}
    for line, other in sorted(_missing_in(frame.filename, version1), key=lambda found: found[0]):
        if other.args != error.args and other.args not in others:
            others[other.args] = f"{frame.filename}:{line}: {other}"
    if others:
        lines += ["", "The same file also names:", *others.values()]
    if not version1 and "tf.compat.v1." in str(error).partition(". ")[2]:
        lines += ["", "If the script was written for TensorFlow 1, run it with --v1."]
    return "\n".join(lines)
