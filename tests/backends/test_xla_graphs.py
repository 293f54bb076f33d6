"""Whole models, loops and conditions under XLA."""

import signal

import numpy as np
import pytest
from builders import const, counting_frames, counting_while, filling_while, function, node, stored
from on_xla import FLOATS, INTS, Invalid, claimed, one_region, session_of, uniform, v1
from recordings import DATA, assert_matches, model_case

import pixgraph as pg

pytest.importorskip("jax")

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


def count_down(start, times):
    """Count from `start` to 0, several times over. From below 0, that never ends."""

    def turn(done, total):
        _, more = pg.while_loop(lambda x, _: x != 0, lambda x, n: (x - 1, n + 1), (start, total))
        return done + 1, more

    return pg.while_loop(lambda done, _: done < times, turn, (0, 0))[1]


@pytest.fixture(scope="module")
def compiled_count_down():
    compiled = pg.function(count_down, backend="xla")
    assert "StatelessWhile" in one_region(compiled.explain(np.float32(1), np.int32(1)))
    return lambda start, times: compiled(np.float32(start), np.int32(times))


@pytest.mark.parametrize(("start", "times"), [(3, 2), (1_000_000, 3), (2, 100)])
def test_a_loop_goes_on_from_one_round_to_the_next(compiled_count_down, start, times):
    assert compiled_count_down(start, times) == start * times


@pytest.mark.parametrize(("start", "times"), [(-1, 1), (1000, 2**31 - 1)])
def test_a_timeout_stops_a_compiled_loop(compiled_count_down, start, times):
    with pytest.raises(pg.errors.DeadlineExceededError), pg.config.timeout(0.02):
        compiled_count_down(start, times)
    assert compiled_count_down(3, 2) == 6


def test_ctrl_c_stops_a_compiled_loop(compiled_count_down):
    usual = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            compiled_count_down(-1, 1)
    finally:
        signal.signal(signal.SIGALRM, usual)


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
