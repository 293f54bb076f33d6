"""All that decides a job's results, in a form that can be sent to a worker and compared later."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.batch.choosing import Call, Request, open_model
from pixgraph._src.batch.classes import USUAL_TOP
from pixgraph._src.batch.plugins import load_plugins, source_as_loaded
from pixgraph._src.batch.preparing import Preparation
from pixgraph._src.models.loading import Model
from pixgraph._src.ops.state.cell import Cell
from pixgraph._src.ops.table_kinds import Table
from pixgraph._src.runtime.concrete import conform_parts


class StoredModel(NamedTuple):
    path: Path
    tags: Sequence[str] | None = None
    checkpoint: Path | None = None
    allow_file_io: bool = False
    backend: str | None = None


class Recipe(NamedTuple):
    model: StoredModel | Model
    request: Request
    preparation: Preparation
    plugins: Sequence[Path] = ()
    labels: Sequence[str] | None = None
    top: int | None = None
    batch: int = 1
    timeout: float | None = None  # Seconds, for loading and for each call.

    @property
    def ranked(self) -> int | None:
        """How many classes each line lists."""
        return self.top or (None if self.labels is None else USUAL_TOP)

    def open(self) -> Model:
        load_plugins(self.plugins)
        if isinstance(self.model, Model):
            return self.model
        path, tags, checkpoint, allow_file_io, backend = self.model
        return open_model(path, tags, checkpoint, allow_file_io=allow_file_io, backend=backend)

    def from_anywhere(self, call: Call) -> Recipe:
        """Return it such that it means the same in another working folder."""
        model = self.model
        if isinstance(model, StoredModel):
            checkpoint = model.checkpoint and model.checkpoint.absolute()
            model = model._replace(path=model.path.absolute(), checkpoint=checkpoint)
        settings = {k: x.encode() if isinstance(x, str) else x for k, x in call.settings.items()}
        plugins = [path.absolute() for path in self.plugins]
        request = self.request._replace(settings=settings)
        return self._replace(model=model, request=request, plugins=plugins)

    def identity(self, model: Model, call: Call) -> dict[str, Any]:
        """Return what two jobs must share to share a folder, by the name that a message uses.

        A model goes by its contents, so it may move. How the work is divided does not count.
        """
        asked, definition = self.preparation, call.signature._definition
        return {
            "model": _digest(_contents(model)),
            "--plugin": _digest(map(source_as_loaded, self.plugins)),
            "--signature, --input or --output": _digest([_serialized(definition), call.image_key]),
            "--set": _digest(_settings(call)),
            "--example-key": asked.example_key,
            "--exif": asked.upright,
            "--resize": asked.size and list(asked.size),
            "--mean": list(map(repr, asked.mean)),
            "--scale": list(map(repr, asked.scale)),
            "--labels": None if self.labels is None else _digest(self.labels),
            "--top": self.ranked,
        }


def _contents(model: Model) -> Iterator[object]:
    yield _serialized(model._imported.meta_graph.graph_def)
    resources = model._session._environment.resources
    for key in sorted(resources, key=str):
        if isinstance(held := resources[key], Cell) and held.value is not None:
            yield from (key, held.value)
        elif isinstance(held, Table) and held.size:
            yield from (key, *held._entries)


def _settings(call: Call) -> Iterator[object]:
    for key in sorted(call.settings):
        yield key
        spec = call.signature._input_ports[key].spec
        yield from map(np.asarray, conform_parts(call.settings[key], spec, key))


def _serialized(message: Any) -> bytes:
    return bytes(message.SerializeToString(deterministic=True))


def _digest(values: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(repr((value.dtype.name, value.shape)).encode())
            value = value.tolist() if value.dtype.hasobject else value.tobytes()
        data = value if isinstance(value, bytes) else repr(value).encode()
        digest.update(hashlib.sha256(data).digest())
    return digest.hexdigest()
