"""Reads what was recorded from TensorFlow. data/README.md describes the formats."""

import base64
import functools
import json
import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
from google.protobuf import text_format

DATA = Path(__file__).parent / "data"


def load(json_path, npz_path):
    """Return the JSON with an array in place of each tensor."""
    with np.load(npz_path) as arrays:

        def revive(entry):
            if "base64" in entry:
                strings = [base64.b64decode(text) for text in entry["base64"]]
                return np.array(strings, object).reshape(entry["shape"])
            if entry.keys() == {"dtype", "key"}:
                array = arrays[entry["key"]]
                return array.view(ml_dtypes.bfloat16) if entry["dtype"] == "bfloat16" else array
            return entry

        return json.loads(json_path.read_text(), object_hook=revive)


def model_case(name):
    return load(DATA / "models" / name / "case.json", DATA / "models" / name / "io.npz")


def load_into(tf, session, folder, case):
    """Load a stored model with either library's `compat.v1`."""
    path = folder / case["model"]
    if case["format"] == "saved_model":
        tf.saved_model.loader.load(session, case["tags"], str(path))
    elif case["format"] == "meta_graph":
        tf.train.import_meta_graph(str(path)).restore(session, str(folder / case["checkpoint"]))
    elif path.suffix == ".pbtxt":
        tf.import_graph_def(text_format.Parse(path.read_text(), tf.GraphDef()), name="")
    else:
        tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")
    session.run(case.get("init", []))


def assert_runs_match(session, runs):
    for run in runs:
        fetches = {name: name for name in run["fetches"]}
        results, _ = session.run([fetches, run.get("targets", [])], run["feeds"])
        for name, want in run["fetches"].items():
            assert_matches(results[name], want, run)


def assert_saved_model_matches(tf, path, case):
    with tf.Graph().as_default(), tf.Session() as session:
        tf.saved_model.loader.load(session, case.get("tags", ["serve"]), str(path))
        assert_runs_match(session, case["runs"])


def op_cases(folder):
    """Return each op's name with each of its cases. A caller gets copies of its own."""
    return pickle.loads(_pickled_cases(folder))


@functools.cache
def _pickled_cases(folder):  # Thousands of small arrays are slow to get out of their archives.
    paths = sorted((DATA / folder).glob("*.json"))
    return pickle.dumps([(x.stem, case) for x in paths for case in load(x, x.with_suffix(".npz"))])


def attrs_of(case):
    def plain(x):
        return list(map(plain, x)) if isinstance(x, list) else x["type"] if type(x) is dict else x

    return {name: plain(x) for name, x in case.get("attrs", {}).items()}


def assert_matches(got, want, case):
    got = np.asarray(got, object if want.dtype == object else None)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    rtol, atol = case.get("rtol", 0), case.get("atol", 0)
    if want.dtype != object and got.tobytes() == want.tobytes():  # As most are, and quick to see.
        return
    if want.dtype == object or (want.dtype.kind in "biu" and not (rtol or atol)):
        right = got == want
    else:
        right = np.isclose(got.astype(complex), want.astype(complex), rtol, atol, equal_nan=True)
    assert np.size(right) - np.sum(right) <= case.get("outliers", 0) * want.size, (got, want)


def schema_of(root):
    """Return the fields of a message type and of all that it holds, without their package."""

    def short(descriptor):
        return descriptor and descriptor.full_name.removeprefix(f"{root.file.package}.")

    schema, waiting = {}, [root]
    while waiting:
        message = waiting.pop()
        if short(message) in schema:
            continue
        schema[short(message)] = fields = {}
        for field in message.fields:
            repeated = field.is_repeated if hasattr(field, "is_repeated") else field.label == 3
            held = short(field.message_type or field.enum_type)
            oneof = field.containing_oneof and field.containing_oneof.name
            fields[field.name] = [field.number, field.type, held, repeated, oneof]
            waiting += [field.message_type] if field.message_type else []
            if field.enum_type:
                schema[held] = {value.name: value.number for value in field.enum_type.values}
    return schema
