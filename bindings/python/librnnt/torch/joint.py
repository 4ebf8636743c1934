"""The joiner and the RNN-T loss in one operation, without the (B, T, U + 1, V) tensor."""

from typing import Any

import torch
from torch import Tensor

from .._arrays import seed_words
from .._library import choice
from ._batches import Lengths, as_tensor, fit_labels, reduce, require_tensor
from ._call import call


def _autocast(tensor: Tensor | None) -> Tensor | None:
    """What autocast does to the operands of a linear layer."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point() or tensor.dtype == torch.float64:
        return tensor
    device = tensor.device.type
    return tensor.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else tensor


def joint_rnnt_loss(
    encoder: Tensor,
    predictor: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    blank: int = 0,
    activation: str = "tanh",
    reduction: str = "mean",
    dropout: float = 0.0,
    seed: int | None = None,
    ranges: Tensor | None = None,
    label_windows: Tensor | None = None,
    return_kept_cells: bool = False,
    **options: Any,
) -> Any:
    """The exact RNN-T loss of activation(encoder[:, :, None] + predictor[:, None]) @ weight.T + bias.

    encoder is (B, T, D), predictor (B, U + 1, D) and weight (V, D). Dropout follows the activation; without a
    seed it draws from torch's generator. ranges, from get_rnnt_prune_ranges, keeps only those cells.
    With return_kept_cells the result is (loss, the cells of each utterance that backward will visit).
    """
    device = require_tensor("encoder", encoder, 3).device
    inputs = {
        "encoder": _autocast(encoder),
        "predictor": _autocast(require_tensor("predictor", predictor, 3)),
        "weight": _autocast(weight),
        "bias": _autocast(bias),
        "labels": fit_labels(require_tensor("labels", labels, 2), predictor.shape[1] - 1),
        "input_lengths": as_tensor("input_lengths", input_lengths),
        "label_lengths": as_tensor("label_lengths", label_lengths),
        "label_windows": label_windows,
    }
    if dropout and seed is None:
        inputs["seed"] = torch.randint(-(2**31), 2**31 - 1, (2,), dtype=torch.int32, device=device)
    elif dropout and seed is not None:
        inputs["seed"] = torch.stack(
            [torch.full((), word, dtype=torch.int32, device=device) for word in seed_words(seed)]
        )
    if ranges is not None:
        inputs["band_starts"], options["band_width"] = (
            require_tensor("ranges", ranges, 3)[:, :, 0],
            ranges.shape[2],
        )
    attributes = {"blank": blank, "activation": activation, "dropout": dropout, **options}
    costs, _, kept_cells, _ = call("joint_rnnt_loss", inputs, attributes, names={"band_starts": "ranges"})
    return (reduce(costs, reduction), kept_cells) if return_kept_cells else reduce(costs, reduction)


class JointRNNTLoss(torch.nn.Module):
    """A joiner's output layer together with its loss. Options are those of joint_rnnt_loss."""

    def __init__(
        self,
        width: int,
        classes: int,
        *,
        bias: bool = True,
        blank: int = 0,
        activation: str = "tanh",
        reduction: str = "mean",
        dropout: float = 0.0,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        choice("activation", activation, ("tanh", "relu", "identity"))
        self.output = torch.nn.Linear(width, classes, bias, device, dtype)
        self.blank = blank
        self.reduction = reduction
        self.activation = activation
        self.dropout = dropout
        self.options = options

    def forward(
        self,
        encoder: Tensor,
        predictor: Tensor,
        labels: Tensor,
        input_lengths: Lengths,
        label_lengths: Lengths,
        **options: Any,
    ) -> Any:
        settings = {
            "blank": self.blank,
            "reduction": self.reduction,
            "activation": self.activation,
            "dropout": self.dropout if self.training else 0.0,
            **self.options,
            **options,
        }
        return joint_rnnt_loss(
            encoder,
            predictor,
            self.output.weight,
            self.output.bias,
            labels,
            input_lengths,
            label_lengths,
            **settings,
        )

    def logits(self, encoder: Tensor, predictor: Tensor) -> Tensor:
        """For decoding: the logits of any rows that broadcast together, without dropout."""
        hidden = encoder + predictor
        logits: Tensor = self.output(
            hidden if self.activation == "identity" else getattr(torch, self.activation)(hidden)
        )
        return logits
