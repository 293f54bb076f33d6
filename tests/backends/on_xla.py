"""Inputs and checks that the tests of the XLA backend share."""

import builders
import numpy as np
from recordings import assert_matches

import pixgraph as pg
from pixgraph._src.core import nest

v1 = pg.compat.v1
FLOATS, INTS = {"T": pg.float32}, {"T": pg.int32}
Invalid = pg.errors.InvalidArgumentError


def uniform(*shape, dtype=np.float32):
    return np.random.default_rng(sum(shape)).random(shape).astype(dtype)


IMAGES = uniform(2, 9, 11, 3)
TRANSFORMS = np.float32(
    [[0.9, -0.3, 1.2, 0.2, 1.1, -2.6, 0.01, 0], [1, 0, -3.5, 0, -1, 7.25, 0, 0]]
)


def one_region(explanation):
    """Return the ops that ran, all of which must have run as one program of XLA's."""
    assert [x.backend for x in explanation.partitions] == ["xla"], explanation
    return set(explanation.partitions[0].ops)


def claimed(explanation):
    return {op for x in explanation.partitions if x.backend == "xla" for op in x.ops}


def like_reference(body, *inputs, tolerance=0):
    """Compare with the portable kernels, and return the ops of the one region."""
    compiled = pg.function(body, backend="xla")
    expected = nest.leaves(pg.function(body, backend="reference")(*inputs))
    for got, want in zip(nest.leaves(compiled(*inputs)), expected, strict=True):
        assert_matches(got, np.asarray(want), {"rtol": tolerance, "atol": tolerance})
    return one_region(compiled.explain(*inputs))


def session_of(graph_def, backend="xla"):
    return builders.session_of(graph_def, backend=backend)


def with_gradients(body):
    def both(*inputs):
        result = body(*inputs)
        return result, pg.gradients(result * result, list(inputs))

    return both
