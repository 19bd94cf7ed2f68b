"""Optimizers, which add the nodes that move variables against their gradients."""

from collections.abc import Iterable, Sequence
from typing import Any

from .. import ops
from ..core.graph import Operation, building, control_dependencies, name_scope
from ..core.op import Op, as_tensor
from ..core.tensor import Tensor, is_symbolic
from ..ops.row_gradients import rows_of
from ..sessions import updates
from ..sessions.graph_keys import GraphKeys
from ..sessions.variables import Variable, init_scope


class Optimizer:
    """The steps that all optimizers share. Rates may be numbers, tensors or variables."""

    def __init__(self, use_locking: bool, name: str) -> None:
        self._name = name
        self._slots: dict[str, dict[Variable, Variable]] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Tensor,
        global_step: Variable | None = None,
        var_list: Iterable[Variable] | None = None,
        *,
        name: str | None = None,
        grad_loss: Tensor | None = None,
    ) -> Operation:
        """A node that takes one step: `compute_gradients`, then `apply_gradients`."""
        pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss)
        return self.apply_gradients(pairs, global_step, name)

    def compute_gradients(
        self,
        loss: Tensor,
        var_list: Iterable[Variable] | None = None,
        *,
        grad_loss: Tensor | None = None,
    ) -> list[tuple[Tensor | None, Variable]]:
        """Pairs of a gradient and its variable; by default, for all trainable variables."""
        if not is_symbolic(loss):
            raise TypeError(f"The loss must be a tensor of a graph, got {loss!r}.")
        if var_list is None:
            var_list = loss.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        variables = list(var_list)
        if not variables:
            raise ValueError("No variables to optimize.")
        return list(zip(ops.gradients(loss, variables, grad_loss), variables))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Variable]],
        global_step: Variable | None = None,
        name: str | None = None,
    ) -> Any:
        """A node that updates each variable that has a gradient, then adds 1 to `global_step`."""
        given = list(grads_and_vars)
        pairs = [(as_tensor(grad, v.dtype), v) for grad, v in given if grad is not None]
        if not pairs:
            raise ValueError(
                f"No gradients provided for any variable: {[v.name for _, v in given]}. "
                "Check that the loss depends on them through ops that have a gradient."
            )
        variables = [variable for _, variable in pairs]
        self._make_slots(variables)
        with name_scope(name, self._name, variables) as scope:
            # No variable may change while a gradient still needs its old value.
            with control_dependencies([grad for grad, _ in pairs]):
                gate = ops.no_op(name="gradients_done")
            with control_dependencies([gate]):
                steps = [self._constrained_step(grad, variable) for grad, variable in pairs]
            with control_dependencies(steps):
                steps += self._finish()
                if global_step is not None:
                    steps.append(global_step.assign_add(1, read_value=False))
            return ops.group(*steps, name=scope)

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        """The variable in which this optimizer keeps `name` for `var`."""
        return self._slots.get(name, {}).get(var)

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """The optimizer's own variables, which need initializing like any other."""
        return [slot for slots in self._slots.values() for slot in slots.values()]

    def _constrained_step(self, grad: Tensor, variable: Variable) -> Any:
        with name_scope(f"update_{_name_of(variable)}"):
            step = self._step(grad, variable)
            if variable.constraint is None:
                return step
            with control_dependencies([step]):
                return variable.assign(variable.constraint(variable), read_value=False)

    def _add_slots(self, variables: Sequence[Variable], **starts: float) -> None:
        for variable in variables:
            for name, start in starts.items():
                slots = self._slots.setdefault(name, {})
                if variable not in slots:
                    slot_name = f"{_name_of(variable)}/{self._name}"
                    slots[variable] = _beside(variable, slot_name, variable.shape, start)

    def _handles(self, variable: Variable) -> list[Tensor]:
        """The variable's handle, then those of its slots in the order in which they were made."""
        return [variable.handle, *[slots[variable].handle for slots in self._slots.values()]]

    def _make_slots(self, variables: Sequence[Variable]) -> None:
        pass

    def _step(self, grad: Tensor, variable: Variable) -> Any:
        raise NotImplementedError

    def _finish(self) -> list[Any]:
        return []


def _name_of(variable: Variable) -> str:
    return variable.name.removesuffix(":0")


