"""The arcs' log-probabilities for the joiner frames[t] + states[u], however far apart the rows peak.

Which of the three ways in _smoothed.py will do depends on the values. So both passes are custom operators,
inside which the values are real, whatever compiles or transforms the call.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from .._smoothed import LEAST_FLOAT32_PRODUCT, LEAST_FLOAT64_PRODUCT


def _can_choose(rows: Tensor) -> bool:
    """A CUDA graph cannot branch, so it gets the way that is always right. Elsewhere a GPU waits."""
    return not (rows.is_cuda and torch.cuda.is_current_stream_capturing())


def _may_use_float32(rows: Tensor) -> bool:
    """A GPU might round the factors to TF32."""
    return rows.is_cpu and rows.dtype == torch.float32


def _peaks(rows: Tensor) -> Tensor:
    """Finite for a row of -inf, so that its arcs are -inf and not NaN."""
    return rows.amax(-1, keepdim=True).clamp_(min=torch.finfo(rows.dtype).min)


def _below_peak(rows: Tensor, dtype: torch.dtype) -> Tensor:
    return rows - _peaks(rows).to(dtype)


def _exp_(values: Tensor) -> Tensor:
    """Without underflow or denormals, which slow exp and a matrix product many times over."""
    least = 4 * torch.finfo(values.dtype).tiny
    return torch.threshold_(values.clamp_(min=math.log(least / 2)).exp_(), least, 0)


def _arc_logits(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, Tensor]:
    of_frames = frames.gather(2, labels[:, None].expand(-1, frames.shape[1], -1))
    of_states = states[:, :-1].gather(2, labels[..., None]).mT
    return frames[:, :, blank, None] + states[:, None, :, blank], of_frames + of_states


def _logits_by_span(frames: Tensor, states: Tensor, needs: Tensor) -> Iterator[tuple[slice, Tensor]]:
    """Each span of frames that has a cell in `needs`, with each cell's logits less their peak.

    A span's logits are no larger than the rows, and on a CPU they are few enough for the cache.
    """
    count, wide_states = frames.shape[1], states[:, None].double()
    step = 1 if frames.is_cpu else count // states.shape[1] + 1
    is_needed = needs.any(2).any(0).tolist() if _can_choose(frames) else [True] * count
    for span in (slice(t, t + step) for t in range(0, count, step) if any(is_needed[t : t + step])):
        logits = frames[:, span, None].double() + wide_states
        yield span, logits.sub_(_peaks(logits)).to(frames.dtype)


def _arcs_by_product(
    frames: Tensor, states: Tensor, labels: Tensor, blank: int, dtype: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    left, right = _below_peak(frames, dtype), _below_peak(states, dtype)
    blanks, labelled = _arc_logits(left, right, labels, blank)
    with torch.autocast("cpu", enabled=False):
        product = _exp_(left) @ _exp_(right).mT
    log_sums = product.log()
    return blanks.sub_(log_sums), labelled.sub_(log_sums[..., :-1]), product


@torch.library.custom_op("librnnt_private::sum_joiner", mutates_args=())
def _forward(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, Tensor, Tensor]:
    """Also gives each cell's product, in float64."""
    if _may_use_float32(frames):
        blanks, labelled, product = _arcs_by_product(frames, states, labels, blank, torch.float32)
        if not (product < LEAST_FLOAT32_PRODUCT).any():
            return blanks.contiguous(), labelled.contiguous(), product.double()
    blanks, labelled, product = _arcs_by_product(frames, states, labels, blank, torch.float64)
    for span, logits in _logits_by_span(frames, states, product < LEAST_FLOAT64_PRODUCT):
        picks = labels[:, None, :, None].expand(-1, logits.shape[1], -1, 1)
        blanks[:, span], labelled[:, span] = logits[..., blank], logits[:, :, :-1].gather(3, picks)[..., 0]
        log_sums = _exp_(logits).sum(-1).clamp_(min=1).log_()
        blanks[:, span] -= log_sums
        labelled[:, span] -= log_sums[..., :-1]
    return blanks.to(frames.dtype).contiguous(), labelled.to(frames.dtype).contiguous(), product


