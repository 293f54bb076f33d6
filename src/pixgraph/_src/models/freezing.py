"""A GraphDef's variables as constants. Wherever a variable went, its value goes instead."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np

from pixgraph._src.core import context, dtypes, stacks
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.tensor_proto import make_proto
from pixgraph._src.models.editing import Scope, callees, checked_attrs, pruned
from pixgraph._src.proto.graph_pb2 import FunctionDef, GraphDef, NodeDef
from pixgraph._src.proto.op_def_pb2 import AttrValue
from pixgraph._src.runtime.session import Session
from pixgraph._src.runtime.variables import VARIABLE_OPS
from pixgraph._src.storage.messages import own_copy

_FORWARDERS = ("Identity", "Enter", "Switch")
_LOOPS = ("While", "StatelessWhile")
_BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
# What these said of a handle is not true of its value.
_NOTES = ("_output_shapes", "_input_shapes", "_read_only_resource_inputs", "_handle_dtypes")
_MOST_COPIES = 1 << 15  # Of one function. Each level of calls may double their number.


def extract_sub_graph(graph_def: GraphDef, dest_nodes: Iterable[str]) -> GraphDef:
    """Return the part of a graph that the nodes of these names need."""
    if isinstance(dest_nodes, str):
        raise TypeError(f"Pass a list of names, as in [{dest_nodes!r}].")
    return pruned(own_copy(graph_def, GraphDef), dest_nodes)


def convert_variables_to_constants(
    sess: Session,
    input_graph_def: GraphDef,
    output_node_names: Iterable[str],
    variable_names_whitelist: Container[str] | None = None,
    variable_names_blacklist: Container[str] | None = None,
) -> GraphDef:
    """Return the part of a graph that these nodes need, with the session's values as constants.

    A variable stays one if its node's name is on the second list, or missing from the first.
    """
    names = output_node_names if isinstance(output_node_names, str) else list(output_node_names)
    needed = extract_sub_graph(input_graph_def, names)
    chosen = [x.name for x in needed.node if x.op in VARIABLE_OPS]
    if variable_names_whitelist is not None:
        chosen = [name for name in chosen if name in variable_names_whitelist]
    chosen = [name for name in chosen if name not in (variable_names_blacklist or ())]
    return freeze(needed, sess.run({name: f"{name}:0" for name in chosen}), names)


def freeze(graph_def: GraphDef, values: Mapping[str, Array], outputs: Iterable[str]) -> GraphDef:
    """Take over `graph_def`, and return it with `values` in place of the variables of these names.

    An update is left out if it is in a branch, as batch norm's is for training. Others are refused.
    """
    freezer = _Freezer(graph_def)
    for node in [x for x in graph_def.node if x.name in values]:
        freezer.freeze(node, values[node.name])
    freezer.warn()
    return pruned(graph_def, outputs)


def drop_updates_of_constants(graph_def: GraphDef) -> None:
    """Mend what older ways of freezing left behind, and what TensorFlow refuses to import."""
    freezer = _Freezer(graph_def)
    for node in [x for x in graph_def.node if x.op == "Const"]:
        freezer.hand_on(node, is_resource=False)
    freezer.warn()


def _constant(value: Any, name: str = "") -> NodeDef:
    proto = make_proto(np.asarray(value, object if isinstance(value, bytes) else None))
    attrs = {"value": AttrValue(tensor=proto), "dtype": AttrValue(type=proto.dtype)}
    return NodeDef(name=name, op="Const", attr=attrs)


def _forget_notes(attrs: Any) -> None:
    for name in (x for x in _NOTES if x in attrs):
        del attrs[name]


class _Freezer:
    def __init__(self, graph_def: GraphDef) -> None:
        self._library = graph_def.library
        self._functions = {x.signature.name: x for x in graph_def.library.function}
        self._top = Scope(graph_def)
        self._copies: dict[str, Scope] = {}
        self._callers: list[str] = []  # The functions that the variable has been followed into.
        self._times_copied: Counter[str] = Counter()
        self._no_longer_updated: dict[str, None] = {}

    def freeze(self, variable: NodeDef, value: Array) -> None:
        is_resource = variable.op == "VarHandleOp"
        self._top.replace(variable, _constant(value))
        self.hand_on(variable, is_resource=is_resource)

    def hand_on(self, constant: NodeDef, *, is_resource: bool) -> None:
        self._name, self._dtype = constant.name, constant.attr["dtype"].type
        self._is_resource = is_resource
        self._follow(self._top, self._top.output(constant), in_branch=False)

    def warn(self) -> None:
        if self._no_longer_updated:
            first, *others = self._no_longer_updated
            more = f" and {len(others)} more" * bool(others)
            warnings.warn(f"Left out the updates, in branches, of {first!r}{more}.", stacklevel=4)

    def _follow(self, scope: Scope, tensor: str, in_branch: bool) -> list[int]:
        """Have a tensor's readers take the value. Return the function's results that now are it."""
        found = scope.function.signature.output_arg if scope.function else ()
        results = [
            at
            for at, x in enumerate(found)
            if scope.function and scope.function.ret[x.name] == tensor
        ]
        for node, at in scope.readers(tensor):
            if self._is_resource or _takes_reference(node, at):
                is_branch = in_branch or node.op.removeprefix("Ref") in ("Switch", *_BRANCHES)
                for output in stacks.descend(self._adapt, scope, node, at, is_branch):
                    name = scope.output(node, output)
                    results += stacks.descend(self._follow, scope, name, is_branch)
        return results

    def _adapt(self, scope: Scope, node: NodeDef, at: int, in_branch: bool) -> Iterable[int]:
        """Return the node's outputs that were the variable, and now are its value."""
        attrs = checked_attrs(node) if node.op in OPS else {}
        _forget_notes(node.attr)
        kind = node.op.removeprefix("Ref")
        if kind in _FORWARDERS:
            node.op, node.attr["T"].type = kind, self._dtype
            return range(len(OPS[kind].interface.outputs))
        if kind in (*_LOOPS, *_BRANCHES, *_CALLS):
            return self._pass_in(node, at - (kind in _BRANCHES), in_branch)
        if (reader := self._as_reader(scope, node, attrs)) is not None:
            scope.replace(node, reader)
            return ()
        if not in_branch or not _is_update(node):
            raise ValueError(
                f"The variable {self._name!r} cannot become a constant, since the {node.op} node "
                f"{node.name!r} needs the variable itself. Freeze outputs that do not run that "
                "node or, if there are none, keep the variable in a SavedModel."
            )
        self._no_longer_updated[self._name] = None
        if self._is_resource:
            scope.replace(node, NodeDef(op="NoOp"))
            return ()
        scope.replace(node, self._taking("Identity", node.input[:1], T=AttrValue(type=self._dtype)))
        return [0]

    def _as_reader(self, scope: Scope, node: NodeDef, attrs: Attrs) -> NodeDef | None:
        inputs, dtype = [x for x in node.input if x[:1] != "^"], AttrValue(type=self._dtype)
        match node.op:
            case "ReadVariableOp":
                return self._taking("Identity", inputs, T=dtype)
            case "VariableShape":
                out_type = AttrValue(type=dtypes.to_enum(attrs["out_type"]))
                return self._taking("Shape", inputs, T=dtype, out_type=out_type)
            case "VarIsInitializedOp" | "IsVariableInitialized":
                return _constant(True)
            case "ResourceGatherNd":
                return self._taking(
                    "GatherNd", inputs, Tparams=dtype, Tindices=node.attr["Tindices"]
                )
            case "ResourceGather" if attrs["batch_dims"] >= 0:
                name = scope.unused_name(f"{node.name}/axis")
                scope.add(axis := _constant(np.int32(attrs["batch_dims"]), name))
                types = {"Tparams": dtype, "Tindices": node.attr["Tindices"]}
                types |= {
                    "Taxis": axis.attr["dtype"],
                    "batch_dims": AttrValue(i=attrs["batch_dims"]),
                }
                return self._taking("GatherV2", [*inputs, scope.output(axis)], **types)
        return None

    @staticmethod
    def _taking(op_type: str, inputs: Iterable[str], **attrs: AttrValue) -> NodeDef:
        return NodeDef(op=op_type, input=inputs, attr=attrs)

    def _pass_in(self, node: NodeDef, at: int, in_branch: bool) -> set[int]:
        is_loop = node.op in _LOOPS
        takes, gives = (node.attr["T" if is_loop else x].list.type for x in ("Tin", "Tout"))
        takes[at] = self._dtype
        results: set[int] = set()
        for callee in callees(node):
            if (original := callee.name) in self._callers:
                raise ValueError(
                    f"The variable {self._name!r} cannot become a constant: it is passed to "
                    f"{original!r}, which calls itself."
                )
            is_known = callee.name in self._functions or callee.name in self._copies
            scope = self._own_copy(callee) if is_known else None
            if not (scope and scope.function and len(scope.function.signature.input_arg) > at):
                raise ValueError(f"{node.op} node {node.name!r} lacks a function that fits it.")
            argument = scope.function.signature.input_arg[at]
            with context.pushed(self._callers, original):
                returned = self._follow(scope, argument.name, in_branch)
            for own in (argument, *(scope.function.signature.output_arg[x] for x in returned)):
                own.type = self._dtype
                own.ClearField("handle_data")
                own.ClearField("experimental_full_type")
            if at in scope.function.arg_attr:
                del scope.function.arg_attr[at]
            results.update(returned)
        shapes = node.attr["output_shapes"].list.shape if "output_shapes" in node.attr else ()
        results &= set(range(len(gives)))
        for result in results:
            gives[result] = self._dtype
            if result < len(shapes):
                shapes[result].CopyFrom(type(shapes[result])(unknown_rank=True))
        return results

    def _own_copy(self, callee: Any) -> Scope:
        """Other callers may pass the function a variable that is not frozen."""
        if callee.name not in self._copies:
            self._times_copied[callee.name] += 1
            if self._times_copied[callee.name] > _MOST_COPIES:
                raise ValueError(
                    f"The variable {self._name!r} cannot become a constant: it reaches "
                    f"{callee.name!r} by over {_MOST_COPIES:,} ways."
                )
            copy: FunctionDef = self._library.function.add()
            copy.CopyFrom(self._functions[callee.name])
            callee.name = copy.signature.name = f"{callee.name}_frozen_{len(self._copies)}"
            _forget_notes(copy.attr)
            self._copies[callee.name] = Scope(copy)
        return self._copies[callee.name]


def _takes_reference(node: NodeDef, at: int) -> bool:
    return node.op in OPS and any(x.is_ref for x in OPS[node.op].interface.inputs[at : at + 1])


def _is_update(node: NodeDef) -> bool:
    return node.op in OPS and any(word in node.op for word in ("Assign", "Scatter", "Apply"))
