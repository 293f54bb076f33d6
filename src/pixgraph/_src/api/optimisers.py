"""TensorFlow 1's optimisers. Their variables have its names, for the sake of checkpoints."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from pixgraph._src.api import arrays
from pixgraph._src.api.gradients import GradientTape, gradients_v1
from pixgraph._src.api.graph_mode import as_variable, control_dependencies, group, name_scope_v1
from pixgraph._src.api.variable_scopes import get_variable_scope
from pixgraph._src.core import context, dtypes, nest
from pixgraph._src.core.dispatch import apply, convert_to_tensor
from pixgraph._src.core.graph import Graph, get_default_graph, graph_for
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import EagerTensor, Tensor, TensorLike
from pixgraph._src.runtime.variables import GraphVariable, Variable

Setting: TypeAlias = TensorLike | Callable[[], TensorLike]
Loss: TypeAlias = Tensor | Callable[[], Tensor]
Pair: TypeAlias = tuple[Tensor | None, Variable]


class Optimizer:
    """Changes variables by their gradients: with a node in a graph, and otherwise at once.

    A setting such as the learning rate may be a number, a tensor or a function that returns one.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    _op: str
    _first_slots: Mapping[str, Callable[..., Tensor]] = {}  # In the order in which they are made.

    def __init__(self, use_locking: bool, name: str) -> None:
        self._attrs: dict[str, Any] = {"use_locking": use_locking}
        self._name = name
        self._slots: dict[Variable, dict[str, Variable]] = {}

    def minimize(
        self,
        loss: Loss,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: object = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: TensorLike | None = None,
    ) -> Any:
        """Take a step down `loss`, and add 1 to `global_step`. In a graph, return that node."""
        pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss)
        return self.apply_gradients(pairs, global_step, name)

    def compute_gradients(
        self,
        loss: Loss,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: object = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: TensorLike | None = None,
    ) -> list[Pair]:
        """Return (gradient, variable) pairs, by default for a graph's trainable variables.

        With eager execution, `loss` is a function of no arguments, and `var_list` is needed. The
        arguments about gating, aggregation and placement have no effect.
        """
        if var_list is None:
            var_list = graph_for([loss]).get_collection(GraphKeys.TRAINABLE_VARIABLES)
        if not (variables := list(map(as_variable, nest.leaves(var_list)))):
            raise ValueError("There are no variables to train. Pass var_list.")
        if callable(loss):
            with GradientTape() as tape:
                tape.watch(variables)
                value = loss()
            found = tape.gradient(value, variables, grad_loss)
        elif any(isinstance(x, EagerTensor) for x in nest.leaves(loss)):
            raise RuntimeError("With eager execution, loss must be a function that computes it.")
        else:
            found = gradients_v1(loss, variables, grad_loss)
        return list(zip(found, variables, strict=True))

    def apply_gradients(
        self, grads_and_vars: Iterable[Pair], global_step: Any = None, name: str | None = None
    ) -> Any:
        """Take a step, as `minimize` does. A variable whose gradient is None is left alone."""
        given = [(g, as_variable(x)) for g, x in grads_and_vars]
        if not (pairs := [(g, x) for g, x in given if g is not None]):
            names = [x.name for _, x in given]
            raise ValueError(
                f"No gradients provided for any variable: the loss uses none of {names}."
            )
        variables = [x for _, x in pairs]
        with _in_graph_of(variables[0]):
            self._prepare(variables)
            # TensorFlow updates the older kind in place, under the feet of the other gradients.
            in_place = any(x.handle.dtype is not dtypes.resource for x in variables)
            gate = [g for g, _ in pairs if in_place and isinstance(g, Tensor)]
            with name_scope_v1(name or self._name) as scope, control_dependencies(gate):
                updates = [self._update(convert_to_tensor(g, x.dtype), x) for g, x in pairs]
                with control_dependencies(updates):
                    updates += self._finish(variables[0])
                    if global_step is not None:
                        updates.append(as_variable(global_step).assign_add(1))
                if context.executing_eagerly():
                    return None
                step = group(updates, name=scope)
        if not step.graph.building_function:
            step.graph.add_to_collection(GraphKeys.TRAIN_OP, step)
        return step

    def get_name(self) -> str:
        return self._name

    def get_slot(self, var: Variable, name: str) -> Variable | None:
        """Return what the optimiser keeps for a variable under this name, if it has made that."""
        return self._slots.get(var, {}).get(name)

    def get_slot_names(self) -> list[str]:
        return sorted(self._first_slots if self._slots else ())

    def variables(self) -> list[Variable]:
        """Return the optimiser's own variables, those of other graphs aside, in order of name."""
        here = (None, get_default_graph()._outermost)
        return sorted((x for x in self._own() if _home(x) in here), key=lambda x: x.name)

    def _own(self) -> list[Variable]:
        return nest.leaves(list(self._slots.values()))

    def _prepare(self, variables: Sequence[Variable]) -> None:
        for variable in (x for x in variables if x not in self._slots):
            self._slots[variable] = {}
            for at, (slot, fill) in enumerate(self._first_slots.items()):
                # A graph numbers equal names by itself.
                label = f"{self._name}_{at}" if at and not _home(variable) else self._name
                first = functools.partial(fill, variable.shape, variable.dtype)
                self._slots[variable][slot] = slot_of(variable, first, label)

    def _update(self, gradient: Tensor, variable: Variable) -> Any:
        held = [x.handle for x in (variable, *self._held(variable))]
        kind = "ResourceApply" if variable.handle.dtype is dtypes.resource else "Apply"
        inputs = [
            arrays.as_number(x() if callable(x) else x, variable.dtype)
            for x in self._inputs(gradient, variable)
        ]
        return apply(f"{kind}{self._op}", [*held, *inputs], self._attrs)

    def _held(self, variable: Variable) -> list[Variable]:
        """Return the variable's slots as the op takes them."""
        return list(self._slots[variable].values())

    def _inputs(self, gradient: Tensor, variable: Variable) -> Sequence[Setting]:
        """Return the op's inputs that follow the variable and its slots."""
        raise NotImplementedError

    def _finish(self, variable: Variable) -> list[Any]:
        return []


