"""TensorFlow 2's object graph: the attributes that a model had when it was saved.

The signatures run on the MetaGraph's own nodes. An object finds its node by the calls there, which
pass each function what it captured, so the two share their state.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from google.protobuf.message import DecodeError

from pixgraph._src.compiler.prune import is_call
from pixgraph._src.core import context, dtypes, handles, limits
from pixgraph._src.core.concurrency import cached_property, new_lock
from pixgraph._src.core.errors import DataLossError, OpError, UnimplementedError
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.origins import Body
from pixgraph._src.core.pickling import Shared, lasting
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor, Tensor, TensorSpec
from pixgraph._src.models.damage import DamagedModelError, reading
from pixgraph._src.models.files import ModelFile
from pixgraph._src.models.meta_graph import Imported
from pixgraph._src.models.restored_functions import (
    RestoredConcreteFunction,
    RestoredFunction,
    Trace,
)
from pixgraph._src.models.startup import asset_path, assets_of
from pixgraph._src.models.structures import named_tuple
from pixgraph._src.ops.state.cell import Cell, cell_of
from pixgraph._src.ops.table_kinds import MutableTable
from pixgraph._src.proto.object_graph_pb2 import SavedObject, SavedObjectGraph, TrackableObjectGraph
from pixgraph._src.proto.op_def_pb2 import NameAttrList
from pixgraph._src.runtime.carried_files import CarriedFiles
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.variables import Variable
from pixgraph._src.storage.checkpoints import Checkpoint, open_checkpoint

OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"  # In a checkpoint.
_SEQUENCES = {"trackable_list_wrapper": list, "trackable_tuple_wrapper": tuple}
_MAPPINGS = ("trackable_dict_wrapper", "signature_map")
_MOST_GAPS = 1 << 20  # In a list, for the items that were not saved.
_DEEPEST_RESOURCE = 16  # Making one may need another.


class RestoredObject(Shared):
    """An object of a saved model. Its variables, functions and other objects are its attributes."""

    def __init__(self, objects: ObjectGraph | None, index: int) -> None:
        self._objects = objects
        self._children = objects.children(index) if objects else {}

    def __getattr__(self, name: str) -> Any:
        if name in ("_children", "_objects") or name not in self._children or not self._objects:
            raise AttributeError(
                f"The saved object has no attribute {name!r}.", name=name, obj=self
            )
        return self._objects[self._children[name]]

    def __dir__(self) -> list[str]:
        return list({*super().__dir__(), *self._children})

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if "__call__" not in self._children:
            raise TypeError(
                "This was saved with no __call__. Use one of the model's `signatures`, or a "
                "function among its attributes."
            )
        assert self._objects
        return self._objects.callable_at(self._children["__call__"])(*args, **kwargs)


class Asset(Shared):
    """A file that came with a model."""

    def __init__(self, path: Array, files: CarriedFiles) -> None:
        self._path = path
        self._files = files

    def __getstate__(self) -> dict[str, Any]:
        return lasting(self)

    @cached_property
    def asset_path(self) -> Tensor:
        return EagerTensor(self._files.located_asset(self._path))


class ObjectGraph(Shared):
    """Makes each object when it is first asked for."""

    _being_made: tuple[int, ...] = ()  # Resources, by the thread that has the lock.

    def __init__(self, file: ModelFile, imported: Imported, environment: Environment) -> None:
        self._file = file.portable()
        self._imported = imported
        self._environment = environment
        self._made: dict[int, Any] = {}
        self._handles: dict[int, Tensor] = {}
        self._saved: TrackableObjectGraph | None = None  # The checkpoint's list of objects.
        self._lock = new_lock()

    @cached_property
    def _stored(self) -> SavedObjectGraph:
        return self._imported.meta_graph.object_graph_def

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no checkpoint, so read now what would be read when it is first asked for."""
        nodes = self._stored.nodes
        captured = {at for x in self._stored.concrete_functions.values() for at in x.bound_inputs}
        for at, node in enumerate(nodes):
            with contextlib.suppress(OpError):  # The copy fails where this one would.
                if node.HasField("variable") or (node.HasField("resource") and at in captured):
                    self._capture(at)
        with contextlib.suppress(OpError):
            self._saved_objects()
        with self._lock:
            made = {at: x for at, x in self._made.items() if not nodes[at].HasField("constant")}
            return lasting(self, "_lock") | {"_made": made, "_handles": self._handles.copy()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=new_lock())

    def _label(self, index: int) -> str:
        return f"Object {index} of {self._file.path}"

    def _node(self, index: int) -> SavedObject:
        if index not in range(count := len(self._stored.nodes)):
            message = f"{self._file.path} refers to object {index}, and has only {count} objects."
            raise DamagedModelError(None, None, message)
        return self._stored.nodes[index]

    def children(self, index: int) -> dict[str, int]:
        return {child.local_name: child.node_id for child in self._node(index).children}

    def callable_at(self, index: int) -> RestoredFunction:
        """Return the function that an object is, or that its `__call__` leads to."""
        seen = set()
        while index not in seen and (inner := self.children(index).get("__call__")) is not None:
            seen.add(index)
            index = inner
        with reading(self._label(index)):
            if not isinstance(found := self[index], RestoredFunction):
                raise ValueError("It is called, and is not a function.")
        return found

    def variables(self) -> list[Variable]:
        return [self[at] for at, node in enumerate(self._stored.nodes) if node.HasField("variable")]

    def values_by_key(self) -> dict[str, Array]:
        """Return the variables' values that may have changed, by their keys in the checkpoint."""
        live = [x for x in {*self._made, *self._nodes_of_objects} if self._is_variable(x)]
        return {self._key_of(at): cell_of(self[at].handle._array).read() for at in live}

    def _is_variable(self, index: int) -> bool:
        return self._node(index).HasField("variable")

    def __getitem__(self, index: int) -> Any:
        with self._lock:
            if index not in self._made:
                for inner in self._innermost_first(index):
                    with reading(self._label(inner)):
                        self._made[inner] = self._make(inner)
            return self._made[index]

    def _innermost_first(self, index: int) -> Iterator[int]:
        """Yield what is not made yet of a list, a tuple or a dict, and then that itself."""
        path = {index: iter(self._items(index).values())}
        while path:
            last = next(reversed(path))
            item = next((x for x in path[last] if x not in self._made), None)
            if item is None:
                yield path.popitem()[0]
            elif item in path:
                raise DamagedModelError(None, None, f"{self._label(item)} contains itself.")
            elif len(path) > limits.current.nesting_depth:
                found = f"{self._label(index)} nests {len(path):,} deep"
                raise limits.exceeded("nesting_depth", found)
            else:
                path[item] = iter(self._items(item).values())

    def _items(self, index: int) -> dict[str, int]:
        """Return the children that an object holds as Python's containers do, not as attributes."""
        identifier, children = self._node(index).user_object.identifier, self.children(index)
        if identifier in _SEQUENCES:
            return {name: child for name, child in children.items() if name.isdecimal()}
        return children if identifier in _MAPPINGS else {}

    def _make(self, index: int) -> Any:
        node = self._node(index)
        identifier = node.user_object.identifier
        match node.WhichOneof("kind"):
            case "variable":
                own = node.variable
                spec = TensorSpec(own.shape, dtypes.of_enum(own.dtype), f"{own.name}:0")
                return Variable._of(self._variable_handle(index), spec, trainable=own.trainable)
            case "function":
                traces = self._traces(node.function.concrete_functions)
                return RestoredFunction(traces, node.function.function_spec)
            case "bare_concrete_function":
                bare = node.bare_concrete_function
                trace = self._trace(bare.concrete_function_name)
                return RestoredConcreteFunction(trace, bare.function_spec, bare.argument_keywords)
            case "constant":
                return self._evaluate(self._imported.nodes.tensor(node.constant.operation))
            case "asset":
                assets, at = assets_of(self._imported.meta_graph), node.asset.asset_file_def_index
                if not 0 <= at < len(assets):
                    raise ValueError(f"It is asset {at}, and the model lists {len(assets)}.")
                return Asset(asset_path(self._file, assets[at]), self._environment.files)
        children = self.children(index)
        if identifier in _MAPPINGS:
            return {name: self[child] for name, child in children.items()}
        places = {int(name): child for name, child in children.items() if name.isdecimal()}
        if identifier not in _SEQUENCES or (children and not places):
            return RestoredObject(self, index)
        # What was not an object, such as a number, was not saved.
        if (length := max(places, default=-1) + 1) > len(places) + _MOST_GAPS:
            raise ValueError(f"It has {len(places)} items, and one is number {length - 1}.")
        order = list(map(places.get, range(length)))
        items = [None if child is None else self[child] for child in order]
        if fields := {child: name for name, child in children.items() if not name.isdecimal()}:
            return named_tuple("", [fields.get(child or 0, "") for child in order], items)
        return _SEQUENCES[identifier](items)

    def _traces(self, names: Sequence[str]) -> list[Trace]:
        """One that takes what pixgraph cannot pass, such as a variable, is left out."""
        traces = []
        for name in names:
            with contextlib.suppress(UnimplementedError):
                traces.append(self._trace(name))
        return traces or list(map(self._trace, names))

    def _trace(self, name: str) -> Trace:
        body = functools.partial(self._body, name)
        if (stored := self._stored.concrete_functions.get(name)) is None:
            raise ValueError(f"Its trace {name!r} is missing.")
        label = f"The function {name!r} of {self._file.path}"
        return Trace(label, stored, body, self._capture, self._environment)

    def _body(self, name: str) -> Body:
        return self._imported.nodes.library.body(NameAttrList(name=name))

    def _capture(self, index: int) -> Tensor:
        match made := self[index]:
            case Variable():
                return made.handle
            case Asset():
                return EagerTensor(made._path)
            case Tensor():
                return made
        with self._lock:
            if index not in self._handles:
                outer, self._being_made = self._being_made, (*self._being_made, index)
                try:
                    with reading(self._label(index)):
                        if index in outer or len(outer) >= _DEEPEST_RESOURCE:
                            raise ValueError("Making it needs itself, or too many other resources.")
                        self._handles[index] = self._resource_handle(index)
                finally:
                    self._being_made = outer
            return self._handles[index]

    def _resource_handle(self, index: int) -> Tensor:
        if index in self._nodes_of_objects:
            return self._evaluate(self._nodes_of_objects[index])
        if "_create_resource" not in self.children(index):
            kind = self._node(index).WhichOneof("kind")
            raise UnimplementedError(
                None, None, f"A function captures a {kind}, which has no value."
            )
        create = self.callable_at(self.children(index)["_create_resource"])
        try:
            with context.in_kernel():  # It is run, even if its caller is being traced.
                handle = create()  # Which finds a table by its name.
        except TypeError as error:
            raise ValueError(f"Its _create_resource wants arguments: {error}") from None
        if not isinstance(handle, EagerTensor):
            raise ValueError("Its _create_resource gives no tensor.")
        if handle.dtype is not dtypes.resource or handle.shape.rank:
            return handle
        table = handles.unbox(handle._array, object)
        if isinstance(table, MutableTable) and not table.names[1]:  # So this one is new.
            checkpoint, saved = self._checkpoint, self._saved_objects()
            for stored in saved.nodes[index].attributes if index < len(saved.nodes) else ():
                prefix = stored.checkpoint_key.removesuffix("-keys").removesuffix("-values")
                table.load(checkpoint.read(f"{prefix}-keys"), checkpoint.read(f"{prefix}-values"))
        return handle

    @cached_property
    def _nodes_of_objects(self) -> dict[int, SymbolicTensor]:
        found: dict[int, SymbolicTensor] = {}
        for node in filter(is_call, self._imported.nodes.built.values()):
            if stored := self._stored.concrete_functions.get(node._attrs["f"].name):
                found.update(zip(stored.bound_inputs[::-1], node.inputs[::-1], strict=False))
        return found

    def _evaluate(self, tensor: SymbolicTensor) -> Tensor:
        return EagerTensor(*self._environment.compile([], [tensor], [])())

    def _variable_handle(self, index: int) -> Tensor:
        if index in self._nodes_of_objects:
            return EagerTensor(handles.box(next(self._cells([index])), dtypes.resource))
        # No signature uses it, so it may as well have storage of its own.
        cell = Cell(self._stored.nodes[index].variable.name)
        self._restore(cell, index)
        return EagerTensor(handles.box(cell, dtypes.resource))

    def restore_the_rest(self) -> None:
        """The saver of a Keras 3 model may restore copies, and not what the signatures read."""
        own = list(filter(self._is_variable, self._nodes_of_objects))
        for index, cell in zip(own, self._cells(own), strict=True):
            if cell.value is None:
                self._restore(cell, index)

    def _cells(self, indices: Sequence[int]) -> Iterator[Cell]:
        """Yield the storage of variables that the signatures use."""
        tensors = [self._nodes_of_objects[index] for index in indices]
        values = self._environment.compile([], tensors, [])()
        for index, tensor, value in zip(indices, tensors, values, strict=True):
            with reading(self._label(index)):
                if tensor.dtype is not dtypes.resource:
                    raise ValueError(f"It is a variable, and the graph has {tensor!r} for it.")
                cell = cell_of(value)
            yield cell

    def _key_of(self, index: int) -> str:
        saved = self._saved_objects()
        if index >= len(saved.nodes) or not saved.nodes[index].attributes:
            name = self._node(index).variable.name
            raise DataLossError(None, None, f"The checkpoint has no value for {name!r}.")
        return saved.nodes[index].attributes[0].checkpoint_key

    def _restore(self, cell: Cell, index: int) -> None:
        value = self._checkpoint.read(self._key_of(index))
        # The saver may have restored it elsewhere. One array serves both, and is pickled once.
        twin = self._restored.get(_sample(value), cell).value
        if twin is not None and twin.shape == value.shape and twin.tobytes() == value.tobytes():
            value = twin
        cell.keep(value)

    @cached_property
    def _restored(self) -> dict[Hashable, Cell]:
        cells = [x for x in self._environment.resources.copy().values() if isinstance(x, Cell)]
        return {_sample(x.value): x for x in cells if x.value is not None}

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return open_checkpoint(self._file.find_variables())

    def _saved_objects(self) -> TrackableObjectGraph:
        if self._saved is None:
            self._saved = objects_in(self._checkpoint)
        return self._saved


def objects_in(checkpoint: Checkpoint) -> TrackableObjectGraph:
    stored = checkpoint.read(OBJECT_GRAPH_KEY)
    if stored.size == 1 and stored.dtype == object:
        with contextlib.suppress(DecodeError):
            return TrackableObjectGraph.FromString(stored.item())
    raise DataLossError(None, None, f"The list of objects in {checkpoint.prefix} is corrupt.")


def _sample(array: Array) -> Hashable:
    return array.dtype, array.shape, array.flat[:: array.size // 16 + 1].tobytes()
