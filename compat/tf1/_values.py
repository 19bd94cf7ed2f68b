"""Composite values as plain arrays, for feeds."""

from typing import Any

import numpy as np

from ...engine import nest, ragged
from ...engine.core.graph import Graph
from ...engine.sessions.session import Session


def constant_value(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    row_splits_dtype: Any = "int64",
) -> Any:
    """What a session gives for `ragged.constant`, but with NumPy's dtype for Python's numbers."""
    if dtype is None:
        found = np.array([x for leaf in nest.flatten(pylist) for x in np.ravel(leaf)]).dtype
        dtype = None if found.kind in "OSU" else found
    with Session(graph=Graph()) as session:
        return session.run(
            ragged.constant(pylist, dtype, ragged_rank, inner_shape, None, row_splits_dtype)
        )
