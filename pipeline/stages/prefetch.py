"""`prefetch`: a hint to the executor, which does the work."""

from ..core.description import frozen
from ..core.node import Stage
from ..core.policy import Policy


@frozen
class Prefetch(Stage):
    name = "prefetch"
    minimums = {"buffer_size": -1}
    buffer_size: int

    def signature(self) -> None:
        return None

    def policy(self, inherited: Policy) -> Policy:
        ahead = abs(self.buffer_size)
        return inherited._replace(on_demand=False, prefetch=ahead) if ahead else inherited
