"""The saved state of an iterator: where it is, and a fingerprint of what it is iterating."""

import base64
import itertools
import json
import weakref
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from .core.journal import Journal
from .core.node import Node
from .core.run import Run
from .core.seeds import Loop, Seed, note_loop
from .sources.source import Source

VERSION = 2

_SHARED_FIELDS = "version", "pipeline", "epoch", "position", "seeds", "function_seeds"
_FIELDS = {1: (*_SHARED_FIELDS, "marks"), 2: (*_SHARED_FIELDS, "data", "journal")}
_FINGERPRINT_CHARACTERS = 520
_outlines: weakref.WeakKeyDictionary[Node, "_Outline"] = weakref.WeakKeyDictionary()


class _Outline(NamedTuple):
    """What a state says of a pipeline. Seeds of functions stand apart, as functions may change."""

    fingerprint: list[str]
    data: str
    seeds: list[Seed]
    function_seeds: list[Seed]


def _outline(root: Node) -> _Outline:
    if root not in _outlines:
        signatures = {node: text for node in root.nodes if (text := node.signature())}
        data = _checksum([node.checksum() for node in root.nodes if isinstance(node, Source)])
        seeds = [seed for node in signatures for seed in node.own_seeds]
        others = [seed for seed in root.seeds if seed not in seeds]
        _outlines[root] = _Outline(_shortened([*signatures.values()]), data, seeds, others)
    return _outlines[root]


def _shortened(signatures: list[str]) -> list[str]:
    ends = itertools.accumulate(len(json.dumps(text)) + 2 for text in signatures)
    kept = sum(end <= _FINGERPRINT_CHARACTERS for end in ends)
    if rest := signatures[kept:]:
        return [*signatures[:kept], f"{len(rest)} more stages, {_checksum(rest)}"]
    return signatures


def _checksum(value: Any) -> str:
    return f"{zlib.crc32(json.dumps(value, sort_keys=True, default=repr).encode()):08x}"


def save(root: Node, run: Run, position: int, journal: Journal | None) -> dict[str, Any]:
    outline = _outline(root)
    text = journal and json.dumps(journal.as_json(), separators=(",", ":"))
    state = {
        "version": VERSION,
        "pipeline": list(outline.fingerprint),
        "data": outline.data,
        "epoch": run.epoch,
        "position": position,
        "seeds": [run.seeds[seed] for seed in outline.seeds],
        "function_seeds": [run.seeds[seed] for seed in outline.function_seeds],
        "journal": text and base64.b64encode(zlib.compress(text.encode())).decode(),
    }
    return {**state, "checksum": _checksum(state)}


def restore(root: Node, state: Mapping[str, Any]) -> tuple[Loop, Journal | None]:
    """Checks `state`, and gives the pipeline's stages its seeds and its next epoch.

    Returns its loop and journal. A state of version 1 has no journal.
    """
    _check_whole(state)
    outline = _outline(root)
    advice = "Build the pipeline as it was when the state was saved, or start without a state."
    for theirs, ours in itertools.zip_longest(state["pipeline"], outline.fingerprint):
        if theirs != ours:
            raise ValueError(
                f"This state is of another pipeline or other data. Where it has "
                f"{theirs or 'no further stage'}, this pipeline has {ours or 'no further stage'}. "
                + advice
            )
    if state.get("data", outline.data) != outline.data:
        raise ValueError(
            f"This state is of other data: its arrays have the same shapes, but the checksum "
            f"{state['data']}, where this pipeline's have {outline.data}. {advice}"
        )
    saved = zip(outline.seeds, state["seeds"]), zip(outline.function_seeds, state["function_seeds"])
    for seed, value in itertools.chain(*saved):
        seed.value = value
    text = state.get("journal")
    journal = text and Journal.from_json(json.loads(zlib.decompress(base64.b64decode(text))))
    return note_loop(root, Loop(state["epoch"], state["position"])), journal


def _check_whole(state: Any) -> None:
    advice = "Pass what state_dict() gave, unchanged, or an earlier checkpoint."
    if not isinstance(state, Mapping):
        raise TypeError(f"An iterator's state is a dict, not a {type(state).__name__}. {advice}")
    version = state.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"This state has format version {version}, and this release of Feedline reads up to "
            f"{VERSION}. Upgrade Feedline."
        )
    fields = _FIELDS[1 if version == 1 else VERSION]
    if missing := [field for field in (*fields, "checksum") if field not in state]:
        raise ValueError(f"This state is damaged: it lacks {', '.join(missing)}. {advice}")
    actual = _checksum({field: state[field] for field in fields})
    if actual != state["checksum"]:
        raise ValueError(
            f"This state is damaged: its values have the checksum {actual}, but were saved with "
            f"{state['checksum']!r}. {advice}"
        )
