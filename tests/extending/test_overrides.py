"""Each field of OpGenOverrides, their order, and their errors."""

import inspect
import runpy
from pathlib import Path

import numpy as np
import pytest
from builders import const, node, session_of, stored

import pixgraph as pg
from pixgraph._src.core.registry import OPS

BLEND = """
op {
  name: "BlendV2"
  summary: "Blends `a` into `b`, as `BlendV2` does"
  description: "Neither a nor `a[0]` changes. See `weight` and `sum` and `a`"
  input_arg { name: "a" type_attr: "T" description: "Like `b`." }
  input_arg { name: "b" type_attr: "T" }
  output_arg { name: "sum" type_attr: "T" description: "`a` times `weight`, and more." }
  output_arg { name: "rest" type_attr: "T" }
  attr { name: "T" type: "type" default_value { type: DT_FLOAT } }
  attr { name: "weight" type: "float" default_value { f: 2 } description: "Of `a`." }
  attr { name: "mode" type: "string" allowed_values { list { s: ["add", "mix"] } } }
}
"""
OLD_BLEND = 'op { name: "Blend" }'


@pytest.fixture(autouse=True)
def _blend_kernel():
    pg.register_kernel("BlendV2")(lambda a, b, *, weight: (a * weight + b, a - b))


@pytest.fixture
def override(generate):
    return lambda fields, **options: generate(
        BLEND, f'op {{ name: "BlendV2" {fields} }}', **options
    )


def parameters(function):
    return list(inspect.signature(function).parameters)


def names(module):
    return sorted(name for name in vars(module) if "blend" in name.lower() and "Output" not in name)


def test_with_no_override(generate):
    made = generate(BLEND)
    assert made.__all__ == ["BlendV2", "blend_v2"]
    assert parameters(made.blend_v2) == ["a", "b", "mode", "weight", "name"]
    assert list(map(float, made.BlendV2(a=3.0, b=1.0, mode="add"))) == [7, 2]


def test_skip_outweighs_the_other_fields(override):
    made = override('skip: true alias: "Blend" attr_default { name: "weight" value { s: "x" } }')
    assert names(made) == made.__all__ == []


def test_hide(override):
    made = override('hide: true alias: "Blend"')
    assert names(made) == ["_Blend", "_BlendV2", "_blend", "_blend_v2"]
    assert made.__all__ == []
    assert float(made._blend_v2(3.0, 1.0, "add").sum) == 7


def test_rename_to_drops_the_old_name(override):
    made = override('rename_to: "Blend"')
    assert names(made) == made.__all__ == ["Blend", "blend"]
    assert "as `Blend` does" in made.blend.__doc__
    assert names(override('rename_to: "blend_two"')) == ["blend_two"]


def test_an_alias_can_restore_it(override):
    made = override('rename_to: "Blend" alias: "BlendV2" alias: "Mix"')
    assert made.__all__ == ["Blend", "BlendV2", "Mix", "blend", "blend_v2", "mix"]
    assert made.Mix is made.BlendV2 is made.Blend
    assert made.mix is made.blend
    assert "as `BlendV2` does" in override('alias: "Mix"').mix.__doc__


@pytest.mark.parametrize(
    ("old", "entry"),
    [
        (OLD_BLEND, 'op { name: "Blend" skip: true }'),
        (OLD_BLEND, 'op { name: "Blend" hide: true }'),
        ('op { name: "Blend" deprecation { version: 3 } }', ""),
    ],
)
def test_a_name_that_is_free_can_be_taken(generate, old, entry):
    made = generate(BLEND + old, entry + 'op { name: "BlendV2" rename_to: "Blend" }')
    assert made.__all__ == ["Blend", "blend"]
    assert "weight" in parameters(made.blend)


def test_a_deprecated_op_of_ours_keeps_its_name_until_that_is_taken(generate):
    ops = _op_def_text("AdjustContrast", "AdjustContrastv2")
    assert "min_value" in parameters(generate(ops).adjust_contrast)
    made = generate(ops, 'op { name: "AdjustContrastv2" rename_to: "AdjustContrast" }')
    assert parameters(made.adjust_contrast) == ["images", "contrast_factor", "name"]


