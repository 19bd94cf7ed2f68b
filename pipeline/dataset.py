"""`Dataset`: tf.data's methods, each of which adds one node to a frozen description."""

import contextlib
import logging
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ..engine import dtypes, elements, nest
from ..engine.core import structure
from ..engine.core.folding import constant_value
from ..engine.core.tensor import NeedsValueError, Tensor, is_symbolic
from ..engine.errors import did_you_mean
from ..engine.sessions import iterators
from ..engine.spec import CompositeTensor, TensorSpec
from ..engine.util.lazy import lazy_import
from . import profiling
from .core.binding import DatasetSpec, as_variant, require_bound
from .core.description import whole_number
from .core.drawing import stages_html
from .core.node import Node
from .core.seeds import Seed, is_distributed
from .executor.executor import inline_run
from .handoff import for_jax
from .iterator import Iterator, RowIterator
from .sources import arrays, file_names, indexable, ranges
from .sources.block_cache import BUDGET_BYTES
from .sources.generator import from_generator
from .stages import randomness, stacking, whole_dataset
from .stages.assert_cardinality import AssertCardinality
from .stages.batch import batched
from .stages.batch_by_tokens import batched_by_tokens
from .stages.bucket_by_sequence_length import Bucket
from .stages.cache import Cache
from .stages.cache_file import adopt_seeds, file_cache
from .stages.concatenate import concatenated
from .stages.distribute import distributed, refuse_unknown_rank
from .stages.filter import Filter, TakeWhile, Unique
from .stages.from_parts import from_parts
from .stages.function import NoElementError, learn_specs, spec_is_known
from .stages.group_by_window import GroupByWindow
from .stages.ignore_errors import IgnoreErrors
from .stages.interleave import interleaved
from .stages.map import mapped, measured, numpy_mapped
from .stages.pack import packed
from .stages.prefetch import Prefetch
from .stages.repeat import Repeat
from .stages.sample_from_datasets import Choose, Sample, checked_weights
from .stages.scan import Reduce, Scan, scanned
from .stages.shard import Shard
from .stages.shuffle import Shuffle
from .stages.skip import Skip
from .stages.take import Take
from .stages.unbatch import Unbatch, rebatched
from .stages.window import Window
from .stages.with_options import Options, WithOptions, options_in
from .stages.zip import Zip

AUTOTUNE = -1
"""Leaves a number of calls or a buffer's size to Feedline."""

if TYPE_CHECKING:
    from . import saved
    from .handoff import for_keras, for_torch
    from .stages import rejection_resample
else:  # Few programs need the first two, and the others import their frameworks.
    saved = lazy_import("feedline.pipeline.saved")
    rejection_resample = lazy_import("feedline.pipeline.stages.rejection_resample")
    for_keras = lazy_import("feedline.pipeline.handoff.for_keras")
    for_torch = lazy_import("feedline.pipeline.handoff.for_torch")

_NOT_AN_ARRAY = (
    "A Dataset is no array. Loop over it, or hand it to a framework with to_keras(), to_torch() or "
    "to_jax(). Its shapes are in element_spec."
)
_NO_POSITION = (
    " A position is an iterator's: call this on `batches = iter(ds)`, and loop over that."
)
_ADVICE = {
    "shape": f" {_NOT_AN_ARRAY}",
    "snapshot": " Keep computed elements with cache(filename), or with save() and load().",
    "state_dict": _NO_POSITION,
    "load_state_dict": _NO_POSITION,
}
_Function = Callable[..., Any]


