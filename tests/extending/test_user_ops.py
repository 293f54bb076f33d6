"""Users' ops, kernels and gradients."""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.special
from builders import const, function, node, save, session_of, stored
from PIL import Image

import pixgraph as pg
from pixgraph._src.core import registry, user_ops
from pixgraph._src.core.registry import OPS, op
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef

v1 = pg.compat.v1
VIGNETTE = Path(__file__).parents[2] / "examples/vignette"
FLOATS = {"T": pg.float32}
X = np.float32([1, -2, 3])
equal = np.testing.assert_array_equal


def in_a_session(call, x):
    with pg.Graph().as_default(), v1.Session() as session:
        fed = v1.placeholder(pg.as_dtype(x.dtype))
        return session.run(call(fed), {fed: x})


@pytest.fixture(params=["eager", "function", "session"])
def run(request):
    return {
        "eager": lambda call, x: call(x),
        "function": lambda call, x: pg.function(call)(x),
        "session": in_a_session,
    }[request.param]


def unary(kernel, output="T", **options):
    attrs = ["T: type", "scale: float = 2"]
    return pg.register_op("Mine", ["x: T"], [f"y: {output}"], attrs, **options)(kernel)


def filled_in(error, result):
    """Run the lines that an error shows, with `result` in place of the dots."""
    exec(inspect.cleandoc("\n" + str(error).split("--plugin:")[1]).replace("...", result), {})


def slope(call, x):
    x = pg.convert_to_tensor(x)
    with pg.GradientTape() as tape:
        tape.watch(x)
        y = call(x)
    return tape.gradient(y, x)


@pytest.mark.parametrize(
    "kernel",
    [
        lambda x, *, scale: x * scale,
        lambda x, scale: x * scale,
        lambda x, scale=100: x * scale,
        lambda x, **attrs: x * attrs["scale"] * (set(attrs) == {"T", "scale"}),
        lambda *inputs, scale, T: (inputs[0].astype(np.float64) * scale * (T is pg.float32),),
    ],
)
@pytest.mark.parametrize("stateful", [False, True])
def test_a_kernel_gets_attrs_by_keyword(run, kernel, stateful):
    mine = unary(kernel, stateful=stateful)
    equal(run(lambda x: mine(x, scale=3), X), X * 3, strict=True)
    equal(run(lambda x: pg.raw_ops.Mine(x=x), X), X * 2)


def test_a_numpy_function_is_a_kernel(run):
    equal(run(unary(np.negative), X), -X)


@pytest.mark.parametrize("is_tensorflow_1", [False, True])
def test_a_kernel_may_call_ops(is_tensorflow_1):
    mine = unary(lambda x: pg.reverse(x, [0]) * 2)
    if is_tensorflow_1:
        v1.disable_v2_behavior()
    equal(in_a_session(mine, X), X[::-1] * 2)


def test_specs_as_tensorflows_are_written(run):
    attrs = ["N:int>=2", "T: numbertype", 'how: {"min", "max"} = "max"']

    @pg.register_op("Pick", ["values: N*T"], ["best: T", "label: string"], attrs)
    def pick(values, how):
        return getattr(np, how)(values, axis=0), how

    best, label = run(lambda x: pick([x, -x]), X)
    equal(best, abs(X))
    assert np.asarray(label).item() == b"max"


def test_a_stateful_op_runs_on_each_call_though_nothing_reads_it():
    seen = []
    note = pg.register_op("Note", ["x: int32"], stateful=True)(lambda x: seen.append(int(x)))
    traced = pg.function(lambda: note(5) and pg.constant(0))
    traced(), traced()
    assert seen == [5, 5]


def test_a_kernel_cannot_write_to_its_input(run):
    with pytest.raises(pg.errors.InvalidArgumentError, match="read-only"):
        run(unary(lambda x: np.negative(x, out=x)), X)
    equal(X, [1, -2, 3])


def test_a_caller_cannot_write_to_a_kernels_table():
    table = np.float32([7])
    in_a_session(unary(lambda x: table), X)[0] = 0
    assert table[0] == 7


