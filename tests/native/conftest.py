import numpy as np
import pytest

import pixgraph as pg
from pixgraph import _native
from pixgraph._src.core import kernels
from pixgraph._src.core.registry import OPS


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def pixels(rng):
    """Makes random images that use the whole range of an integer type."""

    def make(shape, dtype):
        if np.dtype(dtype).kind in "iu":
            limits = np.iinfo(dtype)
            return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        return rng.uniform(-0.2, 1.2, shape).astype(dtype)

    return make


@pytest.fixture
def everywhere():
    """Calls a function on each instruction set that this machine has, on 1 and on 2 threads."""

    def run(function):
        for target in _native.supported_targets():
            _native.cap_target(target)
            for threads in (1, 2):
                pg.set_num_threads(threads)
                yield f"{target}, {threads} threads", function()

    return run


@pytest.fixture
def check(everywhere):
    """Asserts that an op's native kernel equals its portable one everywhere, and returns that.

    `rtol` is for long sums, whose order is NumPy's in the one and the same everywhere in the other.
    """

    def run(name, *inputs, rtol=0, **attrs):
        op, inputs = OPS[name], [np.asarray(x).view() for x in inputs]
        for array in inputs:
            array.flags.writeable = False
        attrs = op.interface.complete({"T": inputs[0].dtype, "dtype": inputs[0].dtype, **attrs})
        with np.errstate(all="ignore"):
            expected = kernels.bind(op, attrs, native=False)(*inputs)
            for where, results in everywhere(lambda: kernels.bind(op, attrs)(*inputs)):
                for got, want in zip(results, expected, strict=True):
                    assert (got.shape, got.dtype) == (want.shape, want.dtype)
                    same = (got == want) | ((got != got) & (want != want))
                    if rtol:
                        same |= np.abs(got - want) <= rtol * np.abs(want).max(initial=0)
                    assert same.all(), f"{where}: {got[~same]} != {want[~same]} in {want.shape}"
        return expected[0] if len(expected) == 1 else expected

    return run


@pytest.fixture(params=["reversed", "every_other", "transposed", "broadcast", "misaligned"])
def awkward(request):
    """Returns an array like the given one, laid out in an unusual way."""

    def misaligned(x):
        return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)

    return {
        "reversed": np.flip,
        "every_other": lambda x: np.repeat(x, 2, axis=-1)[..., ::2],
        "transposed": np.asfortranarray,
        "broadcast": lambda x: np.broadcast_to(x[:1], x.shape),
        "misaligned": misaligned,
    }[request.param]
