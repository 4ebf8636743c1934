"""Checks the arguments of an operator, and runs it eagerly or as the custom operator."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._native import op as _op
from ..._native.table import OPERATORS, Operator
from .._errors import InputError, InputTypeError, in_callers_terms
from .attributes import checked_attributes
from .buffers import Inputs, is_readable
from .dispatcher import as_outputs
from .eager import Eager, is_eager
from .register import attribute_values


def refuse_stray_meta(first: Tensor, others: Mapping[str, Tensor | None]) -> None:
    """One such tensor would make the dispatcher skip the computation."""
    for name, tensor in others.items():
        if tensor is not None and tensor.is_meta and not first.is_meta:
            raise InputError(f"{name} is on the meta device, which holds no data")


def _run_eagerly(
    operator: Operator, tensors: Inputs, attributes: Mapping[str, Any], inplace: bool
) -> Sequence[Tensor]:
    for_backward = torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)
    apply: Any = Eager.apply
    op = _op.create(operator.name, attributes)
    if not (inplace and for_backward):
        return as_outputs(apply(op, attributes, for_backward, False, *tensors))
    assert tensors[0] is not None
    if not is_readable(operator.inputs[0], tensors[0]):
        raise InputError("inplace=True needs scores with a contiguous last axis")
    # Such hooks would keep autograd from noticing that the logits are gone.
    with torch.autograd.graph.disable_saved_tensors_hooks(
        "inplace=True cannot be used under activation checkpointing or other saved-tensor hooks"
    ):
        return as_outputs(apply(op, attributes, True, True, *tensors))


def call(
    name: str,
    inputs: Mapping[str, Tensor | None],
    options: Mapping[str, Any],
    *,
    inplace: bool = False,
    names: Mapping[str, str] | None = None,
) -> Sequence[Tensor]:
    """The operator's outputs. What is left out takes its default; `names` are the caller's for the inputs.

    Compilers and transforms own their memory, so `inplace` does nothing under them.
    """
    operator = OPERATORS[name]
    tensors = [inputs.get(port.name) for port in operator.inputs]
    for port, tensor in zip(operator.inputs, tensors, strict=True):
        if not (port.optional if tensor is None else isinstance(tensor, Tensor)):
            raise InputTypeError(f"{port.name} must be a tensor, not {type(tensor).__name__}")
    try:
        attributes = checked_attributes(name, options)
        if is_eager(tensors):
            return _run_eagerly(operator, tensors, attributes, inplace)
        assert tensors[0] is not None
        refuse_stray_meta(tensors[0], inputs)
        values = attribute_values(operator, attributes)
        return as_outputs(getattr(torch.ops.librnnt, name)(*tensors, *values, False))
    except (TypeError, ValueError) as error:
        raise in_callers_terms(error, names) from None
