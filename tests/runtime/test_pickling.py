"""Models, functions and values, pickled as multiprocessing, Dask, Ray and Spark do."""

import copy
import gc
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from recordings import DATA, assert_matches, assert_saved_model_matches, model_case

import pixgraph as pg

v1 = pg.compat.v1
MODELS = DATA / "models"
X = np.float32([1, -2, 3])
SPEC = pg.TensorSpec([None], pg.float32)


def shipped(value, pickler=pickle):
    return pickle.loads(pickler.dumps(value))


@pytest.fixture(params=[pickle, cloudpickle], ids=["pickle", "cloudpickle"])
def ship(request):
    return lambda value: shipped(value, request.param)


def pickled_and_removed(source, tmp_path, load=pg.load):
    """Return the pickle of a model whose folder is gone."""
    data = pickle.dumps(load(shutil.copytree(source, folder := tmp_path / "gone")))
    shutil.rmtree(folder)
    return data


def check(model, run):
    signature = model._signature(list(run["feeds"]), [*run["fetches"], *run.get("targets", [])])
    results = signature(**run["feeds"])
    for name, want in run["fetches"].items():
        assert_matches(results[name], want, run)


def assert_equal(got, want):
    np.testing.assert_array_equal(np.asarray(got), want)


@pytest.mark.parametrize("name", sorted(x.name for x in MODELS.iterdir()))
def test_a_model_goes_on_from_where_it_was(name, tmp_path):
    """Later runs depend on what earlier ones did to variables and random streams."""
    case = model_case(name)

    def load_and_run(folder):
        model = pg.load(folder / case["model"], case.get("tags"), backend="reference")
        for run in case["runs"][:-1][:1]:
            check(model, run)
        return model

    model = pickle.loads(pickled_and_removed(MODELS / name, tmp_path, load_and_run))
    check(model, case["runs"][:2][-1])


def test_what_is_pickled_together_shares_its_state_and_no_other(ship):
    model = pg.load(MODELS / "tf2_object_graph/model", backend="reference")
    images = np.zeros((1, 12, 12, 3), np.float32)
    model.bias.assign([0, 100, 0, 0, 0])
    closure = pg.function(lambda x: model.serving_default(x))
    parts = [model.signatures["serving_default"], model.signatures, model.serving_default]
    trace = closure.get_concrete_function(images)
    signature, signatures, restored, *functions, bias, twin = ship(
        [*parts, closure, trace, model.bias, model]
    )
    assert (twin.bias, twin.signatures["serving_default"]) == (bias, signature)
    assert twin.signatures is signatures
    assert signature._environment.backend == "reference"
    assert np.argmax(signature(images)["logits"]) == 1
    bias.assign([0, 0, 0, 100, 0])
    for call in (signature, restored, *functions):
        assert np.argmax(call(images)["logits"]) == 3
    assert np.argmax(closure(images)["logits"]) == 1
    assert np.argmax(ship(model.serving_default)(images)["logits"]) == 1


def test_shallow_copies_share_and_deep_ones_do_not():
    model = pg.load(MODELS / "tf2_object_graph/model")
    shallow, deep, before = copy.copy(model), copy.deepcopy(model), model.bias.numpy()
    model.bias.assign(before + 1)
    assert_equal(shallow.bias, before + 1)
    assert_equal(deep.bias, before)
    assert copy.copy(model._session)._environment is model._session._environment
    with pytest.raises(TypeError):
        deep.signatures["other"] = None
    with pytest.raises(KeyError, match="Choose from"):
        deep.signatures["other"]


@pytest.mark.parametrize("name", ["tf2_object_graph", "vocabulary_main_op"])
def test_a_copy_saves_and_pickles_after_that(name, tmp_path):
    model = pickle.loads(pickled_and_removed(MODELS / name / "model", tmp_path))
    pg.save(tmp_path / "saved", model)
    assert_saved_model_matches(v1, tmp_path / "saved", model_case(name))
    check(shipped(model), model_case(name)["runs"][0])


@pytest.fixture
def reader(tmp_path):
    """A model that reads its asset on each call, and has an output that reads elsewhere."""
    (asset := tmp_path / "asset.txt").write_bytes(b"inside")
    (other := tmp_path / "other.txt").write_bytes(b"outside")
    with pg.Graph().as_default(), v1.Session() as session:
        v1.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, path := pg.constant(str(asset)))
        pg.io.read_file(str(other), name="other")
        ends = {"x": (x := v1.placeholder(pg.float32))}, {"x": x, "y": pg.io.read_file(path)}
        v1.saved_model.simple_save(session, tmp_path / "model", *ends)
    asset.unlink()
    return tmp_path / "model"


