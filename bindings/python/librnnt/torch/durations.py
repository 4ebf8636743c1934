"""The token-and-duration (TDT) and multi-blank losses, as NeMo defines them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._options import DEFAULT_TRUE, Kernels, documented, takes_log_probs
from ._batches import Lengths, as_tensor, fit_labels, reduce, require_tensor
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
    attributes: dict[str, Any],
) -> Tensor:
    inputs = {
        "logits": require_tensor("logits", logits, 4),
        "labels": fit_labels(require_tensor("labels", labels, 2), logits.shape[2] - 1),
        "input_lengths": as_tensor("input_lengths", input_lengths),
        "label_lengths": as_tensor("label_lengths", label_lengths),
    }
    return reduce(call(name, inputs, attributes, inplace=inplace)[0], reduction)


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
) -> Tensor:
    """Each row of logits (B, T, U + 1, V) holds the tokens, then one entry for each duration.

    A negative blank counts from the end of the tokens.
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
    return _loss("tdt_loss", logits, labels, input_lengths, label_lengths, reduction, inplace, attributes)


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
) -> Tensor:
    """Class blank - 1 - i is a blank that advances big_blank_durations[i] frames."""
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
        "multiblank_rnnt_loss", logits, labels, input_lengths, label_lengths, reduction, inplace, attributes
    )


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
    ) -> None:
        super().__init__()
        if not 0 <= omega <= 1:
            raise ValueError(f"omega is {omega}; it must be in [0, 1]")
        self.blank = blank
        self.durations = list(durations)
        self.sigma = sigma
        self.omega = omega
        self.reduction = reduction

    def forward(
        self, logits: Tensor, labels: Tensor, input_lengths: Lengths, label_lengths: Lengths
    ) -> Tensor:
        transcripts = labels, input_lengths, label_lengths
        options = {"blank": self.blank, "reduction": self.reduction, **self.options}
        if self.training and self.omega > 0 and torch.rand((), device="cpu") < self.omega:
            return rnnt_loss(logits[..., : -len(self.durations)], *transcripts, **options)
        return tdt_loss(logits, *transcripts, durations=self.durations, sigma=self.sigma, **options)
