"""The picture of one example, with its mask and boxes drawn on it."""

import base64
import collections
import functools
import io
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...engine.errors import did_you_mean
from ...engine.image import resampling
from ...engine.util.lazy import lazy_import
from ...engine.util.markup import Html, tag, visible
from ..features import BBoxFeature
from ..features.flat import FlatFeature
from .examples import Example, items_of

Image = lazy_import("PIL.Image")
ImageDraw = lazy_import("PIL.ImageDraw")
ImageFont = lazy_import("PIL.ImageFont")

# fmt: off
_PALETTE = np.array([
    (100, 116, 139), (0, 174, 239), (232, 62, 140), (255, 193, 7), (46, 204, 113), (155, 89, 230),
    (255, 112, 40), (0, 206, 190), (220, 40, 50), (170, 220, 40), (60, 90, 240), (255, 160, 200),
], np.uint8)
# fmt: on
_BOX_COLOR = (124, 252, 0)
_TINT = 0.25
MAX_CHANNELS = 4


def color_of(number: int) -> tuple[int, ...]:
    return tuple(_colors(np.array(number)).tolist())


def _colors(numbers: np.ndarray) -> np.ndarray:
    """0 is grey. After each round of the palette, the colours come back darker."""
    rounds, places = np.divmod(numbers.astype(np.int64) - 1, len(_PALETTE) - 1)
    shades = 1 - 0.22 * (np.maximum(rounds, 0) % 3)
    return (_PALETTE[np.where(numbers == 0, 0, 1 + places)] * shades[..., None]).astype(np.uint8)


@functools.cache
def font(size: int) -> Any:
    """Pillow's own font has little more than ASCII, so it comes last."""
    for name in ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf"):
        try:
            return ImageFont.truetype(name, size)
        except OSError:
            continue
    return ImageFont.load_default(size)


def first_frame(value: Any) -> np.ndarray | None:
    """The pixels of an image, or of a sequence's first, channels last; None if there are none."""
    while isinstance(value, list | np.ndarray) and len(value) and getattr(value, "ndim", 4) > 3:
        value = value[0]
    if not isinstance(value, np.ndarray) or value.ndim < 2 or value.dtype.hasobject:
        return None
    if value.ndim == 3 and value.shape[0] <= MAX_CHANNELS < value.shape[2]:  # As PyTorch has them.
        value = np.moveaxis(value, 0, 2)
    return np.atleast_3d(value) if value.size else None


def _as_rgb(pixels: np.ndarray) -> np.ndarray:
    """Floats in [0, 1] keep their scale. Any other range but uint8's is stretched to be seen."""
    colors = pixels[..., : 1 if pixels.shape[2] < 3 else 3]
    if colors.dtype != np.uint8:
        colors = np.nan_to_num(colors.astype(np.float32), posinf=0, neginf=0)
        low, high = min(colors.min(), 0), max(colors.max(), 1)
        colors = np.rint((colors - low) * (255 / (high - low))).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(colors, (*colors.shape[:2], 3)))


def thumbnail(pixels: np.ndarray, side: int, *, is_mask: bool = False) -> Any:
    """A Pillow image whose longer side is `side`. Small images keep their sharp pixels."""
    scale = side / max(pixels.shape[:2])
    height, width = (max(round(length * scale), 1) for length in pixels.shape[:2])
    if is_mask:
        return Image.fromarray(_colors(_fitted(pixels, height, width)))
    method = Image.Resampling.NEAREST if scale >= 2 else Image.Resampling.LANCZOS
    return Image.fromarray(_as_rgb(pixels)).resize((width, height), method)


def _fitted(mask: np.ndarray, height: int, width: int) -> np.ndarray:
    return resampling.resize([mask], (height, width), "nearest")[0, ..., 0].astype(np.int64)


def embedded(picture: Any, **attributes: Any) -> Html:
    """An `img` element that holds its own pixels."""
    file, kind = io.BytesIO(), "png" if picture.getcolors(256) else "jpeg"
    picture.save(file, kind, quality=88)
    source = f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
    return tag("img", src=source, **attributes)


def is_mask(name: str, flat: FlatFeature) -> bool:
    if not flat.is_image or flat.feature.shape[2] != 1:
        return False
    return flat.feature.use_colormap or "mask" in name or "segment" in name


