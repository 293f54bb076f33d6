"""Recorded models with one part damaged: objects, signatures, savers, collections and OpDefs."""

import shutil

import numpy as np
import pytest
from recordings import DATA

import pixgraph as pg
from pixgraph._src.models.collections import register_proto_function
from pixgraph._src.models.saving import entry_of
from pixgraph._src.models.snapshots import take_snapshot
from pixgraph._src.proto.meta_graph_pb2 import SavedModel

DAMAGED = pg.errors.DataLossError
IMAGES = np.zeros((1, 8, 8, 3), np.float32)


@pytest.fixture
def damaged(tmp_path):
    def load(change, name="tf2_object_graph"):
        folder = shutil.copytree(DATA / "models" / name / "model", tmp_path / "model")
        saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
        change(saved.meta_graphs[0])
        (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
        return pg.load(folder)

    return load


def extra(*objects):
    """Give the root an attribute `extra`, which is the first of these. Their ids start at 1000."""

    def change(meta):
        nodes = meta.object_graph_def.nodes
        nodes.extend([type(nodes[0])()] * (1000 - len(nodes)))
        nodes.extend(type(nodes[0])(**fields) for fields in objects)
        nodes[0].children.add(local_name="extra", node_id=1000)

    return change


def holder(kind, **children):
    references = [{"local_name": x.lstrip("n"), "node_id": at} for x, at in children.items()]
    return {"user_object": {"identifier": f"trackable_{kind}_wrapper"}, "children": references}


def first_trace(meta):
    """That of the signature serving_default, as an object."""
    objects = meta.object_graph_def
    (signatures,) = (x for x in objects.nodes if x.user_object.identifier == "signature_map")
    (child,) = (x for x in signatures.children if x.local_name == "serving_default")
    objects.nodes[0].children.add(local_name="serve", node_id=child.node_id)
    bare = objects.nodes[child.node_id].bare_concrete_function
    return bare, objects.concrete_functions[bare.concrete_function_name]


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ([], "refers to object 1000, and has only 1000"),
        ([holder("list", n0=-1)], "refers to object -1"),
        ([holder("list", n0=1000)], "Object 1000 of .*saved_model.pb contains itself"),
        ([holder("dict", a=1001), holder("tuple", n0=1000)], "contains itself"),
        ([holder("list", n999999999999=0)], "has 1 items, and one is number 999999999999"),
        ([{"asset": {"asset_file_def_index": 7}}], "It is asset 7, and the model lists 1"),
        ([{"constant": {"operation": "absent"}}], "no node named 'absent'"),
        ([{"variable": {"dtype": 77}}], "77 is not a dtype"),
        ([{"variable": {"dtype": 1, "name": "w"}}], "checkpoint has no value for 'w'"),
        ([{"function": {"concrete_functions": ["absent"]}}], "trace 'absent' is missing"),
        ([{"function": {"function_spec": {"fullargspec": {"int64_value": 1}}}}], "no proper 'args"),
        ([holder("object", __call__=1000)], "It is called, and is not a function"),
    ],
)
def test_a_damaged_object(damaged, objects, cause):
    model = damaged(extra(*objects))
    with pytest.raises(DAMAGED, match=cause):
        model.extra()
    assert model.signatures["serving_default"](images=IMAGES)


def test_lists_in_lists(damaged):
    lists = [holder("list", n0=1001 + n) for n in range(1200)]
    model = damaged(extra(*lists, holder("list")))
    pg.config.set_limits(nesting_depth=1199)
    with pytest.raises(pg.errors.ResourceExhaustedError, match=r"Object 1000 .* nests 1,200 deep"):
        model.extra  # noqa: B018
    pg.config.set_limits(nesting_depth=1200)
    inner, depth = model.extra, 0
    while inner:
        (inner,), depth = inner, depth + 1
    assert depth == 1200


def _spec(trace):
    return trace.canonicalized_input_signature.tuple_value.values[1].dict_value.fields["images"]


def _more_results(trace):
    trace.output_signature.dict_value.fields["more"].tensor_spec_value.dtype = 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _, x: x.bound_inputs.pop(0), r"describes \d+ tensors, and the graph has"),
        (lambda _, x: x.bound_inputs.insert(0, 9999), "refers to object 9999"),
        (lambda _, x: _more_results(x), "describes 4 tensors, and the graph has 3"),
        (lambda _, x: setattr(_spec(x).tensor_spec_value, "dtype", 2), "describes a float64"),
        (lambda _, x: setattr(_spec(x).tensor_spec_value, "dtype", 0), "DT_INVALID"),
        (lambda _, x: setattr(x.canonicalized_input_signature, "int64_value", 1), "a tuple and"),
        (lambda _, x: x.canonicalized_input_signature.tuple_value.values.pop(), "a tuple and"),
    ],
)
def test_a_damaged_trace(damaged, change, cause):
    with pytest.raises(DAMAGED, match=f"saved_model.pb.*{cause}"):
        damaged(lambda meta: change(*first_trace(meta))).serve(images=IMAGES)


def test_a_resource_that_is_made_from_itself(damaged):
    def change(meta):
        bare, trace = first_trace(meta)
        maker = {"function": {"concrete_functions": [bare.concrete_function_name]}}
        extra(holder("object", _create_resource=1001), maker)(meta)
        trace.bound_inputs.insert(0, 1000)
        trace.ClearField("canonicalized_input_signature")
        bare.ClearField("function_spec")
        for node in meta.graph_def.node:
            if node.attr.get("f") and node.attr["f"].func.name == bare.concrete_function_name:
                node.op = "Odd"

    with pytest.raises(DAMAGED, match=r"Object 1000 .* Making it needs itself"):
        damaged(change).serve()