class GradientDescentOptimizer(Optimizer):
    """Subtracts `learning_rate * gradient`.

    >>> x = pg.Variable(3.0)
    >>> pg.compat.v1.train.GradientDescentOptimizer(0.25).minimize(lambda: x * x, var_list=[x])
    >>> float(x)
    1.5
    """

    _op = "GradientDescent"

    def __init__(
        self, learning_rate: Setting, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _inputs(self, gradient: Tensor, variable: Variable) -> Sequence[Setting]:
        return self._learning_rate, gradient


class MomentumOptimizer(Optimizer):
    """Steps along a sum of the gradients that decays by `momentum`, in the slot "momentum"."""

    _op, _first_slots = "Momentum", {"momentum": arrays.zeros}

    def __init__(
        self,
        learning_rate: Setting,
        momentum: Setting,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._attrs["use_nesterov"] = use_nesterov
        self._learning_rate, self._momentum = learning_rate, momentum

    def _inputs(self, gradient: Tensor, variable: Variable) -> Sequence[Setting]:
        return self._learning_rate, gradient, self._momentum


class AdamOptimizer(Optimizer):
    """Steps by the gradients' running mean, "m", over the root of that of their squares, "v"."""

    _op, _first_slots = "Adam", {"m": arrays.zeros, "v": arrays.zeros}

    def __init__(
        self,
        learning_rate: Setting = 0.001,
        beta1: Setting = 0.9,
        beta2: Setting = 0.999,
        epsilon: Setting = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate, self._betas, self._epsilon = learning_rate, (beta1, beta2), epsilon
        self._powers: dict[object, list[Variable]] = {}  # Each beta to the step's number, by graph.

    def _own(self) -> list[Variable]:
        return [*super()._own(), *nest.leaves(list(self._powers.values()))]

    def _prepare(self, variables: Sequence[Variable]) -> None:
        if (home := _home(variables[0])) not in self._powers:
            self._powers[home] = [
                _like(variables[0], beta, f"beta{at}_power")
                for at, beta in enumerate(self._betas, 1)
            ]
        super()._prepare(variables)

    def _inputs(self, gradient: Tensor, variable: Variable) -> Sequence[Setting]:
        powers = self._powers[_home(variable)]
        return *powers, self._learning_rate, *self._betas, self._epsilon, gradient

    def _finish(self, variable: Variable) -> list[Any]:
        pairs = zip(self._powers[_home(variable)], self._betas, strict=True)
        return [x.assign(x * (beta() if callable(beta) else beta)) for x, beta in pairs]


class RMSPropOptimizer(Optimizer):
    """Steps by the gradient over the root of its square's running mean, "rms", with "momentum".

    If `centered`, that is a variance about the gradient's running mean, "mg".
    """

    def __init__(
        self,
        learning_rate: Setting,
        decay: Setting = 0.9,
        momentum: Setting = 0.0,
        epsilon: Setting = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._op = "CenteredRMSProp" if centered else "RMSProp"
        mean = {"mg": arrays.zeros} if centered else {}
        self._first_slots = {"rms": arrays.ones, **mean, "momentum": arrays.zeros}
        self._settings = learning_rate, decay, momentum, epsilon

    def _held(self, variable: Variable) -> list[Variable]:
        slots = self._slots[variable]
        return [slots[name] for name in ("mg", "rms", "momentum") if name in slots]

    def _inputs(self, gradient: Tensor, variable: Variable) -> Sequence[Setting]:
        return *self._settings, gradient


def slot_of(primary: Variable | Tensor, initial_value: Setting, label: str) -> Variable:
    """Return a new variable that is named after `primary`, as in TensorFlow's checkpoints."""
    name = get_variable_scope()._below(f"{primary.name.partition(':')[0]}/{label}")
    with get_default_graph()._outermost.name_scope(None):
        if isinstance(primary, Variable):
            return _like(primary, initial_value, name)
        return Variable(initial_value, False, name=name)


def _home(variable: Variable) -> Graph | None:
    return variable.graph if isinstance(variable, GraphVariable) else None


def _like(variable: Variable, initial_value: Setting, name: str) -> Variable:
    """Return a new variable of the same kind, which is not trained."""
    is_resource = variable.handle.dtype is dtypes.resource
    with contextlib.nullcontext() if isinstance(variable, GraphVariable) else context.in_kernel():
        return Variable(initial_value, False, name=name, use_resource=is_resource)


@contextlib.contextmanager
def _in_graph_of(variable: Variable) -> Iterator[None]:
    is_symbolic = isinstance(variable, GraphVariable)
    with graph_for([variable.handle]).as_default() if is_symbolic else contextlib.nullcontext():
        yield
