"""GraphDefs that contradict themselves, through each way in. The error names a node and a cause."""

import re
from pathlib import Path

import numpy as np
import pytest
from builders import const, counting_frames, function, node, session_of, stored
from commands import photo
from deep_graphs import INTS, X, call, choice, unary
from google.protobuf import text_format
from typer.testing import CliRunner

import pixgraph as pg
from pixgraph._src.cli.main import app

v1 = pg.compat.v1
REFUSALS = (pg.errors.OpError, ValueError)
TERABYTE = "tensor_shape { dim { size: 1000000 } dim { size: 250000 } }"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text, *inputs, name="y", op="Identity"):
    """A node with attrs that no builder would give it."""
    return text_format.Parse(text, node(name, op, *inputs))


def attr(key, value):
    return f'attr {{ key: "{key}" value {{ {value} }} }} '


def constant(fields, dtype="DT_INT32"):
    """y is x plus a constant with these fields."""
    text = attr("dtype", "type: DT_INT32") + attr("value", f"tensor {{ dtype: {dtype} {fields} }}")
    return stored([X, written(text, name="c", op="Const"), node("y", "AddV2", "x", "c", **INTS)])


def graph(*nodes):
    return stored([X, *nodes])


def calling(*functions):
    return stored([X, call("y", "f", "x")], *functions)


def loop(*changed):
    """The loop of `counting_frames`, which counts up to x, with some nodes replaced or added."""
    nodes = {x.name: x for x in [X, *counting_frames().node]}
    nodes |= {x.name: x for x in [node("turns", "Identity", "x", **INTS), *changed]}
    return stored(nodes.values())


def returning(tensor, **fields):
    definition = unary("f", [node("minus", "Neg", "x", **INTS)], tensor)
    definition.MergeFrom(type(definition)(**fields))
    return calling(definition)


def shuffling_template():
    """It calls itself with its attrs rotated and with two swapped, so in every order."""
    names = [f"a{n}" for n in range(12)]
    definition = unary("f", [node(x, "f", "x") for x in ("p", "q")], "p:result_0:0")
    definition.signature.attr.extend(type(definition.signature).AttrDef(name=x) for x in names)
    definition.node_def[0].input.append("^q")
    orders = [*names[1:], names[0]], [names[1], names[0], *names[2:]]
    for inner, order in zip(definition.node_def, orders, strict=True):
        for name, source in zip(names, order, strict=True):
            inner.attr[name].placeholder = source
    return stored([X, node("y", "f", "x", **{x: n for n, x in enumerate(names)})], definition)


