"""Sparse and ragged ops. Another `seed` gives other cases of the same kinds."""

import functools
import itertools

import numpy as np
import tensorflow as tf

from op_cases import Case

CLOSE = {"rtol": 1e-6, "atol": 1e-6}


def named(names, values):
    return dict(zip(names.split(), values, strict=True))


def cases(seed=0):
    rng = np.random.default_rng(seed)
    for family in (sparse_cases, ragged_cases, packing_cases, merging_cases):
        yield from family(rng)


def drawn(rng, *shape, dtype=np.float32, density=0.4, shuffled=False):
    indices = np.argwhere(rng.random(shape) < density)
    indices = rng.permutation(indices) if shuffled else indices
    return indices, rng.integers(0, 5, len(indices)).astype(dtype), np.int64(shape)


def sparse_cases(rng):
    sparse = functools.partial(drawn, rng)
    plain, inputs = "indices values shape", "input_indices input_values input_shape"
    for name, density in {"some": 0.4, "none": 0}.items():
        indices, _, shape = tensor = sparse(2, 3, 4, density=density, shuffled=True)
        yield Case("SparseReorder", name, named(inputs, tensor))
        given = named("input_indices input_shape new_shape", [indices, shape, np.int64([-1, 6])])
        yield Case("SparseReshape", name, given)
        box = {"start": rng.integers(0, 3, 3), "size": rng.integers(1, 5, 3)}
        yield Case("SparseSlice", name, named(plain, sparse(2, 3, 4, density=density)) | box)
        parts = [sparse(2, size, 2, density=density) for size in (1, 3, 2)]
        given = named("indices values shapes", map(list, zip(*parts, strict=True)))
        yield Case("SparseConcat", name, given, {"concat_dim": -2})
        tensor = sparse(6, 2, density=density, shuffled=True)
        given = named("indices values dense_shape default_value", [*tensor, np.float32(9)])
        yield Case("SparseFillEmptyRows", name, given)
        given = named("a_indices a_values a_shape", sparse(3, 4, density=density))
        yield Case("SparseTensorDenseAdd", name, given | {"b": rng.random((3, 4), np.float32)})
        for kind, shape in {"Add": (3, 1), "Mul": (2, 1, 4), "Div": ()}.items():
            given = [*sparse(2, 3, 4, density=density), np.float32(rng.normal(size=shape))]
            given = named("sp_indices sp_values sp_shape dense", given)
            yield Case(f"SparseDenseCwise{kind}", name, given, **CLOSE)
        for keep in (False, True):
            axes = {"reduction_axes": np.int32([0, -1] if keep else 1)}
            given = named(inputs, sparse(2, 3, 4, dtype=np.int32, density=density)) | axes
            yield Case("SparseReduceSum", f"{name}_{keep}", given, {"keep_dims": keep})
    given = named("sp_indices sp_values sp_shape dense", [*sparse(1, 4), np.ones((2, 4), "f")])
    yield Case("SparseDenseCwiseMul", "too_large", given, refused=True)
    given = named(
        "input_indices input_shape new_shape", [indices, np.int64([2, 3, 4]), np.int64([-1, 5])]
    )
    yield Case("SparseReshape", "uneven", given, refused=True)
    words = np.array([b"a\0", b"b"], object)
    names = "sparse_indices output_shape sparse_values default_value"
    yield Case(
        "SparseToDense", "strings", named(names, [np.int32([0, 2]), np.int32([4]), words, b"\0"])
    )
    for name, indices in {"unsorted": [2, 0], "outside": [0, 4]}.items():
        yield Case(
            "SparseToDense",
            name,
            named(names, [np.int32(indices), np.int32([4]), words, b""]),
            refused=True,
        )

    for first, second in itertools.product((False, True), repeat=2):
        indices, values, shape = sparse(*(3, 4)[:: -1 if first else 1], dtype=np.complex64)
        b = np.complex64(rng.normal(size=(2, 4) if second else (4, 2)) * (1 + 2j))
        given = named("a_indices a_values a_shape b", [indices, values * (2 - 1j), shape, b])
        attrs = {"adjoint_a": first, "adjoint_b": second}
        yield Case("SparseTensorDenseMatMul", f"{first}_{second}", given, attrs, 1e-5, 1e-5)
    for kind in ("Sum", "Mean", "SqrtN"):
        rows = [rng.integers(0, 4, 6), np.sort(rng.integers(0, 4, 6))]
        given = named("data indices segment_ids", [rng.random((4, 2, 2), np.float32), *rows])
        yield Case(f"SparseSegment{kind}", "drawn", given, **CLOSE)
        given = given | {"num_segments": 6}
        yield Case(f"SparseSegment{kind}WithNumSegments", "drawn", given, **CLOSE)
    for name, shape in {"vector": [9], "weighted": [3, 5], "binary": [3, 5]}.items():
        indices, values, shape = sparse(*shape, dtype=np.int32)
        weights = rng.random(len(values) * (name == "weighted"), np.float32)
        given, attrs = (
            {"values": values, "size": 4, "weights": weights},
            {"binary_output": name == "binary"},
        )
        yield Case(
            "SparseBincount", name, given | {"indices": indices, "dense_shape": shape}, attrs
        )
        splits = np.searchsorted(indices[:, 0], np.arange(shape[0] + 1))
        yield Case("RaggedBincount", name, given | {"splits": splits}, attrs)
    names = " ".join(f"{a}_{b}" for a in ("hypothesis", "truth") for b in plain.split())
    for normalize in (False, True):
        given = named(names, [*sparse(3, 2, 6, dtype=np.int64), *sparse(2, 3, 4, dtype=np.int64)])
        yield Case("EditDistance", str(normalize), given, {"normalize": normalize})


