"""Building graphs, importing them and writing them back."""

import numpy as np
import pytest
from builders import graph_def
from recordings import DATA

import pixgraph as pg
from pixgraph._src.proto.meta_graph_pb2 import SavedModel

v1 = pg.compat.v1
pytestmark = pytest.mark.usefixtures("session")

FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
X = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }'
NEGATE = f'node {{ name: "y" op: "Neg" input: "x" {FLOAT} }} {X}'


def names():
    return [node.name for node in v1.get_default_graph().get_operations()]


def test_nodes_get_distinct_names():
    for name in ("a", "a_1", "a/", "A"):
        v1.placeholder(pg.float32, name=name)
    assert names() == ["a", "a_1", "a_2", "A_3"]
    with pytest.raises(ValueError, match="not a valid node name"):
        pg.constant(1, name="a:0")


def test_a_node_describes_itself():
    x = v1.placeholder(pg.uint8, [1, 4, 4, 3], name="x")
    node = pg.raw_ops.resize_bilinear(x, [2, 2], align_corners=True, name="small").op
    assert (node.type, list(node.node_def.input)) == ("ResizeBilinear", ["x", "small/size"])
    assert (node.get_attr("T"), node.get_attr("half_pixel_centers")) == (pg.uint8, False)
    assert x.consumers() == [node]
    assert x.graph.get_tensor_by_name("small:0") is node.outputs[0]


def test_shapes_are_followed_through_the_ops_that_compute_them():
    images = v1.placeholder(pg.float32, [None, 20, 30, 3])
    batch, height, width, _ = pg.unstack(pg.shape(images))
    half = pg.cast(pg.cast(pg.stack([height, width]), pg.float32) / 2, pg.int32)
    assert pg.raw_ops.resize_bilinear(images, half).shape == [None, 10, 15, 3]
    assert pg.reshape(images, [batch, height * width, 3]).shape == [None, 600, 3]
    assert pg.zeros(pg.concat([pg.shape(images)[:2], [5]], 0)).shape == [None, 20, 5]


def test_a_default_says_nothing_of_what_is_fed():
    size = v1.placeholder_with_default([2], [1])
    assert pg.zeros(size).shape == [None]
    assert (pg.zeros(size).eval().size, pg.zeros(size).eval({size: [5]}).size) == (2, 5)


def test_import_with_a_prefix_a_map_and_returned_elements():
    y, node = v1.import_graph_def(graph_def(NEGATE), {"x:0": np.float32([2])}, ["y:0", "y"])
    assert (y.name, y.op, y.eval().tolist()) == ("import/y:0", node, [-2])
    v1.import_graph_def(graph_def(NEGATE))
    v1.import_graph_def(graph_def(NEGATE), name="")
    v1.import_graph_def(graph_def(NEGATE), name="")
    assert names()[3:] == ["import_1/x", "import_1/y", "x", "y", "x_1", "y_1"]


@pytest.mark.parametrize("key", ["z:0", "x:3"])
def test_a_map_of_a_tensor_that_is_not_there_is_refused(key):
    with pytest.raises(ValueError, match=f"'{key[0]}'"):
        v1.import_graph_def(graph_def(NEGATE), {key: 1.0})


def test_recorded_shapes_are_used():
    recorded = 'attr { key: "_output_shapes" value { list { shape { dim { size: 5 } } } } }'
    (y,) = v1.import_graph_def(graph_def(NEGATE.replace(FLOAT, FLOAT + recorded)), None, ["y:0"])
    assert y.shape == [5]


def test_the_graph_does_not_follow_later_changes_to_a_graph_def(session):
    original = graph_def(NEGATE)
    v1.import_graph_def(original, name="")
    original.node[0].device = "/gpu:0"
    assert session.graph.get_operation_by_name("y").device == ""


