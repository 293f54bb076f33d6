"""The set ops."""

import numpy as np

from op_cases import Case


def cases(seed=0):
    rng = np.random.default_rng(seed)

    def dense(name, width, dtype):
        values = rng.integers(-2, 4, (2, 3, width))
        return {name: values.astype("S").astype(object) if dtype is bytes else values.astype(dtype)}

    def sparse(name, width, dtype):
        (values,) = dense(name, width, dtype).values()
        kept = rng.random(values.shape) < 0.6
        parts = {
            "indices": np.argwhere(kept),
            "values": values[kept],
            "shape": np.int64(kept.shape),
        }
        return {f"{name}_{part}": value for part, value in parts.items()}

    forms = {"DenseToDense": (dense, dense), "DenseToSparse": (dense, sparse)}
    forms["SparseToSparse"] = sparse, sparse
    kinds = {"a-b": np.int32, "b-a": bytes, "intersection": np.int8, "union": np.int64}
    for operation, dtype in kinds.items():
        for name, (first, second) in forms.items():
            inputs = first("set1", 4, dtype) | second("set2", 3, dtype)
            yield Case(f"{name}SetOperation", operation, inputs, {"set_operation": operation})
        yield Case("SetSize", dtype.__name__, sparse("set", 5, dtype))
    for name, width in {"nothing_left": 2, "nothing_given": 0}.items():
        same = dict.fromkeys(("set1", "set2"), np.ones((2, width), np.int32))
        yield Case("DenseToDenseSetOperation", name, same, {"set_operation": "a-b"})
    unequal = {"set1": np.int32([[1], [2]]), "set2": np.int32([[1]])}
    yield Case(
        "DenseToDenseSetOperation", "batch", unequal, {"set_operation": "union"}, refused=True
    )
