"""Records on their way from a file to a parser, which never become Python objects.

Making and freeing a `bytes` for each small record would hold the GIL longer than all else does.
"""

from ...engine.core.columns import Strings
from ...engine.core.function import Function

_PARSING_OP = "ParseExampleColumns"


Packed = Strings


def only_parses(function: Function) -> bool:
    """Whether all that a function does with its one argument is to parse it."""
    if len(function.parameters) != 1 or function.stateful:
        return False
    (record,) = function.parameters
    users = {node.type for node in function.plan.nodes if any(x is record for x in node.inputs)}
    return users == {_PARSING_OP} and not any(result is record for result in function.results)
