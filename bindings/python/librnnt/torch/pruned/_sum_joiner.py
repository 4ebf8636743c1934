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

from ...losses.smoothed import CERTAIN_MARGINS, LEAST_FLOAT32_PRODUCT, LEAST_FLOAT64_PRODUCT, cell_gradients
from .._operator.buffers import with_huge_pages
from .._operator.dispatcher import Derivative, Final, Kernel, define

_PROBED = 8


def _can_choose(rows: Tensor) -> bool:
    """A CUDA graph cannot branch, so it gets the way that is always right. Elsewhere a GPU waits."""
    return not (rows.is_cuda and torch.cuda.is_current_stream_capturing())


def _may_use_float32(rows: Tensor) -> bool:
    """A GPU might round the factors to TF32."""
    return rows.is_cpu and rows.dtype == torch.float32


def _is_enough(sums: Tensor) -> bool:
    """Whether the product in this type is known to do for every cell."""
    least = LEAST_FLOAT32_PRODUCT if sums.dtype == torch.float32 else LEAST_FLOAT64_PRODUCT
    # By utterance, since one NaN would hide the least sum of them all.
    return _can_choose(sums) and not (sums.numel() and (sums.amin((1, 2)) < least).any())


def _peaks(rows: Tensor) -> Tensor:
    """Finite for a row of -inf, so that its arcs are -inf and not NaN."""
    return rows.amax(-1, keepdim=True).clamp_(min=torch.finfo(rows.dtype).min)


def _exp_(values: Tensor) -> Tensor:
    """Without underflow or denormals, which slow exp and a matrix product many times over."""
    least = 4 * torch.finfo(values.dtype).tiny
    return torch.threshold_(values.clamp_(min=math.log(least / 2)).exp_(), least, 0)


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


def _take_arcs_(terms: Tensor, classes: Tensor, blank: int) -> tuple[Tensor, Tensor]:
    """Moves the blank's and the label's term out of each row. A label that is the blank gets 0."""
    places = classes.expand(terms.shape[:-1])[..., None]
    blanks = terms[..., blank].clone()
    terms[..., blank] = 0
    labelled = terms.gather(-1, places)[..., 0]
    terms.scatter_(-1, places, 0)
    return blanks, labelled


