"""A few small inputs that ask an op for a great deal of memory."""

import gzip
import os
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
from builders import session_of, stored
from commands import model, photo, run

import pixgraph as pg

ops, v1 = pg.raw_ops, pg.compat.v1
Exhausted = pg.errors.ResourceExhaustedError
LIMIT, MANY = 1 << 20, 1 << 24
IMAGE, ROW = np.ones((1, 4, 4, 3), np.float32), np.ones(4096, np.float32)
IDS, SPLITS = np.int32([MANY]), np.int64([0, 4096])
LONG = np.array([b"a" * 4096], object)
REPEATS = np.zeros(4096, np.int32)
BOMBS = {"ZLIB": zlib.compress(bytes(MANY), 1), "GZIP": gzip.compress(bytes(MANY), 1)}


def list_of(count, *shape):
    sizes = {"element_shape": np.int32(shape), "element_dtype": pg.float32}
    return {"input_handle": ops.TensorListReserve(num_elements=count, **sizes), **sizes}


GREEDY = {
    "Fill": lambda: pg.fill([MANY], 1.0),
    "Range": lambda: pg.range(MANY),
    "Tile": lambda: pg.tile(ROW, [4096]),
    "Split": lambda: ops.Split(axis=0, value=ROW[:0], num_split=MANY),
    "Pad": lambda: pg.pad(ROW, [[0, MANY]]),
    "RandomUniform": lambda: pg.random.uniform([MANY]),
    "ResizeBilinear": lambda: pg.image.resize(IMAGE, [4096, 4096]),
    "Mul": lambda: pg.multiply(ROW[:, None], ROW),
    "SelectV2": lambda: pg.where(ROW[:, None] > 0, ROW, ROW),
    "MatMul": lambda: pg.matmul(ROW[:, None], ROW[None]),
    "Conv2D": lambda: ops.Conv2D(
        input=IMAGE,
        filter=np.ones((3, 3, 3, 2), np.float32),
        strides=[1] * 4,
        padding="SAME",
        dilations=[1, 2048, 2048, 1],
    ),
    "SegmentSum": lambda: ops.SegmentSum(data=ROW[:1], segment_ids=IDS),
    "SparseSegmentSum": lambda: ops.SparseSegmentSum(data=ROW, indices=[0], segment_ids=IDS),
    "DynamicStitch": lambda: ops.DynamicStitch(indices=[IDS], data=[ROW[:1]]),
    "SetSize": lambda: ops.SetSize(set_indices=[[0, 0]], set_values=[1], set_shape=[MANY, 1]),
    "SparseFillEmptyRows": lambda: ops.SparseFillEmptyRows(
        indices=[[0, 0]], values=[1], dense_shape=[MANY, 1], default_value=0
    ),
    "RaggedRange": lambda: ops.RaggedRange(starts=0, limits=IDS, deltas=1),
    "RaggedGather": lambda: ops.RaggedGather(
        params_nested_splits=[SPLITS],
        params_dense_values=ROW,
        indices=REPEATS,
        OUTPUT_RAGGED_RANK=1,
    ),
    "RaggedTensorToTensor": lambda: ops.RaggedTensorToTensor(
        shape=[4096, -1],
        values=ROW,
        default_value=0.0,
        row_partition_tensors=[SPLITS],
        row_partition_types=["ROW_SPLITS"],
    ),
    "TensorListStack": lambda: ops.TensorListStack(**list_of(4096, 4096)),
    "TensorListConcatV2": lambda: ops.TensorListConcatV2(**list_of(MANY, 1), leading_dims=[1]),
    "GatherV2": lambda: pg.gather(LONG, REPEATS),
    "Add": lambda: ops.Add(x=LONG, y=np.full(4096, b"b", object)),
    "Equal": lambda: pg.equal(LONG, np.full(4096, b"b", object)),
    "StringJoin": lambda: ops.StringJoin(inputs=[np.array([b"a" * LIMIT], object)] * 16),
    "ReduceJoin": lambda: ops.ReduceJoin(
        inputs=np.full(4096, b"", object), reduction_indices=0, separator="a" * 4096
    ),
    "AsString": lambda: ops.AsString(input=[1], width=MANY),
    "RegexReplace": lambda: ops.RegexReplace(input=LONG, pattern=".+", rewrite=r"\0" * 4096),
}


@pytest.mark.parametrize("route", ["eager", "auto", "reference"])
@pytest.mark.parametrize("op", GREEDY)
def test_the_refusal_comes_before_the_memory(op, route):
    call = GREEDY[op] if route == "eager" else pg.function(GREEDY[op], backend=route)
    pg.config.set_limits(tensor_bytes=LIMIT)
    tracemalloc.start()
    try:
        with pytest.raises(Exhausted, match=rf"{op}.* the limit is 1,048,576.*tensor_bytes"):
            call()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < MANY / 2


def test_the_limit_goes_down_and_up_for_a_call_that_has_run():
    enlarge = pg.function(lambda x: pg.image.resize(x * 2, [100, 100]) + 1)
    size = enlarge(IMAGE).numpy().nbytes
    pg.config.set_limits(tensor_bytes=size - 1)
    with pytest.raises(Exhausted, match=r"shape \[1, 100, 100, 3\] would take 120,000 bytes"):
        enlarge(IMAGE)
    pg.config.set_limits(tensor_bytes=size)
    np.testing.assert_array_equal(enlarge(IMAGE), np.full((1, 100, 100, 3), 3))


def test_an_empty_tensor_cannot_claim_endless_rows():
    with pytest.raises(Exhausted, match=r"AvgPool: a tensor of shape \[0, "):
        pg.nn.avg_pool(np.ones((0, 1 << 30, 1 << 20, 1), np.float32), 1, 1, "SAME")


