"""The joiner and the TDT loss of a released model: the loss and all gradients, and the alignment."""

from collections.abc import Iterator
from typing import Any

import card
import numpy as np
import parakeet
import torch
from joint import k2_pruned, print_shares, torch_may_crawl, yardsticks
from race import race_with_memory
from steps import Loss, boundary_of, race_steps
from torch import Tensor

import librnnt
import librnnt.torch

TDT: dict[str, Any] = {"blank": parakeet.BLANK, "durations": parakeet.DURATIONS, "reduction": "sum"}


def parakeet_step(name: str, _device: str, dtype: torch.dtype, fresh_layer: bool) -> None:
    race_parakeet(name, parakeet.load(), dtype, fresh_layer)


def race_parakeet(name: str, batch: parakeet.Batch, dtype: torch.dtype, fresh_layer: bool = False) -> None:
    labels, frames, counts = batch.transcripts
    encoder, predictor, weight, bias = batch.inputs
    if fresh_layer:  # as when a model is fine-tuned with another vocabulary
        torch.manual_seed(0)
        weight, bias = torch.nn.Linear(weight.shape[1], len(weight)).parameters()
    inputs = encoder, predictor, weight, bias = [
        x.detach().to(dtype).requires_grad_() for x in (encoder, predictor, weight, bias)
    ]

    def fused(**options: Any) -> Any:
        return librnnt.torch.joint_tdt_loss(
            encoder, predictor, weight, bias, labels, frames, counts, activation="relu", **TDT, **options
        )

    def unfused() -> Iterator[Tensor]:
        """The padded batch's logits and their gradient would take 15 GB in float32."""
        for b, (length, count) in enumerate(zip(frames.tolist(), counts.tolist(), strict=True)):
            hidden = (encoder[b, None, :length, None] + predictor[b, : count + 1]).relu()
            yield librnnt.torch.tdt_loss(
                torch.nn.functional.linear(hidden, weight, bias), labels[b, None], [length], [count], **TDT
            )

    def pruned() -> Tensor:
        """An approximation, and of the plain loss of the tokens, since TDT has no pruned form."""
        tokens = parakeet.BLANK + 1
        arrays = encoder, predictor, weight[:tokens], bias[:tokens]
        boundary = boundary_of(frames, counts)
        return k2_pruned(librnnt.torch, arrays, labels.long(), boundary, parakeet.BLANK, torch.relu)

    cells = int((frames * (counts + 1)).sum())
    print_shares(name, fused, cells)
    losses: dict[str, Loss] = {"librnnt": fused, "librnnt, every row": lambda: fused(every_row=True)}
    offsets = torch.zeros(*encoder.shape[:2], predictor.shape[1], 2, device=weight.device, requires_grad=True)
    losses["librnnt, offsets and posteriors"] = lambda: fused(arc_offsets=offsets, return_posteriors=True)[0]
    if not torch_may_crawl(weight):
        losses |= {"unfused, an utterance at a time": unfused, "pruned, librnnt": pruned}
    race_steps(
        name,
        losses,
        inputs,
        others=yardsticks(fused, weight, cells),
        unchecked=["pruned, librnnt"],
        memory=True,
        expected=None if fresh_layer or card.tiny else float(batch.costs.sum()),
        # The unfused step also rounds its logits.
        tolerance=2**-6 if dtype == torch.bfloat16 else 1e-5,
    )


def parakeet_align(name: str, _device: str) -> None:
    batch = parakeet.load()
    encoder, predictor, weight, bias = batch.inputs
    labels, frames, counts = batch.transcripts
    tdt: dict[str, Any] = {"blank": parakeet.BLANK, "durations": parakeet.DURATIONS}

    def align() -> Any:
        return librnnt.joint_rnnt_align(*batch.inputs, *batch.transcripts, activation="relu", **tdt)

    expected = align().frames

    def fused() -> str:
        return f"{align().full_rows.sum() / int((frames * (counts + 1)).sum()):.1%} full rows"

    def unfused() -> str:
        for b, (length, count) in enumerate(zip(frames.tolist(), counts.tolist(), strict=True)):
            hidden = (encoder[b, :length, None] + predictor[b, : count + 1]).relu_()
            found = librnnt.rnnt_align(
                torch.nn.functional.linear(hidden, weight, bias), labels[b, :count], **tdt
            )
            np.testing.assert_array_equal(found.frames, expected[b, :count])
        return "the same frames"

    race_with_memory(name, {"librnnt": fused, "unfused, an utterance at a time": unfused})


WORKLOADS = {
    "parakeet": (parakeet_step, torch.float32, False),
    "parakeet-bf16": (parakeet_step, torch.bfloat16, False),
    "parakeet-fresh": (parakeet_step, torch.float32, True),
    "parakeet-align": (parakeet_align,),
}
