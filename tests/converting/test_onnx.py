"""Whole models as ONNX files: their numbers, their open sizes, and the advice when they fail."""

import shlex
import warnings

import numpy as np
import pytest
from recordings import DATA, assert_matches, model_case

import pixgraph as pg
from pixgraph._src.converting import onnx
from pixgraph._src.converting.onnx import writing
from pixgraph._src.core.registry import ops

v1 = pg.compat.v1
PHOTOS = (None, None, None, 3)
SAME = {"strides": [1, 1, 1, 1], "padding": "SAME"}


def noise(*shape):
    return np.float32(np.random.default_rng(shape).normal(size=shape))


def saved(folder, build, **specs):
    """Write the graph from placeholders, each a shape of floats or a TensorSpec, to `y`."""
    with pg.Graph().as_default() as graph:
        specs = {
            k: x if isinstance(x, pg.TensorSpec) else pg.TensorSpec(x) for k, x in specs.items()
        }
        pg.identity(build(*(v1.placeholder(x.dtype, x.shape, k) for k, x in specs.items())), "y")
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    return folder / "graph.pb"


def signature_of(path, outputs="y", inputs=None):
    model = pg.load(path, inputs=inputs, outputs=outputs, backend="reference")
    return model.signatures["serving_default"]


class Converted:
    def __init__(self, signature, folder, settings=None, shapes=None):
        self._signature, self._settings, self.path = signature, settings or {}, folder / "m.onnx"
        self.model = onnx.export(signature, self._settings, shapes or {})
        self.path.write_bytes(self.model.SerializeToString())
        self.kinds = [node.op_type for node in self.model.graph.node if node.op_type != "Identity"]
        self.sizes = {
            info.name: [x.dim_param or x.dim_value for x in info.type.tensor_type.shape.dim]
            for info in (*self.model.graph.input, *self.model.graph.output)
        }

    def __call__(self, **inputs):
        return onnx.run(self.path, inputs)

    def check(self, tolerance=1e-5, /, **inputs):
        got, wanted = self(**inputs), self._signature(**inputs, **self._settings)
        assert got.keys() == wanted.keys()
        for key, want in wanted.items():
            scale = np.abs(np.float64(want)).max(initial=1)
            assert_matches(got[key], want.numpy(), {"atol": tolerance * scale})


@pytest.fixture
def convert(tmp_path):
    def converted(build, settings=None, shapes=None, **specs):
        return Converted(signature_of(saved(tmp_path, build, **specs)), tmp_path, settings, shapes)

    return converted


def recorded(name):
    case = model_case(name)
    run, path = case["runs"][0], DATA / "models" / name / case["model"]
    model = pg.load(path, case.get("tags"), inputs=list(run["feeds"]), outputs=list(run["fetches"]))
    return model.signatures["serving_default"], case["runs"]


CONVERTIBLE = [
    *("addons_warp", "augment", "checkpoint_v1", "eval_preprocess", "keras2_preprocessing"),
    *("keras3_unet", "slim_inception", "stripped_attrs", "tf2_views", "transform_v1"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CONVERTIBLE)
def test_one_file_matches_each_recorded_run(name, tmp_path):
    signature, runs = recorded(name)
    converted = Converted(signature, tmp_path)
    for key, spec in signature.structured_input_signature[1].items():
        assert [None if isinstance(x, str) else x for x in converted.sizes[key]] == list(spec.shape)
    for run in runs:
        results = converted(**run["feeds"])
        for key, want in run["fetches"].items():
            assert_matches(results[key], want, run)


def test_a_network_is_plain_layers_and_states_its_sizes(convert):
    def network(x):
        x = ops.Conv2D(x, noise(3, 3, 3, 8), strides=[1, 2, 2, 1], padding="SAME") + noise(8)
        flat = pg.reshape(ops.Relu(x), [pg.shape(x)[0], -1])
        return ops.ArgMax(flat @ noise(128, 5), 1)

    converted = convert(network, x=(None, 8, 8, 3))
    layers = [kind for kind in converted.kinds if kind != "Reshape"]
    assert layers == ["Transpose", "Conv", "Relu", "Transpose", "Gemm", "ArgMax"]
    assert converted.sizes == {"x": ["batch", 8, 8, 3], "y": ["batch"]}
    converted.check(x=noise(3, 8, 8, 3))


def strided(op, taps, stride, rate=1):
    window = {"strides": [1, stride, stride, 1], "padding": "SAME"}
    if op is ops.Conv2D:
        return lambda x: op(x, noise(taps, taps, 3, 4), dilations=[1, rate, rate, 1], **window)
    return lambda x: op(x, ksize=[1, taps, taps, 1], **window)


def conv(x):
    return ops.Conv2D(x, noise(3, 3, 3, 3), **SAME)


def shrunk_and_restored(x):
    small = strided(ops.Conv2D, 3, 2)(x)
    return ops.Conv2DBackpropInput(
        pg.shape(x), noise(3, 3, 3, 4), small, strides=[1, 2, 2, 1], padding="SAME"
    )


def atrous(x):
    extra = -pg.shape(x)[1:3] % 2
    spaced = ops.SpaceToBatchND(x, [2, 2], pg.stack([[2, 2], 2 + extra], 1))
    y = ops.Conv2D(spaced, noise(3, 3, 3, 4), strides=[1] * 4, padding="VALID")
    return ops.BatchToSpaceND(y, [2, 2], pg.stack([[0, 0], extra], 1))


def zero_border(x):
    return ops.Pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]])


