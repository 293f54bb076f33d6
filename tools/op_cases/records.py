"""Examples, serialized tensors and summaries. Another `seed` gives other such cases."""

import numpy as np
import tensorflow as tf

from op_cases import Case

TYPES = {"f": tf.float32, "i": tf.int64, "s": tf.string}  # By the first letter of a key.
LOOSE = ["f_any", "i_any", "s_any", "i_absent"]
RAGGED = [f"{key}_ragged" for key in LOOSE]  # A key may have only one role.
NO_TEXT = np.array([], object)


def texts(items):
    return np.array([x.encode() if isinstance(x, str) else x for x in items], object)


def types(keys):
    return [TYPES[key[0]] for key in keys]


def cases(seed=0):
    rng = np.random.default_rng(seed)

    def feature(key, count=None):
        values = rng.integers(-9, 9, rng.integers(4) if count is None else count).tolist()
        if key[0] == "s":
            return {"bytes_list": {"value": [b"%d\0" % x for x in values]}}
        return {"float_list" if key[0] == "f" else "int64_list": {"value": values}}

    def features():
        counts = dict.fromkeys(LOOSE[:3] + RAGGED[:3]) | {
            "s_one": 1,
            "i_pairs": 2 * rng.integers(3),
        }
        some = {key: feature(key, n) for key, n in counts.items() if rng.random() < 0.7}
        return {"feature": some | {"f_box": feature("f", 4), "f_three": feature("f", 3)}}

    def lists():
        counts = dict.fromkeys(LOOSE[:3] + RAGGED[:3]) | {"s_frame": 1, "f_pair": 2}
        steps = {k: [feature(k, n) for _ in range(rng.integers(4))] for k, n in counts.items()}
        return {"feature_list": {key: {"feature": x} for key, x in steps.items()}}

    def batches(make):
        messages = texts([make().SerializeToString(deterministic=True) for _ in range(4)])
        return {"batch": messages, "single": messages[0], "empty": messages[:0]}

    yield from example_cases(batches(lambda: tf.train.Example(features=features())))
    yield from sequence_cases(
        batches(lambda: tf.train.SequenceExample(context=features(), feature_lists=lists()))
    )
    yield from tensor_cases(rng)
    yield from csv_cases()


DENSE = ["f_box", "s_one", "i_pairs"]
SHAPES = [[2, 2], [], [None, 2]]
DEFAULTS = [np.float32([]), np.array(b"none\0", object), np.int64(-1)]


def example_cases(batches):
    common = {
        "sparse_types": types(LOOSE),
        "dense_shapes": SHAPES,
    }
    attrs = common | {"num_sparse": 4, "ragged_value_types": types(LOOSE)}
    attrs["ragged_split_types"] = [tf.int32, tf.int64] * 2
    for name, serialized in batches.items():
        inputs = {"serialized": serialized, "dense_defaults": DEFAULTS}
        if name == "single":
            keys = {"sparse_keys": LOOSE, "dense_keys": DENSE, "num_sparse": 4}
            yield Case("ParseSingleExample", name, inputs, common | keys)
        else:
            keys = {"sparse_keys": list(texts(LOOSE)), "dense_keys": list(texts(DENSE))}
            yield Case("ParseExample", name, inputs | keys | {"names": NO_TEXT}, common)
        inputs = inputs | {"names": NO_TEXT, "dense_keys": texts(DENSE)}
        inputs |= {"sparse_keys": texts(LOOSE), "ragged_keys": texts(RAGGED)}
        if name == "single":  # For which TensorFlow leaves the row splits unset.
            none = {"ragged_value_types": [], "ragged_split_types": []}
            yield Case("ParseExampleV2", name, inputs | {"ragged_keys": NO_TEXT}, attrs | none)
        else:
            yield Case("ParseExampleV2", name, inputs, attrs)
    inputs = inputs | {"serialized": batches["batch"]}
    for name, change in {
        "required": {"dense_keys": texts(["f_absent", *DENSE[1:]])},
        "wrong_size": {"dense_keys": texts(["f_three", *DENSE[1:]])},
        "wrong_type": {"sparse_keys": texts([*LOOSE[:3], "f_three"])},
        "not_a_message": {"serialized": texts([b"\x89PNG\r\n"])},
    }.items():
        yield Case("ParseExampleV2", name, inputs | change, attrs, refused=True)


