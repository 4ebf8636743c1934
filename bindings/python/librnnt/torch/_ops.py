"""Registers each operator of the table as torch.ops.librnnt.NAME, with autograd and fake kernels.

Its arguments are the inputs, the attributes, and whether backward will follow.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._table import OPERATORS, Operator
from . import _kernels

_PYTHON_TYPES: dict[str, Any] = {
    "int": (int, np.integer, torch.SymInt),
    "float": (float, int, np.number, torch.SymFloat, torch.SymInt),
    "bool": (int, np.bool_),
    "str": str,
    "int[]": (list, tuple),
}


def _split(
    operator: Operator, arguments: Sequence[Any]
) -> tuple[Sequence[Any], dict[str, Any], Sequence[Any]]:
    """The inputs, the attributes, and whatever follows them."""
    names = [attribute.name for attribute in operator.attributes]
    first, end = len(operator.inputs), len(operator.inputs) + len(names)
    return arguments[:first], dict(zip(names, arguments[first:end], strict=True)), arguments[end:]


def _as_result(outputs: Sequence[Tensor]) -> Any:
    """An operator with one output returns it bare."""
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _as_outputs(result: Any) -> tuple[Tensor, ...]:
    return (result,) if isinstance(result, Tensor) else tuple(result)


def _register(operator: Operator) -> None:
    parameters = ", ".join(
        [f"Tensor{'?' * port.optional} {port.name}" for port in operator.inputs]
        + [f"{attribute.type} {attribute.name}" for attribute in operator.attributes]
    )

    def forward(*arguments: Any) -> Any:
        inputs, attributes, (for_backward,) = _split(operator, arguments)
        return _as_result(_kernels.forward(operator, inputs, attributes, for_backward))

    def fake_forward(*arguments: Any) -> Any:
        inputs, attributes, (for_backward,) = _split(operator, arguments)
        given = [None if tensor is None else tensor.shape for tensor in inputs]
        shapes = operator.output_shapes(given, _kernels.dtype_name(inputs[0]), attributes, torch.sym_min)
        return _as_result(
            [
                inputs[0].new_empty(
                    (0,) if port.hidden and not for_backward else shape,
                    dtype=_kernels.output_dtype(port, inputs[0]),
                )
                for port, shape in zip(operator.outputs, shapes, strict=True)
            ]
        )

    def fake_backward(*arguments: Any) -> list[Tensor]:
        inputs, _, (_, _, wanted) = _split(operator, arguments)
        return [_kernels.empty_gradient(operator.inputs[i], inputs[i]) for i in wanted]

    def backward(*arguments: Any) -> list[Tensor]:
        inputs, attributes, (outputs, upstream, wanted) = _split(operator, arguments)
        gradients = dict(zip(wanted, fake_backward(*arguments), strict=True))
        _kernels.backward(
            operator, inputs, attributes, outputs, upstream, [gradients.get(i) for i in range(len(inputs))]
        )
        return list(gradients.values())

    name = f"librnnt::{operator.name}"
    results = ", ".join("Tensor" for _ in operator.outputs)
    forward_op = torch.library.custom_op(
        name, forward, mutates_args=(), schema=f"({parameters}, bool for_backward) -> ({results})"
    )
    backward_op = torch.library.custom_op(
        f"{name}_backward",
        backward,
        mutates_args=(),
        schema=f"({parameters}, Tensor?[] outputs, Tensor upstream, int[] wanted) -> Tensor[]",
    )
    forward_op.register_fake(fake_forward)
    backward_op.register_fake(fake_backward)

    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        _save(ctx, operator, inputs, _as_outputs(output))

    def differentiate(ctx: Any, upstream: Tensor, *_: Any) -> tuple[Tensor | None, ...]:
        inputs, outputs = _saved(ctx, operator)
        wanted = [i for i in range(len(inputs)) if ctx.needs_input_grad[i]]
        found = dict(
            zip(
                wanted, backward_op(*inputs, *ctx.attributes.values(), outputs, upstream, wanted), strict=True
            )
        )
        return tuple(found.get(i) for i in range(len(ctx.needs_input_grad)))

    forward_op.register_autograd(differentiate, setup_context=setup_context)


def _save(ctx: Any, operator: Operator, arguments: Sequence[Any], outputs: Sequence[Tensor]) -> None:
    inputs, ctx.attributes, _ = _split(operator, arguments)
    ports = list(zip(operator.outputs, outputs, strict=True))
    ctx.save_for_backward(*inputs, *(output if port.backward_reads else None for port, output in ports))
    ctx.mark_non_differentiable(*(output for port, output in ports if not port.differentiable))


def _saved(ctx: Any, operator: Operator) -> tuple[list[Any], list[Any]]:
    tensors = list(ctx.saved_tensors)
    return tensors[: len(operator.inputs)], tensors[len(operator.inputs) :]


class _Consuming(torch.autograd.Function):
    """Writes the gradient of the first input over it, which a custom operator may not do."""

    @staticmethod
    def forward(ctx: Any, operator: Operator, *arguments: Any) -> tuple[Tensor, ...]:
        outputs: tuple[Tensor, ...] = getattr(torch.ops.librnnt, operator.name)(*arguments)
        ctx.operator, ctx.consumed = operator, False
        _save(ctx, operator, arguments, outputs)
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: Tensor, *_: Any) -> tuple[Tensor | None, ...]:
        if ctx.consumed:
            raise RuntimeError(
                "inplace=True wrote the gradient over the logits, so backward can run only once"
            )
        inputs, outputs = _saved(ctx, ctx.operator)
        gradients = [inputs[0], *(None for _ in inputs[1:])]
        _kernels.backward(ctx.operator, inputs, ctx.attributes, outputs, upstream, gradients)
        ctx.consumed = True
        # Any other node that saved the logits will now raise, rather than use the gradient as them.
        torch.autograd.graph.increment_version(inputs[0])
        return None, inputs[0].detach(), *(None for _ in ctx.needs_input_grad[2:])


def call(
    name: str,
    inputs: Mapping[str, Tensor | None],
    attributes: Mapping[str, Any],
    *,
    inplace: bool = False,
    names: Mapping[str, str] | None = None,
) -> tuple[Tensor, ...]:
    """The operator's outputs. What is left out takes its default; `names` are the caller's for the inputs."""
    operator = OPERATORS[name]
    known = [attribute.name for attribute in operator.attributes]
    for key in attributes:
        if key not in known:
            raise TypeError(f"{name} has no option {key!r}; it has {', '.join(known)}")
    tensors = [inputs.get(port.name) for port in operator.inputs]
    for port, tensor in zip(operator.inputs, tensors, strict=True):
        if not isinstance(tensor, Tensor) and not (tensor is None and port.optional):
            raise TypeError(f"{port.name} must be a tensor, not {type(tensor).__name__}")
        if tensor is not None and tensor.is_meta and not all(t is None or t.is_meta for t in tensors):
            raise ValueError(f"{port.name} is on the meta device, which holds no data")
    values = [attributes.get(attribute.name, attribute.default) for attribute in operator.attributes]
    for attribute, value in zip(operator.attributes, values, strict=True):
        if not isinstance(value, _PYTHON_TYPES[attribute.type]):
            raise TypeError(f"{attribute.name} must be {attribute.type}, not {type(value).__name__}")
    for_backward = torch.is_grad_enabled() and any(
        tensor is not None and tensor.requires_grad for tensor in tensors
    )
    run = getattr(torch.ops.librnnt, name)
    if inplace and for_backward:
        assert tensors[0] is not None
        if not _kernels.is_readable(operator.inputs[0], tensors[0]):
            raise ValueError("inplace=True needs scores with a contiguous last axis")
        run = functools.partial(_Consuming.apply, operator)
    try:
        outputs = _as_outputs(run(*tensors, *values, for_backward))
    except (TypeError, ValueError) as error:
        aliases = [
            f"{port} is the argument {alias}" for port, alias in (names or {}).items() if port in str(error)
        ]
        raise type(error)(f"{error} ({'; '.join(aliases)})" if aliases else str(error)) from None
    return outputs


for _operator in OPERATORS.values():
    _register(_operator)
