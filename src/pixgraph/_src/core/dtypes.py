"""Element types, and how they map to NumPy's dtypes and to the DataType enum."""

from __future__ import annotations

import builtins
import contextlib
import importlib
from types import ModuleType
from typing import Any, TypeAlias, cast

import numpy as np
import numpy.typing as npt

from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.proto.tensor_pb2 import DataType

_REF_OFFSET = 100
_FROM_ML_DTYPES = object()
_BY_KEY: dict[object, DType] = {}
_OF_NUMPY: dict[np.dtype[Any], DType] = {}


class DType:
    """The type of a tensor's elements. Get one by name, as `pg.float32`, or from `as_dtype`."""

    def __init__(self, name: str, enum: int, kind: str) -> None:
        self.name = name
        self.as_datatype_enum = enum
        self._kind = kind

    @cached_property
    def _numpy(self) -> np.dtype[Any]:
        """Set by `_define` for the types that NumPy has. This finds the others."""
        dtype: np.dtype[Any] = np.dtype(getattr(_ml_dtypes(), self.name))
        return dtype

    @property
    def as_numpy_dtype(self) -> type[Any]:
        """The NumPy scalar type. Strings are `bytes` objects in an object array."""
        return self._numpy.type

    @property
    def base_dtype(self) -> DType:
        return self

    @property
    def real_dtype(self) -> DType:
        return as_dtype(np.finfo(self._numpy).dtype) if self.is_complex else self

    @property
    def size(self) -> int:
        """Bytes in one element."""
        return self._numpy.itemsize

    @property
    def is_floating(self) -> builtins.bool:
        return self._kind == "float"

    @property
    def is_integer(self) -> builtins.bool:
        return self._kind in ("signed", "unsigned")

    @property
    def is_unsigned(self) -> builtins.bool:
        return self._kind == "unsigned"

    @property
    def is_complex(self) -> builtins.bool:
        return self._kind == "complex"

    @property
    def is_bool(self) -> builtins.bool:
        return self._kind == "bool"

    @property
    def is_quantized(self) -> builtins.bool:
        return self._kind == "quantized"

    @property
    def min(self) -> Any:
        """The lowest finite value."""
        return limits(self).min

    @property
    def max(self) -> Any:
        """The highest finite value."""
        return limits(self).max

    def is_compatible_with(self, other: DTypeLike) -> builtins.bool:
        return self is as_dtype(other)

    def __eq__(self, other: object) -> builtins.bool:
        try:
            return self is as_dtype(other)  # type: ignore[arg-type]
        except TypeError:
            return False

    def __hash__(self) -> int:
        return self.as_datatype_enum

    def __reduce__(self) -> tuple[Any, tuple[int]]:
        return as_dtype, (self.as_datatype_enum,)

    def __repr__(self) -> str:
        return f"pg.{self.name}"

    def __str__(self) -> str:
        return f"<dtype: {self.name!r}>"


DTypeLike: TypeAlias = DType | npt.DTypeLike | int


def as_dtype(type_value: DTypeLike) -> DType:
    """Return the DType for a name, a DataType number, a NumPy dtype or a Python type.

    >>> pg.as_dtype("half"), pg.as_dtype(np.uint8), pg.as_dtype(1)
    (pg.float16, pg.uint8, pg.float32)
    """
    if isinstance(type_value, DType):
        return type_value
    if isinstance(type_value, np.dtype):
        return of_numpy(type_value)
    if isinstance(type_value, str | int | type) and type_value in _BY_KEY:
        return _BY_KEY[type_value]
    if isinstance(type_value, type) and issubclass(type_value, np.generic):
        with contextlib.suppress(TypeError):
            return of_numpy(np.dtype(type_value))
    raise TypeError(f"{type_value!r} is not a dtype. Use one such as pg.float32.")


def of_enum(number: int) -> DType:
    """Return the DType of a value in a file. Unlike `as_dtype`, this refuses DT_INVALID."""
    if number not in _BY_KEY or _BY_KEY[number] is unknown:
        raise ValueError(f"{number or 'DT_INVALID'} is not a dtype that pixgraph knows.")
    return _BY_KEY[number]


