"""The `feedline` command.

Each module of this folder whose name has no leading underscore is a command. It has
`add_arguments(parser)` and `run(args)`, and its docstring is its help: a summary, then examples.
"""

import argparse
import gc
import importlib
import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from pathlib import Path

from ...engine.errors import did_you_mean
from ...engine.util.markup import visible_lines

_FOLDER = Path(__file__).parent
_EXAMPLES = """\
examples:
  feedline list
  feedline prepare mnist
  feedline info mnist
  feedline head data/train.parquet
  feedline report mnist -o mnist.html
  feedline prepare --help

Set FEEDLINE_TRACEBACK=1 to see where an error arose."""


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, and gives its exit status."""
    arguments = [*(sys.argv[1:] if argv is None else argv)]  # Here, `list` may be the command.
    try:
        parser = _parser(arguments[0] if arguments else "--help")
        args, unknown = parser.parse_known_args(arguments or ["--help"])
        if unknown:
            is_source = arguments[0] == "prepare" and os.path.exists(unknown[0])
            advice = ". To prepare from files, write --from before their path" * is_source
            parser.error(f"unrecognized arguments: {' '.join(unknown)}{advice}")
        if argv is None:  # The modules last until the exit, where sweeping them would be slow.
            gc.freeze()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _say(f"warning: {message}")
            status = args.run(args) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    except Exception as error:
        if os.environ.get("FEEDLINE_TRACEBACK"):
            raise
        if isinstance(error, BrokenPipeError):  # As in `feedline head NAME | head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        else:
            _say(_explain(error))
        return 1
    return status


def _parser(wanted: str) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "feedline",
        description="Prepare, check and inspect datasets.",
        epilog=_EXAMPLES,
        formatter_class=layout,
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = sorted(path.stem for path in _FOLDER.glob("[a-z]*.py"))
    if wanted not in names and not wanted.startswith("-"):
        hint = did_you_mean(wanted, names) or f" The commands are {', '.join(names)}."
        parser.error(f"there is no command {wanted!r}.{hint}")
    for name in [wanted] if wanted in names else names:  # One command does not wait for the rest.
        module = importlib.import_module(f".{name}", __name__)
        summary, _, examples = (module.__doc__ or "").partition("\n")
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples,
            formatter_class=layout,
            allow_abbrev=False,  # Else each new flag could break a script that shortens an old one.
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _explain(error: Exception) -> str:
    """The message and its notes, and the line of the user's own code if that took part."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, KeyError) and error.args:
        text = str(error.args[0])
    else:
        text = str(error) or type(error).__name__
    lines = [text, *getattr(error, "__notes__", [])]
    ours = tuple(
        f"{_FOLDER.parents[1] / name}{os.sep}" for name in ("datasets", "pipeline", "engine")
    )
    libraries = (*ours, os.path.dirname(os.__file__), "<")
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(libraries) and "-packages" not in frame.filename:
            lines.append(f"{type(error).__name__} at {frame.filename}:{frame.lineno}: {frame.line}")
            break
    return "\n".join(lines)


def _say(message: str) -> None:
    print(f"feedline: {visible_lines(message)}", file=sys.stderr)
