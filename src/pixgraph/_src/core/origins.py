"""What ties a loaded node to the rest of its file: the functions that it may call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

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
    def body(self, function: NameAttrList) -> Body:
        """Return the same object for the same function."""


@dataclass(frozen=True, eq=False)
class Origin:
    """Shared by the nodes that entered a graph together. Names of loops hold only among those."""

    library: Library
    # Set on nodes that were copied out of a loaded model, which keep using that model's state.
    environment: Any = None
