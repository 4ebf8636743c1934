"""The joiner and the loss together: the loss and all gradients, with peak memory."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from race import LIBRISPEECH, optional
from steps import boundary_of, has_warp_transducer, race_steps, transcripts, warp_transducer
from torch import Tensor

import librnnt.torch


def plant_alignment(
    encoder: Tensor, predictor: Tensor, weight: Tensor, frames: Tensor, counts: Tensor
) -> None:
    """Makes alignments as peaked as a trained model's, with one hidden unit that moves the blank's logit.

    The unit is positive where a cell is ahead of an even pace through the transcript, and negative behind it.
    """
    encoder[..., 0] = -torch.arange(encoder.shape[1], device=frames.device) * (counts / frames)[:, None]
    predictor[..., 0] = torch.arange(predictor.shape[1], device=frames.device)
    weight[:, 0] = 0
    weight[0, 0] = 13


def k2_pruned(k2: Any, inputs: Sequence[Tensor], labels: Tensor, boundary: Tensor) -> Tensor:
    """icefall's step at width 5. The output layer stands in for the two projections of its simple loss."""
    encoder, predictor, weight, bias = inputs
    am, lm = (torch.nn.functional.linear(x, weight, bias).float() for x in (encoder, predictor))
    simple, posteriors = k2.rnnt_loss_smoothed(
        lm, am, labels, 0, 0.25, 0.0, boundary, reduction="sum", return_grad=True
    )
    ranges = k2.get_rnnt_prune_ranges(*posteriors, boundary, 5)
    logits = torch.nn.functional.linear(
        torch.add(*k2.do_rnnt_pruning(encoder, predictor, ranges)).tanh(), weight, bias
    )
    loss: Tensor = simple + k2.rnnt_loss_pruned(logits.float(), labels, ranges, 0, boundary, reduction="sum")
    return loss


def joint(
    name: str,
    device: str,
    lengths: Sequence[tuple[int, int]],
    width: int,
    classes: int,
    dtype: torch.dtype,
    kind: str,
) -> None:
    given = labels, frames, counts = transcripts(lengths, classes, device)
    encoder, predictor = (
        torch.randn(len(lengths), n, width, device=device) for n in (int(frames.max()), labels.shape[1] + 1)
    )
    weight, bias = (
        torch.randn(classes, width, device=device) / width**0.5,
        torch.zeros(classes, device=device),
    )
    if kind == "peaked":
        plant_alignment(encoder, predictor, weight, frames, counts)
    inputs = encoder, predictor, weight, bias = [
        x.to(dtype).requires_grad_() for x in (encoder, predictor, weight, bias)
    ]

    def fused(**options: Any) -> Any:
        dropout = 0.1 if kind == "dropout" else 0.0
        return librnnt.torch.joint_rnnt_loss(
            encoder, predictor, weight, bias, *given, reduction="sum", dropout=dropout, **options
        )

    def logits() -> Tensor:
        return torch.nn.functional.linear((encoder[:, :, None] + predictor[:, None]).tanh(), weight, bias)

    cells = int((frames * (counts + 1)).sum())
    kept = int(fused(return_kept_cells=True)[1].sum())
    print(f"{name}: {kept / cells:.1%} of the valid cells are above the floor")
    losses: dict[str, Callable[[], Tensor]] = {"librnnt": fused}
    others: dict[str, Callable[[], Any]] = {}
    if kind in ("random", "peaked"):
        losses["librnnt, no floor"] = lambda: fused(occupancy_floor=-1)
        rows = torch.randn(4096, width, device=device).to(dtype)
        others["forward alone"] = torch.no_grad()(fused)
        others["one product by torch.mm"] = lambda: [
            rows[: cells - i] @ weight.detach().T is None for i in range(0, cells, 4096)
        ]
        if k2 := optional("fast_rnnt"):
            losses["k2 pruned"] = lambda: k2_pruned(k2, inputs, labels.long(), boundary_of(frames, counts))
    if kind == "random":
        losses["unfused, librnnt"] = lambda: librnnt.torch.rnnt_loss(logits(), *given, 0, reduction="sum")
        if has_warp_transducer(device):
            losses["unfused, warp-transducer"] = lambda: warp_transducer(logits(), *given)
    race_steps(name, losses, inputs, others=others, unchecked=["k2 pruned"], memory=True)


WORKLOADS = {
    "joint": (joint, LIBRISPEECH[:8], 512, 500, torch.float32, "random"),
    "joint-bf16": (joint, LIBRISPEECH[:8], 512, 500, torch.bfloat16, "random"),
    "peaked": (joint, LIBRISPEECH[:8], 512, 500, torch.float32, "peaked"),
    "peaked-bf16": (joint, LIBRISPEECH[:8], 512, 500, torch.bfloat16, "peaked"),
    "joint-4096": (joint, LIBRISPEECH, 512, 4096, torch.bfloat16, "alone"),
}

GPU_WORKLOADS = {
    "joint": (
        joint,
        [(227 + i * 7 % 18, 40 + i * 23 % 57) for i in range(128)],
        640,
        1024,
        torch.float16,
        "dropout",
    ),
}
