"""What the PyTorch benchmarks share: batches, training steps, and warp-transducer as a loss."""

import ctypes
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from ctypes import c_bool, c_int, c_size_t, c_void_p
from typing import Any, NamedTuple

import card
import torch
from race import SLOW_SECONDS, chosen, peak_host_mib, race, require_agreement, seconds_on_host
from torch import Tensor

Loss = Callable[[], Tensor | Iterable[Tensor]]
"""Gives a loss, or yields its parts, each of which is differentiated before the next is made."""


def transcripts(
    lengths: Sequence[tuple[int, int]], classes: int, device: str
) -> tuple[Tensor, Tensor, Tensor]:
    torch.manual_seed(0)
    frames, counts = torch.tensor(lengths, dtype=torch.int32, device=device).T.contiguous()
    labels = torch.randint(1, classes, (len(lengths), int(counts.max())), dtype=torch.int32, device=device)
    return labels, frames, counts


def _step_of(loss: Loss, parameters: Sequence[Tensor]) -> Callable[[], float]:
    def step() -> float:
        result = loss()
        if isinstance(result, Tensor):
            torch.autograd.grad(result, parameters, allow_unused=True)
            return result.item()  # waits for the GPU's backward too
        total = 0.0
        for part in result:
            torch.autograd.backward(part, inputs=parameters)
            total += part.item()
        for parameter in parameters:
            parameter.grad = None
        return total

    return step


class _Trial(NamedTuple):
    value: Any
    seconds: float
    peak_mib: float


def _trial(run: Callable[[], Any], on_gpu: bool) -> _Trial:
    """All that is wanted of a contender, from one run, since a slow one gets no other."""
    found: list[tuple[Any, float]] = []

    def timed() -> None:
        start = time.perf_counter()
        found.append((run(), time.perf_counter() - start))

    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
        timed()
        peak = (torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()) / 2**20
    else:
        peak = peak_host_mib(timed)
    return _Trial(*found[0], peak)


def race_steps(
    workload: str,
    losses: Mapping[str, Loss],
    parameters: Sequence[Tensor],
    *,
    others: Mapping[str, Callable[[], Any]] | None = None,
    unchecked: Sequence[str] = (),
    memory: bool = False,
    expected: float | None = None,
    tolerance: float = 1e-3,
) -> None:
    """Forward and backward. Losses in `unchecked` have other values on purpose; `others` are only timed."""
    on_gpu = parameters[0].is_cuda
    contenders = chosen(
        {name: _step_of(loss, parameters) for name, loss in losses.items()} | dict(others or {})
    )
    trials = {name: _trial(run, on_gpu) for name, run in contenders.items()}
    values = {name: trial.value for name, trial in trials.items() if name in losses and name not in unchecked}
    require_agreement(values if expected is None else {"expected": expected, **values}, tolerance)
    slow = {name: trial.seconds for name, trial in trials.items() if trial.seconds > SLOW_SECONDS}
    notes = {}
    if memory:
        # A first run also pays for whatever is set up once.
        trials |= {name: _trial(run, on_gpu) for name, run in contenders.items() if name not in slow}
        notes = {name: f"+{trial.peak_mib:.0f} MiB" for name, trial in trials.items()}
    stopwatch = card.seconds_on_card if on_gpu else seconds_on_host
    race(workload, contenders, notes, 0 if card.tiny else 3, slow, stopwatch)


class _WarpOptions(ctypes.Structure):
    _fields_ = (
        ("loc", c_int),
        ("num_threads", c_int),
        ("stream", c_void_p),
        *((name, c_int) for name in ("blank", "max_frames", "max_rows")),
        ("batch_first", c_bool),
    )


class _WarpTransducer(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, log_probs: Tensor, labels: Tensor, frames: Tensor, counts: Tensor) -> Tensor:
        library = ctypes.CDLL(os.environ["WARPRNNT"])
        batch, max_frames, rows, classes = log_probs.shape
        size = c_size_t()
        library.get_workspace_size(max_frames, rows, batch, False, ctypes.byref(size), c_size_t(4))
        ctx.gradient, costs = torch.empty_like(log_probs), torch.empty(batch)
        tensors = (
            log_probs,
            ctx.gradient,
            labels,
            counts,
            frames,
            costs,
            torch.empty(size.value, dtype=torch.uint8),
        )
        pointers = [c_void_p(tensor.data_ptr()) for tensor in tensors]
        options = _WarpOptions(max_frames=max_frames, max_rows=rows, batch_first=True)
        library.compute_rnnt_loss(*pointers[:5], classes, batch, *pointers[5:], options)
        return costs.sum()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.gradient.mul_(upstream), None, None, None


def has_warp_transducer(device: str) -> bool:
    return device == "cpu" and bool(os.environ.get("WARPRNNT"))


def warp_transducer(logits: Tensor, labels: Tensor, frames: Tensor, counts: Tensor) -> Tensor:
    """The summed loss, from the library at $WARPRNNT."""
    apply: Callable[..., Tensor] = _WarpTransducer.apply
    return apply(logits.log_softmax(-1, torch.float32), labels, frames, counts)


def boundary_of(frames: Tensor, counts: Tensor) -> Tensor:
    """The lengths as k2 takes them."""
    return torch.stack([0 * counts, 0 * frames, counts, frames], 1).long()
