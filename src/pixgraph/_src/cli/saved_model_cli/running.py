"""`saved_model_cli run`: its three ways to spell inputs, and its results."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.batch import values
from pixgraph._src.batch.naming import distinct
from pixgraph._src.cli.output import visible
from pixgraph._src.models.loading import Model
from pixgraph._src.models.signatures import find_tensor
from pixgraph._src.proto.meta_graph_pb2 import SignatureDef
from pixgraph._src.storage.atomic import replacing


def read_inputs(files: str, literals: str, examples: str, *, allow_pickle: bool) -> dict[str, Any]:
    """For one key, a later source wins over an earlier one."""
    inputs = {key: _from_file(text, allow_pickle) for key, text in _pairs("--inputs", files)}
    for flag, given, read in (
        ("--input_exprs", literals, values.literal),
        ("--input_examples", examples, _examples),
    ):
        for key, text in _pairs(flag, given):
            if key in inputs:
                warnings.warn(f"{key} is given twice. The value in {flag} is used.", stacklevel=1)
            inputs[key] = read(text)
    return inputs


def _pairs(flag: str, text: str) -> Iterator[tuple[str, str]]:
    for entry in filter(None, text.split(";")):
        key, equals, value = entry.partition("=")
        if not equals:
            raise ValueError(f"{flag} takes KEY=VALUE pairs with ; between them, got {entry!r}.")
        yield key, value


def _from_file(text: str, allow_pickle: bool) -> Any:
    named = re.fullmatch(r"(.+)\[([^\[\]]+)\]", text)
    path, name = named.groups() if named else (text, None)
    found = values.read_arrays(Path(path), allow_pickle=allow_pickle, flag="--allow_pickle")
    if not isinstance(found, values.Archive):
        if name:
            warnings.warn(f"{path} holds one array, so [{name}] is ignored.", stacklevel=1)
        return found
    if name is None and len(found) == 1:
        (name,) = found
    if name is None or name not in found:
        raise ValueError(f"Name an array, as {path}[NAME]. It holds: {', '.join(found)}")
    return found[name]


def _examples(text: str) -> list[bytes]:
    records = values.literal(text)
    if not (isinstance(records, list) and all(isinstance(x, dict) for x in records)):
        raise ValueError(f"--input_examples takes a list of dicts for each key, got {text!r}.")
    return list(map(values.example, records))


def output_paths(folder: Path, keys: Iterable[str]) -> dict[str, Path]:
    """A key comes from the model, and must not lead out of the folder."""
    names = {key: re.sub(r"[/\\\0]", "_", key) for key in keys}
    ordered = sorted(names, key=lambda key: (names[key] != key, key))
    unique = distinct([names[key] for key in ordered])
    return {key: folder / f"{name}.npy" for key, name in zip(ordered, unique, strict=True)}


def run(
    model: Model, definition: SignatureDef, inputs: Mapping[str, Any], paths: Mapping[str, Path]
) -> Iterator[str]:
    if unknown := sorted(inputs.keys() - definition.inputs.keys()):
        choices = ", ".join(sorted(definition.inputs)) or "none"
        raise ValueError(f"{unknown[0]!r} is not an input of the signature. It has: {choices}")
    for key, info in (*definition.inputs.items(), *definition.outputs.items()):
        if not info.name:
            raise ValueError(f"{key!r} is sparse or ragged. Use `pixgraph run` or pg.load.")
    keys = sorted(definition.outputs)
    feeds = {find_tensor(model.graph, definition.inputs[key].name): x for key, x in inputs.items()}
    model._start()
    try:
        results = model._session.run([definition.outputs[key].name for key in keys], feeds)
    except (TypeError, KeyError) as error:  # An input of the wrong type, or a missing output.
        raise ValueError(error.args[0]) from None
    for key, result in zip(keys, results, strict=True):
        yield f"Result for output key {visible(key)}:"
        yield str(result)
        if key in paths:
            with replacing(paths[key]) as file:
                np.save(file, _without_pickles(result))
            yield visible(f"Output {key} is saved to {paths[key]}")


def _without_pickles(result: Any) -> Any:
    """Return strings as NumPy's S type, unless that would lose the zero bytes at their ends."""
    array = np.asarray(result, object if isinstance(result, bytes) else None)
    fits = array.dtype.hasobject and all(x is not None and x[-1:] != b"\0" for x in array.flat)
    return array.astype(bytes) if fits else array
