"""Loading a model: as signatures and objects to call, or into a session as TensorFlow 1 does."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.errors import DataLossError
from pixgraph._src.core.graph import Graph
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.models import startup
from pixgraph._src.models.files import ModelFile, find_model
from pixgraph._src.models.meta_graph import Imported, add_meta_graph
from pixgraph._src.models.objects import ObjectGraph, RestoredObject
from pixgraph._src.models.pruned import WrappedFunction
from pixgraph._src.models.signatures import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    INTERNAL_KEYS,
    Names,
    Signature,
    define_signature,
)
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef
from pixgraph._src.runtime.session import OwnedSession, Session
from pixgraph._src.runtime.variables import VARIABLE_OPS, Variable, spec_of
from pixgraph._src.storage.checkpoints import find_checkpoint
from pixgraph._src.storage.model_folders import GRAPH_FILES

PathLike: TypeAlias = str | os.PathLike[str]


class _Signatures(dict[str, Signature]):
    """Read-only, as a MappingProxyType is, which does not pickle."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A model's signatures cannot be changed. Copy them with dict().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _Signatures, (dict(self),)

    def __missing__(self, key: str) -> NoReturn:
        advice = f"Choose from: {list(self)}" if self else "Pass outputs= to pg.load to define one."
        raise KeyError(f"The model has no signature {key!r}. {advice}")


class Model(RestoredObject):
    """What `pg.load` returns. Threads may share one, and each has its own variables and tables.

    A model from TensorFlow 2 also has the attributes that it was saved with.
    """

    def __init__(
        self,
        file: ModelFile,
        meta_graph: MetaGraphDef,
        *,
        allow_file_io: bool,
        backend: str | None = None,
    ) -> None:
        """Import the graph, which is enough to look at it. `_start` makes it ready to run."""
        self.graph = Graph()
        self.graph._has_owner = True
        self._file = file
        self._session = Session(graph=self.graph, allow_file_io=allow_file_io, backend=backend)
        self._imported = _import(self.graph, file, meta_graph)
        environment = self._session._environment
        self.signatures: Mapping[str, Signature] = _Signatures(
            (key, Signature(self.graph, definition, environment))
            for key, definition in sorted(meta_graph.signature_def.items())
            if key not in INTERNAL_KEYS
        )
        has_objects = bool(meta_graph.object_graph_def.nodes)
        super().__init__(ObjectGraph(file, self._imported, environment) if has_objects else None, 0)
        startup.prepare(self._session, file, self._imported)

    def _start(self, only: Signature | None = None) -> None:
        """Given the `only` signature that will be called, need weights only if that does."""
        used = only._subgraph.nodes if only else None
        startup.start(self._session, self._file, self._imported, used)
        if self._objects:
            self._objects.restore_the_rest()

    def _signature(self, inputs: Names | None, outputs: Names) -> Signature:
        definition = define_signature(self.graph, inputs, outputs)
        return Signature(self.graph, definition, self._session._environment)

    @cached_property
    def variables(self) -> Any:
        """The attribute of this name that the model was saved with, or else all its variables."""
        if "variables" in self._children:
            return self.__getattr__("variables")
        if self._objects:
            return self._objects.variables()
        trainable = {x.name for x in self.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES, "")}
        specs = {x: spec_of(x) for x in self.graph.get_operations() if x.type in VARIABLE_OPS}
        handle_of = self._session._environment.handle_of
        return [
            Variable._of(handle_of(node), spec, trainable=spec.name in trainable)
            for node, spec in specs.items()
        ]

    def prune(self, feeds: Any, fetches: Any) -> WrappedFunction:
        """Return the function from some tensors of the graph to others, by object or by name."""
        return WrappedFunction(self.graph, feeds, fetches, self._session._environment)

    def __getstate__(self) -> dict[str, Any]:
        file, session = self._file.portable(), OwnedSession(self._session)
        return vars(self) | {"_file": file, "_session": session}

    def __repr__(self) -> str:
        return f"<pg model {str(self._file.path)!r}, with the signatures {list(self.signatures)}>"


def load(
    export_dir: PathLike,
    tags: str | Iterable[str] | None = None,
    *,
    inputs: Names | None = None,
    outputs: Names | None = None,
    checkpoint: PathLike | None = None,
    allow_file_io: bool = False,
    backend: str | None = None,
) -> Model:
    """Load a SavedModel, a .meta with its checkpoint, or a frozen graph, binary or text.

    An op that pixgraph lacks is an error only when a call needs it.

    Parameters
    ----------
    export_dir : the model's folder or any of its files, or a checkpoint's prefix.
    tags : which graph, if it holds several.
    inputs, outputs : names of tensors, or dicts of those under keys of your choice. They define
        the signature "serving_default". `inputs` defaults to the placeholders that are needed.
    checkpoint : where the variables' values are, if they are not the model's own.
    allow_file_io : let the model's ops touch any file, and not just read those in its folder.
    backend : "auto", "reference" or "xla", as for `pg.function`.
    """
    if outputs is None and inputs is not None:
        raise TypeError("Pass outputs= as well as inputs=.")
    file = locate(export_dir, checkpoint, allow_file_io=allow_file_io)
    model = Model(file, file.choose(tags), allow_file_io=allow_file_io, backend=backend)
    named = None if outputs is None else model._signature(inputs, outputs)
    if named:
        default = {DEFAULT_SERVING_SIGNATURE_DEF_KEY: named}
        model.signatures = _Signatures({**model.signatures, **default})
    model._start(named)
    return model


def locate(
    path: PathLike, checkpoint: PathLike | None = None, *, allow_file_io: bool = False
) -> ModelFile:
    file = find_model(Path(os.fsdecode(path)), allow_file_io=allow_file_io)
    if checkpoint is None:
        return file
    return file._replace(checkpoint=find_checkpoint(Path(os.fsdecode(checkpoint))))


def contains_saved_model(export_dir: PathLike) -> bool:
    """Tell whether a folder has a SavedModel's graph file. It is not read."""
    return any(Path(os.fsdecode(export_dir), name).is_file() for name in GRAPH_FILES)


def load_into_session(
    sess: Session,
    tags: str | Iterable[str],
    export_dir: PathLike,
    import_scope: str | None = None,
    *,
    clear_devices: bool = False,
    input_map: Mapping[str, Any] | None = None,
) -> MetaGraphDef:
    """Add the MetaGraph that has exactly these tags to the session's graph, and return it.

    Its variables are restored and its init op is run. The other arguments are those of
    `train.import_meta_graph`.
    """
    file = locate(export_dir)
    meta_graph, untouched = file.choose(tags), MetaGraphDef()
    untouched.CopyFrom(meta_graph)  # The graph keeps the nodes of the original.
    options = {"input_map": input_map, "clear_devices": clear_devices}
    imported = _import(sess.graph, file, meta_graph, prefix=import_scope or "", **options)
    startup.prepare(sess, file, imported)
    startup.start(sess, file, imported)
    return untouched


def _import(graph: Graph, file: ModelFile, meta_graph: MetaGraphDef, **options: Any) -> Imported:
    try:
        return add_meta_graph(graph, meta_graph, **options)
    except (TypeError, ValueError) as error:
        if options.get("input_map"):
            raise
        message = f"{file.path} does not hold a valid graph. {error}"
        raise DataLossError(None, None, message) from None
