"""What XLA claims, and that it gives what was recorded or what the portable kernels give."""

import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from builders import const, counting_frames, counting_while, filling_while, function, node, stored
from recordings import DATA, assert_matches, attrs_of, model_case, op_cases

import pixgraph as pg
from pixgraph._src.core import dtypes, nest
from pixgraph._src.core.registry import OPS, OWN_PREFIX, ops

jax = pytest.importorskip("jax")

from pixgraph._src.backends.xla.coverage import COVERED  # noqa: E402

v1 = pg.compat.v1
FLOATS, INTS = {"T": pg.float32}, {"T": pg.int32}
Invalid = pg.errors.InvalidArgumentError


def uniform(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).random(shape).astype(dtype)


IMAGES = uniform(2, 9, 11, 3)
TRANSFORMS = np.float32(
    [[0.9, -0.3, 1.2, 0.2, 1.1, -2.6, 0.01, 0], [1, 0, -3.5, 0, -1, 7.25, 0, 0]]
)


def one_region(explanation):
    """Return the ops that ran, all of which must have run as one program of XLA's."""
    assert [x.backend for x in explanation.partitions] == ["xla"], explanation
    return set(explanation.partitions[0].ops)


def claimed(explanation):
    return {op for x in explanation.partitions if x.backend == "xla" for op in x.ops}


def like_reference(body, *inputs, tolerance=0):
    """Compare with the portable kernels, and return the ops of the one region."""
    compiled = pg.function(body, backend="xla")
    expected = nest.leaves(pg.function(body, backend="reference")(*inputs))
    for got, want in zip(nest.leaves(compiled(*inputs)), expected, strict=True):
        assert_matches(got, np.asarray(want), {"rtol": tolerance, "atol": tolerance})
    return one_region(compiled.explain(*inputs))


def session_of(graph_def, backend="xla"):
    with pg.Graph().as_default():
        v1.import_graph_def(graph_def, name="")
        return v1.Session(backend=backend)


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


def with_gradients(body):
    def both(*inputs):
        result = body(*inputs)
        return result, pg.gradients(result * result, list(inputs))

    return both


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


# Whole models.


def explained_runs(name):
    """Check a stored model's runs, and yield the explanation of each."""
    case = model_case(name)
    model = pg.load(DATA / "models" / name / case["model"], case.get("tags"), backend="xla")
    for run in case["runs"]:
        signature = model._signature(list(run["feeds"]), list(run["fetches"]))
        results = signature(**run["feeds"])
        for key, want in run["fetches"].items():
            assert_matches(results[key], want, run)
        yield signature.explain(**run["feeds"])


@pytest.mark.parametrize(
    ("name", "some"),
    [
        ("augment", {"ImageProjectiveTransformV2", "AdjustHue"}),
        ("keras3_unet", {"Conv2D", "Conv2DBackpropInput", "MaxPool"}),
    ],
)
def test_a_model_is_one_region(name, some):
    assert some <= one_region(next(explained_runs(name)))


def test_loops_whose_shapes_change_have_their_bodies_compiled():
    explanation = next(explained_runs("tf1_cond_while"))
    assert "AvgPool" in claimed(explanation)
    assert "a variable of the loop changes shape" in explanation.left_out.values()


# Loops and conditions.


@pytest.mark.parametrize(
    ("build", "loop", "total"),
    [(counting_frames, "Enter", len), (counting_while, "While", sum)],
)
def test_a_loop_is_compiled_whole(build, loop, total):
    session = session_of(build())
    for turns in (0, 1, 1100):
        assert session.run("y:0", {"turns:0": turns}) == total(range(turns))
    explanation = session.explain("y:0", {"turns:0": 5})
    assert {loop, "Less", "AddV2"} <= one_region(explanation)
    assert explanation.compile_seconds == 0


def test_a_loop_that_fills_a_list_runs_outside():
    session = session_of(filling_while())
    assert session.run("y:0", {"turns:0": 3}).tolist() == [0, 1, 2]
    explanation = session.explain("y:0", {"turns:0": 3})
    assert "TensorListSetItem" in explanation.left_out["loop"]
    assert claimed(explanation) == {"Less", "AddV2"}


