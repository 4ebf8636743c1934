"""An operator in eager mode, where the dispatcher would cost more than a small loss does."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch._C import _are_functorch_transforms_active, _has_storage, _is_tracing
from torch.compiler import is_compiling
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from ..._native.op import Op
from . import buffers, register
from .buffers import Inputs
from .dispatcher import refuse_forward_mode

PLAIN_TYPES = Tensor, torch.nn.Parameter


def is_unobserved() -> bool:
    """Whether no compiler, tracer or transform needs to see the operators."""
    return not (
        is_compiling() or is_in_torch_dispatch_mode() or _is_tracing() or _are_functorch_transforms_active()
    )


def _holds_its_values(tensor: Tensor) -> bool:
    """Not so for a wrapper, a meta tensor, or a view whose negation is yet to be done."""
    return type(tensor) in PLAIN_TYPES and not tensor.is_meta and _has_storage(tensor) and not tensor.is_neg()


def is_eager(inputs: Inputs) -> bool:
    """Whether these hold real data, and nothing is tracing the operators."""
    return is_unobserved() and all(x is None or _holds_its_values(x) for x in inputs)


def is_plain_backward(upstream: Tensor) -> bool:
    """Whether backward may skip the dispatcher: it is neither batched, compiled nor itself differentiated."""
    is_observed = is_compiling() or is_in_torch_dispatch_mode() or is_grad_enabled()
    return not is_observed and type(upstream) is Tensor and _has_storage(upstream)


class Eager(torch.autograd.Function):
    """Unlike a custom operator it may write the gradient over its first input."""

    jvp = staticmethod(refuse_forward_mode)

    @staticmethod
    def forward(
        ctx: Any,
        op: Op,
        attributes: Mapping[str, Any],
        for_backward: bool,
        inplace: bool,
        *inputs: Tensor | None,
    ) -> Any:
        outputs = buffers.forward(op, inputs, for_backward)
        ctx.op, ctx.attributes, ctx.inplace, ctx.consumed = op, attributes, inplace, False
        if for_backward:
            buffers.save(ctx, op.operator, inputs, outputs, outputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        if ctx.consumed:
            raise RuntimeError(
                "inplace=True wrote the gradient over the logits, so backward can run only once"
            )
        if upstream is None:
            return (None,) * len(ctx.needs_input_grad)
        operator, wanted = ctx.op.operator, ctx.needs_input_grad[4:]
        inputs, outputs = buffers.saved(ctx, operator)
        if not is_plain_backward(upstream):
            gradients = register.gradients(operator, inputs, ctx.attributes, outputs, upstream, wanted)
            return None, None, None, None, *gradients
        gradients = [
            (tensor.detach() if ctx.inplace else buffers.empty_gradient(port, tensor)) if is_wanted else None
            for port, tensor, is_wanted in zip(operator.inputs, inputs, wanted, strict=True)
        ]
        buffers.backward(ctx.op, inputs, outputs, upstream, gradients)
        if ctx.inplace:
            ctx.consumed = True
            # Any other node that saved the logits will now raise, rather than use the gradient as them.
            torch.autograd.graph.increment_version(inputs[0])
        return None, None, None, None, *gradients
