"""`read`: the files that people already have, as a dataset, with no copy and no preparing."""

# A str is a Sequence of str too, and the first overload that fits is the one meant.
# mypy: disable-error-code="overload-overlap"
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack, overload

from ...pipeline import Dataset
from ..metadata import DatasetInfo
from ..metadata.slicing import SplitArg
from .builder import open_in_place
from .opened import TableOptions
from .places import Place


class _Options(TypedDict, total=False):
    """The arguments of `read` that leave the type of its result alone."""

    columns: Sequence[str] | None
    format: str | None
    table: TableOptions | None
    decoders: Any


@overload
def read(
    path: Place,
    split: SplitArg = "train",
    *,
    with_info: Literal[False] = False,
    **options: Unpack[_Options],
) -> Dataset: ...
@overload
def read(
    path: Place, split: SplitArg = "train", *, with_info: Literal[True], **options: Unpack[_Options]
) -> tuple[Dataset, DatasetInfo]: ...
@overload
def read(
    path: Place,
    split: Sequence[SplitArg],
    *,
    with_info: Literal[False] = False,
    **options: Unpack[_Options],
) -> Sequence[Dataset]: ...
@overload
def read(
    path: Place, split: Sequence[SplitArg], *, with_info: Literal[True], **options: Unpack[_Options]
) -> tuple[Sequence[Dataset], DatasetInfo]: ...
@overload
def read(
    path: Place,
    split: Mapping[str, SplitArg] | None,
    *,
    with_info: Literal[False] = False,
    **options: Unpack[_Options],
) -> dict[str, Dataset]: ...
@overload
def read(
    path: Place,
    split: Mapping[str, SplitArg] | None,
    *,
    with_info: Literal[True],
    **options: Unpack[_Options],
) -> tuple[dict[str, Dataset], DatasetInfo]: ...
@overload
def read(
    path: Place, split: Any = "train", *, with_info: bool = False, **options: Unpack[_Options]
) -> Any: ...
def read(
    path: Place,
    split: Any = "train",
    *,
    columns: Sequence[str] | None = None,
    format: str | None = None,
    table: TableOptions | None = None,
    decoders: Any = None,
    with_info: bool = False,
) -> Any:
    """Opens files where they lie. Each element is a dict.

    Args:
        path: A file, folder, pattern or brace range, or a list of them, on a disk or at a URL.
        split: An expression such as `"train[:80%]"`, or a list or dict of them, which gives the
            same structure back. None gives a dict of all splits.
        columns: The only ones to read.
        format: `parquet`, `arrow`, `webdataset`, `array_record`, `tfrecord`, `csv`, `tsv`, `jsonl`,
            `text` or `photos`. Else the files' names and first bytes tell it.
        table: For a table that can be read in several ways, the answers that its error asks for,
            such as `{"quotes": True, "header_line": 1}`.
        decoders: A dict of decoders by feature, or a `PartialDecoding`.
        with_info: Gives `(dataset, info)`.
    """
    builder = open_in_place(path, columns=columns, format=format, table=table)
    dataset = builder.as_dataset(split, decoders=decoders)
    return (dataset, builder.info) if with_info else dataset
