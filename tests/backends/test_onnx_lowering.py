"""What ONNX Runtime is given, against recordings and the portable kernels."""

import functools
from importlib.metadata import version

import numpy as np
import pytest
from recordings import assert_matches, attrs_of, op_cases
from scipy import special

import pixgraph as pg
from pixgraph._src.backends import onnx
from pixgraph._src.backends.onnx import models, rules
from pixgraph._src.backends.onnx.lowering import RULES
from pixgraph._src.core import nest
from pixgraph._src.core.registry import ops

ONES = [1, 1, 1, 1]
MAY_LOSE_NAN = ["MaxPool", "MaxPoolV2", "Max", "Min"]  # As docs/backends.md says.
if tuple(map(int, version("onnxruntime").split(".")[:2])) < (1, 27):
    MAY_LOSE_NAN.append("Erf")


@pytest.fixture(autouse=True)
def _however_small(monkeypatch):
    monkeypatch.setattr(onnx, "LEAST_WORK", 0)


@pytest.fixture
def written(monkeypatch):
    """The models that get written."""
    found, write = [], models.write
    monkeypatch.setattr(models, "write", lambda *ends: found.append(write(*ends)) or found[-1])
    return found


def kinds(model):
    return [node.op_type for node in model.message.graph.node if node.op_type != "Identity"]


def is_float32(case):
    arrays = [*nest.leaves(case["inputs"]), *case.get("outputs", [np.zeros(0)])]
    floats = {x.dtype for x in arrays if x.dtype.kind not in "ib"}
    return floats == {np.dtype(np.float32)} and all(x.size for x in case["outputs"])


RECORDED = [(op, case) for op, case in op_cases("ops") if op in RULES and is_float32(case)]


@pytest.mark.parametrize("name", sorted({op for op, _ in RECORDED}))
def test_recorded_op(name, monkeypatch):
    monkeypatch.setattr(onnx, "choose", lambda steps: {x: rules.refusal(x) for x in steps})
    backends = set()
    for case in (case for op, case in RECORDED if op == name):
        if name in MAY_LOSE_NAN and any(np.isnan(x).any() for x in case["inputs"].values()):
            continue
        op = functools.partial(getattr(pg.raw_ops, name), **attrs_of(case))
        run = pg.function(lambda inputs, op=op: op(**inputs))
        for got, want in zip(nest.leaves(run(case["inputs"])), case["outputs"], strict=True):
            assert_matches(got, want, case)
        backends.update(x.backend for x in run.explain(case["inputs"]).partitions)
    # Batch norm is declined here, since its statistics are fetched too, and Erfc is no gate.
    assert "onnx" in backends or name.startswith(("FusedBatchNorm", "Erfc"))


