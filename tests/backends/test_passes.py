"""The passes, by the nodes that still run. Results are checked against `backend="reference"`."""

import numpy as np
import pytest
from builders import const, function, node, repeating, session_of, stored

import pixgraph as pg
from pixgraph._src.runtime import backends, variants

v1, raw = pg.compat.v1, pg.raw_ops
FLOATS = {"T": pg.float32}
X = node("x", "Placeholder", dtype=pg.float32)
FLAG = node("flag", "Placeholder", dtype=pg.bool)
VECTOR = np.float32([1, -2, 3])
Invalid = pg.errors.InvalidArgumentError


def ops_of(explanation):
    return sorted(op for partition in explanation.partitions for op in partition.ops)


def traced_ops(body, *inputs, **options):
    simple, plain = (pg.function(body, backend=x, **options) for x in ("auto", "reference"))
    np.testing.assert_array_equal(simple(*inputs), plain(*inputs), strict=True)
    return ops_of(simple.explain(*inputs))


def stored_ops(graph_def, fetch, feeds):
    simple, plain = (session_of(graph_def, backend=x) for x in ("auto", "reference"))
    np.testing.assert_array_equal(simple.run(fetch, feeds), plain.run(fetch, feeds), strict=True)
    return ops_of(simple.explain(fetch, feeds))


def named(name):
    return v1.NameAttrList(name=name)


def unary(op):
    body = [node("y", op, "a", **FLOATS)]
    return function(op.lower(), {"a": pg.float32}, body, [("y:y:0", pg.float32)])


def test_constants_are_folded():
    assert traced_ops(lambda x: x * pg.sqrt(pg.cast(pg.range(3), pg.float32)), VECTOR) == ["Mul"]


def test_a_large_constant_is_not_kept():
    assert "Fill" in traced_ops(lambda x: x[0] + pg.fill([1000, 1000], 2.0), VECTOR)


def test_shapes_are_folded_for_each_size_and_then_no_more(monkeypatch):
    made, simplify = [], backends.simplify
    monkeypatch.setattr(backends, "simplify", lambda *a: made.append(a) or simplify(*a))
    mean = pg.function(
        lambda x: pg.reduce_sum(x) / pg.cast(pg.shape(x)[0], pg.float32), [pg.TensorSpec([None])]
    )
    for size in [*range(1, 40)] * 2:
        assert mean(np.arange(size, dtype=np.float32)).numpy() == (size - 1) / 2
    assert ops_of(mean.explain(VECTOR)) == ["RealDiv", "Sum"]
    assert "Shape" in ops_of(mean.explain(np.ones(30, np.float32)))
    assert len(made) == 1 + variants._MOST_VARIANTS


def test_a_shape_that_was_set_wrongly_is_not_folded(session):
    x = v1.placeholder(pg.float32)
    y = x + 1
    y.set_shape([7])
    assert session.run(raw.Shape(input=y), {x: VECTOR}).tolist() == [3]


def test_equal_nodes_are_merged():
    assert traced_ops(lambda x: pg.exp(x * 2) + pg.exp(x * 2), VECTOR) == ["AddV2", "Exp", "Mul"]


def test_zeros_of_two_signs_are_not_equal():
    both = pg.function(lambda x: (x / 0.0, x / -0.0))(np.float32(1))
    assert [x.numpy() for x in both] == [np.inf, -np.inf]


def test_random_numbers_are_neither_folded_nor_merged():
    draw = pg.function(lambda: (pg.random.uniform([8]), pg.random.uniform([8])))
    assert len({x.numpy().tobytes() for x in (*draw(), *draw())}) == 4


def test_identities_are_dropped():
    def body(x):
        x = pg.stop_gradient(pg.identity(raw.Cast(x=x, DstT=pg.float32)))
        return -pg.reshape(x, pg.shape(x))

    assert traced_ops(body, VECTOR) == ["Neg"]


def test_a_fed_constant_is_not_folded(session):
    two = pg.constant(2.0)
    four, default = two * two, v1.placeholder_with_default(3.0, [])
    assert session.run(four * default) == 12
    assert session.run(four * default, {two: 1}) == 3
    assert session.run(four * default, {four: 5, default: 2}) == 10


def test_calls_are_inlined():
    call = {"Tin": [pg.float32], "Tout": [pg.float32], "f": named("neg")}
    nodes = [X, node("a", "PartitionedCall", "x", **call), node("b", "Neg", "x", **FLOATS)]
    graph_def = stored([*nodes, node("y", "Mul", "a", "b", **FLOATS)], unary("Neg"))
    assert stored_ops(graph_def, "y:0", {"x:0": VECTOR}) == ["Mul", "Neg"]


@pytest.mark.parametrize(("flag", "op"), [(True, "Neg"), (False, "Square")])
def test_a_fed_flag_picks_its_branch_beforehand(flag, op):
    attrs = {"Tcond": pg.bool, "Tin": [pg.float32], "Tout": [pg.float32]}
    choice = node(
        "y", "If", "flag", "x", then_branch=named("neg"), else_branch=named("square"), **attrs
    )
    frames = [
        node("fork", "Switch", "x", "flag", **FLOATS),
        node("yes", "Neg", "fork:1", **FLOATS),
        node("no", "Square", "fork", **FLOATS),
        node("y", "Merge", "yes", "no", N=2, **FLOATS),
    ]
    for nodes in ([choice], frames):
        graph_def = stored([X, FLAG, *nodes], unary("Neg"), unary("Square"))
        assert stored_ops(graph_def, "y:0", {"x:0": VECTOR, "flag:0": flag}) == [op]


