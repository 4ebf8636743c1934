"""Teaches PyTorch's dispatcher an operator, so that every transform and compiler treats it as its own.

torch.library.custom_op is not enough: torch.func refuses its derivatives.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _internals

Kernel = Callable[..., Any]

_LIBRARY = torch.library.Library("librnnt", "FRAGMENT")
_TAGS = torch.Tag.pt2_compliant_tag, torch.Tag.needs_fixed_stride_order
# PyTorch 2.6 has no such tag.
_NOT_CAPTURED = (torch.Tag.cudagraph_unsafe,) if hasattr(torch.Tag, "cudagraph_unsafe") else ()


def as_result(outputs: Sequence[Tensor]) -> Any:
    """An operator with one output returns it bare."""
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def as_outputs(result: Any) -> tuple[Tensor, ...]:
    return (result,) if isinstance(result, Tensor) else tuple(result)


def refuse_forward_mode(ctx: Any, *tangents: Tensor | None) -> None:
    raise NotImplementedError(
        "librnnt's operators have no forward mode: no jvp, whether autograd's or functorch's"
    )


class Derivative(_internals.SingleLevelFunction):
    """The node of one operator at one level of torch.func. Its first argument runs the operator below it."""

    jvp = staticmethod(refuse_forward_mode)


class Final(Derivative):
    """Ties gradients to what they depend on, so that differentiating them raises rather than gives zero."""

    @staticmethod
    def forward(ctx: Any, below: Any, *arguments: Any) -> Any:
        return below(*arguments)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> None:
        raise RuntimeError("librnnt's operators have no second derivative")


def _slice_by_slice(operator: Kernel) -> Kernel:
    """A rule for vmap. Slices cannot join one batch, since each may have its own weights or saved state."""

    def rule(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Any, Any]:
        def slice_at(i: int) -> list[Any]:
            pairs = zip(arguments, axes, strict=True)
            return [x.select(axis, i) if isinstance(axis, int) else x for x, axis in pairs]

        results = [as_outputs(operator(*slice_at(i))) for i in range(info.batch_size)]
        stacked = [torch.stack(slices) for slices in zip(*results, strict=True)]
        return as_result(stacked), 0 if len(stacked) == 1 else (0,) * len(stacked)

    return rule


def _autograd_kernel(operator: Any, derivative: type[Derivative] | None) -> Kernel:
    def kernel(keys: Any, *arguments: Any) -> Any:
        below = functools.partial(_internals.redispatch_below_autograd, operator, keys)

        def below_with_gradients(*arguments: Any) -> Any:
            # A node's forward turns differentiation off, but outer transforms must still see the operator.
            with _internals.differentiating():
                return below(*arguments)

        needs_node = _internals.is_in_forward_mode() or (
            torch.is_grad_enabled() and any(isinstance(x, Tensor) and x.requires_grad for x in arguments)
        )
        if derivative is None or not needs_node:
            return below(*arguments)
        node: Any = derivative
        if not _internals.is_transformed():
            return node.apply(below, *arguments)
        with _internals.allowing_single_level_functions():
            return node.apply(below_with_gradients, *arguments)

    return kernel


def define(
    name: str,
    schema: str,
    real: Kernel,
    fake: Kernel,
    derivative: type[Derivative] | None = None,
    vmap_rule: Kernel | None = None,
    *,
    waits: bool = False,
) -> Any:
    """torch.ops.librnnt.NAME. Without a derivative, its results are constants to autograd.

    One that `waits` for a GPU, to learn what work it can skip, is kept out of torch.compile's CUDA graphs.
    """
    _LIBRARY.define(name + schema, tags=(*_TAGS, *_NOT_CAPTURED) if waits else _TAGS)
    operator = getattr(torch.ops.librnnt, name).default
    _LIBRARY.impl(name, _internals.not_compiled(real), "CompositeExplicitAutograd")
    autograd = _internals.not_compiled(_autograd_kernel(operator, derivative))
    _LIBRARY.impl(name, autograd, "Autograd", with_keyset=True)
    torch.library.register_fake(operator, fake, lib=_LIBRARY)
    torch.library.register_vmap(operator, vmap_rule or _slice_by_slice(operator), lib=_LIBRARY)
    return operator


def define_composite(name: str, schema: str, body: Kernel) -> None:
    """An operator that only calls others."""
    _LIBRARY.define(name + schema, tags=torch.Tag.pt2_compliant_tag)
    _LIBRARY.impl(name, body, "CompositeImplicitAutograd")
