"""Bounding boxes."""

import enum
from typing import Any, NamedTuple

from ...engine import dtypes
from .connector import DocArg, FeatureConnector
from .json_format import Content
from .tensors import Tensor


class BBox(NamedTuple):
    """The edges of a box."""

    ymin: float
    xmin: float
    ymax: float
    xmax: float


class BBoxFormat(enum.StrEnum):
    """The order of a box's four numbers. `REL` ones are fractions of the image's size."""

    XYXY = "XYXY"
    YXYX = "YXYX"
    XYWH = "XYWH"
    REL_XYXY = "REL_XYXY"
    REL_YXYX = "REL_YXYX"


class BBoxFeature(Tensor, tfds_module="bounding_boxes"):
    """A box as four floats: by default ymin, xmin, ymax and xmax, each from 0 to 1."""

    def __init__(
        self, *, doc: DocArg = None, bbox_format: BBoxFormat | str | None = BBoxFormat.REL_YXYX
    ):
        super().__init__(shape=(4,), dtype=dtypes.float32, doc=doc)
        self.bbox_format = BBoxFormat(bbox_format) if bbox_format else None

    def encode_example(self, example_data: Any, /) -> Any:
        edges = super().encode_example([float(edge) for edge in example_data])
        box, layout = BBox(*edges.tolist()), self.bbox_format or ""
        if layout.startswith("REL") and not all(0 <= edge <= 1 for edge in box):
            raise ValueError(
                f"The edges of a box lie from 0 to 1: got {box}. Divide by the image's size."
            )
        if layout.endswith("YXYX") and (box.ymax < box.ymin or box.xmax < box.xmin):
            raise ValueError(f"A box needs ymin <= ymax and xmin <= xmax: got {box}.")
        return edges

    def to_json_content(self) -> dict[str, Any]:
        layout = self.bbox_format and self.bbox_format.value
        return Content("boundingBox", shape=(4,), dtype="float32", bbox_format=layout)

    @classmethod
    def from_json_content(cls, value: dict[str, Any]) -> FeatureConnector:
        return cls(bbox_format=value.get("bbox_format"))
