import functools
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import random_chains
from builders import const, function, node, repeating, session_of, stored
from random_chains import assert_same_bits

import pixgraph as pg
from pixgraph import _native

raw = pg.raw_ops
TURN = np.float32([[0.966, 0.259, -5, -0.259, 0.966, 6, 0, 0]])


@pytest.fixture
def photo():
    return np.random.default_rng(0).integers(0, 256, (2, 40, 50, 3), np.uint8)


def warp(x, transforms=TURN):
    return raw.ImageProjectiveTransformV2(
        images=x, transforms=transforms, output_shape=pg.shape(x)[1:3], interpolation="BILINEAR"
    )


def explained(body, *inputs, **options):
    """Also check that the result has the bits of the eager one."""
    function = pg.function(body, **options)
    assert_same_bits(function(*inputs).numpy(), body(*map(pg.constant, inputs)).numpy())
    return function.explain(*inputs)


def passes(explanation):
    return [partition.ops for partition in explanation.partitions if partition.backend == "fused"]


@pytest.mark.parametrize("first_seed", range(0, 600, 100))
def test_random_chains_have_the_bits_of_op_by_op(first_seed):
    targets, counts = _native.supported_targets(), {"fused": 0, "op by op": 0}
    for seed in range(first_seed, first_seed + 100):
        images, chain, expected = random_chains.random_case(seed)
        _native.cap_target(targets[seed % len(targets)])
        pg.set_num_threads(1 + seed % 2)
        function = pg.function(chain)
        assert_same_bits(function(images).numpy(), expected, f"seed {seed}")
        for partition in function.explain(images).partitions:
            counts[partition.backend] += len(partition.nodes)
    assert counts["fused"] > 3 * counts["op by op"]


@pytest.mark.parametrize("seed", range(12))
def test_random_chains_too_large_to_keep_have_those_bits_too(seed):
    """A warp then reads through windows, and a crop pulls rows."""
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 256, [(1, 1500, 1500, 3), (3, 700, 1100, 3)][seed % 2], np.uint8)
    large = {
        name: functools.partial(getattr(random_chains, name), most=1600)
        for name in ("warp", "resize", "crop")
    }
    later = [*large.values(), random_chains.cut, random_chains.pad, random_chains.colour]
    later += [random_chains.flip, random_chains.blur]
    kinds = [
        lambda *_: lambda x: pg.cast(x, pg.float32) * 0.5 + 1,
        large["crop" if seed % 6 == 5 else "warp"],
        *(random_chains.choice(rng, later) for _ in range(2)),
    ]
    chain, expected = random_chains.grown(rng, images, kinds)
    assert_same_bits(pg.function(chain)(images).numpy(), expected)


@pytest.mark.parametrize("fill_mode", ["WRAP", "REFLECT"])
def test_a_mosaic_does_not_compute_its_input_for_each_tile(fill_mode):
    def mosaic(x):
        return raw.ImageProjectiveTransformV2(
            images=pg.cast(x, pg.float32) + 1,
            transforms=[[500.3, 0, 0, 0, 500.3, 0, 0, 0]],
            output_shape=[1000, 1000],
            interpolation="BILINEAR",
            fill_mode=fill_mode,
        )

    images = np.random.default_rng(0).integers(0, 256, (1, 1500, 1500, 3), np.uint8)
    assert len(passes(explained(mosaic, images))) == 1


@pytest.mark.parametrize("target", _native.supported_targets())
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("size", [(7, 37), (29, 61), (30, 200)])
def test_a_resize_scales_bytes_before_it_blends_them(target, channels, size):
    _native.cap_target(target)
    images = np.random.default_rng(0).integers(0, 256, (2, 30, 90, channels), np.uint8)
    explanation = explained(
        lambda x: pg.image.resize(pg.image.convert_image_dtype(x, pg.float32), size), images
    )
    assert passes(explanation) == [("Cast", "Mul", "ResizeBilinear")]


@pytest.mark.parametrize("threads", [8, 64])
def test_a_filter_with_more_rows_than_a_thread_may_keep(threads):
    images = np.random.default_rng(0).integers(0, 256, (1, 120, 20_000, 3), np.uint8)
    pg.set_num_threads(threads)
    explained(lambda x: pg.image.resize(x / 3, [9, 50], "lanczos3", antialias=True), images)


