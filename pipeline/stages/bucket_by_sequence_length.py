"""`bucket_by_sequence_length`."""

import itertools
from typing import Any

import numpy as np

from ...engine.core.columns import Column
from ...engine.errors import InvalidArgumentError
from ...engine.shapes import TensorShape
from ..core.chunk import Row
from ..core.description import frozen
from .group_by_window import Grouping
from .stacking import MisfitError, Padding, Stacking


@frozen
class Bucket(Grouping):
    name = "bucket_by_sequence_length"
    minimums = {"pad_to_bucket_boundary": 0, "drop_remainder": 0}
    boundaries: tuple[int, ...]
    batch_sizes: tuple[int, ...]
    pad_to_bucket_boundary: bool
    drop_remainder: bool
    stacking: Stacking

    def __post_init__(self) -> None:
        super().__post_init__()
        rising = all(a < b for a, b in itertools.pairwise(self.boundaries))
        if (
            not rising
            or len(self.batch_sizes) != len(self.boundaries) + 1
            or min(self.batch_sizes) < 1
        ):
            raise ValueError(
                "bucket_boundaries must rise, and bucket_batch_sizes must hold one more number, "
                f"each above 0: got {list(self.boundaries)} and {list(self.batch_sizes)}."
            )

    def signature(self) -> str:
        return f"{super().signature()} at {list(self.boundaries)} of {list(self.batch_sizes)}"

    @property
    def spec(self) -> Any:
        return self.stacking.spec(self.source.spec[0], None)

    def keys(self, measures: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.boundaries, measures, side="right")

    def capacity(self, key: int) -> int:
        too_long = self.pad_to_bucket_boundary and key == len(self.boundaries)
        return 1 if too_long else self.batch_sizes[key]

    def finish(self, key: int, columns: list[Column], size: int) -> Row | Exception | None:
        stacking = self.stacking
        if self.pad_to_bucket_boundary and isinstance(stacking, Padding):
            if key == len(self.boundaries):
                problem = (
                    f"{self} pads to the bucket's boundary, so elements must be shorter than "
                    f"{self.boundaries[-1]}. Add a boundary, or filter out longer ones."
                )
                return InvalidArgumentError(problem)
            shapes = [
                shape and _filled(shape, self.boundaries[key] - 1) for shape in stacking.shapes
            ]
            stacking = Padding(tuple(shapes), stacking.values)
        if self.drop_remainder and size < self.batch_sizes[key]:
            return None
        try:
            return stacking.stack(self.source.spec[0], columns)
        except MisfitError as error:
            return InvalidArgumentError(f"{self} cannot take an element of bucket {key}. {error}")


def _filled(shape: TensorShape, size: int) -> TensorShape:
    return TensorShape([size if known is None else known for known in shape])