def test_assets_come_along(reader, tmp_path):
    def load(folder):
        signature = pg.load(folder).signatures["serving_default"]
        return signature, pg.function(lambda x: signature(x)).get_concrete_function(X)

    signature, trace = shipped(pickle.loads(pickled_and_removed(reader, tmp_path, load)))
    assert signature(X)["y"].numpy() == trace(X)["y"].numpy() == b"inside"
    pg.save(tmp_path / "saved", signature)
    assert pg.load(tmp_path / "saved").signatures["serving_default"](X)["y"].numpy() == b"inside"


def test_an_asset_has_a_file_for_as_long_as_the_copy_lives(tmp_path):
    source = MODELS / "tf2_object_graph/model"
    objects = pickle.loads(pickled_and_removed(source, tmp_path))._objects
    (at,) = [at for at, x in enumerate(objects._stored.nodes) if x.HasField("asset")]
    path = Path(os.fsdecode(objects[at].asset_path.numpy()))
    assert path.read_bytes() == (source / "assets/labels.txt").read_bytes()
    del objects
    gc.collect()
    assert not path.exists()


def test_a_copy_may_touch_the_same_files(reader, tmp_path):
    trusted = shipped(pg.load(reader, outputs="other", allow_file_io=True))
    assert trusted.signatures["serving_default"]()["other"].numpy() == b"outside"
    (reader / "assets/link").symlink_to(tmp_path / "other.txt")
    data = pickle.dumps(pg.load(reader, outputs="other"))
    assert b"outside" not in data
    with pytest.raises(pg.errors.PermissionDeniedError):
        pickle.loads(data).signatures["serving_default"]()


def test_streams_go_on_whatever_seeds_this_process_has_set():
    draw = v1.wrap_function(lambda: pg.random.uniform([4], seed=1), [])
    draw()
    data, second = pickle.dumps(draw), draw()
    pg.random.set_seed(None)
    assert_equal(pickle.loads(data)(), second)


def test_weights_go_once_and_plans_not_at_all(tmp_path):
    weights = np.random.default_rng(0).random(50_000, np.float32)
    constant, variable = pg.constant(weights), pg.Variable(-weights)
    function = pg.function(lambda x: x * constant + variable, [SPEC])
    pg.save(tmp_path / "model", function)
    model = pg.load(tmp_path / "model")
    model.signatures["serving_default"](X[:1])
    for value in (function, function.get_concrete_function(), (model, model.variables)):
        assert 2 < len(pickle.dumps(value)) / weights.nbytes < 2.1


def test_a_variable_that_the_saver_holds_a_copy_of_goes_once():
    model = pg.load(MODELS / "keras3_unet/model")
    largest = max((x.numpy() for x in model._objects.variables()), key=np.size)
    assert pickle.dumps(model).count(largest.tobytes()) == 1


def test_values_that_are_read_late_come_along(tmp_path):
    folder = MODELS / "keras2_preprocessing/model"
    twin = pickle.loads(pickled_and_removed(folder, tmp_path))
    for got, want in zip(
        twin._objects.variables(), pg.load(folder)._objects.variables(), strict=True
    ):
        assert_equal(got, want.numpy())
    pg.save(tmp_path / "saved", twin)
    assert (tmp_path / "saved/keras_metadata.pb").exists()


def test_parts_of_graphs(ship):
    model, run = pg.load(MODELS / "slim_inception/frozen.pb"), model_case("slim_inception")["runs"]
    with model.graph.as_default():
        negated = -model.graph.get_tensor_by_name("logits:0")
    graph_def, images = model.graph.as_graph_def(), run[0]["feeds"]["images:0"]
    wrapped = v1.wrap_function(lambda: v1.import_graph_def(graph_def, name=""), [])
    for part in (
        ship(model.prune("images:0", negated)),
        ship(wrapped).prune("images:0", negated.name),
    ):
        assert_matches(-part(images), run[0]["fetches"]["logits:0"], run[0])


def test_a_predictor(tmp_path):
    folder, run = MODELS / "vocabulary_main_op/model", model_case("vocabulary_main_op")["runs"][0]
    data = pickled_and_removed(folder, tmp_path, pg.contrib.predictor.from_saved_model)
    predictor = pickle.loads(data)
    results = predictor({key: run["feeds"][x.name] for key, x in predictor.feed_tensors.items()})
    for key, tensor in predictor.fetch_tensors.items():
        assert_matches(results[key], run["fetches"][tensor.name], run)


@pg.function
def doubled(x):
    return x * 2


class Scaler:
    def __init__(self, factor):
        self.factor = pg.Variable(factor)
        self.alias = self.scale

    @pg.function
    def scale(self, x):
        return x * self.factor


def test_a_function_that_can_be_imported_goes_by_name(ship):
    doubled(X)
    assert ship([doubled, Scaler.scale]) == [doubled, Scaler.scale]


def test_methods(ship):
    (scaler := Scaler(2.0)).scale(X)
    method, twin = ship([scaler.scale, scaler])
    twin.factor = pg.Variable(5.0)
    for call in (method, twin.scale, twin.alias):
        assert_equal(call(X), X * 5)
    assert_equal(ship(scaler).alias(X), X * 2)


