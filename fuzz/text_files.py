"""The text files that people write: OpDefs, overrides, graphs, lists and the file `checkpoint`.

The first byte of an input picks the reader.
"""

import warnings
from pathlib import Path

import pixgraph as pg
from pixgraph._src.batch.classes import read_labels
from pixgraph._src.batch.inputs import read_list
from pixgraph._src.core.registry import OPS
from pixgraph._src.models.files import read_graph_file
from pixgraph._src.models.op_lists import read_op_list
from pixgraph._src.opgen import definitions, modules, wrappers
from pixgraph._src.opgen.overrides import read_overrides
from pixgraph._src.ops.table_kinds import StaticTable
from pixgraph._src.storage.checkpoints import find_checkpoint

COVERED = [
    *(f"pixgraph._src.{x}" for x in ("storage", "batch", "ops.tables", "core.interface")),
    *(f"pixgraph._src.opgen.{x}" for x in ("def", "doc", "lit", "mod", "over", "wrap")),
    "google.protobuf.text_format",
]
AWKWARD = Path(__file__).resolve().parents[1] / "tests/extending/awkward_ops.pbtxt"
OP = """op { name: "Mine" input_arg { name: "x" type_attr: "T" number_attr: "N" }
  output_arg { name: "y" type: DT_FLOAT } attr { name: "T" type: "type" }
  attr { name: "N" type: "int" has_minimum: true minimum: 1 }
  attr { name: "k" type: "int" default_value { i: 1 } } summary: "Do it." }"""
OVERRIDE = """op { name: "Mine" rename_to: "Other" alias: "Third" hide: false
  input_rename { from: "x" to: "z" } attr_default { name: "k" value { i: 2 } }
  attr_rename { from: "k" to: "j" } output_rename { from: "y" to: "w" } }"""
GRAPH = """meta_info_def { any_info {
  [type.googleapis.com/tensorflow.AssetFileDef] { filename: "a" } } }
graph_def { node { name: "x" op: "Const"
  attr { key: "value" value { tensor { float_val: 1 } } } } }"""

warnings.simplefilter("ignore")


def generate(op_list, overrides=()):
    listed = definitions.from_list(read_op_list(op_list))
    planned = wrappers.plan(listed, read_overrides(overrides))
    compile(modules.write_module(planned, [x.interface for x in listed]), "generated", "exec")


def read_state(path):
    path.replace("checkpoint")
    find_checkpoint(Path())
    pg.train.latest_checkpoint(".")


def read_vocabulary(path):
    columns = {"key_index": 0, "value_index": 1, "vocab_size": -1, "delimiter": "\t", "offset": 0}
    table = StaticTable(pg.string, pg.int32, (), ())
    OPS["InitializeTableFromTextFile"].kernel(table, pg.constant(str(path))._array, **columns)


READERS = [
    (generate, OP),
    (generate, AWKWARD.read_text()),
    (lambda path: generate(Path("op.txt"), [path]), OVERRIDE),
    (read_graph_file, GRAPH),
    (read_state, 'model_checkpoint_path: "C:\\\\a\\\\m-1"\nall_model_checkpoint_paths: "../m-2"\n'),
    (read_vocabulary, "cat\t1\r\ncafé\t-20\n"),
    (read_labels, "cat\r\ncafé\n"),
    (lambda path: list(read_list(path)), '"a\\b.png" \r\ncafé\n'),
]


def seeds():
    Path("op.txt").write_text(OP)
    for name in ("m-1.index", "m-2.index"):
        Path(name).touch()
    return [bytes([at]) + text.encode() for at, (_, text) in enumerate(READERS)]


def run(data):
    (path := Path("input.pbtxt")).write_bytes(data[1:])
    READERS[int.from_bytes(data[:1]) % len(READERS)][0](path)
