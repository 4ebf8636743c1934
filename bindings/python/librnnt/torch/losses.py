"""The RNN-T and CTC losses, with the signatures of torchaudio and torch."""

from typing import Any

import torch
from torch import Tensor

from .._options import (
    DEFAULT_FALSE,
    DEFAULT_TRUE,
    Kernels,
    Lattice,
    documented,
    takes_log_probs,
)
from ._batches import (
    Lengths,
    as_tensor,
    pad_concatenated,
    padded_or_packed,
    reduce,
    require_tensor,
    whole_labels,
)
from ._call import call
from ._modules import keeps_options


@documented
def rnnt_loss(
    logits: Tensor,
    targets: Tensor,
    logit_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = -1,
    clamp: float = -1,
    reduction: str = "mean",
    fused_log_softmax: bool = DEFAULT_TRUE,
    *,
    log_probs: bool | None = None,
    label_windows: Tensor | None = None,
    inplace: bool = False,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    kernels: Kernels = "best",
    max_frames: int = 0,
) -> Tensor:
    """torchaudio.functional.rnnt_loss, for logits (B, T, U + 1, V) or packed logits (N, V)."""
    require_tensor("logits", logits, 4, 2)
    labels = require_tensor("targets", targets, 2)
    frames, counts = as_tensor("logit_lengths", logit_lengths), as_tensor("target_lengths", target_lengths)
    name, inputs, of_layout = padded_or_packed("rnnt_loss", logits, labels, frames, counts, max_frames)
    inputs["label_windows"] = label_windows
    attributes = {
        "blank": blank,
        "log_probs": takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax),
        "lattice": lattice,
        "delay_penalty": delay_penalty,
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
        **of_layout,
    }
    names = {"labels": "targets", "input_lengths": "logit_lengths", "label_lengths": "target_lengths"}
    return reduce(call(name, inputs, attributes, inplace=inplace, names=names)[0], reduction)


@documented
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    *,
    fused_log_softmax: bool = False,
    inplace: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
) -> Tensor:
    """torch.nn.functional.ctc_loss, for log_probs (T, B, V) or (T, V).

    The gradient is the true one, which equals torch's after a log_softmax, and is 0 where there is no path.
    With fused_log_softmax, pass the logits themselves: that is faster. "mean" first divides each cost by
    its target's length.
    """
    unbatched = require_tensor("log_probs", log_probs, 3, 2).dim() == 2
    logits = log_probs[None] if unbatched else log_probs.transpose(0, 1)
    labels = whole_labels(require_tensor("targets", targets, 2, 1))
    frames = as_tensor("input_lengths", input_lengths).reshape(-1)
    counts = kept = as_tensor("target_lengths", target_lengths).reshape(-1)
    if labels.dim() == 1 and unbatched:
        labels = labels[None]
    elif labels.dim() == 1:
        labels, kept = pad_concatenated(labels, counts, logits.shape[1])
    inputs = {"logits": logits, "labels": labels, "input_lengths": frames, "label_lengths": kept}
    attributes = {
        "blank": blank,
        "log_probs": not fused_log_softmax,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
    }
    names = {"logits": "log_probs", "labels": "targets", "label_lengths": "target_lengths"}
    costs = call("ctc_loss", inputs, attributes, inplace=inplace, names=names)[0]
    if reduction == "mean":
        costs = costs / counts.to(costs.device, non_blocking=costs.is_cuda).clamp(min=1)
    return reduce(costs[0] if unbatched else costs, reduction)


@documented
class RNNTLoss(torch.nn.Module):
    """torchaudio.transforms.RNNTLoss, with the further options of rnnt_loss."""

    options: dict[str, Any]

    @keeps_options(besides=("log_probs",))
    def __init__(
        self,
        blank: int = -1,
        clamp: float = -1.0,
        reduction: str = "mean",
        fused_log_softmax: bool = DEFAULT_TRUE,
        *,
        log_probs: bool | None = None,
        label_windows: Tensor | None = None,
        inplace: bool = False,
        lattice: Lattice = "regular",
        delay_penalty: float = 0.0,
        fastemit_lambda: float = 0.0,
        occupancy_floor: float = 0.0,
        zero_infinity: bool = False,
        kernels: Kernels = "best",
        max_frames: int = 0,
    ) -> None:
        super().__init__()
        self.blank = blank
        self.clamp = clamp
        self.reduction = reduction
        self.fused_log_softmax = not takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax)

    def forward(
        self, logits: Tensor, targets: Tensor, logit_lengths: Lengths, target_lengths: Lengths
    ) -> Tensor:
        settings = self.blank, self.clamp, self.reduction, self.fused_log_softmax
        return rnnt_loss(logits, targets, logit_lengths, target_lengths, *settings, **self.options)


@documented
class CTCLoss(torch.nn.Module):
    """torch.nn.CTCLoss, with the further options of ctc_loss."""

    options: dict[str, Any]

    @keeps_options()
    def __init__(
        self,
        blank: int = 0,
        reduction: str = "mean",
        zero_infinity: bool = False,
        *,
        log_probs: bool | None = None,
        fused_log_softmax: bool = DEFAULT_FALSE,
        inplace: bool = False,
        clamp: float = 0.0,
        kernels: Kernels = "best",
    ) -> None:
        super().__init__()
        self.blank = blank
        self.reduction = reduction
        self.zero_infinity = zero_infinity

    def forward(
        self, log_probs: Tensor, targets: Tensor, input_lengths: Lengths, target_lengths: Lengths
    ) -> Tensor:
        settings = self.blank, self.reduction, self.zero_infinity
        return ctc_loss(log_probs, targets, input_lengths, target_lengths, *settings, **self.options)
