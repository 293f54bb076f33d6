"""TensorFlow 1's optimisers. Their variables have its names, for the sake of checkpoints."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, TypeAlias

from pixgraph._src.api import arrays
from pixgraph._src.api.gradients import GradientTape, gradients_v1
from pixgraph._src.api.graph_mode import as_variable, control_dependencies, group, name_scope_v1
from pixgraph._src.api.variable_scopes import get_variable_scope
from pixgraph._src.core import context, dtypes, nest
from pixgraph._src.core.dispatch import apply, convert_to_tensor
from pixgraph._src.core.graph import get_default_graph, graph_for
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import SymbolicTensor, Tensor, TensorLike
from pixgraph._src.runtime.variables import GraphVariable, Variable

Setting: TypeAlias = TensorLike | Callable[[], TensorLike]
Loss: TypeAlias = Tensor | Callable[[], Tensor]
Pair: TypeAlias = tuple[Tensor | None, Variable]


class Optimizer:
    """Changes variables by their gradients: with a node in a graph, and otherwise at once.

    A setting such as the learning rate may be a number, a tensor or a function that returns one.
    """

    _OP: ClassVar[str]
    _SLOTS: ClassVar[Sequence[str]] = ()

    def __init__(self, use_locking: bool, name: str) -> None:
        self._attrs: dict[str, Any] = {"use_locking": use_locking}
        self._name = name
        self._slots: dict[Variable, dict[str, Variable]] = {}

    def minimize(
        self,
        loss: Loss,
        global_step: Any = None,
        var_list: Any = None,
        *,
        name: str | None = None,
        grad_loss: TensorLike | None = None,
    ) -> Any:
        """Take a step down `loss`, and add 1 to `global_step`. In a graph, return that node."""
        pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss)
        return self.apply_gradients(pairs, global_step, name)

    def compute_gradients(
        self, loss: Loss, var_list: Any = None, *, grad_loss: TensorLike | None = None
    ) -> list[Pair]:
        """Return (gradient, variable) pairs, by default for a graph's trainable variables.

        With eager execution, `loss` is a function of no arguments, and `var_list` is needed.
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
        elif isinstance(loss, SymbolicTensor):
            found = gradients_v1(loss, variables, None if grad_loss is None else [grad_loss])
        else:
            raise RuntimeError("With eager execution, loss must be a function that computes it.")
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
                    updates += self._finish()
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
        return sorted(self._SLOTS if self._slots else ())

    def variables(self) -> list[Variable]:
        """Return the optimiser's own variables, in order of name."""
        return sorted(nest.leaves(list(self._slots.values())), key=lambda x: x.name)

    def _prepare(self, variables: Sequence[Variable]) -> None:
        for variable in (x for x in variables if x not in self._slots):
            self._slots[variable] = {slot: self._new_slot(variable) for slot in self._SLOTS}

    def _new_slot(self, variable: Variable) -> Variable:
        name = get_variable_scope()._below(f"{variable.name.removesuffix(':0')}/{self._name}")
        with get_default_graph()._outermost.name_scope(None):
            return _like(variable, lambda: arrays.zeros(variable.shape, variable.dtype), name)

    def _update(self, gradient: Tensor, variable: Variable) -> Any:
        held = [x.handle for x in (variable, *self._slots[variable].values())]
        kind = "Resource" * (variable.handle.dtype is dtypes.resource)
        inputs = [
            arrays.as_number(x() if callable(x) else x, variable.dtype)
            for x in self._inputs(gradient)
        ]
        return apply(f"{kind}Apply{self._OP}", [*held, *inputs], self._attrs)

    def _inputs(self, gradient: Tensor) -> Sequence[Setting]:
        """Return the op's inputs that follow the variable and its slots."""
        raise NotImplementedError

    def _finish(self) -> list[Any]:
        return []


class GradientDescentOptimizer(Optimizer):
    """Subtracts `learning_rate * gradient`.

    >>> x = pg.Variable(3.0)
    >>> pg.compat.v1.train.GradientDescentOptimizer(0.25).minimize(lambda: x * x, var_list=[x])
    >>> float(x)
    1.5
    """

    _OP = "GradientDescent"

    def __init__(
        self, learning_rate: Setting, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _inputs(self, gradient: Tensor) -> Sequence[Setting]:
        return self._learning_rate, gradient


class MomentumOptimizer(Optimizer):
    """Steps along a sum of the gradients that decays by `momentum`, in the slot "momentum"."""

    _OP, _SLOTS = "Momentum", ("momentum",)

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

    def _inputs(self, gradient: Tensor) -> Sequence[Setting]:
        return self._learning_rate, gradient, self._momentum


class AdamOptimizer(Optimizer):
    """Steps by the gradients' running mean, "m", over the root of that of their squares, "v"."""

    _OP, _SLOTS = "Adam", ("m", "v")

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

    def variables(self) -> list[Variable]:
        powers = self._powers.get(get_default_graph()._outermost, self._powers.get(None, []))
        return sorted([*super().variables(), *powers], key=lambda x: x.name)

    def _prepare(self, variables: Sequence[Variable]) -> None:
        if (home := getattr(variables[0], "graph", None)) not in self._powers:
            self._powers[home] = [
                _like(variables[0], beta, f"beta{at}_power")
                for at, beta in enumerate(self._betas, 1)
            ]
        self._present = self._powers[home]
        super()._prepare(variables)

    def _inputs(self, gradient: Tensor) -> Sequence[Setting]:
        return *self._present, self._learning_rate, *self._betas, self._epsilon, gradient

    def _finish(self) -> list[Any]:
        pairs = zip(self._present, self._betas, strict=True)
        return [x.assign(x * (beta() if callable(beta) else beta)) for x, beta in pairs]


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
