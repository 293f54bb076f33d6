"""The ops to write wrappers for: those of the registry, or of a list in a file."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterable
from typing import NamedTuple

from pixgraph._src.core import interface, user_ops
from pixgraph._src.core.interface import Interface
from pixgraph._src.core.registry import OPS, OWN_PREFIX, Op
from pixgraph._src.proto.op_def_pb2 import OpDef
from pixgraph._src.storage.text_files import Place

# Ours that TensorFlow has deprecated. They keep their wrappers, unless another op takes the name.
SUPERSEDED = frozenset(
    """
    AdjustContrast BatchCholesky BatchFFT BatchFFT2D BatchFFT3D BatchIFFT BatchIFFT2D BatchIFFT3D
    BatchMatrixBandPart BatchMatrixDeterminant BatchMatrixDiag BatchMatrixDiagPart
    BatchMatrixInverse BatchMatrixSetDiag BatchMatrixSolve BatchMatrixSolveLs
    BatchMatrixTriangularSolve BatchNormWithGlobalNormalization
    BatchNormWithGlobalNormalizationGrad BatchSelfAdjointEig BatchSelfAdjointEigV2 BatchSvd
    Conv3DBackpropFilter Conv3DBackpropInput PlaceholderV2 QuantizeAndDequantize RandomCrop
    RandomPoisson SelfAdjointEig TensorArray TensorArrayClose TensorArrayCloseV2 TensorArrayConcat
    TensorArrayGather TensorArrayGatherV2 TensorArrayGrad TensorArrayGradV2 TensorArrayPack
    TensorArrayRead TensorArrayReadV2 TensorArrayScatter TensorArrayScatterV2 TensorArraySize
    TensorArraySizeV2 TensorArraySplit TensorArraySplitV2 TensorArrayUnpack TensorArrayV2
    TensorArrayWrite TensorArrayWriteV2 TileGrad TopK
    """.split()  # noqa: SIM905
)


class Definition(NamedTuple):
    interface: Interface
    text: str  # What the op does.
    place: Place | None = None


def of_op(op: Op) -> Definition:
    return Definition(op.interface, inspect.cleandoc(op.summary) or _text(op.interface.op_def))


def from_registry() -> list[Definition]:
    private = OWN_PREFIX, "_"  # Ours, and those that TensorFlow's optimisers put into graphs.
    ops = filter(None, map(user_ops.find, {*OPS, *user_ops.DECLARED}))
    return [of_op(op) for op in ops if not op.name.startswith(private)]


def from_list(op_defs: Iterable[tuple[OpDef, Place]]) -> list[Definition]:
    found: dict[str, tuple[OpDef, Place, Definition | None]] = {}
    for op_def, place in op_defs:
        if op_def.name not in found:
            try:
                found[op_def.name] = op_def, place, _definition(op_def, place)
            except ValueError as error:
                raise ValueError(f"{place}: op {op_def.name!r}: {error}") from None
        elif op_def != found[op_def.name][0]:
            first = found[op_def.name][1]
            raise ValueError(f"{place}: op {op_def.name!r} differs from the one at {first}.")
    return [definition for *_, definition in found.values() if definition]


def _definition(op_def: OpDef, place: Place) -> Definition | None:
    listed = interface.checked(op_def)
    if not user_ops.is_built_in(op_def.name):
        return Definition(listed, _text(op_def), place)
    ours = OPS[op_def.name]
    kept = OpDef()
    kept.CopyFrom(op_def)
    del kept.attr[:]
    kept.attr.extend(attr for attr in op_def.attr if attr.name in ours.interface.attrs)
    if not _can_call(ours.interface, Interface(kept)):
        problem = (
            f"pixgraph's {ours.name} has other inputs, outputs or attrs, so it gets no wrapper."
        )
        warnings.warn(f"{place}: {problem}", stacklevel=2)
        return None
    for name in sorted(listed.attrs.keys() - ours.interface.attrs.keys()):
        problem = f"pixgraph's {ours.name} has no attr {name!r}, so its wrapper has none."
        warnings.warn(f"{place}: {problem}", stacklevel=2)
    return Definition(Interface(kept), _text(op_def) or of_op(ours).text, place)


def _can_call(ours: Interface, listed: Interface) -> bool:
    """Looser than `extends`, since TensorFlow has turned fixed dtypes into attrs over the years."""

    def layout(own: Interface) -> list[list[bool]]:
        return [[x.is_list for x in side] for side in (own.inputs, own.outputs)]

    needed = {name for name, attr in ours.attrs.items() if not attr.has_default}
    return (
        layout(ours) == layout(listed)
        and needed <= {*listed.attrs, *ours.inferred_attrs}
        and all(attr.type == ours.attrs[name].type for name, attr in listed.attrs.items())
        and listed.inferred_attrs <= listed.attrs.keys()
    )


def _text(op_def: OpDef) -> str:
    return f"{op_def.summary.strip()}\n\n{op_def.description}".strip("\n")
