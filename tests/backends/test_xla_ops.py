"""Which ops XLA claims, and that they give the recordings or the portable kernels' results."""

from collections import defaultdict

import numpy as np
import pytest
from on_xla import IMAGES, TRANSFORMS, claimed, like_reference, one_region, uniform, with_gradients
from recordings import assert_matches, attrs_of, op_cases

import pixgraph as pg
from pixgraph._src.core import dtypes, nest
from pixgraph._src.core.registry import OPS, OWN_PREFIX, ops

pytest.importorskip("jax")

from pixgraph._src.backends.xla.coverage import COVERED

# Single ops, against TensorFlow's recordings.

RECORDED = defaultdict(list)
for _op, _case in op_cases("ops"):
    RECORDED[_op].append(_case)

# These fold before any region runs. Slice is tested in a loop, as its recordings feed a size of -1.
UNSEEN = {"BroadcastArgs", "BroadcastGradientArgs", "EnsureShape", "Range", "Rank", "Shape"}
UNSEEN |= {"ShapeN", "Size", "Slice"}
# Named here as well, so that one cannot drop out of COVERED unnoticed.
PROMISED = """
    ImageProjectiveTransform ImageProjectiveTransformV2 ImageProjectiveTransformV3 ResizeArea
    ResizeBicubic ResizeBicubicGrad ResizeBilinear ResizeBilinearGrad ResizeNearestNeighbor
    ResizeNearestNeighborGrad ScaleAndTranslate ScaleAndTranslateGrad CropAndResize
    CropAndResizeGradBoxes CropAndResizeGradImage CombinedNonMaxSuppression NonMaxSuppressionV4
    NonMaxSuppressionV5 Conv2D Conv2DBackpropInput Conv2DBackpropFilter DepthwiseConv2dNative MatMul
    BatchMatMulV2 BiasAdd AvgPool MaxPool FusedBatchNormV3 LRN Relu Relu6 Softmax
"""


def call_of(name, case, backend="xla"):
    def call(inputs):
        if name.startswith("_"):  # Only optimised graphs hold these, so they have no wrappers.
            ordered = (inputs[x.name] for x in OPS[name].interface.inputs)
            return OPS[name](*ordered, **attrs_of(case))
        return getattr(pg.raw_ops, name)(**inputs, **attrs_of(case))

    return pg.function(call, backend=backend)


def check_recording(name, case):
    run = call_of(name, case)
    for got, want in zip(nest.leaves(run(case["inputs"])), case["outputs"], strict=True):
        assert_matches(got, want, case)
    return run.explain(case["inputs"])


def case_named(name, label):
    (case,) = (case for case in RECORDED[name] if case["id"] == label)
    return case


@pytest.mark.parametrize("name", sorted({*PROMISED.split(), *COVERED & set(RECORDED)} - UNSEEN))
def test_recorded_op(name):
    """Each case is compiled, so this stops at the first that is neither folded nor left out."""
    cases = (
        case
        for case in RECORDED[name]
        if "outputs" in case and case.get("attrs", {}).get("pad_to_max_output_size", True)
    )
    assert any(name in claimed(check_recording(name, case)) for case in cases)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("NonMaxSuppressionV4", "padded_no_boxes"),
        ("NonMaxSuppressionV5", "soft_padded"),
        *(("Conv2D", x) for x in ("explicit", "dilated_same", "groups2", "float16", "float64")),
        *(("MaxPool", x) for x in ("same_stride_2", "uint8", "nan")),
    ],
)
def test_recorded_variant(name, label):
    assert one_region(check_recording(name, case_named(name, label))) == {name}


SWEEP = {"strides": [1, 2, 2, 1], "padding": "SAME"}
KERNEL, BIAS, UPSTREAM = uniform(2, 2, 3, 1), uniform(3), uniform(2, 5, 6, 1)


@pytest.mark.parametrize(
    ("name", "inputs", "attrs"),
    [
        ("Conv2DBackpropFilterV2", [IMAGES, KERNEL, UPSTREAM], SWEEP),
        ("Conv2DBackpropInputV2", [IMAGES, KERNEL, UPSTREAM], SWEEP),
        (
            "_FusedDepthwiseConv2dNative",
            [IMAGES, KERNEL, [BIAS]],
            SWEEP | {"fused_ops": ["BiasAdd", "Relu6"]},
        ),
        ("_FusedBatchNormEx", [IMAGES, *[BIAS] * 4, [IMAGES]], {"activation_mode": "Relu"}),
        ("EuclideanNorm", [IMAGES, np.int32([1, 2])], {}),
        ("Invert", [np.uint8([0, 7, 255])], {}),
        ("TopK", [np.float32([1, 3, 2, 3])], {"k": 3}),
    ],
)
def test_op_that_has_no_recording(name, inputs, attrs):
    assert like_reference(lambda *x: OPS[name](*x, **attrs), *inputs, tolerance=1e-5) == {name}


@pytest.mark.parametrize(
    "name",
    ["Conv2D", "CropAndResize", "FloorDiv", "GatherV2", "MatrixInverse", "Pow", "ScatterNd"],
)
def test_what_is_refused_gets_the_same_error(name):
    def refusal(case, backend):
        with pytest.raises((ValueError, pg.errors.OpError), match=name) as raised:
            call_of(name, case, backend)(case["inputs"])
        return raised.type, str(raised.value)

    cases = [case for case in RECORDED[name] if case.get("error")]
    assert cases
    for case in cases:
        assert refusal(case, "xla") == refusal(case, "reference")


# Image ops, against the portable kernels.