def _without_blank(rows: Tensor, blank: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """The other classes' logits, and in float64 the blank's, less the peak of the other classes."""
    others = with_huge_pages(rows.new_empty(rows.shape, dtype=dtype)).copy_(rows)
    others[..., blank] = -math.inf
    peaks = _peaks(others)
    blanks = rows[..., blank, None].double() - peaks
    # +inf must give NaN, as it does in any other class.
    return others.sub_(peaks), blanks.where(blanks < math.inf, math.nan)


class _Cells:
    """The terms of each cell's softmax: `blanks`, `labelled`, and the rest, which is left @ right.mT.

    `classes` has a label for every state, the last one's the blank.
    """

    def __init__(self, frames: Tensor, states: Tensor, classes: Tensor, blank: int, dtype: torch.dtype):
        left, frame_margins = _without_blank(frames, blank, dtype)
        right, state_margins = _without_blank(states, blank, dtype)
        self.margins = (frame_margins + state_margins.mT).to(dtype)
        self.label_logits = left.gather(2, classes[:, None].expand_as(self.margins))
        self.label_logits += right.gather(2, classes[..., None]).mT
        self.left, self.right = _exp_(left), _exp_(right).scatter_(2, classes[..., None], 0)
        self.blanks = _exp_(self.margins.clamp(max=CERTAIN_MARGINS[frames.dtype.itemsize]))
        self.labelled = _exp_(self.label_logits.clone())

    def product(self) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return self.left @ self.right.mT


def _types_to_try(frames: Tensor, states: Tensor, classes: Tensor, blank: int) -> tuple[torch.dtype, ...]:
    """Where float32 will not do, a few cells nearly always show it. That spares a long batch the attempt."""
    is_promising = _may_use_float32(frames)
    if is_promising and frames.shape[1] > 16 * _PROBED:
        probe = _Cells(frames[:, :_PROBED], states[:, :_PROBED], classes[:, :_PROBED], blank, torch.float32)
        is_promising = _is_enough(probe.product() + probe.blanks + probe.labelled)
    return (torch.float32, torch.float64) if is_promising else (torch.float64,)


def _forward(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, Tensor, Tensor]:
    """Also gives the product, in float64. It leaves out the terms of each cell's arcs."""
    classes = pad(labels, (0, 1), value=blank)
    for dtype in _types_to_try(frames, states, classes, blank):
        cells = _Cells(frames, states, classes, blank, dtype)
        sums = cells.labelled.add_(product := cells.product()).add_(cells.blanks)
        if is_done := _is_enough(sums):
            break
    log_sums = sums.div_(cells.blanks.clamp_(min=1)).log_()
    shifts = torch.clamp(cells.margins, min=0, out=cells.blanks).add_(log_sums)
    blanks, labelled = cells.margins.clamp_(max=0).sub_(log_sums), cells.label_logits.sub_(shifts)[..., :-1]
    spans = () if is_done else _logits_by_span(frames, states, log_sums < math.log(LEAST_FLOAT64_PRODUCT))
    for span, logits in spans:
        picks = labels[:, None, :, None].expand(-1, logits.shape[1], -1, 1)
        blanks[:, span], labelled[:, span] = logits[..., blank], logits[:, :, :-1].gather(3, picks)[..., 0]
        log_sums = _exp_(logits).sum(-1).clamp_(min=1).log_()
        blanks[:, span] -= log_sums
        labelled[:, span] -= log_sums[..., :-1]
    return blanks.to(frames.dtype).contiguous(), labelled.to(frames.dtype).contiguous(), product.double()


def _backward(
    frames: Tensor,
    states: Tensor,
    labels: Tensor,
    product: Tensor,
    of_blanks: Tensor,
    of_labels: Tensor,
    blank: int,
) -> tuple[Tensor, Tensor]:
    classes, upstream = pad(labels, (0, 1), value=blank), (of_blanks, pad(of_labels, (0, 1)))
    # A product that forward took in float64 nearly always shows it in the digits of one frame.
    may_be_narrow = _may_use_float32(frames) and (product[:, :1].float() == product[:, :1]).all()
    for dtype in (torch.float32, torch.float64) if may_be_narrow else (torch.float64,):
        cells = _Cells(frames, states, classes, blank, dtype)
        sums = torch.add(cells.blanks, cells.labelled, out=cells.margins).add_(rest := product.to(dtype))
        if is_done := _is_enough(sums):
            break
    if not is_done:
        is_beyond = sums < LEAST_FLOAT64_PRODUCT
        sums.masked_fill_(is_beyond, torch.inf)
    of_blanks, of_labels, of_rest = cell_gradients(
        *upstream, cells.blanks, cells.labelled, rest, sums.reciprocal_()
    )
    left, right = cells.left, cells.right
    with torch.autocast("cpu", enabled=False):
        of_frames, of_states = (of_rest @ right).mul_(left), (of_rest.mT @ left).mul_(right)
    if not is_done:
        needs = is_beyond & ((upstream[0] != 0) | (upstream[1] != 0))
        for span, logits in _logits_by_span(frames, states, needs):
            terms = _exp_(logits).masked_fill_(~needs[:, span, :, None], 0)
            sums = terms.sum(-1).clamp_(min=1)
            arc_terms = _take_arcs_(terms, classes[:, None], blank)
            found = cell_gradients(
                upstream[0][:, span], upstream[1][:, span], *arc_terms, terms.sum(-1), 1 / sums
            )
            of_blanks[:, span] += found[0]
            of_labels[:, span] += found[1]
            terms *= found[2][..., None]
            of_frames[:, span] += terms.sum(2)
            of_states += terms.sum(1)
    of_frames, of_states, of_labels = (x.to(frames.dtype) for x in (of_frames, of_states, of_labels))
    of_frames[:, :, blank].add_(of_blanks.sum(2))
    of_states[:, :, blank].add_(of_blanks.sum(1))
    of_frames.scatter_add_(2, classes[:, None].expand_as(of_labels), of_labels)
    of_states.scatter_add_(2, classes[..., None], of_labels.sum(1)[..., None])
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
    define(_name, _schema, _kernel, _fake, _derivative, _vmap_rule(_name), waits=True)


def joint_arcs(frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, Tensor]:
    """As in the Framework of losses/smoothed.py."""
    blanks, labelled, _ = torch.ops.librnnt._sum_joiner(frames, states, labels, blank)
    return blanks, labelled


def log_softmax(rows: Tensor) -> Tensor:
    """Autograd sees the peak subtracted, so the peak's gradient is minus the sum of the other classes'."""
    return (rows + rows.max(-1, keepdim=True).values.neg()).log_softmax(-1)
