"""Which model is to be converted, and which part of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pixgraph._src.batch.choosing import Request, choose_cut
from pixgraph._src.compiler.prune import needed_nodes
from pixgraph._src.core.graph import Operation
from pixgraph._src.models import loading
from pixgraph._src.models.files import ModelFile
from pixgraph._src.models.loading import Model
from pixgraph._src.models.signatures import DEFAULT_SERVING_SIGNATURE_DEF_KEY, Signature
from pixgraph._src.survey.endpoints import Endpoints


class Part(NamedTuple):
    key: str
    signature: Signature
    settings: dict[str, Any]  # The values of the inputs that become constants.

    @property
    def inputs(self) -> list[str]:
        return [key for key in self.signature._input_ports if key not in self.settings]


class Source(NamedTuple):
    """Inputs and outputs are named by their keys in the signature, or by their tensors."""

    path: Path
    tags: Sequence[str] | None = None
    checkpoint: Path | None = None
    signature: str | None = None
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    settings: Mapping[str, str] = {}
    allow_file_io: bool = False
    backend: str | None = None

    @property
    def is_whole(self) -> bool:
        return self.signature is None and not (self.inputs or self.outputs or self.settings)

    def locate(self) -> ModelFile:
        return loading.locate(self.path, self.checkpoint, allow_file_io=self.allow_file_io)

    def open(self, file: ModelFile | None = None) -> Model:
        file = file or self.locate()
        meta_graph = file.choose(self.tags)
        return Model(file, meta_graph, allow_file_io=self.allow_file_io, backend=self.backend)

    def part_of(self, model: Model) -> Part:
        if model._objects and not (model.signatures or self.outputs):
            raise ValueError(
                "The model has functions, and no signature. Load it with pg.load, and give pg.save "
                "a pg.function that calls one of them."
            )
        outputs = self.outputs or (() if model.signatures else _likely_outputs(model))
        request = Request(self.signature, None, outputs, self.settings)
        lone = next(iter(model.signatures)) if len(model.signatures) == 1 else None
        key = self.signature or lone or DEFAULT_SERVING_SIGNATURE_DEF_KEY
        return Part(key, *choose_cut(model, request, self.inputs))

    def start(self) -> Part:
        """Return the part, ready to run."""
        model = self.open()
        part = self.part_of(model)
        model._start(part.signature)
        model.variables  # noqa: B018  (Listing them tells their cells which are trainable.)
        return part


def _likely_outputs(model: Model) -> list[str]:
    """Return the likeliest, and the others that need no further input, as a loss needs labels."""
    likely = Endpoints(model.graph)
    fed, first = set(likely.inputs), needed_nodes(likely.inputs, likely.outputs[:1], [])
    readers: dict[object, list[Operation]] = defaultdict(list)
    for node in model.graph.get_operations():
        for source in (*(x if x in fed else x.op for x in node.inputs), *node.control_inputs):
            readers[source].append(node)
    waiting: list[object] = [*fed.difference(x for node in first for x in node.inputs)]
    needing_more: set[Operation] = set()
    while waiting:
        fresh = set(readers[waiting.pop()]) - needing_more
        needing_more |= fresh
        waiting += fresh
    return [x.name for x in likely.outputs if x.op not in needing_more]
