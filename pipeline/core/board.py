"""A board on which processes compare notes. Posting never waits for another process to post.

Of two that post under one key, the later one sees the earlier one's note. So a check that only one
rank makes passes, and one that all ranks make fails on at least one.
"""

import dataclasses
import functools
import os
import sys
from typing import Any, Protocol

from ...engine.util.lazy import lazy_import

distributed = lazy_import("torch.distributed", extra="torch")


class Board(Protocol):
    def first(self, key: str, note: str) -> str:
        """Posts `note` unless `key` has one, and gives the one that it then has."""


@dataclasses.dataclass(frozen=True)
class TorchBoard:
    """One of PyTorch's stores: at a host and a port, or in a file."""

    address: tuple[str, int] | str

    @classmethod
    def of(cls, store: Any) -> "TorchBoard | None":
        while isinstance(store, distributed.PrefixStore):
            store = store.underlying_store
        if isinstance(store, distributed.TCPStore):
            return cls((store.host, store.port))
        return cls(store.path) if isinstance(store, distributed.FileStore) else None

    def first(self, key: str, note: str) -> str:
        store = _connection(self.address, os.getpid())
        return store.compare_set(f"feedline/{key}", "", note).decode()


@functools.cache
def _connection(address: tuple[str, int] | str, process: int) -> Any:
    """A forked worker must not talk on its parent's socket."""
    if isinstance(address, str):
        return distributed.FileStore(address)
    return distributed.TCPStore(*address, wait_for_workers=False)


class JaxBoard:
    """The store of JAX's coordinator, to which JAX has no public way."""

    def first(self, key: str, note: str) -> str:
        client = sys.modules["jax._src.distributed"].global_state.client
        try:
            client.key_value_set(f"feedline/{key}", note)
        except RuntimeError as error:
            if "ALREADY_EXISTS" not in str(error):
                raise
        return client.blocking_key_value_get(f"feedline/{key}", _JAX_MILLISECONDS)


_JAX_MILLISECONDS = 60_000
