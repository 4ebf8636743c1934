"""The fused joiner on a GPU, beside PyTorch's joiner with our loss: all gradients, with peak memory."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import card
import parakeet
import torch
from joint import yardsticks
from models import race_parakeet
from race import Skip, require_agreement
from steps import race_steps, transcripts
from torch import Tensor
from torch.nn import functional

import librnnt.torch

PARAKEET_EXCERPT = Path(__file__).parents[2] / ".deps" / "gpu-inputs" / "parakeet.pt"

# The sizes at which Flash RNN-T's times are published: T of 227 to 244, and U of 40 to 96.
LENGTHS = [(227 + i * 7 % 18, 40 + i * 23 % 57) for i in range(128)]
WIDTH, TOKENS, DROPOUT = 640, 1024, 0.1


def random_joiner(
    name: str,
    device: str,
    fused_loss: Callable[..., Any],
    plain_loss: Callable[..., Any],
    options: dict[str, Any],
) -> None:
    classes = TOKENS + len(options.get("durations", ()))
    # At its peak the unfused step holds no more than five hidden tensors and three of logits, in float16.
    name, lengths = card.fit(name, device, LENGTHS, bytes_per_cell=2 * (5 * WIDTH + 3 * classes))
    given = transcripts(lengths, TOKENS, device)
    drawn = [torch.randn(len(lengths), n, WIDTH, device=device) for n in card.padded(lengths)]
    drawn += [torch.randn(classes, WIDTH, device=device) / WIDTH**0.5, torch.zeros(classes, device=device)]
    inputs = encoder, predictor, weight, bias = [x.half().requires_grad_() for x in drawn]

    def fused(dropout: float = DROPOUT, every_row: bool = False) -> Any:
        return fused_loss(*inputs, *given, reduction="sum", dropout=dropout, every_row=every_row, **options)

    def unfused(dropout: float = DROPOUT) -> Any:
        hidden = functional.dropout((encoder[:, :, None] + predictor[:, None]).tanh(), dropout)
        return plain_loss(functional.linear(hidden, weight, bias), *given, reduction="sum", **options)

    losses: dict[str, Callable[..., Tensor]] = {
        "librnnt": fused,
        "librnnt, every row": partial(fused, every_row=True),
        "unfused, librnnt": unfused,
    }
    # Each draws its own mask, so they agree only without dropout.
    with torch.no_grad():
        require_agreement({key: loss(dropout=0.0).item() for key, loss in losses.items()}, 1e-3)
    cells = sum(frames * (count + 1) for frames, count in lengths)
    race_steps(
        name, losses, inputs, others=yardsticks(fused, weight, cells), unchecked=list(losses), memory=True
    )


def repeated_parakeet(name: str, device: str, copies: int) -> None:
    if not PARAKEET_EXCERPT.exists():
        raise Skip("`make gpu-inputs` has not saved the model's joiner")
    batch = parakeet.load(PARAKEET_EXCERPT)
    (encoder, predictor, weight, bias), (labels, frames, counts) = batch.inputs, batch.transcripts
    whole = list(zip(frames.tolist(), counts.tolist(), strict=True)) * copies
    # The unfused step takes an utterance at a time, and the pruned one holds five rows a frame in float32.
    name, lengths = card.fit(name, device, whole, bytes_per_cell=2048, bytes_per_frame=4 * 20 * len(weight))
    picked = torch.arange(len(lengths)) % len(labels)
    max_frames, rows = card.padded(lengths)
    frames, counts = torch.tensor(lengths, dtype=torch.int32, device=device).T.contiguous()
    encoder, predictor, weight, bias, labels = (
        x.contiguous().to(device)
        for x in (
            encoder[picked, :max_frames],
            predictor[picked, :rows],
            weight,
            bias,
            labels[picked, : rows - 1],
        )
    )
    batch = parakeet.Batch((encoder, predictor, weight, bias), (labels, frames, counts), batch.costs[picked])
    race_parakeet(name, batch, torch.bfloat16)


GPU_WORKLOADS = {
    "joint": (random_joiner, librnnt.torch.joint_rnnt_loss, librnnt.torch.rnnt_loss, {"blank": 0}),
    "joint-tdt": (
        random_joiner,
        librnnt.torch.joint_tdt_loss,
        librnnt.torch.tdt_loss,
        {"blank": 0, "durations": parakeet.DURATIONS},
    ),
    "parakeet-32": (repeated_parakeet, 4),
}
