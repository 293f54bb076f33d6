"""Whose a variable's value is, and when it changes."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from builders import const, function, node, session_of, stored
from recordings import DATA

import pixgraph as pg

v1 = pg.compat.v1
FLOATS = {"T": pg.float32}
IMAGES = np.zeros((3, 8, 8, 3), np.float32)


@pytest.fixture(params=["reference", "resource"])
def counter(request):
    """A graph with a variable, and nodes that set it to x, add x to it, and read it."""
    typed = {"dtype": pg.float32}
    x = node("x", "Placeholder", **typed)
    if request.param == "reference":
        nodes = [
            node("v", "VariableV2", shape=pg.TensorShape([2]), **typed),
            node("set", "Assign", "v", "x", **FLOATS),
            node("add", "AssignAdd", "v", "x", **FLOATS),
            node("subtract", "AssignSub", "v", "x", **FLOATS),
            node("is_set", "IsVariableInitialized", "v", **typed),
            node("read", "Identity", "v", **FLOATS),
        ]
    else:
        nodes = [
            node("v", "VarHandleOp", shape=pg.TensorShape([2]), **typed),
            node("set", "AssignVariableOp", "v", "x", **typed),
            node("add", "AssignAddVariableOp", "v", "x", **typed),
            node("subtract", "AssignSubVariableOp", "v", "x", **typed),
            node("is_set", "VarIsInitializedOp", "v"),
            node("read", "ReadVariableOp", "v", **typed),
        ]
    return session_of(stored([x, *nodes, node("negated", "Neg", "read", **FLOATS)]))


def test_each_session_has_its_own_value(counter):
    counter.run("set", {"x:0": [1, 2]})
    counter.run("subtract", {"x:0": [3, 3]})
    other = v1.Session(graph=counter.graph)
    assert (counter.run("is_set:0"), other.run("is_set:0")) == (True, False)
    assert counter.run("read:0").tolist() == [-2, -1]
    with pytest.raises(pg.errors.FailedPreconditionError, match="'v' is uninitialized"):
        other.run("read:0")


def test_a_variable_shares_no_memory_with_its_callers(counter):
    given = np.float32([1, 2])
    counter.run("set", {"x:0": given})
    given[:] = 0
    counter.run("read:0")[:] = 0
    before = counter.run("read:0")
    counter.run("add", {"x:0": [1, 1]})
    assert (before.tolist(), counter.run("read:0").tolist()) == ([1, 2], [2, 3])


def test_what_does_not_wait_for_an_update_sees_the_old_value(counter):
    counter.run("set", {"x:0": [1, 2]})
    assert counter.run(["add", "negated:0"], {"x:0": [5, 5]})[1].tolist() == [-1, -2]


def test_it_does_so_inside_a_traced_function_too(counter):
    graph_def = counter.graph_def
    wrapped = v1.wrap_function(lambda: v1.import_graph_def(graph_def, name=""), [])
    wrapped.prune("x:0", "set")([1, 2])
    step = pg.function(wrapped.prune("x:0", ["add", "negated:0"]))
    assert [step(np.float32([5, 5]))[1].numpy().tolist() for _ in range(2)] == [[-1, -2], [-6, -7]]


def test_a_refused_update_changes_nothing(counter):
    counter.run("set", {"x:0": [1, 2]})
    with pytest.raises(pg.errors.InvalidArgumentError, match=r"shape \[2\] of the variable 'v'"):
        counter.run("add", {"x:0": [1]})
    assert counter.run("read:0").tolist() == [1, 2]


def test_threads_lose_no_update(counter):
    ones = np.ones(50_000, np.float32)  # NumPy lets go of the GIL for a sum of this size.
    counter.run("set", {"x:0": ones * 0})
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: counter.run("add", {"x:0": ones}), range(400)))
    assert set(counter.run("read:0").tolist()) == {400}


def test_a_frozen_variable_is_refused_only_in_the_branch_that_assigns_it():
    nodes = [
        const("v", np.float32(3)),
        node("training", "Placeholder", dtype=pg.bool),
        node("fork", "RefSwitch", "v", "training", **FLOATS),
        node("set", "AssignSub", "fork:1", "v", **FLOATS),
        node("y", "Merge", "fork", "set", N=2, **FLOATS),
    ]
    session = session_of(stored(nodes))
    assert session.run("y:0", {"training:0": False}) == 3
    with pytest.raises(pg.errors.InvalidArgumentError, match="'set': it needs a variable"):
        session.run("y:0", {"training:0": True})


def test_each_loaded_model_counts_for_itself():
    first, second = (pg.load(DATA / "models/tf2_object_graph/model") for _ in range(2))
    start = first.seen.numpy()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: first.signatures["serving_default"](IMAGES), range(40)))
    assert (first.seen.numpy(), second.seen.numpy()) == (start + 40 * len(IMAGES), start)


@pytest.mark.parametrize("traced", [False, True])
def test_each_call_of_a_function_has_a_random_stream_of_its_own(traced, tmp_path):
    def call(name, callee):
        f = v1.NameAttrList(name=callee)
        return node(name, "StatefulPartitionedCall", Tin=[], Tout=[pg.float32], f=f)

    def wrapping(name, *nodes):
        return function(name, {}, nodes, [("out:output:0", pg.float32)])

    seeded = {"seed": 3, "seed2": 2, "dtype": pg.float32}
    draw = node("out", "RandomUniform", "size:output:0", T=pg.int32, **seeded)
    inner = wrapping("inner", const("size", np.int32([3])), draw)
    nodes = [call("a", "outer"), call("b", "outer")]
    graph_def = stored(nodes, wrapping("outer", call("out", "inner")), inner)
    (tmp_path / "graph.pb").write_bytes(graph_def.SerializeToString())
    run = pg.load(tmp_path, outputs=["a", "b"]).signatures["serving_default"]
    step = pg.function(lambda: run()) if traced else run
    for want in np.float32([0.8509835, 0.49916136]):  # As TensorFlow 2.22 draws them.
        assert [x.numpy()[0] for x in step().values()] == [want, want]


@pytest.mark.parametrize("counter", ["resource"], indirect=True)
def test_a_resource_variable_cannot_be_fed(counter):
    with pytest.raises(TypeError, match="resource variable 'v:0'"):
        counter.run("negated:0", {"v:0": [1, 2]})


def test_a_string_is_scattered_to_a_scalar_index():
    words = pg.Variable([b"a", b"b"])
    pg.raw_ops.ResourceScatterUpdate(resource=words.handle, indices=1, updates=b"c")
    assert b"".join(words.numpy()) == b"ac"
