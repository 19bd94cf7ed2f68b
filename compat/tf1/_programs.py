"""`tf.flags` and `tf.app.run`: absl-py's, with the leniency that TensorFlow 1 added."""

import sys
from collections.abc import Callable
from typing import Any

from absl import app
from absl import flags as absl_flags
from absl import logging as logging

from ..namespaces import Namespace


class _Flags:
    """absl's flags, which parse the command line when one is first read."""

    def __getattr__(self, name: str) -> Any:
        if name in absl_flags.FLAGS and not absl_flags.FLAGS.is_parsed():
            _parse_known(sys.argv)
        return getattr(absl_flags.FLAGS, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(absl_flags.FLAGS, name, value)

    def __call__(self, *args: Any, **kwargs: Any) -> list[str]:
        return absl_flags.FLAGS(*args, **kwargs)

    def __getitem__(self, name: str) -> Any:
        return absl_flags.FLAGS[name]

    def __iter__(self) -> Any:
        return iter(absl_flags.FLAGS)


def _parse_known(argv: list[str]) -> list[str]:
    return absl_flags.FLAGS(argv, known_only=True)


def run(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """Parses the flags, and exits with what `main`, or the script's own `main`, gives."""
    app.run(main or sys.modules["__main__"].main, argv, flags_parser=_parse_known)


flags = Namespace("tf1.flags", absl_flags, FLAGS=_Flags())
