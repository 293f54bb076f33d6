"""Loading a SavedModel: into a session, as TensorFlow 1 does, or as signatures to call."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias

from pixgraph._src.compiler.plan import Resources
from pixgraph._src.core import tensor_proto
from pixgraph._src.core.errors import DataLossError, UnimplementedError
from pixgraph._src.core.graph import Graph
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.core.tensor import SymbolicTensor, Tensor, TensorLike, TensorSpec
from pixgraph._src.models.importer import Importer
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SavedModel, SignatureDef, TensorInfo
from pixgraph._src.runtime.concrete import Subgraph, conform
from pixgraph._src.runtime.session import Session
from pixgraph._src.storage.messages import read_message

PathLike: TypeAlias = str | os.PathLike[str]

SERVING = "serve"
TRAINING = "train"
DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"

_FILE_NAMES = ("saved_model.pb", "saved_model.pbtxt")
# Signatures under these keys name a node to run, and are not for callers.
_INTERNAL_SIGNATURES = ("__saved_model_init_op", "__saved_model_train_op")


class TagsError(ValueError, RuntimeError):
    """The tags pick no MetaGraph. TensorFlow raises one base class or the other, by loader."""


class Signature:
    """A way to call a model: by keyword, returning a dict of tensors."""

    def __init__(self, graph: Graph, definition: SignatureDef, resources: Resources) -> None:
        self.graph = graph
        self._definition = definition
        self._resources = resources

    @property
    def structured_input_signature(self) -> tuple[tuple[()], dict[str, TensorSpec]]:
        """No positional arguments, and the spec of each keyword argument."""
        return (), dict(self._input_specs)

    @property
    def structured_outputs(self) -> dict[str, TensorSpec]:
        return self._specs(self._definition.outputs)

    @property
    def inputs(self) -> list[SymbolicTensor]:
        """The graph's tensors, in the order of their keys."""
        return list(self._subgraph.inputs)

    @property
    def outputs(self) -> list[SymbolicTensor]:
        return list(self._subgraph.fetches)

    def __call__(self, /, *args: TensorLike, **inputs: TensorLike) -> dict[str, Tensor]:
        specs = self._input_specs
        if len(args) == len(specs) == 1 and not inputs:
            inputs, args = dict(zip(specs, args, strict=True)), ()
        given: dict[str, Any] = self._defaults | inputs
        if args or given.keys() != specs.keys():
            raise TypeError(
                f"The signature takes the keyword arguments {list(specs)}, got {sorted(inputs)}"
                + (f" and {len(args)} positional ones." if args else ".")
            )
        operands = [conform(given[key], spec, repr(key)) for key, spec in specs.items()]
        outputs: dict[str, Tensor] = self._subgraph.call(operands)
        return outputs

    @functools.cached_property
    def _input_specs(self) -> dict[str, TensorSpec]:
        return self._specs(self._definition.inputs)

    @functools.cached_property
    def _defaults(self) -> dict[str, Any]:
        return {key: tensor_proto.make_ndarray(x) for key, x in self._definition.defaults.items()}

    @functools.cached_property
    def _subgraph(self) -> Subgraph:
        inputs, outputs = self._definition.inputs, self._definition.outputs
        return Subgraph(
            [self._tensor(key, inputs[key]) for key in sorted(inputs)],
            {key: self._tensor(key, outputs[key]) for key in sorted(outputs)},
            (),
            self._resources,
        )

    def _specs(self, infos: Mapping[str, TensorInfo]) -> dict[str, TensorSpec]:
        specs = {}
        for key in sorted(infos):
            tensor, info = self._tensor(key, infos[key]), infos[key]
            stated = TensorShape(info.tensor_shape if info.HasField("tensor_shape") else None)
            shape = tensor.shape.merge_with(
                stated if tensor.shape.is_compatible_with(stated) else None
            )
            specs[key] = TensorSpec(shape, tensor.dtype, key)
        return specs

    def _tensor(self, key: str, info: TensorInfo) -> SymbolicTensor:
        if info.WhichOneof("encoding") != "name":
            message = f"{key!r} is a sparse or composite tensor, which pixgraph cannot pass."
            raise UnimplementedError(None, None, message)
        try:
            return self.graph.get_tensor_by_name(
                info.name if ":" in info.name else f"{info.name}:0"
            )
        except (KeyError, ValueError) as error:
            raise DataLossError(None, None, f"Cannot find {key!r}. {error.args[0]}") from None


