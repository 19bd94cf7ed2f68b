"""Writes a graph to a file."""

from typing import Any

from .. import files
from ..core.graph import Graph


def write_graph(graph_or_graph_def: Any, logdir: Any, name: str, as_text: bool = True) -> str:
    """Writes a GraphDef as text or in binary, and gives the file's path."""
    graph_def = graph_or_graph_def
    if isinstance(graph_def, Graph):
        graph_def = graph_def.as_graph_def()
    content = (
        str(graph_def).encode() if as_text else graph_def.SerializeToString(deterministic=True)
    )
    path = files.join(logdir, name)
    with files.op_errors():
        files.makedirs(files.dirname(path) or ".")
        files.publish_bytes(path, content)
    return path
