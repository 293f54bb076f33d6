"""Record, from TensorFlow, what the tests check our messages against. Needs tensorflow-cpu."""

import json
import sys
from pathlib import Path

from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2, tensor_bundle_pb2
from tensorflow.core.util import saved_tensor_slice_pb2
from tensorflow.python.training import checkpoint_state_pb2

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS))

from recordings import schema_of  # noqa: E402


def write_fields(file, *kinds):
    schema = {name: x for kind in kinds for name, x in schema_of(kind.DESCRIPTOR).items()}
    lines = [f"{json.dumps(name)}: {json.dumps(schema[name])}" for name in sorted(schema)]
    (TESTS / "data" / file).write_text("{\n" + ",\n".join(lines) + "\n}\n")


write_fields("message_fields.json", saved_model_pb2.SavedModel)
write_fields(
    "checkpoints/message_fields.json",
    tensor_bundle_pb2.BundleHeaderProto,
    tensor_bundle_pb2.BundleEntryProto,
    saved_tensor_slice_pb2.SavedTensorSlices,
    checkpoint_state_pb2.CheckpointState,
)

# This model packs its assets in Any messages, which text format spells out by type name.
folder = TESTS / "data/models/vocabulary_main_op/model"
model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
(TESTS / "data/vocabulary_main_op.pbtxt").write_text(text_format.MessageToString(model, indent=0))
