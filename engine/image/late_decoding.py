"""Decoding a photo at its crop, which knows how much of it is needed.

Where a chain of traced functions decodes a file and does nothing with the pixels but crop them, the
file travels in their place. A JPEG is then decoded only down to the crop's last row, and resized
while it is in the processor's cache.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..core.columns import Same, spread
from ..core.function import Function
from ..core.graph import Operation
from ..core.op import OPS, Op
from ..core.plan import Plan
from ..core.tensor import Tensor
from ..core.values import box
from . import recipe
from .codecs import jpeg
from .decoding import DECODE_DECLARED, DECODE_IMAGE, DECODE_JPEG, DECODE_PNG, has_plain_options

_Use = tuple[int, Operation | None]  # A function's number, and a node. None: it leaves the chain.


def plans(functions: Sequence[Function]) -> list[Plan]:
    """A plan for each function, where each takes the results of the one before. Run all or none."""
    changes: list[dict[Operation, tuple[Op, dict[str, Any]]]] = [{} for _ in functions]
    for number, function in enumerate(functions):
        for decoder in filter(_decodes_plainly, function.plan.nodes):
            match list(_uses(decoder.outputs[0], functions, number)):
                case [(later, Operation() as crop)] if crop.type in recipe.WINDOWS:
                    changes[number][decoder] = OPS["Identity"], {}
                    changes[later][crop] = DECODE_AND_CROP, {"decoder": decoder, "crop": crop}
    return [function.plan.replacing(own) for function, own in zip(functions, changes)]


def _decodes_plainly(node: Operation) -> bool:
    """Whether what it makes of a JPEG is what `jpeg.decode_top` begins."""
    op = node._definition
    if op is DECODE_JPEG:
        is_plain = has_plain_options(node._attrs)
    else:
        is_plain = op in (DECODE_DECLARED, DECODE_IMAGE, DECODE_PNG)
    if not is_plain or (shape := node.outputs[0].shape).rank != 3:
        return False
    return shape[2] in (1, 3) and node._attrs.get("channels", shape[2]) == shape[2]


def _uses(tensor: Tensor, functions: Sequence[Function], number: int) -> Iterator[_Use]:
    """The nodes that take a value, in its own function and in those that it is handed on to."""
    function = functions[number]
    for node in function.plan.nodes:
        if any(each is tensor for each in node.inputs):
            if node.type == "Identity":
                yield from _uses(node.outputs[0], functions, number)
            else:
                yield number, node
    for index, result in enumerate(function.results):
        if result is tensor and number + 1 < len(functions):
            yield from _uses(functions[number + 1].parameters[index], functions, number + 1)
        elif result is tensor:
            yield number, None


def _crop_files(files: Any, *draws: Any, decoder: Operation, crop: Operation) -> Any:
    if isinstance(files, Same) or any(isinstance(column, list) for column in (files, *draws)):
        return NotImplemented
    decode, shape, size = decoder._definition, decoder.outputs[0].shape, crop._attrs["size"]
    if (alike := decode.chunk(files, **decoder._attrs)) is not NotImplemented:
        return crop._definition.chunk(alike, *draws, **crop._attrs)

    others: list[Any] = [spread(column, len(files)) for column in draws]
    contents = files.tolist()
    headers = list(jpeg.plain_headers(contents))
    sizes = np.array([header[:2] if header else (1, 1) for header in headers], np.int64)
    windows = recipe.WINDOWS[crop.type](sizes, *others, **crop._attrs)
    bottoms = recipe.rows_needed(windows, size[0]).tolist()
    height, width, channels = shape.as_list()
    crops = np.empty((len(files), *size, channels), np.uint8)
    for row, (copy, header, bottom) in enumerate(zip(jpeg.copies(contents), headers, bottoms)):
        fits = header and (height or header.height, width or header.width) == header[:2]
        top = jpeg.decode_top(copy, header, bottom, channels) if header and fits else None
        if top is not None:
            recipe.resize_into(crops[row : row + 1], [top], windows[row : row + 1])
        else:  # The two ops, as they are written, also say what is wrong.
            pixels = decode.kernel(box(contents[row]), **decoder._attrs)
            crops[row] = crop._definition.kernel(pixels, *[x[row] for x in others], **crop._attrs)
    return crops


DECODE_AND_CROP = Op(
    "DecodeAndResizedCrop",
    "string float32*",
    lambda *inputs, **nodes: _crop_files(*[x[None] for x in inputs], **nodes)[0],
    lambda *inputs, decoder, crop: crop.outputs[0]._type_spec,
    attrs={"decoder": None, "crop": None},
    chunk=_crop_files,
)