@pytest.mark.parametrize(
    ("kernel", "output", "error", "cause"),
    [
        (lambda x: None, "T", "InvalidArgument", "wrong y: expected an array, got None"),
        (lambda x: (x, x), "T", "InvalidArgument", "must return 1 value for y, got 2"),
        (lambda x: x / 2, "int32", "InvalidArgument", "expected int32, got values of float32"),
        (lambda x: "text", "T", "InvalidArgument", "expected float32"),
        (lambda x: int("x"), "T", "InvalidArgument", r"invalid literal.*test_user_ops.py:\d+"),
        (lambda x: {}["key"], "T", "Unknown", r"KeyError: 'key' \(.*test_user_ops.py:\d+\)"),
        (lambda x, *, gain: x, "T", "Unknown", "missing 1 required keyword-only argument: 'gain'"),
    ],
)
def test_a_faulty_kernel(run, kernel, output, error, cause):
    with pytest.raises(getattr(pg.errors, f"{error}Error"), match=f"Mine.*{cause}"):
        run(unary(kernel, output), X)


@pytest.mark.parametrize(
    ("register", "cause"),
    [
        (lambda: pg.register_op(abs), "Give the name"),
        (lambda: pg.register_kernel(abs), "Give the name"),
        (lambda: pg.register_op("A", "x: float"), "inputs must be a list of strings"),
        (lambda: pg.register_op("A", ["x"]), "cannot read the spec 'x'"),
        (lambda: pg.register_op("A", ["x: T"]), "'T' is neither a dtype nor a type attr"),
        (lambda: pg.register_op("A", ["x: N * float"]), "needs an attr 'N' of type int"),
        (
            lambda: pg.register_op("A", attrs=["n: int = 0.5"]),
            "cannot read the spec 'n: int = 0.5'",
        ),
        (lambda: pg.register_op("A", static=["x"]), "has no input 'x'"),
        (lambda: pg.register_op("Relu")(abs), "already registered"),
        (lambda: pg.register_kernel("Relu")(abs), "already registered"),
        (lambda: [unary(lambda x: x) for _ in "12"], "already registered"),
        (lambda: pg.register_gradient("Relu")(abs), "already has a gradient"),
        (lambda: pg.register_gradient("StopGradient")(abs), "already has a gradient"),
        (lambda: pg.register_gradient("A")(lambda op, grad: grad), r"not TensorFlow's \(op, grad"),
        (lambda: unary(abs) and pg.register_kernel("Mine", shape=abs)(abs), "shape rule there"),
        (lambda: unary(abs).gradient("z")(abs), "has no input 'z'"),
    ],
)
def test_a_wrong_registration(register, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        register()


def test_the_other_rules(session):
    mine = unary(lambda x: x[1:])
    assert mine(X).shape.rank is None
    mine.shape(lambda x: [x.with_rank(1)[0] - 1])

    @mine.check
    def _(x, scale):
        if x.max() > scale:
            raise ValueError("too bright")

    assert mine(X).shape == [2]
    with pytest.raises(ValueError, match="x must have rank 1"):
        mine([X])
    with pytest.raises(pg.errors.InvalidArgumentError, match="too bright"):
        mine(X).eval()
    equal(mine(X, 3).eval(), X[1:])


def test_a_rule_holds_for_a_call_that_was_made_before():
    mine = unary(abs)
    mine(X)
    mine.shape(lambda x: x.with_rank(2))
    with pytest.raises(pg.errors.InvalidArgumentError, match="x must have rank 2"):
        mine(X)


def test_gradients_from_either_decorator():
    attrs = ["power: int = 2"]

    @pg.register_op("Term", ["x: float", "weight: float"], ["y: float"], attrs)
    def term(x, weight, power):
        return weight * x**power

    with pytest.raises(LookupError, match=r"pg\.register_gradient"):
        slope(lambda x: term(x, 5.0), X)
    term.gradient("x")(lambda g, x, weight, power: g * term(x, weight * power, power - 1))
    term.flat_in("weight")
    equal(slope(lambda x: term(x, x), X), 2 * X * X)
    equal(slope(lambda x: slope(lambda x: term(x, 5.0, 3), x), X), 30 * X)

    term = pg.register_op("Term2", ["x: float", "weight: float"], ["y: float"], attrs)(term)
    pg.register_gradient("Term2")(lambda g, x, w, power, result: [g * result * power / x, None])
    with pg.Graph().as_default(), v1.Session() as session:
        x = pg.constant(X)
        equal(session.run(pg.gradients(term(x, 5.0), x)[0]), 10 * X)


def test_a_gradient_of_the_wrong_shape_is_refused():
    pg.register_gradient("Mine")(lambda g, x: g[:1])
    with pytest.raises(ValueError, match=r"gradient of Mine returned a wrong x.*\(3,\)"):
        slope(unary(abs), X)


def test_a_gradient_for_one_of_ours_that_has_none():
    pg.register_gradient("Digamma")(lambda g, x: g * scipy.special.polygamma(1, x))
    np.testing.assert_allclose(slope(pg.raw_ops.digamma, 1.0), np.pi**2 / 6, 1e-6)


def test_ops_that_users_may_have_supplied_give_way():
    """Do not raise these counts. A new op, or a first gradient, has `gives_way=True`."""
    firm = [x for x in OPS.values() if not (x.gives_way or x.name.startswith("Pixgraph>"))]
    assert (len(firm), sum(bool(x.gradient_rules or x.flat_inputs) for x in firm)) == (803, 310)

    late = op("Late", ["x: float"], ["y: float"], gives_way=True)(np.sin)
    late.gradient("x")(lambda g, x: g * pg.cos(x))
    pg.register_gradient("Late")(lambda g, x: -g)
    pg.register_kernel("Late")(np.negative)
    equal(pg.raw_ops.late(X), -X)
    equal(slope(pg.raw_ops.late, X), [-1, -1, -1])


# Loaded models


@pytest.mark.parametrize("early", [False, True])
def test_a_kernel_may_come_before_or_after_the_model(early):
    register = pg.register_kernel("Studio>Vignette", shape=lambda images: images.shape)

    def kernel(images, strength):
        return images * strength

    if early:
        register(kernel)
    shade = pg.load(VIGNETTE).signatures["serving_default"]
    register(kernel)
    images = np.ones((1, 2, 2, 3), np.float32)
    equal(shade(images=images)["shaded"], images / 2)
    traced = pg.function(lambda x: shade(images=x)["shaded"] + pg.raw_ops.studio_vignette(x))
    equal(traced(images), images * 0.75)

    def kernel(images):  # Mended, as in a notebook.
        return -images

    register(kernel)
    equal(shade(images=images)["shaded"], -images)


def test_each_model_keeps_its_own_op_def(tmp_path):
    def model(name, default):
        nodes = [const("x", X), node("y", "Gain", "x")]
        meta = MetaGraphDef(graph_def=stored(nodes))
        own = meta.meta_info_def.stripped_op_list.op.add(name="Gain")
        own.input_arg.add(name="x", type="DT_FLOAT")
        own.output_arg.add(name="y", type="DT_FLOAT")
        own.attr.add(name="by", type="int", default_value={"i": default})
        return pg.load(save(tmp_path / name, meta), outputs="y:0").signatures["serving_default"]

    pg.register_kernel("Gain")(lambda x, by: x * by)
    first, second = model("first", 2), model("second", 3)
    equal([first()["y:0"], second()["y:0"]], [2 * X, 3 * X])
    frozen = session_of(stored([const("x", X), node("y", "Gain", "x")]))
    with pytest.raises(
        pg.errors.UnknownError, match="missing 1 required positional argument: 'by'"
    ):
        frozen.run("y:0")


@pytest.mark.parametrize("reloaded", [False, True])
def test_the_error_for_a_frozen_graph_shows_a_kernel_that_fits(reloaded):
    nodes = [
        const("x", X),
        node("split", "Signs", "x", "x", N=2, gain=3, label="a", **FLOATS),
        node("counts", "Neg", "split:1", T=pg.int64),
    ]
    session = session_of(stored(nodes))
    with pytest.raises(pg.errors.NotFoundError) as raised:
        session.run("counts:0")
    assert "def signs(input_0, input_1, *, gain, label):" in str(raised.value)
    filled_in(
        raised.value, "(input_0 + input_1) * input_0.dtype.type(gain).astype(float), len(label), 0"
    )
    session = session_of(stored(nodes)) if reloaded else session
    total, count = session.run(["split:0", "counts:0"])
    equal(total, 6 * X, strict=True)
    assert count == -1


def test_a_late_definition_sorts_out_the_outputs_that_a_function_names():
    body = [node("ends", "Ends", "x", **FLOATS)]
    body += [node("span", "Sub", "ends:high:0", "ends:low:0", **FLOATS)]
    inner = function("inner", {"x": pg.float32}, body, [("span:z:0", pg.float32)])
    session = session_of(stored([const("x", X), node("y", "inner", "x")], inner))
    with pytest.raises(pg.errors.NotFoundError, match='a dict with "high" and "low"') as raised:
        session.run("y:0")
    filled_in(raised.value, "{'low': 1, 'other': 2, 'high': input_0[2]}")
    assert session.run("y:0") == 2
    user_ops.KERNELS.clear()
    session = session_of(session.graph_def)

    def ends(x):
        return x.min(), x.max()

    pg.register_kernel("Ends")(ends)
    with pytest.raises(pg.errors.InvalidArgumentError, match="must return a dict"):
        session.run("y:0")
    session = v1.Session(graph=session.graph)
    pg.register_op("Ends", ["x: T"], ["least: T", "high: T"], ["T: type"])(ends)
    with pytest.raises(pg.errors.InvalidArgumentError, match=r"as you defined it.*'low'"):
        session.run("y:0")
    pg.register_op("Ends", ["x: T"], ["low: T", "high: T"], ["T: type"])(ends)
    assert session.run("y:0") == 5


@pytest.mark.parametrize("read", [["low"], ["high"], ["high", "low"]])
def test_a_function_reads_any_outputs_of_an_op_with_no_op_def(read, tmp_path):
    ends = node("ends", "Ends", "x", **FLOATS)
    ends.attr["_output_shapes"].list.shape.extend(pg.TensorShape([n]).as_proto() for n in (1, 2))
    inner = function(
        "inner", {"x": pg.float32}, [ends], [(f"ends:{x}:0", pg.float32) for x in read]
    )
    meta = MetaGraphDef(graph_def=stored([const("x", X), node("y", "inner", "x")], inner))
    outputs = {name: f"y:{at}" for at, name in enumerate(read)}
    call = pg.load(save(tmp_path, meta), outputs=outputs).signatures["serving_default"]
    expected = {"low": X[:1], "high": X[1:]}
    pg.register_kernel("Ends")(lambda x: expected)

    def traced():
        results = call()
        assert all(x.shape.is_compatible_with(expected[name].shape) for name, x in results.items())
        return results

    for results in (call(), pg.function(traced)()):
        for name in read:
            equal(results[name], expected[name])


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        (lambda x: x, r"the attrs \['flip'\], which the kernel does not take"),
        (lambda x, flip: {"b": x, "a": -x}, "by position"),
        (lambda x, flip: None, r"no outputs needs pg\.register_op"),
    ],
)
def test_with_no_op_def_nothing_is_guessed(kernel, cause):
    pg.register_kernel("Pair")(kernel)
    with pytest.raises(pg.errors.InvalidArgumentError, match=cause):
        session_of(stored([const("x", X), node("y", "Pair", "x", flip=True, **FLOATS)])).run("y:0")