def test_attr_default(override):
    made = override('attr_default { name: "weight" value { f: 10 } }')
    assert inspect.signature(made.blend_v2).parameters["weight"].default == 10
    results = [made.blend_v2(3.0, 1.0, "add", *given).sum for given in ((), (None,), (0.0,))]
    assert list(map(float, results)) == [31, 31, 1]


def test_a_default_makes_a_required_attr_optional(override, session):
    made = override('attr_default { name: "mode" value { s: "mix" } }')
    assert parameters(made.blend_v2) == ["a", "b", "weight", "mode", "name"]
    assert made.blend_v2(3.0, 1.0).sum.op.get_attr("mode") == b"mix"


def test_the_default_of_an_inferred_type_is_that_of_plain_numbers(override):
    made = override('attr_default { name: "T" value { type: DT_DOUBLE } }')
    assert made.blend_v2(0.1, 0, "add").rest.numpy() == np.float64(0.1)
    assert made.blend_v2(np.float32([1]), 0, "add").rest.dtype is pg.float32


def test_an_old_graph_and_a_new_call_differ_in_a_default(generate):
    entry = 'op { name: "ResizeBilinear" attr_default { name: "align_corners" value { b: true } } }'
    made = generate(_op_def_text("ResizeBilinear"), entry)
    ramp = np.float32([0, 6]).reshape(1, 1, 2, 1)
    inputs = [const("ramp", ramp), const("size", np.int32([1, 4]))]
    old = session_of(stored([*inputs, node("y", "ResizeBilinear", "ramp", "size", T=pg.float32)]))
    with old.graph.as_default():
        made.resize_bilinear(ramp, [1, 4], name="new")
    again = session_of(old.graph.as_graph_def())
    for own in (old, again):
        assert own.run("y:0").ravel().tolist() == [0, 3, 6, 6]
        assert own.run("new:0").ravel().tolist() == [0, 2, 4, 6]


def test_renames_leave_the_node_as_it_was(override, session):
    made = override("""rename_to: "Mix"
        attr_rename { from: "weight" to: "alpha" }
        input_rename { from: "a" to: "top" }
        output_rename { from: "sum" to: "mixed" }""")
    result = made.Mix(top=3.0, b=1.0, mode="add", alpha=4.0)
    assert result._fields == ("mixed", "rest")
    definition = result.mixed.op.node_def
    assert (definition.op, sorted(definition.attr)) == ("BlendV2", ["T", "mode", "weight"])
    assert session.run(result.mixed) == 13

    doc = inspect.getdoc(made.mix)
    assert doc.startswith("Blends `top` into `b`, as `Mix` does\n")
    assert "Neither a nor `a[0]` changes. See `alpha` and `mixed` and `top`\n" in doc
    assert "alpha : float, optional\n    Of `top`." in doc
    assert "mixed : tensor of type T\n    `top` times `alpha`, and more." in doc


def test_a_default_goes_by_the_original_name_wherever_it_stands(override):
    rename = 'attr_rename { from: "weight" to: "alpha" }'
    default = 'attr_default { name: "%s" value { f: 5 } }'
    for name, expected in (("weight", 5), ("alpha", 2)):
        made = override(rename + default % name)
        assert inspect.signature(made.blend_v2).parameters["alpha"].default == expected
        assert ("has no attr 'alpha'" in made.output) == (name == "alpha")


def test_attrs_are_renamed_ahead_of_inputs_and_those_ahead_of_outputs(override):
    made = override("""output_rename { from: "sum" to: "b" }
        input_rename { from: "b" to: "weight" }
        attr_rename { from: "weight" to: "alpha" }""")
    assert "Blends `a` into `weight`" in made.blend_v2.__doc__
    assert "See `alpha` and `b`" in made.blend_v2.__doc__


def test_renames_run_in_turn_on_the_first_match(override):
    def renamed(*pairs):
        fields = [f'input_rename {{ from: "{old}" to: "{new}" }}' for old, new in pairs]
        return parameters(override(" ".join(fields)).blend_v2)[:2]

    assert renamed("ax", "xy") == ["y", "b"]
    assert renamed("ab", "bc") == ["c", "b"]
    assert renamed("at", "ba", "tb") == ["b", "a"]


