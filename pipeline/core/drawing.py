"""A dataset's stages as a diagram, for notebooks."""

import os

from ...engine.util.diagram import MAX_NODES, Box, diagram
from ...engine.util.markup import Html, join, tag
from .node import Node


def stages_html(last: Node, caption: str) -> Html:
    nodes = last.nodes
    numbers = {node: number for number, node in enumerate(nodes)}
    boxes = [
        Box(
            [node.name, os.path.basename(node.origin)], str(node), [numbers[n] for n in node.inputs]
        )
        for node in nodes[:MAX_NODES]
    ]
    return join(diagram(boxes, len(nodes)), tag("pre", caption, style="white-space:pre-wrap"))
