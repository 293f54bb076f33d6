"""A `tf.function` that was saved: the traces that it had, and Python's rules for its arguments."""

from __future__ import annotations

import inspect
import itertools
import reprlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

import numpy as np

from pixgraph._src.core import composite, nest
from pixgraph._src.core.composite import Spec
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.origins import Body
from pixgraph._src.core.pickling import lasting
from pixgraph._src.core.tensor import Tensor, TensorSpec
from pixgraph._src.models.damage import DamagedModelError, reading
from pixgraph._src.models.structures import check_parts, decode, joined
from pixgraph._src.proto.object_graph_pb2 import FunctionSpec, SavedConcreteFunction
from pixgraph._src.runtime.concrete import SignatureError, Subgraph, conform_parts
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.explanation import Explained
from pixgraph._src.storage.access import distrusting

_ARGUMENT_FIELDS: dict[str, Any] = {  # Of Python's FullArgSpec.
    "args": list | tuple,
    "varargs": str | None,
    "varkw": str | None,
    "defaults": list | tuple | None,
    "kwonlyargs": list | tuple | None,
    "kwonlydefaults": dict | None,
}


@dataclass(eq=False)
class _Slot:
    """Stands for a spec in a trace's arguments, which may hold equal specs in several places."""

    spec: Spec

    def __repr__(self) -> str:
        return repr(self.spec)


class Trace:
    _label = "A saved function"  # In a pickle from before they had labels.

    def __init__(
        self,
        label: str,
        stored: SavedConcreteFunction,
        body: Callable[[], Body],
        capture: Callable[[int], Tensor],
        environment: Environment,
    ) -> None:
        self._label = label
        self._stored = stored
        self._body = body
        self._capture = capture
        self._environment = environment
        self.arguments = nest.map_leaves(
            lambda x: _Slot(x) if isinstance(x, Spec) else x,
            decode(stored.canonicalized_input_signature) or ((), {}),
        )
        match self.arguments:
            case list() | tuple(), dict():
                pass
            case _:
                raise ValueError("A function's arguments must be a tuple and a dict.")
        self.slots = [x for x in nest.leaves(self.arguments) if isinstance(x, _Slot)]

    def __getstate__(self) -> dict[str, Any]:
        return lasting(self)

    @cached_property
    def _callee(self) -> tuple[Subgraph, list[Tensor], Any]:
        inputs, outputs, effects = self._body()
        subgraph = Subgraph(inputs, outputs, effects, self._environment)
        captured = list(map(self._capture, self._stored.bound_inputs))
        with reading(self._label):
            specs = [x.spec for x in self.slots] + [TensorSpec(None, x.dtype) for x in captured]
            check_parts(specs, inputs)
            results = decode(self._stored.output_signature)
            specs = [x for x in nest.leaves(results) if isinstance(x, Spec)]
            # One that was traced under a tape also returns what its gradient needs.
            check_parts(specs, outputs[: sum(len(composite.parts_of(x)) for x in specs)])
        return subgraph, captured, results

    def call(self, operands: Sequence[Any], defaults: Sequence[Any] = ()) -> Any:
        """`defaults` are those of the operands that came from the file."""
        subgraph, captured, outputs = self._callee
        if len(operands) + len(captured) != len(subgraph.inputs):
            raise DamagedModelError(None, None, f"{self._label} lacks names for its arguments.")
        with distrusting(*captured, *defaults):
            results = iter(subgraph.call([*operands, *captured]))

        def take(leaf: Any) -> Any:
            if not isinstance(leaf, Spec):
                return leaf
            parts = itertools.islice(results, len(composite.parts_of(leaf)))
            return joined(leaf, list(parts), "a result")

        return nest.map_leaves(take, outputs)


