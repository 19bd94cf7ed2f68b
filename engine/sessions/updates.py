"""The ops with which optimizers take one step. Their inputs are in TensorFlow's order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import dtypes
from ..core.op import Op
from ..errors import InvalidArgumentError


def _step_op(name: str, rule: Callable[..., Any], variables: int, inputs: int, **attrs: Any) -> Op:
    """`rule` takes the values of the variables and the other inputs, and gives the new values."""

    def kernel(*arrays: np.ndarray, **options: Any) -> list[Any]:
        cells = [handle.item() for handle in arrays[:variables]]
        with cells[0].lock:
            values = [cell.read() for cell in cells]
            for array in (*values, *arrays[variables:]):
                if array.shape not in ((), values[0].shape):
                    raise InvalidArgumentError(f"{cells[0].misfit(array)} Check its gradient.")
            for cell, value in zip(cells, rule(*values, *arrays[variables:], **options)):
                cell.write(value)
        return []

    return Op(
        f"ResourceApply{name}",
        "resource " * variables + "T " * inputs,
        kernel,
        lambda *tensors, **options: [],
        attrs=attrs,
        allowed={"T": dtypes.FLOATS},
        stateful=True,
    )


def _row_step_op(whole: Op, rule: Callable[..., Any], variables: int, at: int) -> Op:
    """`whole` on some rows only. Their distinct indices are input `at`, after their gradient."""

    def kernel(*arrays: np.ndarray, **options: Any) -> list[Any]:
        cells, rows = [handle.item() for handle in arrays[:variables]], arrays[at]
        with cells[0].lock:
            values = [cell.read().copy() for cell in cells]
            inside = np.unique(rows[(rows >= 0) & (rows < len(values[0]))])
            if arrays[at - 1].shape != (len(inside), *values[0].shape[1:]):
                raise InvalidArgumentError(
                    f"The gradient of {cells[0].name!r} must have one row for each index, and the "
                    f"indices must be distinct and in [0, {len(values[0])}): got {rows}."
                )
            inputs = *arrays[variables:at], *arrays[at + 1 :]
            stepped = rule(*(value[rows] for value in values), *inputs, **options)
            for cell, value, new in zip(cells, values, stepped):
                value[rows] = new
                cell.write(value)
        return []

    words = whole.signature.split()
    return Op(
        whole.name.replace("Apply", "SparseApply"),
        " ".join([*words[:at], "Tindices", *words[at:]]),
        kernel,
        whole.infer,
        attrs=whole.attrs,
        allowed={**whole.allowed, "Tindices": dtypes.INDICES},
        stateful=True,
    )


def _descend(value: Any, rate: Any, gradient: Any) -> Any:
    return [value - rate * gradient]


def _momentum(
    value: Any, velocity: Any, rate: Any, gradient: Any, momentum: Any, *, use_nesterov: bool
) -> Any:
    velocity = velocity * momentum + gradient
    return value - rate * (gradient + momentum * velocity if use_nesterov else velocity), velocity


def _adagrad(value: Any, squares: Any, rate: Any, gradient: Any, *, update_slots: bool) -> Any:
    if update_slots:
        squares = squares + gradient * gradient
    return value - rate * gradient / np.sqrt(squares), squares


def _rms_prop(value: Any, mean_square: Any, velocity: Any, *inputs: Any) -> Any:
    rate, decay, momentum, epsilon, gradient = inputs
    mean_square = mean_square + (gradient * gradient - mean_square) * (1 - decay)
    velocity = velocity * momentum + rate * gradient / np.sqrt(mean_square + epsilon)
    return value - velocity, mean_square, velocity


def _adam(value: Any, mean: Any, mean_square: Any, *inputs: Any) -> Any:
    beta1_power, beta2_power, rate, beta1, beta2, epsilon, gradient = inputs
    mean = mean + (gradient - mean) * (1 - beta1)
    mean_square = mean_square + (gradient * gradient - mean_square) * (1 - beta2)
    rate = rate * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    return value - rate * mean / (np.sqrt(mean_square) + epsilon), mean, mean_square


GRADIENT_DESCENT = _step_op("GradientDescent", _descend, variables=1, inputs=2)
MOMENTUM = _step_op("Momentum", _momentum, variables=2, inputs=3, use_nesterov=False)
ADAGRAD = _step_op("Adagrad", _adagrad, variables=2, inputs=2, update_slots=True)
RMS_PROP = _step_op("RMSProp", _rms_prop, variables=3, inputs=5)
ADAM = _step_op("Adam", _adam, variables=3, inputs=7)
ROW_MOMENTUM = _row_step_op(MOMENTUM, _momentum, variables=2, at=4)
ROW_ADAGRAD = _row_step_op(ADAGRAD, _adagrad, variables=2, at=4)
ROW_RMS_PROP = _row_step_op(RMS_PROP, _rms_prop, variables=3, at=8)
ALL = (GRADIENT_DESCENT, MOMENTUM, ADAGRAD, RMS_PROP, ADAM, ROW_MOMENTUM, ROW_ADAGRAD, ROW_RMS_PROP)