def sequence_cases(batches):
    steps, optional = ["s_frame", "f_pair", "i_none"], ["i_none"]
    keys = {"context_sparse_keys": LOOSE, "context_dense_keys": DENSE[:2]}
    keys |= {"feature_list_sparse_keys": LOOSE, "feature_list_dense_keys": steps}
    counts = {f"N{name.removesuffix('_keys')}": len(group) for name, group in keys.items()}
    common = {
        "context_sparse_types": types(LOOSE),
        "context_dense_shapes": SHAPES[:2],
        "feature_list_sparse_types": types(LOOSE),
        "feature_list_dense_types": types(steps),
        "feature_list_dense_shapes": [[], [2], [3]],
    }
    attrs = common | {name: n for name, n in counts.items() if name != "Ncontext_dense"}
    for part in ("context", "feature_list"):
        attrs[f"{part}_ragged_value_types"] = types(LOOSE)
        attrs[f"{part}_ragged_split_types"] = [tf.int32, tf.int64] * 2
    missing = "feature_list_dense_missing_assumed_empty"
    for name in ("single", "batch"):
        inputs = {"serialized": batches[name], "context_dense_defaults": DEFAULTS[:2]}
        inputs["debug_name"] = b"" if name == "single" else NO_TEXT
        if name == "single":
            own = {group: list(texts(x)) for group, x in keys.items()} | {missing: texts(optional)}
            yield Case("ParseSingleSequenceExample", name, inputs | own, common)
        else:
            own = common | keys | counts | {missing: optional}
            yield Case("ParseSequenceExample", name, inputs, own)
        ragged = dict.fromkeys(["context_ragged_keys", "feature_list_ragged_keys"], RAGGED)
        inputs = inputs | {group: texts(x) for group, x in (keys | ragged).items()}
        inputs[missing], own = np.isin(steps, optional), attrs
        if name == "single":
            inputs |= dict.fromkeys(ragged, NO_TEXT)
            own = attrs | {attr: [] for attr in attrs if "ragged" in attr}
        yield Case("ParseSequenceExampleV2", name, inputs, own)
    inputs = inputs | {missing: np.zeros(3, bool)}
    yield Case("ParseSequenceExampleV2", "required", inputs, attrs, refused=True)


def tensor_cases(rng):
    plugin = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "text"}).SerializeToString()
    for name, tensor in {
        "half": np.float16(rng.normal(size=(2, 3))),
        "scalar": np.int64(5),
        "empty": np.zeros((0, 2), bool),
        "strings": texts(["a\0", ""]),
    }.items():
        yield Case("SerializeTensor", name, {"tensor": tensor})
        inputs = {"serialized": tf.make_tensor_proto(tensor).SerializeToString()}
        yield Case("ParseTensor", name, inputs, {"out_type": tf.as_dtype(tensor.dtype)})
        given = {"tag": b"t", "tensor": tensor, "serialized_summary_metadata": plugin}
        yield Case("TensorSummaryV2", name, given)
    yield Case("ParseTensor", "wrong_type", inputs, {"out_type": tf.int32}, refused=True)

    yield Case("ScalarSummary", "one", {"tags": b"loss", "values": np.float32(0)})
    yield Case("ScalarSummary", "two", {"tags": texts("ab"), "values": rng.normal(size=2)})
    for name, values in {
        "floats": np.float32(rng.normal(size=(10, 3))),
        "integers": rng.integers(-2, 3, 20),
        "empty": np.float32([]),
    }.items():
        yield Case("HistogramSummary", name, {"tag": b"h", "values": values})
    yield Case("HistogramSummary", "nan", {"tag": b"h", "values": np.nan}, refused=True)
    a, b, c = (
        tf.compat.v1.Summary(value=[{"tag": tag, "simple_value": 1}]).SerializeToString()
        for tag in "abc"
    )
    yield Case("MergeSummary", "three", {"inputs": [a, texts([b, c])]})
    yield Case("MergeSummary", "same_tag", {"inputs": [a, a]}, refused=True)


def csv_cases():
    defaults = {"record_defaults": [np.int32([]), texts("?"), np.float32(0.5)]}
    for name, (lines, attrs) in {
        "quoted": ([['1,"a,""b""\n",1e3'], [' 2 ,"",']], {}),
        "plain": ('3;"a";NA', {"field_delim": ";", "use_quote_delim": False, "na_value": "NA"}),
        "chosen": (["x,4,y,b,,z"], {"select_cols": [1, 3, 4]}),
        "rest_unread": (['4,b,2,"x', '5,c,3,x"y'], {"select_cols": [0, 1, 2]}),
        "breaks": (["\n1,\r\na,2,\n"], {}),
        "none": ([], {}),
    }.items():
        records = np.array(lines, "S").astype(object)
        yield Case("DecodeCSV", name, {"records": records} | defaults, attrs)
    for line in ("", "1,a", "1,a,2,", ",a,1", '1,a"b,1', '1,"a"b,1', "1,a,1\n", "1.5,a,1"):
        yield Case("DecodeCSV", repr(line), {"records": line.encode()} | defaults, refused=True)
