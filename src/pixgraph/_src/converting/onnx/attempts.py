"""Trying to convert a signature and, where that fails, trying the cuts before advising one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pixgraph._src.converting.onnx.cuts import Cut, largest_cut
from pixgraph._src.converting.onnx.inputs import Input, flag, inputs_of
from pixgraph._src.converting.onnx.obstacles import NotConvertibleError, Obstacle
from pixgraph._src.converting.onnx.translation import Translation
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.tensor import TensorSpec
from pixgraph._src.models.signatures import Signature, define_signature


def refuse_composites(signature: Signature) -> None:
    ports = [*signature._input_ports.items(), *signature._output_ports.items()]
    if keys := [key for key, port in ports if not isinstance(port.spec, TensorSpec)]:
        flags = _cut_flags(Cut(signature.inputs, signature.outputs), names_inputs=True)
        raise NotConvertibleError(
            f"ONNX cannot hold the sparse or ragged {keys}. Name their parts:\n  {flags}"
        )


def translate(signature: Signature, inputs: Sequence[Input]) -> Translation:
    """Keep all sizes open or, failing that, all but the batch."""
    translation = Translation(signature, inputs)
    batched = [x.node for x in translation.obstacles if _has_open_batch(x)]
    if not batched:
        return translation
    try:
        fixed = Translation(signature, [x.with_one_in_a_batch() for x in inputs])
    except ValueError:  # The model takes no batch of 1.
        return translation
    left = {x.node for x in fixed.obstacles}
    if cured := [node for node in batched if node not in left]:
        fixed.warn(cured[0], "needs a fixed batch size, so that is 1. --shape can give another")
    return fixed if cured else translation


def _has_open_batch(obstacle: Obstacle) -> bool:
    return obstacle.cure is not None and any(x.has_open_batch for x in obstacle.cure.to_shape)


def explain(signature: Signature, inputs: Sequence[Input], failed: Translation) -> str:
    """Return the message that names the obstacles, and the flags that avoid them."""
    found, left, cut = list(failed.obstacles), failed.obstacles, None
    blocked: set[Operation] = set()
    while lasting := {x.node for x in left if not x.cure}:
        is_progress, blocked = not lasting <= blocked, blocked | lasting
        cut = _unaffected(signature, failed, blocked) or largest_cut(signature, blocked)
        if cut is None or not is_progress:
            return "\n".join([*_listed(signature, found), _why_no_cut(signature, blocked)])
        left = _translate_cut(signature, inputs, cut).obstacles
        found += [x for x in left if x.node not in {own.node for own in found}]

    lines, cures = list(_listed(signature, found)), _cure_flags(left)
    if cut is None:
        lines += ["To avoid that, add:", f"  {cures}"]
    else:
        told = [x for x in inputs if x.tensor in cut.inputs and x.is_flagged]
        are_own = all(x.op.type == "Placeholder" for x in cut.inputs)
        flags = _cut_flags(cut, names_inputs=bool(told or cures) or not are_own)
        lines += [
            "To convert the largest part that is free of those, cut the model:",
            f"  {flags} {cures}".rstrip(),
        ]
        lines += [
            f"--set and --shape then call {x.key!r} {x.tensor.name!r}."
            for x in told
            if x.key != x.tensor.name
        ]
    if any(x.cure and x.cure.to_shape for x in left):
        lines.append("Write a size for each N.")
    return "\n".join(lines)


def _unaffected(signature: Signature, failed: Translation, blocked: set[Operation]) -> Cut | None:
    """A function cannot be cut, but those of its results that meet no obstacle can be asked for."""
    computed = [key for key, node in failed.outputs.items() if node.value is None]
    if not computed or all(node.graph is signature.graph for node in blocked):
        return None
    return Cut(signature.inputs, [signature._output_ports[key].tensors[0] for key in computed])


def _translate_cut(signature: Signature, inputs: Sequence[Input], cut: Cut) -> Translation:
    names = [[tensor.name for tensor in tensors] for tensors in cut]
    definition = define_signature(signature.graph, names[0], names[1])
    part = Signature(signature.graph, definition, signature._environment)
    given = {x.tensor: x for x in inputs if x.is_flagged}
    carried = [replace(given.get(x.tensor, x), key=x.key) for x in inputs_of(part, {}, {})]
    return translate(part, carried)


def _listed(signature: Signature, obstacles: Sequence[Obstacle]) -> Iterator[str]:
    yield "Cannot convert these ops to ONNX:"
    alike: dict[tuple[str, str], dict[Operation, None]] = defaultdict(dict)
    for node, reason, _ in obstacles:
        alike[node.type, reason][node] = None
    for (op, reason), (first, *others) in alike.items():
        place = "" if first.graph is signature.graph else " in a function"
        more = f", and {len(others)} more" if others else ""
        yield f"  {op} (node {first.name!r}{place}{more}): {reason}."


def _why_no_cut(signature: Signature, blocked: set[Operation]) -> str:
    if any(node.graph is not signature.graph for node in blocked):
        return "No cut helps: --input and --output cannot name the tensors inside a function."
    return "No cut helps: nothing is left to convert without those."


def _cut_flags(cut: Cut, *, names_inputs: bool) -> str:
    inputs = [flag("--input", x.name) for x in cut.inputs if names_inputs]
    return " ".join([*inputs, *(flag("--output", x.name) for x in cut.outputs)])


def _cure_flags(obstacles: Sequence[Obstacle]) -> str:
    cures = [x.cure for x in obstacles if x.cure]
    to_set = {x.key: x.set_flag for cure in cures for x in cure.to_set}
    to_shape = {x.key: x.shape_flag for cure in cures for x in cure.to_shape}
    return " ".join((to_shape | to_set).values())
