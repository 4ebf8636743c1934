"""The joiner and the loss together: the loss and all gradients, with peak memory."""

from collections.abc import Callable, Sequence
from typing import Any

import card
import torch
from race import LIBRISPEECH, optional
from steps import Loss, boundary_of, has_warp_transducer, race_steps, transcripts, warp_transducer
from torch import Tensor

import librnnt.torch
from librnnt._native import op as _op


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


def k2_pruned(
    k2: Any,
    inputs: Sequence[Tensor],
    labels: Tensor,
    boundary: Tensor,
    blank: int = 0,
    activation: Callable[[Tensor], Tensor] = torch.tanh,
) -> Tensor:
    """icefall's step at width 5. The output layer stands in for the two projections of its simple loss."""
    encoder, predictor, weight, bias = inputs
    am, lm = (torch.nn.functional.linear(x, weight, bias).float() for x in (encoder, predictor))
    simple, posteriors = k2.rnnt_loss_smoothed(
        lm, am, labels, blank, 0.25, 0.0, boundary, reduction="sum", return_grad=True
    )
    ranges = k2.get_rnnt_prune_ranges(*posteriors, boundary, 5)
    logits = torch.nn.functional.linear(
        activation(torch.add(*k2.do_rnnt_pruning(encoder, predictor, ranges))), weight, bias
    )
    loss: Tensor = simple + k2.rnnt_loss_pruned(
        logits.float(), labels, ranges, blank, boundary, reduction="sum"
    )
    return loss


def print_shares(name: str, fused: Callable[..., Any], cells: int) -> None:
    _, kept_cells, full_rows = fused(return_kept_cells=True, return_full_rows=True)
    full, kept = (int(counts.sum()) / cells for counts in (full_rows, kept_cells))
    print(
        f"{name}: of {cells} valid cells, {full:.1%} are computed in full and {kept:.1%} are above the floor"
    )


def yardsticks(fused: Callable[[], Any], weight: Tensor, cells: int) -> dict[str, Callable[[], Any]]:
    """Our forward pass, and the product of every valid cell by the output layer, once."""
    # A GPU would finish a small product sooner than Python can launch the next.
    rows = torch.randn(32768 if weight.is_cuda else 4096, weight.shape[1], device=weight.device).to(
        weight.dtype
    )

    def product() -> None:
        for first in range(0, cells, len(rows)):
            torch.mm(rows[: cells - first], weight.detach().T)

    return {"forward alone": torch.no_grad()(fused), "one product by torch.mm": product}


def torch_may_crawl(weight: Tensor) -> bool:
    """Without bfloat16 instructions, PyTorch takes twenty minutes for a step of half a minute in float32."""
    return weight.dtype == torch.bfloat16 and not weight.is_cuda and not card.tiny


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
        return librnnt.torch.joint_rnnt_loss(
            encoder, predictor, weight, bias, *given, reduction="sum", **options
        )

    def logits() -> Tensor:
        return torch.nn.functional.linear((encoder[:, :, None] + predictor[:, None]).tanh(), weight, bias)

    cells = int((frames * (counts + 1)).sum())
    print_shares(name, fused, cells)
    losses: dict[str, Loss] = {"librnnt": fused}
    others: dict[str, Callable[[], Any]] = {}
    if kind in ("random", "peaked"):
        losses["librnnt, every row"] = lambda: fused(every_row=True)
        losses["librnnt, no floor"] = lambda: fused(occupancy_floor=-1)
        others = yardsticks(fused, weight, cells)
        pruning = inputs, labels.long(), boundary_of(frames, counts)
        losses["pruned, librnnt"] = lambda: k2_pruned(librnnt.torch, *pruning)
        if k2 := optional("fast_rnnt"):
            losses["k2 pruned"] = lambda: k2_pruned(k2, *pruning)
    if kind == "random" and not torch_may_crawl(weight):
        losses["unfused, librnnt"] = lambda: librnnt.torch.rnnt_loss(logits(), *given, 0, reduction="sum")
        if has_warp_transducer(device):
            losses["unfused, warp-transducer"] = lambda: warp_transducer(logits(), *given)
    race_steps(name, losses, inputs, others=others, unchecked=["pruned, librnnt", "k2 pruned"], memory=True)


def scratch(name: str, device: str, width: int, classes: int, threads: int) -> None:
    """What the joiner would ask for on a large machine. Sizes depend on shapes alone, so nothing is run."""
    batch, (frames, count) = len(LIBRISPEECH), map(max, zip(*LIBRISPEECH, strict=True))
    floats = (batch, frames, width), (batch, count + 1, width), (classes, width), (classes,)
    op = _op.create("joint_transducer_loss", {})
    for dtype in ("float32", "bfloat16"):
        given = [(dtype, x) for x in floats] + [("int32", x) for x in ((batch, count), (batch,), (batch,))]
        forms = (*((kind, shape, None, -1) for kind, shape in given), *[None] * len(op.operator.inputs))
        size = max(
            _op.Pass(op, which, threads, forms).workspace_bytes for which in (_op.FORWARD, _op.BACKWARD)
        )
        print(f"{name}: {size / 2**20:.0f} MiB at V = {classes} on {threads} threads, in {dtype}")


WORKLOADS = {
    "joint": (joint, LIBRISPEECH[:8], 512, 500, torch.float32, "random"),
    "joint-bf16": (joint, LIBRISPEECH[:8], 512, 500, torch.bfloat16, "random"),
    "peaked": (joint, LIBRISPEECH[:8], 512, 500, torch.float32, "peaked"),
    "peaked-bf16": (joint, LIBRISPEECH[:8], 512, 500, torch.bfloat16, "peaked"),
    "joint-4096": (joint, LIBRISPEECH, 512, 4096, torch.bfloat16, "alone"),
    "joint-scratch": (scratch, 512, 4096, 128),
}
