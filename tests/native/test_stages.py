"""Chains of stages, the thread pool, and what the binding refuses."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pixgraph as pg
from pixgraph import _native
from pixgraph._src.core.registry import OPS
from pixgraph._src.ops.image.stages import materialize, source

TILT = np.float32([[0.9, 0.2, -1.3, -0.05, 0.8, 1.4, 0.001, -0.002]])
BOXES = np.float32([[0.1, 1.2, 0.8, -0.1], [0, 0, 1, 1]]), np.int32([1, 0])


def random_step(rng):
    size = rng.choice([3, 17, 40, 131], 2).tolist()
    corners = bool(rng.integers(2))
    flags = {"align_corners": corners, "half_pixel_centers": not corners}
    return [
        ("ResizeBilinear", [size], flags),
        (
            "ImageProjectiveTransformV2",
            [TILT, size],
            {"interpolation": "BILINEAR", "fill_mode": "WRAP"},
        ),
        ("AdjustHue", [np.float32(0.2)], {}),
        ("AdjustContrastv2", [np.float32(1.3)], {}),
        ("RGBToHSV", [], {}),
        *((f"Resize{kind}", [size], flags) for kind in ("NearestNeighbor", "Bicubic", "Area")),
        (
            "ScaleAndTranslate",
            [size, [0.4, 1.3], [1, -2]],
            {"kernel_type": "lanczos3", "antialias": True},
        ),
        ("CropAndResize", [*BOXES, size], {"method": "bilinear", "extrapolation_value": 0.5}),
    ][rng.integers(10)]


@pytest.mark.parametrize("seed", range(150))
@np.errstate(all="ignore")
def test_a_chain_equals_its_ops_one_by_one(everywhere, pixels, seed):
    rng = np.random.default_rng(seed)
    images = expected = pixels((2, 50, 90, 3), np.float16 if seed % 2 else np.float32)
    steps = [random_step(rng) for _ in range(4)]
    for name, inputs, attrs in steps:
        expected = OPS[name].native_kernel(expected, *inputs, **attrs)

    def chained():
        stage = source(images)
        for name, inputs, attrs in steps:
            stage = OPS[name].stage_rule(stage, *inputs, **attrs)
        return materialize(stage)

    for where, result in everywhere(chained):
        np.testing.assert_array_equal(result, expected, where, strict=True)


def test_a_row_filter_of_bytes_whose_picked_columns_pass_its_budget(pixels):
    pg.set_num_threads(16)  # Each may keep 1.5 MB of rows.
    images = pixels((1, 256, 6000, 3), np.uint8)
    rows, columns = np.arange(256, dtype=np.int32), np.arange(0, 6000, 2, dtype=np.int32)
    sums = _native.filter_rows(source(images), rows[None], np.ones((1, 256), np.float32), 1)
    result = materialize(_native.pick_pixels(sums, rows[:1], columns))
    np.testing.assert_array_equal(result, images[:, :, ::2].sum(axis=1, keepdims=True))


def enlarge(images):
    return pg.raw_ops.resize_bilinear(images, [700, 700]).numpy()


def test_callers_on_many_threads_get_their_own_results(pixels):
    pg.set_num_threads(3)
    inputs = [pixels((1, 9, 9, 3), np.uint8) for _ in range(24)]
    with ThreadPoolExecutor(8) as pool:
        for images, result in zip(inputs, pool.map(enlarge, inputs), strict=True):
            np.testing.assert_array_equal(result, enlarge(images))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_pool_works_after_a_fork(pixels):
    pg.set_num_threads(2)
    images = pixels((1, 9, 9, 3), np.uint8)
    expected = enlarge(images)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(enlarge, [images]).get(60), expected)


def test_a_daemon_thread_in_a_kernel_does_not_spoil_the_exit():
    script = """if True:
        import threading, time, numpy, pixgraph
        def work():
            while True:
                pixgraph.raw_ops.rgb_to_hsv(numpy.zeros((300, 300, 3), "f"))
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)"""
    assert subprocess.run([sys.executable, "-c", script], check=False, timeout=60).returncode == 0


def test_memory_is_not_reused_while_a_view_of_it_lives():
    corner = np.asarray(pg.raw_ops.resize_bilinear(np.ones((1, 2, 2, 3)), [700, 700]))[0, 0]
    pg.raw_ops.resize_bilinear(np.zeros((1, 2, 2, 3)), [700, 700])
    assert (corner == 1).all()


def test_thread_count():
    pg.set_num_threads(5)
    assert pg.get_num_threads() == 5
    with pytest.raises(ValueError, match="cannot be -1"):
        pg.set_num_threads(-1)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs processor affinity")
def test_the_default_thread_count_follows_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert pg.get_num_threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)
    assert pg.get_num_threads() == len(allowed)


def test_the_environment_caps_the_instruction_set():
    def version(isa):
        command = [sys.executable, "-m", "pixgraph", "--version"]
        environment = os.environ | {"PIXGRAPH_ISA": isa}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    plainest, *_, best = _native.supported_targets() * 2
    assert version(plainest).stdout == f"pixgraph {pg.__version__}, with {plainest} kernels\n"
    mistyped = version("avx")
    assert f" {best} " in mistyped.stdout
    assert f"PIXGRAPH_ISA must be one of {plainest}" in mistyped.stderr


@pytest.mark.parametrize("size", [[2**31 - 1, 2**31 - 1], [2**31 - 1, 2**29], [2**28, 2**28]])
def test_an_impossible_size_is_an_error(size):
    refusals = (pg.errors.ResourceExhaustedError, pg.errors.InvalidArgumentError)
    with pytest.raises(refusals, match="ResizeBilinear"):
        pg.raw_ops.resize_bilinear(np.zeros((4, 2, 2, 3), np.uint8), size)


def test_the_binding_checks_what_the_shape_rules_have_checked():
    grey = source(np.zeros((2, 4, 4, 1), np.float32))
    modes = _native.Interpolation.NEAREST, _native.FillMode.CONSTANT
    matches, past_end, box = np.zeros(3, np.int32), np.int32([4]), np.zeros((1, 4), "f")
    for call, cause in [
        (lambda: _native.source(np.zeros(8, np.uint8), _native.Element.float32), "another size"),
        (lambda: _native.recolour(grey, _native.Colour.RGB_TO_HSV), "3 channels"),
        (lambda: _native.warp(grey, np.zeros((3, 8), "f"), 1, 1, *modes, bytes(4)), "8 for each"),
        (lambda: _native.warp(grey, TILT, 1, 1, *modes, bytes(1)), "one element"),
        (lambda: _native.resize_bilinear(grey, 0, 1, False, False), "empty"),
        (lambda: _native.label_regions(source(np.zeros((2, 2, 3))), False), "one channel"),
        (lambda: _native.filter_rows(grey, past_end[None], TILT[:, :1], 1), "outside"),
        (lambda: _native.filter_columns(grey, matches[None], TILT), "a weight for each"),
        (lambda: _native.pick_pixels(grey, matches, past_end), "outside"),
        (lambda: _native.correlate(grey, np.zeros((6, 1, 1), "f")), "must fit"),
        (lambda: _native.mix_channels(grey, np.eye(3, dtype="f")), "3 channels"),
        (lambda: _native.crop(grey, box, past_end, 1, 1, modes[0], 0), "one of the images"),
        (lambda: _native.crop_grad_boxes(grey, grey, box, matches[:1], True), "have a gradient"),
        (lambda: _native.warp_grad_images(grey, np.zeros((3, 8), "f"), 1, 1, *modes), "8 for each"),
        (lambda: _native.resample(grey, grey), "two numbers"),
        (lambda: _native.distances_to_zero(grey, _native.Element.float32, 0), "uint8"),
        (lambda: _native.suppress_overlaps(TILT, TILT[0], 1, 0, 0), "for each score"),
        (lambda: _native.match_greedily(TILT, 0, matches, matches), "sizes"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_an_empty_tensor_with_a_vast_side_takes_no_work():
    """Each of these would loop for hours over nothing, or ask for more memory than there is."""
    script = """if True:
        import numpy as np
        from pixgraph import _native as n

        def zeros(*shape):
            return n.source(np.zeros(shape, "f"), n.Element.float32)

        vast, same = 2**31 - 1, np.float32([[1, 0, 0, 0, 1, 0, 0, 0]])
        boxes = np.float32([[0, 0, 1, 1]] * 999), np.zeros(999, np.int32)
        modes = n.Interpolation.BILINEAR, n.FillMode.CONSTANT
        for result in [
            n.crop_grad_boxes(zeros(999, vast, 9, 0), zeros(1, 2, 2, 0), *boxes, True),
            n.crop_grad_images(zeros(999, vast, 0, 1), *boxes, 1, 2, 2, modes[0]),
            n.warp_grad_images(zeros(999, vast, 0, 1), same, 2, 2, *modes),
            n.warp_grad_images(zeros(1, 0, vast, 1), same, 2, 2, *modes),
            n.materialize(n.warp(zeros(0, 1, 1, vast), same, 1, 1, *modes, bytes(4))),
            *n.resample_grad(*(zeros(2**50, 0, 0, 2) for _ in range(3))),
        ]:
            print(len(bytes(result)) // 4, any(bytes(result)))"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60)
    assert lines.splitlines() == [f"{size} False" for size in (3996, 4, 3996, 4, 0, 0, 0)]