def test_the_nesting_of_a_structure(damaged):
    model = damaged(first_trace)
    pg.config.set_limits(nesting_depth=1)
    with pytest.raises(pg.errors.ResourceExhaustedError, match="structure nests 2 deep"):
        model.serve(images=IMAGES)


def _port(meta, side="inputs", kind="name"):
    infos = getattr(meta.signature_def["serving_default"], side)
    return next(infos[key] for key in sorted(infos) if infos[key].HasField(kind))


def _ragged(meta):
    return _port(meta, "outputs", "composite_tensor").composite_tensor


def _state(meta):
    return _ragged(meta).type_spec.type_state.tuple_value.values


def _default(meta):
    meta.signature_def["serving_default"].defaults["images"].tensor_content = b"a"


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("tf2_object_graph", lambda x: setattr(_port(x), "name", "z:0"), "no node named 'z'"),
        ("tf2_object_graph", lambda x: setattr(_port(x), "name", "NoOp:0"), "has 0 outputs"),
        ("tf2_object_graph", lambda x: _port(x).tensor_shape.dim.add(size=-7), "cannot be -7"),
        ("tf2_object_graph", _default, "default of the signature's 'images'.*DT_INVALID"),
        ("ragged_signature", lambda x: _ragged(x).components.pop(), "describes 2 tensors"),
        ("ragged_signature", lambda x: _state(x).pop(), "must hold TensorShape, DType, int"),
        ("ragged_signature", lambda x: setattr(_state(x)[2], "int64_value", 2**40), "ragged_rank"),
    ],
)
def test_a_damaged_signature(damaged, name, change, cause):
    signature = damaged(change, name).signatures["serving_default"]
    with pytest.raises(DAMAGED, match=cause):
        signature(**dict.fromkeys(signature.structured_outputs and signature._definition.inputs, 0))


def test_a_signature_with_no_outputs_can_be_copied(damaged):
    model = damaged(lambda meta: meta.signature_def["set_bias"].outputs.clear())
    entry = entry_of(model.signatures["set_bias"], {})
    assert not take_snapshot({"only": entry}).signatures["only"].outputs


def test_the_graph_is_believed_over_its_signature(damaged):
    def change(meta):
        _port(meta).dtype = pg.string.as_datatype_enum
        _port(meta).tensor_shape.dim.add(size=5)

    _, inputs = damaged(change).signatures["serving_default"].structured_input_signature
    assert (inputs["images"].dtype, inputs["images"].shape.rank) == (pg.float32, 4)


@pytest.mark.parametrize(
    ("field", "name", "cause"),
    [
        ("filename_tensor_name", "serving_default_images:0", "must be one string"),
        ("filename_tensor_name", "NoOp", "'NoOp' has no output 0"),
        ("restore_op_name", "NoOp:3", "'NoOp' has no output 3"),
    ],
)
def test_a_damaged_saver(damaged, field, name, cause):
    with pytest.raises(DAMAGED, match=f"The model's saver is not valid.*{cause}"):
        damaged(lambda meta: setattr(meta.saver_def, field, name))


def _corrupt_assets(meta):
    del meta.asset_file_def[:]
    meta.collection_def["saved_model_assets"].any_list.value.add(value=b"\xff")


def _asset_at(name):
    return lambda meta: setattr(meta.asset_file_def[0].tensor_info, "name", name)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (_corrupt_assets, "collection 'saved_model_assets' is corrupt"),
        (_asset_at("NoOp:2"), "asset 'labels.txt' .* has no output 2"),
        (_asset_at("serving_default_images:0"), "asset 'labels.txt' .* must go to a string"),
    ],
)
def test_a_damaged_asset(damaged, change, cause):
    with pytest.raises(DAMAGED, match=cause):
        damaged(change)


def test_a_collection_that_holds_another_message(damaged):
    register_proto_function("notes", SavedModel, None, lambda message, **_: message)
    with pytest.raises(DAMAGED, match="collection 'notes' holds what is not a SavedModel"):
        damaged(lambda meta: meta.collection_def["notes"].bytes_list.value.append(b"\xff"))


@pytest.mark.parametrize(
    "fields",
    [
        {"output_arg": [{"name": "y"}]},
        {"output_arg": [{"name": "y", "type_attr": "T"}]},
        {"output_arg": [{"name": "y", "type": 77}]},
        {"attr": [{"name": "a", "type": "int", "default_value": {"s": b"1"}}]},
    ],
)
def test_a_damaged_op_def_stops_only_what_needs_its_op(damaged, fields):
    def change(meta):
        meta.meta_info_def.stripped_op_list.op.add(name="Odd", **fields)
        meta.graph_def.node.add(name="odd", op="Odd")

    with pytest.warns(UserWarning, match="Left out the OpDef of 'Odd'"):
        model = damaged(change)
    assert model.signatures["serving_default"](images=IMAGES)


@pytest.mark.parametrize("name", ["", "save/Const:3"])
def test_saving_by_a_saver_that_lacks_its_path(session, tmp_path, name):
    session.run(pg.compat.v1.Variable(1.0).initializer)
    saver_def = pg.compat.v1.train.Saver().as_saver_def()
    saver_def.filename_tensor_name = name
    with pytest.raises(ValueError, match=f"lacks '{name}', the saver's tensor"):
        pg.compat.v1.train.Saver(saver_def=saver_def).save(session, tmp_path / "model")
