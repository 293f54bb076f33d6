"""A model's signatures, as functions of keyword arguments."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from pixgraph._src.compiler.prune import needed_nodes
from pixgraph._src.core import tensor_proto
from pixgraph._src.core.composite import SparseTensorSpec, Spec
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.graph import Graph
from pixgraph._src.core.pickling import lasting
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.core.tensor import SymbolicTensor, TensorSpec
from pixgraph._src.models.damage import DamagedModelError, reading
from pixgraph._src.models.structures import check_parts, decode_spec, joined
from pixgraph._src.proto.meta_graph_pb2 import SignatureDef, TensorInfo
from pixgraph._src.runtime.concrete import Subgraph, conform_parts
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.explanation import Explained
from pixgraph._src.storage.access import distrusting

# Names of tensors or nodes: one, several, or a dict of them under the keys that calls will use.
Names: TypeAlias = str | Iterable[str] | Mapping[str, str]

SERVING, TRAINING, GPU = "serve", "train", "gpu"  # The usual tags.
DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
INIT_OP_KEY = "__saved_model_init_op"
# Signatures under these keys name a node to run, and are not for callers.
INTERNAL_KEYS = (INIT_OP_KEY, "__saved_model_train_op")
_MOST_COMPARED = 10**8  # Pairs of characters, for a hint.


class Port(NamedTuple):
    """An input or an output: one tensor, or those of a sparse or ragged value."""

    spec: Spec
    tensors: list[SymbolicTensor]


class Signature(Explained):
    """A way to call a model: by keyword, returning a dict of tensors."""

    def __init__(self, graph: Graph, definition: SignatureDef, environment: Environment) -> None:
        self.graph = graph
        self._definition = definition
        self._environment = environment

    def __getstate__(self) -> dict[str, Any]:
        return lasting(self)

    @property
    def structured_input_signature(self) -> tuple[tuple[()], dict[str, Any]]:
        """No positional arguments, and the spec of each keyword argument."""
        return (), {key: port.spec for key, port in self._input_ports.items()}

    @property
    def structured_outputs(self) -> dict[str, Any]:
        return {key: port.spec for key, port in self._output_ports.items()}

    @property
    def output_dtypes(self) -> dict[str, DType]:
        return {key: spec.dtype for key, spec in self.structured_outputs.items()}

    @property
    def output_shapes(self) -> dict[str, TensorShape]:
        return {key: spec.shape for key, spec in self.structured_outputs.items()}

    @property
    def inputs(self) -> list[SymbolicTensor]:
        """The graph's tensors, in the order of their keys."""
        return [tensor for port in self._input_ports.values() for tensor in port.tensors]

    @property
    def outputs(self) -> list[SymbolicTensor]:
        return [tensor for port in self._output_ports.values() for tensor in port.tensors]

    @bridged
    def __call__(self, /, *args: Any, **inputs: Any) -> dict[str, Any]:
        ports = self._input_ports
        if len(args) == len(ports) == 1 and not inputs:
            inputs, args = dict(zip(ports, args, strict=True)), ()
        given: dict[str, Any] = self._defaults | inputs
        if args or given.keys() != ports.keys():
            raise TypeError(
                f"The signature takes the keyword arguments {list(ports)}, got {sorted(inputs)}"
                + (f" and {len(args)} positional ones." if args else ".")
            )
        operands = [
            part
            for key, port in ports.items()
            for part in conform_parts(given[key], port.spec, key)
        ]
        if len(inputs) == len(given):
            results = iter(self._subgraph.call(operands))
        else:
            with distrusting(*(x for key, x in given.items() if key not in inputs)):
                results = iter(self._subgraph.call(operands))
        return {
            key: joined(spec, list(itertools.islice(results, len(tensors))), key)
            for key, (spec, tensors) in self._output_ports.items()
        }

    def __repr__(self) -> str:
        inputs, outputs = sorted(self._definition.inputs), sorted(self._definition.outputs)
        return f"<pg signature ({', '.join(inputs)}) -> {', '.join(outputs)}>"

    @cached_property
    def _input_ports(self) -> dict[str, Port]:
        infos = self._definition.inputs
        return {key: read_port(self.graph, infos[key], key) for key in sorted(infos)}

    @cached_property
    def _output_ports(self) -> dict[str, Port]:
        infos = self._definition.outputs
        keys = [key for key in sorted(infos) if key not in self._actions]
        return {key: read_port(self.graph, infos[key], key) for key in keys}

    @cached_property
    def _actions(self) -> dict[str, Any]:
        """The outputs that name a node with no result, such as a training step."""
        nodes = {key: self.graph._nodes.get(x.name) for key, x in self._definition.outputs.items()}
        return {key: node for key, node in nodes.items() if node and not node.outputs}

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        stored, defaults = self._definition.defaults, {}
        for key in (x for x in stored if x in self._definition.inputs):
            with reading(f"The default of the signature's {key!r}"):
                defaults[key] = tensor_proto.make_ndarray(stored[key])
        return defaults

    @cached_property
    def _subgraph(self) -> Subgraph:
        return Subgraph(self.inputs, self.outputs, [*self._actions.values()], self._environment)


