"""Reverse-mode differentiation. A tape and a graph both come down to a list of steps."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pixgraph._src.core import dtypes, interface, user_ops
from pixgraph._src.core.context import Step
from pixgraph._src.core.registry import names_keyword, ops, with_attrs
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor, Tensor

_LOOPS = ("While", "StatelessWhile", "Exit", "TensorListStack", "TensorArrayGatherV3")


def identity_of(tensor: Tensor) -> int:
    """Tell tensors apart. One that stands for another is the same, as are a variable's handles."""
    if isinstance(tensor, SymbolicTensor) and tensor._captured is not None:
        tensor = tensor._captured
    if type(tensor) is EagerTensor and tensor._array.dtype.names and tensor._array.size == 1:
        return id(tensor._array.item()[0] if tensor.dtype is dtypes.resource else tensor)
    return id(tensor)


def has_gradient(tensor: Any) -> bool:
    return tensor.dtype.is_floating or tensor.dtype.is_complex or tensor.dtype is dtypes.resource


def carriers(step: Step, varying: Collection[int]) -> list[Tensor]:
    """Return the outputs of a step that a small change of the `varying` tensors could move."""
    if not _varying_inputs(step, varying):
        return []
    return [y for y in step.outputs if not (y.dtype.is_integer or y.dtype.is_bool)]


def backpropagate(
    steps: Sequence[Step],
    targets: Sequence[Tensor],
    upstream: Sequence[Tensor | None],
    sources: Sequence[Tensor],
    stops: Sequence[Tensor] = (),
) -> list[Tensor | None]:
    """Return each source's gradient, or None where no target depends on it.

    `steps` has each step after those that feed it. An `upstream` of None stands for ones. Nothing
    flows back through `stops`.
    """
    wanted = {identity_of(x) for x in sources if has_gradient(x)}
    stopped = set(map(identity_of, stops))
    varying, on_path = _follow(steps, wanted, stopped)
    terms: dict[int, list[Tensor]] = {}

    def add(tensor: Tensor, gradient: Tensor) -> None:
        if tensor.dtype.is_complex:
            raise NotImplementedError("pixgraph does not differentiate through complex numbers.")
        if isinstance(gradient, SymbolicTensor) and tensor.dtype is not dtypes.resource:
            gradient.set_shape(tensor.shape)
        terms.setdefault(identity_of(tensor), []).append(gradient)

    def total(key: int) -> Tensor | None:
        own = terms.pop(key, [None])
        gradient = own[0] if len(own) == 1 else ops.AddN(own)
        if gradient is not None and key in wanted:
            terms[key] = [gradient]
        return gradient

    for target, given in zip(targets, upstream, strict=True):
        if identity_of(target) in varying:
            add(target, ops.OnesLike(target) if given is None else given)
    for step in reversed(on_path):
        gradients = [None if y in stopped else total(y) for y in map(identity_of, step.outputs)]
        if any(gradient is not None for gradient in gradients):
            for tensor, gradient in _pull_back(step, gradients, varying):
                add(tensor, gradient)
    return [total(x) if x in wanted else None for x in map(identity_of, sources)]


def _follow(
    steps: Sequence[Step], sources: set[int], stopped: set[int]
) -> tuple[set[int], list[Step]]:
    """Return the tensors that the sources can move, and the steps that compute those."""
    varying, on_path = set(sources), []
    for step in steps:
        if moved := set(map(identity_of, carriers(step, varying))) - stopped:
            varying |= moved
            on_path.append(step)
    # TensorFlow 1's loops carry values back to earlier steps.
    if varying != sources and any(step.type == "NextIteration" for step in on_path):
        return _follow(steps, varying, stopped)
    return varying, on_path


def _varying_inputs(step: Step, varying: Collection[int]) -> set[str]:
    """Return the names of the inputs that hold a varying tensor, and that the op can feel."""
    if not any(identity_of(x) in varying for x in step.inputs):
        return set()
    op = step._op
    if op is None:
        return {"its inputs"}
    groups = interface.grouped(op.interface.inputs, step._attrs, step.inputs)
    return {
        argument.name
        for argument, group in zip(op.interface.inputs, groups, strict=True)
        if any(identity_of(x) in varying for x in (group if argument.is_list else [group]))
    } - op.flat_inputs


def _pull_back(
    step: Step, gradients: Sequence[Tensor | None], varying: Collection[int]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each varying input of a step, with its share of the outputs' gradients."""
    needed, op = _varying_inputs(step, varying), step._op
    rules = user_ops.gradient_rules(op) if op else {}
    if missing := needed.difference(*rules):
        if step.type in _LOOPS:
            raise LookupError(
                f"{step.type} has no gradient: pixgraph does not differentiate through a loop in a "
                "graph, such as while_loop's or map_fn's. Use a Python loop, or pg.stop_gradient "
                "on the loop's result to treat that as a constant."
            )
        order = "second derivative" if "Grad" in step.type else "gradient"
        is_users = user_ops.has_kernel(step.type) and not user_ops.is_built_in(step.type)
        raise LookupError(
            f"{step.type} has no {order} for {' and '.join(sorted(missing))}. "
            "Use pg.stop_gradient to treat its result as a constant"
            f"{', or supply one with pg.register_gradient' * (is_users and not rules)}."
        )
    assert op is not None
    arguments, attrs = op.interface.inputs, step._attrs
    inputs = dict(zip(arguments, interface.grouped(arguments, attrs, step.inputs), strict=True))
    by_name = {argument.name: argument for argument in arguments}

    def like_outputs(flat: Sequence[Any]) -> Any:
        groups = interface.grouped(op.interface.outputs, attrs, flat)
        return groups[0] if len(groups) == 1 else tuple(groups)

    def varies(tensor: Tensor) -> bool:
        return identity_of(tensor) in varying

    if not any(names_keyword(rule, "varies") for rule in rules.values()):
        pairs = zip(step.outputs, gradients, strict=True)
        gradients = [ops.ZerosLike(y) if g is None else g for y, g in pairs]
    upstream = like_outputs(gradients)
    result = like_outputs(step.outputs)
    for names, rule in rules.items():
        if needed.isdisjoint(names):
            continue
        own = [by_name[name] for name in names]
        bound = with_attrs(rule, attrs, result=result, varies=varies)
        shares = interface.flatten(own, bound(upstream, *inputs.values()))
        tensors = [x for a in own for x in (inputs[a] if a.is_list else [inputs[a]])]
        for tensor, share in zip(tensors, shares, strict=True):
            if share is not None and varies(tensor):
                yield tensor, share