def of_numpy(dtype: np.dtype[Any]) -> DType:
    """Return the DType whose values an array of `dtype` holds."""
    found = _OF_NUMPY.get(dtype)
    if found is None:
        found = string if dtype.kind in "SUT" else _OF_NUMPY.get(dtype.newbyteorder("="))
    if found is None and dtype.type.__module__.startswith("ml_dtypes") and dtype.name in _BY_KEY:
        found = _OF_NUMPY[dtype] = _BY_KEY[dtype.name]
    if found is None:
        raise TypeError(f"Tensors cannot hold NumPy's {dtype}.")
    return found


def to_numpy(dtype: DType) -> np.dtype[Any]:
    """Return the dtype of the arrays that hold a tensor of `dtype`."""
    return dtype._numpy


def limits(dtype: DType) -> Any:
    """Return a dtype's `finfo` or `iinfo`."""
    if dtype.is_floating:
        return (_ml_dtypes() if dtype is bfloat16 else np).finfo(dtype._numpy)
    if dtype.is_integer:
        return np.iinfo(dtype._numpy)
    raise TypeError(f"{dtype.name} has no lowest or highest value.")


def _ml_dtypes() -> ModuleType:
    """Imported on first use: it takes several times as long as NumPy and pixgraph together."""
    return importlib.import_module("ml_dtypes")


def to_enum(dtype: DType) -> DataType:
    return cast(DataType, dtype.as_datatype_enum)


def _define(name: str, numpy: Any, kind: str, stored_as: str | None = None) -> DType:
    stored_as = stored_as or name
    enum = DataType.Value(f"DT_{stored_as.upper()}")
    dtype = DType(name, enum, kind)
    if numpy is not _FROM_ML_DTYPES:
        dtype._numpy = np.dtype(numpy)
        _OF_NUMPY.setdefault(dtype._numpy, dtype)
    _BY_KEY.update(dict.fromkeys((name, stored_as, enum, enum + _REF_OFFSET), dtype))
    return dtype


float16 = _define("float16", np.float16, "float", stored_as="half")
bfloat16 = _define("bfloat16", _FROM_ML_DTYPES, "float")
float32 = _define("float32", np.float32, "float", stored_as="float")
float64 = _define("float64", np.float64, "float", stored_as="double")
int8 = _define("int8", np.int8, "signed")
int16 = _define("int16", np.int16, "signed")
int32 = _define("int32", np.int32, "signed")
int64 = _define("int64", np.int64, "signed")
uint8 = _define("uint8", np.uint8, "unsigned")
uint16 = _define("uint16", np.uint16, "unsigned")
uint32 = _define("uint32", np.uint32, "unsigned")
uint64 = _define("uint64", np.uint64, "unsigned")
complex64 = _define("complex64", np.complex64, "complex")
complex128 = _define("complex128", np.complex128, "complex")
bool = _define("bool", np.bool_, "bool")
string = _define("string", object, "string")
# These hold Python objects too. A field's name tells their arrays from those of strings.
resource = _define("resource", [("resource", object)], "handle")
variant = _define("variant", [("variant", object)], "handle")

# Few kernels compute with the rest, or none, but a graph that names them must load.
for _name in ("qint8", "quint8", "qint16", "quint16", "qint32"):
    _define(_name, [(_name, _name.removeprefix("q"))], "quantized")
for _name in ("e5m2", "e4m3fn", "e4m3fnuz", "e4m3b11fnuz", "e5m2fnuz"):
    _define(f"float8_{_name}", _FROM_ML_DTYPES, "narrow")
for _name in ("int4", "uint4", "int2", "uint2", "float4_e2m1fn"):
    _define(_name, _FROM_ML_DTYPES, "narrow")

# An output of an op that pixgraph does not know, where nothing in the graph tells its type.
unknown = _define("unknown", object, "handle", stored_as="invalid")

_BY_KEY.update({float: float32, builtins.bool: bool, str: string, bytes: string, object: string})
