"""What each value of `--to` writes, and how that is run again."""

from __future__ import annotations

import enum
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from pixgraph._src.converting import graphs, weights
from pixgraph._src.converting.checking import Runner
from pixgraph._src.converting.parts import Source
from pixgraph._src.core.shapes import Dims
from pixgraph._src.models.builder import Builder
from pixgraph._src.models.files import find_model
from pixgraph._src.models.loading import load
from pixgraph._src.models.signatures import INTERNAL_KEYS, Signature
from pixgraph._src.proto.meta_graph_pb2 import SignatureDef, TensorInfo
from pixgraph._src.storage import atomic
from pixgraph._src.storage.failures import os_errors_as_op_errors
from pixgraph._src.storage.messages import write_message

_PART_OF_A_MODEL = r"saved_model\.pb(txt)?|.*\.(index|meta|data-\d{5}-of-\d{5})"


class Format(enum.StrEnum):
    SAVED_MODEL = "saved_model"
    FROZEN = "frozen"
    NPZ = "npz"
    ONNX = "onnx"


class Conversion:
    """Making one checks that `out` may be written. `sizes` has shapes by input, or one under ""."""

    def __init__(
        self,
        source: Source,
        out: Path,
        to: Format,
        sizes: Mapping[str, Dims],
        *,
        overwrite: bool = False,
        keeps_custom_ops: bool = False,
    ) -> None:
        if sizes and to is not Format.ONNX:
            raise ValueError("--shape is for --to onnx.")
        if keeps_custom_ops and to is not Format.SAVED_MODEL:
            raise ValueError("--keep-custom-ops is for --to saved_model.")
        if to is Format.NPZ and not source.is_whole:
            raise ValueError("--to npz takes all the weights, and no part of the graph.")
        self._source, self._out, self._to, self._sizes = source, out, to, sizes
        self._keeps_custom_ops = keeps_custom_ops
        if to is Format.SAVED_MODEL:
            self._builder = Builder(out, overwrite=overwrite)
        elif os.path.lexists(out):
            _require_replaceable(out, source.path, overwrite)

    def write(self) -> Written:
        return {
            Format.SAVED_MODEL: self._to_saved_model,
            Format.FROZEN: self._to_frozen,
            Format.NPZ: self._to_npz,
            Format.ONNX: self._to_onnx,
        }[self._to]()

    def _to_saved_model(self) -> Written:
        with self._builder._folder.discarding_on_failure():
            graphs.write_saved_model(self._source, self._builder, self._keeps_custom_ops)
        lines = [
            f"{','.join(own.meta_info_def.tags) or '(no tags)'}: "
            f"{key}({', '.join(sorted(x.inputs))}) -> {', '.join(sorted(x.outputs))}"
            for own in find_model(self._out).meta_graphs
            for key, x in sorted(own.signature_def.items())
            if key not in INTERNAL_KEYS
        ]

        def runner(key: str) -> Runner:
            tags = self._source.tags if len(find_model(self._out).meta_graphs) > 1 else None
            model = load(self._out, tags, allow_file_io=self._source.allow_file_io)
            return lambda inputs: model.signatures[key](**inputs)

        return Written(lines, runner)

    def _to_frozen(self) -> Written:
        graph_def, signature = graphs.frozen_graph(self._source)
        write_message(self._out, graph_def, text=self._out.suffix == ".pbtxt")

        def runner(_: str) -> Runner:
            model = load(self._out, allow_file_io=self._source.allow_file_io)
            run = Signature(model.graph, signature, model._session._environment)
            return lambda inputs: run(**inputs)

        return Written(_tensor_lines(signature), runner)

    def _to_onnx(self) -> Written:
        from pixgraph._src.converting import onnx  # Which the other commands have no use for.

        part = self._source.start()
        if "" in self._sizes and len(part.inputs) != 1:
            raise ValueError(
                f"Name the input, as in --shape KEY=1,224,224,3. It has {part.inputs}."
            )
        sizes = {key or part.inputs[0]: shape for key, shape in self._sizes.items()}
        model = onnx.export(part.signature, part.settings, sizes)
        write_message(self._out, model)
        lines = [
            f"{side} {x.name}: {[axis.dim_value or None for axis in x.type.tensor_type.shape.dim]}"
            for side, own in (("input ", model.graph.input), ("output", model.graph.output))
            for x in own
        ]
        return Written(lines, lambda _: lambda inputs: onnx.run(self._out, inputs))

    def _to_npz(self) -> Written:
        with os_errors_as_op_errors(self._out), atomic.replacing(self._out, durably=True) as file:
            count = weights.write_weights(self._source, file)
        return Written([f"{count} array{'s' * (count > 1)}"], None)


class Written(NamedTuple):
    """`runner` takes the key of a signature."""

    summary: list[str]
    runner: Callable[[str], Runner] | None


def _require_replaceable(out: Path, source: Path, overwrite: bool) -> None:
    if out.exists() and not out.is_file():
        kind = "a folder" if out.is_dir() else "a pipe or a device"
        raise FileExistsError(f"{out} is {kind}, and this format is written to a file.")
    if out.resolve() == source.resolve() or re.fullmatch(_PART_OF_A_MODEL, out.name):
        raise FileExistsError(f"{out} is a model's own file, and would be lost. Choose a new name.")
    if not overwrite:
        raise FileExistsError(f"{out} is there already. To replace it, pass --overwrite.")


def _tensor_lines(signature: SignatureDef) -> list[str]:
    def names(info: TensorInfo) -> list[str]:
        parts = [x for part in info.composite_tensor.components for x in names(part)]
        return [info.name] if info.name else parts or [x for _, x in info.coo_sparse.ListFields()]

    return [
        f"{side} {key}: {', '.join(names(own[key]))}"
        for side, own in (("input ", signature.inputs), ("output", signature.outputs))
        for key in sorted(own)
    ]
