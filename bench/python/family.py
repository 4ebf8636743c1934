"""The pruned, TDT and multi-blank losses through PyTorch, and the simple loss, forward and backward."""

from functools import partial
from typing import Any

import card
import torch
from race import LIBRISPEECH, optional, race
from steps import boundary_of, race_steps, transcripts
from torch import Tensor

import librnnt.torch


def pruned(name: str, device: str) -> None:
    name, lengths = card.fit(name, device, LIBRISPEECH[:8], bytes_per_cell=64, bytes_per_frame=4 * 20 * 500)
    labels, frames, counts = transcripts(lengths, 500, device)
    max_frames, rows = card.padded(lengths)
    symbols, boundary = labels.long(), boundary_of(frames, counts)
    am, lm, logits = (
        torch.randn(len(lengths), *axes, 500, device=device, requires_grad=True)
        for axes in ([max_frames], [rows], [max_frames, 5])
    )

    def three_calls(k2: Any) -> Tensor:
        simple, posteriors = k2.rnnt_loss_smoothed(
            lm, am, symbols, 0, 0.25, 0.0, boundary, reduction="sum", return_grad=True
        )
        ranges = k2.get_rnnt_prune_ranges(*posteriors, boundary, 5)
        loss: Tensor = simple + k2.rnnt_loss_pruned(logits, symbols, ranges, 0, boundary, reduction="sum")
        return loss

    losses = {"librnnt": lambda: three_calls(librnnt.torch)}
    if k2 := optional("fast_rnnt"):
        losses["k2"] = lambda: three_calls(k2)
    race_steps(name, losses, [am, lm, logits])


def durations(name: str, device: str) -> None:
    name, lengths = card.fit(name, device, LIBRISPEECH[:8], bytes_per_cell=3 * 4 * 500)
    given = transcripts(lengths, 490, device)
    logits = torch.randn(len(lengths), *card.padded(lengths), 500, device=device, requires_grad=True)
    losses = {
        "plain": lambda: librnnt.torch.rnnt_loss(logits, *given),
        "TDT, 5 durations": lambda: librnnt.torch.tdt_loss(logits, *given, blank=-1, durations=range(5)),
        "multi-blank, 3 big blanks": lambda: librnnt.torch.multiblank_rnnt_loss(
            logits, *given, blank=-1, big_blank_durations=[2, 4, 8]
        ),
    }
    race_steps(name, losses, [logits], unchecked=list(losses)[1:])


def _spreads(device: str) -> dict[str, tuple[Tensor, Tensor]]:
    """Rows of the encoder and the predictor, ever less agreed on which classes are likely."""
    am, lm = (torch.randn(8, rows, 500, device=device) for rows in (433, 102))
    drift = 5000 * torch.randn(500, device=device)
    peaked = [800 * (rows == rows.amax(-1, keepdim=True)) + rows for rows in (am, lm)]
    return {
        "ordinary": (am, lm),
        "scaled by 30": (30 * am, 30 * lm),
        "peaks of 800": (peaked[0], peaked[1]),
        "classes shifted by 5000": (am + drift, lm - drift),
        "scaled by 3000": (3000 * am, 3000 * lm),
    }


def simple(name: str, device: str) -> None:
    labels, frames, counts = transcripts(LIBRISPEECH[:8], 500, device)
    boundary = boundary_of(frames, counts)

    def step(am: Tensor, lm: Tensor) -> float:
        loss = librnnt.torch.rnnt_loss_simple(lm.requires_grad_(), am.requires_grad_(), labels, 0, boundary)
        return torch.autograd.grad(loss, (am, lm))[0][0, 0, 0].item()

    race(name, {spread: partial(step, *rows) for spread, rows in _spreads(device).items()})


def simple_jax(name: str, device: str) -> None:
    if not (jax := optional("jax")):
        return
    loss, place = optional("librnnt.jax").simple_rnnt_loss, jax.devices(device)[0]
    given = [tensor.numpy() for tensor in transcripts(LIBRISPEECH[:8], 500, "cpu")]
    gradients = jax.jit(jax.value_and_grad(lambda rows: loss(*rows, *given).sum()))

    def step(rows: Any) -> None:
        jax.block_until_ready(gradients(rows))

    steps = {
        spread: partial(step, jax.device_put([tensor.numpy() for tensor in rows], place))
        for spread, rows in _spreads("cpu").items()
    }
    steps["ordinary"]()  # compiles
    race(name, steps)


WORKLOADS = GPU_WORKLOADS = {
    "pruned": (pruned,),
    "durations": (durations,),
    "simple": (simple,),
    "simple-jax": (simple_jax,),
}
