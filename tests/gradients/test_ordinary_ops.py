"""The gradients of the general ops, and of those gradients, against finite differences."""

import re

import numpy as np
import pytest

import pixgraph as pg
from pixgraph._src.core import nest
from pixgraph._src.core.registry import OPS

ops = pg.raw_ops
UNARY = """Abs Neg Sign Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan
    Tanh Sigmoid Floor Ceil Rint Round Identity ZerosLike OnesLike Sinh Cosh Asinh Atanh Erf Erfc
    Erfinv Ndtri Inv Snapshot DeepCopy"""
BINARY = """Add AddV2 Sub Mul Div RealDiv DivNoNan FloorDiv FloorMod Pow Atan2 Maximum Minimum
    SquaredDifference Mod MulNoNan Xlogy Xlog1py Xdivy NextAfter"""
BORDERS = [[1, 2], [0, 1]]
IDS = [[2, -1], [0, 2]]


def raw(name, *others, **attrs):
    """The op, on the tensors that it is given and then on these other inputs."""
    return lambda *inputs: OPS[name](*inputs, *others, **attrs)


def depthwise(**attrs):
    return raw("DepthwiseConv2dNative", **{"strides": [1] * 4, "padding": "SAME", **attrs})


def cases():
    """Yield a name, a function and the shapes of its inputs."""
    for name in UNARY.split():
        yield name, raw(name), [(2, 3)]
    for name in BINARY.split():
        yield name, raw(name), [(2, 1, 3), (4, 1)]
    for name in ("Sum", "Mean", "Prod", "Max", "Min"):
        yield name, raw(name, [0, -1]), [(2, 3, 2)]
        yield name, raw(name, np.int64(1), keep_dims=True), [(2, 3, 2)]
    for first, second in np.ndindex(2, 2):
        flags = bool(first), bool(second)
        for name in ("Cumsum", "Cumprod"):
            yield name, raw(name, 1, exclusive=flags[0], reverse=flags[1]), [(2, 4)]
        a, b = (2, 3)[:: -1 if first else 1], (3, 4)[:: -1 if second else 1]
        yield "MatMul", raw("MatMul", transpose_a=flags[0], transpose_b=flags[1]), [a, b]
        yield "BatchMatMulV2", raw("BatchMatMulV2", adj_x=flags[0], adj_y=flags[1]), [(2, *a), b]
    for adjoint in (False, True):
        yield "MatrixInverse", raw("MatrixInverse", adjoint=adjoint), [(2, 2, 2)]
        yield "MatrixSolve", raw("MatrixSolve", adjoint=adjoint), [(2, 2, 2), (2, 2, 3)]
    for name in ("UnsortedSegmentSum", "UnsortedSegmentMax", "UnsortedSegmentMin"):
        yield name, lambda x, name=name: OPS[name](x, IDS, 3)[::2], [(2, 2, 3)]
    for mode in ("REFLECT", "SYMMETRIC"):
        yield "MirrorPad", raw("MirrorPad", BORDERS, mode=mode), [(3, 2)]
    yield "Pad", raw("Pad", BORDERS), [(3, 2)]
    yield "PadV2", lambda x, value: ops.pad_v2(x, BORDERS, value), [(3, 2), ()]
    yield "AddN", lambda x, y: pg.add_n([x, y, x]), [(3,), (3,)]
    yield "IdentityN", lambda x, y: ops.identity_n([x, y])[1], [(3,), (2,)]
    yield "EnsureShape", raw("EnsureShape", shape=[None]), [(3,)]
    yield "PlaceholderWithDefault", raw("PlaceholderWithDefault", shape=[3]), [(3,)]
    yield "Fill", lambda value: pg.fill([2, 3], value), [()]
    yield "Range", lambda start, step: ops.range(start, start + 3.5 * step, step), [(), ()]
    yield "Softmax", raw("Softmax"), [(2, 4)]
    yield "Select", lambda x, y: ops.select([True, False], x, y), [(2, 3), (2, 3)]
    yield "SelectV2", lambda x, y: pg.where([True, False, True], x, y), [(2, 1), (3,)]
    yield "ClipByValue", raw("ClipByValue"), [(20,), (), (20,)]
    yield "TopKV2", lambda x: pg.math.top_k(x, 2).values, [(2, 5)]
    yield "Reshape", lambda x: pg.squeeze(pg.expand_dims(pg.reshape(x, [3, 2]), 0)), [(2, 3)]
    yield "Transpose", raw("Transpose", [1, -1, 0]), [(2, 3, 4)]
    yield "ReverseV2", raw("ReverseV2", [1]), [(2, 3)]
    yield "Tile", raw("Tile", [2, 3]), [(2, 3)]
    yield "BroadcastTo", raw("BroadcastTo", [2, 2, 3]), [(2, 1)]
    yield "Pack", lambda x, y: pg.stack([x, y, x], -1), [(2, 3), (2, 3)]
    yield "Unpack", lambda x: pg.unstack(x, 3, 1)[::2], [(2, 3)]
    yield "ConcatV2", lambda x, y: pg.concat([x, y], -1), [(2, 3), (2, 1)]
    yield "Split", lambda x: [*pg.split(x, 2, 1), *pg.split(x, 1)], [(2, 4)]
    yield "SplitV", lambda x: pg.split(x, [1, -1], 1)[1], [(2, 4)]
    yield "Slice", raw("Slice", [1, 0], [-1, 2]), [(3, 3)]
    yield "StridedSlice", lambda x: x[None, ::-2, ..., 1], [(3, 2, 2)]
    yield "GatherV2", raw("GatherV2", [[2, 0], [2, 2]], 1), [(2, 3, 2)]
    yield "GatherV2", raw("GatherV2", [[2, 0], [2, 2]], -1, batch_dims=1), [(2, 2, 3)]
    yield "GatherNd", raw("GatherNd", [[1, 2], [0, 0], [1, 2]]), [(2, 3, 2)]
    yield "ScatterNd", lambda x: pg.scatter_nd([[1], [1], [0]], x, [3, 2]), [(3, 2)]
    patches = {"ksizes": [1, 2, 3, 1], "strides": [1, 2, 1, 1], "rates": [1, 1, 2, 1]}
    yield (
        "ExtractImagePatches",
        raw("ExtractImagePatches", **patches, padding="SAME"),
        [(1, 3, 4, 2)],
    )
    yield "Depthwise", depthwise(strides=[1, 2, 2, 1]), [(1, 4, 3, 2), (3, 2, 2, 2)]
    yield "Depthwise", depthwise(data_format="NCHW"), [(1, 2, 3, 3), (2, 2, 2, 1)]
    yield "Depthwise", depthwise(dilations=[1, 2, 1, 1]), [(1, 4, 3, 1), (2, 2, 1, 1)]