def test_one_pass_holds_each_kind_of_op(photo):
    def prepare(x):
        x = pg.image.convert_image_dtype(x, pg.float32)
        x = pg.image.pad_to_bounding_box(pg.image.flip_left_right(x), 2, 3, 50, 60)
        x = pg.image.resize(warp(x), [30, 20])
        x = pg.image.adjust_saturation(pg.image.adjust_hue(x, 0.1), 1.3)
        x = pg.image.central_crop(pg.image.adjust_contrast(x, 1.2), 0.8)
        x = (pg.clip_by_value(x, 0.1, 0.9)[..., ::-1] - [0.4, 0.5, 0.3]) / [0.2, 0.3, 0.25]
        return pg.cast(x, pg.float16)

    explanation = explained(prepare, photo)
    assert not explanation.left_out
    (ops,) = passes(explanation)
    assert set(ops) >= {
        *("Cast", "Mul", "Sub", "RealDiv", "ReverseV2", "Pad", "Slice", "StridedSlice"),
        *("ImageProjectiveTransformV2", "ResizeBilinear"),
        *("AdjustHue", "AdjustSaturation", "AdjustContrastv2"),
    }


@pytest.mark.parametrize(
    "change",
    [
        lambda x: pg.image.grayscale_to_rgb(pg.image.rgb_to_grayscale(x)),
        pg.image.rgb_to_yuv,
        lambda x: pg.image.stateless_random_flip_left_right(x, [1, 2]),
        lambda x: pg.image.stateless_random_crop(x, [*x.shape[:-3], 20, 30, 3], [1, 2]),
        lambda x: pg.image.resize_with_pad(x, 30, 30),
        lambda x: pg.image.rot90(x, 2),
        lambda x: pg.image.adjust_brightness(x, 0.1),
        lambda x: pg.addons.image.rotate(x, 0.3, "bilinear"),
        pg.addons.image.gaussian_filter2d,
    ],
)
@pytest.mark.parametrize("images", [0, slice(None)], ids=["one", "batch"])
def test_an_image_function_does_not_end_a_pass(photo, change, images):
    def prepare(x):
        return pg.cast(change(pg.cast(x, pg.float32) / 255) * 100, pg.int16)

    assert len(passes(explained(prepare, photo[images]))) == 1


@pytest.mark.parametrize("sizes_seen", [0, 20])
def test_a_pass_sees_through_shapes_and_assertions(photo, sizes_seen):
    """After some sizes the plan is no longer specialised, and Shape reads what is pending."""

    def prepare(x):
        x = pg.image.convert_image_dtype(x, pg.float32)
        x = pg.image.resize_with_crop_or_pad(x, 30, 60)
        return pg.image.resize(x, pg.shape(x)[:2] // 2) * 2

    signature = [pg.TensorSpec([None, None, 3], pg.uint8)]
    function = pg.function(prepare, input_signature=signature)
    for height in range(1, sizes_seen):
        assert_same_bits(function(photo[0, :height]).numpy(), prepare(photo[0, :height]).numpy())
    (ops,) = passes(function.explain(photo[1]))
    assert (ops[0], ops[-1]) == ("Cast", "Mul")
    assert ("Shape" in ops) == bool(sizes_seen)


def test_operands_may_differ_on_each_run(photo):
    def jitter(x, amounts):
        x = warp(pg.cast(x, pg.float32), TURN * amounts[0]) * amounts[:2, None, None, None]
        return pg.image.adjust_hue(x, amounts[2] / 2)

    for amounts in np.float32([[1, 0.5, 0.2], [0.9, 2, -0.4]]):
        (ops,) = passes(explained(jitter, photo, amounts))
        assert {"Cast", "ImageProjectiveTransformV2", "Mul", "AdjustHue"} == set(ops)


def test_a_loop_body_is_fused(photo):
    def turn(x):
        return warp(x * 0.9) + 1

    session, feeds = session_of(repeating(turn)), {"x:0": photo, "turns:0": 3}
    result, (ops,) = session.run("z:0", feeds), passes(session.explain("z:0", feeds))
    assert set(ops) >= {"Mul", "ImageProjectiveTransformV2", "AddV2"}
    assert_same_bits(result, turn(turn(turn(pg.cast(photo, pg.float32)))).numpy())


@pytest.mark.parametrize("chance", [0.2, 0.8])
def test_a_flip_in_a_branch_does_not_end_a_pass(photo, chance):
    """TensorFlow writes the random flip of one image in this way."""
    floats, given = {"T": pg.float32}, {"a": pg.float32}
    flip = [const("axes", np.int32([1])), node("y", "ReverseV2", "a", "axes:output:0", **floats)]
    branches = {f"{x}_branch": pg.compat.v1.NameAttrList(name=x) for x in ("then", "else")}
    types = {"Tcond": pg.bool, "Tin": [pg.float32], "Tout": [pg.float32]}
    nodes = [
        *(node(name, "Placeholder", dtype=pg.float32) for name in ("x", "chance")),
        const("half", np.float32(0.5)),
        node("dim", "Mul", "x", "half", **floats),
        node("heads", "Less", "chance", "half", **floats),
        node("either", "StatelessIf", "heads", "dim", **branches, **types),
        node("y", "Sub", "either", "half", **floats),
    ]
    functions = [
        function("then", given, flip, [("y:output:0", pg.float32)]),
        function("else", given, [], [("a", pg.float32)]),
    ]
    session, image = session_of(stored(nodes, *functions)), np.float32(photo[0])
    feeds = {"x:0": image, "chance:0": chance}
    assert_same_bits(session.run("y:0", feeds), image[:, :: -1 if chance < 0.5 else 1] / 2 - 0.5)
    assert passes(session.explain("y:0", feeds)) == [("Mul", "ReverseV2", "Sub")]


def test_a_value_that_is_fetched_or_read_twice_ends_a_pass(photo):
    def both(x):
        scaled = pg.cast(x, pg.float32) / 255
        return scaled, pg.image.adjust_hue(scaled + 1, 0.1), pg.abs(scaled - 1)

    function = pg.function(both)
    for got, expected in zip(function(photo), both(photo), strict=True):
        assert_same_bits(got.numpy(), expected.numpy())
    assert passes(function.explain(photo))[0] == ("Cast", "RealDiv")
    assert len(passes(function.explain(photo))) == 3


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        (lambda x: x * np.ones((50, 3), np.float32), "differs from pixel to pixel"),
        (lambda x: pg.cast(x, pg.float64) * 0.1, "float64"),
        (lambda x: pg.reshape(x, [2, -1]), "regroups"),
        (lambda x: x[1:], "whole images"),
        (pg.exp, "no backend takes it"),
    ],
)
def test_explain_says_why_a_node_is_left_out(photo, last, reason):
    explanation = explained(lambda x: last(pg.cast(x, pg.float32) + 1), photo)
    assert passes(explanation)[0][:2] == ("Cast", "AddV2")
    (given,) = explanation.left_out.values()
    assert reason in given
    assert reason in explanation


