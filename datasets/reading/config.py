"""The finer choices of reading."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Self

from ..metadata.splits import FileInstruction


@dataclasses.dataclass(eq=False)
class ReadConfig:
    """TFDS's options for `load` and `as_dataset`.

    Attributes:
        options: Passed to `Dataset.with_options`.
        repeat_filenames: Repeats the split for ever.
        add_tfds_id: Adds `tfds_id`, the shard's name and the example's index in it.
        shuffle_seed: Makes `shuffle_files` repeatable.
        shuffle_reshuffle_each_iteration: False keeps one order of files for every epoch.
        interleave_cycle_length: How many shards take turns: 16, or 1 for an ordered dataset.
        interleave_block_length: How many examples a shard gives in its turn.
        input_context: Has `num_input_pipelines` and `input_pipeline_id`, which deal out shards.
        experimental_interleave_sort_fn: Reorders the list of pieces of shards.
        enable_ordering_guard: Refuses to read an ordered dataset out of order.

    The others cannot change the result, and Feedline needs none of them. It keeps no automatic
    cache, and always checks a shard's length.
    """

    options: Any = None
    try_autocache: bool = True
    repeat_filenames: bool = False
    add_tfds_id: bool = False
    shuffle_seed: int | None = None
    shuffle_reshuffle_each_iteration: bool | None = None
    interleave_cycle_length: int | None = None
    interleave_block_length: int | None = 16
    input_context: Any = None
    experimental_interleave_sort_fn: (
        Callable[[Sequence[FileInstruction]], Sequence[FileInstruction]] | None
    ) = None
    skip_prefetch: bool = False
    num_parallel_calls_for_decode: int | None = None
    num_parallel_calls_for_interleave_files: int | None = None
    enable_ordering_guard: bool = True
    assert_cardinality: bool = True
    override_buffer_size: int | None = None

    def replace(self, **changes: Any) -> Self:
        """A copy with some options changed."""
        return dataclasses.replace(self, **changes)
