"""`pixgraph opgen`: what it reads, and the module that it writes."""

import inspect
import os
import re
import runpy
import subprocess
import sys
import typing
from pathlib import Path

import numpy as np
import pytest
from builders import chain, session_of
from google.protobuf import text_format
from recordings import DATA

import pixgraph as pg
from pixgraph._src.proto.op_def_pb2 import OpList

ROOT = Path(__file__).parents[2]
AWKWARD = Path(__file__).with_name("awkward_ops.pbtxt").read_text("utf-8")
EVERY_ATTR, _, SAY, *_ = text_format.Parse(AWKWARD, OpList()).op
TWICE = """op { name: "Twice"
  input_arg { name: "x" type_attr: "T" } output_arg { name: "y" type_attr: "T" }
  attr { name: "T" type: "type" } %s }"""


def stored_attrs(tensor):
    return {name: str(value) for name, value in tensor.op.node_def.attr.items()}


def test_every_kind_of_default_reaches_the_node(generate, session):
    expected = {attr.name: str(attr.default_value) for attr in EVERY_ATTR.attr}
    assert stored_attrs(generate(AWKWARD).every_attr()) == expected


def test_every_kind_of_default_can_be_changed(generate, session):
    others = {"string": 's: "x"', "int": "i: 0", "float": "f: 0", "bool": "b: false"}
    others |= {"type": "type: DT_BOOL", "shape": "shape {}", "func": 'func { name: "x" }'}
    others |= {"tensor": "tensor { dtype: DT_BOOL }"}
    attrs = defaults = ""
    for attr in EVERY_ATTR.attr:
        other = others.get(attr.type, "list {}")
        attrs += f'attr {{ name: "{attr.name}" type: "{attr.type}" default_value {{ {other} }} }}'
        defaults += f'attr_default {{ name: "{attr.name}" value {{ {attr.default_value} }} }}'
    made = generate(
        f'op {{ name: "Changed" output_arg {{ name: "y" type: DT_BOOL }} {attrs} }}',
        f'op {{ name: "Changed" {defaults} }}',
    )
    expected = {attr.name: str(attr.default_value) for attr in EVERY_ATTR.attr}
    nones = dict.fromkeys(inspect.signature(made.changed).parameters)
    assert stored_attrs(made.changed()) == stored_attrs(made.changed(**nones)) == expected


def test_lists_and_names_that_python_has_taken(generate):
    made = generate(AWKWARD)

    @pg.register_kernel("My>Lists")
    def _(same, mixed, *, lambda_, name):
        return [sum(same)] * lambda_, mixed[:], name

    result = made.MyLists(in__=[1, 2], in_=[0.5, "a"], lambda_=2, name_="given")
    values = pg.nest.map_structure(lambda x: x.numpy(), result._asdict())
    assert values == {"list": [3, 3], "count": [0.5, b"a"], "x_Tensor": b"given"}
    assert {"Float", "float", "Tensor", "None_", "import_", "annotations_"} < set(made.__all__)
    assert typing.get_type_hints(made.every_attr)["f"] == float | None


def test_text_stays_text(generate, session):
    made = generate(AWKWARD)
    (say,) = (getattr(made, name) for name in made.__all__ if name.startswith("say"))
    words = f"{SAY.summary} {SAY.description}".split()
    assert say.__doc__.split()[: len(words)] == words
    spoken = say(1.0)
    assert spoken.op.type == SAY.name
    assert spoken.op.get_attr('a"b') == SAY.attr[0].default_value.s
    with pytest.raises(pg.errors.NotFoundError) as raised:
        session.run(spoken)
    exec(inspect.cleandoc("\n" + str(raised.value).split("--plugin:")[1]).replace("...", "7"), {})
    assert session.run(spoken) == 7


@pytest.mark.lint
def test_the_module_is_clean(generate):
    generate(AWKWARD + (DATA / "op_defs.pbtxt").read_text())
    Path("use.py").write_text("import made\n\nsize: int = made.top_kv2([1], 1).values\n")
    for config in ("--isolated", f"--config={ROOT / 'pyproject.toml'}"):
        for command in (["check"], ["format", "--check"]):
            subprocess.run([sys.executable, "-m", "ruff", *command, config, "made.py"], check=True)
    mypy = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--follow-imports=silent",
        "made.py",
        "use.py",
    ]
    errors = subprocess.run(mypy, capture_output=True, text=True).stdout.splitlines()[:-1]
    assert [line.partition(" (")[0] for line in errors] == [
        "use.py:3: error: Incompatible types in assignment"
    ]


