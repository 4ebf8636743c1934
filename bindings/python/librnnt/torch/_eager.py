"""An operator in eager mode, where the dispatcher would cost more than a small loss does."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from .._op import Op
from . import _kernels
from ._kernels import Inputs


def is_eager(inputs: Inputs) -> bool:
    """Whether these hold real data, and nothing is tracing the operators."""
    return (
        not torch.compiler.is_compiling()
        and not torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        and not is_in_torch_dispatch_mode()
        and all(x is None or (type(x) in (Tensor, torch.nn.Parameter) and not x.is_meta) for x in inputs)
    )


class Eager(torch.autograd.Function):
    """Unlike a custom operator it may write the gradient over its first input, and refuses forward mode."""

    @staticmethod
    def forward(ctx: Any, op: Op, for_backward: bool, inplace: bool, *inputs: Tensor | None) -> Any:
        outputs = _kernels.forward(op, inputs, for_backward)
        ctx.op, ctx.inplace, ctx.consumed = op, inplace, False
        _kernels.save(ctx, op.operator, inputs, outputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        if ctx.consumed:
            raise RuntimeError(
                "inplace=True wrote the gradient over the logits, so backward can run only once"
            )
        if upstream is None:
            return (None,) * len(ctx.needs_input_grad)
        ports = ctx.op.operator.inputs
        inputs, outputs = _kernels.saved(ctx, ctx.op.operator)
        gradients = [
            (tensor.detach() if ctx.inplace else _kernels.empty_gradient(port, tensor)) if wanted else None
            for port, tensor, wanted in zip(ports, inputs, ctx.needs_input_grad[3:], strict=True)
        ]
        _kernels.backward(ctx.op, inputs, outputs, upstream, gradients)
        if ctx.inplace:
            ctx.consumed = True
            # Any other node that saved the logits will now raise, rather than use the gradient as them.
            torch.autograd.graph.increment_version(inputs[0])
        if torch.is_grad_enabled():
            final: Any = _Final.apply
            gradients = [None if x is None else final(x, upstream, *inputs) for x in gradients]
        return None, None, None, *gradients


class _Final(torch.autograd.Function):
    """Ties a gradient to what it depends on, so that differentiating it raises rather than gives zero."""

    @staticmethod
    def forward(ctx: Any, gradient: Tensor, *sources: Tensor | None) -> Tensor:
        return gradient

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> None:
        raise RuntimeError("librnnt's operators have no second derivative")
