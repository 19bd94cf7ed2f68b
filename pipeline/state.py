"""The saved state of an iterator: where it is, and a fingerprint of what it is iterating."""

import base64
import itertools
import json
import re
import weakref
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from .core.journal import Journal
from .core.node import ENDLESS, Node
from .core.run import Run
from .core.seeds import Loop, Seed, note_loop
from .sources.source import Source
from .stages.sample_from_datasets import Sample
from .stages.shuffle import Shuffle

VERSION = 2

State: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]
"""That of one rank, or those of all."""

_SHARED_FIELDS = "version", "pipeline", "epoch", "position", "seeds", "function_seeds"
_FIELDS = {1: (*_SHARED_FIELDS, "marks"), 2: (*_SHARED_FIELDS, "data", "weights", "journal")}
_FINGERPRINT_CHARACTERS = 520
_WEIGHTS = re.compile(r"(?<=\)) by \[.*\]$")
_outlines: weakref.WeakKeyDictionary[Node, "_Outline"] = weakref.WeakKeyDictionary()


class _Outline(NamedTuple):
    """What a state says of a pipeline. Seeds of functions stand apart, as functions may change."""

    fingerprint: list[str]
    with_weights: list[str]
    """The fingerprint as version 1 has it."""
    weights: str
    data: str
    seeds: list[Seed]
    function_seeds: list[Seed]


def _outline(root: Node) -> _Outline:
    if root not in _outlines:
        signatures = {node: text for node in root.nodes if (text := node.signature())}
        data = _checksum([node.checksum() for node in root.nodes if isinstance(node, Source)])
        seeds = [seed for node in signatures for seed in node.own_seeds]
        others = [seed for seed in root.seeds if seed not in seeds]
        texts = list(signatures.values())
        fingerprint = _shortened([_WEIGHTS.sub("", text) for text in texts])
        weights = _checksum([found for text in texts for found in _WEIGHTS.findall(text)])
        _outlines[root] = _Outline(fingerprint, _shortened(texts), weights, data, seeds, others)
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
    state = {
        "version": VERSION,
        "pipeline": list(outline.fingerprint),
        "data": outline.data,
        "weights": outline.weights,
        "epoch": run.epoch,
        "position": position,
        "seeds": [run.seeds[seed] for seed in outline.seeds],
        "function_seeds": [run.seeds[seed] for seed in outline.function_seeds],
    }
    return _sealed(state, journal)


def _sealed(fields: dict[str, Any], journal: Journal | None) -> dict[str, Any]:
    text = journal and json.dumps(journal.as_json(), separators=(",", ":"))
    state = {**fields, "journal": text and base64.b64encode(zlib.compress(text.encode())).decode()}
    return {**state, "checksum": _checksum(state)}


def _journal(state: Mapping[str, Any]) -> Journal | None:
    text = state.get("journal")
    return text and Journal.from_json(json.loads(zlib.decompress(base64.b64decode(text))))


def joined(states: State) -> Mapping[str, Any]:
    """One state that knows all that those of several ranks do."""
    if not (isinstance(states, list | tuple) and states):
        _check_whole(states)
        return states  # type: ignore[return-value]
    for rank, state in enumerate(states):
        _check_whole(state)
        for field in "pipeline", "epoch", "position":
            if state[field] != states[0][field]:
                raise ValueError(
                    f"State {rank} of the list has the {field} {state[field]}, and state 0 has "
                    f"{states[0][field]}. Pass the states that the ranks saved after the same step."
                )
    first, *others = journals = list(map(_journal, states))
    if not (first and all(others)):
        return states[journals.index(None)]
    for other in filter(None, others):
        first.learn_from(other)
    return _sealed({field: states[0][field] for field in _FIELDS[VERSION]}, first)


def restore(root: Node, states: State) -> tuple[Loop, Journal | None]:
    """Checks `state`, and gives the pipeline's stages its seeds and its next epoch.

    Returns its loop and journal. A state of version 1 has no journal.
    """
    state, outline = joined(states), _outline(root)
    fingerprint = outline.with_weights if state["version"] == 1 else outline.fingerprint
    advice = "Build the pipeline as it was when the state was saved, or start without a state."
    for theirs, ours in itertools.zip_longest(state["pipeline"], fingerprint):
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
    journal = _journal(state)
    if state.get("weights", outline.weights) != outline.weights:
        _require_free_weights(root, journal)
    saved = zip(outline.seeds, state["seeds"]), zip(outline.function_seeds, state["function_seeds"])
    for seed, value in itertools.chain(*saved):
        seed.value = value
    return note_loop(root, Loop(state["epoch"], state["position"])), journal


def _require_free_weights(root: Node, journal: Journal | None) -> None:
    """A stage that restores by running a mixture again needs it to draw as it did."""
    for node in root.nodes:
        mixtures = [each for each in node.upstream if isinstance(each, Sample)]
        corpora = (corpus for each in mixtures for corpus in each.inputs)
        may_refill = isinstance(node, Shuffle) and any(x.length() != ENDLESS for x in corpora)
        if mixtures and (not journal or node.replays or may_refill):
            raise ValueError(
                f"This state has other weights for {mixtures[0]}, and {node} would have to draw "
                "from it again. Restore with the old weights, or put that stage before the mixture."
            )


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
