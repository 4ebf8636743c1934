"""The pruned, TDT and multi-blank losses through PyTorch, forward and backward."""

from typing import Any

import card
import torch
from race import LIBRISPEECH, optional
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


WORKLOADS = GPU_WORKLOADS = {"pruned": (pruned,), "durations": (durations,)}
