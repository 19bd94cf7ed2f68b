"""`tf.train.Checkpoint` and its manager: variables and iterators, in the files of `Saver`."""

import json
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from ..engine import files, nest
from ..engine.core.tensor import EagerTensor
from ..engine.sessions.variables import Variable
from ..engine.train import checkpoint_files, saver
from ..engine.train.saver import (
    get_checkpoint_state,
    latest_checkpoint,
    list_variables,
    load_variable,
)

__all__ = [
    "Checkpoint",
    "CheckpointManager",
    "get_checkpoint_state",
    "latest_checkpoint",
    "list_variables",
    "load_variable",
]

_VALUE, _STATE = "/.ATTRIBUTES/VARIABLE_VALUE", "/.ATTRIBUTES/ITERATOR_STATE"
_COUNTER = "save_counter" + _VALUE


def _named(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """The variables and iterators in `value`, each with its name in a file."""
    if isinstance(value, Variable):
        yield path + _VALUE, value
    elif type(value).__module__.startswith("feedline.") and hasattr(value, "load_state_dict"):
        yield path + _STATE, value
    elif isinstance(value, Checkpoint) or nest.is_nested(value):
        for key, child in nest.items(value._parts if isinstance(value, Checkpoint) else value):
            yield from _named(child, f"{path}/{key}")
    elif value is not None:
        raise ValueError(
            f"A Checkpoint holds variables and iterators, also in lists and dicts, but {path!r} "
            f"is a {type(value).__name__}. Pass iter(ds) for a dataset, and save a model with its "
            "own framework, as with model.save_weights()."
        )


def _value_of(part: Any) -> np.ndarray:
    if isinstance(part, Variable):
        return part.handle.eval().read()
    return np.array(json.dumps(part.state_dict()).encode(), object)


class Restoration:
    """What `restore` gives. It can check that the file and the objects matched."""

    def __init__(self, checkpoint: "Checkpoint", prefix: str | None) -> None:
        self._checkpoint, self._prefix = checkpoint, prefix
        self._waiting = {} if prefix is None else checkpoint_files.read(prefix)
        self._restored: set[str] = set()

    def _fill(self, parts: dict[str, Any]) -> None:
        found = {name: part for name, part in parts.items() if name in self._waiting}
        variables = {name: part for name, part in found.items() if isinstance(part, Variable)}
        for name, variable in variables.items():
            saver.require_fit(variable, self._waiting[name], name, str(self._prefix))
        for name in found.keys() - variables.keys():  # First, since one may refuse its state.
            found[name].load_state_dict(json.loads(self._waiting.pop(name).item()))
        for name, variable in variables.items():
            variable.handle.eval().write(self._waiting.pop(name))
        self._restored.update(found)

    def _require(self, problem: str, names: Any) -> Self:
        if self._prefix is None:
            raise AssertionError("Nothing was restored: the path of the checkpoint is None.")
        if names:
            raise AssertionError(f"{files.redact(self._prefix)} {problem}: {sorted(names)}.")
        return self

    def assert_existing_objects_matched(self) -> Self:
        """Every object got a value."""
        return self._require("has no value for", self._checkpoint._leaves().keys() - self._restored)

    def assert_consumed(self) -> Self:
        """Every object got a value, and every value went to an object."""
        self._require("has values that no object took", self._waiting)
        return self.assert_existing_objects_matched()

    def assert_nontrivial_match(self) -> Self:
        """Some object got a value."""
        return self._require("fits no object, with", () if self._restored else self._waiting)

    def expect_partial(self) -> Self:
        """Has no effect: values that no object takes cause no warning."""
        return self


class Checkpoint:
    """Saves and restores the variables and iterators that it gets by keyword, or as attributes.

    A graph's variables are those of the default session.
    """

    _parts: dict[str, Any]
    _restoration: Restoration | None = None
    _saves = 0

    def __init__(self, **parts: Any) -> None:
        self._parts = {}
        for name, part in parts.items():
            setattr(self, name, part)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            leaves = dict(_named(value, name))
            if self._restoration:
                self._restoration._fill(leaves)
            self._parts[name] = value
        super().__setattr__(name, value)

    def _leaves(self) -> dict[str, Any]:
        return dict(leaf for name, part in self._parts.items() for leaf in _named(part, name))

    @property
    def save_counter(self) -> EagerTensor:
        """How often it was saved, which numbers the files."""
        return EagerTensor(np.array(self._saves, np.int64))

    def write(self, file_prefix: Any, options: Any = None) -> str:
        """Writes to just this path, and gives it."""
        values = {name: _value_of(part) for name, part in self._leaves().items()}
        counter = {_COUNTER: np.asarray(self.save_counter)} if self._saves else {}
        checkpoint_files.write(prefix := files.location(file_prefix), values | counter)
        return prefix

    def save(self, file_prefix: Any, options: Any = None) -> str:
        """Writes `file_prefix-<number>`, which becomes the folder's latest, and gives that path."""
        self._saves += 1
        prefix = self.write(f"{files.location(file_prefix)}-{self._saves}")
        saver.keep_latest([], prefix, None)
        return prefix

    def restore(self, save_path: Any, options: Any = None) -> Restoration:
        """Sets what the file has values for, also parts that come later. None restores nothing."""
        restoration = Restoration(self, None if save_path is None else saver.prefix_of(save_path))
        restoration._fill(self._leaves())
        self._saves = int(restoration._waiting.pop(_COUNTER, self._saves))
        self._restoration = restoration
        return restoration

    read = restore


class CheckpointManager:
    """Numbers the checkpoints in `directory`, of which the last `max_to_keep` stay.

    With a `checkpoint_interval`, it saves only once `step_counter` has grown by that much.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Any,
        max_to_keep: int | None,
        *,
        checkpoint_name: str = "ckpt",
        step_counter: Variable | None = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], Any] | None = None,
    ) -> None:
        if max_to_keep is not None and max_to_keep < 1:
            raise ValueError(f"max_to_keep must be at least 1, or None for all: got {max_to_keep}.")
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError("A checkpoint_interval needs a step_counter.")
        self.checkpoint, self.directory = checkpoint, files.location(directory)
        self.checkpoint_interval = checkpoint_interval
        self._prefix = files.join(self.directory, checkpoint_name)
        self._max_to_keep, self._init_fn = max_to_keep, init_fn
        self._step_counter: Any = step_counter
        self._saved_step: int | None = None
        state = get_checkpoint_state(self.directory)
        self.latest_checkpoint: str | None = state and state.model_checkpoint_path
        listed = state.all_model_checkpoint_paths if state else []
        self.checkpoints = [path for path in listed if path.startswith(f"{self._prefix}-")]

    def save(
        self, checkpoint_number: Any = None, check_interval: bool = True, options: Any = None
    ) -> str | None:
        """Gives the new path, or None if the interval has not passed."""
        if self.checkpoint_interval is not None:
            step, wait = int(self._step_counter), self.checkpoint_interval if check_interval else 1
            if self._saved_step is not None and step < self._saved_step + max(wait, 1):
                return None
            self._saved_step = step
        self.checkpoint._saves += 1
        number = self.checkpoint._saves if checkpoint_number is None else int(checkpoint_number)
        self.latest_checkpoint = path = self.checkpoint.write(f"{self._prefix}-{number}")
        self.checkpoints = saver.keep_latest(self.checkpoints, path, self._max_to_keep)
        return path

    def restore_or_initialize(self) -> str | None:
        """Restores the latest checkpoint and gives its path. If there is none, calls `init_fn`."""
        if self.latest_checkpoint is not None:
            self.checkpoint.restore(self.latest_checkpoint)
            if self.checkpoint_interval is not None:
                self._saved_step = int(self._step_counter)
        elif self._init_fn:
            self._init_fn()
        return self.latest_checkpoint
