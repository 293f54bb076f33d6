"""What a caller of the XLA backend can rely on."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from builders import node, stored
from on_xla import (
    FLOATS,
    IMAGES,
    Invalid,
    claimed,
    like_reference,
    one_region,
    session_of,
    uniform,
    v1,
    with_gradients,
)

import pixgraph as pg
from pixgraph._src.core.registry import ops

jax = pytest.importorskip("jax")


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