OF_ANY_SIZE = {
    "strided": strided(ops.Conv2D, 3, 2),
    "strided with gaps": strided(ops.Conv2D, 2, 3),
    "strided and dilated": strided(ops.Conv2D, 3, 2, 2),
    "max pool with gaps": strided(ops.MaxPool, 2, 3),
    "mean pool": strided(ops.AvgPool, 3, 2),
    "padded and strided": lambda x: strided(ops.Conv2D, 3, 2)(zero_border(x)),
    "padded max pool": lambda x: strided(ops.MaxPool, 3, 1)(zero_border(-pg.abs(x))),
    "padded mean pool": lambda x: strided(ops.AvgPool, 3, 1)(zero_border(x)),
    "transposed": shrunk_and_restored,
    "atrous": atrous,
    "doubled": lambda x: conv(pg.image.resize(conv(x), pg.shape(x)[1:3] * 2)),
    "repeated": lambda x: pg.image.resize(conv(x), pg.shape(x)[1:3] * 4, "nearest"),
    "tripled": lambda x: pg.image.resize(conv(x), pg.shape(x)[1:3] * 3, "nearest"),
    "fitted": lambda x: pg.image.resize(x, [9, 9], preserve_aspect_ratio=True),
    "letterboxed": lambda x: pg.image.resize_with_pad(x, 24, 20),
    "cropped or padded": lambda x: pg.image.resize_with_crop_or_pad(x, 6, 7),
    "central": lambda x: pg.image.central_crop(x, 0.6),
    "area": lambda x: pg.image.resize(x, [3, 5], "area"),
    "antialiased": lambda x: pg.image.resize(x, [3, 5], "lanczos3", antialias=True),
    "standardised": pg.image.per_image_standardization,
    "turned": pg.image.rot90,
    "from the end": lambda x: x[-1, :0:-1, -3:, None, ::2],
    "flattened": lambda x: pg.reshape(conv(x), [pg.shape(x)[0], -1, 3]),
    "rolled": lambda x: ops.Roll(x, [3, -4], [1, 2]),
    "masked": lambda x: ops.GatherNd(x, ops.Where(x[..., 0] > 0)),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", OF_ANY_SIZE)
def test_open_sizes_hold_for_every_size(name, convert):
    converted = convert(OF_ANY_SIZE[name], x=PHOTOS)
    for shape in [(1, 1, 1), (2, 2, 3), (1, 6, 7), (3, 8, 4), (1, 17, 12)]:
        converted.check(x=noise(*shape, 3))


def test_dilation_by_batch_shuffles_is_one_layer_at_any_size(convert):
    assert convert(atrous, x=PHOTOS).kinds == ["Transpose", "Conv", "Transpose"]


@pytest.mark.parametrize("method", ["ResizeBilinear", "ResizeNearestNeighbor"])
@pytest.mark.parametrize("flags", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
def test_resizes_are_exact(method, flags, convert):
    specs = {"x": pg.TensorSpec(PHOTOS, pg.uint8), "size": pg.TensorSpec([2], pg.int32)}
    converted = convert(lambda x, size: getattr(ops, method)(x, size, **flags), **specs)
    for old, new in [((1081, 5), (224, 1)), ((14, 46), (82, 26)), ((1, 26), (3, 22))]:
        photo = np.random.default_rng(0).integers(0, 256, (1, *old, 3), np.uint8)
        converted.check(0, x=photo, size=np.int32(new))


@pytest.mark.parametrize("interpolation", ["NEAREST", "BILINEAR"])
@pytest.mark.parametrize("fill_mode", ["CONSTANT", "NEAREST", "REFLECT", "WRAP"])
def test_warps_are_exact(interpolation, fill_mode, convert):
    def warp(x, rows, fill):
        modes = {"interpolation": interpolation, "fill_mode": fill_mode}
        return ops.ImageProjectiveTransformV3(x, rows, pg.shape(x)[1:3] + 3, fill, **modes)

    converted = convert(warp, x=pg.TensorSpec(PHOTOS, pg.uint8), rows=(None, 8), fill=())
    halves, horizon = [1, 0, -2.5, 0, 1, 0.5, 0, 0], [1, 0.2, 0, 0, 1, 0, -0.25, 0]
    for size, rows in [((9, 1), [halves]), ((31, 40), [horizon, noise(8)])]:
        photos = np.random.default_rng(0).integers(0, 256, (2, *size, 3), np.uint8)
        converted.check(0, x=photos, rows=np.float32(rows), fill=np.float32(7.9))


def test_a_fed_size_may_be_the_rest(convert):
    def parts(x, sizes):
        _, second = ops.SplitV(x, sizes, 0, num_split=2)
        return ops.Slice(pg.reshape(second, sizes), [0, 0], sizes)

    converted = convert(parts, x=(None, 3), sizes=pg.TensorSpec([2], pg.int32))
    for sizes in ([2, -1], [-1, 3], [3, 3]):
        converted.check(0, x=noise(6, 3), sizes=np.int32(sizes))


def test_the_mean_of_a_large_photo_does_not_drift(convert):
    photo = np.full((1, 1080, 1920, 3), 200.3, np.float32)
    convert(lambda x: pg.reduce_mean(x, [1, 2]), x=PHOTOS).check(1e-4, x=photo)


def test_a_batch_that_cannot_stay_open_is_1(convert):
    with pytest.warns(UserWarning, match="Squeeze node 'Squeeze' needs a fixed batch size"):
        converted = convert(pg.squeeze, x=(None, 4, 1))
    assert converted.sizes == {"x": [1, 4, 1], "y": [4]}
    assert convert(pg.squeeze, shapes={"x": (5, None, None)}, x=(None, 4, 1)).sizes["y"] == [5, 4]


def test_a_height_that_cannot_stay_open_asks_for_a_shape(convert):
    pool = strided(ops.AvgPool, 2, 3)
    with pytest.raises(ValueError, match=r"(?s)AvgPool \(node 'AvgPool'\).*--shape 'x=\?,N,N,3'"):
        convert(pool, x=PHOTOS)
    convert(pool, shapes={"x": (None, 7, 8, 3)}, x=PHOTOS).check(x=noise(2, 7, 8, 3))


def test_a_rank_is_worked_out_or_asked_for(convert):
    convert(conv, x=None).check(x=noise(1, 4, 5, 3))
    with pytest.raises(ValueError, match=r"--shape x=N,N,\.\.\."):
        convert(pg.abs, x=None)


def test_a_flag_that_picks_a_branch_asks_to_be_set(convert):
    def branches(x, training):
        plain, noisy = ops.Switch(x, training)
        return ops.Merge([conv(plain), ops.RandomShuffle(noisy)])[0]

    specs = {"x": PHOTOS, "training": pg.TensorSpec([], pg.bool)}
    with pytest.raises(ValueError, match=r"add:\n  --set training=VALUE$"):
        convert(branches, **specs)
    converted = convert(branches, settings={"training": np.array(False)}, **specs)
    assert list(converted.sizes) == ["x", "y"]
    converted.check(x=noise(1, 4, 5, 3))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"shapes": {"z": (1,)}}, r"--shape names \['z'\], but the inputs are \['x'\]"),
        ({"settings": {"z": np.ones(1)}}, r"--set names \['z'\]"),
        ({"shapes": {"x": (1, 2, 3)}}, r"must have shape \[None, None\]"),
        ({"shapes": {"x": (1, 3)}}, "MatMul node 'MatMul'"),
    ],
)
def test_flags_that_do_not_fit(flags, message, convert):
    with pytest.raises(ValueError, match=message):
        convert(lambda x: ops.MatMul(x, noise(2, 2)), x=(None, None), **flags)


