"""`pg.save`: functions, or a model that was loaded, as a SavedModel."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, nest
from pixgraph._src.core.dispatch import apply
from pixgraph._src.core.graph import Graph
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.models.builder import Builder
from pixgraph._src.models.files import Format
from pixgraph._src.models.importer import import_graph_def
from pixgraph._src.models.loading import Model
from pixgraph._src.models.saver import PathLike
from pixgraph._src.models.signatures import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    INTERNAL_KEYS,
    SERVING,
    Port,
    Signature,
    check_runnable,
)
from pixgraph._src.models.snapshots import INIT_TABLES, Entry, Snapshot, take_snapshot
from pixgraph._src.ops.state.cell import cell_of
from pixgraph._src.runtime.concrete import conform_parts
from pixgraph._src.runtime.function import ConcreteFunction, Function
from pixgraph._src.runtime.session import Session
from pixgraph._src.runtime.variables import GraphVariable
from pixgraph._src.storage.checkpoints import open_checkpoint, writing
from pixgraph._src.storage.failures import os_errors_as_op_errors

Savable = Function | ConcreteFunction | Signature


def save(
    export_dir: PathLike,
    signatures: Mapping[str, Savable] | Savable | Model,
    *,
    overwrite: bool = False,
) -> None:
    """Write a SavedModel that TensorFlow and `pg.load` read.

    Parameters
    ----------
    export_dir : a new or empty folder or, with `overwrite`, one that holds a SavedModel. That one
        stays whole until the new one is.
    signatures : functions by key, or one for "serving_default". Each is a `pg.function` with an
        `input_signature`, a trace of one, or a loaded model's signature. The variables and tables
        that it uses are saved with it. Inputs go by their specs' names, or else their parameters',
        and outputs by the keys of the dict that it returns.

        A model from `pg.load` is saved whole instead, with the values that it has now.
    """
    if not isinstance(export_dir, str | bytes | os.PathLike):
        raise TypeError(f"The path comes first, as in pg.save(path, function). Got {export_dir!r}.")
    builder = Builder(export_dir, overwrite=overwrite)
    if not isinstance(signatures, Mapping | Model):
        signatures = {DEFAULT_SERVING_SIGNATURE_DEF_KEY: signatures}
    with builder._folder.discarding_on_failure():
        if isinstance(signatures, Model):
            add_model(builder, signatures)
        elif signatures and all(isinstance(x, str) and x not in INTERNAL_KEYS for x in signatures):
            add_snapshot(builder, take_snapshot({k: _entry(k, x) for k, x in signatures.items()}))
        else:
            raise ValueError(f"Expected functions under names of your own, got {list(signatures)}.")
        builder.save()


def add_model(builder: Builder, model: Model) -> None:
    tags = model._imported.meta_graph.meta_info_def.tags
    signatures = {key: signature._definition for key, signature in model.signatures.items()}
    builder.add_meta_graph_and_variables(model._session, tags or [SERVING], signatures)
    if model._file.format is Format.SAVED_MODEL:
        files = model._session._environment.files
        builder._folder.copy_side_files(files.located(model._file.path.parent), files)
    if model._objects and (current := model._objects.values_by_key()):
        # Its saver may hold copies, where the signatures and the caller have changed the originals.
        prefix = builder._folder.staged / "variables" / "variables"
        saved = open_checkpoint(prefix)
        if not all(np.array_equal(saved.read(key), value) for key, value in current.items()):
            items = (
                writing.Item(key, spec.dtype, current[key] if key in current else saved.read(key))
                for key, spec in saved.specs.items()
            )
            with os_errors_as_op_errors(builder._folder.path):
                writing.write_bundle(writing.index_of(prefix), items)


def add_snapshot(builder: Builder, snapshot: Snapshot) -> None:
    # The snapshot has checked its assets, and nothing of it is run here.
    with Graph().as_default() as graph, Session(allow_file_io=True) as session:
        import_graph_def(snapshot.graph_def, name="")
        for name, (value, is_trainable) in snapshot.variables.items():
            variable = GraphVariable._of_node(graph.get_operation_by_name(name))
            variable.trainable = is_trainable
            # TensorFlow wants an initializer, and never runs it.
            with graph.name_scope(f"{name}/"):
                blank = np.full((), b"" if variable.dtype is dtypes.string else 0, value.dtype)
                variable._initialize_with(
                    apply("Fill", [np.int32(value.shape), blank], {}, "zeros")
                )
            variable._join([GraphKeys.GLOBAL_VARIABLES])
            cell_of(session._environment.handle_of(variable.op)._array).keep(value)
        builder.add_meta_graph_and_variables(
            session,
            [SERVING],
            snapshot.signatures,
            list(map(graph.get_tensor_by_name, snapshot.assets)),
            main_op=graph._nodes.get(INIT_TABLES),
        )


def entry_of(signature: Signature, settings: Mapping[str, Any] | None = None) -> Entry:
    """Inputs that have `settings` become constants."""
    check_runnable(signature)
    ports, given = signature._input_ports, settings or {}
    parts = {key: conform_parts(value, ports[key].spec, key) for key, value in given.items()}
    method = signature._definition.method_name
    return Entry(signature._subgraph, ports, signature._output_ports, parts, method)


def _entry(key: str, function: Savable) -> Entry:
    if isinstance(function, Signature):
        return entry_of(function)
    if isinstance(function, Function):
        if function.input_signature is None and not _takes_nothing(function):
            raise ValueError(
                f"The function for {key!r} has no input_signature. Give it one, or pass what its "
                "get_concrete_function returns."
            )
        function = function.get_concrete_function()
    if not isinstance(function, ConcreteFunction):
        raise TypeError(
            f"{key!r} must be a pg.function or a model's signature, got {function!r}. Wrap it, "
            "as in pg.function(f, input_signature=[pg.TensorSpec(shape, dtype, name)])."
        )
    return Entry(function._subgraph, _inputs(key, function), _outputs(key, function))


def _takes_nothing(function: Function) -> bool:
    return all(x.default is not x.empty for x in function._signature.parameters.values())


def _inputs(key: str, function: ConcreteFunction) -> dict[str, Port]:
    tensors, ports = iter(function.inputs), {}
    for parameter, value in function._specs.items():
        for at, spec in enumerate(x for x in nest.leaves(value) if isinstance(x, TensorSpec)):
            name = spec.name or (f"{parameter}_{at}" if at else parameter)
            if name in ports:
                raise ValueError(f"Two inputs of {key!r} are named {name!r}.")
            ports[name] = Port(spec, [next(tensors)])
    return ports


def _outputs(key: str, function: ConcreteFunction) -> dict[str, Port]:
    result = function.structured_outputs
    if not isinstance(result, Mapping):
        listed = result if isinstance(result, list | tuple) else [result]
        names = getattr(result, "_fields", (f"output_{at}" for at in range(len(listed))))
        result = dict(zip(names, listed, strict=True))
    if not result or not all(isinstance(k, str) and hasattr(x, "op") for k, x in result.items()):
        raise ValueError(
            f"The function for {key!r} must return a dict from names to tensors, got "
            f"{function.structured_outputs!r}."
        )
    return {name: Port(TensorSpec.from_tensor(x), [x]) for name, x in result.items()}