def test_a_later_entry_replaces_an_earlier_one_whole(generate):
    first = 'op { name: "BlendV2" hide: true input_rename { from: "a" to: "top" } }'
    second = 'op { name: "BlendV2", rename_to: "Mix" }'
    for made in (generate(BLEND, first, second), generate(BLEND, first + second)):
        assert parameters(made.mix)[0] == "a"
    assert generate(BLEND, second, first).__all__ == []


def test_what_is_not_there(generate):
    made = generate(
        BLEND,
        """op { name: "Absent" rename_to: "BlendV2" }
        op {
          name: "BlendV2"
          input_rename { from: "weight" to: "alpha" }
        }""",
    )
    assert "warning: overrides_0.pbtxt:4: BlendV2 has no input 'weight'" in made.output
    assert "Absent" not in made.output
    assert "See `weight`" in made.blend_v2.__doc__


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('renamed: "x"', 'no field named "renamed"'),
        ("hide: maybe", 'Expected "true" or "false"'),
        ('attr_default { name: "weight" value { i: 1 } }', "must be of type float"),
        ('attr_default { name: "T" value { type: DT_INVALID } }', "DT_INVALID is not"),
        ('attr_default { name: "weight" }', "has no `value`"),
        ('attr_rename { from: "T" to: "mode" }', "already has something named 'mode'"),
        ('attr_default { name: "mode" value { s: "max" } }', "must be one of"),
        ('input_rename { from: "a" to: "b" }', "already has something named 'b'"),
        ('input_rename { from: "a" to: "name" }', "already has something named 'name'"),
        ('attr_rename < from: "weight" to: "a" >', "already has something named 'a'"),
        ('output_rename: [{ from: "sum" to: "rest" }]', "already has something named 'rest'"),
        ('input_rename { from: "a" }', "needs both"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_cause(generate, line, cause):
    text = f'# A {{ in a comment.\nop {{ name: "{{" }}\nop {{\n  name: "BlendV2"\n  {line}\n}}\n'
    message = generate(BLEND, "", text, exits=2)
    assert message.startswith("pixgraph: overrides_1.pbtxt:5: ")
    assert cause in message


@pytest.mark.parametrize("field", ['rename_to: "Blend"', 'alias: "Blend"', 'alias: "blend"'])
def test_two_ops_cannot_share_a_name(generate, field):
    message = generate(BLEND + OLD_BLEND, f'\nop {{ name: "BlendV2" {field} }}', exits=2)
    assert "overrides_0.pbtxt:2: the wrappers of 'BlendV2' and of 'Blend' would both" in message


def test_files_as_people_save_them(generate, pixgraph):
    entry = '# Café\n\nop {\n  name: "BlendV2"\n  rename_to: "Mix"\n}\n'
    generate(BLEND, entry)
    Path("windows.txt").write_bytes(entry.replace("\n", "\r\n").encode("utf-8-sig"))
    pixgraph("opgen", "ops.pbtxt", "--overrides", ", windows.txt,", "--out", "again.py")
    assert Path("again.py").read_bytes() == Path("made.py").read_bytes()

    Path("latin.txt").write_bytes(b"\n" + entry.encode("latin-1"))
    for file, cause in (("latin.txt", "latin.txt:2: this is not UTF-8"), ("absent", "absent")):
        assert cause in pixgraph("opgen", "--overrides", file, "--out", "no.py", exits=2)


def test_the_example_in_the_docs(pixgraph):
    page = (Path(__file__).parents[2] / "docs/generating-wrappers.md").read_text()
    Path("example.pbtxt").write_text(page.split("```pbtxt")[1].split("```")[0])
    Path("ops.pbtxt").write_text(_op_def_text("Reverse", "ReverseV2", "ResizeBilinear"))
    pixgraph("opgen", "ops.pbtxt", "--overrides", "example.pbtxt", "--out", "made.py")
    made = runpy.run_path("made.py")
    assert made["flip"]([1, 2], [0]).numpy().tolist() == [2, 1]
    ramp = np.float32([0, 4]).reshape(1, 1, 2, 1)
    assert made["ResizeBilinear"](photos=ramp, size=[1, 4]).numpy().ravel().tolist() == [0, 1, 3, 4]


def _op_def_text(*names):
    return "".join(f"op {{ {OPS[name].interface.op_def} }}\n" for name in names)
