"""The shortest way to a loss of padded scores on the CPU, for calls so small that Python is most of them.

It is written flat, since each function call shows in the time, and the reduction is part of its one autograd
node. Results have the same bits as those of _call.py, which takes whatever is unusual or wrong.
"""

from array import array
from collections.abc import Sequence
from ctypes import addressof
from threading import get_ident
from typing import Any

import torch
from torch import Tensor, empty_like, get_num_threads, is_grad_enabled

from .._native import op as _op
from .._native.library import library, unchecked
from .._native.table import OPERATORS
from ._operator import buffers, register
from ._operator.buffers import with_huge_pages
from ._operator.dispatcher import refuse_forward_mode
from ._operator.eager import PLAIN_TYPES, is_plain_backward, is_unobserved
from ._plan import Pass, Plan, cached_plan

_MOST_LABELS = 4096  # Beyond, lists of them cost more than this path saves.

# Without argtypes: a plan's arguments have their C types already.
_forward, _backward = library["rnnt_op_forward"], library["rnnt_op_backward"]


def _bytes(count: int) -> Tensor:
    return with_huge_pages(torch.empty(count, dtype=torch.uint8, device="cpu"))


def _new_workspace(which: Pass) -> Tensor:
    workspace = _bytes(which.bytes_to_allocate)
    which.workspace.value = workspace.data_ptr()
    return workspace


class _ReducedLoss(torch.autograd.Function):
    jvp = staticmethod(refuse_forward_mode)

    @staticmethod
    def forward(ctx: Any, scores: Tensor, job: tuple[Plan, Sequence[int], bool]) -> Tensor:
        plan, counts, for_backward = job
        op = _op._cached_op(plan.name, plan.texts)
        plan.scores.value = scores.data_ptr()
        which, small_state = plan.forward if for_backward else plan.inference, None
        if for_backward and plan.saved_type:
            small_state = plan.saved_type()
            plan.saved.value = addressof(small_state)
            ctx.save_for_backward(scores)
        elif for_backward:
            state = _bytes(plan.saved_bytes)
            plan.saved.value = state.data_ptr()
            ctx.save_for_backward(scores, state)
        ctx.job = plan, op, counts, small_state
        _workspace = which.bytes_to_allocate and _new_workspace(which)
        if _forward(op._handle, *which.arguments):
            raise ValueError("the general path will say what is wrong")

        costs = plan.reals
        if plan.divides_by_counts:
            for b, count in enumerate(counts):
                costs[b] /= count or 1
        if plan.batch == 1:
            loss = empty_like(plan.costs if plan.reduction == "none" else plan.scalar)
            plan.c_real.from_address(loss.data_ptr()).value = costs[0]
            return loss
        if plan.reduction == "none":
            return plan.costs.clone()
        return plan.costs.sum() if plan.reduction == "sum" else plan.costs.mean()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        plan, op, counts, small_state = ctx.job
        scores, *state = ctx.saved_tensors
        # Saved-tensor hooks may give the scores back in another layout.
        if not is_plain_backward(upstream) or plan.thread != get_ident() or scores.stride() != plan.strides:
            saved = state[0] if state else torch.frombuffer(small_state, dtype=torch.uint8)
            return _dispatched_gradient(plan, scores, saved[: plan.saved_bytes], counts, upstream), None
        scales = plan.reals
        given: Any = upstream.tolist()
        if plan.reduction == "none":
            scales[:] = given
        else:
            scales[:] = [given / plan.batch if plan.reduction == "mean" else given] * plan.batch
        if plan.divides_by_counts:
            for b, count in enumerate(counts):
                scales[b] /= count or 1

        gradient = empty_like(scores) if plan.is_small else with_huge_pages(empty_like(scores))
        plan.scores.value, plan.gradient.value = scores.data_ptr(), gradient.data_ptr()
        plan.saved.value = state[0].data_ptr() if state else addressof(small_state)
        _workspace = plan.backward.bytes_to_allocate and _new_workspace(plan.backward)
        if _backward(op._handle, *plan.backward.arguments):
            raise RuntimeError(unchecked("rnnt_last_error")().decode(errors="replace"))
        return gradient, None


def _dispatched_gradient(
    plan: Plan, scores: Tensor, saved: Tensor, counts: Sequence[int], upstream: Tensor
) -> Tensor:
    operator, batch = OPERATORS[plan.name], plan.batch
    scales = upstream.expand(batch) / (batch if plan.reduction == "mean" else 1)
    if plan.divides_by_counts:
        scales = scales / torch.tensor(counts, device="cpu").clamp(min=1)
    inputs: list[Tensor | None] = [scores.transpose(0, 1) if plan.is_ctc else scores]
    inputs += [buffers.unread(scores, "int32", shape) for shape in ((batch, plan.width), (batch,), (batch,))]
    inputs += [None] * (len(operator.inputs) - len(inputs))
    wanted = [i == 0 for i in range(len(inputs))]
    gradient = register.gradients(operator, inputs, plan.attributes, (None, None, saved), scales, wanted)[0]
    assert gradient is not None
    return gradient.transpose(0, 1) if plan.is_ctc else gradient


# All that Function.apply adds to this is for torch.func, which never comes here.
_apply: Any = vars(torch._C._FunctionBase)["apply"].__get__(None, _ReducedLoss)


def _split(concatenated: list[int], counts: Sequence[int]) -> list[list[int]]:
    if sum(counts) != len(concatenated) or min(counts) < 0:
        raise ValueError("the general path will say what is wrong")
    rows, start, width = [], 0, max(counts)
    for count in counts:
        rows.append(concatenated[start : start + count] + [0] * (width - count))
        start += count
    return rows


def direct_loss(
    name: str,
    scores: Any,
    labels: Any,
    frames: Any,
    counts: Any,
    reduction: str,
    keys: tuple[str, ...],
    *values: Any,
) -> Tensor | None:
    """The reduced loss, or None if the call must take the general path. Nothing need have been checked.

    `keys` and `values` are the attributes. CTC is torch's: time is first, and labels may be concatenated.
    """
    if not (is_unobserved() and type(scores) in PLAIN_TYPES and type(labels) is Tensor):
        return None
    if not (scores.is_cpu and labels.is_cpu) or scores.is_neg() or labels.numel() > _MOST_LABELS:
        return None
    # Whatever is not a flat sequence of integers that fit 32 bits raises on its way into the array.
    try:
        frames = frames.tolist() if type(frames) is Tensor and frames.is_cpu else frames
        counts = counts.tolist() if type(counts) is Tensor and counts.is_cpu else counts
        if type(frames) not in (list, tuple) or type(counts) not in (list, tuple):
            return None
        if type(frames[0]) is bool or type(counts[0]) is bool or labels.dtype is torch.bool:
            return None
        integers = array("i", frames)
        integers.extend(counts)
        counts = integers[len(frames) :]
        rows = labels.tolist()
        if name == "ctc_loss" and type(rows[0]) is int:
            rows = _split(rows, counts)
        for row in rows:
            integers.fromlist(row)
        form = scores.dtype, scores.shape, scores.stride(), len(rows[0]), reduction
        plan = cached_plan(get_ident(), get_num_threads(), name, *form, keys, *values)
        if not len(rows) == len(frames) == len(counts) == plan.batch:
            return None
        plan.integers[:] = integers
        loss: Tensor = _apply(scores, (plan, counts, scores.requires_grad and is_grad_enabled()))
    except (TypeError, ValueError, OverflowError, IndexError):
        return None
    return loss