def test_the_module_is_the_same_from_run_to_run_and_from_either_format(generate):
    generate(AWKWARD)
    ops = text_format.Parse(AWKWARD, OpList()).op
    Path("ops.pb").write_bytes(OpList(op=reversed(ops)).SerializeToString())
    command = [sys.executable, "-m", "pixgraph", "opgen", "ops.pb", "--out", "again.py"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert Path("again.py").read_bytes() == Path("made.py").read_bytes()


def test_a_module_from_an_earlier_release_still_works():
    made = runpy.run_path(DATA / "generated_wrappers.py.txt")
    pg.register_kernel("Studio>Vignette")(lambda images, *, strength: images * strength)
    assert float(made["shade"](3.0)) == 6
    assert int(made["seven"]()) == 7


def test_the_registry_gives_the_names_of_raw_ops(pixgraph):
    Path("mine.py").write_text(
        'import pixgraph as pg\npg.register_op("Mine", ["x: float"], ["y: float"])(abs)'
    )
    pixgraph("opgen", "--out", "made.py", "--plugin", "mine.py")
    made = runpy.run_path("made.py")
    assert set(made["__all__"]) - set(dir(pg.raw_ops)) == {"Mine", "mine"}
    assert set(pg.raw_ops.__all__) < set(made["__all__"])
    assert made["Sum"](input=[1, 2], reduction_indices=0).numpy() == 3
    assert made["mine"](-2.0).numpy() == 2


def test_a_model_gives_its_own_ops(pixgraph):
    pixgraph("opgen", DATA / "models/augment/model", "--out", "made.py")
    made = runpy.run_path("made.py")
    assert "ResizeBilinear" in made["__all__"]
    assert "Conv3D" not in made["__all__"]
    assert made["cast"]([1.5], pg.int32).numpy().tolist() == [1]


def test_a_declared_op_builds_graphs_and_runs_once_it_has_a_kernel(generate):
    made = generate(TWICE % "")
    with pytest.raises(pg.errors.NotFoundError, match=r'register_kernel\("Twice"\)'):
        made.twice(1.0)
    with pg.Graph().as_default() as graph:
        assert made.twice(np.int8(4), name="y").dtype is pg.int8
    session = session_of(graph.as_graph_def())
    with pytest.raises(pg.errors.NotFoundError, match=r'register_kernel\("Twice"\)'):
        session.run("y:0")
    pg.register_kernel("Twice")(lambda x: 2 * x)
    assert (session.run("y:0"), made.twice(1.0).numpy()) == (8, 2)


def test_an_effect_with_no_kernel_is_not_dropped(generate):
    made = generate('op { name: "Beep" is_stateful: true }')
    with pytest.raises(pg.errors.NotFoundError, match="Beep"):
        pg.function(lambda: made.beep() and pg.constant(1))()


def test_two_modules_may_declare_versions_of_one_op(generate):
    new = generate(TWICE % 'attr { name: "plus" type: "int" default_value { i: 0 } }')
    old = generate(TWICE % "")
    pg.register_kernel("Twice")(lambda x, *, plus: 2 * x + plus)
    assert (old.twice(1).numpy(), new.twice(1, 5).numpy()) == (2, 7)
    with pytest.raises(ValueError, match="'Twice' is already declared"):
        generate('op { name: "Twice" }')


def test_an_attr_that_our_op_lacks_is_not_offered(generate):
    made = generate(TWICE.replace("Twice", "Neg") % 'attr { name: "fast" type: "bool" }')
    assert "ops.pbtxt:1: pixgraph's Neg has no attr 'fast'" in made.output
    assert list(inspect.signature(made.neg).parameters) == ["x", "name"]
    made = generate('op { name: "Neg" } op { name: "Other" }')
    assert "pixgraph's Neg has other inputs" in made.output
    assert made.__all__ == ["Other", "other"]


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ('name: "A" inputs {}', 'no field named "inputs"'),
        ('summary: "A"', "must have a name"),
        ('name: "A" input_arg { name: "x" }', "'x' must have one of type"),
        ('name: "A" input_arg { name: "x" type_attr: "T" }', "needs an attr 'T' of type type"),
        ('name: "A" attr { name: "n" type: "integer" }', "'integer' is not an attr type"),
        ('name: "A" attr { name: "n" type: "int" default_value { f: 1 } }', "of type int"),
        ('name: "A" attr { name: "n" type: "int" } attr { name: "n" type: "int" }', "of its own"),
        ('name: "Fine" is_stateful: true', "differs from the one at ops.pbtxt:1"),
        ('name: "fine"', "would both be named fine"),
    ],
)
def test_a_bad_op_list(generate, op, cause):
    message = generate(f'op {{ name: "Fine" }}\n\nop {{ {op} }}', exits=2)
    assert message.startswith("pixgraph: ops.pbtxt:3: ")
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no ops"),
        (OpList(op=[EVERY_ATTR]).SerializeToString()[:-5], "neither a whole OpList nor a model"),
        (chain(["Tanh"]).SerializeToString(), "holds no list of ops"),
        (None, "does not exist"),
    ],
)
def test_a_file_that_is_no_op_list(pixgraph, content, cause):
    if content is not None:
        Path("ops.pb").write_bytes(content)
    assert cause in pixgraph("opgen", "ops.pb", "--out", "made.py", exits=2)