def check_runnable(signature: Signature) -> None:
    """Raise now what every call would: an op is missing, or a placeholder is not an input."""
    unfed = [
        step.node.name for step in signature._subgraph.plan.steps if step.node.type == "Placeholder"
    ]
    if unfed:
        raise ValueError(
            f"The signature needs placeholders that are not among its inputs: {unfed}."
        )


class Model:
    """What `pg.load` returns. Threads may share one."""

    def __init__(self, graph: Graph, meta_graph: MetaGraphDef) -> None:
        self.graph = graph
        resources: Resources = {}
        self.signatures: Mapping[str, Signature] = MappingProxyType(
            {
                key: Signature(graph, definition, resources)
                for key, definition in sorted(meta_graph.signature_def.items())
                if key not in _INTERNAL_SIGNATURES
            }
        )


def load(export_dir: PathLike, tags: str | Iterable[str] | None = None) -> Model:
    """Load a SavedModel, from its folder or from the saved_model.pb or .pbtxt in it.

    `tags` is needed only if it holds several MetaGraphs. An op that pixgraph lacks is an error
    only when a signature that needs it is called.
    """
    graph = Graph()
    return Model(graph, _import(graph, export_dir, tags))


def load_into_session(
    sess: Session, tags: str | Iterable[str], export_dir: PathLike, import_scope: str | None = None
) -> MetaGraphDef:
    """Add the MetaGraph that has exactly these tags to the session's graph, and return it."""
    meta_graph = MetaGraphDef()  # A copy, since the graph keeps the nodes of the original.
    meta_graph.CopyFrom(_import(sess.graph, export_dir, tags, import_scope or ""))
    return meta_graph


def _import(
    graph: Graph, export_dir: PathLike, tags: str | Iterable[str] | None, prefix: str = ""
) -> MetaGraphDef:
    path = _find_file(Path(export_dir))
    meta_graph = _choose(path, read_message(path, SavedModel).meta_graphs, tags)
    op_defs = meta_graph.meta_info_def.stripped_op_list.op
    try:
        Importer(graph, meta_graph.graph_def, prefix, op_defs=op_defs).commit()
    except (TypeError, ValueError) as error:
        raise DataLossError(None, None, f"{path} does not hold a valid graph. {error}") from None
    return meta_graph


def _find_file(path: Path) -> Path:
    for candidate in [path] if path.name in _FILE_NAMES else [path / name for name in _FILE_NAMES]:
        if candidate.is_file():
            return candidate
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    nested = sorted(found.parent for name in _FILE_NAMES for found in path.glob(f"*/{name}"))
    hint = f" Did you mean {nested[-1]}?" if nested else ""
    raise FileNotFoundError(
        f"{path} is not a SavedModel: a folder that holds saved_model.pb.{hint}"
    )


def _choose(
    path: Path, meta_graphs: Iterable[MetaGraphDef], tags: str | Iterable[str] | None
) -> MetaGraphDef:
    by_tags: dict[frozenset[str], MetaGraphDef] = {}
    for meta_graph in meta_graphs:
        by_tags.setdefault(frozenset(meta_graph.meta_info_def.tags), meta_graph)
    if not by_tags:
        raise DataLossError(None, None, f"{path} holds no graph.")
    choices = "; ".join(",".join(sorted(own)) or "(no tags)" for own in by_tags)
    if tags is None:
        if len(by_tags) > 1:
            raise TagsError(f"{path} holds several graphs. Choose one by its tags: {choices}")
        return next(iter(by_tags.values()))
    wanted = frozenset([tags] if isinstance(tags, str) else tags)
    if wanted not in by_tags:
        shown = ",".join(sorted(wanted))
        raise TagsError(f"{path} has no graph with the tags {shown!r}. Choose from: {choices}")
    return by_tags[wanted]
