"""The base of all stages that call a function of the user's."""

import contextlib
import itertools
import weakref
from typing import Any

from ...engine.core.context import IGNORED_SEED, ElementContext
from ...engine.core.keys import make_key
from ...engine.errors import annotate
from ..core.binding import require_bound
from ..core.description import frozen
from ..core.functions import Python, Traced, as_element_error
from ..core.kept_reads import noting_probe
from ..core.node import Node, Stage
from ..core.run import Run
from ..core.seeds import Seed
from ..core.world import Share
from ..executor.executor import inline_run
from ..sources.origins import describe

_MOST_FAILED_PROBES = 100
_NO_EPOCH = 2**63
_found = weakref.WeakKeyDictionary[Node, list[Share]]()


class NoElementError(ValueError):
    """A Python function's spec was wanted, and there is no element to call it on."""


@frozen
class FunctionStage(Stage):
    function: Traced | Python
    seed: Seed | None
    global_seed: int | None

    def signature(self) -> None:
        return None

    def result_spec(self) -> Any:
        """What the function returns. A Python function is called on its first element to tell."""
        if self.function.spec is None:
            require_bound(self, "find the spec of")
            learn_specs(self.source)
            # What it computes is kept for epoch 0, unless the ranks may yet start and divide it.
            finds_rank = any(share.rank is None for share in _shares(self))
            run = inline_run(self, _NO_EPOCH if finds_rank else 0, probing=True)
            # Every process must come to the same first element, whatever seeds it has drawn.
            drawn = [s for s in self.seeds if (s.varies or s.orders) and not s.reproducible]
            run = run._replace(seeds={**run.seeds, **dict.fromkeys(drawn, 0)})
            errors: list[Exception] = []
            with noting_probe(self):
                for chunk in itertools.islice(run.chunks(self), _MOST_FAILED_PROBES):
                    if self.function.spec is not None:
                        return self.function.spec
                    errors += chunk.errors.values()
            advice = "Pass output_signature to say what its function returns."
            raise errors[0] if errors else NoElementError(f"{self} has no elements. {advice}")
        return self.function.spec

    def context(self, positions: Any, run: Run) -> ElementContext:
        if self.seed is None:
            return ElementContext(self.global_seed, 0, run.epoch, positions)
        outer = IGNORED_SEED if self.seed.ignores_global else self.global_seed
        return ElementContext(outer, run.seeds[self.seed], own_epoch(self, run), positions)

    def blamed(self, error: Exception, position: int, run: Run) -> Exception:
        error, place = as_element_error(error), describe(self.source, position, run)
        annotate(error, f"in {self}, on element {position}" + (place and f": {place}"))
        return error


def own_epoch(node: Node, run: Run) -> int:
    """For its draws, which differ between ranks once they have rows of their own."""
    rank = sum(share.now()[1] for share in _shares(node))
    return make_key(run.epoch, rank) if rank else run.epoch


def _shares(node: Node) -> list[Share]:
    if node not in _found:
        _found[node] = [vars(x)["share"] for x in node.upstream if x.name == "distribute"]
    return _found[node]


def learn_specs(root: Node) -> None:
    """Before a run, so that no spec depends on where it starts. The run meets any error again."""
    for node in root.nodes:
        if isinstance(node, FunctionStage) and node.function.spec is None:
            with contextlib.suppress(Exception):
                node.result_spec()


def spec_is_known(node: Node) -> bool:
    """Whether asking for its spec runs nothing."""
    if isinstance(node, FunctionStage):
        return node.function.spec is not None
    return all(map(spec_is_known, node.inputs))
