"""From what the caller names, and what they leave out, to one way of calling a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pixgraph._src.batch.values import setting
from pixgraph._src.core import shapes
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.models import loading
from pixgraph._src.models.loading import Model
from pixgraph._src.models.signatures import (
    DEFAULT_SERVING_SIGNATURE_DEF_KEY,
    Port,
    Signature,
    find_tensor,
    key_for,
    unfed_placeholders,
)
from pixgraph._src.proto.meta_graph_pb2 import SignatureDef, TensorInfo
from pixgraph._src.survey.endpoints import Endpoints

_MOST_LISTED = 12


class Request(NamedTuple):
    """Inputs and outputs are named by their keys in the signature, or by their tensors."""

    signature: str | None = None
    input: str | None = None
    outputs: Sequence[str] = ()
    settings: Mapping[str, Any] = {}  # A string is a value as `--set` spells it.


class Call(NamedTuple):
    signature: Signature
    image_key: str
    settings: dict[str, Any]  # The values of its other inputs.


def open_model(
    path: Path,
    tags: Sequence[str] | None,
    checkpoint: Path | None = None,
    *,
    allow_file_io: bool = False,
    backend: str | None = None,
) -> Model:
    """Import a model, and do not yet restore its variables."""
    file = loading.locate(path, checkpoint, allow_file_io=allow_file_io)
    return Model(file, file.choose(tags), allow_file_io=allow_file_io, backend=backend)


def has_default(model: Model) -> bool:
    """Tell whether a signature can be chosen with no key."""
    signatures = model.signatures
    return len(signatures) == 1 or DEFAULT_SERVING_SIGNATURE_DEF_KEY in signatures


def choose_signature(model: Model, key: str | None) -> Signature:
    signatures = model.signatures
    if not signatures:
        raise ValueError("The model has no signature. Name tensors with --input and --output.")
    if key is None and len(signatures) == 1:
        (key,) = signatures
    chosen = signatures.get(DEFAULT_SERVING_SIGNATURE_DEF_KEY if key is None else key)
    if chosen is None:
        problem = "several signatures" if key is None else f"no signature {key!r}"
        raise ValueError(
            f"The model has {problem}. Choose with --signature: {', '.join(signatures)}"
        )
    return chosen


def choose_call(model: Model, request: Request) -> Call:
    offer, chosen = _named(model, request)
    image_key = _image_key(model, offer, chosen) if request.input is None else request.input
    chosen.inputs[image_key].CopyFrom(_find(model, offer.inputs, image_key, "--input"))
    for key in _unfed(model, offer, chosen).keys() & offer.defaults.keys():
        chosen.inputs[key].CopyFrom(offer.inputs[key])
        chosen.defaults[key].CopyFrom(offer.defaults[key])

    signature = _signature(model, chosen)
    if image_key in request.settings or len(set(signature.inputs)) < len(signature.inputs):
        raise ValueError("An input is given twice, by --input or --set.")
    if lacking := _required(_read_by(model, offer, chosen), offer):
        raise ValueError(f"Give these inputs with --set KEY=VALUE: {_listed(lacking)}.")
    if strays := unfed_placeholders(signature):
        raise ValueError(
            "The signature needs placeholders that are not among its inputs. Give them with "
            f"--set NAME=VALUE: {_some(strays)}."
        )
    _, specs = signature.structured_input_signature
    values = {key: setting(key, text, specs[key]) for key, text in request.settings.items()}
    return Call(signature, image_key, values)


def choose_cut(
    model: Model, request: Request, inputs: Sequence[str]
) -> tuple[Signature, dict[str, Any]]:
    """Return the signature from `inputs`, and whatever else is needed, with its settings' values.

    What was named by its tensor gets a key that could be a Python name.
    """
    offer, chosen = _named(model, request)
    if len(set(fed := _signature(model, chosen).inputs)) < len(fed):
        raise ValueError("An input is given twice by --set.")

    def take(key: str, info: TensorInfo) -> None:
        """A tensor may go by several names, and is taken under the first."""
        if (
            not info.name
            or find_tensor(model.graph, info.name) not in _signature(model, chosen).inputs
        ):
            chosen.inputs[key].CopyFrom(info)

    for key in inputs:
        take(key, _find(model, offer.inputs, key, "--input"))
    for key, port in sorted(_read_by(model, offer, chosen).items()):
        # TensorFlow has no optional input, so one that no signature offers keeps its default.
        if _required({key: port}, offer) or key != port.tensors[0].name:
            take(key, offer.inputs[key])
    for name in unfed_placeholders(_signature(model, chosen)):
        chosen.inputs[f"{name}:0"].name = f"{name}:0"

    cut, values = SignatureDef(method_name=offer.method_name), {}
    _, specs = _signature(model, chosen).structured_input_signature
    for old, new, offered in (
        (chosen.inputs, cut.inputs, offer.inputs),
        (chosen.outputs, cut.outputs, offer.outputs),
    ):
        for name in sorted(old):
            key = (
                name if name in offered and name != offered[name].name else key_for(old[name].name)
            )
            while key in new:
                key += "_"
            new[key].CopyFrom(old[name])
            if new is cut.inputs and name in request.settings:
                values[key] = setting(name, request.settings[name], specs[name])
    if (cut.inputs.keys(), cut.outputs.keys()) != (offer.inputs.keys(), offer.outputs.keys()):
        cut.ClearField("method_name")  # Classifying and regressing prescribe their keys.
    return _signature(model, cut), values


def _named(model: Model, request: Request) -> tuple[SignatureDef, SignatureDef]:
    """Return what the model offers, and the outputs and the settings that were chosen of it."""
    offer, chosen = _offer(model, request), SignatureDef()
    for key in request.outputs or offer.outputs:
        chosen.outputs[key].CopyFrom(_find(model, offer.outputs, key, "--output"))
    for key in request.settings:
        chosen.inputs[key].CopyFrom(_find(model, offer.inputs, key, "--set"))
    return offer, chosen


def _signature(model: Model, definition: SignatureDef) -> Signature:
    return Signature(model.graph, definition, model._session._environment)


def _offer(model: Model, request: Request) -> SignatureDef:
    """Return the inputs and outputs that hold unless the caller names others."""
    offer, signatures = SignatureDef(), model.signatures
    keys = {key for signature in signatures.values() for key in signature._definition.outputs}
    by_tensors = bool(request.outputs) and keys.isdisjoint(request.outputs)
    if request.signature is not None or has_default(model) or (signatures and not by_tensors):
        offer.CopyFrom(choose_signature(model, request.signature)._definition)
        if offer.outputs.keys() >= set(request.outputs):
            return offer

    likely = Endpoints(model.graph)
    if not request.outputs and len(likely.outputs) != 1:
        listed = _listed({x.name: x for x in likely.outputs})
        raise ValueError(
            "The model has no signature, so name the tensors that you want with --output."
            + (f" The likely ones are: {listed}." if listed else "")
        )
    known = {*_signature(model, offer).inputs, *model._session._environment.presets}
    for tensor in (x for x in likely.inputs if x not in known):
        offer.inputs[tensor.name].name = tensor.name
    for tensor in () if offer.outputs else likely.outputs:
        offer.outputs[tensor.name].name = tensor.name
    return offer


def _find(model: Model, offered: Mapping[str, TensorInfo], name: str, flag: str) -> TensorInfo:
    if name in offered:
        return offered[name]
    try:
        return TensorInfo(name=find_tensor(model.graph, name).name)
    except ValueError as error:
        listed = _some(sorted(offered))
        choices = f" Besides any tensor, {flag} takes: {listed}." if listed else ""
        raise ValueError(f"{flag} {name}: {error}{choices}") from None


def _image_key(model: Model, offer: SignatureDef, chosen: SignatureDef) -> str:
    """The image goes to the one input that is left."""
    read = _read_by(model, offer, chosen)
    left = _required(read, offer) or read or _unfed(model, offer, chosen)
    if len(left) != 1:
        raise ValueError(
            "The model must have one input left for the image. Name that one with --input, and "
            f"give the others with --set KEY=VALUE. It has: {_listed(left) or 'none'}."
        )
    return next(iter(left))


def _unfed(model: Model, offer: SignatureDef, chosen: SignatureDef) -> dict[str, Port]:
    fed, ports = set(_signature(model, chosen).inputs), _signature(model, offer)._input_ports
    return {key: port for key, port in ports.items() if fed.isdisjoint(port.tensors)}


def _read_by(model: Model, offer: SignatureDef, chosen: SignatureDef) -> dict[str, Port]:
    """Return the inputs that the chosen outputs read, and that have no value yet."""
    signature, ports = _signature(model, chosen), _unfed(model, offer, chosen)
    cuts = [x for port in _required(ports, offer).values() for x in port.tensors]
    nodes = signature._environment.needed_nodes([*signature.inputs, *cuts], signature.outputs, [])
    read = {x for node in nodes for x in node.inputs}.union(signature.outputs)
    return {key: port for key, port in ports.items() if not read.isdisjoint(port.tensors)}


def _required(ports: Mapping[str, Port], offer: SignatureDef) -> dict[str, Port]:
    return {
        key: port
        for key, port in ports.items()
        if key not in offer.defaults and port.tensors[0].op.type != "PlaceholderWithDefault"
    }


def _listed(values: Mapping[str, Port | SymbolicTensor]) -> str:
    specs = {key: x.spec if isinstance(x, Port) else x for key, x in values.items()}
    return _some(
        f"{key} ({x.dtype.name} {shapes.describe(shapes.as_shape(x.shape))})"
        for key, x in specs.items()
    )


def _some(items: Iterable[str]) -> str:
    listed = list(items)
    more = len(listed) - _MOST_LISTED
    return ", ".join(listed[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