class Layers:
    """Each method adds something to a network on [batch, height, width, channels]."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def _pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def _weights(self, *shape):
        return np.float32(self.rng.normal(size=shape) / np.sqrt(np.prod(shape[:-1])))

    def _window(self, x):
        taps = [self._pick(1, 2, 3), self._pick(1, 3)]
        stride, rate = self._pick((1, 1), (1, 1), (2, 1), (1, 2))
        fits = min(x.shape[1:3]) > 5
        attrs = {"strides": [1, stride, stride, 1], "dilations": [1, rate, rate, 1]}
        return taps, attrs | {"padding": self._pick("SAME", "VALID") if fits else "SAME"}

    def conv(self, x):
        (taps, attrs), groups = self._window(x), self._pick(1, 1, 2 - x.shape[3] % 2)
        return ops.Conv2D(
            x, self._weights(*taps, x.shape[3] // groups, self._pick(8, 12, 16)), **attrs
        )

    def depthwise(self, x):
        taps, attrs = self._window(x)
        return ops.DepthwiseConv2dNative(
            x, self._weights(*taps, x.shape[3], self._pick(1, 2)), **attrs
        )

    def transposed(self, x):
        stride, taps = self._pick(1, 2, 3), self._pick(1, 2, 3, 4)
        padding, short = self._pick("SAME", "VALID"), self.rng.integers(stride)
        grown = [
            size * stride - short if padding == "SAME" else (size - 1) * stride + taps + short
            for size in x.shape[1:3]
        ]
        weights = self._weights(taps, taps, 8, x.shape[3])
        attrs = {"strides": [1, stride, stride, 1], "padding": padding}
        return ops.Conv2DBackpropInput([x.shape[0], *grown, 8], weights, x, **attrs)

    def atrous(self, x):
        extra = [-size % 2 for size in x.shape[1:3]]
        spaced = ops.SpaceToBatchND(x, [2, 2], [[2, 2 + more] for more in extra])
        y = ops.Conv2D(spaced, self._weights(3, 3, x.shape[3], 8), strides=ONES, padding="VALID")
        y = self._pick(self.bias, self.activation, self.batch_norm)(y)
        return ops.BatchToSpaceND(y, [2, 2], [[0, more] for more in extra])

    def dense(self, x):
        weights = self._weights(x.shape[3], 8)
        return self._pick(
            lambda: ops.BatchMatMulV2(x, weights.T, adj_y=True),
            lambda: ops.Einsum([x, weights], equation="...C,Cd->...d"),
            lambda: pg.reshape(pg.reshape(x, [-1, x.shape[3]]) @ weights, [*x.shape[:3], 8]),
        )()

    def bias(self, x):
        return ops.BiasAdd(x, self._weights(x.shape[3]))

    def batch_norm(self, x):
        vectors = [self._weights(x.shape[3]) for _ in range(3)]
        training = self._pick(False, False, np.prod(x.shape[:3]) > 16)
        return ops.FusedBatchNormV3(
            x, *vectors, vectors[0] ** 2 + 0.5, is_training=training, epsilon=0.1
        )[0]

    def arithmetic(self, x):
        shape = self._pick((), (x.shape[3],), (1, 1, 1, x.shape[3]), (x.shape[2], 1), x.shape)
        other = np.float32(self.rng.uniform(0.5, 2, shape))
        return self._pick(
            lambda: x + other, lambda: other - x, lambda: x - other, lambda: other * x,
            lambda: x / other, lambda: pg.maximum(x, other), lambda: pg.where(x > 0, x, x * other),
        )()  # fmt: skip

    def activation(self, x):
        return self._pick(
            ops.Relu, ops.Relu, ops.Relu6, ops.LeakyRelu, ops.Tanh, ops.Softmax, ops.Elu
        )(x)

    def pad(self, x):
        borders = [[0, 0], *self.rng.integers(0, 2, (2, 2)).tolist(), [0, self._pick(0, 0, 1)]]
        mirror = lambda: ops.MirrorPad(x, borders, mode="SYMMETRIC")  # noqa: E731
        return self._pick(
            lambda: ops.Pad(x, borders), lambda: ops.PadV2(x, borders, -0.5), mirror
        )()

    def pool(self, x):
        size, stride = min(self._pick(2, 3), *x.shape[1:3]), self._pick(1, 2, 3)
        window = {"ksize": [1, size, size, 1], "strides": [1, stride, stride, 1]}
        pool = self._pick(
            ops.MaxPool, ops.AvgPool, lambda x, **own: pg.raw_ops.MaxPoolV2(input=x, **own)
        )
        return pool(x, **window, padding=self._pick("SAME", "VALID"))

    def padded_pool(self, x):
        x = ops.Pad(self._pick(ops.Relu, ops.Neg)(x), [[0, 0], [1, 1], [1, 1], [0, 0]])
        return ops.MaxPool(x, ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding="VALID")

    def residual(self, x):
        y = ops.Conv2D(x, self._weights(3, 3, x.shape[3], x.shape[3]), strides=ONES, padding="SAME")
        return self.bias(y) + x + y * self._weights(x.shape[3])

    def gate(self, x):
        axes = self._pick([1, 2], [3], [0, 2], [-3, -2, -1])
        return x * ops.Sigmoid(self._pick(ops.Mean, ops.Max, ops.Min)(x, axes, keep_dims=True))

    def group_norm(self, x):
        groups = pg.reshape(x, [*x.shape[:3], 2 - x.shape[3] % 2, -1])
        return pg.reshape(groups - ops.Mean(groups, [1, 2, 4], keep_dims=True), pg.shape(x))

    def resize(self, x):
        size = self._pick([2 * x.shape[1], 2 * x.shape[2]], [7, 10])
        flag = self._pick({}, {"align_corners": True}, {"half_pixel_centers": True})
        return self.conv(self._pick(ops.ResizeBilinear, ops.ResizeNearestNeighbor)(x, size, **flag))

    def repeat(self, x):
        axis, counts, shape = self._pick(1, 2, 3), [1] * 5, list(x.shape)
        counts[axis + 1], shape[axis] = self._pick(2, 3, 7), -1
        return pg.reshape(ops.Tile(ops.ExpandDims(x, axis + 1), counts), shape)

    def rearrange(self, x):
        return self._pick(
            lambda: x[:, ::-1, -3:],
            lambda: x[..., None, 0, :],
            lambda: ops.Transpose(x, [0, 2, 3, 1]),
            lambda: pg.reshape(x, [x.shape[0], x.shape[3], x.shape[1], -1]),
            lambda: ops.ConcatV2([x, self.activation(x)], self._pick(1, -1)),
            lambda: ops.DepthToSpace(ops.ConcatV2([x, x * 2, -x, x + 1], 3), block_size=2),
            lambda: ops.Pack(ops.Unpack(x, num=x.shape[0])[::-1], axis=1),
            lambda: ops.Roll(x, [-2, 5], [1, -2]),
            lambda: pg.where(x > 0, x, pg.zeros_like(x)),
            lambda: ops.LRN(x, depth_radius=2, alpha=0.1, beta=0.75),
        )()

    def network(self, x):
        names = [name for name in vars(Layers) if not name.startswith(("_", "network"))]
        x = self.conv(x)
        for name in self.rng.choice(names, 7):
            x = getattr(self, name)(x) if np.prod(x.shape) < 50_000 else x
        return x


@pytest.mark.parametrize("seed", [*range(120), 328])
def test_random_network_is_one_region_with_the_portable_kernels_result(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 3), *rng.integers(6, 14, 2), rng.choice([1, 3, 8])
    x = np.float32(rng.normal(size=shape))
    compiled, portable = (
        pg.function(lambda x: Layers(seed).network(x), backend=name)
        for name in ("auto", "reference")
    )
    want = portable(x).numpy()
    np.testing.assert_allclose(
        compiled(x), want, atol=1e-4 * max(np.abs(want).max(), 1), strict=True
    )
    report = compiled.explain(x)
    assert [x.backend for x in report.partitions] == ["onnx"], report


def test_bias_batch_norm_and_padding_are_folded_and_layouts_change_only_at_the_edges(written):
    layers = Layers(0)

    def block(x):
        x = ops.Pad(x, [[0, 0], [0, 1], [0, 1], [0, 0]])
        x = ops.Conv2D(x, layers._weights(3, 2, x.shape[3], 16), strides=ONES, padding="VALID")
        vectors = [np.abs(layers._weights(16)) for _ in range(4)]
        return ops.Relu(ops.FusedBatchNormV3(layers.bias(x), *vectors, is_training=False)[0])

    pg.function(lambda x: block(block(x)))(np.ones((2, 9, 9, 3), np.float32))
    assert kinds(written[0]) == ["Transpose", "Conv", "Relu", "Conv", "Relu", "Transpose"]
    filters = [tuple(x.dims) for x in written[0].message.graph.initializer if len(x.dims) == 4]
    assert filters == [(16, 3, 3, 2), (16, 16, 3, 2)]


@pytest.mark.parametrize(
    ("op", "exact", "inputs"),
    [(ops.Sigmoid, special.expit, [-80, -30, -17, -16, 0, 30]), (ops.Erfc, special.erfc, [4, 6])],
)
def test_low_scores_keep_their_digits(op, exact, inputs):
    logits, same = np.float32([inputs] * 8).T, np.eye(8, dtype=np.float32)
    scores = pg.function(lambda x: op(x @ same))(logits)
    np.testing.assert_allclose(scores, exact(np.float64(logits)), rtol=1e-5)


def test_convolution_between_batch_shuffles_becomes_a_dilated_one(written):
    weights = Layers(0)._weights(3, 3, 4, 8)

    def atrous(x):
        spaced = ops.SpaceToBatchND(x, [2, 2], [[2, 3], [2, 2]])
        y = ops.Conv2D(spaced, weights, strides=ONES, padding="VALID")
        return ops.BatchToSpaceND(y, [2, 2], [[0, 1], [0, 0]])

    x = Layers(1)._weights(1, 7, 8, 4)
    want = ops.Conv2D(x, weights, strides=ONES, padding="SAME", dilations=[1, 2, 2, 1])
    np.testing.assert_allclose(pg.function(atrous)(x), want, atol=1e-6)
    assert kinds(written[0]) == ["Transpose", "Conv", "Transpose"]


@pytest.mark.parametrize("data_format", ["NDHWC", "NCDHW"])
def test_volumes(data_format):
    layers = Layers(0)
    window = {"strides": [1, 1, 2, 1, 1], "padding": "SAME", "data_format": data_format}
    x, weights = layers._weights(2, 4, 6, 5, 4), layers._weights(2, 3, 3, 4, 8)

    def network(x):
        y = ops.Conv3D(x, weights, **window)
        y = ops.MaxPool3D(y, ksize=[1, 1, 2, 2, 1], **window | {"strides": [1] * 5})
        return ops.Conv3DBackpropInputV2(pg.shape(x), weights, y, **window)

    np.testing.assert_allclose(pg.function(network)(x), network(x), atol=1e-6)
    assert [x.backend for x in pg.function(network).explain(x).partitions] == ["onnx"]
