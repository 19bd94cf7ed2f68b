"""`with_options`. Only the number of threads has an effect: no option changes a result."""

import copy
from collections.abc import Iterator
from typing import Any

from ...engine.errors import did_you_mean
from ..core.description import frozen
from ..core.node import Node, Stage


class _Group:
    """Settings that are None until they are set, and that refuse unknown names."""

    def __init__(self, names: str, **groups: "_Group") -> None:
        vars(self).update(dict.fromkeys(names.split()), **groups)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise AttributeError(f"There is no option {name!r}.{did_you_mean(name, vars(self))}")
        vars(self)[name] = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Group) and vars(self) == vars(other)

    def _update(self, other: "_Group") -> None:
        for name, value in vars(other).items():
            if isinstance(value, _Group):
                getattr(self, name)._update(value)
            elif value is not None:
                setattr(self, name, value)


class Options(_Group):
    """Settings for `Dataset.with_options`. `threading.private_threadpool_size` sets the threads."""

    threading: Any

    def __init__(self) -> None:
        threading = _Group("max_intra_op_parallelism private_threadpool_size")
        super().__init__(
            "dataset_name deterministic experimental_deterministic "
            "experimental_external_state_policy experimental_slack "
            "experimental_symbolic_checkpoint experimental_warm_start",
            threading=threading,
            experimental_threading=threading,
            autotune=_Group(
                "autotune_algorithm cpu_budget enabled initial_parallelism min_parallelism "
                "ram_budget"
            ),
            experimental_distribute=_Group("auto_shard_policy num_devices"),
            experimental_optimization=_Group(
                "apply_default_optimizations autotune autotune_buffers filter_fusion "
                "filter_parallelization inject_prefetch map_and_batch_fusion "
                "map_and_filter_fusion map_fusion map_parallelization noop_elimination "
                "parallel_batch seq_interleave_prefetch shuffle_and_repeat_fusion"
            ),
        )

    def merge(self, options: "Options") -> "Options":
        """These settings, overridden by those that are set in `options`."""
        merged = copy.deepcopy(self)
        merged._update(options)
        return merged


@frozen
class WithOptions(Stage):
    name = "options"
    options: Options

    def signature(self) -> None:
        return None


def options_in(root: Node) -> Iterator[Options]:
    return (node.options for node in root.nodes if isinstance(node, WithOptions))


def chosen_threads(root: Node) -> int | None:
    chosen = [options.threading.private_threadpool_size for options in options_in(root)]
    return next(filter(None, reversed(chosen)), None)