def advised(signature):
    """Return the message, and the inputs and outputs that it advises."""
    with pytest.raises(ValueError, match="--output") as caught:
        onnx.export(signature, {}, {})
    words = shlex.split(str(caught.value).splitlines()[-1])
    named = [[y for x, y in zip(words, words[1:]) if x == flag] for flag in ("--input", "--output")]  # noqa: B905, RUF007
    return str(caught.value), named[0] or None, named[1]


@pytest.mark.parametrize(
    ("name", "named", "layer"),
    [
        ("ssd_detector", ["NonMaxSuppressionV3", "it is a loop"], "Conv"),
        ("example_jpeg", ["ParseExample", "DecodeJpeg", "LookupTableFindV2"], "Conv"),
        ("tf1_map_decode", ["DecodeJpeg (node 'map/while/DecodeJpeg')"], "Conv"),
        ("collections", ["AssignAdd (node 'count'): it changes a variable"], "Conv"),
        ("segment", ["ImageConnectedComponents", "Unique"], "Greater"),
    ],
)
def test_the_advised_cut_converts(name, named, layer, tmp_path):
    signature, (run, *_) = recorded(name)
    message, inputs, outputs = advised(signature)
    assert all(part in message for part in named)
    path = DATA / "models" / name / model_case(name)["model"]
    cut = signature_of(path, outputs, inputs)
    converted = Converted(cut, tmp_path)
    assert layer in converted.kinds
    keys = list(cut.structured_input_signature[1])
    values = signature_of(path, keys, list(run["feeds"]))(**run["feeds"])
    converted.check(**{key: value.numpy() for key, value in values.items()})