def read_port(graph: Graph, info: TensorInfo, key: str, prefix: str = "") -> Port:
    """Where a dense tensor is described otherwise than the graph has it, the graph is right."""

    def find(name: str) -> SymbolicTensor:
        try:
            return find_tensor(graph, prefix + name)
        except ValueError as error:
            raise DamagedModelError(None, None, f"Cannot find {key!r}. {error}") from None

    spec: Spec
    with reading(f"The signature's {key!r}"):
        stated = TensorShape(info.tensor_shape if info.HasField("tensor_shape") else None)
        if info.HasField("composite_tensor"):
            parts = [read_port(graph, x, key, prefix) for x in info.composite_tensor.components]
            tensors = [tensor for part in parts for tensor in part.tensors]
            spec = decode_spec(info.composite_tensor.type_spec)
        elif info.HasField("coo_sparse"):
            fields = (f"{part}_tensor_name" for part in ("indices", "values", "dense_shape"))
            tensors = [find(getattr(info.coo_sparse, field)) for field in fields]
            spec = SparseTensorSpec(stated, tensors[1].dtype)
        else:
            tensors = [find(info.name)]
            own = tensors[0].shape
            shape = own.merge_with(stated if own.is_compatible_with(stated) else None)
            spec = TensorSpec(shape, tensors[0].dtype, key)
        check_parts([spec], tensors)
    return Port(spec, tensors)


def find_tensor(graph: Graph, name: str) -> SymbolicTensor:
    """Return the tensor of this name, or the first of the node of this name."""
    node = name.partition(":")[0]
    try:
        return graph.get_tensor_by_name(name if ":" in name else f"{name}:0")
    except KeyError as error:
        near = [] if node in graph._nodes else _names_like(node, graph._nodes)
        hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise ValueError(error.args[0] + hint) from None


def _names_like(name: str, names: Collection[str]) -> list[str]:
    ends = [x for x in names if x.endswith(f"/{name}") or name.endswith(f"/{x}")]
    if ends or len(name) * sum(map(len, names)) > _MOST_COMPARED:
        return ends[:3]
    return difflib.get_close_matches(name, names)


def define_signature(graph: Graph, inputs: Names | None, outputs: Names) -> SignatureDef:
    """With no `inputs`, they are the placeholders that the outputs need."""
    definition = SignatureDef()
    fetches, targets = [], []
    for key, name in _keyed(outputs).items():
        node = graph._nodes.get(name)
        if node and not node.outputs:
            targets.append(node)
        else:
            fetches.append(find_tensor(graph, name))
        definition.outputs[key].name = name
    if inputs is None:
        inputs = [x.name for x in needed_nodes([], fetches, targets) if x.type == "Placeholder"]
    for key, name in _keyed(inputs).items():
        definition.inputs[key].name = find_tensor(graph, name).name
    return definition


def key_for(tensor_name: str) -> str:
    """Return a key for a tensor that has none, such that it can be a keyword argument."""
    key = re.sub(r"\W", "_", tensor_name.removesuffix(":0"), flags=re.ASCII)
    return key if key[:1].isalpha() else f"tensor_{key}"


def _keyed(names: Names) -> dict[str, str]:
    if isinstance(names, Mapping):
        return dict(names)
    return {name: name for name in ([names] if isinstance(names, str) else names)}


def unfed_placeholders(signature: Signature) -> list[str]:
    return [node.name for node in signature._subgraph.nodes if node.type == "Placeholder"]


def check_runnable(signature: Signature) -> None:
    """Raise now what every call would: an op is missing, or a placeholder is not an input."""
    signature._subgraph.needs.check()
    if unfed := unfed_placeholders(signature):
        raise ValueError(
            f"The signature needs placeholders that are not among its inputs: {unfed}."
        )
