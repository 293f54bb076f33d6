"""Lookup tables, as sorted arrays, so that a whole image of labels is looked up in one search."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, limits
from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.errors import FailedPreconditionError, UnimplementedError
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.pickling import Shared, lasting


class Table(Shared):
    """Writers hold the lock and replace `_entries` whole, so readers need no lock."""

    names = ("", "")  # The container and the shared name.

    def __init__(
        self,
        key_dtype: DType,
        value_dtype: DType,
        value_shape: tuple[int, ...],
        reserved_keys: Sequence[Array],
    ) -> None:
        if None in value_shape or any(key.shape for key in reserved_keys):
            message = "a table's keys must be scalars, and its values of a known shape."
            raise UnimplementedError(None, None, message)
        self.key_dtype, self.value_dtype, self._value_shape = key_dtype, value_dtype, value_shape
        self._reserved = np.array([key.item() for key in reserved_keys], dtypes.to_numpy(key_dtype))
        self._entries = (
            self._reserved[:0],
            np.empty((0, *value_shape), dtypes.to_numpy(value_dtype)),
        )
        self._lock = new_lock()

    def __getstate__(self) -> dict[str, Any]:
        return lasting(self, "_lock")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=new_lock())

    @property
    def size(self) -> int:
        return len(self._entries[0])

    def read(self) -> Array:
        """Return what TensorFlow 1 shows of the table's handle."""
        container, name = self.names
        return np.array([(container or "localhost").encode(), name.encode()], object)

    def check_dtypes(self, keys: DType, values: DType) -> None:
        if (keys, values) != (self.key_dtype, self.value_dtype):
            raise ValueError(
                f"the table maps {self.key_dtype.name} to {self.value_dtype.name}, "
                f"not {keys.name} to {values.name}."
            )

    def find(self, keys: Array, default: Array) -> Array:
        shape = (*keys.shape, *self._value_shape)
        self.check_dtypes(dtypes.of_numpy(keys.dtype), dtypes.of_numpy(default.dtype))
        if default.shape not in (self._value_shape, shape):
            raise ValueError(
                f"default_value must have shape {list(self._value_shape)} or {list(shape)}, "
                f"got {list(default.shape)}."
            )
        held, values = self._entries
        places, found = _search(held, keys.ravel())
        limits.check_array(shape, default.dtype)
        result = np.full(shape, default).reshape(keys.size, *self._value_shape)
        result[found] = values[places[found]]
        return result.reshape(shape)

    def export(self) -> tuple[Array, Array]:
        return self._entries

    def load(self, keys: Array, values: Array) -> None:
        raise NotImplementedError

    def insert(self, keys: Array, values: Array) -> None:
        raise UnimplementedError(None, None, "a static table cannot be changed.")

    def remove(self, keys: Array) -> None:
        raise UnimplementedError(None, None, "a static table cannot be changed.")

    def _pairs(self, keys: Array, values: Array) -> tuple[Array, Array]:
        self.check_dtypes(dtypes.of_numpy(keys.dtype), dtypes.of_numpy(values.dtype))
        if values.shape != (shape := (*keys.shape, *self._value_shape)):
            raise ValueError(f"values must have shape {list(shape)}, got {list(values.shape)}.")
        return keys.ravel(), values.reshape(keys.size, *self._value_shape)


class StaticTable(Table):
    _loaded = False

    def load(self, keys: Array, values: Array) -> None:
        keys, values = self._pairs(keys, values)
        held, first, places = np.unique(keys, return_index=True, return_inverse=True)
        clashes = (values[first[places]] != values) & (first[places] != np.arange(len(keys)))
        if clashes.any():
            message = f"the key {keys[clashes].tolist()[0]!r} is given two different values."
            raise FailedPreconditionError(None, None, message)
        with self._lock:
            if not self._loaded:
                self._entries, self._loaded = (held, values[first]), True
            elif len(held) != self.size:  # All that TensorFlow compares.
                raise FailedPreconditionError(None, None, "the table already holds other data.")

    def find(self, keys: Array, default: Array) -> Array:
        self._require_loaded()
        return super().find(keys, default)

    def export(self) -> tuple[Array, Array]:
        self._require_loaded()
        return super().export()

    def _require_loaded(self) -> None:
        if not self._loaded:
            message = "the table is not initialized. Run its initializer first."
            raise FailedPreconditionError(None, None, message)


class MutableTable(Table):
    def load(self, keys: Array, values: Array) -> None:
        entries = _last_of_each(*self._pairs(keys, values))
        with self._lock:
            self._entries = entries

    def insert(self, keys: Array, values: Array) -> None:
        keys, values = self._pairs(keys, values)
        if (reserved := keys[np.isin(keys, self._reserved)]).size:
            raise ValueError(f"{reserved.tolist()[0]!r} is the table's empty_key or deleted_key.")
        with self._lock:
            held, old = self._entries
            self._entries = _last_of_each(np.concat([held, keys]), np.concat([old, values]))

    def remove(self, keys: Array) -> None:
        self.check_dtypes(dtypes.of_numpy(keys.dtype), self.value_dtype)
        with self._lock:
            held, values = self._entries
            places, found = _search(held, keys.ravel())
            self._entries = np.delete(held, places[found]), np.delete(values, places[found], 0)


class DenseTable(MutableTable):
    """TensorFlow saves this kind as its hash buckets, with reserved keys in the unused ones."""

    def load(self, keys: Array, values: Array) -> None:
        keys = keys.ravel()
        used = ~np.isin(keys, self._reserved)
        super().load(keys[used], values.reshape(len(keys), *self._value_shape)[used])

    def export(self) -> tuple[Array, Array]:
        message = "a dense hash table can be restored, but not exported or saved."
        raise UnimplementedError(None, None, message)


def _search(held: Array, keys: Array) -> tuple[Array, Array]:
    """Return where each key would be among the sorted `held`, and whether it is there."""
    if not len(held):
        return np.zeros(len(keys), np.intp), np.zeros(len(keys), bool)
    places = np.searchsorted(held[:-1], keys)
    return places, held[places] == keys


def _last_of_each(keys: Array, values: Array) -> tuple[Array, Array]:
    held, places = np.unique(keys[::-1], return_index=True)
    return held, values[::-1][places]