@pytest.mark.parametrize(("producer", "expected"), [(21, None), (22, [])])
def test_an_empty_placeholder_shape_was_once_unknown(producer, expected):
    text = X.replace("attr {", 'attr { key: "shape" value { shape {} } } attr {')
    (x,) = v1.import_graph_def(
        graph_def(f"{text} versions {{ producer: {producer} }}"), None, ["x:0"]
    )
    assert x.shape == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NEGATE.replace('input: "x"', 'input: "z"'), "'y' reads 'z', which is not in the graph"),
        (NEGATE.replace('input: "x"', 'input: "y"'), "cycle"),
        (NEGATE.replace('input: "x"', 'input: "x:1"'), "'x' has no output 1"),
        (NEGATE.replace('input: "x"', ""), "Neg node 'y': expected 1 inputs, got 0"),
        (NEGATE.replace(FLOAT, ""), "attr T is missing"),
        (NEGATE.replace(FLOAT, 'attr { key: "T" value { i: 1 } }'), "T must be of type type"),
        (NEGATE.replace(FLOAT, FLOAT.replace("FLOAT", "INT32")), "must be int32, got float32"),
        (NEGATE + X, "two nodes named 'x'"),
    ],
)
def test_a_broken_graph_adds_nothing(text, cause):
    with pytest.raises(ValueError, match=cause):
        v1.import_graph_def(graph_def(text), name="")
    v1.import_graph_def(graph_def(NEGATE), name="")
    assert names() == ["x", "y"]


def test_unknown_ops_matter_only_where_they_are_needed(session):
    text = f"""{NEGATE}
        node {{ name: "a" op: "Mystery" input: "y" }}
        node {{ name: "b" op: "Enigma" input: "a:1" }}
        node {{ name: "c" op: "Neg" input: "b:2" {FLOAT} }}"""
    v1.import_graph_def(graph_def(text), name="")
    assert session.run("y:0", {"x:0": 1}) == -1
    assert session.run("c:0", {"b:2": 3}) == -3
    with pytest.raises(pg.errors.NotFoundError, match=r"Enigma \(node 'b'\), Mystery \(node 'a'\)"):
        session.run("c:0", {"x:0": 1})


def stored_graphs():
    yield v1.GraphDef.FromString((DATA / "models/tf1_cond_while/frozen.pb").read_bytes())
    for name in ("ragged_signature", "sparse_signature", "tf2_object_graph", "vocabulary_main_op"):
        path = DATA / "models" / name / "model/saved_model.pb"
        yield SavedModel.FromString(path.read_bytes()).meta_graphs[0].graph_def


@pytest.mark.parametrize("original", list(stored_graphs()))
def test_a_graph_keeps_all_that_was_loaded(original, session):
    unknown_field = b"\xf8\x07\x01"
    original.MergeFromString(unknown_field)
    original.node[0].MergeFromString(unknown_field)
    v1.import_graph_def(original, name="")
    written = session.graph.as_graph_def()
    nodes = {node.name: node for node in written.node}
    for node in original.node:
        for name in set(nodes[node.name].attr) - set(node.attr):  # Defaults that were left out.
            del nodes[node.name].attr[name]
        assert nodes.pop(node.name) == node
    assert not nodes
    del written.node[:], original.node[:]
    assert written == original


def test_a_built_graph_survives_its_graph_def(session):
    x = v1.placeholder(pg.string, [None], name="x")
    pg.squeeze(pg.stack([x + "!"], 1), [1], name="y")
    with pg.Graph().as_default(), v1.Session() as second:
        v1.import_graph_def(session.graph_def, name="")
        assert second.run("y:0", {"x:0": ["a"]}).tolist() == [b"a!"]


def test_a_deep_graph_needs_no_recursion(session):
    y = x = v1.placeholder(pg.float32, name="x")
    for _ in range(3001):
        y = -y
    backwards = session.graph_def
    backwards.node.reverse()
    (imported,) = v1.import_graph_def(backwards, {"x": x}, [y.name])
    assert imported.eval({x: 2}) == -2
