"""Conditions, loops and their containers. differential/test_graph_mode.py has TensorFlow's own."""

import tracemalloc

import numpy as np
import pytest
from builders import (
    const,
    counting_frames,
    counting_while,
    filling_while,
    function,
    node,
    session_of,
    stored,
)

import pixgraph as pg

v1, ops = pg.compat.v1, pg.raw_ops
INTS = {"T": pg.int32}
Invalid = pg.errors.InvalidArgumentError


def branches(*more):
    """y is x + x if p, and else -x."""
    return session_of(
        stored(
            [
                node("p", "Placeholder", dtype=pg.bool),
                const("x", np.int32(3)),
                node("split", "Switch", "x", "p", **INTS),
                node("no", "Neg", "split:0", **INTS),
                node("yes", "AddV2", "split:1", "split:1", **INTS),
                node("y", "Merge", "no", "yes", N=2, **INTS),
                *more,
            ]
        )
    )


def test_a_merge_tells_which_branch_ran():
    session = branches()
    assert session.run(["y:0", "y:1"], {"p:0": True}) == [6, 1]
    assert session.run(["y:0", "y:1"], {"p:0": False}) == [-3, 0]


def test_a_branch_that_was_not_taken_has_no_value():
    session = branches()
    assert session.run("yes:0", {"p:0": True}) == 6
    assert session.run("yes", {"p:0": False}) is None
    with pytest.raises(Invalid, match=r"'yes'.*branch that was not taken"):
        session.run("yes:0", {"p:0": False})


def test_control_edges_carry_death_but_for_a_trigger():
    session = branches(
        const("false", False, "^yes"),
        node("fail", "Assert", "false", "x", T=[pg.int32]),
        node("trigger", "ControlTrigger", "^fail"),
        const("after", np.int32(7), "^trigger"),
    )
    assert session.run("after:0", {"p:0": False}) == 7
    with pytest.raises(Invalid, match=r"'fail'.*3"):
        session.run("after:0", {"p:0": True})


def test_a_chain_of_control_edges_in_a_branch_takes_linear_memory():
    def peak(count):
        nodes = [node("link0", "NoOp"), const("end", np.int32(7), f"^link{count}")]
        for at in range(count):
            nodes.append(node(f"work{at}", "Neg", "yes", **INTS))
            nodes.append(node(f"link{at + 1}", "NoOp", f"^link{at}", f"^work{at}"))
        session = branches(*nodes)
        tracemalloc.start()
        assert session.run("end:0", {"p:0": True}) == 7
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        with pytest.raises(Invalid, match="branch that was not taken"):
            session.run("end:0", {"p:0": False})
        return most

    assert peak(1200) < 8 * peak(300)  # Between 4 times, and the square of that.


@pytest.mark.parametrize(("index", "y"), [(0, -3), (1, 9), (2, -4), (3, -4), (-1, -4)])
def test_a_case_that_freezing_has_lowered(index, y):
    nodes = [
        node("index", "Placeholder", dtype=pg.int32),
        const("x", np.int32(3)),
        node("fork", "_SwitchN", "x", "index", num_outs=3, **INTS),
        *(node(op, op, f"fork:{at}", **INTS) for at, op in enumerate(["Neg", "Square", "Invert"])),
        node("y", "Merge", "Neg", "Square", "Invert", N=3, **INTS),
    ]
    assert session_of(stored(nodes)).run("y:0", {"index:0": index}) == y


@pytest.mark.parametrize("turns", [0, 1, 1100])
def test_loops(turns):
    feeds = {"turns:0": turns}
    assert session_of(counting_frames()).run("y:0", feeds) == turns
    assert session_of(counting_while()).run("y:0", feeds) == sum(range(turns))
    assert session_of(filling_while()).run("y:0", feeds).tolist() == list(range(turns))


@pytest.mark.parametrize("build", [counting_frames, counting_while])
def test_a_turn_leaves_nothing_behind(build):
    session = session_of(build())
    session.run("y:0", {"turns:0": 1})
    tracemalloc.start()
    session.run("y:0", {"turns:0": 5000})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000  # Half of what a pointer for each turn would take.