def over_rows(read):
    """y adds up what `read` makes of x and i, for each i from 0 in steps until it is the limit."""
    state = {"i": pg.int32, "step": pg.int32, "limit": pg.int32, "x": pg.float32, "y": pg.float32}
    test = [node("differ", "NotEqual", "i", "limit", **INTS)]
    turn = [
        *read,
        node("more", "AddV2", "i", "step", **INTS),
        node("sum", "AddV2", "y", "read:output:0", **FLOATS),
    ]
    after = zip(["more:z:0", "step", "limit", "x", "sum:z:0"], state.values(), strict=True)
    parts = {"cond": v1.NameAttrList(name="test"), "body": v1.NameAttrList(name="turn")}
    nodes = [
        *(node(name, "Placeholder", dtype=state[name]) for name in ("step", "limit", "x")),
        const("zero", np.int32(0)),
        const("zeros", np.zeros((1, 3), np.float32)),
        node("moves", "Greater", "step", "zero", **INTS),
        node("check", "Assert", "moves", "step", T=[pg.int32]),
        node(
            "loop", "While", "zero", "step", "limit", "x", "zeros", "^check", T=[*state.values()],
            **parts,
        ),
        node("y", "Identity", "loop:4", **FLOATS),
    ]  # fmt: skip
    functions = function("test", state, test, [("differ:z:0", pg.bool)])
    return session_of(stored(nodes, functions, function("turn", state, turn, after)))


def by_subscript():
    at = "at:output:0"
    return [
        node("at", "Pack", "i", N=1, **INTS),
        const("ones", np.int32([1])),
        node("read", "StridedSlice", "x", at, at, "ones:output:0", shrink_axis_mask=1,
             Index=pg.int32, **FLOATS),
    ]  # fmt: skip


def by_slice():
    return [
        const("first", np.int32(0)),
        const("size", np.int32([1, 3])),
        node("at", "Pack", "i", "first:output:0", N=2, **INTS),
        node("read", "Slice", "x", "at:output:0", "size:output:0", Index=pg.int32, **FLOATS),
    ]


@pytest.mark.parametrize("read", [by_subscript, by_slice])
def test_a_counter_may_be_an_index(read):
    session, x = over_rows(read()), np.arange(15, dtype=np.float32).reshape(5, 3)
    feeds = {"x:0": x, "step:0": 2, "limit:0": 6}
    assert session.run("y:0", feeds).tolist() == [x[::2].sum(0).tolist()]
    assert {"While", "Assert", read()[-1].op} <= one_region(session.explain("y:0", feeds))
    with pytest.raises(Invalid, match=r"Slice node '.*read'"):
        session.run("y:0", feeds | {"limit:0": 8})


def test_a_failed_assertion_stops_a_loop_that_would_never_end():
    with pytest.raises(Invalid, match="Assert node 'check'"):
        over_rows(by_slice()).run("y:0", {"x:0": uniform(5, 3), "step:0": 0, "limit:0": 1})


def branching(choice):
    """y is what the node `choice` makes of x. It may call Neg, Square or Invert, or Divide."""
    bodies = {op: [node("y", op, "x", **INTS)] for op in ("Neg", "Square", "Invert")}
    bodies["Divide"] = [node("z", "FloorDiv", "x", "x", **INTS), node("y", "Neg", "z:z:0", **INTS)]
    functions = [
        function(f"do_{name}", {"x": pg.int32}, body, [("y:y:0", pg.int32)])
        for name, body in bodies.items()
    ]
    nodes = [
        node("x", "Placeholder", dtype=pg.int32),
        node("index", "Placeholder", dtype=pg.float32),  # An integer would pick its branch early.
        node("whole", "Cast", "index", SrcT=pg.float32, DstT=pg.int32),
        const("zero", np.int32(0)),
        node("p", "Greater", "whole", "zero", **INTS),
    ]
    return session_of(stored([*nodes, choice], *functions))


ONE_INT = {"Tin": [pg.int32], "Tout": [pg.int32]}


def test_an_if_is_compiled_and_checks_only_the_branch_that_it_takes():
    then, otherwise = v1.NameAttrList(name="do_Divide"), v1.NameAttrList(name="do_Square")
    session = branching(
        node("y", "If", "p", "x", Tcond=pg.bool, then_branch=then, else_branch=otherwise, **ONE_INT)
    )
    assert [session.run("y:0", {"index:0": i, "x:0": 3}) for i in (1, 0)] == [-1, 9]
    assert {"If", "FloorDiv"} <= one_region(session.explain("y:0", {"index:0": 0, "x:0": 0}))
    with pytest.raises(Invalid, match="FloorDiv"):
        session.run("y:0", {"index:0": 1, "x:0": 0})


