"""What trainers do with a dataset. They do not say, so they are sought among the callers."""

import sys
import traceback
from types import FrameType


def _caller(module: str, function: str | None = None) -> FrameType | None:
    """Lightning's package has two names, so the end of a module's name is enough."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        is_inside = frame.f_globals.get("__name__", "").endswith(module)
        if is_inside and function in (None, frame.f_code.co_name):
            return frame
    return None


def accelerate_divides() -> bool:
    return bool(_caller("accelerate.data_loader"))


def accelerate_counts_epochs() -> bool:
    """It sets the epoch at the start of every loop, from 0, whatever the user has set or loaded."""
    return bool(_caller("accelerate.data_loader", "__iter__"))


def lightning_only_checks() -> bool:
    """It calls `iter` once, only to see that it works."""
    return bool(_caller("trainer.connectors.data_connector"))


def lightning_epoch() -> int | None:
    """What `fit` tells samplers. Resumed at the end of an epoch, it loads no loader's state."""
    frame = _caller("loops.fit_loop")
    return frame and frame.f_locals["self"].epoch_progress.current.processed
