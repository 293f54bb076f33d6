"""Each op that can be converted, with all its sizes open, against what TensorFlow recorded."""

import numpy as np
import pytest
from recordings import assert_matches, attrs_of, op_cases
from test_onnx import Converted

import pixgraph as pg
from pixgraph._src.backends.onnx.sizes import OpenSizeError, Size, Unknown
from pixgraph._src.converting.onnx import rules
from pixgraph._src.core import nest
from pixgraph._src.core.registry import OPS
from pixgraph._src.models.signatures import Signature, define_signature
from pixgraph._src.runtime.environment import Environment

# Their inputs keep their sizes: a window's, or those that decide the rank or the groups.
NEED_SIZES = ("Conv", "Depthwise", "GatherNd", "Squeeze", "Equal", "NotEqual")
MAY_LOSE_NAN = ("MaxPool", "MaxPoolV2", "Max", "Min", "Erf")  # As ONNX Runtime's own ops do.
MOST_CASES = 4


def is_plain(name, case):
    arrays = [*nest.leaves(case["inputs"]), *case.get("outputs", [np.zeros(0)])]
    if not all(x.size and x.dtype.kind in "biuf" and x.dtype != np.float64 for x in arrays):
        return False
    if name == "Einsum":  # An older ONNX Runtime fails on some that have one operand.
        return "," in case["attrs"]["equation"]
    return name not in MAY_LOSE_NAN or not np.isnan(arrays[0]).any()


CASES = {}
for _name, _case in op_cases("ops"):
    if (
        rules.has_rule(_name)
        and not _name.startswith(("Random", "Erfc"))
        and is_plain(_name, _case)
    ):
        CASES.setdefault(_name, []).append(_case)


def one_op(name, case):
    """Return the signature, and its feeds."""
    op, feeds = OPS[name], {}

    def fed(array):
        feeds[key := f"x{len(feeds)}"] = array
        shape = array.shape if name.startswith(NEED_SIZES) else [None] * array.ndim
        return pg.compat.v1.placeholder(array.dtype, shape, key)

    with pg.Graph().as_default() as graph:
        inputs = {
            key: x if own.name in op.static else nest.map_leaves(fed, x)
            for own, (key, x) in zip(op.interface.inputs, case["inputs"].items(), strict=True)
        }
        outputs = nest.leaves(getattr(pg.raw_ops, name)(**inputs, **attrs_of(case)))
    outputs = outputs[:1] if "BatchNorm" in name else outputs
    names = {f"y{at}": tensor.name for at, tensor in enumerate(outputs)}
    return Signature(graph, define_signature(graph, list(feeds), names), Environment()), feeds


@pytest.mark.parametrize("name", CASES)
def test_recorded_op(name, tmp_path):
    converted = 0
    for case in CASES[name][:: len(CASES[name]) // MOST_CASES + 1]:
        signature, feeds = one_op(name, case)
        try:
            model = Converted(signature, tmp_path)
        except ValueError as error:
            assert f"{name} (node" in str(error)  # noqa: PT017
            continue
        converted += 1
        for key, got in model(**feeds).items():
            assert_matches(got, case["outputs"][int(key[1:])], case)
    assert converted


def test_open_sizes_cancel_and_cannot_be_looked_at():
    height, width = (Size.of(Unknown("Axis", (None, axis))) for axis in (1, 2))
    assert (height + 2) - height == 2
    assert (6 * height * width) // (2 * width) == 3 * height
    assert (2 * height + 1) // 2 == height
    assert (height + 1) // 2 == (1 + height) // 2 != height // 2
    for look in (int, bool, range, lambda size: size > 0):
        with pytest.raises(OpenSizeError):
            look(height)