def test_a_value_inside_a_loop_cannot_be_fetched():
    with pytest.raises(Invalid, match="'more' is inside a loop"):
        session_of(counting_frames()).run("more:0", {"turns:0": 2})


def test_a_loop_may_take_in_both_sides_of_a_condition():
    loop, frame = counting_frames(), {"frame_name": "loop", "is_constant": True, **INTS}
    own = {x.name: x for x in loop.node}
    own["more"].input[1], own["y"].name = "step", "total"
    session = branches(
        *loop.node,
        node("six", "Enter", "yes", **frame),
        node("minus_three", "Enter", "no", **frame),
        node("nine", "Square", "minus_three", **INTS),
        node("step", "Merge", "six", "nine", N=2, **INTS),
    )
    assert [session.run("total:0", {"p:0": p, "turns:0": 10}) for p in (True, False)] == [12, 18]


def test_a_loop_whose_condition_is_dead_has_no_results():
    loop = counting_frames()
    own = {x.name: x for x in loop.node}
    own["limit"].input[0], own["y"].name = "yes", "total"
    session = branches(*loop.node, node("either", "Merge", "total", "no", N=2, **INTS))
    assert [session.run("either:0", {"p:0": p}) for p in (True, False)] == [6, -3]


def test_what_enters_a_loop_cannot_be_fed():
    with pytest.raises(Invalid, match="'count' must join one Enter"):
        session_of(counting_frames()).run("y:0", {"first:0": 0, "limit:0": 2})


def test_a_loop_updates_the_variable_that_it_is_given():
    graph_def, frame = counting_frames(), {"frame_name": "loop", **INTS}
    graph_def.node.extend(
        [
            node("total", "VariableV2", dtype=pg.int32, shape=pg.TensorShape([])),
            node("reset", "Assign", "total", "zero", **INTS),
            node("entered", "RefEnter", "reset", **frame),
            node("held", "RefMerge", "entered", "again", N=2, **INTS),
            node("fork", "RefSwitch", "held", "go_on", **INTS),
            node("same", "RefIdentity", "fork:1", **INTS),
            node("added", "AssignAdd", "same", "inside", **INTS),
            node("again", "RefNextIteration", "added", **INTS),
            node("left", "RefExit", "fork", **INTS),
        ]
    )
    session = session_of(graph_def)
    assert session.run("left:0", {"turns:0": 5}) == session.run("total:0") == sum(range(5))


def choice(then_op):
    def branch(name, op):
        body = [node("out", op, "x", **INTS)]
        return function(name, {"x": pg.int32}, body, [("out:y:0", pg.int32)])

    names = {f"{side}_branch": v1.NameAttrList(name=side) for side in ("then", "else")}
    test = node("y", "If", "x", "x", Tcond=pg.int32, Tin=[pg.int32], Tout=[pg.int32], **names)
    nodes = [node("x", "Placeholder", dtype=pg.int32), test]
    return session_of(stored(nodes, branch("then", then_op), branch("else", "Invert")))


@pytest.mark.parametrize(("x", "y"), [(4, -4), (0, -1), ([0], [0]), ([], [])])
def test_what_counts_as_true(x, y):
    assert choice("Neg").run("y:0", {"x:0": x}).tolist() == y


def test_an_op_that_a_function_lacks_is_named_before_anything_runs():
    with pytest.raises(pg.errors.NotFoundError, match=r"Homemade \(node 'out'\)"):
        choice("Homemade").run("y:0", {"x:0": 0})


def call(name, callee, *inputs, result=pg.int32):
    attrs = {"Tin": [pg.int32] * len(inputs), "Tout": [result], "f": v1.NameAttrList(name=callee)}
    return node(name, "StatefulPartitionedCall", *inputs, **attrs)


def test_a_function_that_calls_itself_for_ever():
    endless = function("f", {}, [call("again", "f")], [("again:output:0", pg.int32)])
    with pytest.raises(
        pg.errors.ResourceExhaustedError, match=r"^\w+ node 'again': its calls nest"
    ):
        session_of(stored([call("y", "f")], endless)).run("y:0")


