"""Registers each operator of the table as torch.ops.librnnt.NAME, with autograd and fake kernels.

That is what compilers and tracers see. Its arguments are the inputs, the attributes, and whether backward
will follow.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _op
from .._table import OPERATORS, Operator
from . import _kernels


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


def as_outputs(result: Any) -> tuple[Tensor, ...]:
    return (result,) if isinstance(result, Tensor) else tuple(result)


def _register(operator: Operator) -> None:
    parameters = ", ".join(
        [f"Tensor{'?' * port.optional} {port.name}" for port in operator.inputs]
        + [f"{'SymInt' if a.type == 'int' else a.type} {a.name}" for a in operator.attributes]
    )

    def forward(*arguments: Any) -> Any:
        inputs, attributes, (for_backward,) = _split(operator, arguments)
        op = _op.create(operator.name, attributes)
        return _as_result(_kernels.forward(op, inputs, for_backward, repeatable=True))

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
        op = _op.create(operator.name, attributes)
        _kernels.backward(op, inputs, outputs, upstream, [gradients.get(i) for i in range(len(inputs))])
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
        tensors, ctx.attributes, _ = _split(operator, inputs)
        _kernels.save(ctx, operator, tensors, as_outputs(output))

    def differentiate(ctx: Any, upstream: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        if upstream is None:
            return (None,) * len(ctx.needs_input_grad)
        inputs, outputs = _kernels.saved(ctx, operator)
        wanted = [i for i in range(len(inputs)) if ctx.needs_input_grad[i]]
        found = dict(
            zip(
                wanted, backward_op(*inputs, *ctx.attributes.values(), outputs, upstream, wanted), strict=True
            )
        )
        return tuple(found.get(i) for i in range(len(ctx.needs_input_grad)))

    forward_op.register_autograd(differentiate, setup_context=setup_context)


for _operator in OPERATORS.values():
    _register(_operator)