class RestoredFunction(Explained):
    """Calls the first trace that the arguments fit. A saved function cannot be traced again."""

    def __init__(self, traces: Sequence[Trace], spec: FunctionSpec) -> None:
        self._traces = traces
        self.__signature__ = _python_signature(spec)
        try:
            self._forms = [self._bind(*trace.arguments) for trace in traces]
        except TypeError as error:
            raise ValueError(
                f"It was traced for arguments that it does not take: {error}"
            ) from None

    def _bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        bound = self.__signature__.bind(*args, **kwargs)
        bound.apply_defaults()
        return dict(bound.arguments)

    @bridged
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        given, problems = self._bind(args, kwargs), {}
        # A trace for the arrays' own dtypes wins over one that they can be converted for.
        for exact, (trace, form) in itertools.product(
            (True, False), zip(self._traces, self._forms, strict=True)
        ):
            try:
                found = {
                    slot: parts
                    for name, value in given.items()
                    for slot, parts in _match(name, form[name], value, exact)
                }
            except SignatureError as error:
                problems[str(error)] = not exact
                continue
            unset = given.keys() - self.__signature__.bind(*args, **kwargs).arguments.keys()
            slots = [x for name in unset for x in nest.leaves(form[name]) if isinstance(x, _Slot)]
            defaults = [part for slot in slots for part in found[slot]]
            return trace.call([part for slot in trace.slots for part in found[slot]], defaults)
        reasons = " ".join(text for text, telling in problems.items() if telling)
        raise SignatureError(f"The function was saved for other arguments. {reasons}".strip())

    def __repr__(self) -> str:
        return f"<pg restored function {self.__signature__}, with {len(self._traces)} traces>"


class RestoredConcreteFunction(RestoredFunction):
    """One trace. Its Python values may be left out, and its tensors passed by their own names."""

    def __init__(self, trace: Trace, spec: FunctionSpec, keywords: Sequence[str]) -> None:
        self._by_keywords = dict(zip(keywords, trace.slots, strict=False))
        super().__init__([trace], spec)

    @bridged
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        named = dict(zip(self._by_keywords, args, strict=False)) | kwargs
        has_nests = any(isinstance(x, dict | tuple) for x in args)
        is_flat = len(args) + len(kwargs) == len(named) and not has_nests
        if not is_flat or named.keys() != self._by_keywords.keys():
            return super().__call__(*args, **kwargs)
        slots = self._by_keywords.items()
        parts = [x for key, slot in slots for x in conform_parts(named[key], slot.spec, key)]
        return self._traces[0].call(parts)


def _match(name: str, form: Any, value: Any, exact: bool) -> Iterator[tuple[_Slot, list[Any]]]:
    if isinstance(form, _Slot):
        if exact and form.spec.dtype != getattr(value, "dtype", None):
            raise SignatureError(name)
        yield form, conform_parts(value, form.spec, name)
    elif isinstance(form, dict) and isinstance(value, dict) and form.keys() == value.keys():
        for key in form:
            yield from _match(name, form[key], value[key], exact)
    elif (
        isinstance(form, list | tuple)
        and isinstance(value, list | tuple)
        and len(form) == len(value)
    ):
        for pair in zip(form, value, strict=True):
            yield from _match(name, *pair, exact)
    elif isinstance(form, dict | list | tuple) or not np.array_equal(form, value):
        raise SignatureError(f"Input {name!r} must be {form!r}, got {reprlib.repr(value)}.")


def _python_signature(spec: FunctionSpec) -> inspect.Signature:
    if (stored := decode(spec.fullargspec)) is None:
        return inspect.signature(lambda *args, **kwargs: None)
    for field, kind in _ARGUMENT_FIELDS.items():
        if not isinstance(getattr(stored, field, ...), kind):
            raise ValueError(f"Its list of parameters has no proper {field!r}.")
    if not all(isinstance(x, str) for x in (*stored.args, *(stored.kwonlyargs or ()))):
        raise ValueError("The names of its parameters must be strings.")
    names = stored.args[spec.is_method :]
    defaults = dict(zip(reversed(names), reversed(stored.defaults or ()), strict=False))
    defaults |= stored.kwonlydefaults or {}
    kinds = (
        (names, Parameter.POSITIONAL_OR_KEYWORD),
        ([stored.varargs], Parameter.VAR_POSITIONAL),
        (stored.kwonlyargs, Parameter.KEYWORD_ONLY),
        ([stored.varkw], Parameter.VAR_KEYWORD),
    )
    return inspect.Signature(
        [
            Parameter(name, kind, default=defaults.get(name, Parameter.empty))
            for own, kind in kinds
            for name in filter(None, own or ())
        ]
    )
