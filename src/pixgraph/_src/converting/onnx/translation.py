"""From a plan's steps to ONNX nodes, or to the obstacles among them."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.backends.onnx import lowering
from pixgraph._src.backends.onnx.nodes import Node
from pixgraph._src.backends.onnx.sizes import OpenSizeError, Size, Sizes, are_known
from pixgraph._src.backends.onnx.values import UnsupportedError, Value
from pixgraph._src.compiler.loops import SWITCHES
from pixgraph._src.compiler.prune import with_called_nodes
from pixgraph._src.compiler.rewriting import MERGES
from pixgraph._src.converting.onnx import arrays as xp, obstacles, planning, precision, rules
from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.converting.onnx.inputs import Input
from pixgraph._src.converting.onnx.obstacles import Cure, Obstacle
from pixgraph._src.converting.onnx.shape_arithmetic import ShapeArithmetic
from pixgraph._src.core import dtypes, inference, interface, kernels, shapes
from pixgraph._src.core.errors import KERNEL_FAILURES
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.inference import Known
from pixgraph._src.core.plans import Choice, Slot, Step, all_steps
from pixgraph._src.core.shapes import Shape
from pixgraph._src.models.signatures import Signature

# The static inputs that a model may compute. Others, such as axes, must be constants.
_SIZES = frozenset(
    """
    begin crop_size crops delta depth dims end input_sizes k limit multiples num output_shape
    paddings shape shift size size_splits start
    """.split()  # noqa: SIM905
)
_BRANCHES = "it chooses a branch as the model runs"
_EXPANDERS = ("Fill", "BroadcastTo", "Tile", "ZerosLike", "OnesLike")


class _NotConstantError(Exception):
    def __init__(self, name: str, slot: Slot) -> None:
        self.name, self.slot = name, slot


class Translation:
    """`inputs` and `outputs` are complete only if there are no `obstacles`."""

    def __init__(self, signature: Signature, given: Sequence[Input]) -> None:
        self.inputs: dict[str, Node] = {}
        self.outputs: dict[str, Node] = {}
        self.warnings: dict[str, str] = {}  # Each has the first op that it is true of.
        missing = (x for x in with_called_nodes(signature._subgraph.nodes) if not x._runs)
        self.obstacles = [Obstacle(node, "pixgraph does not have it") for node in missing]
        if self.obstacles:
            return

        plan, updates = planning.freeze(signature, given)
        self._steps = plan.steps
        self._feeds = {
            x: own for x, own in zip(plan.feeds, given, strict=True) if own.value is None
        }
        self._readers, self._terms = lowering.uses(plan)
        self._arithmetic = ShapeArithmetic()
        self._tensors: dict[Slot, Traced] = {}
        self._in_branches: list[Obstacle] = []  # These may go with a condition that is cured.
        for slot, own in self._feeds.items():
            self._add_input(slot, own)
        with np.errstate(all="ignore"):
            for step in plan.steps:
                self._add_step(step)
        if not any(x.cure and x.reason == _BRANCHES for x in self.obstacles):
            self.obstacles += self._in_branches
        for step in updates:
            self.warn(step.node, "changes a variable that no output reads, and is left out")
        ports = signature._output_ports.items()
        for (key, (_, (tensor,))), slot in zip(ports, plan.fetches, strict=True):
            if (found := self._tensor(slot)) is not None:
                self.outputs[key] = found.value.held()
            elif not self.obstacles:
                self.obstacles.append(Obstacle(tensor.op, obstacles.refusal_of(slot.dtype)))

    def warn(self, node: Operation, predicate: str) -> None:
        self.warnings.setdefault(predicate, f"{node.type} node {node.name!r}")

    def _add_input(self, slot: Slot, given: Input) -> None:
        if not precision.is_storable(slot.dtype):
            self.warn(given.tensor.op, f"is no input of the file: nothing reads {given.key!r}")
        elif given.shape is None:
            is_setting = len(self._feeds) > 1 and given.tensor.op.type == "Placeholder"
            cure = Cure(to_set=(given,)) if is_setting else Cure(to_shape=(given,))
            reason = "it is an input of unknown rank, so it needs a shape or a value"
            self.obstacles.append(Obstacle(given.tensor.op, reason, cure))
        else:
            node = Node("Input", (), given.shape, dtype=dtypes.to_numpy(slot.dtype))
            self.inputs[given.key], self._tensors[slot] = node, Traced(Value.of(node))

    def _tensor(self, slot: Slot) -> Traced | None:
        """Return None for what follows from an obstacle."""
        if isinstance(slot.value, np.ndarray) and precision.is_storable(slot.dtype):
            return xp.asarray(slot.value)
        return self._tensors.get(slot)

    def _add_step(self, step: Step) -> None:
        for inner in all_steps([x for block in step.blocks for x in block.steps]):
            self._refuse_in_branch(inner)
        may_go = step.guards or step.type in MERGES or planning.reads_variable(step)
        if step.type in SWITCHES or isinstance(step.action, Choice):
            cure = obstacles.cure(self._feeds, self._steps, values=step.inputs[-1:])
            found = self._in_branches if step.guards else self.obstacles
            found.append(Obstacle(step.node, _BRANCHES, cure))
        elif self.obstacles and may_go:
            self._refuse_in_branch(step)
        elif results := self._attempt(step):
            for slot, result in zip(step.outputs, results, strict=False):
                self._tensors[slot] = result = result.astype(dtypes.to_numpy(slot.dtype))
                result.value.node.is_shared |= self._readers[slot] > 1

    def _refuse_in_branch(self, step: Step) -> None:
        is_work = step.op and not step.op.routes and step.type not in ("Assert", "ToBool")
        if (is_work or step.left_out) and (reason := obstacles.refusal(step)):
            self._in_branches.append(Obstacle(step.node, reason))

    def _attempt(self, step: Step) -> Sequence[Traced]:
        """Return the step's results, or none if it is an obstacle or follows from one."""
        cure = None
        try:
            if results := self._folded(step):
                return results
            if reason := obstacles.refusal(step):
                raise UnsupportedError(reason)
            inputs = [x for x in map(self._tensor, step.inputs) if x is not None]
            return self._translated(step, inputs) if len(inputs) == len(step.inputs) else ()
        except UnsupportedError as error:
            reason = str(error)
        except OpenSizeError:
            reason = "it cannot be written for sizes that are open"
            cure = obstacles.cure(
                self._feeds, self._steps, values=step.static_inputs, sizes=step.inputs
            )
        except _NotConstantError as error:
            reason = f"its input {error.name!r} is not a constant"
            cure = obstacles.cure(self._feeds, self._steps, values=[error.slot])
        self.obstacles.append(Obstacle(step.node, reason, cure))
        return ()

    def _folded(self, step: Step) -> Sequence[Traced]:
        """Run a step whose inputs are constants, as open sizes that cancel can make them."""
        tensors = [self._tensors.get(slot) for slot in step.inputs]
        values = [
            slot.value if x is None else x.value.array
            for slot, x in zip(step.inputs, tensors, strict=True)
        ]
        is_storable = all(precision.is_storable(slot.dtype) for slot in step.outputs)
        is_constant = step.is_pure and all(value is not None for value in values)
        if callable(step.action) and is_constant and is_storable and step.type not in _EXPANDERS:
            with contextlib.suppress(*KERNEL_FAILURES):
                return list(map(xp.asarray, step.action(*values)))
        return ()

    def _translated(self, step: Step, inputs: Sequence[Traced]) -> Sequence[Traced]:
        assert step.op
        expected = self._inferred_shapes(step, inputs)
        if (results := self._arithmetic.follow(step, inputs)) is not None:
            return results
        if all(shapes.count_elements(shape) == 0 for shape in expected):
            return [xp.asarray(np.zeros(shape or (), bool)) for shape in expected]

        static = kernels.static_positions(step.op, step.attrs)
        names = interface.flat_names(step.op.interface.inputs, step.attrs)
        flat = [
            self._static(name, slot, x) if at in static else self._operand(step, x)
            for at, (name, slot, x) in enumerate(zip(names, step.inputs, inputs, strict=True))
        ]
        arguments = interface.grouped(step.op.interface.inputs, step.attrs, flat)
        is_factor = self._terms.isdisjoint(step.outputs)
        found = rules.call(step.type, arguments, step.attrs, shapes=expected, is_factor=is_factor)
        results = [found] if isinstance(found, Traced) else found
        if any(self._readers[slot] for slot in step.outputs[len(results) :]):
            raise UnsupportedError("its statistics are read")
        if step.type == "RandomUniform":
            self.warn(step.node, "will draw other random numbers than TensorFlow does")
        return [
            x if own is None else xp.restated(x, own)
            for x, own in zip(results, expected, strict=False)
        ]

    def _inferred_shapes(self, step: Step, inputs: Sequence[Traced]) -> list[Shape]:
        """The op's own rule also refuses shapes that do not fit, as `--shape` may give."""
        assert step.op
        known = [
            Known(_with_gaps(x.shape))
            if x.value.node.value is None
            else inference.of(x.value.array)
            for x in inputs
        ]
        try:
            return [own.shape for own in inference.infer(step.op, step.attrs, known)]
        except ValueError as error:
            raise ValueError(f"{step.type} node {step.node.name!r}: {error}") from None

    def _static(self, name: str, slot: Slot, x: Traced) -> Any:
        if x.value.array is not None:
            return x.value.array.tolist()
        if slot.dtype.is_floating:
            return x
        sizes = self._arithmetic.sizes(slot, x)
        if name not in _SIZES and not are_known(sizes.flat):
            raise _NotConstantError(name, slot)
        return sizes.tolist()

    def _operand(self, step: Step, x: Traced) -> Traced:
        if 0 in x.shape and not step.type.startswith("Concat"):
            raise UnsupportedError("it has an empty tensor")
        dtype = precision.working_dtype(step.type, x.dtype)
        if dtype.itemsize < x.dtype.itemsize:
            self.warn(step.node, "is computed in float32, as ONNX Runtime lacks it for float64")
        return x.astype(dtype)


def _with_gaps(shape: Sizes) -> Shape:
    return tuple(None if isinstance(size, Size) else size for size in shape)
