"""What ties a node to the functions that it may call: those of its file, or its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from pixgraph._src.proto.graph_pb2 import FunctionDef
from pixgraph._src.proto.op_def_pb2 import NameAttrList

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Operation
    from pixgraph._src.core.tensor import SymbolicTensor


class Body(NamedTuple):
    """A function, as a graph of its own."""

    inputs: tuple[SymbolicTensor, ...]
    outputs: tuple[SymbolicTensor, ...]
    effects: Sequence[Operation]  # They run on each call, though no output may need them.


class Library(Protocol):
    @property
    def functions(self) -> Mapping[str, FunctionDef]:
        """Those that came from a file, as they were there."""

    def body(self, function: NameAttrList) -> Body:
        """Return the same object for the same function."""


@dataclass(frozen=True, eq=False)
class Origin:
    """Shared by the nodes that entered a graph together. Names of loops hold only among those."""

    library: Library
    # Set on nodes that were copied out of a loaded model, which keep using that model's state.
    environment: Any = None
