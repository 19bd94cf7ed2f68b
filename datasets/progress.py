"""Progress bars and notices, shown to a person and kept out of pipes and logs."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from ..engine.util.lazy import lazy_import

tqdm = lazy_import("tqdm.auto")

_T = TypeVar("_T")

_enabled = True


def disable_progress_bar() -> None:
    """Turns off all progress bars."""
    global _enabled
    _enabled = False


def enable_progress_bar() -> None:
    """Turns progress bars back on. They show in terminals and notebooks, never in a pipe."""
    global _enabled
    _enabled = True


def _watched() -> bool:
    return _enabled and ("ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty()))


def progress(description: str, *, total: int | None = None, unit: str, initial: int = 0) -> Any:
    """A tqdm bar that disappears when it is closed."""
    return tqdm.tqdm(
        desc=description,
        total=total,
        initial=initial,
        unit="B" if unit == "bytes" else f" {unit}",
        unit_scale=unit == "bytes",
        leave=False,
        disable=not _watched(),
    )


def counted(
    items: Iterable[_T], description: str, *, total: int | None = None, unit: str = "examples"
) -> Iterator[_T]:
    with progress(description, total=total, unit=unit) as bar:
        for item in items:
            bar.update()
            yield item


def notify(message: str) -> None:
    """Explains a wait, wherever a bar would show."""
    if _watched():
        tqdm.tqdm.write(message, file=sys.stderr)