SAME = unary("same", [], "x")
WHILE = {"T": [pg.int32], "body": v1.NameAttrList(name="same"), "cond": v1.NameAttrList(name="f")}
INT = attr("T", "type: DT_INT32")
BAD = {
    # Edges.
    "reads itself": (graph(node("y", "Neg", "y", **INTS)), "cycle.*'y'"),
    "data cycle": (graph(node("y", "Neg", "z", **INTS), node("z", "Neg", "y", **INTS)), "cycle"),
    "control cycle": (graph(node("y", "Neg", "x", "^z", **INTS), node("z", "NoOp", "^y")), "cycle"),
    "absent input": (graph(node("y", "Neg", "z", **INTS)), "'y' reads 'z', which is not"),
    "absent control": (graph(node("y", "Neg", "x", "^z", **INTS)), "'y' reads 'z', which is not"),
    "empty input": (graph(node("y", "Neg", "", **INTS)), "'y' reads '', which is not"),
    "output 7 of 1": (graph(node("y", "Neg", "x:7", **INTS)), "'x' has no output 7. Node 'y'"),
    "output -1": (graph(node("y", "Neg", "x:-1", **INTS)), "'x' has no output '-1'. Node 'y'"),
    "too few inputs": (graph(node("y", "AddV2", "x", **INTS)), "'y': expected 2 inputs, got 1"),
    "other dtype": (graph(node("y", "Neg", "x", T=pg.float32)), "'y': input 'x:0' must be float"),
    "two of a name": (graph(*[node("y", "Neg", "x", **INTS)] * 2), "two nodes named 'y'"),
    # Attrs.
    "no attr": (graph(node("y", "Neg", "x")), "'y': attr T is missing"),
    "attr's type": (graph(node("y", "Neg", "x", T="int")), "'y': attr T must be of type type"),
    "empty attr": (graph(written(attr("T", ""), "x")), "'y': attr T .* got no value"),
    "dtype 77": (graph(written(attr("T", "type: 77"), "x")), "'y': attr T must be of type type"),
    "DT_INVALID": (graph(written(attr("T", "type: DT_INVALID"), "x")), "'y': input 'x:0' must"),
    "2**31 inputs": (graph(node("y", "AddN", "x", N=2**31, **INTS)), "'y': expected 2147483648"),
    "2**31 outputs": (graph(node("y", "Unpack", "x", num=2**31, **INTS)), "'y': .*2,147,483,648"),
    "outputs of an unknown op": (
        graph(node("u", "Odd"), node("y", "Neg", f"u:{2**31}", **INTS)),
        "'u' has no output 2147483648",
    ),
    "size -5": (
        graph(written(INT + attr("_output_shapes", "list { shape { dim { size: -5 } } }"), "x")),
        "'y': _output_shapes: A dimension cannot be -5",
    ),
    "rank 300": (
        graph(
            written(INT + attr("shape", f"shape {{ {'dim {} ' * 300} }}"), "x", op="EnsureShape")
        ),
        "'y': A shape has at most 254 axes",
    ),
    # Constants.
    "short content": (constant('tensor_content: "ab"'), "'c': .* needs 4 bytes, got 2"),
    "no dtype": (constant("", "DT_INVALID"), "'c': DT_INVALID is not a dtype"),
    "later dtype": (constant("", "77"), "'c': 77 is not a dtype"),
    "two dtypes": (constant("", "DT_FLOAT"), "'c': value is float32, but dtype is int32"),
    "open shape": (constant("tensor_shape { dim { size: -1 } }"), "'c': .* fully known"),
    "rank 100": (constant(f"tensor_shape {{ {'dim {} ' * 100} }}"), "'c': .* at most 64 axes"),
    "2**124 values": (
        constant(f"tensor_shape {{ {f'dim {{ size: {2**62} }} ' * 2} }}"),
        "'c': no tensor can have the shape",
    ),
    "terabyte of zeros": (constant(TERABYTE), "'c': .*1,000,000,000,000 bytes"),
    "terabyte of one value": (constant(f"{TERABYTE} int_val: 1"), "'c': .*1,000,000,000,000 b"),
    "terabyte of two": (constant(f"{TERABYTE} int_val: [1, 2]"), "'c': .*1,000,000,000,000 b"),
    "terabyte of content": (constant(f'{TERABYTE} tensor_content: "a"'), "'c': .* bytes, got 1"),
    # Functions.
    "absent function": (calling(), "'y': .*no function named 'f'"),
    "two functions": (calling(unary("f", [], "x"), unary("f", [], "z")), "'f'.*two different"),
    "absent result": (returning("z:y:0"), "'f' is not valid.*no node named 'z'"),
    "absent port": (returning("minus:z:0"), "'f' is not valid.*'minus' has no output 'z'"),
    "absent effect": (returning("x", control_ret={"a": "z:0"}), "'f' is not valid.*named 'z'"),
    "cycle in a function": (
        calling(unary("f", [node("z", "Neg", "z:y:0", **INTS)], "z:y:0")),
        "'f' is not valid.*cycle",
    ),
    "too few arguments": (
        calling(function("f", {}, [const("c", np.int32(1))], [("c:output:0", pg.int32)])),
        "'y': its function 'f' takes 0 values, and not 1",
    ),
    "too few results": (
        calling(function("f", {"x": pg.int32}, [], [])),
        "'y': its function 'f' returns 0 values, and not 1",
    ),
    "result's dtype": (
        calling(unary("f", [const("c", np.float32(1))], "c:output:0")),
        "'y': its function 'f' returns float32 as value 0, and not int32",
    ),
    "two conditions": (
        stored(
            [X, node("y", "While", "x", **WHILE)],
            function("f", {"x": pg.int32}, [], [("x", pg.int32)] * 2),
            SAME,
        ),
        "'y': its function 'f' returns 2 values, and not 1",
    ),
    "absent branch": (
        stored([X, choice("y", "x", "x", "same", "f")], SAME),
        "'y': .*no function named 'f'",
    ),
    # TensorFlow 1's loops.
    "Exit alone": (
        loop(node("y", "Exit", "x", "^z", **INTS), node("z", "Exit", "switch", **INTS)),
        "'y' is in no loop",
    ),
    "no LoopCond": (loop(node("go_on", "Identity", "below", T=pg.bool)), "has no LoopCond"),
    "second LoopCond": (
        loop(node("again", "LoopCond", "below"), node("y", "Exit", "switch", "^again", **INTS)),
        "'again' is a second LoopCond",
    ),
    "no Enter": (loop(node("count", "Merge", "next", "next", "^first", N=2, **INTS)), "one Enter"),
    "starts inside": (
        loop(
            node("late", "Neg", "first", **INTS),
            node("count", "Merge", "late", "next", N=2, **INTS),
        ),
        "'count' must join one Enter",
    ),
    "Merge's count": (
        loop(node("count", "Merge", "first", "next", N=3, **INTS)),
        "'count': expected 3 inputs, got 2",
    ),
    "Merge's dtype": (
        loop(node("next", "NextIteration", "below", T=pg.bool)),
        "'count': input 'next:0' must be int32",
    ),
    "reads the next turn": (loop(node("y", "Exit", "next", **INTS)), "'y' reads the NextIteration"),
    "leaves the body": (loop(node("y", "Exit", "more", **INTS)), "'y' takes a value from .* body"),
    "turns from the end": (
        loop(node("next", "NextIteration", "switch", **INTS)),
        "'count' takes 'next', which is not in its loop's body",
    ),
    "two frames": (
        loop(node("limit", "Enter", "turns", frame_name="other", **INTS)),
        "'below' has inputs from different loops",
    ),
}


