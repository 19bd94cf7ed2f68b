"""`tf.distribute`, as far as a function that makes a dataset uses it."""

import dataclasses
from typing import Any

from .advice import ADVICE

__all__ = ["InputContext", "Strategy"]


@dataclasses.dataclass(frozen=True)
class InputContext:
    """Tells a function that makes a dataset which of several pipelines it builds."""

    num_input_pipelines: int = 1
    input_pipeline_id: int = 0
    num_replicas_in_sync: int = 1

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        """The rows of a global batch that go to each replica."""
        size, remainder = divmod(global_batch_size, self.num_replicas_in_sync)
        if remainder:
            raise ValueError(
                f"global_batch_size must be a multiple of the {self.num_replicas_in_sync} "
                f"replicas: got {global_batch_size}."
            )
        return size


class Strategy:
    """Only for annotations."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(f"Feedline has no strategies. {ADVICE['tf.distribute.*']}")
