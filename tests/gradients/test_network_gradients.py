"""The gradients of the ops that networks are made of, against finite differences."""

import numpy as np
import pytest

import pixgraph as pg
from pixgraph._src.core import nest
from pixgraph._src.core.registry import OPS, ops

IMAGES, VOLUMES = (2, 4, 3, 2), (1, 3, 2, 3, 2)
SAME = {"strides": [1, 2, 1, 1], "padding": "SAME"}
SOLID = {"strides": [1, 2, 1, 1, 1], "padding": "SAME"}
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 1, 1, 0, 0]}
FIRST = {"strides": [1, 1, 1, 2], "padding": "VALID", "data_format": "NCHW"}


def raw(name, *others, **attrs):
    return lambda *inputs: OPS[name](*inputs, *others, **attrs)


def case(name, shapes, *others, **attrs):
    return pytest.param(raw(name, *others, **attrs), shapes, id=name)


def transposed(name, shape, shapes, **attrs):
    return pytest.param(lambda w, g: OPS[name](shape, w, g, **attrs), shapes, id=name)


TWICE_DIFFERENTIABLE = [
    *(case(x, [(6,)]) for x in ("Relu", "Relu6", "Elu", "Selu", "Softplus", "Softsign", "L2Loss")),
    case("LeakyRelu", [(6,)], alpha=1.5),
    case("BiasAdd", [(2, 3, 2), (3,)], data_format="NCHW"),
    case("BiasAddV1", [(2, 3), (3,)]),
    case("LogSoftmax", [(2, 3)]),
    case("SparseSoftmaxCrossEntropyWithLogits", [(2, 3)], [2, 0]),
    case("Conv2D", [(1, 3, 3, 2), (2, 2, 2, 1)], **SAME),
    case("AvgPool", [(1, 4, 3, 1)], ksize=[1, 3, 2, 1], **SAME),
    case("MaxPool", [(1, 4, 3, 1)], ksize=[1, 3, 2, 1], **SAME),
    case("MaxPoolV2", [(1, 4, 3, 1)], [1, 3, 2, 1], [1, 2, 1, 1], padding="SAME"),
]
OTHERS = [
    case("Conv2D", [IMAGES, (2, 2, 2, 3)], **SAME | EXPLICIT, dilations=[1, 1, 2, 1]),
    case("Conv2D", [IMAGES, (2, 1, 2, 4)], **FIRST),  # Two groups.
    case("Conv3D", [VOLUMES, (2, 2, 2, 2, 2)], **SOLID, dilations=[1, 1, 1, 2, 1]),
    case("Conv3D", [VOLUMES, (1, 2, 2, 1, 3)], **SOLID | {"strides": [1] * 5}, data_format="NCDHW"),
    case("DepthwiseConv2dNative", [IMAGES, (2, 2, 2, 2)], **SAME, dilations=[1, 1, 2, 1]),
    case("DepthwiseConv2dNative", [IMAGES, (2, 1, 4, 1)], **FIRST),
    transposed("Conv2DBackpropInput", IMAGES, [(3, 2, 2, 1), (2, 2, 3, 1)], **SAME),
    transposed("Conv3DBackpropInputV2", VOLUMES, [(2, 2, 1, 2, 1), (1, 2, 2, 3, 1)], **SOLID),
    case("MaxPool", [IMAGES], ksize=[1, 3, 2, 1], **SAME | EXPLICIT),
    case("MaxPool", [IMAGES], ksize=[1, 1, 2, 2], **FIRST),
    case("AvgPool3D", [VOLUMES], ksize=[1, 2, 2, 2, 1], **SOLID),
    case("Dilation2D", [IMAGES, (2, 2, 2)], rates=[1, 1, 2, 1], **SAME),
    case("ExtractImagePatches", [IMAGES], ksizes=[1, 2, 2, 1], rates=[1, 1, 2, 1], **SAME),
    case("ExtractVolumePatches", [VOLUMES], ksizes=[1, 2, 2, 1, 1], **SOLID),
    case("SpaceToDepth", [(1, 2, 4, 2)], block_size=2),
    case("DepthToSpace", [(1, 4, 1, 2)], block_size=2, data_format="NCHW"),
    case("SpaceToBatchND", [(1, 3, 2)], [2], [[1, 2]]),
    case("BatchToSpaceND", [(2, 3, 2)], [2], [[1, 2]]),
    case("SpaceToBatch", [(1, 2, 3, 1)], [[0, 0], [1, 0]], block_size=2),
    case("BatchToSpace", [(4, 2, 1, 1)], [[0, 1], [1, 0]], block_size=2),
    pytest.param(
        lambda x: ops.MaxPoolWithArgmax(x, ksize=[1, 3, 2, 1], **SAME)[0],
        [IMAGES],
        id="MaxPoolWithArgmax",
    ),
    pytest.param(
        lambda x, labels: ops.SoftmaxCrossEntropyWithLogits(x, ops.Softmax(labels)),
        [(2, 3), (1, 3)],
        id="SoftmaxCrossEntropyWithLogits",
    ),
]