def command(*words, exits):
    result = CliRunner().invoke(app, list(words), catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result.output


def saved(graph_def):
    Path("graph.pb").write_bytes(graph_def.SerializeToString())
    return "graph.pb"


@pytest.mark.parametrize("name", BAD)
def test_a_session_and_a_loaded_model_refuse(name):
    graph_def, cause = BAD[name]
    with pytest.raises(REFUSALS, match=cause):
        session_of(graph_def, backend="reference").run("y:0", {"x:0": 3})
    with pytest.raises(pg.errors.OpError, match=cause):
        pg.load(saved(graph_def), inputs="x", outputs="y").signatures["serving_default"](3)


@pytest.mark.parametrize("name", ["too few results", "terabyte of two", "no Enter"])
def test_the_commands_refuse_in_one_line(name):
    graph_def, cause = BAD[name]
    for to in (["frozen"], ["onnx", "--shape", "1"]):
        words = saved(graph_def), "new", "--to", *to, "--output", "y"
        assert re.fullmatch(f"pixgraph: .*{cause}.*\n", command("convert", *words, exits=2))
    assert not Path("new").exists()


def test_run_names_the_file_that_is_no_graph():
    said = command("run", saved(BAD["data cycle"][0]), photo("a.png"), "--out", "out", exits=2)
    assert said.startswith("pixgraph: graph.pb does not hold a valid graph. The graph has a cycle")


@pytest.mark.parametrize("values", ["", "int_val: 1", "int_val: [1, 2]"])
def test_a_constant_of_a_terabyte_can_be_shown(values):
    shown = command("show", saved(constant(f"{TERABYTE} {values}")), exits=0)
    assert "will not run. Const node 'c': a tensor of shape [1000000, 250000]" in shown


def test_show_says_that_a_damaged_loop_will_not_run():
    shown = command("show", saved(BAD["two frames"][0]), exits=0)
    assert "will not run. Less node 'below' has inputs from different loops" in shown


@pytest.mark.parametrize(
    ("edited", "cause"),
    [
        (node("y", "Resampler", "x", "x", T="float"), "attr T must be of type type"),
        (node("y", "Resampler", "x", T=pg.float32), "expected 2 inputs"),
        (node("y", "Assign", "c", **INTS), "expected 2 inputs"),
    ],
)
def test_convert_checks_the_nodes_that_it_edits(edited, cause):
    path = saved(graph(const("c", np.int32(1)), edited))
    assert f"node 'y': {cause}" in command("convert", path, "new", "--to", "saved_model", exits=2)


def test_a_variable_that_is_passed_to_a_recursive_function_is_not_frozen(monkeypatch):
    monkeypatch.setattr("pixgraph._src.models.freezing._MOST_COPIES", 300)
    resource = pg.as_dtype("resource")
    passing = {"f": v1.NameAttrList(name="f"), "Tin": [resource], "Tout": []}
    again = node("y", "StatefulPartitionedCall", "v", **passing)
    handle = node("v", "VarHandleOp", dtype=pg.int32, shape=pg.TensorShape([]))
    start = node("start", "AssignVariableOp", "v", "x", dtype=pg.int32)
    graph_def = graph(handle, start, again)
    graph_def.library.function.append(function("f", {"v": resource}, [again], []))
    session = session_of(graph_def)
    session.run("start", {"x:0": 1})
    with pytest.raises(
        ValueError, match=r"'v' cannot become a constant: it is passed to 'f', which calls"
    ):
        v1.graph_util.convert_variables_to_constants(session, graph_def, ["y"])


def test_a_constant_that_is_too_large_runs_once_the_limit_is_raised():
    graph_def = constant("tensor_shape { dim { size: 5000 } } int_val: [1, 2]")
    pg.config.set_limits(tensor_bytes=19_999)
    session = session_of(graph_def)
    with pytest.raises(pg.errors.ResourceExhaustedError, match=r"'c': .*20,000 bytes"):
        session.run("y:0", {"x:0": 0})
    pg.config.set_limits(tensor_bytes=20_000)
    assert session.run("y:0", {"x:0": 0}).tolist() == [1] + [2] * 4999


def test_long_lists_of_outputs_share_one_allowance(monkeypatch):
    monkeypatch.setattr("pixgraph._src.core.adoption._MOST_OUTPUTS", 1000)
    parts = [node(f"u{n}", "Unpack", "x", num=400, **INTS) for n in range(3)]
    session_of(graph(*parts[:2]))
    with pytest.raises(ValueError, match="'u2': it takes 1,200 outputs"):
        session_of(graph(*parts))


def test_a_template_with_endless_forms(monkeypatch):
    monkeypatch.setattr("pixgraph._src.models.functions._MOST_FORMS", 20)
    with pytest.raises(pg.errors.DataLossError, match=r"'f' .*more than 20 sets of attrs"):
        session_of(shuffling_template()).run("y:0", {"x:0": 3})


@pytest.mark.parametrize("ending", ["pb", "pbtxt"])
def test_a_graph_that_is_cut_anywhere(ending):
    whole, path = graph(node("y", "Neg", "x", **INTS)), Path(f"graph.{ending}")
    data = whole.SerializeToString() if ending == "pb" else str(whole).encode()
    for length in range(0, data.rindex(b"T"), 1 if ending == "pb" else 7):
        path.write_bytes(data[:length])
        with pytest.raises(REFUSALS, match=r"graph\.pb|no node named 'y'"):
            pg.load(path, outputs="y")


@pytest.mark.parametrize(("stream", "said"), [("stdout", "output is closed"), ("stderr", "")])
def test_show_with_a_stream_closed(stream, said, monkeypatch, capsys):
    path = saved(loop()) if stream == "stdout" else "absent.pb"
    with monkeypatch.context() as patch:
        patch.setattr(f"sys.{stream}", None)
        assert app(["show", path], standalone_mode=False) == 2
    out, error = capsys.readouterr()
    assert not out
    assert said in error


@pytest.mark.parametrize("flags", [(), ("--dot",), ("--json",)])
def test_names_are_printed_as_text(flags):
    name = "[red]a[/b]\x1b[2J"
    shown = command("show", saved(graph(node(name, name, "x"))), *flags, exits=0)
    refused = command("show", saved(graph(node("y", "Neg", name, **INTS))), *flags, exits=2)
    for printed in (shown, refused):
        assert "[red]a[/b]" in printed
        assert "\x1b" not in printed
