"""What `processes=` asks for, and what such a stage hands to the executor."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from .chunk import Chunk
from .description import whole_number
from .node import Node
from .pickling import pickled

Prepare: TypeAlias = Callable[[Any], Callable[[Any], Chunk]]


class Processes:
    """`count` workers, or -1 for one on each core, that each hold a copy of the user's `subject`.

    It is pickled at once, since its first call here may open a file that no pickle can hold.
    """

    def __init__(self, subject: Any, count: int, name: str) -> None:
        self.count = count
        self.threads = max(2 * count, 2)
        """Enough to keep the workers busy while other stages are."""
        try:
            self.pickled = pickled(subject)
        except Exception as error:
            raise TypeError(
                f"{name} cannot send what it was given to its processes: {error}. Make locks, "
                "files and connections on the first call, or use num_parallel_calls for threads."
            ) from error


def processes_for(subject: Any, count: Any, calls: Any, name: str) -> Processes | None:
    """From the arguments `processes` and `num_parallel_calls` of a method."""
    if not (count := whole_number(count, f"number of processes of {name}", -1)):
        return None
    if calls is not None:
        raise ValueError(f"{name} runs on threads or on processes. Leave out num_parallel_calls.")
    return Processes(subject, count, name)


class Job(NamedTuple):
    """Some rows of a stage, for its workers to compute."""

    node: Node
    size: int
    prepare: Prepare
    """Runs once in each worker, on the subject. What it gives may stop short of all rows."""
    request: Callable[[int, int], Any]
    """What that is called on, for the rows between two."""
    blamed: Callable[[Exception, int], Exception]
    """Names a row in an error."""
