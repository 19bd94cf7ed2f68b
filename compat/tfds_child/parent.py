"""A task's way to the user's process, which only ever calls and is answered."""

import queue
import threading
from typing import Any

from ...datasets.tfds_catalog.child import Question

replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
answers: queue.SimpleQueue[Any] = queue.SimpleQueue()

_turn = threading.Lock()


def ask(method: str, *arguments: Any) -> Any:
    """Calls a method of the `Host`. If that fails, the error stays there and this process ends."""
    with _turn:
        replies.put(Question(method, arguments))
        return answers.get()
