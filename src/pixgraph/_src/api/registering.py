"""Users' ops, kernels and gradients. docs/your-own-ops.md is the guide."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from pixgraph._src.core import dispatch, interface, op_spec, user_ops, user_rules
from pixgraph._src.core.registry import OPS, Op, Rule, op

R = TypeVar("R", bound=Rule)


class UserOp(Protocol):
    """The wrapper of an op from `register_op`, with decorators for its other rules."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...
    def shape(self, rule: R) -> R: ...
    def check(self, rule: R) -> R: ...
    def gradient(self, *inputs: str) -> Callable[[R], R]: ...
    def flat_in(self, *inputs: str) -> None: ...


def register_op(
    name: str,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    attrs: Sequence[str] = (),
    *,
    shape: Rule | None = None,
    static: Sequence[str] = (),
    stateful: bool = False,
) -> Callable[[Rule], UserOp]:
    """Define an op, with the decorated function as its kernel, and return its wrapper.

    The kernel takes read-only arrays in the order of the inputs, and then the attrs that it names.

    Parameters
    ----------
    inputs, outputs : each "name: float", "name: T" or "name: N * T".
    attrs : each "name: TYPE [>= MINIMUM] [= DEFAULT]".
    shape : the shape rule. Without one, a graph does not know the shapes of the outputs.
    static : inputs such as sizes. The kernel gets Python values, and the shape rule sees them.
    stateful : the op runs each time, even if nothing reads its outputs.

    Examples
    --------
    >>> @pg.register_op("Posterize", ["images: uint8"], ["output: uint8"], ["bits: int >= 1 = 4"])
    ... def posterize(images, *, bits):
    ...     return images >> (8 - bits) << (8 - bits)
    >>> posterize([100, 200], bits=2).numpy().tolist()
    [64, 192]
    """
    _check_name("register_op", name)
    specs = {"inputs": inputs, "outputs": outputs, "attrs": attrs, "static": static}
    for what, given in specs.items():
        if not isinstance(given, list | tuple) or not all(isinstance(x, str) for x in given):
            raise TypeError(f"{name}: {what} must be a list of strings, got {given!r}.")
    try:
        op_def = op_spec.parse(name, inputs, outputs, attrs)
        op_def.is_stateful = stateful
        own = interface.checked(op_def)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    user_rules.inputs_named(own, static)

    def register(kernel: Rule) -> UserOp:
        _claim(name, kernel)
        OPS.pop(name, None)
        options: dict[str, Any] = {"static": static, "stateful": stateful}
        define = op(name, inputs, outputs, attrs, summary=kernel.__doc__, **options)
        definition = define(user_ops.kernel_of(own))
        definition.interface = own
        user_ops.KERNELS[name] = kernel
        wrapper = _wrapper(definition)
        if shape:
            wrapper.shape(shape)
        return wrapper

    return register


def register_kernel(op_name: str, *, shape: Rule | None = None) -> Callable[[R], R]:
    """Supply the kernel of an op that is in a model, or in a generated module.

    It may come before or after that is loaded. The kernel and `shape` are as for `register_op`.
    """
    _check_name("register_kernel", op_name)

    def register(kernel: R) -> R:
        _claim(op_name, kernel)
        if user_ops.is_built_in(op_name):
            user_ops.DECLARED[op_name] = OPS.pop(op_name).interface
        elif shape and op_name in OPS:
            raise ValueError(f"{op_name} is from register_op, so give its shape rule there.")
        user_ops.KERNELS[op_name], user_ops.SHAPE_RULES[op_name] = kernel, shape
        return kernel

    return register


def register_gradient(op_name: str) -> Callable[[R], R]:
    """Supply the gradient of an op that has none, as a function of tensors that calls ops.

    It takes the gradient of the output, or a tuple of those, then the inputs, and then the attrs
    that it names. It may also name `result`. It returns a gradient or None for each input.
    """
    _check_name("register_gradient", op_name)

    def register(rule: R) -> R:
        known = OPS.get(op_name)
        if known and not known.gives_way:
            is_flat = known.flat_inputs >= {argument.name for argument in known.interface.inputs}
            if known.gradient_rules or is_flat:
                raise ValueError(f"{op_name} already has a gradient.")
        _check_repeat(op_name, "gradient", user_ops.GRADIENTS.get(op_name), rule)
        user_rules.check_gradient_form(rule)
        user_ops.GRADIENTS[op_name] = rule
        return rule

    return register


def _check_name(decorator: str, name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f'Give the name of the op, as in @pg.{decorator}("MyOp").')


def _claim(name: str, kernel: Rule) -> None:
    if user_ops.is_built_in(name) and not OPS[name].gives_way:
        raise ValueError(f"An op named {name!r} is already registered: pixgraph has its own.")
    _check_repeat(name, "kernel", user_ops.KERNELS.get(name), kernel)


def _check_repeat(name: str, what: str, old: Rule | None, new: Rule) -> None:
    """A function may replace its earlier self, as when a notebook's cell runs again."""
    if not callable(new):
        raise TypeError(f"The {what} of {name} must be a function, got {new!r}.")
    if old is not None and old is not new and (_title(old) != _title(new) or "<" in _title(new)):
        raise ValueError(f"A {what} for {name!r} is already registered: {_title(old)}.")


def _title(rule: Any) -> str:
    return f"{rule.__module__}.{rule.__name__}" if hasattr(rule, "__code__") else repr(rule)


def _wrapper(definition: Op) -> UserOp:
    from pixgraph._src.opgen import live  # The generator, which most programs do not need.

    own = definition.interface

    def shape(rule: R) -> R:
        definition.shape(user_rules.as_shape_rule(rule, own))
        dispatch.forget_calls()
        return rule

    def check(rule: R) -> R:
        definition.check(user_rules.as_check(rule, own))
        dispatch.forget_calls()
        return rule

    def gradient(*inputs: str) -> Callable[[R], R]:
        if not inputs or callable(inputs[0]):
            raise TypeError('Name the inputs that the gradient is for, as in .gradient("images").')

        def define(rule: R) -> R:
            user_rules.check_gradient_form(rule)
            definition.gradient(*inputs)(user_rules.as_gradient(rule, own, inputs))
            return rule

        return define

    def flat_in(*inputs: str) -> None:
        user_rules.inputs_named(own, inputs)
        definition.flat_in(*inputs)

    wrapper: Any = [*live.wrappers_of(definition).values()][-1]
    vars(wrapper).update(shape=shape, check=check, gradient=gradient, flat_in=flat_in)
    result: UserOp = wrapper
    return result
