"""The dataset of a split: records in TFDS's order, decoded, batched and prefetched."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...engine import files, nest
from ...engine.core.op import as_tensor
from ...engine.errors import DataLossError, NotFoundError, UnimplementedError
from ...engine.spec import TensorSpec
from ...engine.util.limits import RECORD_BYTES
from ...pipeline import AUTOTUNE, Dataset
from ...pipeline.core.seeds import Seed
from ..features import FeaturesDict
from ..features.partial import PartialDecoding
from ..metadata import DatasetInfo
from ..metadata.slicing import AbstractSplit, SplitArg
from ..metadata.splits import FileInstruction, SplitInfo
from .config import ReadConfig
from .records import IdentifiedRecords, SplitRecords
from .shard_ranges import ShardRanges
from .shards import MakeRecords, check_length, records_for

_CYCLE_LENGTH = 16


def ranges_of(info: DatasetInfo, split: SplitArg) -> list[FileInstruction]:
    """The ranges of shards that `split` selects, if they can be read."""
    folder = files.redact(info.data_dir)
    records = records_for(info)
    if not any(each.shard_lengths for each in info.splits.values()):
        raise UnimplementedError(
            f"The dataset_info.json in {folder} gives no shardLengths, as in TFDS's earliest "
            "releases. Read its shards with TFRecordDataset."
        )
    ranges = info.splits[split].file_instructions
    lengths = {name: each.shard_lengths for name, each in info.splits.items()}
    if not all(each and all(each) for each in lengths.values()):
        parts = AbstractSplit.from_spec(split).ranges(lengths)
        for name in dict.fromkeys(part.split for part in parts):
            _check_empty_shards(info.splits[name], folder, records)
    return ranges


def _check_empty_shards(split: SplitInfo, folder: str, records: MakeRecords) -> None:
    """A shard is checked when it is first read, and one that counts as empty never is."""
    for path, length in zip(split.filepaths, split.shard_lengths):
        if not length and files.exists(path):
            check_length(records, path, 0)
    if split.num_bytes and not split.num_examples:
        raise DataLossError(
            f"The dataset_info.json in {folder} gives split {split.name!r} "
            f"{int(split.num_bytes):,} bytes but no examples. Restore it, or prepare the dataset "
            "again with --overwrite."
        )


def chosen_features(info: DatasetInfo, decoders: Any) -> tuple[Any, Any]:
    """The features to read, and their decoders."""
    if info.features is None:
        folder = files.redact(info.data_dir)
        pattern = files.join(folder, f"{info.name}-*.tfrecord-*")
        raise NotFoundError(
            f"{folder} has no features.json, which TFDS up to 3.2.1 did not write, and no "
            f"builder named {info.name!r} is defined. Define its builder before loading, or read "
            f"the raw records with TFRecordDataset(io.gfile.glob({pattern!r})) and parse_example."
        )
    if isinstance(decoders, PartialDecoding):
        return decoders.extract_features(info.features), decoders.decoders
    return info.features, decoders


def read(
    info: DatasetInfo, split: SplitArg, decoders: Any, config: ReadConfig, shuffle_files: bool
) -> Any:
    features, decoders = chosen_features(info, decoders)
    ranges = ShardRanges(_arranged(ranges_of(info, split), config))
    mixes = shuffle_files and len(ranges.starts) > 1
    reshuffle = config.shuffle_reshuffle_each_iteration is not False
    records = (IdentifiedRecords if config.add_tfds_id else SplitRecords)(
        records_for(info)(ranges.paths, ranges.shard_lengths),
        ranges,
        cycle_length=_cycle_length(info, config, shuffle_files),
        block_length=config.interleave_block_length or 1,
        seed=Seed.make(config.shuffle_seed, once=not reshuffle) if mixes else None,
        reshuffle=reshuffle,
    )
    dataset = Dataset(records)
    if config.repeat_filenames:
        dataset = dataset.repeat()

    def decode(record: Any, *identifier: Any) -> Any:
        example = features.deserialize_example(record, decoders=decoders)
        return {**example, "tfds_id": identifier[0]} if identifier else example

    calls = config.num_parallel_calls_for_decode or AUTOTUNE
    dataset = dataset.map(decode, num_parallel_calls=calls)
    return dataset if config.options is None else dataset.with_options(config.options)


def stored_records(info: DatasetInfo, split: SplitArg) -> SplitRecords:
    """The records of a split, one range after another."""
    ranges = ShardRanges(ranges_of(info, split))
    records = records_for(info)(ranges.paths, ranges.shard_lengths)
    return SplitRecords(records, ranges, cycle_length=1, block_length=1, seed=None, reshuffle=False)


def _arranged(ranges: list[FileInstruction], config: ReadConfig) -> list[FileInstruction]:
    if config.experimental_interleave_sort_fn is not None:
        ranges = list(config.experimental_interleave_sort_fn(ranges))
    if (context := config.input_context) is None:
        return ranges
    if 1 < context.num_input_pipelines > len(ranges):
        raise ValueError(
            f"{len(ranges)} shards cannot be shared by {context.num_input_pipelines} input "
            "pipelines. Use even_splits() or Dataset.distribute(), which share out examples."
        )
    return ranges[context.input_pipeline_id :: context.num_input_pipelines]


def _cycle_length(info: DatasetInfo, config: ReadConfig, shuffle_files: bool) -> int:
    length = config.interleave_cycle_length
    if length is None or length == AUTOTUNE:
        length = 1 if info.disable_shuffling else _CYCLE_LENGTH
    if info.disable_shuffling and config.enable_ordering_guard and (shuffle_files or length != 1):
        option = "shuffle_files=True" if shuffle_files else f"interleave_cycle_length={length}"
        raise ValueError(
            f"{info.full_name} is ordered (disable_shuffling=True), and {option} would break its "
            "order. If that is meant, pass read_config=ReadConfig(enable_ordering_guard=False)."
        )
    return length


def supervised_decoders(info: DatasetInfo, decoders: Any) -> Any:
    """Decoders that spare the features which `supervised` leaves out."""
    features, keys = info.features, set(nest.flatten(info.supervised_keys))
    is_plain = type(features) is FeaturesDict and isinstance(decoders, Mapping | None)
    if not is_plain or not keys < set(features):
        return decoders
    spared = set(features) - keys
    return PartialDecoding(keys, {k: v for k, v in (decoders or {}).items() if k not in spared})


def supervised(dataset: Any, info: DatasetInfo) -> Any:
    keys, present = info.supervised_keys, sorted(dataset.element_spec)
    if keys is None:
        raise ValueError(
            f"as_supervised=True needs supervised_keys, and {info.full_name} has none. Leave it "
            f"out, and pick from the features {present} with map()."
        )
    if absent := [key for key in nest.flatten(keys) if key not in present]:
        raise ValueError(f"as_supervised=True needs {absent}, but the features are {present}.")
    return dataset.map(lambda example: nest.map_structure(example.__getitem__, keys))


def deliver(dataset: Any, batch_size: int | None, config: ReadConfig) -> Any:
    if batch_size == -1:
        return _whole(dataset)
    if batch_size:
        dataset = _batcher(dataset)(batch_size)
    return dataset if config.skip_prefetch else dataset.prefetch(AUTOTUNE)


def _batcher(dataset: Any) -> Callable[[int], Any]:
    specs = nest.flatten(dataset.element_spec)
    alike = all(isinstance(spec, TensorSpec) and spec.shape.is_fully_defined() for spec in specs)
    return dataset.batch if alike else dataset.padded_batch


def _whole(dataset: Any) -> Any:
    count = len(dataset)  # Only the metadata's word, until the shards are opened.
    RECORD_BYTES.check(f"With batch_size=-1, the list of {count:,} examples", 8 * count)
    for batch in _batcher(dataset)(max(count, 1)):
        return batch

    def empty(spec: TensorSpec) -> Any:
        sizes = [0, *(size or 0 for size in spec.shape)]
        return as_tensor(np.empty(sizes, spec.dtype.as_numpy_dtype), spec.dtype)

    return nest.map_structure(empty, dataset.element_spec)
