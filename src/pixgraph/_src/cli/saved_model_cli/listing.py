"""What `saved_model_cli show` and `scan` print. They read the messages, and import no graph."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pixgraph._src.cli.output import visible
from pixgraph._src.core import nest
from pixgraph._src.core.composite import RaggedTensorSpec, SparseTensorSpec
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.errors import OpError
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.models.structures import decode
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SignatureDef
from pixgraph._src.proto.object_graph_pb2 import SavedObjectGraph
from pixgraph._src.proto.tensor_pb2 import DataType
from pixgraph._src.survey.ops import count_ops, ops_through_calls


def tag_sets(meta_graphs: Sequence[MetaGraphDef]) -> Iterator[str]:
    yield "The given SavedModel contains the following tag-sets:"
    for tags in sorted(map(_tags, meta_graphs)):
        yield repr(", ".join(sorted(tags)))


def signature_keys(meta_graph: MetaGraphDef) -> Iterator[str]:
    yield "The given SavedModel MetaGraphDef contains SignatureDefs with the following keys:"
    for key in sorted(meta_graph.signature_def):
        yield f'SignatureDef key: "{visible(key)}"'


def signature(definition: SignatureDef) -> Iterator[str]:
    dtype_names = {number: name for name, number in DataType.items()}
    for side, infos in (("input", definition.inputs), ("output", definition.outputs)):
        yield f"The given SavedModel SignatureDef contains the following {side}(s):"
        for key, info in sorted(infos.items()):
            sizes = ", ".join(str(dim.size) for dim in info.tensor_shape.dim)
            shape = "unknown_rank" if info.tensor_shape.unknown_rank else f"({sizes})"
            yield f"  {side}s['{visible(key)}'] tensor_info:"
            yield f"      dtype: {dtype_names.get(info.dtype, info.dtype)}"
            yield f"      shape: {shape}"
            yield f"      name: {visible(info.name)}"
    yield f"Method name is: {visible(definition.method_name)}"


def ops(meta_graph: MetaGraphDef) -> str:
    used = _as_set(ops_through_calls(meta_graph.graph_def))
    return f"The MetaGraph with tag set {_tags(meta_graph)} contains the following ops: {used}"


def denied_ops(meta_graph: MetaGraphDef, denylist: set[str]) -> str:
    """Unlike the original, this looks in every function, such as the body of a loop."""
    subject = f"MetaGraph with tag set {_tags(meta_graph)}"
    if found := denylist & count_ops(meta_graph.graph_def).keys():
        return f"{subject} contains the following denylisted ops: {_as_set(found)}"
    return f"{subject} does not contain the default denylisted ops: {_as_set(denylist)}"


def everything(meta_graphs: Sequence[MetaGraphDef]) -> Iterator[str]:
    for meta_graph in sorted(meta_graphs, key=_tags):
        tags = visible(", ".join(_tags(meta_graph)))
        yield f"\nMetaGraphDef with tag-set: '{tags}' contains the following SignatureDefs:"
        for key, definition in sorted(meta_graph.signature_def.items()):
            yield f"\nsignature_def['{visible(key)}']:"
            yield from (f"  {line}" for line in signature(definition))
        yield ops(meta_graph)
    for objects in [x.object_graph_def for x in meta_graphs if x.object_graph_def.nodes][:1]:
        try:
            functions = "\n".join(_functions(objects))
        except (OpError, LookupError, TypeError, ValueError):
            functions = " N/A (could not be listed due to unknown reasons)"
        yield f"\nConcrete Functions:{functions}"


def _tags(meta_graph: MetaGraphDef) -> list[str]:
    return list(meta_graph.meta_info_def.tags)


def _as_set(names: Iterable[str]) -> str:
    listed = ", ".join(map(repr, sorted(names)))
    return f"{{{listed}}}" if listed else "set()"


def _functions(objects: SavedObjectGraph) -> Iterator[str]:
    for child in sorted(objects.nodes[0].children, key=lambda x: x.local_name):
        node = objects.nodes[child.node_id]
        if node.HasField("function"):
            traces = sorted(node.function.concrete_functions)
        elif node.HasField("bare_concrete_function"):
            traces = [node.bare_concrete_function.concrete_function_name]
        else:
            continue
        yield f"\n  Function Name: '{visible(child.local_name)}'"
        for number, name in enumerate(traces, 1):
            stored = objects.concrete_functions[name].canonicalized_input_signature
            args, kwargs = decode(stored) or (node.bare_concrete_function.argument_keywords, {})
            if args:
                yield from (f"    Option #{number}", "      Callable with:")
            for title, arguments in (("Argument", args), ("Named Argument", kwargs)):
                for position, argument in enumerate(arguments, 1):
                    yield f"        {title} #{position}"
                    yield from (f"          {line}" for line in _argument(argument))


def _argument(value: Any) -> list[str]:
    if isinstance(value, str):
        return [visible(value)]
    if isinstance(value, TensorSpec):
        return [f"{visible(str(value.name))}: {_text(value)}"]
    # The original takes back the last comma of a list with backspaces.
    if isinstance(value, dict):
        items = "".join(f"'{visible(key)}': {_text(x)}, " for key, x in value.items())
        shown = f"{{{items}\b\b}}"
    elif isinstance(value, list | tuple):
        shown = f"[{''.join(f'{_text(x)}, ' for x in value)}\b\b]"
    else:
        shown = _text(value)
    return [f"DType: {visible(type(value).__name__)}", f"Value: {shown}"]


class _Verbatim(str):
    __repr__ = str.__str__


def _text(value: Any) -> str:
    if isinstance(value, str):
        return f"'{visible(value)}'"
    return visible(str(value if isinstance(value, DType) else nest.map_leaves(_spelt, value)))


def _spelt(leaf: Any) -> Any:
    """Return a dtype or a spec as TensorFlow shows it."""
    if isinstance(leaf, DType):
        return _Verbatim(f"tf.{leaf.name}")
    if isinstance(leaf, TensorSpec):
        fields = f"shape={leaf.shape}, dtype={_spelt(leaf.dtype)}, name={leaf.name!r}"
    elif isinstance(leaf, SparseTensorSpec | RaggedTensorSpec):
        fields = ", ".join(repr(_spelt(x)) for x in vars(leaf).values())
    else:
        return leaf
    return _Verbatim(f"{type(leaf).__name__}({fields})")