def linear_algebra_cases():
    def positive(x):
        return pg.matmul(x, x, transpose_b=True) + np.eye(2)

    for equation, shapes in {
        "...ij,...jk->k...i": [(2, 1, 2, 2), (2, 2, 1)],
        "aab,...c->...b": [(2, 2, 2), (2, 2)],
        "ab->aa": [(2, 3)],
    }.items():
        yield "Einsum", lambda *xs, equation=equation: ops.einsum(xs, equation), shapes
    for lower in (False, True):
        solve = raw("MatrixTriangularSolve", lower=lower, adjoint=lower)
        yield "MatrixTriangularSolve", solve, [(2, 2), (2, 2, 1)]
    yield "BatchMatMul", raw("BatchMatMul", adj_x=True), [(1, 2, 2), (1, 2, 1)]
    yield "BatchMatMulV3", raw("BatchMatMulV3", Tout=pg.float64), [(2, 1, 2), (2, 2)]
    yield "Cholesky", lambda x: ops.cholesky(positive(x)), [(2, 2)]
    yield "MatrixDeterminant", raw("MatrixDeterminant"), [(2, 2, 2)]
    yield "LogMatrixDeterminant", lambda x: ops.log_matrix_determinant(positive(x))[1], [(2, 2)]
    yield "Cross", raw("Cross"), [(3,), (3,)]
    yield "EuclideanNorm", raw("EuclideanNorm", 0), [(2, 2)]
    yield "MatrixBandPart", raw("MatrixBandPart", 0, 1), [(2, 3)]
    yield "Diag", lambda x: ops.diag_part(ops.diag(x)), [(2,)]
    yield "MatrixDiag", lambda x: ops.matrix_diag_part(ops.matrix_diag(x)), [(2, 2)]
    yield "MatrixSetDiag", raw("MatrixSetDiag"), [(2, 3), (2,)]
    yield "MatrixDiagV3", lambda x, y: ops.matrix_diag_v3(x, [0, 1], -1, -1, y), [(2, 2), ()]
    yield "MatrixDiagPartV2", lambda x, y: ops.matrix_diag_part_v2(x, [-1, 0], y), [(2, 2), ()]
    yield "MatrixSetDiagV3", raw("MatrixSetDiagV3", [0, 1]), [(2, 2), (2, 2)]


