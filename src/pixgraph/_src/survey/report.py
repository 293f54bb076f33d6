"""All that `pixgraph show` says, as plain data. docs/command-line.md lists the fields."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from pixgraph._src.compiler import loops
from pixgraph._src.compiler.prune import Needs, definition_of, needed_nodes
from pixgraph._src.core import shapes, user_ops
from pixgraph._src.core.composite import RaggedTensorSpec, SparseTensorSpec
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.errors import NotFoundError, OpError
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.models import loading, startup
from pixgraph._src.models.files import ModelFile
from pixgraph._src.models.loading import Model
from pixgraph._src.models.signatures import Port, Signature, unfed_placeholders
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef
from pixgraph._src.runtime.variables import VARIABLE_OPS, spec_of
from pixgraph._src.storage.checkpoints import find_checkpoint, open_checkpoint
from pixgraph._src.survey.endpoints import Endpoints
from pixgraph._src.survey.files import RESTORE_OPS, check_assets, check_checkpoint
from pixgraph._src.survey.ops import count_ops

Record: TypeAlias = dict[str, Any]

_MOST_LIKELY_OUTPUTS = 20  # Each costs a walk over the graph.
_NOT_RESTORED = "Its variables cannot be restored."
_KINDS = {SparseTensorSpec: "sparse", RaggedTensorSpec: "ragged"}


def describe(path: Path, tags: Sequence[str] | None, checkpoint: Path | None) -> Record:
    try:
        file = loading.locate(path, checkpoint, allow_file_io=True)  # Nothing of it runs.
    except FileNotFoundError as no_graph:
        try:
            return _describe_checkpoint(find_checkpoint(path))
        except NotFoundError:
            raise no_graph from None
    meta_graphs = file.meta_graphs if tags is None else [file.choose(tags)]
    graphs = [_Survey(file, meta_graph).record() for meta_graph in meta_graphs]
    return {"path": str(file.path), "format": file.format.value, "graphs": graphs}


def _describe_checkpoint(prefix: Path) -> Record:
    specs = sorted(open_checkpoint(prefix).specs.items())
    variables = [_tensor(name, spec.dtype, spec.shape) for name, spec in specs]
    return {"path": str(prefix), "format": "checkpoint", "graphs": [], "variables": variables}


class _Survey:
    """One MetaGraph, imported and never started."""

    def __init__(self, file: ModelFile, meta_graph: MetaGraphDef) -> None:
        self._meta_graph = meta_graph
        self._ops = count_ops(meta_graph.graph_def)
        self._model = model = Model(file, meta_graph, allow_file_io=False)
        self._variables = [x for x in model.graph.get_operations() if x.type in VARIABLE_OPS]
        self._checkpoint: Path | None = None
        self._absence: list[str] = []  # Of the checkpoint, which stops only what reads variables.
        self._failures: list[str] = []  # Of loading, which stop everything.
        self._saved = model._imported.saved_variables()
        if self._variables:
            try:
                self._checkpoint = file.find_variables()
            except (OpError, OSError) as error:
                self._absence.append(f"{_NOT_RESTORED} {error}")
        self._startup_file_ops: set[str] = set()
        self._lacking: dict[Operation, set[str]] = {}
        with self._noting_failure("It cannot be loaded."):
            self._read_startup(file)

    def _read_startup(self, file: ModelFile) -> None:
        """Find the files that loading touches, and the state that it cannot set up."""
        imported, environment = self._model._imported, self._model._session._environment
        waiting = startup.init_nodes(file, imported)
        saver = imported.saver()
        name = saver.saver_def.restore_op_name.partition(":")[0] if saver else ""
        restore = self._model.graph._nodes.get(name)
        restoring = needed_nodes([], [], [restore] if restore else [])
        initializing = environment.needed_nodes([], [], waiting)
        init_file_ops = Needs.of(initializing).file_ops
        # Reading the checkpoint is no news.
        self._startup_file_ops = {*Needs.of(restoring).file_ops} - RESTORE_OPS | {*init_file_ops}

        if self._checkpoint:
            with self._noting_failure(_NOT_RESTORED):
                check_checkpoint(self._checkpoint, restoring, self._variables)
        if init_file_ops:
            read = {x for node in initializing for x in node.inputs}
            assets = [path for x, path in environment.presets.items() if x in read]
            with self._noting_failure("An asset cannot be read."):
                check_assets(assets, environment.files)

        if not Needs.of([*restoring, *initializing]).missing:
            return
        # As in loading, a group of initializers is taken apart, so that one spoils no other.
        waiting, seen = [*waiting, *filter(None, [restore])], set()
        while waiting:
            if (part := waiting.pop()) in seen:
                continue
            seen.add(part)
            if part.type == "NoOp":
                waiting += part.control_inputs
                continue
            nodes = environment.needed_nodes([], [], [part])
            missing = Needs.of(nodes).missing
            for node in filter(_holds_state, nodes):
                self._lacking.setdefault(node, set()).update(missing)

    @contextlib.contextmanager
    def _noting_failure(self, summary: str) -> Iterator[None]:
        try:
            yield
        except OpError as error:
            self._failures.append(f"{summary} {error}")

    def record(self) -> Record:
        signatures = self._model.signatures
        return {
            "tags": sorted(self._meta_graph.meta_info_def.tags),
            "written_by": self._meta_graph.meta_info_def.tensorflow_version or None,
            "checkpoint": self._checkpoint and str(self._checkpoint),
            "signatures": {key: self._signature(x) for key, x in signatures.items()},
            **self._endpoints(),
            "variables": [
                _tensor(node.name, spec_of(node).dtype, spec_of(node).shape)
                for node in self._variables
            ],
            "ops": dict(sorted(self._ops.items())),
            "missing_ops": sorted(name for name in self._ops if not user_ops.has_kernel(name)),
        }

    def _signature(self, signature: Signature) -> Record:
        try:
            ports = {
                "inputs": _ports(signature._input_ports),
                "outputs": _ports(signature._output_ports),
            }
            nodes = signature._subgraph.nodes
        except OpError as error:
            return {"inputs": {}, "outputs": {}, **self._verdict([], [str(error)])}
        unfed = ", ".join(unfed_placeholders(signature))
        problem = f"It needs placeholders that are not among its inputs: {unfed}."
        return ports | self._verdict(nodes, [problem] if unfed else [])

    def _endpoints(self) -> Record:
        if self._model.signatures:
            return {"likely_inputs": [], "likely_outputs": []}
        found, outputs = Endpoints(self._model.graph), []
        for output in found.outputs[:_MOST_LIKELY_OUTPUTS]:
            nodes = needed_nodes(found.inputs, [output], [])
            read = {x for node in nodes for x in node.inputs}
            inputs = [x.name for x in found.inputs if x in read]
            outputs.append({**_symbolic(output), "inputs": inputs, **self._verdict(nodes, [])})
        return {"likely_inputs": list(map(_symbolic, found.inputs)), "likely_outputs": outputs}

    def _verdict(self, nodes: Sequence[Operation], problems: list[str]) -> Record:
        try:
            needs = Needs.of(nodes)
            if not needs.missing:
                members = set(nodes)
                fed = {x for node in nodes for x in node.inputs if x.op not in members}
                loops.schedule(nodes, fed, [])
        except OpError as error:  # A function, a constant or a loop is not valid.
            needs, problems = Needs({}), [*problems, str(error)]
        missing = set(needs.missing).union(*(self._lacking.get(node, ()) for node in nodes))
        problems = [*problems, *self._failures]
        problems += [] if self._saved.isdisjoint(nodes) else self._absence
        return {
            "runs": not (missing or problems),
            "missing_ops": sorted(missing),
            "file_ops": sorted(self._startup_file_ops.union(needs.file_ops)),
            "problems": problems,
        }


def _holds_state(node: Operation) -> bool:
    return not node.inputs and node._runs and definition_of(node).stateful


def _tensor(name: str, dtype: DType, shape: shapes.ShapeLike) -> Record:
    dims = shapes.as_shape(shape)
    return {"name": name, "dtype": dtype.name, "shape": None if dims is None else list(dims)}


def _symbolic(tensor: SymbolicTensor) -> Record:
    return _tensor(tensor.name, tensor.dtype, tensor.shape)


def _ports(ports: Mapping[str, Port]) -> Record:
    return {
        key: _tensor(_names(tensors), spec.dtype, spec.shape)
        | {"kind": _KINDS.get(type(spec), "dense")}
        for key, (spec, tensors) in ports.items()
    }


def _names(tensors: Iterable[SymbolicTensor]) -> str:
    return ", ".join(x.name for x in tensors)