def _beside(variable: Variable, name: str, shape: Any, start: Any) -> Variable:
    """A new untrainable variable in the graph and of the dtype of `variable`."""
    graph = getattr(variable, "graph", None)
    with building(graph), init_scope(graph), name_scope(None):
        return Variable(lambda: ops.fill(list(shape), _like(variable, start)[0]), False, name=name)


def _like(variable: Variable, *settings: Any) -> list[Tensor]:
    """Rates and such in the variable's dtype. A function is called for its value."""
    values = [setting() if callable(setting) else setting for setting in settings]
    return [ops.cast(as_tensor(x, dtype_hint=variable.dtype), variable.dtype) for x in values]


def _for_step(grad: Tensor, whole: Op, on_rows: Op) -> tuple[Op, list[Tensor]]:
    """The op that applies `grad`, and `grad` as it takes it. Rows that were not looked up stay."""
    if not (rows := rows_of(grad)):
        return whole, [grad]
    distinct, _ = ops.unique(rows.indices)
    return on_rows, [ops.gather(grad, distinct), distinct]


class GradientDescentOptimizer(Optimizer):
    """Subtracts `learning_rate` times the gradient."""

    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(use_locking, name)
        self._rate = learning_rate

    def _step(self, grad: Tensor, variable: Variable) -> Any:
        return updates.GRADIENT_DESCENT(variable.handle, *_like(variable, self._rate), grad)


class MomentumOptimizer(Optimizer):
    """Gradient descent on a running sum of gradients, which decays by `momentum`."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._settings = learning_rate, momentum
        self._use_nesterov = use_nesterov

    def _make_slots(self, variables: Sequence[Variable]) -> None:
        self._add_slots(variables, momentum=0)

    def _step(self, grad: Tensor, variable: Variable) -> Any:
        rate, momentum = _like(variable, *self._settings)
        op, parts = _for_step(grad, updates.MOMENTUM, updates.ROW_MOMENTUM)
        return op(*self._handles(variable), rate, *parts, momentum, use_nesterov=self._use_nesterov)


class AdagradOptimizer(Optimizer):
    """Divides each step by the root of the sum of all squared gradients so far."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        if initial_accumulator_value <= 0:
            raise ValueError(
                f"The accumulator must start above 0, got {initial_accumulator_value}."
            )
        super().__init__(use_locking, name)
        self._rate = learning_rate
        self._start = initial_accumulator_value

    def _make_slots(self, variables: Sequence[Variable]) -> None:
        self._add_slots(variables, accumulator=self._start)

    def _step(self, grad: Tensor, variable: Variable) -> Any:
        op, parts = _for_step(grad, updates.ADAGRAD, updates.ROW_ADAGRAD)
        return op(*self._handles(variable), *_like(variable, self._rate), *parts)


class RMSPropOptimizer(Optimizer):
    """Divides each step by the root of a moving mean of squared gradients."""

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        *,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._settings = learning_rate, decay, momentum, epsilon

    def _make_slots(self, variables: Sequence[Variable]) -> None:
        self._add_slots(variables, rms=1, momentum=0)

    def _step(self, grad: Tensor, variable: Variable) -> Any:
        op, parts = _for_step(grad, updates.RMS_PROP, updates.ROW_RMS_PROP)
        return op(*self._handles(variable), *_like(variable, *self._settings), *parts)


class AdamOptimizer(Optimizer):
    """Kingma and Ba's Adam, with `epsilon` added after the correction of bias, as in TensorFlow."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._settings = learning_rate, beta1, beta2, epsilon
        self._betas = beta1, beta2
        self._powers: list[Variable] = []  # Each beta to the power of the next step's number.

    def variables(self) -> list[Variable]:
        return self._powers + super().variables()

    def _make_slots(self, variables: Sequence[Variable]) -> None:
        self._powers = self._powers or [
            _beside(variables[0], f"beta{number}_power", [], beta)
            for number, beta in enumerate(self._betas, 1)
        ]
        self._add_slots(variables, m=0, v=0)

    def _step(self, grad: Tensor, variable: Variable) -> Any:
        settings = _like(variable, *self._powers, *self._settings)
        return updates.ADAM(*self._handles(variable), *settings, grad)

    def _finish(self) -> list[Any]:
        return [
            power.assign(power * _like(power, beta)[0], read_value=False)
            for power, beta in zip(self._powers, self._betas)
        ]
