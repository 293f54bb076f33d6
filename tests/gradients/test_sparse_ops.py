"""The gradients of the ops on sparse and ragged tensors, against finite differences."""

import numpy as np
import pytest

from pixgraph._src.core.registry import OPS, ops

INDICES = np.int64([[2, 1], [0, 1], [0, 0], [2, 2]])
SHAPE = np.int64([3, 4])
SPLITS = [np.int64([0, 3, 3, 4])]
ROWS, IDS = [3, 0, 3, 1], [0, 0, 0, 2]


def sparse(name, *others, output=None, **attrs):
    """The op as a function of a sparse tensor's values and of any dense inputs that follow it."""

    def function(values, *dense):
        result = OPS[name](INDICES, values, SHAPE, *dense, *others, **attrs)
        return result if output is None else result[output]

    return function


def by_segment(name):
    return lambda data: OPS[f"SparseSegment{name}"](data, ROWS, IDS)


def padded(values, default):
    shape = np.int64([4, 2, 2])
    return ops.RaggedTensorToTensor(
        shape, values, default, SPLITS, row_partition_types=["ROW_SPLITS"]
    )


CASES = {
    "add": (sparse("SparseTensorDenseAdd"), 4, (3, 4)),
    "cwise_add": (sparse("SparseDenseCwiseAdd"), 4, 4),
    "cwise_mul": (sparse("SparseDenseCwiseMul"), 4, (3, 1)),
    "cwise_div": (sparse("SparseDenseCwiseDiv"), 4, ()),
    "product": (sparse("SparseTensorDenseMatMul"), 4, (4, 2)),
    "adjoints": (sparse("SparseTensorDenseMatMul", adjoint_a=True, adjoint_b=True), 4, (2, 3)),
    "sum": (sparse("SparseReduceSum", -1), 4),
    "reorder": (sparse("SparseReorder", output=1), 4),
    "slice": (sparse("SparseSlice", [0, 1], [3, 1], output=1), 4),
    "fill": (sparse("SparseFillEmptyRows", output=1), 4, ()),
    "to_dense": (lambda *x: ops.SparseToDense(INDICES, SHAPE, *x, validate_indices=False), 4, ()),
    **{f"segment_{name}": (by_segment(name), (4, 2)) for name in ("Sum", "Mean", "SqrtN")},
    "gather": (lambda x: ops.RaggedGather(SPLITS, x, [0, 1, 0], OUTPUT_RAGGED_RANK=1)[1], (4, 2)),
    "to_sparse": (lambda x: ops.RaggedTensorToSparse(SPLITS, x)[1], (4, 2)),
    "pad": (padded, (4, 2), 2),
}


@pytest.mark.parametrize("name", CASES)
def test_slopes(check_slopes, name):
    function, *shapes = CASES[name]
    rng = np.random.default_rng(0)
    check_slopes(function, *(rng.uniform(1, 2, shape) for shape in shapes))