def test_an_op_that_pixgraph_lacks_is_cut_away_with_those_behind_it(tmp_path):
    path = saved(tmp_path, lambda x: ops.Neg(ops.Lgamma(conv(x))), x=PHOTOS)
    path.write_bytes(path.read_bytes().replace(b"Neg", b"Odd"))
    message, inputs, outputs = advised(signature_of(path))
    assert "Odd (node 'Odd'): pixgraph does not have it" in message
    assert "Lgamma (node 'Lgamma')" in message
    assert (inputs, outputs) == (None, ["Conv2D:0"])


def test_a_branch_that_the_data_picks_is_cut_away_whole(tmp_path):
    def branches(x):
        dark, bright = ops.Switch(x, pg.reduce_mean(x) > 0)
        return conv(ops.Merge([conv(conv(dark)), -bright])[0])

    message, inputs, outputs = advised(signature_of(saved(tmp_path, branches, x=PHOTOS)))
    assert "Switch (node 'Switch'): it chooses a branch" in message
    assert (inputs, outputs) == (["Merge:0"], ["y:0"])


def test_no_cut_reaches_into_a_function():
    with pytest.raises(
        ValueError, match=r"(?s)DecodeImage \(node .* in a function\).*No cut helps"
    ):
        onnx.export(recorded("tf2_map_decode")[0], {}, {})


def test_the_results_of_a_function_that_meet_no_obstacle_are_advised(tmp_path):
    path = DATA / "models/tf2_object_graph/model"
    message, inputs, outputs = advised(pg.load(path).signatures["serving_default"])
    assert "LookupTableFindV2" in message
    with pytest.warns(UserWarning, match="changes a variable that no output reads"):
        assert "Conv" in Converted(signature_of(path, outputs, inputs), tmp_path).kinds


