"""Tensors: concrete ones, which hold an array, and symbolic ones, which are outputs of nodes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeAlias

import numpy as np
import numpy.typing as npt

from pixgraph._src.core import context, dtypes, shapes
from pixgraph._src.core.dtypes import DType, DTypeLike
from pixgraph._src.core.errors import OperatorNotAllowedInGraphError
from pixgraph._src.core.inference import Known
from pixgraph._src.core.shapes import ShapeLike, TensorShape

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Graph, Operation

_Unary: TypeAlias = "Callable[[Any], Tensor]"
_Binary: TypeAlias = "Callable[[Any, TensorLike], Tensor]"


class _Operators:
    """The operators are made of ops, so api/operators.py installs them."""

    __slots__ = ()

    if TYPE_CHECKING:
        __add__: ClassVar[_Binary]
        __radd__: ClassVar[_Binary]
        __sub__: ClassVar[_Binary]
        __rsub__: ClassVar[_Binary]
        __mul__: ClassVar[_Binary]
        __rmul__: ClassVar[_Binary]
        __truediv__: ClassVar[_Binary]
        __rtruediv__: ClassVar[_Binary]
        __floordiv__: ClassVar[_Binary]
        __rfloordiv__: ClassVar[_Binary]
        __mod__: ClassVar[_Binary]
        __rmod__: ClassVar[_Binary]
        __pow__: ClassVar[_Binary]
        __rpow__: ClassVar[_Binary]
        __matmul__: ClassVar[_Binary]
        __rmatmul__: ClassVar[_Binary]
        __and__: ClassVar[_Binary]
        __rand__: ClassVar[_Binary]
        __or__: ClassVar[_Binary]
        __ror__: ClassVar[_Binary]
        __xor__: ClassVar[_Binary]
        __rxor__: ClassVar[_Binary]
        __lt__: ClassVar[_Binary]
        __le__: ClassVar[_Binary]
        __gt__: ClassVar[_Binary]
        __ge__: ClassVar[_Binary]
        __neg__: ClassVar[_Unary]
        __abs__: ClassVar[_Unary]
        __invert__: ClassVar[_Unary]
        __getitem__: ClassVar[Callable[[Any, Any], Tensor]]


class Tensor(_Operators):
    """An immutable array: the result of an op or, in a graph, a promise of one.

    `np.asarray(tensor)`, Pillow and DLPack read a concrete tensor without a copy.
    `tensor.numpy()` returns a copy that is the caller's to change.
    """

    __slots__ = ("__weakref__",)
    __array_priority__ = 100  # So that `array + tensor` is the tensor's to compute.

    if TYPE_CHECKING:
        # Callers cannot tell the two kinds apart by type, so each one's members are declared here.
        op: Operation
        value_index: int

        @property
        def name(self) -> str: ...
        @property
        def graph(self) -> Graph: ...
        def __len__(self) -> int: ...
        def __int__(self) -> int: ...
        def __float__(self) -> float: ...

    @property
    def dtype(self) -> DType:
        raise NotImplementedError

    @property
    def shape(self) -> TensorShape:
        raise NotImplementedError

    @property
    def ndim(self) -> int | None:
        return self.shape.rank

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: ShapeLike) -> None:
        """Add to what is known of the shape. Raises a ValueError on a contradiction."""
        self.shape.assert_is_compatible_with(shape)

    def numpy(self) -> Any:
        """Return a copy of the value: an array or, for rank 0, a NumPy scalar or `bytes`."""
        raise NotImplementedError

    def eval(self, feed_dict: Any = None, session: context.Runner | None = None) -> Any:
        """Return the value of a symbolic tensor, from `session` or the default session."""
        raise NotImplementedError("eval() is for symbolic tensors. Use numpy() on this one.")

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Tensor]:
        dims = shapes.as_shape(self.shape)
        if dims == ():
            raise TypeError("Cannot iterate over a scalar tensor.")
        if dims is None or dims[0] is None:
            raise OperatorNotAllowedInGraphError(
                f"Cannot iterate over a tensor of shape {self.shape}: its length is unknown."
            )
        return (self[index] for index in range(dims[0]))


class Readable(_Operators):
    """What ops and sessions take in place of a tensor: a variable."""

    __array_priority__ = 100

    def value(self) -> Tensor:
        raise NotImplementedError

    def _as_graph_element(self) -> Tensor:
        raise NotImplementedError


TensorLike: TypeAlias = Tensor | Readable | npt.ArrayLike | TensorShape | Sequence[Any]


class EagerTensor(Tensor):
    """Holds an array that may be the caller's own or a graph's constant, so it is never written."""

    __slots__ = ("_array",)
    __hash__ = None  # type: ignore[assignment]  # Since == compares elements.

    def __init__(self, array: npt.NDArray[Any]) -> None:
        self._array = array

    @property
    def dtype(self) -> DType:
        return dtypes.of_numpy(self._array.dtype)

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._array.shape)

    def numpy(self) -> Any:
        return self._array.copy() if self._array.ndim else self._array[()]

    def _read_only(self) -> npt.NDArray[Any]:
        view = self._array.view()
        view.flags.writeable = False
        return view

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Any:
        return np.array(self._read_only(), dtype, copy=copy)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self._array.dtype.kind not in "biufc" or self._array.dtype.isbuiltin == 2:
            raise AttributeError("__array_interface__")  # It cannot describe bfloat16 or strings.
        # Given strides, Pillow asks for tobytes() and not for a buffer, which we cannot offer.
        return {**self._read_only().__array_interface__, "strides": self._array.strides}

    def tobytes(self) -> bytes:
        return self._array.tobytes()

    def __dlpack__(self, **options: Any) -> Any:
        if min(self._array.strides, default=0) < 0:  # Which PyTorch and JAX cannot follow.
            self._array = self._array.copy()
        if (options.get("max_version") or (0,))[0] >= 1:
            return self._read_only().__dlpack__(**options)
        # Before version 1, DLPack cannot mark memory as read-only, and NumPy refuses to lend it.
        return np.require(self._array, requirements="W").__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __len__(self) -> int:
        if not self._array.ndim:
            raise TypeError("A scalar tensor has no len().")
        return len(self._array)

    def __bool__(self) -> bool:
        return bool(self._array)

    def __int__(self) -> int:
        return int(self._array.item())

    def __float__(self) -> float:
        return float(self._array.item())

    def __complex__(self) -> complex:
        return complex(self._array.item())

    def __index__(self) -> int:
        return operator.index(self._array)

    def __format__(self, spec: str) -> str:
        return format(self._array if self._array.ndim else self._array[()], spec)

    def __reduce__(self) -> tuple[type[EagerTensor], tuple[npt.NDArray[Any]]]:
        return EagerTensor, (self._array,)

    def __repr__(self) -> str:
        value = repr(self._array) if self._array.ndim else str(self._array[()])
        return f"<pg.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={_block(value)}>"

    def __str__(self) -> str:
        return f"pg.Tensor({_block(str(self._array))}, shape={self.shape}, dtype={self.dtype.name})"


class LentTensor(EagerTensor):
    """Stands for a torch tensor. It converts as an array does, and a tape follows `tensor`."""

    __slots__ = ("tensor",)

    def __init__(self, tensor: EagerTensor) -> None:
        super().__init__(tensor._array)
        self.tensor = tensor


def _block(text: str) -> str:
    return f"\n{text}" if "\n" in text else text


class SymbolicTensor(Tensor):
    """Output `value_index` of the node `op`."""

    __slots__ = ("_captured", "_dtype", "_known", "_say", "op", "value_index")

    def __init__(self, op: Operation, value_index: int, dtype: DType, known: Known) -> None:
        self.op = op
        self.value_index = value_index
        self._dtype = dtype
        self._known = known
        self._captured: Tensor | None = None  # What a constant or an argument stands for.
        self._say: Any = None  # Set if it stands for an array, and converts as that would.

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self._known.shape)

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def graph(self) -> Graph:
        return self.op.graph

    def consumers(self) -> list[Operation]:
        return [node for node in self.graph.get_operations() if any(x is self for x in node.inputs)]

    def set_shape(self, shape: ShapeLike) -> None:
        merged = shapes.merge(self._known.shape, shapes.as_shape(shape))
        self._known = self._known._replace(shape=merged)

    def eval(self, feed_dict: Any = None, session: context.Runner | None = None) -> Any:
        return context.session_or_default(session).run(self, feed_dict)

    def _has_no_value(self, use: str) -> NoReturn:
        advice = (
            "Inside pg.function, use ops such as pg.where in place of Python's `if` and NumPy."
            if self.graph.building_function
            else "Get one from Session.run."
        )
        raise OperatorNotAllowedInGraphError(
            f"The symbolic tensor {self.name!r} has no value to use as {use}. {advice}"
        )

    def numpy(self) -> NoReturn:
        self._has_no_value("an array")

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> NoReturn:
        self._has_no_value("an array")

    def __bool__(self) -> NoReturn:
        self._has_no_value("a bool")

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"<pg.Tensor {self.name!r} shape={self.shape} dtype={self.dtype.name}>"


@dataclass(frozen=True, init=False)
class TensorSpec:
    """The partial shape and the dtype that a tensor must have."""

    shape: TensorShape
    dtype: DType
    name: str | None

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike = dtypes.float32, name: str | None = None
    ) -> None:
        vars(self).update(shape=TensorShape(shape), dtype=dtypes.as_dtype(dtype), name=name)

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> TensorSpec:
        return cls(tensor.shape, tensor.dtype, name)

    def is_compatible_with(self, spec_or_tensor: TensorSpec | Tensor) -> bool:
        other = spec_or_tensor
        return self.dtype == other.dtype and self.shape.is_compatible_with(other.shape)

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"