@torch.library.custom_op("librnnt_private::sum_joiner_backward", mutates_args=())
def _backward(
    frames: Tensor,
    states: Tensor,
    labels: Tensor,
    product: Tensor,
    of_blanks: Tensor,
    of_labels: Tensor,
    blank: int,
) -> tuple[Tensor, Tensor]:
    weights = pad(of_labels, (0, 1)).add_(of_blanks).neg_()
    is_narrow = _may_use_float32(frames) and not (product < LEAST_FLOAT32_PRODUCT).any()
    dtype = torch.float32 if is_narrow else torch.float64
    left, right = _exp_(_below_peak(frames, dtype)), _exp_(_below_peak(states, dtype))
    is_beyond = product < LEAST_FLOAT64_PRODUCT
    scaled = (weights / product.to(dtype)).masked_fill_(is_beyond, 0)
    with torch.autocast("cpu", enabled=False):
        of_frames, of_states = (scaled @ right).mul_(left), (scaled.mT @ left).mul_(right)
    if not is_narrow:
        needs = is_beyond & (weights != 0)
        for span, logits in _logits_by_span(frames, states, needs):
            terms = _exp_(logits)
            terms *= weights[:, span, :, None] / terms.sum(-1, keepdim=True)
            terms.masked_fill_(~needs[:, span, :, None], 0)
            of_frames[:, span] += terms.sum(2)
            of_states += terms.sum(1)
    of_frames, of_states = of_frames.to(frames.dtype), of_states.to(frames.dtype)
    of_frames[:, :, blank] += of_blanks.sum(2)
    of_states[:, :, blank] += of_blanks.sum(1)
    of_frames.scatter_add_(2, labels[:, None].expand_as(of_labels), of_labels)
    of_states[:, :-1].scatter_add_(2, labels[..., None], of_labels.sum(1)[..., None])
    return of_frames, of_states


@_forward.register_fake
def _fake_forward(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, ...]:
    blanks = frames.new_empty(*frames.shape[:2], states.shape[1])
    labelled = frames.new_empty(*frames.shape[:2], labels.shape[1])
    return blanks, labelled, torch.empty_like(blanks, dtype=torch.float64)


@_backward.register_fake
def _fake_backward(frames: Tensor, states: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return frames.new_empty(frames.shape), states.new_empty(states.shape)


def _register_vmap(operator: Any) -> None:
    def as_one_batch(info: Any, places: tuple[int | None, ...], *arguments: Any) -> Any:
        *tensors, blank = arguments
        stacks = [
            x.expand(info.batch_size, *x.shape) if place is None else x.movedim(place, 0)
            for x, place in zip(tensors, places, strict=False)
        ]
        found = operator(*(stack.flatten(0, 1) for stack in stacks), blank)
        return tuple(x.unflatten(0, stacks[0].shape[:2]) for x in found), (0,) * len(found)

    operator.register_vmap(as_one_batch)


_register_vmap(_forward)
_register_vmap(_backward)


class _Gradients(torch.autograd.Function):
    """Differentiating them raises, rather than gives zero."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*arguments: Any) -> Any:
        return _backward(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """Nothing is kept."""

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> None:
        raise RuntimeError("librnnt's operators have no second derivative")


class _Arcs(torch.autograd.Function):
    """torch.func cannot use the derivative that is registered with an operator."""

    generate_vmap_rule = True

    @staticmethod
    def forward(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> Any:
        return _forward(frames, states, labels, blank)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.blank = inputs[3]
        ctx.mark_non_differentiable(output[2])
        ctx.save_for_backward(*inputs[:3], output[2])

    @staticmethod
    def backward(ctx: Any, of_blanks: Tensor, of_labels: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        run: Any = _Gradients.apply if torch.is_grad_enabled() else _backward
        return *run(*ctx.saved_tensors, of_blanks, of_labels, ctx.blank), None, None


_forward.register_autograd(_Arcs.backward, setup_context=_Arcs.setup_context)


def joint_arcs(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, Tensor]:
    """As in the Framework of _smoothed.py."""
    run: Any = _Arcs.apply if torch._C._are_functorch_transforms_active() else _forward
    blanks, labelled, _ = run(frames, states, labels, blank)
    return blanks, labelled