def test_a_terabyte_is_past_the_default():
    with pytest.raises(Exhausted, match="PIXGRAPH_MAX_TENSOR_BYTES"):
        pg.ones([1 << 22, 1 << 22], pg.uint8)


def test_setting_one_limit_keeps_the_others():
    before = pg.config.get_limits()
    pg.config.set_limits(call_depth=7)
    after = pg.config.get_limits()
    assert (after.call_depth, after.image_pixels) == (7, before.image_pixels)
    with pytest.raises(ValueError, match="image_pixels must be above 0"):
        pg.config.set_limits(image_pixels=0)


def test_the_environment_sets_a_limit():
    script = "import pixgraph; print(pixgraph.config.get_limits().tensor_bytes)"
    environment = os.environ | {"PIXGRAPH_MAX_TENSOR_BYTES": "123"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"123\n"


@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_a_matrix_that_is_not_finite_has_nan_for_its_factors(bad):
    matrices = np.float32([np.diag([bad, 1, 1]), np.diag([3, 2, 1])])
    s, u, v = ops.Svd(input=matrices)
    solved = ops.MatrixSolveLs(matrix=matrices, rhs=matrices, l2_regularizer=0.0, fast=False)
    assert all(np.isnan(x[0]).all() for x in (s, u, v, solved))
    np.testing.assert_allclose(s[1], [3, 2, 1])
    np.testing.assert_allclose(solved[1], np.eye(3))


def test_a_pattern_cannot_backtrack_for_ever():
    assert not ops.RegexFullMatch(input="a" * 200 + "b", pattern="(a+)+").numpy()


@pytest.mark.parametrize("backend", ["auto", "xla"])
@pytest.mark.parametrize("stride", [1, 3])
def test_a_pool_costs_no_more_for_reaching_far_past_its_image(backend, stride):
    if backend == "xla":
        pytest.importorskip("jax")
    image = np.random.default_rng(0).random((1, 8, 7, 1), np.float32)

    @pg.function(backend=backend)
    def pools(x):
        x = pg.nn.conv2d(x, np.ones((1, 1, 1, 1), np.float32), 1, "SAME")
        return [pool(x, 1 << 20, stride, "SAME") for pool in (pg.nn.avg_pool, pg.nn.max_pool)]

    means, maxima = pools(image)
    np.testing.assert_allclose(means, np.full(means.shape, image.mean()), rtol=1e-6)
    np.testing.assert_array_equal(maxima, np.full(maxima.shape, image.max()))


def abridged(name, shape, dtype, **values):
    claim = {"dtype": dtype.as_datatype_enum, "tensor_shape": pg.TensorShape(shape).as_proto()}
    attrs = {
        "dtype": v1.AttrValue(type=claim["dtype"]),
        "value": v1.AttrValue(tensor=claim | values),
    }
    return v1.NodeDef(name=name, op="Const", attr=attrs)


def test_a_constant_is_written_out_only_if_it_is_needed():
    unused = [abridged(f"c{at}", [MANY], pg.float32, float_val=[1, 2]) for at in range(4)]
    graph_def = stored([*unused, abridged("y", [2, 5000], pg.float32, float_val=[1, 2, 3])])
    tracemalloc.start()
    result = session_of(graph_def).run("y:0")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < MANY
    np.testing.assert_array_equal(result.ravel(), [1, 2, *[3] * 9998])


@pytest.mark.parametrize("stated", [[b"a" * 4096], [b"", b"a" * 4096]])
def test_a_constant_counts_each_repeat_of_a_string(stated):
    pg.config.set_limits(tensor_bytes=LIMIT)
    with pytest.raises(Exhausted, match=r"'y': the strings would take"):
        session_of(stored([abridged("y", [5000], pg.string, string_val=stated)])).run("y:0")


def test_sizes_cannot_be_endlessly_many():
    with pytest.raises(pg.errors.InvalidArgumentError, match="shape is too long"):
        ops.Reshape(tensor=1.0, shape=np.broadcast_to(np.int32(1), [10**9]))


def test_a_job_stores_an_empty_result_with_many_rows_in_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(model(lambda x: {"same": pg.zeros([MANY, 0], pg.uint8)}), photo("a.png"))
    assert np.load("out/same/a.png.npy").shape == (MANY, 0)


@pytest.mark.parametrize("kind", BOMBS)
def test_strings_are_measured_before_they_are_inflated(kind):
    pg.config.set_limits(tensor_bytes=2 * MANY)
    with_room = ops.DecodeCompressed(bytes=[BOMBS[kind], b""], compression_type=kind)
    assert with_room.numpy().tolist() == [bytes(MANY), b""]
    tracemalloc.start()
    with pytest.raises(Exhausted, match="DecodeCompressed: the start of the strings"):
        ops.DecodeCompressed(bytes=[BOMBS[kind]] * 3, compression_type=kind)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < MANY / 2


def test_strings_have_32_axes_at_most():
    assert ops.StringLength(input=np.full([1] * 32, b"abc", object)).numpy().item() == 3
    with pytest.raises(ValueError, match="32 axes at most, got 33"):
        pg.constant(np.full([1] * 33, b"abc", object))
    with pytest.raises(ValueError, match=r"(?s)'y'.*32 axes at most, got 33"):
        session_of(stored([abridged("y", [1] * 33, pg.string, string_val=[b"abc"])])).run("y:0")


def test_a_sampler_needs_a_few_times_its_result():
    tracemalloc.start()
    draws = ops.RandomPoisson(shape=[10**6], rate=np.float32(400), seed=1).numpy()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 16 * draws.nbytes
    np.testing.assert_allclose([draws.mean(), draws.var()], 400, rtol=0.01)
