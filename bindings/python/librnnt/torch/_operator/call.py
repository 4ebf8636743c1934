"""Checks the arguments of an operator, and runs it eagerly or as the custom operator."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.compiler import is_compiling

from ..._native import op as _op
from ..._native.table import OPERATORS, Operator
from .._errors import InputError, InputTypeError, in_callers_terms
from .._internals import (
    follows_half_log_softmax,
    has_storage,
    is_dispatch_observed,
    is_traced,
    is_transformed,
    plain_apply,
)
from . import buffers, register
from .attributes import checked_attributes
from .buffers import Inputs
from .dispatcher import as_outputs, refuse_forward_mode

_PLAIN_TYPES = Tensor, torch.nn.Parameter


def is_eager(inputs: Inputs) -> bool:
    """Whether these hold real data, and no compiler, tracer or transform needs to see the operators."""
    if is_compiling() or is_dispatch_observed() or is_traced() or is_transformed():
        return False
    # A wrapper, a meta tensor and a view whose negation is pending do not hold their values.
    for x in inputs:
        if x is not None and (type(x) not in _PLAIN_TYPES or x.is_meta or not has_storage(x) or x.is_neg()):
            return False
    return True


def _is_plain_backward(upstream: Tensor) -> bool:
    """Whether backward may skip the dispatcher: it is neither batched, compiled nor itself differentiated."""
    is_observed = is_compiling() or is_dispatch_observed() or is_grad_enabled()
    return not is_observed and type(upstream) is Tensor and has_storage(upstream)


class _Eager(torch.autograd.Function):
    """Skips the dispatcher, which costs more than a small loss. It may write the gradient over its input."""

    jvp = staticmethod(refuse_forward_mode)

    @staticmethod
    def forward(ctx: Any, job: tuple[_op.Op, Mapping[str, Any], bool, bool], *inputs: Tensor | None) -> Any:
        op, _, for_backward, _ = ctx.job = job
        ctx.consumed = False
        outputs = buffers.forward(op, inputs, for_backward)
        results = tuple(outputs[: op.operator.visible])
        if for_backward:
            buffers.save(ctx, op.operator, inputs, outputs, results)
        return results

    @staticmethod
    def backward(ctx: Any, upstream: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        if ctx.consumed:
            raise RuntimeError(
                "inplace=True wrote the gradient over the logits, so backward can run only once"
            )
        if upstream is None:
            return (None,) * len(ctx.needs_input_grad)
        op, attributes, _, inplace = ctx.job
        operator, wanted = op.operator, ctx.needs_input_grad[1:]
        saved = buffers.saved(ctx, operator)
        if not _is_plain_backward(upstream):
            return None, *register.gradients(operator, saved, attributes, upstream, wanted)
        gradients = [
            (tensor.detach() if inplace and port.in_place else buffers.empty_gradient(port, tensor))
            if is_wanted
            else None
            for port, tensor, is_wanted in zip(operator.inputs, saved.inputs, wanted, strict=True)
        ]
        buffers.backward(op, saved, upstream, gradients)
        if inplace and wanted[0]:
            ctx.consumed = True
            # Any other node that saved the logits will now raise, rather than use the gradient as them.
            torch.autograd.graph.increment_version(saved.inputs[0])
        return None, *gradients


_apply_eager: Callable[..., Sequence[Tensor]] = plain_apply(_Eager)


def refuse_stray_meta(first: Tensor, others: Mapping[str, Tensor | None]) -> None:
    """One such tensor would make the dispatcher skip the computation."""
    for name, tensor in others.items():
        if tensor is not None and tensor.is_meta and not first.is_meta:
            raise InputError(f"{name} is on the meta device, which holds no data")


def _run_eagerly(
    operator: Operator, tensors: Inputs, attributes: Mapping[str, Any], inplace: bool
) -> Sequence[Tensor]:
    for_backward = is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)
    if for_backward and attributes.get("log_probs") and attributes.get("clamp") == 0:
        assert tensors[0] is not None
        # That log_softmax's backward would subtract two numbers near 1. The logits' gradient passes through
        # it unchanged, and normalising the rows again changes nothing else.
        durations = () if attributes.get("lattice") == "multiblank" else attributes.get("durations", ())
        if follows_half_log_softmax(tensors[0], len(durations)):
            attributes = {**attributes, "log_probs": False}
    op = _op.create(operator.name, attributes)
    if not (inplace and for_backward):
        return _apply_eager((op, attributes, for_backward, False), *tensors)
    assert tensors[0] is not None
    if not buffers.is_readable(operator.inputs[0], tensors[0]):
        raise InputError("inplace=True needs scores with a contiguous last axis")
    # Such hooks would keep autograd from noticing that the logits are gone.
    with torch.autograd.graph.disable_saved_tensors_hooks(
        "inplace=True cannot be used under activation checkpointing or other saved-tensor hooks"
    ):
        return _apply_eager((op, attributes, True, True), *tensors)


def call(
    name: str,
    inputs: Mapping[str, Tensor | None],
    options: Mapping[str, Any],
    *,
    inplace: bool = False,
    names: Mapping[str, str] | None = None,
) -> Sequence[Tensor]:
    """The visible outputs. What is left out takes its default; `names` are the caller's for the inputs.

    Compilers and transforms own their memory, so `inplace` does nothing under them.
    """
    operator = OPERATORS[name]
    tensors = [inputs.get(port.name) for port in operator.inputs]
    for port, tensor in zip(operator.inputs, tensors, strict=True):
        if not (port.optional if tensor is None else isinstance(tensor, Tensor)):
            raise InputTypeError(f"{port.name} must be a tensor, not {type(tensor).__name__}")
    first, offsets = tensors[0], inputs.get("arc_offsets")
    if first is not None and offsets is not None and offsets.is_floating_point():
        tensors[-1] = offsets.to(buffers.output_dtype(operator.inputs[-1], first))
    try:
        attributes = checked_attributes(name, options)
        if is_eager(tensors):
            return _run_eagerly(operator, tensors, attributes, inplace)
        assert tensors[0] is not None
        refuse_stray_meta(tensors[0], inputs)
        values = register.attribute_values(operator, attributes)
        return as_outputs(getattr(torch.ops.librnnt, name)(*tensors, *values, False))[: operator.visible]
    except (TypeError, ValueError) as error:
        raise in_callers_terms(error, names) from None
