"""The optimisers' updates. One rule makes an op for each kind of variable, whole and by rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import Rule, with_attrs
from pixgraph._src.ops.common import INDEX, NUMBERS_OR_QUANTIZED
from pixgraph._src.ops.state.cell import (
    LOCKING,
    Cell,
    cell_of,
    reference_update,
    resource_update,
)
from pixgraph._src.ops.state.slices import check_rows

_NESTEROV = "use_nesterov: bool = false"
_GRADIENTS = ("grad", "delta")


def _optimiser(
    name: str,
    variables: str,
    inputs: str,
    attrs: Sequence[str] = (),
    *,
    by_rows: bool = False,
    references: bool = True,
) -> Callable[[Rule], Rule]:
    """Define ops by a rule from the variables' values and the other inputs to their new values."""
    held, given = variables.split(), inputs.split()
    at = next(position for position, x in enumerate(given) if x in _GRADIENTS)
    plain, types = [f"{x}: T" for x in given], f"T: {NUMBERS_OR_QUANTIZED}"

    def split(arguments: Sequence[Any]) -> tuple[list[Cell], list[Array]]:
        cells, others = list(map(cell_of, arguments[: len(held)])), list(arguments[len(held) :])
        for label, cell in zip(held, cells, strict=True):
            cells[0].require_shape(label, cell.read(others[at].dtype))
        return cells, others

    def define(rule: Rule) -> Rule:
        def step(values: Sequence[Array], others: Sequence[Array], attrs: Any) -> Sequence[Array]:
            for label, value in zip(given, others, strict=True):
                if value.ndim and label not in _GRADIENTS:
                    raise ValueError(f"{label} must be a scalar, got shape {list(value.shape)}.")
            new: Sequence[Array] = with_attrs(rule, attrs)(*values, *others)
            return [np.asarray(value, others[at].dtype) for value in new]

        def update(*arguments: Any, **attrs: Any) -> None:
            cells, others = split(arguments)
            cells[0].require_shape(given[at], others[at])
            values = step([cell.read() for cell in cells], others, attrs)
            for cell, value in zip(cells, values, strict=True):
                cell.keep(value)

        def update_rows(*arguments: Any, **attrs: Any) -> None:
            cells, others = split(arguments)
            indices, gradient = others.pop(at + 1), others[at]
            values = [cell.read().copy() for cell in cells]
            check_rows(values[0], indices, gradient)
            for turn in _turns(indices):
                rows, others[at] = indices[turn], gradient[turn]
                new = step([value[rows] for value in values], others, attrs)
                for value, part in zip(values, new, strict=True):
                    value[rows] = part
            for cell, value in zip(cells, values, strict=True):
                cell.keep(value)

        forms = [("Apply", plain, [types], update, "")]
        if by_rows:
            indexed = [*plain[: at + 1], "indices: Tindices", *plain[at + 1 :]]
            where = "\n\nOnly the rows at `indices` change."
            forms += [("SparseApply", indexed, [types, f"Tindices: {INDEX}"], update_rows, where)]
        for form, rest, own, function, more in forms:
            own, summary = [*own, LOCKING, *attrs], f"{rule.__doc__}{more}"
            resources = [*(f"{x}: resource" for x in held), *rest]
            resource_update(f"Resource{form}{name}", resources, own, summary)(function)
            if references:
                refs = [*(f"{x}: Ref(T)" for x in held), *rest]
                reference_update(f"{form}{name}", refs, own, summary, output="out")(function)
        return rule

    return define


def _turns(indices: Array) -> list[Array]:
    """Split the positions so that a row that is named twice is updated twice, in order."""
    waiting, turns = np.arange(len(indices)), []
    while waiting.size:
        _, first = np.unique(indices[waiting], return_index=True)
        turns.append(waiting[first])
        waiting = np.delete(waiting, first)
    return turns


@_optimiser("GradientDescent", "var", "alpha delta")
def _(var: Array, alpha: Array, delta: Array) -> list[Array]:
    """Subtract `alpha * delta` from a variable."""
    return [var - delta * alpha]


@_optimiser("Momentum", "var accum", "lr grad momentum", [_NESTEROV], by_rows=True)
def _(
    var: Array, accum: Array, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool
) -> list[Array]:
    """Step along `accum`, a decaying sum of the gradients."""
    accum = accum * momentum + grad
    return [var - (grad * lr + accum * momentum * lr if use_nesterov else accum * lr), accum]


@_optimiser(
    "KerasMomentum", "var accum", "lr grad momentum", [_NESTEROV], by_rows=True, references=False
)
def _(
    var: Array, accum: Array, lr: Array, grad: Array, momentum: Array, *, use_nesterov: bool
) -> list[Array]:
    """Step by `accum`, a decaying sum of the steps so far."""
    accum = accum * momentum - grad * lr
    return [var + (accum * momentum - grad * lr if use_nesterov else accum), accum]


def _towards(average: Array, sample: Array, decay: Array) -> Array:
    return average + (sample - average) * (1 - decay)


_RMS_INPUTS = "lr rho momentum epsilon grad"


