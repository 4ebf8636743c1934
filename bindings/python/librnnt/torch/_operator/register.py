"""Registers each operator of the table as torch.ops.librnnt.NAME, which compilers and transforms see.

Its arguments are the inputs, the attributes, and whether to return the state that backward needs. Autograd
keeps that state regardless, so a graph that was captured without gradients can still be differentiated.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._native import op as _op
from ..._native.table import OPERATORS, Operator
from .._errors import in_callers_terms
from . import buffers
from .buffers import Saved
from .dispatcher import Derivative, Final, as_outputs, as_result, define, define_composite


def _split(
    operator: Operator, arguments: Sequence[Any]
) -> tuple[Sequence[Any], dict[str, Any], Sequence[Any]]:
    """The inputs, the attributes, and whatever follows them."""
    names = [attribute.name for attribute in operator.attributes]
    first, end = len(operator.inputs), len(operator.inputs) + len(names)
    return arguments[:first], dict(zip(names, arguments[first:end], strict=True)), arguments[end:]


def attribute_values(operator: Operator, attributes: Mapping[str, Any]) -> list[Any]:
    return [attributes.get(attribute.name, attribute.default) for attribute in operator.attributes]


def _differentiable(operator: Operator) -> list[int]:
    return [i for i, port in enumerate(operator.inputs) if port.differentiable]


def _waits(operator: Operator) -> bool:
    """In a CUDA graph the fused joiner would lose its bound and its floor, and multiply every row."""
    return "encoder" in operator.places


def gradients(
    operator: Operator, saved: Saved, attributes: Mapping[str, Any], upstream: Tensor, wanted: Sequence[bool]
) -> list[Tensor | None]:
    """Of each input that is wanted, through the dispatcher."""
    inputs = list(saved.inputs)
    for i, shape in saved.unread.items():
        inputs[i] = torch.empty(shape, dtype=getattr(torch, operator.inputs[i].type), device=inputs[0].device)
    indices = [i for i in _differentiable(operator) if wanted[i]]
    backward = getattr(torch.ops.librnnt, f"{operator.name}_gradients").default
    result = backward(*inputs, *attribute_values(operator, attributes), *saved.outputs, upstream, indices)
    found = dict(zip(_differentiable(operator), as_outputs(result), strict=True))
    return [found[i] if i in indices else None for i in range(len(inputs))]


def _parameters(operator: Operator) -> str:
    return ", ".join(
        [f"Tensor{'?' * port.optional} {port.name}" for port in operator.inputs]
        + [f"{'SymInt' if a.type == 'int' else a.type} {a.name}" for a in operator.attributes]
    )


def _register_forward(operator: Operator) -> None:
    def real(*arguments: Any) -> Any:
        inputs, attributes, (for_backward,) = _split(operator, arguments)
        try:
            op = _op.create(operator.name, attributes)
            return as_result(buffers.forward(op, inputs, for_backward, repeatable=True))
        except (TypeError, ValueError) as error:
            raise in_callers_terms(error) from None

    def fake(*arguments: Any) -> Any:
        inputs, attributes, (for_backward,) = _split(operator, arguments)
        given = [None if tensor is None else tensor.shape for tensor in inputs]
        shapes = operator.output_shapes(given, buffers.dtype_name(inputs[0]), attributes, torch.sym_min)
        return as_result(
            [
                inputs[0].new_empty(
                    (0,) if port.hidden and not for_backward else shape,
                    dtype=buffers.output_dtype(port, inputs[0]),
                )
                for port, shape in zip(operator.outputs, shapes, strict=True)
            ]
        )

    class Loss(Derivative):
        @staticmethod
        def forward(ctx: Any, below: Any, *arguments: Any) -> Any:
            inputs, ctx.attributes, (for_backward,) = _split(operator, arguments)
            outputs = as_outputs(below(*arguments[:-1], True))
            results = [
                output.new_empty(0) if port.hidden and not for_backward else output
                for port, output in zip(operator.outputs, outputs, strict=True)
            ]
            buffers.save(ctx, operator, inputs, outputs, results)
            return as_result(results)

        @staticmethod
        def backward(ctx: Any, upstream: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
            wanted = ctx.needs_input_grad[1:]
            found: list[Tensor | None] = []
            if upstream is not None:
                found = gradients(operator, buffers.saved(ctx, operator), ctx.attributes, upstream, wanted)
            return None, *found, *[None] * (len(wanted) - len(found))

    results = ", ".join("Tensor" for _ in operator.outputs)
    schema = f"({_parameters(operator)}, bool for_backward) -> ({results})"
    define(
        operator.name, schema, real, fake, Loss if _differentiable(operator) else None, waits=_waits(operator)
    )


def _register_gradients(operator: Operator) -> None:
    """NAME_gradients gives a tensor for each differentiable input, empty if its index is not in `wanted`.

    It has no lists of tensors, because is_grads_batched cannot batch an operator that has.
    """
    differentiable = _differentiable(operator)

    def fake(*arguments: Any) -> Any:
        inputs, wanted = arguments[: len(operator.inputs)], arguments[-1]
        return as_result(
            [
                buffers.empty_gradient(operator.inputs[i], inputs[i])
                if i in wanted
                else inputs[0].new_empty(0)
                for i in differentiable
            ]
        )

    def real(*arguments: Any) -> Any:
        inputs, attributes, (*outputs, upstream, wanted) = _split(operator, arguments)
        result = fake(*arguments)
        found = dict(zip(differentiable, as_outputs(result), strict=True))
        targets = [found[i] if i in wanted else None for i in range(len(inputs))]
        buffers.backward(_op.create(operator.name, attributes), Saved(inputs, outputs, {}), upstream, targets)
        return result

    outputs = ", ".join(f"Tensor? output_{port.name}" for port in operator.outputs)
    results = ", ".join("Tensor" for _ in differentiable)
    schema = f"({_parameters(operator)}, {outputs}, Tensor upstream, int[] wanted) -> ({results})"
    define(f"{operator.name}_gradients", schema, real, fake, Final, waits=_waits(operator))


def _register_backward(operator: Operator) -> None:
    """NAME_backward gives the same gradients as a list."""

    def body(*arguments: Any) -> list[Tensor | None]:
        inputs, attributes, (outputs, upstream, wanted) = _split(operator, arguments)
        if not set(wanted) <= set(_differentiable(operator)):
            raise ValueError(f"wanted is {wanted}, but only {_differentiable(operator)} have gradients")
        is_wanted = [i in wanted for i in range(len(inputs))]
        found = (
            gradients(operator, Saved(inputs, outputs, {}), attributes, upstream, is_wanted) if wanted else []
        )
        return [found[i] for i in wanted]

    schema = f"({_parameters(operator)}, Tensor?[] outputs, Tensor upstream, int[] wanted) -> Tensor[]"
    define_composite(f"{operator.name}_backward", schema, body)


for _operator in OPERATORS.values():
    _register_forward(_operator)
    _register_backward(_operator)
    if _differentiable(_operator):
        _register_gradients(_operator)
