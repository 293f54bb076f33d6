"""The errors that running an op raises, with TensorFlow's names and status codes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Operation
    from pixgraph._src.proto.graph_pb2 import NodeDef


class OpError(Exception):
    """An op failed. `op` and `node_def` name the node, and are None outside a graph."""

    _code: ClassVar[int] = 2

    def __init__(
        self,
        node_def: NodeDef | None,
        op: Operation | None,
        message: str,
        error_code: int | None = None,
    ) -> None:
        super().__init__(message)
        self.node_def = node_def
        self.op = op
        self.message = message
        self.error_code = self._code if error_code is None else error_code

    def __reduce__(self) -> tuple[Any, ...]:
        # The node would drag its whole graph across to the other process.
        rest = vars(self) | {"node_def": None, "op": None}  # Notes, above all.
        return type(self), (None, None, self.message, self.error_code), rest


class CancelledError(OpError):
    """The work was cancelled."""

    _code = 1


class UnknownError(OpError):
    """No other error describes the failure."""

    _code = 2


class InvalidArgumentError(OpError):
    """An input has a shape or a value that the op does not take."""

    _code = 3


class DeadlineExceededError(OpError):
    """The time allowed ran out."""

    _code = 4


class NotFoundError(OpError):
    """A file, or something that a file should hold, is missing."""

    _code = 5


class InSeveralLines:
    """Marks an error whose line ends are its own. It quotes whatever text came from a file."""


class MissingOpError(InSeveralLines, NotFoundError):
    """An op has no kernel. The message goes on, over several lines, with the code to write."""


class AlreadyExistsError(OpError):
    """What was to be created is there already."""

    _code = 6


class PermissionDeniedError(OpError):
    """The caller may not do this."""

    _code = 7


class ResourceExhaustedError(OpError):
    """There is not enough memory, or not enough of something else."""

    _code = 8


class FailedPreconditionError(OpError):
    """Something else has to happen first."""

    _code = 9


class AbortedError(OpError):
    """A concurrent action stopped the work."""

    _code = 10


class OutOfRangeError(OpError):
    """The input has no more elements."""

    _code = 11


class UnimplementedError(OpError):
    """pixgraph cannot run this op, or not in this form."""

    _code = 12


class InternalError(OpError):
    """An invariant of pixgraph's is broken."""

    _code = 13


class UnavailableError(OpError):
    """The runtime cannot be used at present."""

    _code = 14


class DataLossError(OpError):
    """A file is truncated or corrupt."""

    _code = 15


class UnauthenticatedError(OpError):
    """The credentials are not valid."""

    _code = 16


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a symbolic tensor, which has none yet."""


# How kernels and NumPy say that they cannot work on their inputs.
KERNEL_FAILURES = (
    OpError,
    ValueError,
    IndexError,
    OverflowError,
    TypeError,
    MemoryError,
    RecursionError,
)


def blame(failure: Exception, op_type: str, node: Operation | None = None) -> OpError:
    """Return a kernel's failure as an OpError that names the op and the node."""
    kind: type[OpError] = InvalidArgumentError
    if isinstance(failure, OpError):
        kind = type(failure)
    elif isinstance(failure, MemoryError):
        kind, failure = ResourceExhaustedError, MemoryError("there is not enough memory.")
    elif isinstance(failure, RecursionError):  # As with a dataset made of a thousand others.
        kind, failure = ResourceExhaustedError, RecursionError("its input nests too deeply.")
    elif isinstance(failure, TypeError):
        kind = UnimplementedError  # The OpDef allows a dtype that has no arithmetic here.
    if node is None:
        return kind(None, None, f"{op_type}: {failure}")
    return kind(node.node_def, node, f"{op_type} node {node.name!r}: {failure}")