def array_cases():
    for name in ("ReciprocalGrad", "SqrtGrad", "RsqrtGrad", "SigmoidGrad", "TanhGrad"):
        yield name, raw(name), [(2,), (2,)]
    for name in ("Sum", "Prod", "Max", "Min", "Mean"):
        yield f"Segment{name}", raw(f"Segment{name}", [0, 0, 2]), [(3, 2)]
    for name in ("Update", "Add", "Sub", "Min", "Max"):
        scatter = OPS[f"TensorScatter{name}"]
        yield scatter.name, lambda x, y, op=scatter: op(x, [[1], [2], [1]], y), [(3,), (3,)]
    yield "InplaceUpdate", lambda x, y: ops.inplace_update(x, [-1], y), [(2,), (1,)]
    yield (
        "TensorStridedSliceUpdate",
        lambda x, y: ops.tensor_strided_slice_update(x, [1], [3], [1], y),
        [(3,), ()],
    )
    yield "XlaDynamicUpdateSlice", raw("XlaDynamicUpdateSlice", [5]), [(3,), (2,)]
    yield "DynamicPartition", raw("DynamicPartition", [1, 0, 1], num_partitions=2), [(3,)]
    yield "DynamicStitch", lambda *xs: ops.dynamic_stitch([[2, 0], 1], xs), [(2,), ()]
    yield "Acosh", lambda x: pg.acosh(x + 1), [(2,)]
    yield "CheckNumerics", raw("CheckNumerics", message=""), [(2,)]
    yield "LinSpace", raw("LinSpace", 4), [(), ()]
    yield "OneHot", lambda on, off: pg.one_hot([0, 2], 3, on, off), [(), ()]
    yield "Roll", raw("Roll", 1, 0), [(3,)]
    yield "ReverseSequence", raw("ReverseSequence", [2, 3], seq_dim=1), [(2, 3)]
    yield "NthElement", raw("NthElement", 1), [(2, 3)]
    yield "sort", pg.sort, [(4,)]
    yield "clip_by_norm", lambda x: pg.clip_by_norm(x, 0.25), [(3,)]
    yield "Concat", lambda *xs: ops.concat(0, xs), [(2,), (1,)]
    yield "ParallelConcat", lambda *xs: ops.parallel_concat(xs, [2]), [(1,), (1,)]
    yield "Gather", raw("Gather", [1, 1]), [(2, 2)]
    yield "TopK", lambda x: ops.top_k(x, 2).values, [(3,)]
    yield "Reverse", raw("Reverse", [True]), [(3,)]
    yield "TileGrad", raw("TileGrad", [2]), [(4,)]


CASES = [
    pytest.param(function, shapes, id=name)
    for name, function, shapes in (*cases(), *linear_algebra_cases(), *array_cases())
]


def inputs_of(shapes):
    rng = np.random.default_rng(0)
    return [rng.uniform(0.1, 0.9, shape) for shape in shapes]


@pytest.mark.parametrize(("function", "shapes"), CASES)
def test_first_derivatives(check_slopes, function, shapes):
    check_slopes(function, *inputs_of(shapes))


@pytest.mark.parametrize(("function", "shapes"), CASES)
def test_second_derivatives(check_slopes, function, shapes):
    def gradients(*inputs):
        tensors = list(map(pg.convert_to_tensor, inputs))
        with pg.GradientTape() as tape:
            tape.watch(tensors)
            curved = nest.map_leaves(pg.sin, function(*tensors))
        return tape.gradient(curved, tensors, unconnected_gradients="zero")

    check_slopes(gradients, *inputs_of(shapes), step=1e-7, tolerance=1e-5)


@pytest.mark.parametrize("x", [[2.0, 0, 3, 5], [0.0, 2, 0, 5]])
@pytest.mark.parametrize(
    "function",
    [
        raw("Prod", 0),
        raw("Cumprod", 0),
        raw("Cumprod", 0, exclusive=True, reverse=True),
        raw("Pow", 0),
    ],
)
def test_zeros_are_not_divided_by(check_slopes, function, x):
    check_slopes(function, x)


@pytest.mark.parametrize("name", ["Sqrt", "Rsqrt", "Reciprocal"])
def test_a_pole_that_is_masked_out_sends_no_nan_back(pull_back, name):
    _, (gradient,) = pull_back(lambda x: OPS[name](x) * 0, [np.array([0.0, 1])])
    np.testing.assert_array_equal(gradient, [0, 0])


