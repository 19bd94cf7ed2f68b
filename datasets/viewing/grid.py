"""A labelled grid of examples, as one picture."""

import io
import itertools
import os
import sys
from collections.abc import Sequence
from typing import Any

from ...engine import nest
from ...engine.errors import did_you_mean
from ...engine.util.lazy import lazy_import
from ...engine.util.markup import visible
from ..features.flat import FlatFeature, flatten_features
from ..metadata import DatasetInfo
from .examples import Example, flat_examples
from .pictures import MAX_CHANNELS, Image, ImageDraw, Painter, first_frame, font
from .values import as_text

display = lazy_import("IPython.display")

_PIXELS_PER_INCH = 100
_GAP, _LINE = 14, 20
_INK, _FAINT, _MAT = "#16202e", "#667085", "#f1f3f6"


class ExampleGrid:
    """What `show_examples` gives. `image` is a Pillow image."""

    def __init__(self, image: Any):
        self.image = image
        self._shown_in_cell = None

    def savefig(self, fname: str | os.PathLike[str]) -> None:
        """Writes the picture, in the format that the file's suffix names."""
        self.image.save(fname)

    def show(self) -> None:
        """Shows the picture in the notebook, or else in the system's viewer."""
        if shell := _notebook():
            self._shown_in_cell = shell.execution_count
            display.display(display.Image(self._repr_png_()))
        else:
            self.image.show()

    def _repr_png_(self) -> bytes:
        self.image.save(file := io.BytesIO(), "png")
        return file.getvalue()

    def _ipython_display_(self) -> None:
        """As a cell's last value, the grid is not shown a second time."""
        if not (shell := _notebook()):
            print(self)
        elif self._shown_in_cell != shell.execution_count:
            self.show()

    def __repr__(self) -> str:
        width, height = self.image.size
        return f"<ExampleGrid of {width} × {height} pixels: call savefig(path) or show()>"


def _notebook() -> Any:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return shell if hasattr(shell, "kernel") else None


def show_examples(
    ds: Any,
    ds_info: DatasetInfo,
    is_batched: bool = False,
    *,
    rows: int = 3,
    cols: int = 3,
    plot_scale: float = 3.0,
    image_key: str | None = None,
    label_key: str | None = None,
) -> ExampleGrid:
    """Draws the first examples with their labels, masks and boxes. A notebook shows them at once.

    Args:
        ds: A dataset or a data source, of dicts or of supervised tuples.
        is_batched: Whether its elements are batches.
        plot_scale: The side of each picture, in hundreds of pixels.
        image_key, label_key: The features to use, where there are several.
    """
    if isinstance(ds, DatasetInfo):  # The order in older programs.
        ds, ds_info = ds_info, ds
    if min(rows, cols) < 1 or not 0.3 <= plot_scale <= 20:
        raise ValueError(
            "Expected rows and cols of at least 1, and a plot_scale from 0.3 to 20: "
            f"got {rows}, {cols} and {plot_scale}."
        )
    features = flatten_features(ds_info.features)
    stream = flat_examples(ds.unbatch() if is_batched else ds, ds_info)
    examples = list(itertools.islice(stream, rows * cols))
    supervised = nest.flatten(ds_info.supervised_keys or ())
    if not examples:
        raise ValueError(f"There are no examples of {ds_info.name} to show. Try another split.")
    painter = Painter(features, examples, image_key, supervised)
    _check_drawable(painter.image_key, examples[0], features, ds_info.name)
    labels = _label_keys({key: features[key] for key in features if key in examples[0]}, label_key)
    labels.sort(key=lambda key: key not in supervised)
    side = round(plot_scale * _PIXELS_PER_INCH)
    pictures = [painter.paint(example, side) for example in examples]
    captions = [_caption(example, labels[:2], features) for example in examples]
    grid = ExampleGrid(_compose(pictures, captions, min(cols, len(examples)), side, painter))
    if _notebook():
        grid.show()
    return grid


def _check_drawable(
    key: str | None, example: Example, features: dict[str, FlatFeature], name: str
) -> None:
    if key is None:
        raise ValueError(
            f"These examples of {name} have no image to draw, only {list(example)}. "
            "See them with `feedline head` or as_dataframe()."
        )
    value = example[key]
    if getattr(value, "ndim", 0) > 3 + len(features[key].sequences):
        raise ValueError(f"{key!r} has the shape {value.shape}. For batches, pass is_batched=True.")
    if (pixels := first_frame(value)) is not None and pixels.shape[2] > MAX_CHANNELS:
        raise ValueError(
            f"{key!r} has the shape {pixels.shape}, and a picture has up to {MAX_CHANNELS} "
            "channels, first or last. For batches, pass is_batched=True."
        )
    if isinstance(value, bytes):
        raise ValueError(f"{key!r} holds a file's bytes. Load it without SkipDecoding to draw it.")


def _label_keys(features: dict[str, FlatFeature], chosen: str | None) -> list[str]:
    if chosen is None:
        return [key for key, flat in features.items() if flat.is_label and len(flat.sequences) < 2]
    if chosen not in features:
        raise ValueError(
            f"No feature is named {chosen!r}: there are {list(features)}."
            + did_you_mean(chosen, features)
        )
    return [chosen]


def _caption(example: Example, keys: list[str], features: dict[str, FlatFeature]) -> list[str]:
    """The main label goes bare, and the other by its name."""
    texts = [as_text(example.get(key, []), features[key]) for key in keys]
    return texts[:1] + [f"{visible(key)}: {text}" for key, text in zip(keys[1:], texts[1:])]


def _compose(
    pictures: Sequence[Any], captions: Sequence[list[str]], cols: int, side: int, painter: Painter
) -> Any:
    step = side + _LINE * len(captions[0]) + _GAP + 4
    legend = painter.legend()
    bottom = _GAP + step * -(-len(pictures) // cols)
    size = (_GAP + cols * (side + _GAP), bottom + (_LINE + _GAP) * bool(legend))
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    for number, (picture, lines) in enumerate(zip(pictures, captions)):
        left, top = _GAP + number % cols * (side + _GAP), _GAP + number // cols * step
        draw.rectangle((left, top, left + side - 1, top + side - 1), _MAT)
        if picture is not None:
            corner = left + (side - picture.width) // 2, top + (side - picture.height) // 2
            sheet.paste(picture, corner)
        for row, line in enumerate(lines):
            letters, at = font(13 if row else 15), (left + side // 2, top + side + 5 + _LINE * row)
            draw.text(at, _clipped(line, letters, side), _FAINT if row else _INK, letters, "ma")
    if legend:
        _draw_legend(draw, f"{visible(painter.mask_key or '', 40)}:", legend, bottom, size[0])
    return sheet


def _clipped(text: str, letters: Any, room: int) -> str:
    while len(text) > 1 and letters.getlength(text) > room:
        text = f"{text[:-2]}…"
    return text


def _draw_legend(draw: Any, title: str, legend: list[Any], top: int, width: int) -> None:
    letters = font(13)
    draw.text((_GAP, top), title, _FAINT, letters)
    left = 2 * _GAP + letters.getlength(title)
    for color, name in legend:
        if left + _LINE + letters.getlength(name) > width - 2 * _GAP:
            draw.text((left, top), "…", _FAINT, letters)
            break
        draw.rectangle((left, top + 2, left + 11, top + 13), color)
        draw.text((left + 17, top), name, _INK, letters)
        left += _LINE + _GAP + letters.getlength(name)