def test_a_file_that_was_written_by_hand_is_kept(generate, pixgraph):
    generate(TWICE % "")
    precious = "# Generated by `another tool`, and then edited.\n"
    Path("mine.py").write_text(precious)
    assert "--overwrite" in pixgraph("opgen", "ops.pbtxt", "--out", "mine.py", exits=2)
    assert Path("mine.py").read_text() == precious
    pixgraph("opgen", "ops.pbtxt", "--out", "mine.py", "--overwrite")
    assert Path("mine.py").read_text() == Path("made.py").read_text()


def test_out_is_a_python_file_or_a_link_to_one(generate, pixgraph):
    Path("made.py").symlink_to("target.py")
    generate(TWICE % "")
    assert "def twice" in Path("target.py").read_text()
    Path("folder.py").mkdir()
    for out in ("-", "folder.py"):
        assert "--out must name a file" in pixgraph("opgen", "ops.pbtxt", "--out", out, exits=2)


@pytest.mark.tensorflow
def test_all_of_tensorflows_ops(tf, pixgraph):
    from tensorflow.python.client import pywrap_tf_session as c_api

    from pixgraph._src.opgen.definitions import SUPERSEDED

    listed = c_api.TF_GetBuffer(c_api.TF_GetAllOpList())
    Path("ops.pb").write_bytes(listed)
    assert "warning" not in pixgraph("opgen", "ops.pb", "--out", "made.py")
    made, ops = runpy.run_path("made.py"), OpList.FromString(listed).op
    deprecated = {op.name for op in ops if op.HasField("deprecation")}
    absent = {op.name for op in ops if op.name not in made}
    assert {name for name in absent if re.fullmatch(r"_?[A-Z]\w+", name)} == {*deprecated, "None"}
    assert {"None_", "NamespaceTestStringOutput", "_MklDummyPadWithConv2D"} < made.keys()
    assert deprecated.intersection(dir(pg.raw_ops)) == SUPERSEDED
    for command in (
        ["ruff", "check", "--isolated"],
        ["mypy", "--strict", "--follow-imports=silent"],
    ):
        subprocess.run([sys.executable, "-m", *command, "made.py"], check=True)

    assert made["top_kv2"]([3, 9, 5], 2).indices.numpy().tolist() == [1, 2]
    with pg.Graph().as_default() as graph:  # An op that we lack, built here and run there.
        made["StringNGrams"](
            data=["a", "b", "c"],
            data_splits=np.int64([0, 3]),
            ngram_widths=[2],
            separator="-",
            left_pad="",
            right_pad="",
            pad_width=0,
            preserve_short_sequences=False,
            name="pairs",
        )
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        written = graph.as_graph_def().SerializeToString()
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(written), name="")
        assert session.run("pairs:0").tolist() == [b"a-b", b"b-c"]
