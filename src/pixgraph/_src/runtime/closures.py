"""Python code by value, with any pickler.

cloudpickle writes the code and what it closes over. Arrays, variables, models and traced functions
among that are handed back to the caller's pickler, so that they stay one with the rest of its
pickle, and so that functions may refer to each other.
"""

from __future__ import annotations

import io
import pickle
import sys
import types
from typing import Any

import numpy as np

from pixgraph._src.core.pickling import Shared
from pixgraph._src.core.tensor import Readable, Tensor
from pixgraph._src.runtime.explanation import Explained

Packed = tuple[bytes, list[Any]]  # A pickle, and the objects that it refers to by their places.


def pack(value: Any, also_shared: object = None) -> Packed:
    import cloudpickle  # type: ignore[import-untyped]

    shared: list[Any] = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, obj: Any) -> int | None:
            is_shared = isinstance(obj, Shared | Tensor | Readable | np.ndarray)
            if obj is None or not (is_shared or obj is also_shared or _is_an_owner(obj)):
                return None
            shared.append(obj)
            return len(shared) - 1

        def reducer_override(self, obj: Any) -> Any:
            named = under_its_name(obj) if isinstance(obj, types.FunctionType) else None
            if getattr(named, "python_function", None) is obj:
                return getattr, (named, "python_function")  # Its decorator has taken its name.
            return super().reducer_override(obj)

    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue(), shared


def _is_an_owner(obj: Any) -> bool:
    """Tell the `self` of a function that is an attribute, from which a copy must not come apart."""
    kind = type(obj)
    if isinstance(obj, type | types.ModuleType | types.FunctionType) or "<" in kind.__qualname__:
        return False
    return any(isinstance(x, Explained) for x in getattr(obj, "__dict__", {}).values())


def unpack(packed: Packed) -> Any:
    return _Unpickler(*packed).load()


def under_its_name(function: Any) -> Any:
    """Return what another process would find by importing a function's name, or None."""
    import cloudpickle

    module, name = getattr(function, "__module__", None), getattr(function, "__qualname__", "")
    if module is None or module in ("__main__", *cloudpickle.list_registry_pickle_by_value()):
        return None
    found = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, shared: list[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._shared = shared

    def persistent_load(self, place: int) -> Any:
        return self._shared[place]
