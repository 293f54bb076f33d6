"""From whatever path a user has for a model to its MetaGraphs and its checkpoint."""

from __future__ import annotations

import contextlib
import enum
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pixgraph._src.core.errors import DataLossError, NotFoundError
from pixgraph._src.proto.graph_pb2 import GraphDef
from pixgraph._src.proto.meta_graph_pb2 import MetaGraphDef, SavedModel
from pixgraph._src.storage.checkpoints import find_checkpoint, naming
from pixgraph._src.storage.formats import refuse_foreign
from pixgraph._src.storage.messages import MOST_BYTES, parse_message
from pixgraph._src.storage.model_folders import GRAPH_FILES

_META_ENDINGS = (".meta", ".meta.pbtxt")
_GRAPH_ENDINGS = (".pb", ".pbtxt", *_META_ENDINGS)
_FOREIGN_ENDINGS = (".h5", ".hdf5", ".keras", ".tflite", ".onnx", "model.json")


class Format(enum.StrEnum):
    SAVED_MODEL = "saved_model"
    META_GRAPH = "meta_graph"
    GRAPH_DEF = "graph_def"


class TagsError(ValueError, RuntimeError):
    """The tags pick no MetaGraph. TensorFlow raises one base class or the other, by loader."""


class ModelFile(NamedTuple):
    path: Path
    format: Format
    meta_graphs: Sequence[MetaGraphDef]  # A bare GraphDef comes as one that holds nothing else.
    checkpoint: Path | None = None  # The one by which the user named the model.
    saved_model: SavedModel | None = None  # The message around `meta_graphs`, if there is one.
    anywhere: bool = False  # Its `checkpoint` file may lead out of its folder.

    def choose(self, tags: str | Iterable[str] | None = None) -> MetaGraphDef:
        """Return the first MetaGraph with exactly these tags.

        With none given, it is the only one, or else the one with no tags, as a Hub module has.
        """
        by_tags: dict[frozenset[str], MetaGraphDef] = {}
        for meta_graph in self.meta_graphs:
            by_tags.setdefault(frozenset(meta_graph.meta_info_def.tags), meta_graph)
        choices = "; ".join(",".join(sorted(own)) or "(no tags)" for own in by_tags)
        if tags is None and frozenset() not in by_tags:
            if len(by_tags) > 1:
                problem = "holds several graphs. Choose one by its tags"
                raise TagsError(f"{self.path} {problem}: {choices}")
            return self.meta_graphs[0]
        wanted = frozenset([tags] if isinstance(tags, str) else tags or ())
        if wanted not in by_tags:
            problem = f"has no graph with the tags {','.join(sorted(wanted))!r}"
            raise TagsError(f"{self.path} {problem}. Choose from: {choices}")
        return by_tags[wanted]

    def portable(self) -> ModelFile:
        """Return where the model is, from any working folder, without what it holds."""
        checkpoint = self.checkpoint and self.checkpoint.absolute()
        return ModelFile(self.path.absolute(), self.format, [], checkpoint, None, self.anywhere)

    def find_variables(self) -> Path:
        """Return the prefix of the checkpoint that goes with the file, or raise a NotFoundError."""
        folder = self.path.parent
        if self.checkpoint:
            return self.checkpoint
        find = functools.partial(find_checkpoint, anywhere=self.anywhere)
        if self.format is Format.SAVED_MODEL:
            return find(folder / "variables" / "variables")
        stem = self.path.name.removesuffix(".pbtxt").removesuffix(".meta")
        if stem != self.path.name:
            with contextlib.suppress(NotFoundError):
                return find(folder / stem)
        return find(folder)  # Training often writes its graph just once.


def find_model(path: Path, *, allow_file_io: bool = False) -> ModelFile:
    """Read a SavedModel, a .meta or a GraphDef, named by its file, its folder or its checkpoint."""
    return _find(path, allow_file_io)._replace(anywhere=allow_file_io)


