"""Other libraries' arrays, at the border of a call. None of those libraries is imported here.

Inside a call there are only our own tensors. What converts on the way in and out, and joins the two
kinds of gradient, is the library's module in `interop`, which is loaded when its first array comes.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from pixgraph._src.core import context, nest
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor

F = TypeVar("F", bound=Callable[..., Any])

_CLASSES = {
    ("torch", "Tensor"): "torch",
    ("jax", "Array"): "jax",
    ("jax", "Tracer"): "jax",
    ("jaxlib", "ArrayImpl"): "jax",
    ("tensorflow", "Tensor"): "tensorflow",
    ("tensorflow", "Variable"): "tensorflow",
}
_ANSWERED_IN_KIND = frozenset(("torch", "jax"))
_OWN = frozenset((EagerTensor, SymbolicTensor, np.ndarray, bool, int, float, str, type(None)))
_libraries: dict[type, str] = {}  # torch.compile warns of each functools.cache that it meets.


class Adapter(Protocol):
    def as_array(self, value: Any) -> Array:
        """Return its value where that is all that is wanted, or raise if more would be lost."""

    def call(
        self,
        function: Callable[[Sequence[Any]], Any],
        values: Sequence[Any],
        others: Sequence[Array],
    ) -> Any:
        """Call `function` on what stands for `values`, and return its tensors as their kind.

        `others` are the call's other arrays, with which no result may share memory.
        """


def _library_of(kind: type) -> str:
    if (library := _libraries.get(kind)) is None:
        names = ((base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__)
        library = _libraries[kind] = next(filter(None, map(_CLASSES.get, names)), "")
    return library


def is_foreign(kind: type) -> bool:
    return bool(_library_of(kind))


def unwrapped(value: Any) -> Any:
    """Return another library's array as NumPy's, and anything else as it is."""
    library = _library_of(type(value))
    return _adapter(library).as_array(value) if library else value


def bridged(function: F) -> F:
    """Let a function of tensors take PyTorch's or JAX's arrays, and return the same kind."""

    @functools.wraps(function)
    def bridge(*args: Any, **kwargs: Any) -> Any:
        if may_be_present() and (is_among(args) or is_among(kwargs.values())):
            return call_across(function, args, kwargs)
        return function(*args, **kwargs)

    return cast(F, bridge)


def may_be_present() -> bool:
    return "torch" in sys.modules or "jax" in sys.modules


def is_among(values: Iterable[Any]) -> bool:
    """Tell whether some values hold, at any depth, an array that is answered in kind."""
    for value in values:
        if (kind := type(value)) in _OWN:
            continue
        if isinstance(value, list | tuple):
            if not _OWN.issuperset(map(type, value)) and is_among(value):
                return True
        elif _library_of(kind) in _ANSWERED_IN_KIND or (
            isinstance(value, Mapping) and is_among(value.values())
        ):
            return True
    return False


def call_across(
    function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    leaves = nest.leaves((args, kwargs))
    found = [x for x in leaves if _library_of(type(x)) in _ANSWERED_IN_KIND]
    library, *more = {_library_of(type(x)) for x in found}
    if more:
        raise TypeError("Got both a torch tensor and a JAX array. Convert one kind to the other.")

    def call_on(values: Sequence[Any]) -> Any:
        remaining = iter(values)
        own_args, own_kwargs = nest.map_leaves(
            lambda x: next(remaining) if _library_of(type(x)) in _ANSWERED_IN_KIND else x,
            (args, kwargs),
        )
        return function(*own_args, **own_kwargs)

    # A graph or a tape of ours can follow only our own tensors.
    is_symbolic = any(type(x) is SymbolicTensor for x in leaves)
    if is_symbolic or context.thread.tapes or not context.executing_eagerly():
        return call_on(list(map(unwrapped, found)))
    others = [np.asarray(x) for x in leaves if isinstance(x, np.ndarray | EagerTensor)]
    return _adapter(library).call(call_on, found, others)


def seed_of_worker() -> int | None:
    """Return the seed that a DataLoader gave this process, if it is one of its workers."""
    find = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return int(worker.seed) if find and (worker := find()) else None


def _adapter(library: str) -> Adapter:
    return cast(Adapter, importlib.import_module(f"pixgraph._src.interop.{library}"))
