"""The token-and-duration (TDT) and multi-blank losses, as NeMo defines them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._batches import Lengths, as_tensor, fit_labels, reduce, require_tensor
from ._call import call
from .losses import rnnt_loss


def _loss(
    name: str,
    logits: Tensor,
    labels: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    reduction: str,
    inplace: bool = False,
    **attributes: Any,
) -> Tensor:
    inputs = {
        "logits": require_tensor("logits", logits, 4),
        "labels": fit_labels(require_tensor("labels", labels, 2), logits.shape[2] - 1),
        "input_lengths": as_tensor("input_lengths", input_lengths),
        "label_lengths": as_tensor("label_lengths", label_lengths),
    }
    return reduce(call(name, inputs, attributes, inplace=inplace)[0], reduction)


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
    **options: Any,
) -> Tensor:
    """Each row of logits (B, T, U + 1, V) holds the tokens, then one entry for each duration.

    A negative blank counts from the end of the tokens. sigma is subtracted from the score of every arc.
    """
    options |= {"blank": blank, "durations": list(durations), "sigma": sigma}
    return _loss("tdt_loss", logits, labels, input_lengths, label_lengths, reduction, **options)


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
    **options: Any,
) -> Tensor:
    """Class blank - 1 - i is a blank that advances big_blank_durations[i] frames."""
    options |= {"blank": blank, "big_blank_durations": list(big_blank_durations), "sigma": sigma}
    return _loss("multiblank_rnnt_loss", logits, labels, input_lengths, label_lengths, reduction, **options)


class TDTLoss(torch.nn.Module):
    """tdt_loss; but in training, with probability omega, a whole batch gets the plain loss of its tokens."""

    def __init__(
        self,
        blank: int,
        durations: Sequence[int],
        sigma: float = 0.0,
        omega: float = 0.0,
        reduction: str = "mean",
        **options: Any,
    ) -> None:
        super().__init__()
        if not 0 <= omega <= 1:
            raise ValueError(f"omega is {omega}; it must be in [0, 1]")
        self.blank = blank
        self.durations = list(durations)
        self.sigma = sigma
        self.omega = omega
        self.reduction = reduction
        self.options = options

    def forward(
        self, logits: Tensor, labels: Tensor, input_lengths: Lengths, label_lengths: Lengths
    ) -> Tensor:
        transcripts = labels, input_lengths, label_lengths
        options = {"blank": self.blank, "reduction": self.reduction, **self.options}
        if self.training and self.omega > 0 and torch.rand((), device="cpu") < self.omega:
            return rnnt_loss(logits[..., : -len(self.durations)], *transcripts, **options)
        return tdt_loss(logits, *transcripts, durations=self.durations, sigma=self.sigma, **options)
