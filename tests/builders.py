"""Small graphs and models for tests."""

from google.protobuf import text_format

import pixgraph as pg
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SavedModel

v1 = pg.compat.v1


def graph_def(text):
    return text_format.Parse(text, v1.GraphDef())


def meta_graph(signatures, tags=("serve",)):
    """`signatures` maps a key to a function that builds nodes and returns (inputs, outputs)."""
    meta = MetaGraphDef(meta_info_def={"tags": tags})
    with pg.Graph().as_default() as graph:
        for key, build in signatures.items():
            signature = meta.signature_def[key]
            for infos, tensors in zip((signature.inputs, signature.outputs), build(), strict=True):
                for name, tensor in tensors.items():
                    infos[name].name = tensor.name
    meta.graph_def.CopyFrom(graph.as_graph_def())
    return meta


def image_signature(body, shape=(None, None, None, 3), dtype=pg.uint8):
    def build():
        images = v1.placeholder(dtype, shape)
        return {"images": images}, body(images)

    return build


def save(folder, *meta_graphs):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "saved_model.pb").write_bytes(SavedModel(meta_graphs=meta_graphs).SerializeToString())
    return folder
