"""The parts of ops that come from outside the package. They may arrive in any order."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from pixgraph._src.core import missing_ops, user_rules
from pixgraph._src.core.interface import Interface
from pixgraph._src.core.registry import OPS, Op, Rule
from pixgraph._src.core.undescribed import Undescribed

# OpDefs without a definition. A model's serves its own nodes and new calls, and no other model.
DECLARED: dict[str, Interface] = {}
IN_MODELS: dict[str, Interface] = {}

# Each call looks its kernel up here, so that a plan outlives a kernel that is mended.
KERNELS: dict[str, Rule] = {}
SHAPE_RULES: dict[str, Rule | None] = {}
GRADIENTS: dict[str, Rule] = {}


def find(name: str, described: Interface | None = None) -> Op | None:
    """Return the op of this name or else, with or without a kernel, that of an OpDef."""
    if name in OPS:
        return OPS[name]
    if isinstance(described, Undescribed) and name not in DECLARED:
        return _filled_in(described, None)  # A shape rule is for all the outputs, in order.
    own = DECLARED.get(name) if isinstance(described, Undescribed | None) else described
    return _filled_in(own, SHAPE_RULES.get(name)) if own else None


def find_for_call(name: str) -> Op | None:
    return find(name) or find(name, IN_MODELS.get(name))


def has_kernel(name: str) -> bool:
    return name in OPS or name in KERNELS


def is_built_in(name: str) -> bool:
    return name in OPS and name not in KERNELS


def declare(new: Interface) -> None:
    """Make an OpDef known. Of two versions of an op, the one with more attrs serves both."""
    old = DECLARED.setdefault(new.name, new)
    if new.extends(old):
        DECLARED[new.name] = new
    elif not old.extends(new):
        raise ValueError(
            f"The op {new.name!r} is already declared, with other inputs, outputs or attrs."
        )


def kernel_of(own: Interface) -> Rule:
    """Return what calls the user's present kernel, as `kernels.bind` calls the package's."""

    def kernel(*inputs: Any, **attrs: Any) -> Any:
        if own.name not in KERNELS:
            raise missing_ops.error("this op has no kernel.", [own])
        return user_rules.run_kernel(KERNELS[own.name], own, inputs, attrs)

    return kernel


def gradient_rules(op: Op) -> Mapping[tuple[str, ...], Rule]:
    if op.name not in GRADIENTS:
        return op.gradient_rules
    return _as_rules(GRADIENTS[op.name], op.interface)


@functools.lru_cache(4096)
def _as_rules(gradient: Rule, own: Interface) -> Mapping[tuple[str, ...], Rule]:
    """The registry remembers each rule's keywords, so a new rule for each step would pile up."""
    names = tuple(argument.name for argument in own.inputs)
    return {names: user_rules.as_gradient(gradient, own, names)}


@functools.lru_cache(4096)
def _filled_in(own: Interface, shape: Rule | None) -> Op:
    definition = Op(
        own.name,
        kernel_of(own),
        stateful=own.op_def.is_stateful,
        shape_rule=shape and user_rules.as_shape_rule(shape, own),
    )
    definition.interface = own
    return definition
