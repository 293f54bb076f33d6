"""Small graphs and models for tests."""

import numpy as np
from google.protobuf import text_format

import pixgraph as pg
from pixgraph._src.core.attrs import to_proto
from pixgraph._src.proto.graph_pb2 import FunctionDef
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SavedModel

v1 = pg.compat.v1
_KINDS = {pg.DType: "type", bool: "bool", int: "int", str: "string", v1.NameAttrList: "func"}
_KINDS |= {list: "list(type)", np.ndarray: "tensor", pg.TensorShape: "shape"}


def graph_def(text):
    return text_format.Parse(text, v1.GraphDef())


def meta_graph(signatures, tags=("serve",)):
    """`signatures` maps a key to a function that builds nodes and returns (inputs, outputs)."""
    meta = MetaGraphDef(meta_info_def={"tags": tags})
    with pg.Graph().as_default() as graph:
        for key, build in signatures.items():
            signature = meta.signature_def[key]
            for infos, tensors in zip((signature.inputs, signature.outputs), build(), strict=True):
                for name, tensor in tensors.items():
                    infos[name].name = tensor.name
    meta.graph_def.CopyFrom(graph.as_graph_def())
    return meta


def image_signature(body, shape=(None, None, None, 3), dtype=pg.uint8):
    def build():
        images = v1.placeholder(dtype, shape)
        return {"images": images}, body(images)

    return build


def save(folder, *meta_graphs):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "saved_model.pb").write_bytes(SavedModel(meta_graphs=meta_graphs).SerializeToString())
    return folder


def node(name, op, *inputs, **attrs):
    """An attr's kind goes by its value's type. A list holds dtypes."""
    stored = {key: to_proto(value, _KINDS[type(value)]) for key, value in attrs.items()}
    return v1.NodeDef(name=name, op=op, input=inputs, attr=stored)


def const(name, value, *controls):
    value = np.asarray(value)
    return node(name, "Const", *controls, value=value, dtype=pg.as_dtype(value.dtype))


def function(name, inputs, nodes, results):
    """`inputs` maps names to dtypes, and `results` lists (tensor, dtype)."""
    definition = FunctionDef(signature={"name": name}, node_def=nodes)
    for argument, dtype in inputs.items():
        definition.signature.input_arg.add(name=argument, type=dtype.as_datatype_enum)
    for index, (tensor, dtype) in enumerate(results):
        definition.signature.output_arg.add(name=f"result_{index}", type=dtype.as_datatype_enum)
        definition.ret[f"result_{index}"] = tensor
    return definition


def stored(nodes, *functions):
    return v1.GraphDef(node=nodes, library={"function": functions}, versions={"producer": 134})


def session_of(graph_def, **options):
    with pg.Graph().as_default():
        v1.import_graph_def(graph_def, name="")
        return v1.Session(**options)


def chain(ops):
    """From x to y through these ops. The binary ones take 0.5 as well."""
    names = ["x", *(f"n{index}" for index in range(len(ops) - 1)), "y"]
    nodes = [node("x", "Placeholder", dtype=pg.float32), const("half", np.float32(0.5))]
    for op, before, name in zip(ops, names, names[1:], strict=False):
        nodes.append(node(name, op, before, *["half"] * (op != "Tanh"), T=pg.float32))
    return stored(nodes)


def counting_frames():
    """y counts up to turns, in a loop of TensorFlow 1's."""
    ints, frame = {"T": pg.int32}, {"T": pg.int32, "frame_name": "loop"}
    return stored(
        [
            node("turns", "Placeholder", dtype=pg.int32),
            const("zero", np.int32(0)),
            node("limit", "Enter", "turns", is_constant=True, **frame),
            node("first", "Enter", "zero", **frame),
            node("count", "Merge", "first", "next", N=2, **ints),
            node("below", "Less", "count", "limit", **ints),
            node("go_on", "LoopCond", "below"),
            node("switch", "Switch", "count", "go_on", **ints),
            node("inside", "Identity", "switch:1", **ints),
            const("one", np.int32(1), "^inside"),
            node("more", "AddV2", "inside", "one", **ints),
            node("next", "NextIteration", "more", **ints),
            node("y", "Exit", "switch", **ints),
        ]
    )


def repeating(turn):
    """z is the float32 x after `turns` times `turn`, in the loop of `counting_frames`."""
    with pg.Graph().as_default() as graph:
        pg.identity(turn(v1.placeholder(pg.float32, name="before")), name="after")
    _, *body = graph.as_graph_def().node
    for source in (x for x in body if not x.input):
        source.input.append("^before")
    floats = {"T": pg.float32}
    carried = [
        node("x", "Placeholder", dtype=pg.float32),
        node("enters", "Enter", "x", frame_name="loop", **floats),
        node("value", "Merge", "enters", "again", N=2, **floats),
        node("fork", "Switch", "value", "go_on", **floats),
        node("before", "Identity", "fork:1", **floats),
        node("again", "NextIteration", "after", **floats),
        node("z", "Exit", "fork", **floats),
    ]
    return stored([*counting_frames().node, *carried, *body])


def _while(start, step, result, held):
    """A While over a count, its limit, and one more value: `start` makes it, `step` changes it."""
    state, types = {"i": pg.int32, "limit": pg.int32, "value": held}, [pg.int32, pg.int32, held]
    below = [node("below", "Less", "i", "limit", T=pg.int32)]
    more = [const("one", np.int32(1)), node("more", "AddV2", "i", "one:output:0", T=pg.int32)]
    after = zip(["more:z:0", "limit", step[1]], types, strict=True)
    nodes = [node("turns", "Placeholder", dtype=pg.int32), const("zero", np.int32(0))]
    parts = {"cond": v1.NameAttrList(name="test"), "body": v1.NameAttrList(name="turn")}
    loop = node("loop", "While", "zero", "turns", "start", T=types, **parts)
    return stored(
        [*nodes, *start, loop, result],
        function("test", state, below, [("below:z:0", pg.bool)]),
        function("turn", state, [*more, step[0]], after),
    )


def counting_while():
    """y is the sum of the numbers below turns."""
    step = node("sum", "AddV2", "value", "i", T=pg.int32), "sum:z:0"
    result = node("y", "Identity", "loop:2", T=pg.int32)
    return _while([const("start", np.int32(0))], step, result, pg.int32)


def filling_while():
    """y is the numbers below turns, by way of a TensorList."""
    ints = {"element_dtype": pg.int32}
    start = node("start", "TensorListReserve", "scalar", "turns", shape_type=pg.int32, **ints)
    step = node("set", "TensorListSetItem", "value", "i", "i", **ints), "set:output_handle:0"
    result = node("y", "TensorListStack", "loop:2", "scalar", **ints)
    return _while([const("scalar", np.int32([])), start], step, result, pg.as_dtype("variant"))
