"""What the PyTorch benchmarks share: batches, training steps, and warp-transducer as a loss."""

import ctypes
import os
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_bool, c_int, c_size_t, c_void_p
from typing import Any

import torch
from race import peak_host_mib, race, require_agreement
from torch import Tensor


def transcripts(
    lengths: Sequence[tuple[int, int]], classes: int, device: str
) -> tuple[Tensor, Tensor, Tensor]:
    torch.manual_seed(0)
    frames, counts = torch.tensor(lengths, dtype=torch.int32, device=device).T.contiguous()
    labels = torch.randint(1, classes, (len(lengths), int(counts.max())), dtype=torch.int32, device=device)
    return labels, frames, counts


def race_steps(
    workload: str,
    losses: Mapping[str, Callable[[], Tensor]],
    parameters: Sequence[Tensor],
    *,
    others: Mapping[str, Callable[[], Any]] | None = None,
    unchecked: Sequence[str] = (),
    memory: bool = False,
) -> None:
    """Forward and backward. Losses in `unchecked` have other values on purpose; `others` are only timed."""
    on_gpu = parameters[0].is_cuda

    def step_of(loss: Callable[[], Tensor]) -> Callable[[], float]:
        def step() -> float:
            value = loss()
            torch.autograd.grad(value, parameters, allow_unused=True)
            return value.item()  # waits for the GPU's backward too

        return step

    def peak(step: Callable[[], float]) -> float:
        if not on_gpu:
            return peak_host_mib(step)
        torch.cuda.reset_peak_memory_stats()
        step()
        return (torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()) / 2**20

    steps = {name: step_of(loss) for name, loss in losses.items()}
    values = {name: step() for name, step in steps.items()}
    require_agreement({name: value for name, value in values.items() if name not in unchecked}, 1e-3)
    race(
        workload,
        {**steps, **(others or {})},
        {name: f"+{peak(step):.0f} MiB" for name, step in steps.items() if memory},
    )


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