class Dataset(CompositeTensor):
    """A sequence of elements, described and not yet computed. Each loop over it is a new epoch.

    tf.data's arguments `name` and `deterministic` have no effect: threads never change the order.
    """

    def __init__(self, node: Node) -> None:
        if not isinstance(node, Node):
            raise TypeError("Make a Dataset with a source such as Dataset.from_tensor_slices().")
        self._node = node

    # Sources

    @staticmethod
    def from_tensor_slices(tensors: Any, name: str | None = None) -> "Dataset":
        """The rows of `tensors`: an array, or a tuple or dict. Only a memmap is not copied."""
        return Dataset(arrays.from_tensor_slices(tensors))

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> "Dataset":
        """One element, which is `tensors`."""
        return Dataset(arrays.from_tensors(tensors))

    @staticmethod
    def range(*args: Any, output_type: Any = dtypes.int64, name: str | None = None) -> "Dataset":
        """The numbers of Python's `range(*args)`, in the dtype `output_type`."""
        if not 1 <= len(args) <= 3 or any(arg is None for arg in args):
            raise ValueError(f"range takes stop, or start, stop and step: got {args}.")
        start, stop, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
        return Dataset(ranges.Range(start, stop, step, dtypes.as_dtype(output_type)))

    @staticmethod
    def counter(
        start: Any = 0, step: Any = 1, dtype: Any = dtypes.int64, name: str | None = None
    ) -> "Dataset":
        """Numbers of `dtype` without end, from `start` on and `step` apart."""
        return Dataset(ranges.Range(start, None, step, dtypes.as_dtype(dtype)))

    @staticmethod
    def random(
        seed: Any = None, rerandomize_each_iteration: bool | None = None, name: str | None = None
    ) -> "Dataset":
        """Random int64 values below 2**32, without end.

        With a `seed` they are the same in each epoch, unless `rerandomize_each_iteration`.
        """
        once = seed is not None and not rerandomize_each_iteration
        return Dataset(ranges.Random(_seed(seed, orders=False, varies=not once), once))

    @staticmethod
    def from_generator(
        generator: Callable[..., Iterable[Any]],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Sequence[Any] | None = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> "Dataset":
        """What `generator(*args)` yields. It is called anew for each epoch.

        An element has the specs `output_signature`, or else `output_types` and `output_shapes`.
        """
        spec = elements.declared_spec(output_signature, output_types, output_shapes)
        return Dataset(from_generator(generator, () if args is None else args, spec))

    @staticmethod
    def from_source(
        obj: Any,
        output_signature: Any = None,
        *,
        num_parallel_calls: int | None = None,
        processes: int | None = None,
    ) -> "Dataset":
        """The elements of an object that has a length and an index, read by position.

        Args:
            obj: A list, a PyTorch or Hugging Face dataset, or anything else with `__len__` and
                `__getitem__`. If it has `__getitems__`, that is asked for many positions at once.
            output_signature: The specs of an element. By default they are those of element 0,
                which is read now, with None for each dimension and Python's numbers at 64 bits.
            num_parallel_calls: How many threads may call `obj` at once, or AUTOTUNE. By default
                it is called by one at a time, in order.
            processes: How many worker processes read instead, or AUTOTUNE, for code that holds
                the GIL. Each has a copy of `obj` as it is now.
        """
        return Dataset(indexable.from_source(obj, output_signature, num_parallel_calls, processes))

    @staticmethod
    def from_parts(fn: Callable[[int, int], "Dataset"], count: int) -> "Dataset":
        """The endless datasets `fn(index, count)` take turns, with an element each.

        After `batch` and `distribute`, a rank runs only its own parts, and saves only their places.
        """
        return _checked(from_parts(lambda *which: _nodes([fn(*which)], "from_parts")[0], count))

    @staticmethod
    def list_files(
        file_pattern: Any, shuffle: bool | None = None, seed: Any = None, name: str | None = None
    ) -> "Dataset":
        """The names that match `file_pattern`, or any in a list of patterns.

        They are shuffled by `seed`, or sorted with `shuffle=False`.
        """
        names = Dataset(file_names.list_files(file_pattern))
        return names.shuffle(seed=seed) if shuffle is None or shuffle else names

    @staticmethod
    def load(
        path: Any,
        element_spec: Any = None,
        compression: str | None = None,
        reader_func: Callable[["Dataset"], "Dataset"] | None = None,
        wait: bool = False,
    ) -> "Dataset":
        """The elements that `save` wrote to the folder `path`, whose spec must fit `element_spec`.

        Several shards take turns, unless `reader_func` makes one dataset of the dataset of them.
        `compression` and `wait` have no effect.
        """
        shards = list(map(Dataset, saved.load(path, element_spec)))
        if reader_func is not None:
            return Dataset.from_tensor_slices(shards).apply(reader_func)
        if len(shards) == 1:
            return shards[0]
        turns = Dataset.from_tensor_slices(shards).interleave(lambda shard: shard, len(shards))
        return Dataset(AssertCardinality(turns._node, sum(map(len, shards))))

    @staticmethod
    def zip(*args: Any, datasets: Any = None, name: str | None = None) -> "Dataset":
        """Elements side by side, until the shortest dataset ends.

        The datasets come as `args`, or as one tuple or dict, which may be named `datasets`.
        """
        given = datasets if datasets is not None else args[0] if len(args) == 1 else args
        given = elements.map_leaves(lambda leaf: leaf, given)
        outline = nest.map_structure(lambda _: 0, given)
        randomness.refuse_zipped_twice(sources := _nodes(nest.flatten(given), "zip"))
        return Dataset(randomness.agree_on_orders(Zip(sources, [outline])))

    @staticmethod
    def sample_from_datasets(
        datasets: Sequence["Dataset"],
        weights: Any = None,
        seed: Any = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: bool | None = None,
    ) -> "Dataset":
        """Draws each element from one of `datasets`, at random and by `weights`, or else evenly.

        It ends when all have, or with `stop_on_empty_dataset` when one has. With a `seed` the draws
        are the same in each epoch, unless `rerandomize_each_iteration`.
        """
        sources = _nodes(datasets, "sample_from_datasets")
        rerandomize = (
            seed is None if rerandomize_each_iteration is None else rerandomize_each_iteration
        )
        shares = checked_weights(weights, len(sources))
        stage_seed = _seed(seed, varies=rerandomize)
        node = Sample(sources, stop_on_empty_dataset, shares, stage_seed, rerandomize)
        return _checked(randomness.agree_on_orders(node))

    @staticmethod
    def choose_from_datasets(
        datasets: Sequence["Dataset"], choice_dataset: "Dataset", stop_on_empty_dataset: bool = True
    ) -> "Dataset":
        """Takes each element from that of `datasets` whose number comes next in `choice_dataset`.

        Choosing one that has ended ends all if `stop_on_empty_dataset`, and is otherwise skipped.
        """
        *sources, choices = _nodes([*datasets, choice_dataset], "choose_from_datasets")
        _require_scalars(choices, dtypes.INTEGERS, "The choices of choose_from_datasets")
        return _checked(Choose(tuple(sources), stop_on_empty_dataset, choices))

    # Functions of elements

    def map(
        self,
        map_func: _Function,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
        *,
        output_signature: Any = None,
    ) -> "Dataset":
        """`map_func` of each element. It is traced now, or called as Python if it needs values.

        `num_parallel_calls` is a number of threads, or AUTOTUNE; without it, Python is called in
        order. `output_signature` gives the specs of a Python result, else the first one does.
        `synchronous` and `use_unbounded_threadpool` have no effect.
        """
        return Dataset(mapped(self._node, map_func, num_parallel_calls, output_signature))

    def numpy_map(
        self,
        map_func: _Function,
        num_parallel_calls: Any = None,
        *,
        output_signature: Any = None,
        processes: int | None = None,
    ) -> "Dataset":
        """`map_func` of each element's plain arrays. It is any Python function, and never traced.

        A tuple is spread over the parameters of a function that needs more than one.
        `num_parallel_calls` and `output_signature` are as in `map`. For code that holds the GIL,
        `processes` runs it in that many worker processes, or AUTOTUNE, with the same results. Each
        has a copy of the function as it is now.
        """
        arguments = self._node, map_func, num_parallel_calls, output_signature, processes
        return Dataset(numpy_mapped(*arguments, with_rng=False))

    def random_map(
        self,
        map_func: _Function,
        seed: int | None = None,
        num_parallel_calls: Any = None,
        *,
        output_signature: Any = None,
        processes: int | None = None,
    ) -> "Dataset":
        """Like `numpy_map`, as `map_func(element, rng)`, with a NumPy generator of its own.

        `seed` fixes each epoch's draws. `num_parallel_calls`, `output_signature` and `processes`
        are as in `numpy_map`.
        """
        arguments = self._node, map_func, num_parallel_calls, output_signature, processes
        return Dataset(numpy_mapped(*arguments, with_rng=True, seed=seed))

    def filter(self, predicate: _Function, name: str | None = None) -> "Dataset":
        """The elements for which `predicate` holds."""
        return Dataset(Filter(self._measured(predicate, dtypes.bool, "filter")))

    def take_while(self, predicate: _Function, name: str | None = None) -> "Dataset":
        """The elements before the first for which `predicate` fails."""
        return Dataset(TakeWhile(self._measured(predicate, dtypes.bool, "take_while")))

    def flat_map(self, map_func: _Function, name: str | None = None) -> "Dataset":
        """The elements of the datasets that `map_func` returns, one dataset after another."""
        return Dataset(interleaved(self._node, map_func, 1, 1, None, "flat_map"))

    def interleave(
        self,
        map_func: _Function,
        cycle_length: Any = None,
        block_length: Any = None,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """Like `flat_map`, but the datasets that `map_func` returns take turns.

        `cycle_length` of them (16) are open, and each gives `block_length` elements (1) in its
        turn. With `num_parallel_calls`, threads read them ahead.
        """
        lengths = cycle_length, block_length, num_parallel_calls
        return Dataset(interleaved(self._node, map_func, *lengths, "interleave"))

    def scan(self, initial_state: Any, scan_func: _Function, name: str | None = None) -> "Dataset":
        """The outputs of `state, output = scan_func(state, element)`, from `initial_state` on."""
        return Dataset(scanned(Scan, self._node, initial_state, scan_func))

    def unique(self, name: str | None = None) -> "Dataset":
        """The first of each distinct integer or string."""
        _require_scalars(self._node, dtypes.INTEGERS | {dtypes.string}, "The elements of unique")
        return Dataset(Unique(self._node))

    def rejection_resample(
        self,
        class_func: _Function,
        target_dist: Any,
        initial_dist: Any = None,
        seed: int | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """Pairs of a class and an element, thinned at random to the shares in `target_dist`.

        `class_func` gives an element's class, from 0 on. `initial_dist` has the classes' present
        shares, which are otherwise estimated on the way. `seed` fixes each epoch's draws.
        """
        arguments = self._node, class_func, target_dist, initial_dist, seed
        return Dataset(rejection_resample.resampled(*arguments))

    def ignore_errors(
        self, log_warning: bool = False, name: str | None = None, *, max_errors: int | None = None
    ) -> "Dataset":
        """Drops elements that failed, and ends with an error past `max_errors` in one epoch.

        The iterator's `errors_ignored` counts them, and `log_warning` logs each.
        """
        if is_distributed(self._node):
            raise ValueError(
                "After distribute(), ignore_errors() would drop a batch on one rank alone, and "
                "leave the others waiting for it. Call it before batch()."
            )
        log = logging.getLogger("feedline").warning if log_warning else None
        return Dataset(IgnoreErrors(self._node, max_errors, log))

    def apply(self, transformation_func: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """`transformation_func(self)`, for chaining."""
        return Dataset(*_nodes([transformation_func(self)], "The function of apply"))

    # Order

    def shuffle(
        self,
        buffer_size: Any = None,
        seed: Any = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
        *,
        budget: int = BUDGET_BYTES,
    ) -> "Dataset":
        """Mixes as a buffer of `buffer_size` elements does; with no size, mixes all of them.

        `seed` fixes the orders. Each epoch has its own, unless `reshuffle_each_iteration=False`.
        Row groups that would take more than `budget` bytes are mixed that many bytes at a time.
        """
        size = whole_number(buffer_size, "buffer_size of shuffle")
        size = None if isinstance(size, int) and size == whole_dataset.UNKNOWN_CARDINALITY else size
        reshuffle = reshuffle_each_iteration is None or reshuffle_each_iteration
        seed, fed = (0, seed) if is_symbolic(seed) else (seed, None)
        stage_seed = _seed(seed, once=not reshuffle)
        budget = whole_number(budget, "budget of shuffle", 1)
        return Dataset(Shuffle(self._node, size, reshuffle, stage_seed, fed, budget))

    def take(self, count: Any, name: str | None = None) -> "Dataset":
        """At most the first `count` elements; all of them for -1."""
        return Dataset(Take(self._node, count))

    def skip(self, count: Any, name: str | None = None) -> "Dataset":
        """All but the first `count` elements, which are never computed; none for -1."""
        return Dataset(Skip(self._node, count))

    def shard(self, num_shards: Any, index: Any, name: str | None = None) -> "Dataset":
        """Every `num_shards`-th element, from `index` on."""
        return Dataset(randomness.agree_on_orders(Shard(self._node, num_shards, index)))

    def repeat(self, count: Any = None, name: str | None = None) -> "Dataset":
        """`count` passes, or passes without end. Each is shuffled and augmented anew."""
        return Dataset(Repeat(self._node, -1 if count is None else count))

    def concatenate(self, dataset: "Dataset", name: str | None = None) -> "Dataset":
        """These elements, and then those of `dataset`."""
        return Dataset(concatenated(*_nodes([self, dataset], "concatenate")))

    def enumerate(self, start: Any = 0, name: str | None = None) -> "Dataset":
        """Pairs of a number, from `start` on, and an element."""
        return Dataset(Zip((Dataset.counter(start)._node, self._node), [(0, 0)], "enumerate"))

    # Batches

    def batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        num_parallel_calls: Any = None,
        deterministic: bool | None = None,
        name: str | None = None,
        *,
        pad_remainder: bool = False,
    ) -> "Dataset":
        """Stacks `batch_size` elements. `drop_remainder` leaves out a short last batch.

        `pad_remainder` fills it up, and gives each as `(batch, mask)`. `num_parallel_calls` has no
        effect.
        """
        remainder = drop_remainder, pad_remainder
        return Dataset(batched(self._node, batch_size, *remainder, stacking.Stacking()))

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: Any = False,
        name: str | None = None,
        *,
        pad_remainder: bool = False,
    ) -> "Dataset":
        """Like `batch`, with its `batch_size`, `drop_remainder` and `pad_remainder`, but pads.

        Tensors grow to `padded_shapes`, where None or -1 is the batch's longest. `padding_values`
        fill them: by default 0, or the empty string.
        """
        padding = stacking.padding_for(self._node.spec, padded_shapes, padding_values)
        remainder = drop_remainder, pad_remainder
        return Dataset(batched(self._node, batch_size, *remainder, padding))

    def ragged_batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        row_splits_dtype: Any = dtypes.int64,
        name: str | None = None,
    ) -> "Dataset":
        """Like `batch`, with its `batch_size` and `drop_remainder`, but sizes may differ.

        A shape that is not fully known gives a ragged tensor, with splits of `row_splits_dtype`.
        """
        ragged = stacking.Ragged(dtypes.as_dtype(row_splits_dtype))
        return Dataset(batched(self._node, batch_size, drop_remainder, False, ragged))

    def unbatch(self, name: str | None = None) -> "Dataset":
        """The rows of each element."""
        return _checked(Unbatch(self._node))

    def rebatch(
        self, batch_size: Any, drop_remainder: bool = False, name: str | None = None
    ) -> "Dataset":
        """The same rows in batches of `batch_size`, or of the sizes in a list in turn.

        `drop_remainder` leaves out a short last batch.
        """
        return Dataset(rebatched(self.unbatch()._node, batch_size, drop_remainder))

    def window(
        self,
        size: Any,
        shift: Any = None,
        stride: Any = 1,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> "Dataset":
        """Windows of `size` elements, each `stride` apart. Each leaf becomes a small dataset.

        Windows start `shift` apart, by default `size`. `drop_remainder` leaves out short ones.
        """
        shift = size if shift is None else shift
        return Dataset(Window(self._node, size, shift, stride, drop_remainder))

    def group_by_window(
        self,
        key_func: _Function,
        reduce_func: Callable[[Any, "Dataset"], "Dataset"],
        window_size: Any = None,
        window_size_func: _Function | None = None,
        name: str | None = None,
    ) -> "Dataset":
        """Gathers elements by an integer `key_func`, and flattens `reduce_func(key, window)`.

        A window is full at `window_size` elements, or at `window_size_func(key)`.
        """
        if (window_size is None) == (window_size_func is None):
            raise ValueError("group_by_window needs one of window_size and window_size_func.")
        keyed = self._measured(key_func, dtypes.int64, "group_by_window")
        groups = GroupByWindow(keyed, window_size, window_size_func)
        return Dataset(interleaved(groups, reduce_func, 1, 1, None, "group_by_window"))

    def bucket_by_sequence_length(
        self,
        element_length_func: _Function,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> "Dataset":
        """Batches of elements whose `element_length_func` lies between two `bucket_boundaries`.

        `bucket_batch_sizes` has a size for each bucket, so one more than there are boundaries.
        `padded_shapes`, `padding_values` and `drop_remainder` are as in `padded_batch`.
        `pad_to_bucket_boundary` pads to the bucket's greatest length, and `no_padding` not at all.
        """
        how = stacking.Stacking()
        if not no_padding:
            how = stacking.padding_for(self._node.spec, padded_shapes, padding_values)
        lengths = self._measured(element_length_func, dtypes.int64, "bucket_by_sequence_length")
        buckets = tuple(map(int, bucket_boundaries)), tuple(map(int, bucket_batch_sizes))
        return Dataset(Bucket(lengths, *buckets, pad_to_bucket_boundary, drop_remainder, how))

    def batch_by_tokens(self, budget: int, *, padding_values: Any = None) -> "Dataset":
        """Batches, in order, whose rows times their longest row are at most `budget`.

        `padding_values` are as in `padded_batch`.
        """
        return Dataset(batched_by_tokens(self._node, budget, padding_values))

    def pack(
        self,
        length: int,
        *,
        split: bool = False,
        truncate: bool = False,
        window: int | None = None,
        padding_values: Any = None,
    ) -> "Dataset":
        """Lays sequences end to end, and gives `(packed, segment_ids, positions)` of `length`.

        Segments count from 1. A scalar beside the sequences is spread over their tokens.

        Args:
            split: A sequence that does not fit fills the row first. Else it starts the next one.
            truncate: Cuts off what is longer than a row. Else that goes on in another.
            window: Fits whole sequences best among so many at a time. Else they keep their order.
            padding_values: What fills the rest of a row, whose segment is 0.
        """
        return Dataset(packed(self._node, length, split, truncate, window, padding_values))

    def distribute(
        self, num_replicas: int | None = None, rank: int | None = None, *, uneven: bool = False
    ) -> "Dataset":
        """This rank's rows of every batch. Call it after batching, and seed each shuffle.

        Args:
            num_replicas: How many ranks share a batch. By default PyTorch, JAX or the launcher
                tells, once a loop opens. `distribute(1, 0)` says that this rank wants every row.
            rank: Which of them this one is. Give both numbers, or neither.
            uneven: Allows batches with fewer rows than there are ranks.
        """
        return Dataset(distributed(self._node, num_replicas, rank, uneven))

    # Running

    def cache(self, filename: Any = "", name: str | None = None, *, key: Any = None) -> "Dataset":
        """Keeps the first epoch's elements for later ones, in memory or under `filename`.

        A file is written again when the stages, their functions or the files that they read have
        changed. `key` stands for what cannot be hashed, such as a connection that a function uses.
        """
        refuse_unknown_rank(self._node)
        if not is_symbolic(filename):
            filename = os.fsdecode(filename.numpy() if isinstance(filename, Tensor) else filename)
            if not filename:
                return Dataset(Cache(self._node))
        return Dataset(file_cache(self._node, filename, key))

    def save(
        self, path: Any, compression: str | None = None, shard_func: _Function | None = None
    ) -> None:
        """Runs one epoch into the folder `path`, for `load`. It replaces an earlier save there.

        `shard_func` gives the number of each element's file; by default there is one.
        `compression` has no effect, so that elements can be read by position.
        """
        saved.save(self._node, path, shard_func)

    def prefetch(self, buffer_size: Any, name: str | None = None) -> "Dataset":
        """Lets threads compute elements early. `buffer_size`, a number or AUTOTUNE, is a hint."""
        return Dataset(Prefetch(self._node, AUTOTUNE if buffer_size is None else buffer_size))

    def with_options(self, options: Options, name: str | None = None) -> "Dataset":
        """This dataset with `options` over those that it has."""
        return Dataset(WithOptions(self._node, Options().merge(options)))

    def options(self) -> Options:
        """All that `with_options` has set."""
        merged = Options()
        for options in options_in(self._node):
            merged = merged.merge(options)
        return merged

    def profile(self, num_elements: int | None = None) -> profiling.Profile:
        """Runs one epoch, or `num_elements`, and gives the rate, and time and memory by stage."""
        return profiling.profile(require_bound(self._node, "profile"), num_elements)

    # Reading

    @property
    def element_spec(self) -> Any:
        """The specs of an element, in its structure."""
        return nest.map_structure(lambda leaf: leaf, self._node.spec)  # Callers edit its dicts.

    def __iter__(self) -> Iterator:
        return Iterator(self._node)

    def iterator(self, *, epoch: int | None = None, as_numpy: bool = False) -> Iterator:
        """An iterator of plain values if `as_numpy`. A given `epoch` is not counted as a loop."""
        return Iterator(self._node, epoch=whole_number(epoch, "epoch", 0), plain=as_numpy)

    def as_numpy_iterator(self) -> Iterator:
        """An iterator of plain arrays, NumPy scalars and `bytes`."""
        return Iterator(self._node, plain=True)

    def make_one_shot_iterator(self) -> iterators.Iterator:
        """For a graph: an iterator that goes through the elements once in each session."""
        return iterators.make_one_shot_iterator(self)

    def make_initializable_iterator(self, shared_name: str | None = None) -> iterators.Iterator:
        """For a graph: starts when its `initializer` runs. Those of one `shared_name` are one."""
        return iterators.make_initializable_iterator(self, shared_name)

    _iterator_type = RowIterator
    output_types = property(iterators.get_output_types)
    output_shapes = property(iterators.get_output_shapes)

    def __getitem__(self, index: int) -> Any:
        """The element that the first epoch gives at `index`."""
        node = require_bound(self._node, "index")
        if isinstance(index, str | slice):
            raise TypeError(
                f"A dataset is indexed by position, not by {index!r}. Use take() and skip() for a "
                "part of it, and map() to pick a feature."
            )
        if not node.indexed:
            stream = next(each for each in node.nodes if not each.indexed)
            raise TypeError(f"After {stream}, a dataset has no index. Use skip(i).take(1).")
        position = operator.index(index)
        position += len(self) if position < 0 else 0
        if position < 0 or node.count(position + 1) <= position:
            raise IndexError(f"There is no element {index} in a dataset of {len(self)}.")
        learn_specs(node)
        adopt_seeds(node)
        (row,) = inline_run(node).read(node, np.array([position])).rows()
        if isinstance(row, Exception):
            raise row
        return structure.builder(node.spec, plain=False)(row)

    def __len__(self) -> int:
        return require_bound(self._node, "count").finite_length()

    def __bool__(self) -> bool:
        return True

    def cardinality(self) -> Tensor:
        """The length, or INFINITE_CARDINALITY or UNKNOWN_CARDINALITY."""
        return whole_dataset.CARDINALITY(as_variant(self._node))

    def reduce(self, initial_state: Any, reduce_func: _Function, name: str | None = None) -> Any:
        """The last state of `state = reduce_func(state, element)`, from `initial_state` on."""
        node = scanned(Reduce, self._node, initial_state, reduce_func)
        return whole_dataset.single_element(node)

    def get_single_element(self, name: str | None = None) -> Any:
        """The element of a dataset that has exactly one."""
        return whole_dataset.single_element(self._node)

    # Frameworks

    def to_torch(self, device: Any = None) -> "for_torch.TorchDataset":
        """A PyTorch IterableDataset of tensors, with `state_dict` and `load_state_dict`.

        With a `device`, the next batches are on it before the loop asks for them.
        """
        return for_torch.TorchDataset(require_bound(self._node, "hand over"), device)

    def to_jax(self, device: Any = None) -> for_jax.JaxDataset:
        """An iterable of JAX arrays, kept ahead on `device` if that is given.

        That is a device or a sharding. After `distribute`, a sharding over several processes joins
        their rows into global arrays.
        """
        return for_jax.JaxDataset(require_bound(self._node, "hand over"), device)

    def to_keras(self, num_batches: int | None = None) -> "for_keras.KerasDataset":
        """What Keras 3's `fit` takes. A stream is counted by one pass, or has `num_batches`.

        Batches come in the pipeline's order. A Keras distribution divides each among processes.
        """
        return for_keras.KerasDataset(require_bound(self._node, "hand over"), num_batches)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise TypeError(_NOT_AN_ARRAY)

    def __repr__(self) -> str:
        kind = type(self).__name__
        if kind == "Dataset":
            kind = self._node.name.title().replace("_", "").removesuffix("Dataset") + "Dataset"
        spec = self.element_spec if spec_is_known(self._node) else "<unknown until it is read>"
        return f"<{kind} element_spec={spec}>"

    def _repr_html_(self) -> str:
        return stages_html(self._node, repr(self))

    if not TYPE_CHECKING:  # A type checker that saw this would accept any name.

        def __getattr__(self, name: str) -> Any:
            if isinstance(member := getattr(type(self), name, None), property):
                return member.__get__(self)  # Python hid the AttributeError that it raised.
            hint = _ADVICE.get(name) or did_you_mean(name, dir(self))
            if not name.startswith("_") and spec_is_known(self._node):
                spec = self._node.spec
                if isinstance(spec, dict) and name in spec:
                    hint = (
                        f" For its spec, write ds.element_spec[{name!r}]. For its data, loop over "
                        f"the elements: for example in ds: example[{name!r}]."
                    )
            raise AttributeError(f"A Dataset has no attribute {name!r}.{hint}")

    @property
    def _type_spec(self) -> DatasetSpec:
        return DatasetSpec(self._node.spec)

    def _as_variant(self) -> Tensor:
        return as_variant(self._node)

    def _measured(self, function: _Function, dtype: dtypes.DType, name: str) -> Node:
        return measured(self._node, function, dtype, name)


DatasetSpec._wrap = Dataset


def _nodes(datasets: Iterable[Any], user: str) -> tuple[Node, ...]:
    datasets = list(datasets)
    if not datasets or not all(isinstance(dataset, Dataset) for dataset in datasets):
        kinds = ", ".join(type(dataset).__name__ for dataset in datasets) or "nothing"
        raise TypeError(f"{user} needs datasets, but got {kinds}.")
    return tuple(dataset._node for dataset in datasets)


def _checked(node: Node) -> Dataset:
    """The dataset of a node whose inputs may not fit it, which its spec then says."""
    if len(node.inputs) > 1 or spec_is_known(node):
        with contextlib.suppress(NeedsValueError, NoElementError):
            _ = node.spec
    return Dataset(node)


def _seed(seed: Any, **nature: bool) -> Seed:
    if is_symbolic(seed) and (seed := constant_value(seed)) is None:
        raise NeedsValueError("A stage's seed must be known when the pipeline is built.")
    return Seed.make(whole_number(seed, "seed"), **nature)


def _require_scalars(node: Node, allowed: frozenset[dtypes.DType], what: str) -> None:
    spec = node.spec
    if not (isinstance(spec, TensorSpec) and spec.dtype in allowed and not spec.shape.rank):
        kinds = "integers or strings" if dtypes.string in allowed else "integers"
        raise TypeError(f"{what} must be scalar {kinds}, but are {spec}.")