class Painter:
    """Draws the examples of one grid, which agree on the photo and on the mask's background."""

    def __init__(
        self,
        features: dict[str, FlatFeature],
        examples: Iterable[Example],
        image_key: str | None = None,
        preferred: Sequence[str] = (),
    ):
        examples = iter(examples)
        first = next(examples, {})
        self._features = {name: flat for name, flat in features.items() if name in first}
        images = [name for name, flat in self._features.items() if flat.is_image]
        if image_key is not None and image_key not in images:
            raise ValueError(
                f"No image is named {image_key!r}: there are {images}."
                + did_you_mean(image_key, images)
            )
        self._masks = [name for name in images if is_mask(name, features[name])]
        images.sort(key=lambda name: (name in self._masks, name not in preferred, name != "image"))
        self.image_key = image_key or next(iter(images), None)
        self.mask_key = None if self.image_key in self._masks else next(iter(self._masks), None)
        masked = itertools.chain([first], examples) if self.mask_key else ()
        self._background = _background(first_frame(e.get(self.mask_key or "")) for e in masked)
        self._painted: set[int] = set()

    def paint(self, example: Example, side: int) -> Any:
        """None where the example has no pixels."""
        pixels = first_frame(example.get(self.image_key or ""))
        if pixels is None:
            return None
        picture = thumbnail(pixels, side, is_mask=self.image_key in self._masks)
        if (mask := first_frame(example.get(self.mask_key or ""))) is not None:
            picture = self._with_mask(picture, mask)
        for name, flat in self._features.items():
            if isinstance(flat.feature, BBoxFeature) and example.get(name) is not None:
                self._draw_boxes(picture, example, name, pixels.shape)
        return picture

    def draws(self, name: str) -> bool:
        """Whether a feature is drawn over the picture."""
        flat = self._features.get(name)
        return name == self.mask_key or bool(flat and isinstance(flat.feature, BBoxFeature))

    def legend(self) -> list[tuple[tuple[int, ...], str]]:
        """The colour and the name of each value of the mask that has been painted."""
        flat = self._features.get(self.mask_key or "")
        return [
            (color_of(number), visible((flat and flat.class_name(number)) or str(number), 24))
            for number in sorted(self._painted)
        ]

    def _with_mask(self, picture: Any, mask: np.ndarray) -> Any:
        classes = _fitted(mask, picture.height, picture.width)
        around = np.pad(classes, 1, mode="edge")
        neighbors = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        is_edge = (np.array(neighbors) != classes).any(axis=0)
        strength = (np.where(is_edge, 0.9, _TINT) * (classes != self._background))[..., None]
        self._painted |= set(np.unique(classes).tolist()) - {self._background}
        mixed = np.asarray(picture) * (1 - strength) + _colors(classes) * strength
        return Image.fromarray(mixed.astype(np.uint8))

    def _draw_boxes(self, picture: Any, example: Example, name: str, shape: Sequence[int]) -> None:
        flat, draw = self._features[name], ImageDraw.Draw(picture)
        boxes = self._on_the_frame(example, name)
        labels = [
            k for k, f in self._features.items() if f.is_label and f.sequences == flat.sequences
        ]
        label = min(labels, key=lambda key: "label" not in key) if labels and flat.sequences else ""
        numbers = self._on_the_frame(example, label) if label else []
        letters = font(max(max(picture.size) // 26, 10))
        for row, box in enumerate(boxes):
            corners = _corners(box, flat.feature.bbox_format or "REL_YXYX", shape)
            left, top, right, bottom = (corners * (np.array(picture.size * 2) - 1)).tolist()
            if not (left < right and top < bottom):
                continue
            color = color_of(int(numbers[row]) + 1) if row < len(numbers) else _BOX_COLOR
            draw.rectangle((left, top, right, bottom), outline=color, width=2)
            if row < len(numbers):
                text = self._features[label].class_name(int(numbers[row])) or str(numbers[row])
                text = f" {visible(text, 24)} "
                end = (left + letters.getlength(text), top + letters.size + 3)
                draw.rectangle(((left, top), end), fill=color)
                draw.text((left, top), text, "black" if sum(color) > 300 else "white", letters)

    def _on_the_frame(self, example: Example, name: str) -> Any:
        """The items of a feature, leaving out those of a video's later frames."""
        value, sequences = example[name], self._features[name].sequences
        frames = self._features[self.image_key or ""].sequences
        if frames and sequences[:1] == frames[:1] and len(value):
            return items_of(value[0], len(sequences) - 1)
        return items_of(value, len(sequences))


def _background(masks: Iterable[np.ndarray | None]) -> int:
    """The value that is left clear: the one that most often lies along the edge of the masks."""
    edges = (edge for m in masks if m is not None for edge in (m[0], m[-1], m[:, 0], m[:, -1]))
    counts = collections.Counter(int(value) for edge in edges for value in edge.ravel().tolist())
    return max(counts, key=counts.__getitem__, default=0)


def _corners(box: Any, layout: str, shape: Sequence[int]) -> np.ndarray:
    """Left, top, right and bottom, as fractions."""
    corners = np.array(box, np.float64)[[1, 0, 3, 2] if layout.endswith("YXYX") else slice(None)]
    if layout == "XYWH":
        corners[2:] += corners[:2]
    return (corners if layout.startswith("REL") else corners / ([shape[1], shape[0]] * 2)).clip(
        0, 1
    )
