"""Which steps the backend wants, and which of their inputs it has to know in advance."""

from __future__ import annotations

from collections.abc import Sequence

from pixgraph._src.backends.xla.indices import needs_bounds
from pixgraph._src.core import dtypes
from pixgraph._src.core.plans import Loop, Slot, Step, all_steps, with_sources
from pixgraph._src.core.registry import OWN_PREFIX

_IMAGES = f"""
    ImageProjectiveTransform ImageProjectiveTransformV2 ImageProjectiveTransformV3
    Addons>ImageProjectiveTransformV2 {OWN_PREFIX}WarpGradImages {OWN_PREFIX}WarpGradTransforms
    Resampler ResamplerGrad Addons>Resampler Addons>ResamplerGrad
    ResizeArea {OWN_PREFIX}ResizeAreaGrad ResizeBicubic ResizeBicubicGrad ResizeBilinear
    ResizeBilinearGrad ResizeNearestNeighbor ResizeNearestNeighborGrad
    ScaleAndTranslate ScaleAndTranslateGrad {OWN_PREFIX}ScaleAndTranslateGradGeometry
    CropAndResize CropAndResizeGradBoxes CropAndResizeGradImage {OWN_PREFIX}CropGradBoxes
    AdjustContrast AdjustContrastv2 AdjustHue AdjustSaturation HSVToRGB RGBToHSV
    AdjustHsvInYiq Addons>AdjustHsvInYiq
    CombinedNonMaxSuppression NonMaxSuppressionV4 NonMaxSuppressionV5
"""
_NETWORKS = """
    Conv Conv2D Conv2DBackpropFilter Conv2DBackpropFilterV2 Conv2DBackpropInput
    Conv2DBackpropInputV2 Conv3D Conv3DBackpropFilter Conv3DBackpropFilterV2 Conv3DBackpropInput
    Conv3DBackpropInputV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter
    DepthwiseConv2dNativeBackpropInput FusedPadConv2D FusedResizeAndPadConv2D
    _FusedConv2D _FusedDepthwiseConv2dNative _FusedMatMul _FusedBatchNormEx
    MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum BiasAdd BiasAddGrad BiasAddV1
    AvgPool AvgPoolGrad AvgPool3D AvgPool3DGrad MaxPool MaxPoolGrad MaxPoolGradGrad MaxPoolV2
    MaxPoolGradV2 MaxPoolGradGradV2 MaxPool3D MaxPool3DGrad MaxPool3DGradGrad MaxPoolWithArgmax
    MaxPoolGradWithArgmax ExtractImagePatches ExtractVolumePatches
    FusedBatchNorm FusedBatchNormGrad FusedBatchNormV2 FusedBatchNormGradV2 FusedBatchNormV3
    FusedBatchNormGradV3 BatchNormWithGlobalNormalization BatchNormWithGlobalNormalizationGrad
    LRN LRNGrad Elu EluGrad LeakyRelu LeakyReluGrad Relu ReluGrad Relu6 Relu6Grad Selu SeluGrad
    Softplus SoftplusGrad Softsign SoftsignGrad Softmax LogSoftmax L2Loss
    SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits
    BatchToSpace BatchToSpaceND SpaceToBatch SpaceToBatchND DepthToSpace SpaceToDepth
    FakeQuantWithMinMaxArgs FakeQuantWithMinMaxArgsGradient FakeQuantWithMinMaxVars
    FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannel
    FakeQuantWithMinMaxVarsPerChannelGradient GRUBlockCell GRUBlockCellGrad LSTMBlockCell
"""
_ARITHMETIC = """
    Abs Acos Acosh Angle Asin Asinh Atan Atanh Bitcast Cast Ceil ComplexAbs Conj Cos Cosh Digamma
    Erf Erfc Erfinv Exp Expm1 Floor Imag Inv Invert IsFinite IsInf IsNan Lgamma Log Log1p LogicalNot
    Ndtri Neg PopulationCount Real Reciprocal Rint Round Rsqrt Sigmoid Sign Sin Sinh Sqrt Square Tan
    Tanh InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad
    AccumulateNV2 Add AddN AddV2 ApproximateEqual Atan2 BitwiseAnd BitwiseOr BitwiseXor ClipByValue
    Div DivNoNan Equal FloorDiv FloorMod Greater GreaterEqual LeftShift Less LessEqual LogicalAnd
    LogicalOr Maximum Minimum Mod Mul MulNoNan NotEqual Pow RealDiv RightShift Select SelectV2
    SquaredDifference Sub TruncateDiv TruncateMod Xdivy Xlog1py Xlogy
    All Any ArgMax ArgMin Cumprod Cumsum EuclideanNorm Max Mean Min Prod Sum
    ApproxTopK Bucketize InTopK InTopKV2 LowerBound NthElement TopK TopKV2 UpperBound
    Cross MatrixDeterminant MatrixInverse MatrixSolve
"""
_LAYOUT = """
    Assert EnsureShape ToBool BroadcastArgs BroadcastGradientArgs Rank Shape ShapeN Size
    Fill LinSpace OneHot OnesLike Range ZerosLike Diag DiagPart MatrixBandPart MatrixDiagPart
    MatrixSetDiag
    BroadcastTo Concat ConcatV2 ConjugateTranspose ExpandDims MirrorPad MirrorPadGrad Pack Pad PadV2
    Reshape Reverse ReverseV2 Roll Split SplitV Squeeze Tile Transpose Unpack
    Gather GatherNd GatherV2 Slice StridedSlice StridedSliceGrad ScatterNd TensorScatterAdd
    TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate
    UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum
"""
# Others trace too, but may lean on an error of NumPy's where XLA would clamp an index or give NaN.
COVERED = frozenset(f"{_IMAGES} {_NETWORKS} {_ARITHMETIC} {_LAYOUT}".split())
# These are wanted only on vectors of sizes, which are known in advance, so that they fold.
_ON_SIZES = frozenset(("ConcatOffset", "DynamicStitch", "InvertPermutation"))


