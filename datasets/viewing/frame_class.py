"""The class of `as_dataframe`'s result. It stands apart because it needs pandas to be defined."""

from typing import Any

import pandas

from ...engine.util.markup import join, table, tag
from ..features.flat import FlatFeature
from .pictures import embedded, first_frame, is_mask, thumbnail
from .values import as_text

_ROWS_SHOWN = 50
_SIDE = 96


class ExampleFrame(pandas.DataFrame):
    """A DataFrame that shows images and class names, and still does after rows are selected."""

    _metadata = ["_features"]
    _features: dict[str, FlatFeature] = {}

    @property
    def _constructor(self) -> type["ExampleFrame"]:
        return ExampleFrame

    def _repr_html_(self) -> str:
        rows = (
            [tag("b", str(index)), *map(self._cell, self.columns, values)]
            for index, *values in self.head(_ROWS_SHOWN).itertuples(name=None)
        )
        note = f"The first {_ROWS_SHOWN} of {len(self):,} rows." if len(self) > _ROWS_SHOWN else ""
        return join(table(["", *map(str, self.columns)], rows), tag("p", note) if note else None)

    def _cell(self, name: Any, value: Any) -> Any:
        flat = self._features.get(name)
        text = as_text(value, flat, limit=500)
        if flat and flat.is_image and (pixels := first_frame(value)) is not None:
            picture = thumbnail(pixels, _SIDE, is_mask=is_mask(name, flat))
            return embedded(picture, alt=text, title=text)
        return text
