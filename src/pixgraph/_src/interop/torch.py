"""PyTorch's tensors, which share memory with our arrays. A call is one node of autograd."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from pixgraph._src.core import context, dtypes, nest, user_ops
from pixgraph._src.core.graph import get_default_graph
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import names_keyword
from pixgraph._src.core.tensor import EagerTensor, LentTensor
from pixgraph._src.interop.recording import Recording

_CANNOT_TRACE = "torch's tracers and exporters cannot follow pixgraph, and would keep one result."


def as_array(tensor: torch.Tensor) -> Array:
    if _needs_gradient(tensor):
        raise TypeError(
            "a torch tensor that requires a gradient would become a constant here. Pass it as an "
            "argument of the call, outside any pg.GradientTape, or else detach() it."
        )
    if tensor.requires_grad and get_default_graph().building_function:
        warnings.warn(
            "A torch tensor that requires a gradient is traced as a constant, for later calls too. "
            "Pass it as an argument of the pg.function, or else detach() it.",
            stacklevel=1,
        )
    return _shared(tensor)


def call(
    function: Callable[[Sequence[Any]], Any],
    tensors: Sequence[torch.Tensor],
    others: Sequence[Array],
) -> Any:
    if torch.jit.is_tracing() or torch.compiler.is_exporting():  # type: ignore[attr-defined,no-untyped-call]
        raise TypeError(_CANNOT_TRACE)
    if torch.compiler.is_compiling():  # It would rewrite our NumPy calls as its own ops.
        return torch.compiler.disable(_call_now)(function, tensors, others)  # type: ignore[no-untyped-call]
    return _call_now(function, tensors, others)


def _call_now(
    function: Callable[[Sequence[Any]], Any],
    tensors: Sequence[torch.Tensor],
    others: Sequence[Array],
) -> Any:
    fx = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if fx and fx.get_proxy_mode():
        raise TypeError(_CANNOT_TRACE)
    arrays = list(map(_shared, tensors))
    if not any(map(_needs_gradient, tensors)):
        result = function(arrays)
        lenders = list(zip(arrays, tensors, strict=True))
        return _replaced(result, _handed_over(_numeric(result), others, lenders))
    lent = [LentTensor(EagerTensor(array)) for array in arrays]
    recording = Recording([x.tensor for x, t in zip(lent, tensors, strict=True) if t.requires_grad])
    with recording.on():
        result = function(lent)
    inputs = sorted(tensors, key=lambda tensor: not tensor.requires_grad)  # The sources first.
    return _replaced(result, _Node.attach(recording, _numeric(result), inputs, [*others, *arrays]))


class _Node(torch.autograd.Function):
    """A call that has been made and recorded already. Its gradient is such a call too."""

    @classmethod
    def attach(
        cls,
        recording: Recording,
        outputs: Sequence[EagerTensor],
        inputs: Sequence[torch.Tensor],
        given: Sequence[Array],
    ) -> Sequence[torch.Tensor]:
        # A caller may well change a result in place, as ReLU(inplace=True) does.
        needed = [*given, *_read_later(recording)]
        needed += [x._array for x in outputs if not recording.varies(x)]
        apply: Any = cls.apply
        return list(apply(recording, outputs, needed, *inputs)) if outputs else []

    @staticmethod
    def forward(
        ctx: Any,
        recording: Recording,
        outputs: Sequence[EagerTensor],
        needed: Sequence[Array],
        *inputs: torch.Tensor,
    ) -> tuple[torch.Tensor, ...]:
        ctx.recording, ctx.outputs = recording, outputs
        ctx.save_for_backward(*inputs)  # For torch's check that none was changed in place.
        ctx.set_materialize_grads(False)
        results = _handed_over(outputs, needed)
        pairs = zip(outputs, results, strict=True)
        ctx.mark_non_differentiable(*(y for x, y in pairs if not recording.varies(x)))
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        inputs = ctx.saved_tensors  # Which raises if the graph has been freed.
        first, count = ctx.recording, len(ctx.recording.sources)
        targets = [x for x, g in zip(ctx.outputs, gradients, strict=True) if g is not None]
        weights = [g for g in gradients if g is not None]
        upstream = [EagerTensor(_shared(g)) for g in weights]
        given = [x._array for x in (*upstream, *first.sources)]
        with context.in_kernel():
            if torch.is_grad_enabled():  # As with create_graph=True.
                second = Recording([*first.sources, *upstream], first.steps)
                with second.on():
                    found = first.pull_back(targets, upstream)
                again = [*inputs[:count], *weights, *inputs[count:]]
                results = _Node.attach(second, _numeric(found), again, given)
            else:
                found = first.pull_back(targets, upstream)
                results = _handed_over(_numeric(found), given)
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            del ctx.recording, ctx.outputs  # Torch frees only tensors, and users keep their losses.
        return None, None, None, *_replaced(found, results), *[None] * (len(inputs) - count)


def _needs_gradient(tensor: torch.Tensor) -> bool:
    return tensor.requires_grad and torch.is_grad_enabled()


def _shared(tensor: torch.Tensor) -> Array:
    if tensor.device.type != "cpu":
        raise TypeError(
            f"a torch tensor is on {tensor.device}, and pixgraph computes on the CPU. Move it with "
            ".cpu(), and the result back with .to(device)."
        )
    if forward_ad.unpack_dual(tensor).tangent is not None:  # type: ignore[no-untyped-call]
        raise TypeError("pixgraph has backward(), and no forward-mode derivatives.")
    plain = tensor.detach().resolve_conj().resolve_neg()
    try:
        if plain.dtype is torch.bfloat16:
            return plain.view(torch.int16).numpy().view(dtypes.to_numpy(dtypes.bfloat16))
        return plain.numpy()
    except RuntimeError as error:
        raise TypeError(
            f"a torch tensor has no memory to read, as inside torch.func or torch.export: {error}"
        ) from None


def _has_torch_dtype(leaf: object) -> bool:
    return (
        isinstance(leaf, EagerTensor)
        and not leaf._array.dtype.hasobject
        and not leaf._array.dtype.names
    )


def _numeric(result: Any) -> list[EagerTensor]:
    tensors = filter(_has_torch_dtype, nest.leaves(result))
    return [x.tensor if isinstance(x, LentTensor) else x for x in tensors]


def _replaced(result: Any, tensors: Sequence[torch.Tensor]) -> Any:
    remaining = iter(tensors)
    return nest.map_leaves(lambda x: next(remaining) if _has_torch_dtype(x) else x, result)


def _handed_over(
    outputs: Sequence[EagerTensor],
    untouchable: Sequence[Array],
    lenders: Sequence[tuple[Array, torch.Tensor]] = (),
) -> list[torch.Tensor]:
    """Return tensors that the caller may write to, since torch has no read-only ones.

    An output is copied if it is read-only, or overlaps what is `untouchable` or an earlier output.
    One in the memory of a lender, which is an input as an array and a tensor, is a view of that.
    """
    taken, results = list(untouchable), []
    for array in (x._array for x in outputs):
        is_free = array.flags.writeable and not any(np.may_share_memory(array, x) for x in taken)
        lender = next((pair for pair in lenders if np.may_share_memory(array, pair[0])), None)
        if not is_free or min(array.strides, default=0) < 0:
            results.append(_wrapped(array.copy()))
        elif lender:
            results.append(_view(array, *lender))
        else:
            results.append(_wrapped(array))
        taken.append(array)
    return results


def _wrapped(array: Array) -> torch.Tensor:
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _view(array: Array, whole: Array, lender: torch.Tensor) -> torch.Tensor:
    """Return part of an input as a view that torch knows of, as it does of its own slices."""
    if array.dtype != whole.dtype or whole.ctypes.data != lender.data_ptr() or lender.requires_grad:
        return _wrapped(array.copy())
    start = lender.storage_offset() + (array.ctypes.data - whole.ctypes.data) // array.itemsize
    return lender.as_strided(array.shape, [x // array.itemsize for x in array.strides], start)


def _read_later(recording: Recording) -> Iterator[Array]:
    """Yield the arrays whose values the gradient may need."""
    for step in recording.steps:
        inputs: list[Any] = list(step.inputs)
        outputs: list[Any] = list(step.outputs)
        rules = user_ops.gradient_rules(step._op).values() if step._op else ()
        if any(names_keyword(rule, "result") for rule in rules):
            yield from (y._array for y in outputs)
        # Of what it only gives another view of, as a reshape does, a step needs just the shape.
        yield from (
            x._array
            for x in inputs
            if not any(np.may_share_memory(x._array, y._array) for y in outputs)
        )
