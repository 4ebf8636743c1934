"""The arcs' log-probabilities for the joiner frames[t] + states[u], however far apart the rows peak.

Which of the three ways in losses/smoothed.py will do depends on the values. So both passes are custom
operators, inside which the values are real, whatever compiles or transforms the call.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ...losses.smoothed import LEAST_FLOAT32_PRODUCT, LEAST_FLOAT64_PRODUCT
from .._operator.dispatcher import Derivative, Final, Kernel, define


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


def _fake_forward(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, ...]:
    blanks = frames.new_empty(*frames.shape[:2], states.shape[1])
    labelled = frames.new_empty(*frames.shape[:2], labels.shape[1])
    return blanks, labelled, torch.empty_like(blanks, dtype=torch.float64)


def _fake_backward(frames: Tensor, states: Tensor, *_: Any) -> tuple[Tensor, ...]:
    return frames.new_empty(frames.shape), states.new_empty(states.shape)


def _vmap_rule(name: str) -> Kernel:
    def as_one_batch(info: Any, places: tuple[int | None, ...], *arguments: Any) -> Any:
        *tensors, blank = arguments
        stacks = [
            x.expand(info.batch_size, *x.shape) if place is None else x.movedim(place, 0)
            for x, place in zip(tensors, places, strict=False)
        ]
        found = getattr(torch.ops.librnnt, name)(*(stack.flatten(0, 1) for stack in stacks), blank)
        return tuple(x.unflatten(0, stacks[0].shape[:2]) for x in found), (0,) * len(found)

    return as_one_batch


class _Arcs(Derivative):
    @staticmethod
    def forward(ctx: Any, below: Kernel, frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> Any:
        blanks, labelled, product = below(frames, states, labels, blank)
        ctx.blank = blank
        ctx.mark_non_differentiable(product)
        ctx.save_for_backward(frames, states, labels, product)
        return blanks, labelled, product

    @staticmethod
    def backward(ctx: Any, of_blanks: Tensor, of_labels: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        found = torch.ops.librnnt._sum_joiner_backward(*ctx.saved_tensors, of_blanks, of_labels, ctx.blank)
        return None, *found, None, None


for _name, _kernel, _fake, _derivative in (
    ("_sum_joiner", _forward, _fake_forward, _Arcs),
    ("_sum_joiner_backward", _backward, _fake_backward, Final),
):
    _schema = torch.library.infer_schema(_kernel, mutates_args=())
    define(_name, _schema, _kernel, _fake, _derivative, _vmap_rule(_name))


def joint_arcs(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, Tensor]:
    """As in the Framework of losses/smoothed.py."""
    blanks, labelled, _ = torch.ops.librnnt._sum_joiner(frames, states, labels, blank)
    return blanks, labelled