def test_a_case_is_compiled():
    case = node("y", "Case", "whole", "x", **ONE_INT)
    for name in ("Neg", "Square", "Invert"):
        case.attr["branches"].list.func.add(name=f"do_{name}")
    session = branching(case)
    results = [session.run("y:0", {"index:0": i, "x:0": 3}) for i in (0, 1, 2, 3, -1)]
    assert results == [-3, 9, -4, -4, -4]
    ran = one_region(session.explain("y:0", {"index:0": 0, "x:0": 3}))
    assert ran == {"Cast", "Case", "Neg", "Square", "Invert"}


@pytest.mark.parametrize(("x", "y", "branch"), [(3, 9, "Square"), (-3, 3, "Neg")])
def test_each_side_of_a_switch_is_compiled(x, y, branch):
    nodes = [
        node("x", "Placeholder", dtype=pg.float32),
        const("zero", np.float32(0)),
        node("p", "Greater", "x", "zero", T=pg.float32),
        node("split", "Switch", "x", "p", T=pg.float32),
        node("no", "Neg", "split:0", T=pg.float32),
        node("yes", "Square", "split:1", T=pg.float32),
        node("y", "Merge", "no", "yes", N=2, T=pg.float32),
    ]
    session = session_of(stored(nodes))
    assert session.run("y:0", {"x:0": x}) == y
    assert claimed(session.explain("y:0", {"x:0": x})) == {"Greater", branch}


# What a caller can rely on.


def test_float64_is_kept_and_the_callers_settings_are_too():
    before, x = dict(jax.config.values), np.array([1 + 2.0**-40])
    assert not jax.config.jax_enable_x64
    compiled = pg.function(lambda x: (x - 1, pg.cast(x * 2.0**40, pg.int64)), backend="xla")
    small, large = compiled(x)
    np.testing.assert_array_equal(small, np.array([2.0**-40]), strict=True)
    np.testing.assert_array_equal(large, np.int64([2**40 + 1]), strict=True)
    assert one_region(compiled.explain(x))
    assert jax.config.values == before
    assert jax.numpy.asarray(x).dtype == np.float32


def test_the_callers_settings_do_not_matter():
    with (
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
        jax.debug_nans(True),
        jax.disable_jit(),
    ):
        assert like_reference(lambda x: pg.sqrt(x - np.float32([0, 0.5, 1])), IMAGES)


def test_it_may_be_first_called_while_jax_traces():
    compiled, x = pg.function(lambda x: x * [1, 2], backend="xla"), np.int32([3, 4])
    assert jax.jit(lambda y: y + compiled(x).numpy())(1).tolist() == [4, 9]
    assert one_region(compiled.explain(x)) == {"Mul"}


def test_products_ask_for_full_precision(monkeypatch):
    """Only a GPU heeds this, so the program is read."""
    programs, compile = [], jax.stages.Lowered.compile
    monkeypatch.setattr(
        jax.stages.Lowered, "compile", lambda x, *a: programs.append(x.as_text()) or compile(x, *a)
    )

    def network(images, weights):
        y = ops.Conv2D(images, weights, strides=[1, 1, 1, 1], padding="SAME")
        return pg.matmul(y, y, transpose_a=True)

    with jax.default_matmul_precision("tensorfloat32"):
        like_reference(with_gradients(network), IMAGES, uniform(2, 2, 3, 4), tolerance=1e-5)
    lines = "".join(programs).splitlines()
    for kind in ("stablehlo.convolution", "stablehlo.dot_general"):
        assert {line.count("HIGHEST") for line in lines if kind in line} == {2}


def test_a_failed_check_names_its_node_and_leaves_the_program_usable():
    compiled, x = pg.function(pg.gather, backend="xla"), np.float32([5, 6, 7])
    with pytest.raises(Invalid, match=r"GatherV2 node.*3"):
        compiled(x, np.int32([0, 3]))
    assert compiled(x, np.int32([0, 2])).numpy().tolist() == [5, 7]
    assert one_region(compiled.explain(x, np.int32([0, 2]))) == {"GatherV2"}


def test_a_result_whose_size_overflows_is_an_error():
    compiled = pg.function(lambda x: pg.broadcast_to(x, [2**31 - 1] * 2), backend="xla")
    with pytest.raises(Invalid, match="BroadcastTo"):
        compiled(uniform(1, 1))


