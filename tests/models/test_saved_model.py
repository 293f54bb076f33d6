import numpy as np
import pytest
from builders import image_signature, meta_graph, save
from recordings import DATA

import pixgraph as pg
from pixgraph._src.core.tensor_proto import make_proto

v1 = pg.compat.v1
AUGMENT = DATA / "models/augment/model"


def scaled(factor):
    return image_signature(lambda x: {"y": x * factor}, [None], pg.float32)


def test_a_signature_describes_itself():
    signatures = pg.load(AUGMENT / "saved_model.pb").signatures
    assert list(signatures) == ["serving_default"]
    _, inputs = signatures["serving_default"].structured_input_signature
    assert inputs == {"images": pg.TensorSpec([None, None, None, 3], pg.uint8, "images")}
    assert signatures["serving_default"].structured_outputs["augmented"].shape == [
        None,
        224,
        224,
        3,
    ]


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({}, r"takes the keyword arguments \['images'\], got \[\]"),
        ({"image": 0}, r"got \['image'\]"),
        ({"images": np.zeros((4, 4, 3), np.uint8)}, r"must have shape \[None, None, None, 3\]"),
        ({"images": np.full((1, 4, 4, 3), 0.5)}, "does not fit in uint8"),
    ],
)
def test_wrong_arguments(inputs, cause):
    with pytest.raises(TypeError, match=cause):
        pg.load(AUGMENT).signatures["serving_default"](**inputs)


def test_tags_choose_a_graph(tmp_path):
    save(tmp_path, meta_graph({"f": scaled(2)}), meta_graph({"f": scaled(3)}, ["serve", "gpu"]))
    assert pg.load(tmp_path, "serve").signatures["f"]([1])["y"] == [2]
    assert pg.saved_model.load(tmp_path, ["gpu", "serve"]).signatures["f"]([1])["y"] == [3]
    with pytest.raises(ValueError, match="serve; gpu,serve"):
        pg.load(tmp_path)
    with pytest.raises(RuntimeError, match="no graph with the tags 'gpu'"):
        v1.saved_model.loader.load(v1.Session(), ["gpu"], tmp_path)


def test_a_hub_module_defaults_to_its_graph_with_no_tags(tmp_path):
    save(tmp_path, meta_graph({"f": scaled(2)}, ["train"]), meta_graph({"f": scaled(3)}, []))
    assert pg.load(tmp_path).signatures["f"]([1])["y"] == [3]


def test_loading_under_a_scope(session):
    meta = v1.saved_model.loader.load(session, ["serve"], AUGMENT, import_scope="first")
    name = meta.signature_def["serving_default"].inputs["images"].name
    assert session.graph.get_tensor_by_name(f"first/{name}").dtype is pg.uint8


def test_an_input_with_a_default(tmp_path):
    meta = meta_graph({"f": scaled(2)})
    meta.signature_def["f"].defaults["images"].CopyFrom(make_proto(np.float32([4])))
    assert pg.load(save(tmp_path, meta)).signatures["f"]()["y"] == [8]


def test_wrong_paths(tmp_path):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        pg.load(tmp_path / "missing")
    with pytest.raises(FileNotFoundError, match=r"not a SavedModel.*Did you mean .*model\?"):
        pg.load(AUGMENT.parent)
    with pytest.raises(pg.errors.DataLossError, match="holds no graph"):
        pg.load(save(tmp_path))
