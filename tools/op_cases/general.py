"""The general maths and array ops, and their old forms, on drawn shapes and attrs."""

import itertools

import numpy as np
import tensorflow as tf

from op_cases import Case

CLOSE = {"rtol": 1e-5, "atol": 1e-6}
TIGHT = {"rtol": 1e-12, "atol": 1e-13}
ALIGNS = ["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]
EQUATIONS = """ab,bc->ac bij,bjk->bki ...ij,...jk->...ik a...b,b->...a ii->i i->ii iij,jk->k
    ab,cd->db ...a->a... ab,ab-> aab,b->baa"""


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def integer(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def flag(self):
        return bool(self.integer(0, 1))

    def choice(self, options):
        return options[self.integer(0, len(options) - 1)]

    def shape(self, rank):
        return tuple(self.integer(1, 4) for _ in range(rank))

    def ints(self, shape, low, high, dtype=np.int32):
        return self.rng.integers(low, high + 1, shape).astype(dtype)

    def floats(self, shape, dtype=np.float32):
        parts = self.rng.normal(size=(2, *shape))
        return np.asarray(
            parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0], dtype
        )

    def any(self, shape):
        dtype = self.choice(["float32", "int64", "bool", "S"])
        values = self.ints(shape, 0, 3).astype(dtype)
        return values.astype(object) if dtype == "S" else values


def i32(value):
    return np.array(value, np.int32)


def elementwise(d):
    edges = [0, -0.0, 1, -1, 2, 0.5, 1e-20, -3, 9, -40, np.inf, -np.inf, np.nan]
    for dtype, tolerance in ((np.float32, CLOSE), (np.float64, TIGHT)):
        x = np.concat([d.floats([6]), edges]).astype(dtype)
        for op in ["Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Erfc", "Lgamma", "Digamma", "Inv"]:
            yield op, {"x": x}, {}, tolerance
        for op in ("Erfinv", "Ndtri"):
            yield op, {"x": np.append(d.rng.random(8), [0, 1, 0.5]).astype(dtype)}, {}, tolerance
        for op in ["Xlogy", "Xlog1py", "Xdivy", "TruncateDiv"]:
            yield op, {"x": x[4:9, None], "y": x[3:]}, {}, tolerance
        yield "NextAfter", {"x1": x[:6], "x2": x[8:14]}, {}, {}
    x = d.floats([5])
    yield "InvGrad", {"y": x, "dy": x[::-1]}, {}, CLOSE
    yield (
        "ApproximateEqual",
        {"x": x.round(), "y": x.round() + np.float32(x > 0) / 4},
        {"tolerance": 0.25},
        {},
    )
    yield "ApproximateEqual", {"x": x, "y": x[::-1]}, {"tolerance": 0.5}, {}
    for dtype in (np.int8, np.uint64):
        x, y = d.ints([9], -99, 99, dtype), d.ints([9], -2, 70, dtype)
        yield "PopulationCount", {"x": x}, {}, {}
        yield "LeftShift", {"x": x, "y": y}, {}, {}
        yield "RightShift", {"x": x, "y": y}, {}, {}
    for op in ("DebugGradientIdentity", "GuaranteeConst"):
        yield op, {"input": d.any([2])}, {}, {}
    yield "DeepCopy", {"x": d.floats([2])}, {}, {}
    yield "CheckNumericsV2", {"tensor": d.floats([2])}, {"message": "m"}, {}
    yield "AccumulateNV2", {"inputs": [d.floats([2]), d.floats([2])]}, {"shape": [2]}, CLOSE


def fourier(d):
    z = d.floats(d.shape(2), np.complex64)
    yield "Complex", {"real": z.real, "imag": z.imag[0]}, {}, {}
    yield "ComplexAbs", {"x": z}, {}, CLOSE
    yield "ConjugateTranspose", {"x": z, "perm": i32([1, 0])}, {}, {}
    for op in ["Real", "Imag", "Angle", "Conj"]:
        yield op, {"input": z}, {}, CLOSE
    for rank, suffix in enumerate(["", "2D", "3D"], 1):
        z = d.floats((2, *d.shape(rank - 1), d.integer(2, 6)), np.complex128)
        lengths = [d.integer(1, size) for size in z.shape[1:]]
        types = {"Tcomplex": tf.complex128}
        yield f"FFT{suffix}", {"input": z}, {}, TIGHT
        yield f"IFFT{suffix}", {"input": z.astype(np.complex64)}, {}, CLOSE
        yield f"RFFT{suffix}", {"input": z.real, "fft_length": i32(lengths)}, types, TIGHT
        lengths[-1] = d.integer(2, 2 * z.shape[-1] - 1)
        yield (
            f"IRFFT{suffix}",
            {"input": z.astype(np.complex64), "fft_length": i32(lengths)},
            {},
            CLOSE,
        )


def matrices(d):
    (rows, columns), flips = d.shape(2), {"adj_x": d.flag(), "adj_y": d.flag()}
    for dtype in (np.float64, np.complex128):
        square, wide, rhs = (d.floats((2, rows, n), dtype) for n in (rows, columns, 2))
        positive = square @ square.conj().mT + np.eye(rows)
        sides = {"lower": d.flag(), "adjoint": d.flag()}
        fit = {"matrix": wide, "rhs": rhs, "l2_regularizer": np.float64(0.25)}
        yield "Cholesky", {"input": np.tril(positive)}, {}, TIGHT
        yield "Qr", {"input": wide}, {"full_matrices": d.flag()}, TIGHT
        yield "LogMatrixDeterminant", {"input": square}, {}, TIGHT
        yield "MatrixTriangularSolve", {"matrix": positive, "rhs": rhs[0]}, sides, TIGHT
        yield "MatrixSolveLs", fit, {"fast": d.flag()}, TIGHT
        yield (
            "BatchMatMulV3",
            {"x": square, "y": positive[0]},
            {"Tout": tf.as_dtype(dtype), **flips},
            TIGHT,
        )
    square, positive, rhs = square.real, positive.real, rhs.real
    for op in ("BatchCholesky", "BatchMatrixInverse", "BatchMatrixDeterminant"):
        yield op, {"input": positive}, {}, TIGHT
    for op in ("BatchMatrixSolve", "BatchMatrixTriangularSolve"):
        yield op, {"matrix": positive, "rhs": rhs}, {"adjoint": d.flag()}, TIGHT
    yield "BatchMatrixSolveLs", fit | {"matrix": square, "rhs": rhs}, {}, TIGHT
    yield "Cross", {"a": d.floats([2, 3]), "b": d.floats([2, 3])}, {}, CLOSE
    for equation in EQUATIONS.split():
        sizes = dict(zip("abcdijk", d.shape(7), strict=True))
        shapes = [
            [n for label in term for n in ([sizes[label]] if label != "." else batch)]
            for term, batch in zip(
                equation.replace("...", ".").split("->")[0].split(","), [[2, 1], [3]], strict=False
            )
        ]
        yield (
            "Einsum",
            {"inputs": [d.floats(s, np.float64) for s in shapes]},
            {"equation": equation},
            TIGHT,
        )


def diagonals(d):
    for version, attrs in [("V2", {}), *(("V3", {"align": align}) for align in ALIGNS)]:
        rows, columns = d.shape(2)
        x, k = d.floats((2, rows, columns)), np.sort(d.ints([2], 1 - rows, columns - 1))
        part = {"input": x, "k": k, "padding_value": np.float32(9)}
        band = d.floats(tf.raw_ops.MatrixDiagPartV3(**part).shape)
        sizes = dict(
            zip(
                ["num_rows", "num_cols"],
                i32(d.choice([(rows, columns), (rows, -1), (-1, columns)])),
                strict=True,
            )
        )
        yield f"MatrixDiagPart{version}", part, attrs, {}
        yield f"MatrixSetDiag{version}", {"input": x, "diagonal": band, "k": k}, attrs, {}
        yield (
            f"MatrixDiag{version}",
            {"diagonal": band, "k": k, **sizes, "padding_value": np.float32(9)},
            attrs,
            {},
        )
    for prefix in ("", "Batch"):
        band = {
            "num_lower": np.int64(d.integer(-1, rows)),
            "num_upper": np.int64(d.integer(-1, columns)),
        }
        yield f"{prefix}MatrixDiag", {"diagonal": x}, {}, {}
        yield f"{prefix}MatrixDiagPart", {"input": x}, {}, {}
        yield (
            f"{prefix}MatrixSetDiag",
            {"input": x, "diagonal": d.floats([2, min(rows, columns)])},
            {},
            {},
        )
        yield f"{prefix}MatrixBandPart", {"input": x, **band}, {}, {}
    yield "Diag", {"diagonal": x[0]}, {}, {}
    yield "DiagPart", {"input": d.floats(d.shape(2) * 2)}, {}, {}


def segments(d):
    for dtype, name in itertools.product(
        (np.float32, np.int32), ["Sum", "Prod", "Max", "Min", "Mean"]
    ):
        data, ids = (4 * d.floats([6, 2])).astype(dtype), d.ints([6], 0, 5)
        given = {"data": data, "segment_ids": np.sort(ids)}
        yield f"Segment{name}", given, {}, CLOSE
    yield (
        "UnsortedSegmentProd",
        {"data": data, "segment_ids": ids - 1, "num_segments": i32(6)},
        {},
        {},
    )
    order = d.rng.permutation(6).astype(np.int32)
    stitch = {
        "indices": [order[:4].reshape(2, 2), order[4:]],
        "data": [d.floats([2, 2, 3]), d.floats([2, 3])],
    }
    yield "ParallelDynamicStitch", stitch, {}, {}
    yield (
        "DynamicPartition",
        {"data": d.any([2, 3, 2]), "partitions": d.ints([2, 3], 0, 2)},
        {"num_partitions": 3},
        {},
    )
    x, indices = d.floats([3, 3, 2]), d.ints([2, 2, d.integer(1, 3)], -1, 3)
    scatter = {"indices": indices, "updates": d.floats((2, 2, *x.shape[indices.shape[-1] :]))}
    for name in ["Update", "Add", "Sub", "Min", "Max"]:
        yield (
            f"TensorScatter{name}",
            {"tensor": x, **scatter},
            {"bad_indices_policy": "IGNORE"},
            CLOSE,
        )
    yield "ScatterNdNonAliasingAdd", {"input": x, **scatter, "indices": indices % 2}, {}, CLOSE
    for name in ["Update", "Add", "Sub"]:
        yield (
            f"Inplace{name}",
            {"x": x, "i": d.ints([2], -4, 4), "v": d.floats([2, 3, 2])},
            {},
            CLOSE,
        )
    bounds = {"begin": i32([1, -1]), "end": i32([2, 0]), "strides": i32([1, -2])}
    masks = {"end_mask": d.integer(0, 3), "shrink_axis_mask": d.integer(0, 1)}
    yield "TensorStridedSliceUpdate", {"input": x, **bounds, "value": d.floats([2])}, masks, {}


def ranking(d):
    x, values = d.ints([3, 6], 0, 4, np.float32), d.ints([3, 4], -1, 5, np.float32)
    for op in ("LowerBound", "UpperBound"):
        yield op, {"sorted_inputs": np.sort(x)[:, : d.integer(1, 6)], "values": values}, {}, {}
    yield "Bucketize", {"input": values}, {"boundaries": [0.0, 1.5, 3.0, 3.0]}, {}
    yield "NthElement", {"input": x, "n": i32(d.integer(0, 5))}, {"reverse": d.flag()}, {}
    yield (
        "InTopK",
        {"predictions": np.where(x + x[0] > 7, np.nan, x), "targets": d.ints([3], -1, 6)},
        {"k": d.integer(0, 4)},
        {},
    )
    for op in ("UniqueV2", "UniqueWithCountsV2"):
        yield op, {"x": d.ints([5, 2, 1], 0, 1), "axis": np.array([d.integer(-3, 2)])}, {}, {}
        yield op, {"x": d.any([6]), "axis": np.zeros(0, np.int64)}, {}, {}
    counted = {"input": d.ints([2, 5], 0, 6), "size": i32(d.integer(0, 6))}
    yield "DenseBincount", counted | {"weights": d.floats([2, 5])}, {}, CLOSE
    bins = {"value_range": np.float32([0, 1]), "nbins": i32(d.integer(1, 30))}
    yield "HistogramFixedWidth", {"values": d.ints([40], -2, 32, np.float32) / 30, **bins}, {}, {}
    yield "ListDiff", {"x": d.ints([6], 0, 5), "y": d.ints([d.integer(0, 4)], 0, 5)}, {}, {}


def layout(d):
    shape = d.shape(3)
    x, anything = d.floats(shape), d.any(shape)
    seq_dim, batch_dim, _ = d.rng.permutation(3).tolist()
    lengths = d.ints([shape[batch_dim]], 0, shape[seq_dim])
    scan = {"exclusive": d.flag(), "reverse": d.flag()}
    yield (
        "ReverseSequence",
        {"input": anything, "seq_lengths": lengths},
        {"seq_dim": seq_dim, "batch_dim": batch_dim},
        {},
    )
    yield "Concat", {"concat_dim": i32(d.integer(-3, 2)), "values": [anything, anything]}, {}, {}
    yield "ParallelConcat", {"values": [x[:1], -x[:1]]}, {"shape": [2, *shape[1:]]}, {}
    yield "Reverse", {"tensor": anything, "dims": d.ints([3], 0, 1, bool)}, {}, {}
    yield (
        "Roll",
        {"input": anything, "shift": d.ints([3], -9, 9), "axis": d.ints([3], -3, 2)},
        {},
        {},
    )
    yield (
        "UnravelIndex",
        {"indices": d.ints(d.shape(d.integer(0, 1)), 0, x.size - 1), "dims": i32(shape)},
        {},
        {},
    )
    yield "CumulativeLogsumexp", {"x": 50 * x, "axis": i32(d.integer(-3, 2))}, scan, CLOSE
    yield "Empty", {"shape": i32(shape)}, {"dtype": tf.int32, "init": True}, {}
    for source, target in (("NHWC", "NCHW"), ("NDHWC", "WCDNH")):
        formats, rank = {"src_format": source, "dst_format": target}, len(source)
        vector = d.ints([d.choice([rank, rank - 2]), 2][: d.integer(1, 2)], 0, 99)
        yield "DataFormatDimMap", {"x": d.ints([6], -rank, rank - 1)}, formats, {}
        yield "DataFormatVecPermute", {"x": vector}, formats, {}


def images(d):
    x, size = d.floats([3, 5, 6, 2]), d.ints([2], 1, 7)
    for op, centered, normalized in itertools.product(
        ("ExtractGlimpse", "ExtractGlimpseV2"), (False, True), (False, True)
    ):
        attrs = {
            "centered": centered,
            "normalized": normalized,
            "uniform_noise": False,
            "noise": "zero",
        }
        yield (
            op,
            {"input": x, "size": size, "offsets": d.floats([3, 2]) * (0.5 if normalized else 3)},
            attrs,
            {},
        )
    numbers = dict(
        zip(["contrast_factor", "min_value", "max_value"], np.float32([1.5, 20, 220]), strict=True)
    )
    yield "AdjustContrast", {"images": d.ints([2, 3, 3, 2], 0, 255, np.uint8), **numbers}, {}, CLOSE


def randomness(d):
    seeds, seed = {"seed": d.integer(1, 99), "seed2": 7}, {"seed": d.ints([2], -99, 99)}
    keyed = {
        "key": d.ints([1], 0, 2**62, np.uint64),
        "counter": d.ints([2], 0, 2**62, np.uint64),
        "alg": i32(1),
    }
    alpha, rate = np.float32([0.2, 1, 1.01, 30]), np.float32([0, 0.5, 9, 10, 400])
    logits = {
        "logits": np.where(d.ints([3, 5], 0, 4), d.floats([3, 5]), -np.inf),
        "num_samples": i32(5),
    }
    yield (
        "RandomCrop",
        {"image": d.floats([5, 6, 2]), "size": d.ints([2], 1, 5, np.int64)},
        seeds,
        {},
    )
    yield "RandomGamma", {"shape": i32([20]), "alpha": alpha}, seeds, CLOSE
    yield "StatelessRandomGammaV2", {"shape": i32([20, 4]), **seed, "alpha": alpha}, {}, CLOSE
    yield (
        "StatelessRandomGammaV3",
        {"shape": i32([20, 4]), **keyed, "alpha": np.float64(alpha)},
        {},
        TIGHT,
    )
    yield "RandomPoisson", {"shape": i32([20]), "rate": rate}, seeds, {}
    yield "RandomPoissonV2", {"shape": i32([20]), "rate": rate}, seeds, {}
    yield (
        "StatelessRandomPoisson",
        {"shape": i32([20, 5]), **seed, "lam": rate},
        {"dtype": tf.int32},
        {},
    )
    yield "Multinomial", logits, seeds, {}
    yield "StatelessMultinomial", logits | seed, {}, {}
    yield "StatelessShuffle", {"value": d.any([9, 2]), **keyed}, {}, {}
    yield (
        "StatelessRandomUniformFullInt",
        {"shape": i32([5]), **seed},
        {"dtype": d.choice([tf.int32, tf.uint64])},
        {},
    )
    yield "StatelessRandomGetKeyCounterAlg", seed, {}, {}


def cases(seed=0):
    for family in (
        elementwise,
        fourier,
        matrices,
        diagonals,
        segments,
        ranking,
        layout,
        images,
        randomness,
    ):
        for number, (op, inputs, attrs, tolerance) in enumerate(family(Draw(seed))):
            yield Case(op, f"{family.__name__}_{number}", inputs, attrs, **tolerance)
