"""Checks the arguments of an operator, and runs it eagerly or as the custom operator."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _op
from .._table import OPERATORS, Operator
from ._eager import Eager, is_eager
from ._kernels import Inputs, is_readable
from ._ops import as_outputs

_PYTHON_TYPES: dict[str, Any] = {
    "int": (int, np.integer, torch.SymInt),
    "float": (float, int, np.number, torch.SymFloat, torch.SymInt),
    "bool": (int, np.bool_),
    "str": str,
    "int[]": (list, tuple),
}
_ATTRIBUTE_TYPES = {
    name: {attribute.name: attribute.type for attribute in operator.attributes}
    for name, operator in OPERATORS.items()
}


def _attributes(operator: Operator, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, checked here because the dispatcher's messages are obscure."""
    attributes = dict(options)
    types = _ATTRIBUTE_TYPES[operator.name]
    for name, value in options.items():
        if not isinstance(value, _PYTHON_TYPES[types[name]]):
            raise TypeError(f"{name} must be {types[name]}, not {type(value).__name__}")
    if "clamp" in attributes:  # torchaudio spells "no clamp" as -1
        attributes["clamp"] = max(attributes["clamp"], 0.0)
    return attributes


def _run(
    operator: Operator, tensors: Inputs, attributes: Mapping[str, Any], inplace: bool
) -> Sequence[Tensor]:
    for_backward = torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)
    apply: Any = Eager.apply
    if inplace and for_backward:
        assert tensors[0] is not None
        if not is_readable(operator.inputs[0], tensors[0]):
            raise ValueError("inplace=True needs scores with a contiguous last axis")
        # Such hooks would keep autograd from noticing that the logits are gone.
        with torch.autograd.graph.disable_saved_tensors_hooks(
            "inplace=True cannot be used under activation checkpointing or other saved-tensor hooks"
        ):
            return as_outputs(apply(_op.create(operator.name, attributes), True, True, *tensors))
    if is_eager(tensors):
        return as_outputs(apply(_op.create(operator.name, attributes), for_backward, False, *tensors))
    for port, tensor in zip(operator.inputs, tensors, strict=True):
        if tensor is not None and tensor.is_meta and not all(x is None or x.is_meta for x in tensors):
            raise ValueError(f"{port.name} is on the meta device, which holds no data")
    values = [attributes.get(attribute.name, attribute.default) for attribute in operator.attributes]
    return as_outputs(getattr(torch.ops.librnnt, operator.name)(*tensors, *values, for_backward))


def call(
    name: str,
    inputs: Mapping[str, Tensor | None],
    options: Mapping[str, Any],
    *,
    inplace: bool = False,
    names: Mapping[str, str] | None = None,
) -> Sequence[Tensor]:
    """The operator's outputs. What is left out takes its default; `names` are the caller's for the inputs."""
    operator = OPERATORS[name]
    tensors = [inputs.get(port.name) for port in operator.inputs]
    for port, tensor in zip(operator.inputs, tensors, strict=True):
        if not (port.optional if tensor is None else isinstance(tensor, Tensor)):
            raise TypeError(f"{port.name} must be a tensor, not {type(tensor).__name__}")
    try:
        return _run(operator, tensors, _attributes(operator, options), inplace)
    except (TypeError, ValueError) as error:
        aliases = [
            f"{port} is the argument {alias}" for port, alias in (names or {}).items() if port in str(error)
        ]
        raise type(error)(f"{error} ({'; '.join(aliases)})" if aliases else str(error)) from None