class Array:
    """A TensorArray by the ops of one generation."""

    def __init__(self, version, size, **options):
        self.version = version
        made = getattr(ops, f"TensorArray{version}")(size=size, dtype=pg.int32, **options)
        self.handle, self.flow = made if version == "V3" else (made, 0.0)

    def read(self, verb, **arguments):
        op = getattr(ops, f"TensorArray{verb}{self.version}")
        return op(handle=self.handle, flow_in=self.flow, **arguments)

    def write(self, verb, **arguments):
        self.flow = self.read(verb, **arguments)
        return self


GENERATIONS = pytest.mark.parametrize("version", ["", "V2", "V3"])


@GENERATIONS
def test_tensor_arrays(version, session):
    rows = Array(version, 1, dynamic_size=True, clear_after_read=False)
    rows.write("Scatter", indices=[2, 0], value=[[1, 2], [3, 4]])
    rows.write("Write", index=1, value=[5, 6])
    runs = Array(version, 2).write("Split", value=[1, 2, 3], lengths=np.int64([1, 2]))
    results = [
        rows.read("Size"),
        rows.read("Gather", indices=[1, 2], dtype=pg.int32),
        *rows.read("Concat", dtype=pg.int32),
        runs.read("Read", index=1, dtype=pg.int32),
    ]
    expected = [3, [[5, 6], [1, 2]], [3, 4, 5, 6, 1, 2], [2, 2, 2], [2, 3]]
    for _ in range(2):  # Each run starts with new arrays.
        assert [x.tolist() for x in session.run(results)] == expected
    assert session.run(getattr(ops, f"TensorArrayClose{version}")(handle=rows.handle)) is None


def test_the_first_generation_packs_and_unpacks(session):
    packed = Array("", 2).write("Unpack", value=[[1], [2]]).read("Pack", dtype=pg.int32)
    assert session.run(packed).tolist() == [[1], [2]]


@GENERATIONS
def test_an_arrays_gradients_are_summed(version, session):
    array = Array(version, 2).write("Scatter", indices=[0, 1], value=[[1], [2]])
    made = array.read("Grad", source="gradients")
    array.handle = made[0] if version == "V3" else made
    array.write("Write", index=1, value=[10]).write("Write", index=1, value=[20])
    assert session.run(array.read("Gather", indices=[0, 1], dtype=pg.int32)).tolist() == [[0], [30]]


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda a: a.write("Write", index=0, value=2).flow, "written already"),
        (lambda a: a.write("Write", index=2, value=2).flow, "out of range .* size 2"),
        (lambda a: a.read("Gather", indices=[0, 0], dtype=pg.int32), "clear_after_read"),
        (lambda a: a.read("Read", index=1, dtype=pg.int32), "no element to take the shape from"),
    ],
)
def test_misused_arrays(misuse, cause, session):
    with pytest.raises(Invalid, match=cause):
        session.run(misuse(Array("V3", 2).write("Write", index=0, value=1)))


@pytest.mark.parametrize("version", ["", "V2"])
def test_stacks(version):
    typed = {"elem_type": pg.int32}
    session = session_of(
        stored(
            [
                *(const(f"n{n}", np.int32(n)) for n in (1, 2)),
                node("stack", f"Stack{version}", *["n2"] * bool(version), **typed),
                node("a", f"StackPush{version}", "stack", "n1", **INTS),
                node("b", f"StackPush{version}", "stack", "n2", "^a", **INTS),
                node("c", f"StackPop{version}", "stack", "^b", **typed),
                node("d", f"StackPop{version}", "stack", "^c", **typed),
                node("close", f"StackClose{version}", "stack", "^b"),
                node("e", f"StackPop{version}", "stack", "^close", **typed),
            ]
        )
    )
    assert session.run(["c:0", "d:0"]) == [2, 1]
    with pytest.raises(Invalid, match="the stack is empty"):
        session.run("e:0")