def _find(path: Path, anywhere: bool) -> ModelFile:
    for folder in (path, *path.parents[:2]) if "variables" in path.parts[-2:] else (path,):
        for file in (folder / name for name in GRAPH_FILES):
            if file.is_file():
                return read_graph_file(file)
    if path.name in ("keras_metadata.pb", "fingerprint.pb", "tfhub_module.pb"):
        return _find(path.parent, anywhere)
    if path.is_file() and path.name.endswith(_GRAPH_ENDINGS):
        return read_graph_file(path)
    try:
        prefix = find_checkpoint(path, anywhere=anywhere)
    except NotFoundError:
        return read_graph_file(_only_graph_in(path) if path.is_dir() else path)
    return read_graph_file(_graph_of(prefix))._replace(checkpoint=prefix)


def read_graph_file(path: Path) -> ModelFile:
    """Go by the content, since `write_graph` puts text in .pb files, and people rename them."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if (size := path.stat().st_size) > MOST_BYTES:
        refuse_foreign(path)
        raise DataLossError(None, None, f"{path} has {size:,} bytes, and a graph at most 2 GB.")
    data = path.read_bytes()
    kinds = [GraphDef, MetaGraphDef, SavedModel]
    likely = 2 if path.name in GRAPH_FILES else int(path.name.endswith(_META_ENDINGS))
    kinds.insert(0, kinds.pop(likely))
    failures = []
    for text in (True, False) if path.suffix == ".pbtxt" else (False, True):
        for kind in kinds:
            try:
                if found := _as_model(path, parse_message(path, data, kind, text=text)):
                    return found
                failures.append(DataLossError(None, None, f"{path} holds no graph."))
            except DataLossError as error:
                failures.append(error)
    refuse_foreign(path)
    if not path.name.endswith(_GRAPH_ENDINGS):
        raise FileNotFoundError(f"{path} is not a SavedModel, a checkpoint or a graph.")
    raise failures[0]


def _as_model(path: Path, message: object) -> ModelFile | None:
    """One message's bytes may parse as another's, but then hold no proper nodes."""
    if isinstance(message, SavedModel):
        found = ModelFile(path, Format.SAVED_MODEL, message.meta_graphs, saved_model=message)
    elif isinstance(message, MetaGraphDef):
        found = ModelFile(path, Format.META_GRAPH, [message])
    else:
        assert isinstance(message, GraphDef)
        found = ModelFile(path, Format.GRAPH_DEF, [MetaGraphDef(graph_def=message)])
    nodes = [node for meta_graph in found.meta_graphs for node in meta_graph.graph_def.node[:1]]
    return found if nodes and nodes[0].name and nodes[0].op.isprintable() and nodes[0].op else None


def _files_in(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    return [folder / x for x in naming.file_names(folder) if x.endswith(endings) and x[0] != "."]


def _graph_of(prefix: Path) -> Path:
    """Return a checkpoint's own .meta or else another in its folder, as they all have one graph."""
    stem = prefix.name.partition("-?????-of-")[0]
    own = [prefix.with_name(stem + ending) for ending in _META_ENDINGS]
    run = stem.rstrip("0123456789").removesuffix("-")
    others = _files_in(prefix.parent, _META_ENDINGS)
    others = [x for x in others if x.name.startswith(run)] or others[: len(others) == 1]
    for path in [*own, *reversed(others), prefix.with_name("graph.pbtxt")]:
        if path.is_file():
            return path
    raise FileNotFoundError(
        f"{prefix} is a checkpoint with no .meta file, so it holds weights and no graph. Name the "
        "graph's file instead, or read the weights with pg.train.load_checkpoint."
    )


def _only_graph_in(folder: Path) -> Path:
    found = _files_in(folder, (".pb", *_META_ENDINGS)) or _files_in(folder, (".pbtxt",))
    found = found or _files_in(folder, _FOREIGN_ENDINGS)[:1]
    if len(found) == 1:
        return found[0]
    if found:
        listed = ", ".join(x.name for x in found)
        raise FileNotFoundError(f"{folder} holds several graphs. Name one of them: {listed}")
    nested = sorted(x.parent for name in GRAPH_FILES for x in folder.glob(f"*/{name}"))
    raise FileNotFoundError(
        f"{folder} is not a SavedModel, which holds saved_model.pb, and holds no checkpoint or "
        "graph either." + (f" Did you mean {nested[-1]}?" if nested else "")
    )