def test_a_ragged_value_is_converted_by_its_parts(tmp_path):
    path = DATA / "models/ragged_signature/model"
    _, inputs, outputs = advised(pg.load(path).signatures["serving_default"])
    assert "Gather" in Converted(signature_of(path, outputs, inputs), tmp_path).kinds


def test_dropout_that_keeps_all_is_exact(convert):
    def dropout(x, keep):
        return x / keep * pg.floor(keep + ops.RandomUniform(pg.shape(x), dtype=pg.float32))

    with pytest.warns(UserWarning, match="other random numbers"):
        converted = convert(dropout, settings={"keep": np.float32(1)}, x=PHOTOS, keep=())
    converted.check(0, x=noise(1, 50, 50, 3))


def test_layers_in_float64_are_narrowed_with_a_warning(convert):
    with pytest.warns(UserWarning, match="Conv2D node 'Conv2D' is computed in float32"):
        converted = convert(
            lambda x: ops.Conv2D(x, np.ones((3, 3, 3, 1)), **SAME),
            x=pg.TensorSpec(PHOTOS, pg.float64),
        )
    converted.check(x=np.float64(noise(1, 4, 4, 3)))


def test_an_output_with_the_key_of_an_input_is_renamed(tmp_path):
    signature = signature_of(saved(tmp_path, conv, x=PHOTOS), {"x": "y"})
    with pytest.warns(UserWarning, match="The output 'x' is named 'x_output'"):
        Converted(signature, tmp_path).check(x=noise(1, 4, 4, 3))


def test_weights_past_the_limit(convert, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_BYTES", 100)
    with pytest.raises(ValueError, match="2 GB"):
        convert(conv, x=PHOTOS)


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["augment", "keras3_unet", "stripped_attrs", "tf2_views"])
def test_the_checker_passes_it(name, tmp_path):
    from onnx import checker

    checker.check_model(Converted(recorded(name)[0], tmp_path).path, full_check=True)


@pytest.mark.tensorflow
def test_mobilenet_from_keras(tf, tmp_path):
    from onnx import checker

    with warnings.catch_warnings(action="ignore"):
        network = tf.keras.applications.MobileNetV2((None, None, 3), 0.35, False, None)
    for layer in network.layers:  # Or the activations die away.
        if isinstance(layer, tf.keras.layers.BatchNormalization):
            layer.momentum = 0.0
    network(noise(4, 64, 64, 3), training=True)
    serve = tf.function(lambda x: {"y": network(x)}).get_concrete_function(tf.TensorSpec(PHOTOS))
    module = tf.Module()
    module.weights = [x.value for x in network.variables]
    tf.saved_model.save(module, tmp_path / "model", serve)

    converted = Converted(pg.load(tmp_path / "model").signatures["serving_default"], tmp_path)
    checker.check_model(converted.path, full_check=True)
    assert "BatchNormalization" not in converted.kinds
    for x in (noise(2, 64, 64, 3), noise(1, 75, 50, 3)):
        want = serve(tf.constant(x))["y"].numpy()
        assert want.std() > 0.1
        np.testing.assert_allclose(converted(x=x)["y"], want, atol=2e-3, strict=True)


@pytest.mark.parametrize(
    ("rows", "means"),
    [
        (np.int8([[127, 127, -5], [-128, -128, -1]]), [83, -85]),
        (np.uint8([[255, 255], [0, 1]]), [255, 0]),
        (np.int32([[2**31 - 1] * 2, [-3, 0]]), [2**31 - 1, -1]),
    ],
)
def test_a_mean_of_integers_is_summed_wide_and_truncated(tmp_path, rows, means):
    spec = pg.TensorSpec([None, None], rows.dtype)
    model = Converted(signature_of(saved(tmp_path, lambda x: ops.Mean(x, 1), x=spec)), tmp_path)
    assert_matches(*model(x=rows).values(), np.array(means, rows.dtype), {})


def test_the_positions_of_a_long_side_are_left_to_the_runtime(tmp_path):
    path = saved(tmp_path, lambda x: pg.image.resize(x, [1, 70_000]), x=(1, 1, 5, 1))
    model = Converted(signature_of(path), tmp_path)
    assert model.path.stat().st_size < 10_000
    model.check(x=noise(1, 1, 5, 1))
