import json

import ml_dtypes
import numpy as np
import pytest
from google.protobuf import text_format
from recordings import DATA, schema_of

import pixgraph as pg
from pixgraph._src.core.tensor_proto import make_ndarray, make_proto
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SavedModel
from pixgraph._src.proto.tensor_pb2 import TensorProto
from pixgraph._src.storage.messages import parse_message


def test_fields_are_tensorflows():
    assert schema_of(SavedModel.DESCRIPTOR) == json.loads(
        (DATA / "message_fields.json").read_text()
    )


@pytest.mark.parametrize(
    ("path", "kind"),
    [(DATA / "models/collections/model.ckpt.meta", MetaGraphDef)]
    + [(path, SavedModel) for path in sorted(DATA.rglob("saved_model.pb"))],
)
def test_every_field_of_a_real_file_is_known(path, kind):
    message = kind.FromString(path.read_bytes())
    message.DiscardUnknownFields()
    assert message.ByteSize() == path.stat().st_size
    assert text_format.Parse(text_format.MessageToString(message), kind()) == message


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_tensorflows_text_equals_its_binary(tmp_path, mark, line_end):
    folder = DATA / "models/vocabulary_main_op/model"
    text = (DATA / "vocabulary_main_op.pbtxt").read_text()
    assert "[type.googleapis.com/tensorflow.AssetFileDef]" in text
    (tmp_path / "saved_model.pbtxt").write_text(mark + text, "utf-8", newline=line_end)
    path = tmp_path / "saved_model.pbtxt"
    parsed = parse_message(path, path.read_bytes(), SavedModel, text=True)
    assert parsed == SavedModel.FromString((folder / "saved_model.pb").read_bytes())


def tensor(dtype, shape, values):
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    text = f"dtype: {dtype} tensor_shape {{ {dims} }} {values}"
    return make_ndarray(text_format.Parse(text, TensorProto()))


@pytest.mark.parametrize(
    ("dtype", "shape", "values", "expected"),
    [
        ("DT_FLOAT", [4], "float_val: [1, 2]", np.float32([1, 2, 2, 2])),
        ("DT_FLOAT", [2], "", np.float32([0, 0])),
        ("DT_INT64", [], "int64_val: [5, 6]", np.int64(5)),
        ("DT_UINT8", [2, 1], "int_val: 200", np.uint8([[200], [200]])),
        ("DT_INT32", [0], "", np.int32([])),
        ("DT_HALF", [], "half_val: 15360", np.float16(1)),
        ("DT_BFLOAT16", [1], "half_val: 16256", np.ones(1, ml_dtypes.bfloat16)),
        ("DT_COMPLEX64", [1], "scomplex_val: [1, 2]", np.complex64([1 + 2j])),
        ("DT_INT16", [1], r'tensor_content: "\001\002" int_val: 9', np.int16([513])),
        ("DT_STRING", [2], r'string_val: "a\000"', np.array([b"a\0", b"a\0"], object)),
        ("DT_STRING", [2], r'tensor_content: "\002\000ab"', np.array([b"ab", b""], object)),
    ],
)
def test_tensor_values(dtype, shape, values, expected):
    array = tensor(dtype, shape, values)
    np.testing.assert_array_equal(array, expected, strict=True)
    np.testing.assert_array_equal(make_ndarray(make_proto(array)), expected, strict=True)
    assert not array.flags.writeable


@pytest.mark.parametrize(
    ("dtype", "shape", "values", "cause"),
    [
        ("DT_FLOAT", [2], 'tensor_content: "abcd"', "needs 8 bytes, got 4"),
        ("DT_STRING", [2], r'tensor_content: "\005\000ab"', "do not hold 2 strings"),
        ("DT_FLOAT", [-1], "", "fully known"),
    ],
)
def test_contradictory_tensors_are_refused(dtype, shape, values, cause):
    with pytest.raises(ValueError, match=cause):
        tensor(dtype, shape, values)


def test_a_repeated_value_takes_no_memory():
    pg.config.set_limits(tensor_bytes=4 * 10**12)
    assert tensor("DT_FLOAT", [10**6, 10**6], "float_val: 3")[-1, -1] == 3


def test_a_truncated_file_is_named(tmp_path):
    path = tmp_path / "saved_model.pb"
    path.write_bytes((DATA / "models/augment/model/saved_model.pb").read_bytes()[:5000])
    with pytest.raises(pg.errors.DataLossError, match=r"saved_model\.pb is not a whole SavedModel"):
        pg.load(tmp_path)
