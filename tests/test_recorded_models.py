"""Models that TensorFlow 1.15 wrote, against the outputs that it gave."""

import pytest
from recordings import DATA, assert_matches, load

import pixgraph as pg

v1 = pg.compat.v1
FOLDERS = sorted((DATA / "models").iterdir())
SAVED_MODELS = [folder for folder in FOLDERS if (folder / "model").exists()]


def case_in(folder):
    return load(folder / "case.json", folder / "io.npz")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_in_a_session(folder, session):
    case = case_in(folder)
    path = folder / case["model"]
    if case["format"] == "saved_model":
        v1.saved_model.loader.load(session, case["tags"], str(path))
    else:
        v1.import_graph_def(v1.GraphDef.FromString(path.read_bytes()), name="")
    for run in case["runs"]:
        results = session.run({name: name for name in run["fetches"]}, run["feeds"])
        for name, want in run["fetches"].items():
            assert_matches(results[name], want, run)


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("folder", SAVED_MODELS, ids=lambda folder: folder.name)
def test_by_signature(folder, traced):
    definition = v1.saved_model.load(v1.Session(), ["serve"], folder / "model").signature_def
    inputs, outputs = definition["serving_default"].inputs, definition["serving_default"].outputs
    signature = pg.load(folder / "model").signatures["serving_default"]
    call = pg.function(lambda **named: signature(**named)) if traced else signature
    for run in case_in(folder)["runs"]:
        results = call(**{key: run["feeds"][info.name] for key, info in inputs.items()})
        assert results.keys() == set(outputs)
        for key, info in outputs.items():
            assert_matches(results[key], run["fetches"][info.name], run)


@pytest.mark.parametrize("folder", SAVED_MODELS, ids=lambda folder: folder.name)
def test_inferred_shapes_say_all_that_tensorflow_stored(folder):
    nodes = pg.load(folder / "model").graph.get_operations()
    for node in [node for node in nodes if node.outputs]:
        for tensor, stored in zip(node.outputs, node.get_attr("_output_shapes"), strict=True):
            assert tensor.shape.merge_with(stored) == tensor.shape, node
