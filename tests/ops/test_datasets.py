"""The ops of tf.data, against the same steps in NumPy."""

import numpy as np
import pytest
from builders import function, node, stored

import pixgraph as pg
from pixgraph._src.core.registry import OPS, ops

v1 = pg.compat.v1
ROWS = np.arange(10, dtype=np.int32).reshape(5, 2)
ELEMENT = {"output_types": [pg.int32], "output_shapes": [None]}


def slices(*components):
    return ops.TensorSliceDataset(components, output_shapes=[None] * len(components))


def only(dataset):
    return ops.DatasetToSingleElement(dataset, **ELEMENT)[0]


@pytest.mark.parametrize(
    ("name", "threads"),
    [("MapDataset", []), ("ParallelMapDataset", [2]), ("ParallelMapDatasetV2", [-1])],
)
def test_map(session, name, threads):
    product = [node("product", "Mul", "row", "by", T=pg.int32)]
    scale = function(
        "scale", {"row": pg.int32, "by": pg.int32}, product, [("product:z:0", pg.int32)]
    )
    v1.import_graph_def(stored([], scale))
    by = v1.placeholder(pg.int32)
    mapped = OPS[name](slices(ROWS), [by], *threads, f=v1.NameAttrList(name="scale"), **ELEMENT)
    result = only(ops.BatchDataset(ops.PrefetchDataset(mapped, 1, **ELEMENT), 9, **ELEMENT))
    for factor in (2, 3):
        np.testing.assert_array_equal(session.run(result, {by: factor}), ROWS * factor, strict=True)


def test_batches():
    whole = ops.TensorDataset([ROWS], output_shapes=[None])
    np.testing.assert_array_equal(only(whole), ROWS)
    np.testing.assert_array_equal(only(ops.BatchDatasetV2(whole, 3, False, **ELEMENT)), [ROWS])
    pairs = ops.BatchDatasetV2(slices(ROWS), 2, True, **ELEMENT)
    stacked = only(ops.BatchDataset(pairs, 9, **ELEMENT))
    np.testing.assert_array_equal(stacked, ROWS[:4].reshape(2, 2, 2))


REFUSED = {
    "one element, got more": lambda: only(slices(ROWS)),
    "one element, got none": lambda: only(slices(ROWS[:0])),
    "the dataset holds": lambda: only(slices([0.5])),
    "the same number of rows": lambda: slices(ROWS, ROWS[1:]),
    "batch_size must be positive": lambda: ops.BatchDataset(slices(ROWS), 0, **ELEMENT),
    r"batch must have shape \[3, 2\]": lambda: only(
        ops.BatchDataset(ops.BatchDataset(slices(ROWS), 3, **ELEMENT), 2, **ELEMENT)
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(pg.errors.InvalidArgumentError, match=message):
        REFUSED[message]()