@pytest.mark.parametrize(
    ("interpolation", "fill_mode"),
    [("NEAREST", "REFLECT"), *(("BILINEAR", x) for x in ("CONSTANT", "NEAREST", "WRAP"))],
)
def test_a_warp_gives_the_same_bytes(interpolation, fill_mode):
    def warp(images, transforms):
        modes = {"interpolation": interpolation, "fill_mode": fill_mode}
        return ops.ImageProjectiveTransformV3(images, transforms, [40, 50], 7.0, **modes)

    assert like_reference(warp, np.uint8(IMAGES * 256), TRANSFORMS) == {
        "ImageProjectiveTransformV3"
    }


@pytest.mark.parametrize(
    ("name", "more", "attrs"),
    [
        ("ImageProjectiveTransform", [], {"interpolation": "NEAREST"}),
        (
            "ImageProjectiveTransformV3",
            [[7, 8], 0.5],
            {"interpolation": "NEAREST", "fill_mode": "WRAP"},
        ),
        (
            "Addons>ImageProjectiveTransformV2",
            [[7, 8]],
            {"interpolation": "BILINEAR", "fill_mode": "REFLECT"},
        ),
    ],
)
def test_gradients_of_a_warp(name, more, attrs):
    body = with_gradients(lambda *inputs: OPS[name](*inputs, *more, **attrs))
    ran = like_reference(body, IMAGES, TRANSFORMS, tolerance=1e-5)
    assert {name, f"{OWN_PREFIX}WarpGradImages"} <= ran
    assert f"{OWN_PREFIX}WarpGradTransforms" in ran or attrs["interpolation"] == "NEAREST"


@pytest.mark.parametrize("name", ["Resampler", "Addons>Resampler"])
def test_resampler_and_its_gradients(name):
    points = uniform(2, 5, 2) * 14 - 2
    ran = like_reference(with_gradients(OPS[name]), IMAGES, points, tolerance=1e-5)
    assert {name, "ResamplerGrad"} <= ran


@pytest.mark.parametrize(
    ("options", "forth", "back"),
    [
        ({"method": "bilinear"}, "ResizeBilinear", "ResizeBilinearGrad"),
        ({"method": "bicubic"}, "ResizeBicubic", "ResizeBicubicGrad"),
        ({"method": "nearest"}, "ResizeNearestNeighbor", "ResizeNearestNeighborGrad"),
        ({"method": "area"}, "ResizeArea", f"{OWN_PREFIX}ResizeAreaGrad"),
        ({"method": "lanczos5", "antialias": True}, "ScaleAndTranslate", "ScaleAndTranslateGrad"),
    ],
)
def test_a_resize_and_its_gradient(options, forth, back):
    body = with_gradients(lambda images: pg.image.resize(images, [4, 13], **options))
    assert {forth, back} <= like_reference(body, uniform(1, 30, 7, 2), tolerance=1e-5)


def test_gradients_of_a_crop():
    body = with_gradients(lambda *inputs: pg.image.crop_and_resize(*inputs, [1, 0, 1], [4, 5]))
    ran = like_reference(body, IMAGES, uniform(3, 4) * 1.2, tolerance=1e-5)
    assert {"CropAndResize", "CropAndResizeGradImage", f"{OWN_PREFIX}CropGradBoxes"} <= ran


def test_gradients_for_a_scale_and_a_translation():
    def body(images, scale, translation):
        return ops.ScaleAndTranslate(images, [4, 5], scale, translation, kernel_type="triangle")

    geometry = np.float32([0.6, 0.7]), np.float32([0.3, -0.4])
    ran = like_reference(with_gradients(body), IMAGES, *geometry, tolerance=1e-5)
    assert f"{OWN_PREFIX}ScaleAndTranslateGradGeometry" in ran


COLOUR_OPS = {
    "RGBToHSV": [],
    "HSVToRGB": [],
    "AdjustHue": [0.3],
    "AdjustSaturation": [1.7],
    "AdjustContrastv2": [1.4],
    "AdjustContrast": [1.4, 0.1, 0.9],
    "AdjustHsvInYiq": [0.4, 1.2, 0.8],
    "Addons>AdjustHsvInYiq": [0.4, 1.2, 0.8],
}


def float_types(name):
    (attr,) = OPS[name].interface.op_def.attr
    return [x for x in map(pg.as_dtype, attr.allowed_values.list.type) if x.is_floating]


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, x.name) for name in COLOUR_OPS for x in float_types(name)]
)
def test_colour_op(name, dtype):
    images = uniform(2, 9, 11, 3, dtype=dtypes.to_numpy(pg.as_dtype(dtype)))
    amounts = map(np.float32, COLOUR_OPS[name])
    tolerance = 1e-14 if dtype == "float64" else 1e-6
    assert like_reference(OPS[name], images, *amounts, tolerance=tolerance) == {name}


def test_padded_suppression():
    def suppress(boxes, scores):
        return pg.image.non_max_suppression_padded(boxes, scores, 20, 0.2, 0.1, True)

    boxes, scores = uniform(2, 30, 4), uniform(2, 30)
    assert "CombinedNonMaxSuppression" in like_reference(suppress, boxes, scores)
    assert 1 < np.min(suppress(boxes, scores)[1]) < 20


def test_suppression_that_is_not_padded_stays_outside():
    def best(boxes, scores):
        return pg.gather(boxes, pg.image.non_max_suppression(boxes, scores * 2, 9, 0.2))

    inputs, compiled = (uniform(30, 4), uniform(30)), pg.function(best, backend="xla")
    np.testing.assert_array_equal(compiled(*inputs), best(*inputs))
    explanation = compiled.explain(*inputs)
    assert [x.backend for x in explanation.partitions] == ["xla", "op by op", "xla"]
    assert list(explanation.left_out.values()) == ["the xla backend has no NonMaxSuppressionV3"]
