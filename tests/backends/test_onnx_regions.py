"""When a network is compiled, and when it is not compiled again."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from builders import const, node, session_of, stored

import pixgraph as pg
from pixgraph._src.backends.onnx import sessions

rng = np.random.default_rng(0)
IMAGES = np.float32(rng.normal(size=(1, 32, 32, 16)))
WEIGHTS = np.float32(rng.normal(size=(4, 3, 3, 16, 16)) / 12)
FLOATS = {"T": pg.float32}


def layer(x, weights=WEIGHTS[0]):
    y = pg.raw_ops.Conv2D(input=x, filter=weights, strides=[1, 1, 1, 1], padding="SAME")
    return pg.raw_ops.Relu(features=y)


def assert_close(got, want):
    np.testing.assert_allclose(got, want, atol=1e-4)


def backends_of(explanation):
    return [partition.backend for partition in explanation.partitions]


def python(script):
    prelude = """
        import os, sys, numpy as np, pixgraph as pg

        @pg.function
        def network(x):
            weights = np.ones((3, 3, 16, 16), np.float32)
            return pg.raw_ops.Conv2D(input=x, filter=weights, strides=[1] * 4, padding="VALID")

        def run(side):
            return int(network(np.ones((1, side, side, 16), np.float32))[0, 0, 0, 0])
    """
    code = textwrap.dedent(prelude) + textwrap.dedent(script)
    environment = {key: x for key, x in os.environ.items() if not key.startswith("ORT_")}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=environment, text=True, timeout=120).split()


@pytest.fixture
def loads(monkeypatch):
    """Gets an entry each time that ONNX Runtime is handed a model."""
    found, load = [], sessions.Session._load
    sessions._sessions.clear()
    monkeypatch.setattr(sessions.Session, "_load", lambda self: found.append(1) or load(self))
    return found


@pytest.fixture(params=["reference", "resource"])
def trainable(request):
    """y is a layer on x. `set` and `add` change its weights by `new`."""
    typed, shape = {"dtype": pg.float32}, pg.TensorShape(WEIGHTS.shape[1:])
    with pg.Graph().as_default() as graph:
        inputs = (pg.compat.v1.placeholder(pg.float32, name=name) for name in ("x", "read"))
        pg.identity(layer(*inputs), name="y")
    nodes = [x for x in graph.as_graph_def().node if x.name != "read"]
    nodes += [node("new", "Placeholder", **typed), const("first", np.int32([0]))]
    if request.param == "reference":
        nodes += [
            node("v", "VariableV2", shape=shape, **typed),
            node("set", "Assign", "v", "new", **FLOATS),
            node("add", "AssignAdd", "v", "new", **FLOATS),
            node("scatter", "ScatterUpdate", "v", "first", "new", Tindices=pg.int32, **FLOATS),
            node("read", "Identity", "v", **FLOATS),
        ]
    else:
        nodes += [
            node("v", "VarHandleOp", shape=shape, **typed),
            node("set", "AssignVariableOp", "v", "new", **typed),
            node("add", "AssignAddVariableOp", "v", "new", **typed),
            node(
                "scatter", "ResourceScatterUpdate", "v", "first", "new", Tindices=pg.int32, **typed
            ),
            node("read", "ReadVariableOp", "v", **typed),
        ]
    session = session_of(stored(nodes))
    session.run("set", {"new:0": WEIGHTS[0]})
    return session


def test_weights_are_never_stale(trainable):
    changes = [("set", WEIGHTS[1]), ("add", WEIGHTS[2]), ("scatter", WEIGHTS[3, :1])] * 2
    for change, new in changes:
        for _ in range(10):
            want = layer(IMAGES, trainable.run("read:0"))
            assert_close(trainable.run("y:0", {"x:0": IMAGES}), want)
        assert backends_of(trainable.explain("y:0", {"x:0": IMAGES})) == ["onnx"]
        trainable.run(change, {"new:0": new})


def test_an_array_that_was_assigned_can_be_reused(trainable):
    buffer = WEIGHTS[1].copy()
    trainable.run("set", {"new:0": buffer})
    for _ in range(2):
        assert_close(trainable.run("y:0", {"x:0": IMAGES}), layer(IMAGES, WEIGHTS[1]))
        buffer[...] = 0


def test_training_does_not_compile_at_each_step(trainable, loads):
    for _ in range(50):
        trainable.run(["y:0", "add"], {"x:0": IMAGES, "new:0": WEIGHTS[1] / 100})
    assert len(loads) == 3
    for _ in range(20):  # Weights that last are compiled in again.
        result = trainable.run("y:0", {"x:0": IMAGES})
    assert len(loads) == 4
    assert_close(result, layer(IMAGES, WEIGHTS[0] + WEIGHTS[1] / 2))


def test_photos_of_any_size_share_the_network_behind_a_resize(loads):
    def classify(x):
        return layer(pg.image.resize(x, [32, 32]) / pg.cast(pg.shape(x)[0], pg.float32))

    function = pg.function(classify, [pg.TensorSpec([None, None, None, 16])])
    for side in range(10, 30):
        assert_close(function(IMAGES[:, :side]), classify(IMAGES[:, :side]))
    assert backends_of(function.explain(IMAGES[:, :10])) == ["fused", "onnx"]
    assert len(loads) == 1


def test_a_border_that_follows_the_photo_stays_out_of_the_network(loads):
    def detect(x):
        return layer(pg.image.resize_with_pad(x, 32, 32))

    function = pg.function(detect, [pg.TensorSpec([1, None, None, 16])])
    for side in range(10, 30):
        assert_close(function(IMAGES[:, :side]), detect(IMAGES[:, :side]))
    assert len(loads) == 1


def test_odd_and_even_sizes_share_a_network_that_halves_and_doubles_them(loads):
    def segment(x):
        halving = {"strides": [1, 2, 2, 1], "padding": "SAME"}
        x = pg.raw_ops.Conv2D(input=layer(x), filter=WEIGHTS[1], **halving)
        x = pg.raw_ops.AvgPool(value=x, ksize=[1, 3, 3, 1], **halving)
        rows = pg.tile(pg.expand_dims(x, 2), [1, 1, 2, 1, 1])
        return layer(pg.reshape(rows, pg.shape(x) * [1, 2, 1, 1]))

    function = pg.function(segment, [pg.TensorSpec([1, None, None, 16])])
    for side in range(22, 33):
        assert_close(function(IMAGES[:, :side, -side:]), segment(IMAGES[:, :side, -side:]))
    assert len(loads) == 1


def test_batch_sizes_share_one_copy_of_the_weights(loads):
    function = pg.function(layer, [pg.TensorSpec([None, 32, 32, 16])])
    for count in (1, 2, 5):
        batch = IMAGES.repeat(count, 0)
        assert_close(function(batch), layer(batch))
    assert len(loads) == 1


def test_the_number_of_threads_is_followed():
    function = pg.function(layer)
    for threads in (1, 2):
        pg.set_num_threads(threads)
        assert_close(function(IMAGES), layer(IMAGES))
        options = [x._loaded[1].get_session_options() for x in sessions._sessions.values()]
        assert threads in [x.intra_op_num_threads for x in options]


def test_threads_share_a_network():
    function, inputs = pg.function(layer), [IMAGES[:, : 32 - at % 3] * at for at in range(24)]
    with ThreadPoolExecutor(8) as pool:
        for x, result in zip(inputs, pool.map(function, inputs), strict=True):
            np.testing.assert_allclose(result, layer(x), atol=1e-3)


def test_a_wrong_input_names_its_node():
    function = pg.function(layer, [pg.TensorSpec(None)])
    with pytest.raises(pg.errors.InvalidArgumentError, match="Conv2D"):
        function(IMAGES[..., :5])


def test_a_small_network_does_not_import_the_runtime():
    script = "for side in (4, 64): print(run(side), 'onnxruntime' in sys.modules)"
    assert python(script) == ["144", "False", "144", "True"]


def test_telemetry_is_off_before_the_runtime_is_imported():
    script = """
        def watch(event, arguments):
            if event == "exec" and "onnxruntime" in arguments[0].co_filename:
                seen.add(os.environ.get("ORT_DISABLE_TELEMETRY"))

        seen = set()
        sys.addaudithook(watch)
        run(64)
        print(*seen)
    """
    assert python(script) == ["1"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks.")
def test_a_forked_child_runs_the_network_and_exits():
    script = """
        pg.set_num_threads(2)
        run(64)
        if child := os.fork():
            print(os.waitpid(child, 0)[1])
        print(run(64))
    """
    assert python(script) == ["144", "0", "144"]
