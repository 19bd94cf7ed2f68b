"""Saving and restoring variables, and finding the latest checkpoint of a folder."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import files
from ..core.graph import Graph
from ..core.protos import text_format
from ..core.values import dtype_of
from ..errors import DataLossError, InvalidArgumentError, NotFoundError, did_you_mean
from ..sessions.session import Session
from ..sessions.state_ops import Cell
from ..sessions.variable_lists import global_variables
from ..sessions.variables import Variable
from ..util.messages import Schema
from . import checkpoint_files

_LIST = "checkpoint"

CheckpointState = Schema(
    __name__,
    """
    message CheckpointState {
      string model_checkpoint_path = 1;
      repeated string all_model_checkpoint_paths = 2;
      repeated double all_model_checkpoint_timestamps = 3;
      double last_preserved_timestamp = 4;
    }
    """,
).message("CheckpointState")


class Saver:
    """Stores `var_list`, or the global variables that exist so far, under their names.

    A dict gives other names. Of this saver's checkpoints, the last `max_to_keep` stay.
    """

    def __init__(
        self,
        var_list: Iterable[Variable] | Mapping[str, Variable] | None = None,
        *,
        max_to_keep: int | None = 5,
        name: str | None = None,
    ) -> None:
        if not isinstance(var_list, Mapping):
            variables = dict.fromkeys(global_variables() if var_list is None else var_list)
            var_list = {variable.name.removesuffix(":0"): variable for variable in variables}
            if len(var_list) < len(variables):
                raise ValueError("Two variables have the same name. Pass a dict that names them.")
        if not var_list:
            raise ValueError("No variables to save. Make the Saver after the model.")
        self._variables = dict(var_list)
        self._max_to_keep = max_to_keep
        self.last_checkpoints: list[str] = []

    def save(
        self,
        sess: Session | None,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        *,
        write_meta_graph: bool = True,
        write_state: bool = True,
    ) -> str:
        """Writes the values in `sess`, and gives the path for `restore`: `save_path-<step>`."""
        prefix = files.location(save_path)
        if global_step is not None:
            is_symbolic = isinstance(getattr(global_step, "graph", None), Graph)
            prefix += f"-{int(sess.run(global_step) if sess and is_symbolic else global_step)}"
        checkpoint_files.write(prefix, {name: c.read() for name, c in self._cells(sess).items()})
        list_name = (latest_filename or _LIST) if write_state else None
        known = self.last_checkpoints
        self.last_checkpoints = keep_latest(known, prefix, self._max_to_keep, list_name)
        return prefix

    def restore(self, sess: Session | None, save_path: Any) -> None:
        """Sets the variables, which need no initializing. If any does not fit, none changes."""
        if save_path is None:
            raise ValueError("Cannot restore from None: latest_checkpoint found no checkpoint.")
        prefix = files.location(save_path)
        values = checkpoint_files.read(prefix)
        for name, variable in self._variables.items():
            require_fit(variable, _stored(values, name, prefix), name, prefix)
        for name, cell in self._cells(sess).items():
            cell.write(values[name])

    def _cells(self, session: Session | None) -> dict[str, Cell]:
        handles = {name: variable.handle for name, variable in self._variables.items()}
        if session is None:
            return {name: handle.eval() for name, handle in handles.items()}
        return session.run(handles)


def _stored(values: Mapping[str, np.ndarray], name: str, prefix: str) -> np.ndarray:
    if name not in values:
        raise NotFoundError(
            f"The checkpoint {files.redact(prefix)} has no variable {name!r}."
            + did_you_mean(name, values)
        )
    return values[name]


def require_fit(variable: Variable, value: np.ndarray, name: str, prefix: str) -> None:
    if not variable.shape.is_compatible_with(value.shape) or dtype_of(value) is not variable.dtype:
        raise InvalidArgumentError(
            f"The checkpoint {files.redact(prefix)} holds {name!r} as "
            f"{dtype_of(value).name} {value.shape}, which does not fit {variable!r}."
        )


def keep_latest(
    known: list[str], prefix: str, max_to_keep: int | None, list_name: str | None = _LIST
) -> list[str]:
    """Adds `prefix` to the checkpoints, and removes the oldest. Lists and gives those that stay."""
    known = [path for path in known if path != prefix] + [prefix]
    kept = known[-(max_to_keep or 0) :]
    if list_name:
        _write_state(files.dirname(prefix), kept, list_name)
    for path in known[: -len(kept)]:
        with contextlib.suppress(FileNotFoundError):
            files.remove(path + checkpoint_files.SUFFIX)
    return kept


def _write_state(folder: str, prefixes: list[str], filename: str) -> None:
    """Names are relative, so that the folder can move."""
    names = [files.basename(path) for path in prefixes if files.dirname(path) == folder]
    state = CheckpointState(model_checkpoint_path=names[-1], all_model_checkpoint_paths=names)
    text = text_format.MessageToString(state)
    with files.op_errors():
        files.publish_bytes(files.join(folder, filename), text.encode())


def get_checkpoint_state(checkpoint_dir: Any, latest_filename: str | None = None) -> Any:
    """The folder's list of checkpoints, with `model_checkpoint_path` the latest; or None."""
    path = files.join(checkpoint_dir, latest_filename or _LIST)
    if not files.exists(path):
        return None
    try:
        state = text_format.Parse(files.read_bytes(path).decode("utf-8-sig"), CheckpointState())
    except (text_format.ParseError, UnicodeError) as error:
        raise DataLossError(f"{files.redact(path)} is no list of checkpoints: {error}") from error
    return CheckpointState(
        model_checkpoint_path=files.join(checkpoint_dir, state.model_checkpoint_path),
        all_model_checkpoint_paths=[
            files.join(checkpoint_dir, name) for name in state.all_model_checkpoint_paths
        ],
    )


def latest_checkpoint(checkpoint_dir: Any, latest_filename: str | None = None) -> str | None:
    """The path of the folder's latest checkpoint, or None."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    return state and state.model_checkpoint_path


def prefix_of(ckpt_dir_or_file: Any) -> str:
    """A folder stands for its latest checkpoint."""
    path = files.location(ckpt_dir_or_file)
    return (files.isdir(path) and latest_checkpoint(path)) or path


def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    """The name and the shape of each variable in a checkpoint."""
    values = checkpoint_files.read(prefix_of(ckpt_dir_or_file))
    return sorted((name, list(value.shape)) for name, value in values.items())


def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    """One variable's value in a checkpoint."""
    prefix = prefix_of(ckpt_dir_or_file)
    return _stored(checkpoint_files.read(prefix), name.removesuffix(":0"), prefix)[()]
