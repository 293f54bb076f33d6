"""What tools/record_checkpoints.py saves. Python 3.7 reads this too, for TensorFlow 1."""

import numpy as np

GRID = np.arange(24).reshape(4, 6)
V1_DTYPES = [
    *("float16", "float32", "float64", "complex64", "complex128", "bool"),
    *("int8", "int16", "int32", "int64", "uint8"),
]
BUNDLE_DTYPES = [*V1_DTYPES, "uint16", "uint32", "uint64"]


def of_dtype(name):
    dtype = np.dtype(name)
    values = {"b": GRID % 3, "u": GRID * 11, "c": GRID - 0.5j * GRID[::-1]}
    return values.get(dtype.kind, GRID * 5.25 - 60).astype(dtype)


def whole_tensors(dtypes):
    return {
        **{"of/" + name: of_dtype(name) for name in dtypes},
        "step": np.array(-(2**40)),
        "empty": np.zeros((0, 3), "float32"),
        "title": np.array(b"\x00\xff", object),
        "na\u00efve": np.array([[b"ab", b""], [b"x" * 200, b"end\x00"]], object),
    }


# Each has its value, and its slices. Offsets past 63 and 8191 take longer codes in a key.
PARTITIONED = {
    "rows": (
        (np.arange(8400) % 251).astype("uint8").reshape(8400, 1),
        ["0,100:-", "100,8200:-", "8300,100:-"],
    ),
    "tiles": (of_dtype("float32"), ["0,1:0,2", "0,1:2,4", "1,3:0,5", "1,3:5,1"]),
    "words": (np.array([b"a", b"", b"ccc"], object), ["0,2", "2,1"]),
}


def cut(array, slice_spec):
    extents = [axis.split(",") for axis in slice_spec.split(":")]
    return array[
        tuple(slice(None) if x == ["-"] else slice(int(x[0]), sum(map(int, x))) for x in extents)
    ]


def shape_and_slice(array, slice_spec):
    return " ".join([*map(str, array.shape), slice_spec])


def tensors(dtypes):
    return {**whole_tensors(dtypes), **{name: value for name, (value, _) in PARTITIONED.items()}}