def test_a_dict_of_outputs_and_attrs_with_any_names(run):
    specs = ["x: float"], ["a: float", "b: int32"], ["instance: int", "resources: int"]

    @pg.register_op("Pair", *specs, stateful=True)
    def pair(x, instance, resources):
        return {"b": instance, "a": x * resources}

    a, b = run(lambda x: pair(x, 2, 3), X)
    equal(a, 3 * X)
    assert b == 2


def test_a_function_attr_is_a_callable():
    body = [node("y", "AddV2", "x", "x", **FLOATS)]
    double = function("double", {"x": pg.float32}, body, [("y:z:0", pg.float32)])
    pg.register_op("Again", ["x: float"], ["y: float"], ["f: func"])(lambda x, f: f(*f(x))[0])
    again = node("y", "Again", "x", f=v1.NameAttrList(name="double"))
    equal(session_of(stored([const("x", X), again], double)).run("y:0"), 4 * X)


@pytest.mark.tensorflow
def test_an_op_in_a_function_of_a_real_model(tf, tmp_path):
    module = tf.Module()

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def pairs(words):
        several = tf.size(words) > 1
        return {"pairs": tf.cond(several, lambda: tf.strings.ngrams(words, 2), lambda: words)}

    module.pairs = pairs
    tf.saved_model.save(module, str(tmp_path), pairs)
    ours, words = pg.load(tmp_path).signatures["serving_default"], ["to", "be", "or"]
    with pytest.raises(pg.errors.NotFoundError, match="StringNGrams") as raised:
        ours(words=words)
    filled_in(
        raised.value,
        "{'ngrams': input_0[:-1] + separator.encode() + input_0[1:], 'ngrams_splits': [0, 2]}",
    )
    equal(ours(words=words)["pairs"].numpy(), pairs(words)["pairs"].numpy())


