"""What TensorFlow's CPU kernels refuse, and so could not record, against what they did record."""

import numpy as np
import pytest
from recordings import DATA, assert_matches, load
from scipy.special import ndtr

import pixgraph as pg
from pixgraph._src.core import nest
from pixgraph._src.core.registry import OPS
from pixgraph._src.ops.nn import correlation

ops = pg.raw_ops
WITH_LAYOUTS = """AvgPool AvgPool3D AvgPool3DGrad AvgPoolGrad Conv2D Conv2DBackpropFilter
    Conv2DBackpropInput Conv3D Conv3DBackpropFilterV2 Conv3DBackpropInputV2 DepthToSpace
    DepthwiseConv2dNative DepthwiseConv2dNativeBackpropFilter DepthwiseConv2dNativeBackpropInput
    FusedBatchNormGradV3 FusedBatchNormV3 MaxPool MaxPool3D MaxPool3DGrad MaxPoolGrad MaxPoolGradV2
    MaxPoolGradGrad MaxPool3DGradGrad MaxPoolV2 SpaceToDepth _FusedConv2D"""
PER_AXIS = {"strides", "dilations", "ksize", "explicit_paddings", "input_sizes", "orig_input_shape"}


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def recorded(name):
    path = DATA / f"ops/{name}.json"
    return [case for case in load(path, path.with_suffix(".npz")) if "outputs" in case]


def channels_first(name, value):
    if name in PER_AXIS and len(value) > 2:
        each = np.reshape(value, (-1, 2) if name == "explicit_paddings" else -1)
        moved = each[[0, -1, *range(1, len(each) - 1)]].ravel()
        return moved.tolist() if isinstance(value, list) else moved
    return np.moveaxis(value, -1, 1) if np.ndim(value) > 3 and name != "filter" else value


@pytest.mark.parametrize("name", WITH_LAYOUTS.split())
def test_channels_first(name):
    cases = [c for c in recorded(name) if not c["attrs"].get("data_format", "").startswith("NC")]
    assert cases
    for case in cases:
        inputs = [
            channels_first(x.name, case["inputs"][x.name]) for x in OPS[name].interface.inputs
        ]
        attrs = {key: channels_first(key, value) for key, value in case["attrs"].items()}
        attrs["data_format"] = "NCHW" if case["outputs"][0].ndim == 4 else "NCDHW"
        results = nest.leaves(OPS[name](*inputs, **attrs))
        for got, want in zip(results, case["outputs"], strict=True):
            assert_matches(got, channels_first("filter" if "Filter" in name else "", want), case)


def test_channels_in_fours():
    def in_fours(x):
        return x.reshape(*x.shape[:3], -1, 4).transpose(0, 3, 1, 2, 4)

    x = np.float32(normal(2, 4, 6, 8))
    got = ops.max_pool(in_fours(x), [1, 1, 2, 3], [1, 1, 2, 1], "SAME", data_format="NCHW_VECT_C")
    want = ops.max_pool(x, [1, 2, 3, 1], [1, 2, 1, 1], "SAME").numpy()
    np.testing.assert_array_equal(got, in_fours(want))
    got = ops.space_to_depth(in_fours(x), 2, "NCHW_VECT_C")
    np.testing.assert_array_equal(got, in_fours(ops.space_to_depth(x, 2).numpy()))


@pytest.mark.parametrize("name", ["Conv2D", "Conv3D", "DepthwiseConv2dNative"])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_a_dilated_filter_is_one_with_zeros_between_its_taps(name, padding):
    count = 3 if name == "Conv3D" else 2
    rates, attrs = [2, 3, 2][:count], {"strides": [1, 2, *[1] * count], "padding": padding}
    x, w = normal(2, *[7] * count, 2), normal(*[2] * count, 2, 3)
    spread = np.zeros((*np.add(rates, 1), 2, 3))
    spread[*(slice(None, None, rate) for rate in rates)] = w
    got = OPS[name](x, w, dilations=[1, *rates, 1], **attrs)
    np.testing.assert_allclose(got, OPS[name](x, spread, **attrs), 0, 1e-12)


@pytest.mark.parametrize(("name", "count"), [("Conv2D", 2), ("Conv3D", 3)])
@pytest.mark.parametrize("each", [1, 2])
def test_groups_are_convolved_apart(name, count, each):
    x, w = normal(2, *[4] * count, 3 * each), normal(*[2] * count, each, 6)
    attrs = {"strides": [1] * x.ndim, "padding": "SAME"}
    groups = zip(np.split(x, 3, -1), np.split(w, 3, -1), strict=True)
    want = np.concatenate([OPS[name](*group, **attrs) for group in groups], -1)
    np.testing.assert_allclose(OPS[name](x, w, **attrs), want, 0, 1e-12)


