"""The limits on the depth of nesting and of calls, at them and one past them."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from builders import const, node, session_of, stored
from deep_graphs import (
    INTS,
    X,
    call,
    chain_of_calls,
    doubling_calls,
    nested_conditions,
    nested_frames,
    recursive_sum,
    unary,
)

import pixgraph as pg
from pixgraph._src.compiler.prune import needed_nodes
from pixgraph._src.converting import parts
from pixgraph._src.core import deadlines

TOO_MUCH = pg.errors.ResourceExhaustedError
BACKENDS = pytest.mark.parametrize("backend", ["auto", "reference"])


def y_of(graph_def, x, backend=None):
    return session_of(graph_def, backend=backend).run("y:0", {"x:0": x})


def loaded(graph_def, folder):
    (folder / "graph.pb").write_bytes(graph_def.SerializeToString())
    return pg.load(folder / "graph.pb", inputs="x", outputs="y").signatures["serving_default"]


@BACKENDS
@pytest.mark.parametrize(
    ("make", "limit", "y"),
    [
        (chain_of_calls, "call_depth", -3),
        (nested_conditions, "nesting_depth", -3),
        (nested_frames, "nesting_depth", 4),
    ],
)
def test_at_a_limit_and_past_it(make, limit, y, backend):
    pg.config.set_limits(**{limit: 30})
    assert y_of(make(30), 3, backend) == y
    with pytest.raises(TOO_MUCH, match=rf"node '\w+': .* 31 deep, and the limit is 30.*{limit}="):
        y_of(make(31), 3, backend)


def test_loops_deeper_than_pythons_stack():
    assert y_of(nested_frames(sys.getrecursionlimit() // 3 + 20), 3) == 4


def test_calls_deeper_than_pythons_stack_can_be_traced(tmp_path):
    signature = loaded(chain_of_calls(sys.getrecursionlimit() // 2), tmp_path)
    assert pg.function(lambda x: signature(x)["y"])(pg.constant(3)).numpy() == -3


def test_recursion_runs_to_the_default_depth_on_any_thread():
    session = session_of(recursive_sum())
    most = pg.config.get_limits().call_depth // 2 - 1
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(session.run, "y:0", {"x:0": most}).result() == sum(range(most + 1))
    with pytest.raises(TOO_MUCH, match="call_depth="):
        session.run("y:0", {"x:0": most + 1})


def test_recursion_with_the_limit_raised():
    before = threading.active_count(), sys.getrecursionlimit()
    pg.config.set_limits(call_depth=2602)
    assert y_of(recursive_sum(), 1300) == sum(range(1301))
    assert (threading.active_count(), sys.getrecursionlimit()) == before


@pytest.mark.parametrize("names", ["f", "fg", "fgh"])
def test_functions_that_call_each_other_for_ever(names, tmp_path):
    """Each calls all, so that copying them in along every path would never end either."""
    nodes = [call(name, name, "x") for name in names]
    nodes.append(node("sum", "AddN", *(f"{x}:output:0" for x in names), N=len(names), **INTS))
    functions = [unary(name, nodes, "sum:sum:0") for name in names]
    signature = loaded(stored([X, call("y", "f", "x")], *functions), tmp_path)
    pg.config.set_limits(call_depth=50)
    for run in (signature, pg.function(signature.__call__)):
        with pytest.raises(TOO_MUCH, match=r"node '.*f': its calls nest 51 deep"):
            run(pg.constant(3))


@BACKENDS
def test_calls_that_double_at_each_level(backend):
    assert y_of(doubling_calls(6), 3, backend) == 3 * 2**6
    with pytest.raises(TOO_MUCH, match=r"'y': its function would make 2\*\*60 calls"):
        y_of(doubling_calls(60), 3, backend)
    with deadlines.timeout(0.05), pytest.raises(pg.errors.DeadlineExceededError):
        y_of(doubling_calls(35), 3, backend)


def test_a_trace_does_not_copy_a_doubling_tree(tmp_path):
    signature = loaded(doubling_calls(60), tmp_path)
    traced = pg.function(signature.__call__).get_concrete_function(pg.TensorSpec([], pg.int32))
    assert len(traced.graph.get_operations()) < 10


def test_a_long_chain_of_switches():
    nodes, last = [X, const("zero", np.int32(0))], "x"
    for n in range(100):
        test = node(f"test{n}", "Greater", last, "zero", **INTS)
        nodes += [test, node(f"switch{n}", "Switch", last, test.name, **INTS)]
        last = f"switch{n}:1"
    session = session_of(stored([*nodes, node("y", "Merge", last, "switch0", N=2, **INTS)]))
    assert [session.run("y:0", {"x:0": x}) for x in (5, -5)] == [5, -5]


def test_a_dataset_made_of_a_thousand_others():
    ops, element = pg.raw_ops, {"output_types": [pg.int32], "output_shapes": [None]}
    dataset = ops.TensorDataset(components=[np.int32(1)], output_shapes=[[]])
    for _ in range(sys.getrecursionlimit()):
        dataset = ops.BatchDataset(input_dataset=dataset, batch_size=1, **element)
    with pytest.raises(TOO_MUCH, match="DatasetToSingleElement: its input nests too deeply"):
        ops.DatasetToSingleElement(dataset=dataset, **element)


def test_a_graph_may_have_many_likely_outputs(tmp_path, monkeypatch):
    """They are sorted out in one walk over the graph, and not in one each."""
    walks = []
    monkeypatch.setattr(parts, "needed_nodes", lambda *x: walks.append(x) or needed_nodes(*x))
    ends = [node(f"y{n}", "Neg", "x", **INTS) for n in range(50)]
    other = [node("labels", "Placeholder", dtype=pg.int32), node("z", "Neg", "labels", **INTS)]
    (tmp_path / "graph.pb").write_bytes(stored([X, *ends, *other]).SerializeToString())
    assert parts._likely_outputs(pg.load(tmp_path)) == [f"{x.name}:0" for x in ends]
    assert len(walks) == 1


def nested_attrs(levels):
    """Two messages, and then three for each level."""
    attr = 'attr { key: "_note" value { ' + 'func { attr { key: "{" value { ' * levels
    closing = "} " * (2 + 3 * levels)
    return f'node {{ name: "y" op: "NoOp" {attr} {closing} }} # {{{{'


def test_the_nesting_of_text(tmp_path):
    (path := tmp_path / "graph.pbtxt").write_text(nested_attrs(5))
    pg.config.set_limits(nesting_depth=18)
    assert pg.load(path).graph.get_operation_by_name("y")
    pg.config.set_limits(nesting_depth=17)
    with pytest.raises(TOO_MUCH, match=r"graph\.pbtxt nest 18 deep"):
        pg.load(path)


@pytest.mark.parametrize("levels", [40, 5000])
def test_text_that_nests_deeper_than_protobuf_reads(levels, tmp_path):
    (path := tmp_path / "graph.pbtxt").write_text(nested_attrs(levels))
    with pytest.raises(pg.errors.OpError, match=rf"graph\.pbtxt.* nest .*{3 + 3 * levels:,}"):
        pg.load(path)


def test_a_message_that_nests_deeper_than_protobuf_reads():
    graph_def = stored([node("y", "NoOp")])
    value = graph_def.node[0].attr["_note"]
    for _ in range(40):
        value = value.func.attr["more"]
    with pytest.raises(ValueError, match=r"GraphDef .* nests too deeply"):
        session_of(graph_def)