# The command line


def test_from_the_error_to_a_result_on_the_command_line(pixgraph):
    Image.new("RGB", (2, 2), (255, 0, 0)).save("red.png")
    command = "run", VIGNETTE, "red.png", "--out", "out"
    lines = pixgraph(*command, exits=2).split("--plugin:")[1]
    assert "will not run" in pixgraph("show", VIGNETTE)
    Path("my ops").mkdir()
    Path("my ops/shading.py").write_text("def dim(x, by):\n    return x * by\n")
    source = inspect.cleandoc(f"\n{lines}").replace("...", "shading.dim(images, strength)")
    Path("my ops/numpy.py").write_text(f"import shading\n{source}")
    plugins = ["--plugin", "my ops/numpy.py"] * 2

    pixgraph(*command, *plugins)
    assert json.loads(Path("out/results.jsonl").read_text())["outputs"]["shaded"][0][0][0] == 0.5
    shown = pixgraph("show", VIGNETTE, *plugins)
    assert "will run" in shown
    assert "lacks" not in shown


def test_saved_model_cli_takes_a_plugin(pixgraph):
    Path("mine.py").write_text('import pixgraph as pg\npg.register_kernel("Studio>Vignette")(abs)')
    flags = "--tag_set=serve", "--signature_def=serving_default", "--plugin=mine.py"
    given = "--input_exprs=images=[[[[-1, 2, -3]]]]"
    assert "[[[[1. 2. 3.]]]]" in pixgraph(
        "saved_model_cli", "run", "--dir", VIGNETTE, *flags, given
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "The plugin mine.py is not a file"),
        ("\ndef (", "mine.py:2: SyntaxError"),
        ("\n\nimport nothing_like_it", "mine.py:3: ModuleNotFoundError"),
        ("import pixgraph\npixgraph.register_op('A', ['x'])", "mine.py:2: ValueError: A: cannot"),
    ],
)
def test_a_faulty_plugin(pixgraph, source, cause):
    if source:
        Path("mine.py").write_text(source)
    assert cause in pixgraph("show", VIGNETTE, "--plugin", "mine.py", exits=2)


def test_a_supplied_gradient_leaves_nothing_behind():
    twice = pg.register_op("Twice", ["x: float"], ["y: float"])(lambda x: 2 * x)
    pg.register_gradient("Twice")(lambda upstream, x: 2 * upstream)
    remembered = []
    for x in map(pg.constant, (1.0, 2.0, 3.0)):
        with pg.GradientTape() as tape:
            tape.watch(x)
            y = twice(x)
        assert tape.gradient(y, x) == 2
        remembered.append(registry._keywords.cache_info().currsize)
    assert remembered[0] == remembered[-1]
