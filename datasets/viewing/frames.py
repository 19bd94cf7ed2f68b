"""Examples as a pandas DataFrame."""

from typing import Any

from ...engine.util.lazy import lazy_import
from ..features.flat import flatten_features
from ..metadata import DatasetInfo
from .examples import flat_examples

_frame_class = lazy_import(f"{__package__}.frame_class", extra="pandas")


def as_dataframe(ds: Any, ds_info: DatasetInfo | None = None) -> Any:
    """A DataFrame of all the examples, with a column for each feature, such as `objects/label`.

    It holds plain values, in memory, so `take` some first. With `ds_info`, a notebook shows images
    as pictures and classes by name.
    """
    frame_class, rows = _frame_class.ExampleFrame, list(flat_examples(ds, ds_info))
    named = rows or list(flat_examples([getattr(ds, "element_spec", {})], ds_info))
    frame = frame_class(rows, columns=list(dict.fromkeys(key for row in named for key in row)))
    frame._features = flatten_features(ds_info.features if ds_info else None)
    return frame