@pytest.mark.parametrize(("mode", "op"), [(1, "Neg"), (2, "Square")])
def test_so_does_a_flag_that_is_computed_from_a_fed_number(mode, op):
    attrs = {"Tcond": pg.bool, "Tin": [pg.float32], "Tout": [pg.float32]}
    branches = {"then_branch": named("neg"), "else_branch": named("square")}
    nodes = [
        node("mode", "Placeholder", dtype=pg.int32),
        const("one", np.int32(1)),
        node("flag", "Equal", "mode", "one", T=pg.int32),
        node("y", "If", "flag", "x", **branches, **attrs),
    ]
    graph_def = stored([X, *nodes], unary("Neg"), unary("Square"))
    assert stored_ops(graph_def, "y:0", {"x:0": VECTOR, "mode:0": mode}) == [op]


def test_a_constant_in_a_branch_stays_dead():
    nodes = [
        X,
        const("zero", np.float32(0)),
        node("positive", "Greater", "x", "zero", **FLOATS),
        node("fork", "Switch", "x", "positive", **FLOATS),
        *(node(f"in_{at}", "Identity", f"fork:{at}", **FLOATS) for at in (0, 1)),
        *(const(f"two_{at}", np.float32(2), f"^in_{at}") for at in (0, 1)),
        node("no", "Neg", "two_0", **FLOATS),
        node("yes", "Square", "two_1", **FLOATS),
        node("same", "Neg", "two_1", **FLOATS),
        node("y", "Merge", "no", "yes", N=2, **FLOATS),
    ]
    session = session_of(stored(nodes))
    assert [session.run("y:0", {"x:0": x}) for x in (1, -1)] == [4, -2]
    with pytest.raises(Invalid, match=r"'same'.*not taken"):
        session.run(["y:0", "same:0"], {"x:0": -1})


def test_a_dropped_identity_keeps_its_control_edges():
    nodes = [
        X,
        const("false", False),
        node("fail", "Assert", "false", "x", T=[pg.float32]),
        node("y", "Identity", "x", "^fail", **FLOATS),
    ]
    with pytest.raises(Invalid, match="'fail'"):
        session_of(stored(nodes)).run("y:0", {"x:0": 1})


@pytest.mark.parametrize("waiting", ["step", "count"])
@pytest.mark.parametrize("reader", ["size:0", "y:0"])
def test_a_write_waits_for_a_node_whose_reader_is_folded_or_compiled(waiting, reader):
    def after(name):
        return ["^y"] * (name == waiting)

    nodes = [
        X,
        const("weights", np.ones((512, 512), np.float32)),
        node("y", "MatMul", "x", "weights", **FLOATS),
        node("size", "Rank", "y", **FLOATS),
        node("v", "VariableV2", dtype=pg.float32, shape=pg.TensorShape([])),
        node("set", "Assign", "v", "x", **FLOATS),
        const("step", np.float32(1), *after("step")),
        node("count", "AssignAdd", "v", "step", *after("count"), **FLOATS),
    ]
    session = session_of(stored(nodes))
    session.run("set", {"x:0": 0})
    with pytest.raises(Invalid, match="'y'"):
        session.run(["count", reader], {"x:0": np.ones((8, 5))})
    assert session.run("v:0") == 0


def test_nodes_of_one_name_in_two_functions_are_told_apart():
    call = {"Tin": [pg.float32], "Tout": [pg.float32]}
    nodes = [
        node("a", "PartitionedCall", "x", f=named("exp"), **call),
        node("b", "PartitionedCall", "a", f=named("tanh"), **call),
    ]
    session = session_of(stored([X, *nodes], unary("Exp"), unary("Tanh")))
    assert list(session.explain("b:0", {"x:0": VECTOR}).left_out) == ["y", "y#2"]


def test_an_error_in_constants_waits_for_its_branch():
    ints = {"T": pg.int32}
    nodes = [
        node("n", "Placeholder", dtype=pg.int32),
        const("zero", np.int32(0)),
        node("positive", "Greater", "n", "zero", **ints),
        node("fork", "Switch", "zero", "positive", **ints),
        node("wrong", "FloorDiv", "fork:1", "fork:1", **ints),
        node("y", "Merge", "fork", "wrong", N=2, **ints),
    ]
    session = session_of(stored(nodes))
    assert session.run("y:0", {"n:0": 0}) == 0
    with pytest.raises(Invalid, match=r"'wrong'.*by zero"):
        session.run("y:0", {"n:0": 1})


def test_reads_of_a_variable_are_not_merged_across_a_write():
    typed = {"dtype": pg.float32}
    nodes = [
        X,
        node("v", "VarHandleOp", shape=pg.TensorShape([]), **typed),
        node("set", "AssignVariableOp", "v", "x", **typed),
        node("first", "ReadVariableOp", "v", "^set", **typed),
        node("add", "AssignAddVariableOp", "v", "x", "^first", **typed),
        node("second", "ReadVariableOp", "v", "^add", **typed),
    ]
    session = session_of(stored(nodes))
    for x in (1, 5):
        assert session.run(["first:0", "second:0"], {"x:0": x}) == [x, 2 * x]


def test_a_loop_body_is_simplified():
    graph_def = repeating(lambda x: pg.identity(x) * pg.sqrt(4.0) + x * pg.sqrt(4.0))
    ops = stored_ops(graph_def, "z:0", {"x:0": VECTOR, "turns:0": 3})
    assert ops == ["AddV2", "AddV2", "Less", "Mul"]  # One sum, and the test, are the counter's.
