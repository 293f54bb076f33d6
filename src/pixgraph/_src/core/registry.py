"""Op definitions, and the registry that finds them by name. docs/adding-an-op.md is the guide."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from pixgraph._src.core import native, op_spec
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.interface import Attrs, Interface

if TYPE_CHECKING:
    from pixgraph._src.core.tensor import Tensor

Rule: TypeAlias = Callable[..., Any]
R = TypeVar("R", bound=Rule)

OPS: dict[str, Op] = {}
# Ops that TensorFlow does not have. They get no wrappers, and so are free to change.
OWN_PREFIX = "Pixgraph>"


@dataclasses.dataclass(eq=False, repr=False)
class Op:
    """All that pixgraph knows about one op.

    Each rule takes the inputs in order, a list for a list input, and by keyword the attrs that
    it names. It returns one value, or a tuple with one for each output, and refuses with a
    ValueError.
    """

    name: str
    kernel: Rule
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    attrs: Sequence[str] = ()
    summary: str = ""
    static: Sequence[str] = ()
    stateful: bool = False
    unrepeatable: bool = False
    touches_files: bool = False
    fed: bool = False
    routes: bool = False
    self_checking: bool = False
    rearranges: bool = False
    gives_way: bool = False
    shape_rule: Rule | None = None
    value_rule: Rule | None = None
    value_check: Rule | None = None
    native_kernel: Rule | None = None
    stage_rule: Rule | None = None
    gradient_rules: dict[tuple[str, ...], Rule] = dataclasses.field(default_factory=dict)
    flat_inputs: set[str] = dataclasses.field(default_factory=set)

    @cached_property
    def interface(self) -> Interface:
        """The parsed OpDef. It is made on first use, so that importing pixgraph parses nothing."""
        op_def = op_spec.parse(self.name, self.inputs, self.outputs, self.attrs)
        op_def.is_stateful = self.stateful
        return Interface(op_def)

    @cached_property
    def is_pure(self) -> bool:
        """Whether the outputs follow from the inputs' values alone."""
        own = self.interface
        flags = self.stateful, self.unrepeatable, self.touches_files, self.fed, self.routes
        return not (any(flags) or own.has_references or own.function_attrs)

    def shape(self, rule: R) -> R:
        """Define the output shapes from `Operand`s. The rule guards the kernels as well."""
        self.shape_rule = rule
        return rule

    def value(self, rule: R) -> R:
        """Define what `Operand`s tell of the output's value, as the shape of a tensor does."""
        self.value_rule = rule
        return rule

    def check(self, rule: R) -> R:
        """Define a check of the input values, which runs ahead of every kernel."""
        self.value_check = rule
        return rule

    def native(self, kernel: R) -> R:
        """Define a faster kernel, which must equal the portable one, for where C++ was built."""
        self.native_kernel = kernel if native.IS_BUILT else None
        return kernel

    def gradient(self, *inputs: str) -> Callable[[R], R]:
        """Define the gradient for the named inputs, out of ops. It runs only if one is wanted.

        The rule takes the gradient of the outputs ahead of the inputs, and may name `result` among
        its keywords to get the outputs themselves. If it names `varies`, that tells whether a
        tensor's gradient is wanted, and an output that has none gives it None and not zeros.
        """

        def define(rule: R) -> R:
            self.gradient_rules[inputs] = rule
            return rule

        return define

    def flat_in(self, *inputs: str) -> None:
        """Declare that no gradient flows to the named inputs."""
        self.flat_inputs.update(inputs)

    def alias(self, name: str, **changes: Any) -> Op:
        """Register the op under another name, with the kernels so far and the same gradients."""
        return _register(dataclasses.replace(self, name=name, **changes))

    def __call__(self, *inputs: Any, **attrs: Any) -> Tensor:
        """Apply the op to tensors, as gradients do. Several outputs come as a sequence."""
        from pixgraph._src.core.dispatch import apply  # Which imports this module.

        result: Tensor = apply(self.name, inputs, attrs)
        return result

    def __repr__(self) -> str:
        return f"<op {self.name}>"


