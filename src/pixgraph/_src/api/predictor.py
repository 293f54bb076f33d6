"""TensorFlow 1's way to call a SavedModel's signature on arrays."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pixgraph._src.api.graph_mode import get_tensor_from_tensor_info
from pixgraph._src.core.graph import Graph
from pixgraph._src.core.pickling import Shared
from pixgraph._src.models.loading import (
    PathLike,
    load_into_session,
)
from pixgraph._src.models.signatures import DEFAULT_SERVING_SIGNATURE_DEF_KEY, SERVING
from pixgraph._src.proto.config_pb2 import ConfigProto
from pixgraph._src.proto.meta_graph_pb2 import SignatureDef
from pixgraph._src.runtime.session import OwnedSession, Session


class Predictor(Shared):
    """Takes a dict of inputs, and returns a dict of arrays."""

    def __init__(self, session: Session, signature: SignatureDef) -> None:
        self.session = session
        self.graph, session.graph._has_owner = session.graph, True
        self.feed_tensors, self.fetch_tensors = (
            {key: get_tensor_from_tensor_info(infos[key], self.graph) for key in sorted(infos)}
            for infos in (signature.inputs, signature.outputs)
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"session": OwnedSession(self.session)}

    def __call__(self, input_dict: Mapping[str, Any]) -> Any:
        if not input_dict.keys() <= self.feed_tensors.keys():
            raise ValueError(f"The inputs are {list(self.feed_tensors)}, got {sorted(input_dict)}.")
        feeds = {self.feed_tensors[key]: x for key, x in input_dict.items() if x is not None}
        return self.session.run(self.fetch_tensors, feeds)


def from_saved_model(
    export_dir: PathLike,
    signature_def_key: str | None = None,
    *,
    tags: str | None = None,
    graph: Graph | None = None,
    config: ConfigProto | None = None,
) -> Predictor:
    """Load a signature, "serving_default" by default. `tags` are joined by commas."""
    session = Session(graph=graph or Graph(), config=config)
    wanted = [tag.strip() for tag in (tags or SERVING).split(",")]
    signatures = load_into_session(session, wanted, export_dir).signature_def
    if (key := signature_def_key or DEFAULT_SERVING_SIGNATURE_DEF_KEY) not in signatures:
        raise ValueError(f"There is no signature {key!r}. Choose from: {sorted(signatures)}")
    return Predictor(session, signatures[key])
