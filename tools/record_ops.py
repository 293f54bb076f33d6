"""Record TensorFlow's results for single ops, into tests/data/ops. Needs TensorFlow 2.

    python tools/record_ops.py FAMILY...

`tools/op_cases/FAMILY.py` has a `cases()` that yields `Case`s. They replace the cases of the same
ids, and an op's other cases stay.
"""

import base64
import importlib
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import tensorflow as tf
from op_cases import Case
from tensorflow.python.framework import op_def_library, op_def_registry

FOLDER = Path(__file__).resolve().parent.parent / "tests/data/ops"
v1 = tf.compat.v1


def run(case: Case) -> list[np.ndarray]:
    """Run in a graph of version 0, the only kind in which retired ops are still allowed."""
    op_def = op_def_registry.get(case.op)
    with tf.Graph().as_default() as graph:
        tensors = tf.nest.map_structure(tf.constant, case.inputs)
    inferred = {x for a in op_def.input_arg for x in (a.type_attr, a.type_list_attr, a.number_attr)}
    defaults = {a.name: None for a in op_def.attr if a.HasField("default_value")}
    defaults = dict.fromkeys(defaults.keys() - inferred)
    attr_values, inputs = node_parts(op_def, graph, defaults | tensors | case.attrs)
    graph_def = graph.as_graph_def()
    graph_def.versions.producer = 0
    graph_def.node.add(name="op", op=case.op, input=[x.name for x in inputs], attr=attr_values)
    with tf.Graph().as_default(), v1.Session() as session:
        (node,) = v1.import_graph_def(graph_def, return_elements=["op"], name="")
        results = zip(node.outputs, session.run(node.outputs), strict=True)
    # A session gives quantized tensors as bare integers.
    return [x.view(t.dtype.as_numpy_dtype) if t.dtype.is_quantized else x for t, x in results]


def node_parts(op_def, graph, arguments):
    """Let TensorFlow work out a node's inputs and attrs, and stop it from making the node."""

    class Found(Exception):
        pass

    def intercept(op_type, inputs, *_, attrs, **__):
        raise Found(attrs, inputs)

    op_def_library._CheckOpDeprecation = lambda *_: None
    graph._create_op_internal = intercept
    try:
        with graph.as_default():
            op_def_library._apply_op_helper(op_def.name, "op", **arguments)
    except Found as found:
        return found.args


def pack(value, arrays):
    if isinstance(value, list):
        return [pack(item, arrays) for item in value]
    array = np.asarray(value, {bytes: object, int: np.int32, float: np.float32}.get(type(value)))
    if array.dtype.hasobject:
        texts = [base64.b64encode(item).decode() for item in array.flat]
        return {"dtype": "string", "shape": list(array.shape), "base64": texts}
    key = f"t{len(arrays)}"
    arrays[key] = array.view(np.uint16) if array.dtype.name == "bfloat16" else array
    return {"dtype": array.dtype.name, "key": key}


def repacked(entry, old, new):
    """Move a stored case's arrays from one file's keys to another's."""
    if isinstance(entry, list):
        return [repacked(item, old, new) for item in entry]
    if not isinstance(entry, dict):
        return entry
    if entry.keys() != {"dtype", "key"}:
        return {name: repacked(item, old, new) for name, item in entry.items()}
    key = f"t{len(new)}"
    new[key] = old[entry["key"]]
    return entry | {"key": key}


def record(case: Case, arrays: dict) -> dict:
    entry = {
        "id": case.id,
        "recorded_with": f"tensorflow {tf.__version__}",
        "inputs": {name: pack(value, arrays) for name, value in case.inputs.items()},
        "attrs": case.attrs,
    }
    try:
        outputs = run(case)
    except (ValueError, TypeError, tf.errors.OpError):
        if not case.refused:
            raise
        return entry | {"error": True}
    assert not case.refused, f"TensorFlow accepts {case.op}/{case.id}"
    return entry | {"outputs": pack(outputs, arrays), "rtol": case.rtol, "atol": case.atol}


def write(op: str, cases: list[Case]) -> None:
    path, arrays, entries = FOLDER / f"{op}.json", {}, []
    if path.exists():
        ids = {case.id for case in cases}
        kept = [entry for entry in json.loads(path.read_text()) if entry["id"] not in ids]
        with np.load(path.with_suffix(".npz")) as old:
            entries = repacked(kept, old, arrays)
    entries += [record(case, arrays) for case in cases]
    lines = [json.dumps(x, default=lambda dtype: {"type": dtype.name}) for x in entries]
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n")
    np.savez_compressed(path.with_suffix(".npz"), **arrays)


def main() -> None:
    by_op = defaultdict(list)
    for family in sys.argv[1:]:
        for case in importlib.import_module(f"op_cases.{family}").cases():
            by_op[case.op].append(case)
    for op, cases in by_op.items():
        write(op, cases)


if __name__ == "__main__":
    main()
