"""Record, from TensorFlow, what the tests check our messages against. Needs tensorflow-cpu."""

import json
import sys
from pathlib import Path

from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path.insert(0, str(TESTS))

from recordings import schema_of  # noqa: E402

schema = schema_of(saved_model_pb2.SavedModel.DESCRIPTOR)
lines = [f"{json.dumps(name)}: {json.dumps(schema[name])}" for name in sorted(schema)]
(TESTS / "data/message_fields.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

# This model packs its assets in Any messages, which text format spells out by type name.
folder = TESTS / "data/files/vocabulary_main_op"
model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
(folder / "saved_model.pbtxt").write_text(text_format.MessageToString(model, indent=0))