@pytest.mark.parametrize("name", ["FractionalMaxPool", "FractionalAvgPool"])
@pytest.mark.parametrize("overlapping", [False, True])
def test_fractional_pooling(check_slopes, name, overlapping):
    pool = raw(name, pooling_ratio=[1, 1.4, 2, 1], overlapping=overlapping, deterministic=True)
    check_slopes(lambda x: pool(x)[0], *inputs_of([(2, 5, 5, 2)]))


@pytest.mark.parametrize("axis", [0, -2, 2])
def test_approximate_top_k(pull_back, axis):
    x = np.float32(*inputs_of([(3, 4, 5)]))
    smallest = raw("ApproxTopK", k=2, reduction_dimension=axis, is_max_k=False)
    (weight,), (gradient,) = pull_back(lambda x: smallest(x)[0], [x])
    expected = np.zeros_like(x)
    np.put_along_axis(expected, x.argsort(axis).take([0, 1], axis), weight, axis)
    np.testing.assert_array_equal(gradient, expected)


def test_lgamma(check_slopes):
    check_slopes(pg.math.lgamma, [-1.5, 0.3, 7])


def test_a_forbidden_gradient_says_why(pull_back):
    with pytest.raises(LookupError, match="not smooth"):
        pull_back(raw("PreventGradient", message="not smooth"), [np.ones(2)])


def test_equal_maxima_share_the_gradient(pull_back):
    (weight,), (gradient,) = pull_back(pg.reduce_max, [np.array([3.0, 1, 3])])
    np.testing.assert_array_equal(gradient, [weight / 2, 0, weight / 2])


def test_the_mean_of_more_halves_than_a_half_can_count(pull_back):
    (weight,), (gradient,) = pull_back(
        lambda x: pg.reduce_mean(x) * 1e4, [np.ones(10**5, np.float16)]
    )
    np.testing.assert_allclose(gradient, weight / 10, 2e-3)


WITHOUT_A_GRADIENT = {
    "gradients themselves": r"""CropAndResizeGradBoxes (Addons>)?ResamplerGrad LRNGrad
        Pixgraph>.*Grad[BGT].* Conv[23]DBackprop.* Dilation2DBackprop.* FakeQuant.*Gradient
        QuantizeAndDequantizeV4Grad .*BatchNorm.*Grad.* MaxPool.*Grad.* Fractional.*Grad""",
    "choices": r"""CombinedNonMaxSuppression NonMaxSuppressionV5 Unique.* ListDiff .*Bincount
        LookupTableFind.* EditDistance Parse.*Example.* DecodeCSV""",
    "eight bits": r"Dequantize Quantize[dDV].* Requanti.*",
    "random": r"Random[CGPS].* Stateless(Shuffle|Random[GP].*) Stateful[STU].*",
    "control flow": r"""(Stateless)?(Case|While) .*PartitionedCall StackPush.* TensorArray.*
        (Ref)?(Enter|Exit|NextIteration) RefIdentity _SwitchN""",
    "updates": r"""(Sparse)?Apply.* Assign.* Scatter(Nd)?(Add|Div|Max|Min|Mul|Sub|Update)
        StridedSliceAssign DestroyTemporaryVariable""",
    "fused": r"_Fused.* Fused.*Conv2D BlockLSTM.* (GRU|LSTM)BlockCell.*",
    "rare": r"""(Batch)?(MatrixSolveLs|SelfAdjointEig.*|Svd) Qr AdjustContrast CumulativeLogsumexp
        Digamma Conv RaggedRange""",
    "sparse": r"Sparse(Add|Concat|Reduce.*|Softmax|Sparse.*|Split)",
}


def test_the_float_inputs_without_a_gradient_are_these():
    def may_be_float(op, argument):
        attr = op.interface.attrs.get(argument.type_attr or argument.type_list_attr)
        return attr.allows(pg.float32) if attr else argument.dtype.is_floating

    lacking = {
        op.name
        for op in OPS.values()
        for argument in op.interface.inputs
        if may_be_float(op, argument)
        and any(may_be_float(op, output) for output in op.interface.outputs)
        and argument.name not in op.flat_inputs.union(*op.gradient_rules)
    }
    patterns = " ".join(WITHOUT_A_GRADIENT.values()).split()
    matches = [{name for name in lacking if re.fullmatch(x, name)} for x in patterns]
    assert all(matches)
    assert lacking == set().union(*matches)
