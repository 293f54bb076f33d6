"""Graphs that nest or call to any depth. In each, y is computed from the int32 x."""

import numpy as np
from builders import const, function, node, stored

import pixgraph as pg

v1 = pg.compat.v1
INTS = {"T": pg.int32}
X = node("x", "Placeholder", dtype=pg.int32)


def call(name, callee, *inputs, results=(pg.int32,)):
    types = {"Tin": [pg.int32] * len(inputs), "Tout": list(results)}
    return node(name, "PartitionedCall", *inputs, f=v1.NameAttrList(name=callee), **types)


def choice(name, condition, x, then, otherwise):
    branches = {"then_branch": then, "else_branch": otherwise}
    attrs = {key: v1.NameAttrList(name=callee) for key, callee in branches.items()}
    return node(
        name, "StatelessIf", condition, x, Tcond=pg.int32, Tin=[pg.int32], Tout=[pg.int32], **attrs
    )


def unary(name, nodes, result):
    return function(name, {"x": pg.int32}, nodes, [(result, pg.int32)])


def _negation(name):
    return unary(name, [node("minus", "Neg", "x", **INTS)], "minus:y:0")


def chain_of_calls(depth):
    """y is -x."""
    links = [unary(f"f{n}", [call("c", f"f{n + 1}", "x")], "c:output:0") for n in range(1, depth)]
    return stored([X, call("y", "f1", "x")], *links, _negation(f"f{depth}"))


def nested_conditions(depth):
    """y is -x."""
    links = [
        unary(f"f{n}", [choice("c", "x", "x", f"f{n + 1}", "same")], "c:output:0")
        for n in range(1, depth)
    ]
    ends = _negation(f"f{depth}"), unary("same", [], "x")
    return stored([X, choice("y", "x", "x", "f1", "same")], *links, *ends)


def doubling_calls(depth):
    """y is x times 2 ** depth."""
    links = [
        unary(
            f"f{n}",
            [
                call("a", f"f{n + 1}", "x"),
                call("b", f"f{n + 1}", "x"),
                node("sum", "AddV2", "a:output:0", "b:output:0", **INTS),
            ],
            "sum:z:0",
        )
        for n in range(depth)
    ]
    return stored([X, call("y", "f0", "x")], *links, unary(f"f{depth}", [], "x"))


def recursive_sum():
    """y is the sum of the numbers up to x. Each of them takes a call and a branch."""
    more = [
        const("one", np.int32(1)),
        node("less", "Sub", "x", "one:output:0", **INTS),
        call("rest", "total", "less:z:0"),
        node("sum", "AddV2", "x", "rest:output:0", **INTS),
    ]
    return stored(
        [X, call("y", "total", "x")],
        unary("total", [choice("c", "x", "x", "more", "same")], "c:output:0"),
        unary("more", more, "sum:z:0"),
        unary("same", [], "x"),
    )


def nested_frames(depth):
    """y is the least multiple of 2 that is no less than x or 0. The innermost loop counts there."""
    nodes, value, limit = [X, const("zero", np.int32(0))], "zero", "x"
    for n in range(depth):
        frame = {"frame_name": f"loop{n}", **INTS}
        nodes += [
            node(f"limit{n}", "Enter", limit, is_constant=True, **frame),
            node(f"first{n}", "Enter", value, **frame),
            node(f"count{n}", "Merge", f"first{n}", f"next{n}", N=2, **INTS),
            node(f"below{n}", "Less", f"count{n}", f"limit{n}", **INTS),
            node(f"go_on{n}", "LoopCond", f"below{n}"),
            node(f"switch{n}", "Switch", f"count{n}", f"go_on{n}", **INTS),
            node(f"inside{n}", "Identity", f"switch{n}:1", **INTS),
            node(f"next{n}", "NextIteration", f"exit{n + 1}", **INTS),
            node(f"exit{n}" if n else "y", "Exit", f"switch{n}", **INTS),
        ]
        value, limit = f"inside{n}", f"limit{n}"
    step = const("two", np.int32(2), f"^{value}")
    return stored([*nodes, step, node(f"exit{depth}", "AddV2", value, "two", **INTS)])
