"""For language models: text as a tokenizer's ids, and packed rows as a model's inputs."""

import array
import copy
import functools
import itertools
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..engine import dtypes, ops
from ..engine.core.columns import Strings, lengths_of, rows_of
from ..engine.core.op import PureOp
from ..engine.core.tensor import Tensor
from ..engine.spec import TensorSpec
from .core.cores import usable_cores
from .core.description import whole_number

NO_LOSS = -100
"""The label that PyTorch's cross entropy ignores."""

_CALL_BYTES = 2 << 20  # Cores idle at the end of each call, and all its results are held at once.
_CACHED_BYTES = 1 << 17  # From version 1 on, it pays to keep a core's results in its cache.
_LENT_IDS = operator.attrgetter("ids_dlpack")


def _gives_lists(tokenizer: Any) -> bool:
    """Before version 1, ids come only as lists."""
    return hasattr(tokenizer, "encode_batch_fast")


def _encoded(texts: list[str], *, tokenizer: Any, special: bool, end: int | None) -> Any:
    """One call for all, which runs on every core without the GIL."""
    ending = [] if end is None else [end]
    if _gives_lists(tokenizer):
        found, edges = array.array("i"), [0]
        for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=special):
            found.fromlist(encoding.ids + ending)
            edges.append(len(found))
        ids = np.frombuffer(found, np.int32)
    else:
        encodings = tokenizer.encode_batch(texts, add_special_tokens=special, padding=None)
        parts: list[Any] = list(map(np.from_dlpack, map(_LENT_IDS, encodings)))
        glue = bytearray(np.array(ending, parts[0].dtype))
        ids = np.frombuffer(glue.join([*parts, b""]), parts[0].dtype).astype(np.int32)
        edges = [0, *(lengths_of(parts) + len(ending)).cumsum().tolist()]
    return [ids[start:stop] for start, stop in itertools.pairwise(edges)]


def _ids_of_one(text: Tensor, **attrs: Any) -> TensorSpec:
    if text.shape.rank:
        raise ValueError(
            "tokenize takes one text. Call it before batch(): a map gathers texts by itself."
        )
    return TensorSpec([None], dtypes.int32)


@functools.cache
def _bytes_in_caches() -> int:
    """Once, since counting the cores reads the container's files."""
    return _CACHED_BYTES * usable_cores()


def _of_column(texts: Any, **attrs: Any) -> Any:
    if not isinstance(texts, Strings):
        texts = Strings.of([text.item() for text in rows_of(texts)])
    size = _CALL_BYTES if _gives_lists(attrs["tokenizer"]) else _bytes_in_caches()
    cuts = np.flatnonzero(np.diff(texts.lengths.cumsum() // size)) + 1
    groups = (Strings(texts.buffer, spans).decoded() for spans in np.split(texts.spans, cuts))
    return [ids for group in groups for ids in _encoded(group, **attrs)]


_TOKENIZE = PureOp(
    "Tokenize",
    "string",
    lambda text, **attrs: _encoded([text.item().decode()], **attrs)[0],
    _ids_of_one,
    chunk=_of_column,
    takes_strings=True,
)


def tokenize(
    text: Any, tokenizer: Any, *, end: int | None = None, add_special_tokens: bool = True
) -> Tensor:
    """The int32 ids of one text. In a `map`, the tokenizer gets many texts at a time.

    Args:
        text: A scalar string, in UTF-8.
        tokenizer: A `tokenizers.Tokenizer`, compiled or not, or one of Transformers' fast ones.
        end: An id to append, such as `tokenizer.eos_token_id`.
        add_special_tokens: Whether the tokenizer adds its own, as it does by default.
    """
    if hasattr(tokenizer, "backend_tokenizer"):
        tokenizer = _backend(tokenizer, len(tokenizer))
    elif hasattr(tokenizer, "compile") and hasattr(tokenizer, "to_str"):
        tokenizer = _compiled(type(tokenizer).from_str, tokenizer.to_str())
    if not _gives_lists(tokenizer) and not hasattr(tokenizer, "decode_stream"):
        raise TypeError(
            f"tokenize needs a tokenizer of Hugging Face's `tokenizers` 0.20 or later, and got a "
            f"{type(tokenizer).__name__}. Call any other in numpy_map, with processes=."
        )
    if getattr(tokenizer, "padding", None):
        raise ValueError(
            "This tokenizer pads, so a text's ids would depend on its neighbours. Call "
            "tokenizer.no_padding(), and pad with padded_batch or pack."
        )
    end = whole_number(end, "end of tokenize", 0)
    return _TOKENIZE(text, tokenizer=tokenizer, special=add_special_tokens, end=end)


@functools.lru_cache(4)
def _backend(tokenizer: Any, vocabulary_size: int) -> Any:
    """A copy, since each of Transformers' calls leaves its truncation in the original."""
    backend = copy.deepcopy(tokenizer.backend_tokenizer)
    backend.no_truncation()
    backend.no_padding()
    backend.encode_special_tokens = tokenizer.split_special_tokens
    return backend


@functools.lru_cache(4)
def _compiled(parse: Callable[[str], Any], settings: str) -> Any:
    """From version 1 on, only a compiled tokenizer encodes. It is slow to make."""
    return parse(settings).compile()


def causal_lm(packed: Any, segment_ids: Any, positions: Any) -> dict[str, Tensor]:
    """For `ds.pack(length).map(fl.causal_lm)`: int64 `input_ids`, `position_ids` and `labels`.

    `packed` is the ids, or a dict with `input_ids`, whose `labels` and other fields are kept. No
    loss falls on padding or on a segment's first token, which another document would predict.
    """
    fields = dict(packed) if isinstance(packed, Mapping) else {"input_ids": packed}
    if isinstance(packed, tuple | list) or "input_ids" not in fields:
        found = f"the fields {sorted(fields)}" if isinstance(packed, Mapping) else "a tuple"
        raise ValueError(
            f"causal_lm needs packed ids, alone or as the 'input_ids' of a dict, and got {found}. "
            "Name them in a map before pack()."
        )
    fields.pop("attention_mask", None)  # Given one, a model would look across the documents.
    ids = ops.cast(fields["input_ids"], dtypes.int64)
    labels = ops.cast(fields.get("labels", ids), dtypes.int64)
    return fields | {
        "input_ids": ids,
        "position_ids": ops.cast(positions, dtypes.int64),
        "labels": ops.where(positions > 0, labels, np.int64(NO_LOSS)),
    }
