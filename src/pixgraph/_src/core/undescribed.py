"""What stands in for the OpDef of a node whose file has none.

A frozen graph has no OpDefs, and a SavedModel none for ops that are only in conditions and loops.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from pixgraph._src.core import attrs as attr_values, dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.interface import Argument, Attrs, Interface
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.proto.op_def_pb2 import AttrValue, OpDef

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Operation


class Undescribed(Interface):
    """One node's inputs and attrs, and those of its outputs that the graph reads."""

    def __init__(self, node: Operation) -> None:
        stored = sorted(node.node_def.attr.items())
        attrs = [{"name": name, "type": _kind(x)} for name, x in stored if not name.startswith("_")]
        super().__init__(OpDef(name=node.type, attr=attrs))
        self.ports = list(node._ports)
        names = [port for port, _ in self.ports] or [
            f"output {x.value_index}" for x in node.outputs
        ]
        self.inputs = tuple(_tensor(f"input_{at}", x.dtype) for at, x in enumerate(node.inputs))
        self.outputs = tuple(map(_tensor, names, (x.dtype for x in node.outputs)))
        self.has_one_output = len(self.outputs) == 1

    @property
    def port_names(self) -> list[str]:
        return list(dict.fromkeys(port for port, _ in self.ports))

    @property
    def settings(self) -> list[str]:
        """The attrs that do not just count the tensors, or give their types."""
        return [name for name, x in self.attrs.items() if name != "N" and "type" not in x.type]

    def pick(self, result: Any, attrs: Attrs) -> tuple[Any, ...]:
        """Return the outputs that the graph reads, from all that a kernel gave."""
        if result is None:
            raise ValueError(
                "the kernel returned None. An op with no outputs needs pg.register_op."
            )
        if self.ports:
            picked = self._by_port(result)
        elif isinstance(result, Mapping):
            raise ValueError(
                "the graph reads this op's outputs by position, so the kernel must return a tuple. "
                "A named tuple serves every graph."
            )
        else:
            groups = result if isinstance(result, tuple) else [result]
            picked = [x for group in groups for x in _as_list(group)][: len(self.outputs)]
        floats = {x for x in attrs.values() if isinstance(x, DType) and x.is_floating}
        if len(floats) != 1 or len(picked) != len(self.outputs):
            return tuple(picked)
        # Where no consumer says which float an output is, NumPy's float64 is seldom meant.
        (usual,) = floats
        return tuple(
            x.astype(dtypes.to_numpy(usual))
            if output.dtype is dtypes.unknown and getattr(x, "dtype", None) is np.dtype(float)
            else x
            for x, output in zip(picked, self.outputs, strict=True)
        )

    def _by_port(self, result: Any) -> list[Any]:
        names = self.port_names
        if not isinstance(result, Mapping | tuple) and len(names) == 1:
            result = {names[0]: result}
        result = result._asdict() if hasattr(result, "_asdict") else result
        if not isinstance(result, Mapping) or not all(name in result for name in names):
            raise ValueError(
                "the file does not say in which order this op's outputs are, so the kernel must "
                f"return a dict or a named tuple that has {names}."
            )
        try:
            return [_as_list(result[port])[index] for port, index in self.ports]
        except IndexError:
            raise ValueError(f"the kernel returned too few values for {self.ports}.") from None


def _as_list(value: Any) -> list[Any]:
    """A list of arrays is several outputs, and one of numbers is a single one."""
    is_several = isinstance(value, list) and value and isinstance(value[0], np.ndarray | Tensor)
    return value if is_several else [value]


def _tensor(name: str, dtype: DType) -> Argument:
    return Argument(name, dtype, "", "", "", False)


def _kind(value: AttrValue) -> str:
    is_list = value.WhichOneof("value") in ("list", None)
    held = {field.name for field, _ in (value.list if is_list else value).ListFields()}
    element = next((name for name, kind in attr_values.KINDS.items() if kind.field in held), "int")
    return f"list({element})" if is_list else element