@_optimiser("RMSProp", "var ms mom", _RMS_INPUTS, by_rows=True)
def _(var: Array, ms: Array, mom: Array, *inputs: Array) -> list[Array]:
    """Step by the gradient over its recent root mean square, with momentum."""
    lr, rho, momentum, epsilon, grad = inputs
    ms = _towards(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / np.sqrt(ms + epsilon)
    return [var - mom, ms, mom]


@_optimiser("CenteredRMSProp", "var mg ms mom", _RMS_INPUTS, by_rows=True)
def _(var: Array, mg: Array, ms: Array, mom: Array, *inputs: Array) -> list[Array]:
    """Step by the gradient over its recent standard deviation, with momentum."""
    lr, rho, momentum, epsilon, grad = inputs
    mg, ms = _towards(mg, grad, rho), _towards(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / np.sqrt(ms - mg * mg + epsilon)
    return [var - mom, mg, ms, mom]


_ADAM_INPUTS = "beta1_power beta2_power lr beta1 beta2 epsilon grad"


@_optimiser("Adam", "var m v", _ADAM_INPUTS, [_NESTEROV])
def _(var: Array, m: Array, v: Array, *inputs: Array, use_nesterov: bool) -> list[Array]:
    """Take a step of Adam. `m` and `v` average the gradient and its square."""
    beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad = inputs
    m, v = _towards(m, grad, beta1), _towards(v, grad * grad, beta2)
    direction = grad * (1 - beta1) + beta1 * m if use_nesterov else m
    rate = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    return [var - direction * rate / (np.sqrt(v) + epsilon), m, v]


@_optimiser("AdamWithAmsgrad", "var m v vhat", _ADAM_INPUTS, references=False)
def _(var: Array, m: Array, v: Array, vhat: Array, *inputs: Array) -> list[Array]:
    """Take a step of Adam that divides by `vhat`, the largest `v` so far."""
    beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad = inputs
    m, v = _towards(m, grad, beta1), _towards(v, grad * grad, beta2)
    vhat = np.maximum(vhat, v)
    rate = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    return [var - m * rate / (np.sqrt(vhat) + epsilon), m, v, vhat]


@_optimiser("AdaMax", "var m v", "beta1_power lr beta1 beta2 epsilon grad")
def _(var: Array, m: Array, v: Array, *inputs: Array) -> list[Array]:
    """Take a step of Adam in which `v` is a decaying maximum of the gradient's size."""
    beta1_power, lr, beta1, beta2, epsilon, grad = inputs
    m, v = _towards(m, grad, beta1), np.maximum(beta2 * v, np.abs(grad))
    return [var - lr / (1 - beta1_power) * (m / (v + epsilon)), m, v]


_UPDATE_SLOTS = "update_slots: bool = true"


@_optimiser("Adagrad", "var accum", "lr grad", [_UPDATE_SLOTS], by_rows=True)
@_optimiser("AdagradV2", "var accum", "lr epsilon grad", [_UPDATE_SLOTS], by_rows=True)
def _(var: Array, accum: Array, lr: Array, *inputs: Array, update_slots: bool) -> list[Array]:
    """Step by the gradient over the root of `accum`, the sum of its squares so far."""
    *epsilon, grad = inputs
    accum = accum + grad * grad if update_slots else accum
    return [var - grad * lr / sum(epsilon, np.sqrt(accum)), accum]


@_optimiser("Adadelta", "var accum accum_update", "lr rho epsilon grad", by_rows=True)
def _(var: Array, accum: Array, accum_update: Array, *inputs: Array) -> list[Array]:
    """Step by the gradient, scaled from its own recent size to that of the recent steps."""
    lr, rho, epsilon, grad = inputs
    accum = accum * rho + grad * grad * (1 - rho)
    update = np.sqrt(accum_update + epsilon) / np.sqrt(accum + epsilon) * grad
    return [var - update * lr, accum, accum_update * rho + update * update * (1 - rho)]


def _shrunk(x: Array, by: Array) -> Array:
    return np.sign(x) * np.maximum(np.abs(x) - by, 0)


@_optimiser("ProximalGradientDescent", "var", "alpha l1 l2 delta")
def _(var: Array, alpha: Array, l1: Array, l2: Array, delta: Array) -> list[Array]:
    """Step against the gradient, and then shrink the variable by two penalties."""
    return [_shrunk(var - delta * alpha, alpha * l1) / (1 + l2 * alpha)]


@_optimiser("ProximalAdagrad", "var accum", "lr l1 l2 grad", by_rows=True)
def _(var: Array, accum: Array, lr: Array, l1: Array, l2: Array, grad: Array) -> list[Array]:
    """Take a step of Adagrad, and then shrink the variable by two penalties."""
    accum = accum + grad * grad
    rate = lr / np.sqrt(accum)
    return [_shrunk(var - grad * rate, rate * l1) / (1 + l2 * rate), accum]


_FTRL = "var accum linear"
_SCALED = "multiply_linear_by_lr: bool = false"


@_optimiser("Ftrl", _FTRL, "grad lr l1 l2 lr_power", [_SCALED], by_rows=True)
@_optimiser("FtrlV2", _FTRL, "grad lr l1 l2 l2_shrinkage lr_power", [_SCALED], by_rows=True)
def _(
    var: Array, accum: Array, linear: Array, *inputs: Array, multiply_linear_by_lr: bool
) -> list[Array]:
    """Set a variable to the minimum of its regularised losses so far, which `linear` sums."""
    grad, lr, l1, l2, *shrinkage, power = inputs
    unit, total = lr if multiply_linear_by_lr else 1, accum + grad * grad
    growth = (total**-power - accum**-power) / lr
    linear = linear + (grad + (2 * sum(shrinkage) - growth) * var) * unit
    return [-_shrunk(linear, l1 * unit) / ((total**-power / lr + 2 * l2) * unit), total, linear]
