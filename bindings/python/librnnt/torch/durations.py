"""The token-and-duration (TDT) and multi-blank losses, as NeMo defines them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._options import DEFAULT_TRUE, Kernels, documented, takes_log_probs
from ._batches import Lengths, as_tensor, padded_or_packed, reduce, require_tensor
from ._call import call
from ._modules import keeps_options
from .losses import rnnt_loss


def _loss(
    name: str,
    logits: Tensor,
    labels: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    reduction: str,
    inplace: bool,
    max_frames: int,
    attributes: dict[str, Any],
) -> Tensor:
    name, inputs, of_layout = padded_or_packed(
        name,
        require_tensor("logits", logits, 4, 2),
        require_tensor("labels", labels, 2),
        as_tensor("input_lengths", input_lengths),
        as_tensor("label_lengths", label_lengths),
        max_frames,
    )
    return reduce(call(name, inputs, {**attributes, **of_layout}, inplace=inplace)[0], reduction)


@documented
def tdt_loss(
    logits: Tensor,
    labels: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    blank: int,
    durations: Sequence[int],
    sigma: float = 0.0,
    reduction: str = "mean",
    log_probs: bool | None = None,
    fused_log_softmax: bool = DEFAULT_TRUE,
    inplace: bool = False,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    max_frames: int = 0,
) -> Tensor:
    """Each row of logits (B, T, U + 1, V) holds the tokens, then one entry for each duration.

    Logits may be packed, (N, V), as in rnnt_loss. A negative blank counts from the end of the tokens.
    """
    attributes = {
        "blank": blank,
        "durations": list(durations),
        "sigma": sigma,
        "log_probs": takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax),
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
    }
    return _loss(
        "tdt_loss", logits, labels, input_lengths, label_lengths, reduction, inplace, max_frames, attributes
    )


@documented
def multiblank_rnnt_loss(
    logits: Tensor,
    labels: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    blank: int,
    big_blank_durations: Sequence[int],
    sigma: float = 0.0,
    reduction: str = "mean",
    log_probs: bool | None = None,
    fused_log_softmax: bool = DEFAULT_TRUE,
    inplace: bool = False,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    max_frames: int = 0,
) -> Tensor:
    """Class blank - 1 - i is a blank that advances big_blank_durations[i] frames. Logits may be packed."""
    attributes = {
        "blank": blank,
        "big_blank_durations": list(big_blank_durations),
        "sigma": sigma,
        "log_probs": takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax),
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
    }
    return _loss(
        "multiblank_rnnt_loss",
        logits,
        labels,
        input_lengths,
        label_lengths,
        reduction,
        inplace,
        max_frames,
        attributes,
    )


def checked_omega(omega: float) -> float:
    if not 0 <= omega <= 1:
        raise ValueError(f"omega is {omega}; it must be in [0, 1]")
    return omega


def draws_plain_loss(omega: float) -> bool:
    """True with probability omega. At 0 it draws nothing, and so keeps a compiled graph whole."""
    return omega > 0 and bool(torch.rand((), device="cpu") < omega)


@documented
class TDTLoss(torch.nn.Module):
    """tdt_loss; but in training, with probability omega, a whole batch gets the plain loss of its tokens."""

    options: dict[str, Any]

    @keeps_options()
    def __init__(
        self,
        blank: int,
        durations: Sequence[int],
        sigma: float = 0.0,
        omega: float = 0.0,
        reduction: str = "mean",
        *,
        log_probs: bool | None = None,
        fused_log_softmax: bool = DEFAULT_TRUE,
        inplace: bool = False,
        fastemit_lambda: float = 0.0,
        occupancy_floor: float = 0.0,
        zero_infinity: bool = False,
        clamp: float = 0.0,
        kernels: Kernels = "best",
        max_frames: int = 0,
    ) -> None:
        super().__init__()
        self.blank = blank
        self.durations = list(durations)
        self.sigma = sigma
        self.omega = checked_omega(omega)
        self.reduction = reduction

    def forward(
        self, logits: Tensor, labels: Tensor, input_lengths: Lengths, label_lengths: Lengths
    ) -> Tensor:
        transcripts = labels, input_lengths, label_lengths
        options = {"blank": self.blank, "reduction": self.reduction, **self.options}
        if self.training and draws_plain_loss(self.omega):
            return rnnt_loss(logits[..., : -len(self.durations)], *transcripts, **options)
        return tdt_loss(logits, *transcripts, durations=self.durations, sigma=self.sigma, **options)