def test_a_crop_alone_is_not_copied(photo):
    function = pg.function(lambda x: pg.expand_dims(x[:, 2:30], 0))
    assert not passes(function.explain(photo))


def test_a_very_long_chain_is_cut_into_passes(photo):
    def blur(x):
        for _ in range(30):
            x = pg.image.resize(pg.image.resize(x, [400, 500]), [40, 50])
            for _ in range(20):
                x = x[:, ::-1] + 1
        return x

    assert 1 < len(passes(explained(blur, photo[:1]))) < 30


@pytest.mark.parametrize(
    "wrong",
    [
        lambda x: pg.image.adjust_hue(x[..., :2], 0.1),
        lambda x: x + np.float32([1, 2]),
        lambda x: x[:, 40],
        lambda x: pg.cast(x, pg.uint8) // 0,
        lambda x: raw.ResizeBilinear(images=x[:, :0], size=[4, 4]),
        lambda x: raw.CropAndResize(image=x, boxes=[[0, 0, 1, 1]], box_ind=[2], crop_size=[4, 4]),
    ],
)
def test_an_error_is_that_of_op_by_op(photo, wrong):
    messages = set()
    for backend in ("auto", "reference"):
        signature = [pg.TensorSpec(None, pg.uint8)]
        function = pg.function(
            lambda x: wrong(pg.cast(x, pg.float32) * 2) + 1, signature, backend=backend
        )
        with pytest.raises(pg.errors.InvalidArgumentError) as raised:
            function(photo)
        messages.add(str(raised.value))
    assert len(messages) == 1


def test_bfloat16_wraps_around_as_in_tensorflow():
    values = np.array([300, -3, 70144], pg.bfloat16.as_numpy_dtype)
    assert pg.cast(values, pg.uint8).numpy().tolist() == [44, 253, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
@pytest.mark.parametrize(
    "middle",
    [
        "pg.image.adjust_hue(x, 0.1)",
        "pg.addons.image.rotate(x - 0.5, 0.6, 'bilinear', 'reflect')",
        "pg.image.resize(pg.image.flip_left_right(x)[:, 100:], [5000, 3000], 'bicubic')",
        "pg.image.resize(x, [200, 200], 'lanczos5', antialias=True)",
    ],
)
def test_a_pass_needs_little_more_than_its_input_and_output(middle):
    """As floats, this picture would take 192 MB."""
    script = f"""
        import re, pathlib, numpy as np, pixgraph as pg

        def peak():
            status = pathlib.Path("/proc/self/status").read_text()
            return int(re.search("VmHWM:(.*)kB", status)[1])

        @pg.function
        def change(x):
            x = pg.image.convert_image_dtype(x, pg.float32)
            return pg.image.convert_image_dtype({middle}, pg.uint8, saturate=True)

        pg.set_num_threads(16)
        picture = np.full((1, 4000, 4000, 3), 99, np.uint8)
        before = peak()
        result = np.asarray(change(picture))
        print((peak() - before) * 1024 - result.nbytes)
    """
    extra = int(subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)]))
    assert extra < 64e6