@pytest.mark.parametrize("limit", [1, 50, 400])
@pytest.mark.parametrize("name", ["Conv3D", "Conv3DBackpropFilterV2"])
def test_work_in_blocks(name, limit, monkeypatch):
    monkeypatch.setattr(correlation, "_MATRIX_BLOCK", limit)
    for case in recorded(name):
        got = getattr(ops, name)(**case["inputs"], **case["attrs"])
        assert_matches(got, *case["outputs"], case)


@pytest.mark.parametrize("which", ["Input", "Filter"])
def test_gradient_ops_that_take_both_operands(which):
    for case in recorded(f"Conv2DBackprop{which}"):
        (want,), inputs = case["outputs"], case["inputs"]
        x, w = (inputs.get(name, np.zeros_like(want)) for name in ("input", "filter"))
        got = OPS[f"Conv2DBackprop{which}V2"](x, w, inputs["out_backprop"], **case["attrs"])
        assert_matches(got, want, case)


def test_fused_depthwise_convolution():
    x, w, bias = normal(2, 4, 5, 2), normal(2, 2, 2, 3), normal(6)
    attrs = {"strides": [1, 2, 2, 1], "padding": "SAME"}
    got = OPS["_FusedDepthwiseConv2dNative"](x, w, [bias], fused_ops=["BiasAdd", "Relu6"], **attrs)
    np.testing.assert_allclose(
        got, np.clip(ops.depthwise_conv2d_native(x, w, **attrs) + bias, 0, 6)
    )


@pytest.mark.parametrize("form", ["GeluExact", "GeluApproximate"])
def test_fused_gelu(form):
    a, b, bias = map(np.float32, (normal(5, 4), normal(4, 3), normal(3)))
    got, x = OPS["_FusedMatMul"](a, b, [bias], fused_ops=["BiasAdd", form]), a @ b + bias
    np.testing.assert_allclose(got, x * ndtr(x), 0, 1e-6 if form == "GeluExact" else 5e-4)


def test_fused_batch_norm_with_a_side_input():
    x, side = np.float32(normal(2, 2, 3, 4, 5))
    vectors = np.float32(abs(normal(4, 5)))
    got = OPS["_FusedBatchNormEx"](x, *vectors, [side], activation_mode="Relu")[0]
    want = np.maximum(ops.fused_batch_norm_v3(x, *vectors)[0] + side, 0)
    np.testing.assert_array_equal(got, want)


def test_each_image_of_a_batch_is_padded_and_convolved():
    x, w, borders = normal(2, 4, 5, 2), normal(2, 2, 2, 3), [[0, 0], [1, 2], [2, 0], [0, 0]]
    got = ops.fused_pad_conv2d(x, borders, w, "REFLECT", [1] * 4, "VALID")
    np.testing.assert_allclose(got, ops.conv2d(np.pad(x, borders, "reflect"), w, [1] * 4, "VALID"))


IMAGES, PLAIN = np.float32(normal(1, 4, 4, 6)), {"strides": [1] * 4, "padding": "VALID"}
SCORES = np.float32(normal(2, 1, 2))


@pytest.mark.parametrize(
    ("name", "inputs", "attrs", "message"),
    [
        ("Conv2D", [IMAGES, IMAGES[:, :, :, :2]], PLAIN, "the input's 6 channels"),
        ("Conv2D", [IMAGES, IMAGES[:, :, :2, :4]], PLAIN, "equally many outputs for 3 groups"),
        ("MaxPool", [IMAGES], PLAIN | {"ksize": [1, 9, 1, 1]}, "spans 9 does not fit"),
        ("AvgPool", [IMAGES], PLAIN | {"ksize": [2, 1, 1, 1]}, "1 for the batch"),
        ("AvgPoolGrad", [[1, 10**9, 10**9, 6], IMAGES], PLAIN | {"ksize": [1] * 4}, "grad must"),
        ("FakeQuantWithMinMaxArgs", [IMAGES], {"num_bits": 17}, "from 2 to 16"),
        ("QuantizeAndDequantizeV2", [IMAGES, 0, 0], {"axis": -2}, "axis must be -1"),
        ("CTCGreedyDecoder", [SCORES, [3]], {}, "from 0 to 2"),
        ("CTCLoss", [SCORES, [[0, 0], [0, 1]], [1, 0], [2]], {}, "1 is the blank"),
        ("CTCLoss", [SCORES, [[0, 0], [0, 1]], [0, 0], [1]], {}, "only 1 time steps"),
        ("CTCLoss", [SCORES, [[1, 0]], [0], [1]], {}, "a batch of 1"),
        ("CTCLoss", [SCORES, [[0, 1], [0, 0]], [0, 0], [2]], {}, "row-major"),
        ("CTCBeamSearchDecoder", [SCORES, [1]], {"beam_width": 9, "top_paths": 3}, "only 2"),
        ("_FusedMatMul", [SCORES[0], SCORES[:, 0], []], {"fused_ops": ["Mish"]}, "Mish"),
    ],
)
def test_refusals_name_the_cause(name, inputs, attrs, message):
    with pytest.raises(pg.errors.InvalidArgumentError, match=message):
        OPS[name](*inputs, **attrs)