def ragged_cases(rng):
    def ragged(rows, rank, *inner):
        nested = []
        for _ in range(rank):
            nested.append(np.cumulative_sum(rng.integers(0, 4, rows), include_initial=True))
            rows = nested[-1][-1]
        return nested, rng.integers(1, 99, (rows, *inner), np.int32)

    for name, (rank, *inner) in {"flat": [1], "nested": [2, 2]}.items():
        nested, values = ragged(4, rank, *inner)
        given = {"rt_nested_splits": nested, "rt_dense_values": values}
        yield Case("RaggedTensorToSparse", name, given)
        for shape in [(), (5,), (2, 2)]:
            indices = rng.integers(0, 4, shape)
            given = named(
                "params_nested_splits params_dense_values indices", [nested, values, indices]
            )
            attrs = {"OUTPUT_RAGGED_RANK": rank + len(shape) - 1}
            yield Case("RaggedGather", f"{name}_{len(shape)}", given, attrs)
        ids = [np.repeat(np.arange(len(splits) - 1), np.diff(splits)) for splits in nested]
        for kind, (shape, kinds, partitions) in {
            "splits": (-1, ["ROW_SPLITS"] * rank, nested),
            "cut": ([3, *[2] * rank, *inner], ["ROW_SPLITS"] * rank, nested),
            "ids": (
                [5] + [-1] * (rank + len(inner)),
                ["FIRST_DIM_SIZE"] + ["VALUE_ROWIDS"] * rank,
                [np.int64(4), *ids],
            ),
        }.items():
            given = [np.int64(shape), values, rng.integers(-9, 0, inner, np.int32), partitions]
            given = named("shape values default_value row_partition_tensors", given)
            yield Case(
                "RaggedTensorToTensor", f"{name}_{kind}", given, {"row_partition_types": kinds}
            )
    given = {"rt_nested_splits": [np.int64([0, 3, 2])], "rt_dense_values": np.int32([1, 2])}
    yield Case("RaggedTensorToSparse", "falling", given, refused=True)
    for dtype in (np.int32, np.float32):
        bounds = [dtype(rng.normal(size=4) * 5), dtype(3), dtype(rng.choice([-2.5, 1.3, 2], 4))]
        yield Case("RaggedRange", dtype.__name__, named("starts limits deltas", bounds), **CLOSE)
    yield Case("RaggedRange", "still", named("starts limits deltas", [0, 3, 0]), refused=True)


def packing_cases(rng):
    def packed(*shape):
        return [tf.io.serialize_tensor(part).numpy() for part in drawn(rng, *shape)]

    for name, density in {"some": 0.4, "none": 0}.items():
        tensor = drawn(rng, 3, 2, 2, density=density)
        for op in ("SerializeSparse", "SerializeManySparse"):
            yield Case(op, name, named("sparse_indices sparse_values sparse_shape", tensor))
    rows = np.array([packed(*rng.integers(1, 4, 2)) for _ in range(4)], object)
    for op, name, x in [
        ("DeserializeSparse", "one", rows[0]),
        ("DeserializeSparse", "matrix", rows.reshape(2, 2, 3)),
        ("DeserializeManySparse", "vector", rows),
    ]:
        yield Case(op, name, {"serialized_sparse": x}, {"dtype": tf.float32})
    words = tf.io.serialize_sparse(tf.sparse.from_dense(["a", "", "é" * 99])).numpy()
    yield Case("DeserializeSparse", "strings", {"serialized_sparse": words}, {"dtype": tf.string})
    given = {"serialized_sparse": np.array([packed(2), packed(2, 2)], object)}
    yield Case("DeserializeSparse", "two_ranks", given, {"dtype": tf.float32}, refused=True)


def merging_cases(rng):
    pair = "a_indices a_values a_shape b_indices b_values b_shape"
    for name, density in {"some": 0.6, "none": 0}.items():
        indices, values, shape = drawn(rng, 2, 3, 5, density=density)
        tensor = indices, values - 3, shape
        given = named(pair, [*tensor, *drawn(rng, 2, 3, 5)])
        yield Case("SparseAdd", name, given | {"thresh": np.float32(2)})
        yield Case("SparseSparseMaximum", name, given)
        yield Case("SparseSparseMinimum", name, given)
        yield Case("SparseSoftmax", name, named("sp_indices sp_values sp_shape", tensor), **CLOSE)
        given = named("indices values shape split_dim", [*tensor, np.int64(-1)])
        yield Case("SparseSplit", name, given, {"num_split": 3})
        given = named("input_indices input_values input_shape reduction_axes", [*tensor, 1])
        yield Case("SparseReduceMax", name, given, {"keep_dims": not density})
    given = named(pair, [*tensor, *drawn(rng, 2, 3, 4)])
    yield Case("SparseSparseMaximum", "other_shape", given, refused=True)
