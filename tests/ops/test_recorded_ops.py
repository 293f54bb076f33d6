"""Each op against TensorFlow's recorded results, by every route that leads to a kernel."""

import contextlib
import itertools

import pytest
from google.protobuf import text_format
from recordings import DATA, assert_matches, attrs_of, op_cases

import pixgraph as pg
from pixgraph._src.core import dispatch, nest
from pixgraph._src.core.registry import OPS
from pixgraph._src.proto.op_def_pb2 import OpList

v1 = pg.compat.v1
CASES = {}
for _op, _case in op_cases("ops"):
    CASES.setdefault(_op, []).append(_case)

# The starts of the names of ops whose output shapes depend on the values that they compute.
SIZED_BY_DATA = (
    "CTC",
    "DynamicPartition",
    "ListDiff",
    "Decode",
    "DenseTo",
    "Deserialize",
    "NonMaxSuppression",
    "Parse",
    "Ragged",
    "Segment",
    "SparseAdd",
    "SparseFillEmptyRows",
    "SparseSegment",
    "SparseSlice",
    "SparseSparse",
    "SparseSplit",
    "SparseToSparse",
    "StringSplit",
    "UnicodeDecode",
    "Unique",
    "Where",
)


def eagerly(op, inputs, attrs):
    if op.startswith("_"):  # Only optimised graphs hold these, so they have no wrappers.
        return OPS[op](*(inputs[x.name] for x in OPS[op].interface.inputs), **attrs)
    return getattr(pg.raw_ops, op)(**inputs, **attrs)


def in_graph(make_input):
    def run(op, inputs, attrs):
        with pg.Graph().as_default(), v1.Session() as session:
            tensors = nest.map_leaves(make_input, inputs)
            outputs = nest.leaves(eagerly(op, tensors, attrs))
            feeds = zip(nest.leaves(tensors), nest.leaves(inputs), strict=True)
            results = session.run(outputs, dict(feeds))
        for tensor, result in zip(outputs, results, strict=True):
            assert tensor.shape.is_compatible_with(getattr(result, "shape", ()))
        return results

    return run


ROUTES = {
    "eager": eagerly,
    "constants": in_graph(pg.constant),
    "known_shapes": in_graph(lambda x: v1.placeholder(x.dtype, x.shape)),
    "known_ranks": in_graph(lambda x: v1.placeholder(x.dtype, [None] * x.ndim)),
    "unknown_ranks": in_graph(lambda x: v1.placeholder(x.dtype)),
}


@contextlib.contextmanager
def naming(case):
    """A test for each of thousands of cases would spend a third of its time in pytest."""
    try:
        yield
    except (Exception, pytest.fail.Exception) as failure:
        failure.add_note(f"In the case {case['id']!r}.")
        raise


def check(run, op, case):
    if case.get("error"):
        with pytest.raises((ValueError, TypeError, pg.errors.OpError), match=op):
            run(op, case["inputs"], attrs_of(case))
        return
    results = nest.leaves(run(op, case["inputs"], attrs_of(case)))
    for got, want in zip(results, case["outputs"], strict=True):
        assert_matches(got, want, case)


@pytest.mark.parametrize("op", CASES)
def test_op(op):
    for case, run in itertools.product(CASES[op], ROUTES.values()):
        with naming(case):
            check(run, op, case)


@pytest.mark.parametrize("op", [op for op in CASES if OPS[op].native_kernel])
def test_portable_kernel(op, monkeypatch):
    monkeypatch.setattr(OPS[op], "native_kernel", None)
    monkeypatch.setattr(dispatch, "_calls", {})
    for case in CASES[op]:
        with naming(case):
            check(eagerly, op, case)


@pytest.mark.parametrize("op", [op for op in CASES if any("outputs" in x for x in CASES[op])])
def test_constant_inputs_give_the_whole_shape(op):
    for case in (case for case in CASES[op] if "outputs" in case):
        with naming(case), pg.Graph().as_default():
            outputs = nest.leaves(eagerly(op, case["inputs"], attrs_of(case)))
            for tensor, want in zip(outputs, case["outputs"], strict=True):
                assert op.startswith(SIZED_BY_DATA) or tensor.shape == want.shape


THEIR_OP_DEFS = text_format.Parse((DATA / "op_defs.pbtxt").read_text(), OpList()).op


@pytest.mark.parametrize(
    "theirs", [d for d in THEIR_OP_DEFS if d.name in OPS], ids=lambda d: d.name
)
def test_op_def_is_tensorflows(theirs):
    def normal(op_def):
        copy = type(op_def).FromString(op_def.SerializeToString())
        copy.ClearField("allows_uninitialized_input")
        for attr in copy.attr:
            allowed = set(attr.allowed_values.list.type)
            if op_def.name == "ImageProjectiveTransform":  # Which takes what its successors take.
                allowed.discard(pg.bfloat16.as_datatype_enum)
            attr.allowed_values.list.type[:] = sorted(allowed)
        return copy

    assert normal(OPS[theirs.name].interface.op_def) == normal(theirs)
