"""Models that TensorFlow wrote, against the outputs that it gave."""

import pytest
from recordings import DATA, assert_matches, assert_runs_match, load_into, model_case

import pixgraph as pg
from pixgraph._src.proto.meta_graph_pb2 import SavedModel

v1 = pg.compat.v1
FOLDERS = sorted((DATA / "models").iterdir())
PIPELINES = ["augment", "match", "segment", "stripped_attrs", "warp_gradients"]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_in_a_session(folder, session):
    case = model_case(folder.name)
    load_into(v1, session, folder, case)
    assert_runs_match(session, case["runs"])


def directly(signature):
    return signature


def traced(signature):
    return pg.function(lambda **named: signature(**named))


def under_a_tape(signature):
    def call(**named):
        with pg.GradientTape():
            return signature(**named)

    return call


@pytest.mark.parametrize("route", [directly, traced, under_a_tape])
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_by_the_names_of_tensors(folder, route):
    case = model_case(folder.name)
    model = pg.load(folder / case["model"], case.get("tags"))
    for run in case["runs"]:
        signature = model._signature(list(run["feeds"]), [*run["fetches"], *run.get("targets", [])])
        results = route(signature)(**run["feeds"])
        for name, want in run["fetches"].items():
            assert_matches(results[name], want, run)


@pytest.mark.parametrize("name", [*PIPELINES, "tf1_map_decode", "tf2_case_while", "keras3_unet"])
def test_by_signature(name):
    folder = DATA / "models" / name
    definition = v1.saved_model.load(v1.Session(), ["serve"], folder / "model").signature_def
    inputs, outputs = definition["serving_default"].inputs, definition["serving_default"].outputs
    signature = pg.load(folder / "model").signatures["serving_default"]
    for run in model_case(name)["runs"]:
        results = signature(**{key: run["feeds"][info.name] for key, info in inputs.items()})
        assert results.keys() == set(outputs)
        for key, info in outputs.items():
            assert_matches(results[key], run["fetches"][info.name], run)


@pytest.mark.parametrize("name", PIPELINES)
def test_inferred_shapes_say_all_that_tensorflow_stored(name):
    folder = DATA / "models" / name
    model = SavedModel.FromString((folder / "model/saved_model.pb").read_bytes())
    graph_def = model.meta_graphs[0].graph_def
    stored = {}
    for node in graph_def.node:
        for index, shape in enumerate(node.attr["_output_shapes"].list.shape):
            stored[f"{node.name}:{index}"] = pg.TensorShape(shape)
        del node.attr["_output_shapes"]
    tensors = v1.import_graph_def(graph_def, return_elements=list(stored))
    assert len(tensors) > 30
    for tensor, shape in zip(tensors, stored.values(), strict=True):
        assert tensor.shape.merge_with(shape) == tensor.shape, tensor
