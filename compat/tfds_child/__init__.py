"""The process in which TFDS runs its own builders, with Feedline standing in for TensorFlow.

`datasets/tfds_catalog` starts it by name. Only `serve` changes the process; importing does not.
"""

import functools
import importlib
import threading
from typing import Any

from ...datasets.tfds_catalog.child import Task, TfdsBuilderError
from . import parent, surroundings
from .failures import explained


def serve(request: Any) -> Any:
    """Starts a task, or answers its question. Gives its next question, or its result."""
    if isinstance(request, Task):
        threading.Thread(target=_perform, args=(request,), daemon=True).start()
    else:
        parent.answers.put(request)
    if isinstance(reply := parent.replies.get(), TfdsBuilderError):
        raise reply
    return reply


def _perform(task: Task) -> None:
    try:
        tasks = _tasks(offline=task.function != "prepare")
        parent.replies.put(getattr(tasks, task.function)(task.dataset, **task.arguments))
    except BaseException as error:  # Some builders call `sys.exit`.
        parent.replies.put(explained(task.dataset, error))


@functools.cache
def _tasks(offline: bool) -> Any:
    surroundings.arrange(offline=offline)
    return importlib.import_module(".tasks", __name__)