def is_numeric(slot: Slot) -> bool:
    dtype = slot.dtype
    return dtype is dtypes.bool or dtype.is_floating or dtype.is_complex or dtype.is_integer


def choose(steps: Sequence[Step]) -> dict[Step, str]:
    offered = (x for x in steps if x.blocks or x.type == "Assert" or (x.op and x.is_pure))
    return {step: objection(step) for step in offered}


def objection(step: Step) -> str:
    for inner in list(all_steps([step]))[1:]:
        if inner.guards or (inner.op and inner.op.routes):
            return "it holds one of TensorFlow 1's conditions"
        if why := _own_objection(inner):
            return f"it holds {inner.node.name}, and {why}"
    return _own_objection(step)


def _own_objection(step: Step) -> str:
    on_sizes = step.type in _ON_SIZES and all(x.dtype.is_integer for x in step.inputs)
    if not (step.type in COVERED or on_sizes or step.blocks):
        return f"the xla backend has no {step.type or step.node.type}"
    if not step.attrs.get("pad_to_max_output_size", True):
        return "the size of its result depends on values"
    slots = step.inputs[:1] if step.type == "Assert" else (*step.inputs, *step.outputs)
    others = [slot.dtype.name for slot in slots if not is_numeric(slot)]
    return f"XLA has no {others[0]} tensors" if others else ""


def must_know(step: Step) -> list[Slot]:
    if step.blocks:
        return _needed_by_blocks(step)
    if step.type == "Slice":
        size = step.inputs[2].value
        return list(step.inputs[1 if size is not None and -1 in size else 2 :])
    if step.type == "StridedSlice":
        count = (step.inputs[3].shape or (None,))[0]
        return list(step.inputs[1 if count is None or needs_bounds(count, step.attrs) else 3 :])
    return list(step.inputs) if step.type in _ON_SIZES else step.static_inputs


def _needed_by_blocks(step: Step) -> list[Slot]:
    """Follow what the inner steps must know back to the slots outside."""
    needed = with_sources([inner for block in step.blocks for inner in block.steps], must_know)
    outside = needed.intersection(step.reads())
    if isinstance(step.action, Loop):
        _, body, _ = step.action.blocks
        for variable, first, then in zip(
            step.action.variables, step.inputs, body.results, strict=True
        ):
            if variable is then and variable in needed:
                outside.add(first)
    return list(outside)