def test_closures(ship):
    total, steps = pg.Variable(0.0), [lambda x: x + 1, doubled]

    @pg.function(input_signature=[SPEC], backend="reference")
    def add(x):
        """Add to the total."""
        for step in steps:
            x = step(x)
        return total.assign_add(pg.reduce_sum(x))

    add(X)
    twin, own = ship(ship([add, total]))
    assert (float(twin(X)), float(own), float(total)) == (20, 20, 10)
    assert (twin.input_signature, twin._backend) == ((SPEC,), "reference")
    assert (twin.__name__, twin.__doc__) == ("add", "Add to the total.")


def test_functions_that_call_each_other(ship):
    ping = pg.function(lambda x, n: pong(x + 1, n - 1) if n else x)
    pong = pg.function(lambda x, n: ping(x * 2, n))
    assert_equal(ship(ping)(X, 2), ((X + 1) * 2 + 1) * 2)


def test_a_trace_stays_as_it_was_made_and_has_gradients(ship):
    weight, offsets = pg.Variable(3.0), [1]

    def branch(x, after):
        return after(pg.cond(x[0] > 0, lambda: x * weight**2 + offsets[0], lambda: x))

    trace = pg.function(branch).get_concrete_function(SPEC, lambda x: {"y": x})
    trace(X)
    offsets[0] = 100
    twin, own = ship([trace, weight])
    assert_equal(twin(X)["y"], X * 9 + 1)

    @pg.function
    def slope(x):
        with pg.GradientTape() as tape:
            y = twin(x)["y"]
        return tape.gradient(y, own)

    assert float(slope(X)) == float(ship(slope.get_concrete_function(X))(X)) == 6 * X.sum()


def test_a_training_step_takes_its_optimiser_along(ship):
    weight, optimiser = pg.Variable(0.0), v1.train.MomentumOptimizer(1.0, 0.5)

    @pg.function
    def step():
        optimiser.apply_gradients([(pg.constant(-4.0), weight)])
        return weight

    step()
    for twin in (ship(step), ship(step.get_concrete_function())):
        assert (float(twin()), float(weight)) == (4 + 6, 4)


def test_a_deep_graph():
    def chain(x):
        for _ in range(1100):
            x = -x
        return x

    assert_equal(
        shipped(pg.function(chain, [SPEC], backend="reference").get_concrete_function())(X), X
    )


def test_from_a_script_to_a_process_that_lacks_it(tmp_path):
    sender = """
        import pickle, sys, cloudpickle, pixgraph as pg
        model, offset = pg.load(sys.argv[1]), pg.Variable(1.0)
        class Shift:
            @pg.function
            def apply(self, x):
                return x + offset + model.bias[0]
        shift = Shift()
        @pg.function
        def repeat(x, n):
            return repeat(shift.apply(x), n - 1) if n else x
        repeat(pg.constant(0.0), 1)
        model.bias.assign([10, 0, 0, 0, 0])
        pickle.dump([x.dumps([repeat, offset]) for x in (pickle, cloudpickle)], sys.stdout.buffer)
    """
    folder = shutil.copytree(MODELS / "tf2_object_graph/model", tmp_path / "model")
    command = [sys.executable, "-c", textwrap.dedent(sender), folder]
    sent = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    shutil.rmtree(folder)
    for repeat, offset in map(pickle.loads, pickle.loads(sent)):
        offset.assign_add(1)
        assert_equal(repeat(X, 2), X + 24)


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
def test_values(protocol):
    def twin(value):
        return pickle.loads(pickle.dumps(value, protocol))

    for value in (pg.bfloat16, pg.TensorShape([None, 3]), SPEC):
        assert twin(value) == value
    assert twin(pg.TensorShape(None)).rank is None
    assert twin(pg.RaggedTensor.from_row_lengths([3, 1], [2, 0])).to_list() == [[3, 1], []]
    assert_equal(twin(pg.SparseTensor([[1]], [7], [3])).values, [7])
    assert_equal(twin(pg.raw_ops.TopKV2(input=X, k=2)).indices, [2, 0])


def test_errors(ship):
    for kind in vars(pg.errors).values():
        if isinstance(kind, type) and issubclass(kind, pg.errors.OpError):
            (error := kind(None, None, "why")).add_note("where")
            twin = ship(error)
            assert (type(twin), str(twin), vars(twin)) == (kind, "why", vars(error))


def test_what_cannot_pickle_says_so(ship):
    with pg.Graph().as_default() as graph, v1.Session() as session:
        tensor, variable = v1.placeholder(pg.float32), pg.Variable(1.0)
        with pytest.raises(TypeError, match="Cannot pickle a Session"):
            ship(session)
    for value in (tensor, tensor.op, variable, graph):
        with pytest.raises(TypeError, match="Cannot pickle a symbolic tensor"):
            ship(value)
    with pytest.raises(TypeError, match="Cannot pickle a symbolic tensor"):
        pg.function(ship)(X)
