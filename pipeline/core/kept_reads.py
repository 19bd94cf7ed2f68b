"""The files behind the results that nodes keep from one run to the next."""

import contextlib
import weakref

from ...engine.files.reads import Use, noting
from .node import Node

_kept: weakref.WeakKeyDictionary[Node, set[Use]] = weakref.WeakKeyDictionary()


def kept_by(node: Node) -> set[Use]:
    """The uses behind the results that `node` keeps, which a later run takes without any."""
    return _kept.setdefault(node, set())


def noting_probe(node: Node) -> contextlib.AbstractContextManager[None]:
    """For a run that learns the spec of `node`, and leaves its results to the next one."""
    return noting(*(kept_by(each).add for each in node.nodes))
