"""Which dtype each op computes in. ONNX Runtime has most of its kernels for only a few."""

from __future__ import annotations

from typing import Any

import numpy as np

from pixgraph._src.backends.onnx.values import UnsupportedError
from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType

_ANY_DTYPE = frozenset(
    """
    Addons>ImageProjectiveTransformV2 BroadcastTo Cast Concat ConcatV2 CropAndResize
    ExpandDims Fill Gather GatherNd GatherV2 ImageProjectiveTransform
    ImageProjectiveTransformV2 ImageProjectiveTransformV3 OneHot OnesLike Pack
    Reshape ResizeArea ResizeBicubic ResizeBilinear
    ResizeNearestNeighbor ReverseV2 Roll ScaleAndTranslate Select SelectV2 Slice Split SplitV
    Squeeze StridedSlice Tile Transpose Unpack Where ZerosLike
    """.split()  # noqa: SIM905
)
_WIDE_NUMBERS = frozenset(
    """
    Abs Add AddN AddV2 ArgMax ArgMin BatchToSpaceND BiasAdd BiasAddV1 ClipByValue Cumsum Div Equal
    ExtractImagePatches FloorDiv FloorMod Greater GreaterEqual Less LessEqual Max Maximum Mean Min
    Minimum MirrorPad Mul Neg NotEqual Pad PadV2 Pow Prod RealDiv Round Sign SpaceToBatchND Square
    SquaredDifference Sub Sum TopK TopKV2
    """.split()  # noqa: SIM905
)
_DOUBLES_TOO = frozenset(
    """
    Addons>Resampler BatchMatMul BatchMatMulV2 BatchMatMulV3 Ceil DivNoNan Einsum Exp Floor HSVToRGB
    IsFinite IsInf IsNan LinSpace Log LogSoftmax MatMul MulNoNan Reciprocal Relu Resampler
    RGBToHSV Rint Rsqrt Softmax Sqrt Tanh
    """.split()  # noqa: SIM905
)
# These compute nothing, so narrow integers pass through them as floats.
_PICKERS = ("DepthToSpace", "MaxPool", "MaxPoolV2", "Relu", "Relu6", "SpaceToDepth")


def is_storable(dtype: DType) -> bool:
    is_float = dtype in (dtypes.float16, dtypes.float32, dtypes.float64)
    return is_float or dtype.is_bool or dtype.is_integer


def working_dtype(op: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Narrow integers are widened, and wrap around as they should when the result is cast back."""
    if op in _ANY_DTYPE or dtype.kind == "b":
        return dtype
    if dtype.kind == "f":
        keeps = dtype == np.float64 and (op in _WIDE_NUMBERS or op in _DOUBLES_TOO)
        return dtype if keeps else np.dtype(np.float32)
    if op in _PICKERS and dtype.itemsize <= 2:
        return np.dtype(np.float32)
    if op not in _WIDE_NUMBERS or dtype == np.uint64:
        raise UnsupportedError(f"it cannot be written for {dtype.name}")
    return np.promote_types(dtype, np.int32)
