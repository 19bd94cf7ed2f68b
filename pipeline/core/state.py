"""The saved state of an iterator: where it is, and a fingerprint of what it is iterating."""

import itertools
import json
import weakref
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from .executor import Executor
from .node import Node
from .run import Run
from .seeds import Seed, set_next_epoch

VERSION = 1

_FINGERPRINT_CHARACTERS = 520
_outlines: weakref.WeakKeyDictionary[Node, "_Outline"] = weakref.WeakKeyDictionary()


class _Outline(NamedTuple):
    """What a state says of a pipeline. Seeds of functions stand apart, as functions may change."""

    fingerprint: list[str]
    places: list[int]
    seeds: list[Seed]
    function_seeds: list[Seed]


class Restored(NamedTuple):
    epoch: int
    position: int
    marks: list[list[int]]


def _outline(root: Node) -> _Outline:
    if root not in _outlines:
        nodes = [*root.upstream, root]
        signatures = {at: text for at, node in enumerate(nodes) if (text := node.signature())}
        seeds = [seed for at in signatures for seed in nodes[at].own_seeds]
        others = [seed for seed in root.seeds if seed not in seeds]
        _outlines[root] = _Outline(_shortened([*signatures.values()]), [*signatures], seeds, others)
    return _outlines[root]


def _shortened(signatures: list[str]) -> list[str]:
    ends = itertools.accumulate(len(json.dumps(text)) + 2 for text in signatures)
    kept = sum(end <= _FINGERPRINT_CHARACTERS for end in ends)
    if rest := signatures[kept:]:
        return [*signatures[:kept], f"{len(rest)} more stages, {_checksum(rest)}"]
    return signatures


def _checksum(value: Any) -> str:
    return f"{zlib.crc32(json.dumps(value, sort_keys=True, default=repr).encode()):08x}"


def save(root: Node, run: Run, position: int) -> dict[str, Any]:
    outline = _outline(root)
    used: list[list[int]] = []
    root.stream(run._replace(executor=Executor(0), marks=run.marks.noting(used)), position)
    numbers = {place: number for number, place in enumerate(outline.places)}
    state = {
        "version": VERSION,
        "pipeline": list(outline.fingerprint),
        "epoch": run.epoch,
        "position": position,
        "seeds": [run.seeds[seed] for seed in outline.seeds],
        "function_seeds": [run.seeds[seed] for seed in outline.function_seeds],
        "marks": [[numbers[place], *mark] for place, *mark in used if place in numbers],
    }
    return {**state, "checksum": _checksum(state)}


def restore(root: Node, state: Mapping[str, Any]) -> Restored:
    """Checks `state`, and gives the pipeline's stages its seeds and its next epoch."""
    _check_whole(state)
    outline = _outline(root)
    for theirs, ours in itertools.zip_longest(state["pipeline"], outline.fingerprint):
        if theirs != ours:
            raise ValueError(
                f"This state is of another pipeline or other data. Where it has "
                f"{theirs or 'no further stage'}, this pipeline has {ours or 'no further stage'}. "
                "Build the pipeline as it was when the state was saved, or start without a state."
            )
    saved = zip(outline.seeds, state["seeds"]), zip(outline.function_seeds, state["function_seeds"])
    for seed, value in itertools.chain(*saved):
        seed.value = value
    set_next_epoch(root, state["epoch"] + 1)
    marks = [[outline.places[number], *mark] for number, *mark in state["marks"]]
    return Restored(state["epoch"], state["position"], marks)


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
    fields = ("version", "pipeline", "epoch", "position", "seeds", "function_seeds", "marks")
    if missing := [field for field in (*fields, "checksum") if field not in state]:
        raise ValueError(f"This state is damaged: it lacks {', '.join(missing)}. {advice}")
    actual = _checksum({field: state[field] for field in fields})
    if actual != state["checksum"]:
        raise ValueError(
            f"This state is damaged: its values have the checksum {actual}, but were saved with "
            f"{state['checksum']!r}. {advice}"
        )