class _OpsByName:
    def __getattr__(self, name: str) -> Op:
        if name not in OPS:
            raise AttributeError(f"There is no op named {name!r}.")
        return OPS[name]


# `ops.Sum` is that op. Gradients find ops so, since each family's need the other families.
ops = _OpsByName()


def op(
    name: str,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    attrs: Sequence[str] = (),
    *,
    shape: Rule | None = None,
    summary: str | None = None,
    static: Sequence[str] = (),
    stateful: bool = False,
    unrepeatable: bool = False,
    touches_files: bool = False,
    fed: bool = False,
    routes: bool = False,
    self_checking: bool = False,
    rearranges: bool = False,
    gives_way: bool = False,
) -> Callable[[Rule], Op]:
    """Register an op, with the decorated function as its portable kernel.

    Parameters
    ----------
    inputs, outputs, attrs : the OpDef, in the form that `op_spec` reads.
    shape : the shape rule, where ops share one. Otherwise decorate it with `Op.shape`.
    summary : the wrapper's docstring, if it is not the kernel's.
    static : inputs such as sizes and axes. Kernels get them as Python numbers and lists, and the
        shape rule sees their values.
    stateful : the op must run even if nothing reads its outputs, and is never folded. Its
        kernel may name the keywords `resources`, where state is kept, and `instance`, a key there.
    unrepeatable : TensorFlow's OpDef is not stateful, and yet the op draws random numbers or has
        state behind a handle. It is never folded, merged or moved.
    touches_files : the op reads or writes files. Its kernel must pass each path through the keyword
        `files`, a `FileAccess` whose default is `UNRESTRICTED`.
    fed : a placeholder. Nothing is assumed of its value, and a feed replaces the whole node.
    routes : the op is part of TensorFlow 1's control flow. Its kernel may get and give `DEAD`.
    self_checking : the kernel refuses whatever the shape rule would, so calls skip the rule.
    rearranges : the kernel only moves elements, so it can also move unknown ones as a graph is
        built. That is how a shape survives being sliced and packed.
    gives_way : a user's kernel or gradient takes the place of this one. Programs may have supplied
        what an earlier release lacked, so each op that is new, or gains its first gradient, has it.
    """

    def register(kernel: Rule) -> Op:
        definition = Op(
            name=name,
            inputs=inputs,
            outputs=outputs,
            attrs=attrs,
            summary=summary or kernel.__doc__ or "",
            kernel=kernel,
            static=static,
            stateful=stateful,
            unrepeatable=unrepeatable,
            touches_files=touches_files,
            fed=fed,
            routes=routes,
            self_checking=self_checking,
            rearranges=rearranges,
            gives_way=gives_way,
            shape_rule=shape,
        )
        return _register(definition)

    return register


def _register(definition: Op) -> Op:
    if OPS.setdefault(definition.name, definition) is not definition:
        raise ValueError(f"An op named {definition.name!r} is already registered.")
    return definition


def with_attrs(rule: Rule, attrs: Attrs, **extras: Any) -> Rule:
    """Return `rule` with the attrs and extras that it names passed in. `**` takes all the attrs."""
    names, takes_all = _keywords(rule)
    offered = {**attrs, **extras}
    chosen = {
        name: offered[name] for name in (*names, *(attrs if takes_all else ())) if name in offered
    }
    return functools.partial(rule, **chosen) if chosen else rule


def names_keyword(rule: Rule, name: str) -> bool:
    return name in _keywords(rule)[0]


@functools.lru_cache(4096)  # Users' rules come and go with their models.
def _keywords(rule: Rule) -> tuple[tuple[str, ...], bool]:
    """Return a rule's keyword-only parameters, and whether it takes any keyword."""
    if isinstance(rule, np.ufunc):
        return (), False
    parameters = inspect.signature(rule).parameters.values()
    names = tuple(p.name for p in parameters if p.kind is p.KEYWORD_ONLY)
    return names, any(p.kind is p.VAR_KEYWORD for p in parameters)
