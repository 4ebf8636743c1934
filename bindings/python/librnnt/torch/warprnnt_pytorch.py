"""The interface of the package warprnnt_pytorch, which ESPnet imports, with its defaults. The blank is 0."""

from typing import Any

import torch
from torch import Tensor

from ._toolkits.costs import transducer_loss

__all__ = ["RNNTLoss", "rnnt_loss"]


def rnnt_loss(
    acts: Tensor,
    labels: Tensor,
    act_lens: Tensor,
    label_lens: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    fastemit_lambda: float = 0.001,
) -> Tensor:
    """The RNN-T loss of logits (B, T, U + 1, V). A reduced loss has shape (1,).

    >>> from librnnt.torch.warprnnt_pytorch import rnnt_loss
    >>> rnnt_loss(torch.zeros(1, 4, 3, 5), torch.tensor([[1, 2]]), torch.tensor([4]), torch.tensor([2])).shape
    torch.Size([1])
    """
    settings: dict[str, Any] = {"blank": blank, "reduction": reduction, "fastemit_lambda": fastemit_lambda}
    loss = transducer_loss(acts, labels, act_lens, label_lens, refuses_blank_labels=True, **settings)
    return loss.reshape(-1)


class RNNTLoss(torch.nn.Module):
    """rnnt_loss as a module. As in the package, its last two settings are in the other order.

    >>> from librnnt.torch.warprnnt_pytorch import RNNTLoss
    >>> batch = torch.zeros(1, 4, 3, 5), torch.tensor([[1, 2]]), torch.tensor([4]), torch.tensor([2])
    >>> round(RNNTLoss()(*batch).item(), 2)
    7.35
    """

    def __init__(self, blank: int = 0, fastemit_lambda: float = 0.001, reduction: str = "mean") -> None:
        super().__init__()
        self.blank = blank
        self.reduction = reduction
        self.fastemit_lambda = fastemit_lambda

    def forward(self, acts: Tensor, labels: Tensor, act_lens: Tensor, label_lens: Tensor) -> Tensor:
        return rnnt_loss(acts, labels, act_lens, label_lens, self.blank, self.reduction, self.fastemit_lambda)