def inputs_of(shapes, dtype=np.float64):
    rng = np.random.default_rng(0)
    return [rng.normal(0, 2, shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize(("function", "shapes"), TWICE_DIFFERENTIABLE + OTHERS)
def test_first_derivatives(check_slopes, function, shapes):
    check_slopes(function, *inputs_of(shapes))


@pytest.mark.parametrize(("function", "shapes"), TWICE_DIFFERENTIABLE)
def test_second_derivatives(check_slopes, function, shapes):
    def gradients(*inputs):
        tensors = list(map(pg.convert_to_tensor, inputs))
        with pg.GradientTape() as tape:
            tape.watch(tensors)
            curved = nest.map_leaves(pg.sin, function(*tensors))
        return tape.gradient(curved, tensors)

    check_slopes(gradients, *inputs_of(shapes), step=1e-7, tolerance=1e-5)


@pytest.mark.parametrize("merge", [False, True])
def test_ctc_loss(check_slopes, merge):
    labels = [[0, 0], [0, 1], [1, 0]], [1, 1, 0]
    loss = raw("CTCLoss", *labels, [4, 2], ctc_merge_repeated=merge)
    check_slopes(lambda logits: loss(logits)[0], *inputs_of([(4, 2, 3)]))


# The ops below have no float64 form, so the differences are those of their formulas.


@pytest.mark.parametrize("version", ["", "V2", "V3"])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
def test_batch_norm(check_slopes, version, training, data_format):
    fixed, axis = np.float32([[0.5, -1], [2, 0.25]]), data_format.index("C")
    attrs = {"epsilon": 0.01, "is_training": training, "data_format": data_format}

    def formula(x, scale, offset):
        x = np.moveaxis(x, axis, -1)
        mean, variance = (x.mean((0, 1, 2)), x.var((0, 1, 2))) if training else np.float64(fixed)
        return np.moveaxis((x - mean) / np.sqrt(variance + 0.01) * scale + offset, -1, axis)

    def function(*inputs):
        return OPS[f"FusedBatchNorm{version}"](*inputs, *fixed, **attrs)[0]

    check_slopes(function, *inputs_of([(2, 2, 3, 2), 2, 2], "f"), oracle=formula, tolerance=1e-5)


@pytest.mark.parametrize("scaled", [False, True])
def test_batch_norm_of_old_graphs(check_slopes, scaled):
    attrs = {"variance_epsilon": 9.0, "scale_after_normalization": scaled}
    check_slopes(raw("BatchNormWithGlobalNormalization", **attrs), *inputs_of([IMAGES, *[2] * 4]))


def test_local_response_norm(check_slopes):
    near = abs(np.subtract.outer(range(5), range(5))) <= 1
    check_slopes(
        raw("LRN", depth_radius=1, bias=2.0, alpha=0.5, beta=0.75),
        *inputs_of([(1, 2, 1, 5)], "f"),
        oracle=lambda x: x / (2 + x**2 @ near / 2) ** 0.75,
        tolerance=1e-5,
    )


def test_max_pool_of_volumes(check_slopes):
    check_slopes(
        raw("MaxPool3D", ksize=[1, 3, 2, 1, 1], strides=[1] * 5, padding="VALID"),
        *inputs_of([VOLUMES], "f"),
        oracle=lambda x: x.max((1, 2), keepdims=True),
    )


@pytest.mark.parametrize(
    ("function", "ends"),
    [
        (raw("FakeQuantWithMinMaxArgs", min=-1.0, max=2.0), []),
        (raw("FakeQuantWithMinMaxVars"), [-1, 2]),
        (raw("FakeQuantWithMinMaxVarsPerChannel"), [[-1] * 3, [2] * 3]),
        (raw("QuantizeAndDequantizeV4", -1.0, 2.0, range_given=True), []),
    ],
)
def test_fake_quantisation_has_the_gradient_of_clipping(check_slopes, function, ends):
    def clipped(x, low=-1, high=2):
        return x.clip(low, high)

    check_slopes(function, *inputs_of([(6, 3)], "f"), *map(np.float32, ends), oracle=clipped)
