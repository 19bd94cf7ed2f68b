"""TensorFlow 1's summaries: ops that give an empty `Summary`, and a writer that drops them."""

from collections.abc import Iterable
from typing import Any, Self

from ...engine import files
from ...engine.core.graph import get_default_graph
from ...engine.core.tensor import Tensor
from ...engine.ops import constant
from ...engine.sessions.graph_keys import GraphKeys
from ...engine.util.messages import Schema
from ..inert import accept
from ..summary import say_once

__all__ = [
    "FileWriter",
    "Summary",
    "audio",
    "histogram",
    "image",
    "merge",
    "merge_all",
    "scalar",
    "tensor_summary",
    "text",
]

_schema = Schema(
    __name__,
    """
    enum DataClass {
        DATA_CLASS_UNKNOWN = 0;
        DATA_CLASS_SCALAR = 1;
        DATA_CLASS_TENSOR = 2;
        DATA_CLASS_BLOB_SEQUENCE = 3;
    }
    message SummaryMetadata {
        message PluginData { string plugin_name = 1; bytes content = 2; }
        PluginData plugin_data = 1;
        string display_name = 2;
        string summary_description = 3;
        DataClass data_class = 4;
    }
    message Summary {
        message Image {
            int32 height = 1;
            int32 width = 2;
            int32 colorspace = 3;
            bytes encoded_image_string = 4;
        }
        message Value {
            string tag = 1;
            oneof value { float simple_value = 2; Image image = 4; }
            SummaryMetadata metadata = 9;
        }
        repeated Value value = 1;
    }
    """,
)
Summary = _schema.message("Summary")
SummaryMetadata = _schema.message("SummaryMetadata")


def _empty(name: str, collections: Iterable[str]) -> Tensor:
    say_once()
    summary = constant(b"", name=name)
    get_default_graph().add_to_collections(collections, summary)
    return summary


def scalar(
    name: str, *data: Any, collections: Iterable[str] | None = None, **settings: Any
) -> Tensor:
    """An empty summary. What it is of is never computed."""
    return _empty("Summary", [GraphKeys.SUMMARIES] if collections is None else collections)


audio = histogram = image = tensor_summary = text = scalar


def merge(inputs: Any, collections: Iterable[str] | None = None, name: str | None = None) -> Tensor:
    """An empty summary."""
    return _empty(name or "MergeSummary", collections or ())


def merge_all(
    key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None
) -> Tensor | None:
    """An empty summary, or None if the graph has no summaries."""
    summaries = get_default_graph().get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None


class FileWriter:
    """Makes the folder, as programs go on to use it, and writes nothing there."""

    add_event = add_graph = add_meta_graph = add_run_metadata = add_session_log = accept
    add_summary = close = flush = reopen = __exit__ = accept

    def __init__(self, logdir: Any, *settings: Any, **named: Any) -> None:
        say_once()
        self._logdir = files.location(logdir)
        with files.op_errors():
            files.makedirs(self._logdir)

    def get_logdir(self) -> str:
        return self._logdir

    def __enter__(self) -> Self:
        return self