def test_a_region_that_finds_no_memory_runs_op_by_op(monkeypatch):
    def fail(*_):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")

    monkeypatch.setattr(jax.stages.Compiled, "__call__", fail)
    compiled = pg.function(lambda x: -x, backend="xla")
    np.testing.assert_array_equal(compiled(IMAGES), -IMAGES)
    (reason,) = compiled.explain(IMAGES).left_out.values()
    assert "Out of memory" in reason


@pytest.mark.parametrize(
    ("variable", "assign", "read", "typed"),
    [
        ("VariableV2", "Assign", "Identity", FLOATS),
        ("VarHandleOp", "AssignVariableOp", "ReadVariableOp", {"dtype": pg.float32}),
    ],
)
def test_an_assignment_is_seen_without_compiling_again(variable, assign, read, typed):
    nodes = [
        node("x", "Placeholder", dtype=pg.float32),
        node("v", variable, shape=pg.TensorShape([2]), dtype=pg.float32),
        node("set", assign, "v", "x", **typed),
        node("read", read, "v", **typed),
        node("y", "Square", "read", **FLOATS),
    ]
    session, value = session_of(stored(nodes)), np.float32([1, 2])
    for turn in range(3):
        session.run("set", {"x:0": value})
        explanation = session.explain("y:0")
        assert session.run("y:0").tolist() == (value**2).tolist()
        assert "Square" in claimed(explanation)
        assert (explanation.compile_seconds > 0) == (turn == 0)
        value += 1


def test_threads_may_share_a_function():
    spec = pg.TensorSpec([None], pg.float64)
    compiled = pg.function(lambda x: pg.gather(x * x, [1]), [spec], backend="xla")

    def call(turn):
        x = np.full(1 + turn % 3, turn + 2.0**-20)
        if len(x) == 1:
            with pytest.raises(Invalid, match="GatherV2"):
                compiled(x)
        else:
            np.testing.assert_array_equal(compiled(x), x[:1] ** 2, strict=True)
            assert one_region(compiled.explain(x)) == {"Mul", "GatherV2"}

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, range(60)))


def test_results_are_numpys_and_the_callers_own():
    with pg.Graph().as_default(), v1.Session(backend="xla") as session:
        x = v1.placeholder(pg.float32, [2, 3])
        # The last is too large to fold, and yet is known as the region is compiled.
        fetches = [pg.reshape(x, [6]), x + 1, pg.reshape(x + 1, [6]), pg.fill([600, 600], 1.0)]
        feeds = {x: np.ones((2, 3), np.float32)}
        assert one_region(session.explain(fetches, feeds)) == {"Reshape", "AddV2", "Fill"}
        for _ in range(2):
            for result, value in zip(session.run(fetches, feeds), [1, 2, 2, 1], strict=True):
                assert type(result) is np.ndarray
                assert (result == value).all()
                result[...] = -1


def test_a_tensor_outlives_its_input_and_later_calls():
    compiled, x = pg.function(lambda x: pg.reshape(x, [-1]), backend="xla"), np.ones((64, 64))
    first = compiled(x)
    x[...] = 2
    compiled(x)
    assert isinstance(first, pg.Tensor)
    assert type(first.numpy()) is np.ndarray
    assert (first.numpy() == 1).all()


@pytest.mark.parametrize(
    ("variable", "options", "is_xla"),
    [
        ("", {"jit_compile": True}, True),
        ("reference", {"jit_compile": True}, True),
        ("xla", {}, True),
        ("xla", {"jit_compile": False}, False),
        ("", {}, False),
    ],
)
def test_what_selects_it(variable, options, is_xla, monkeypatch):
    monkeypatch.setenv("PIXGRAPH_BACKEND", variable)
    assert bool(claimed(pg.function(pg.square, **options).explain(IMAGES))) == is_xla


def test_jax_is_needed_only_when_it_is_asked_for(monkeypatch):
    monkeypatch.delenv("PIXGRAPH_BACKEND", raising=False)
    script = """if True:
        import os, sys
        sys.modules["jax"] = None
        import pixgraph as pg
        os.environ["PIXGRAPH_BACKEND"] = "xla"
        print(int(pg.function(pg.square, jit_compile=False)(pg.constant(3))))
        del os.environ["PIXGRAPH_BACKEND"]
        print(int(pg.function(pg.square)(pg.constant(3))))
        pg.function(pg.square, jit_compile=True)"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "9\n9\n"
    assert result.stderr.endswith(
        "ImportError: The xla backend needs JAX. Run: pip install 'pixgraph[xla]'\n"
    )
