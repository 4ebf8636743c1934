"""The joiner and the RNN-T loss in one operation, without the (B, T, U + 1, V) tensor."""

from typing import Any

import torch
from torch import Tensor

from .._arrays import seed_words
from .._library import choice
from .._options import Kernels, Lattice, documented
from ._batches import Lengths, as_tensor, fit_labels, reduce, require_tensor
from ._call import call
from ._modules import INHERIT, Inherit, keeps_options


def _autocast(tensor: Tensor | None) -> Tensor | None:
    """What autocast does to the operands of a linear layer."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point() or tensor.dtype == torch.float64:
        return tensor
    device = tensor.device.type
    return tensor.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else tensor


@documented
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
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    band_width: int = 0,
) -> Any:
    """The exact RNN-T loss of activation(encoder[:, :, None] + predictor[:, None]) @ weight.T + bias.

    encoder is (B, T, D), predictor (B, U + 1, D) and weight (V, D). Without a seed, dropout draws from
    torch's generator.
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
        inputs["band_starts"] = require_tensor("ranges", ranges, 3)[:, :, 0]
        band_width = ranges.shape[2]
    attributes = {
        "blank": blank,
        "activation": activation,
        "dropout": dropout,
        "lattice": lattice,
        "delay_penalty": delay_penalty,
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
        "band_width": band_width,
    }
    costs, _, kept_cells, _ = call("joint_rnnt_loss", inputs, attributes, names={"band_starts": "ranges"})
    return (reduce(costs, reduction), kept_cells) if return_kept_cells else reduce(costs, reduction)


@documented
class JointRNNTLoss(torch.nn.Module):
    """A joiner's output layer together with its loss. Dropout applies only in training."""

    options: dict[str, Any]

    @keeps_options(besides=("bias", "blank", "activation", "reduction", "dropout", "device", "dtype"))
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
        seed: int | None = None,
        ranges: Tensor | None = None,
        label_windows: Tensor | None = None,
        return_kept_cells: bool = False,
        lattice: Lattice = "regular",
        delay_penalty: float = 0.0,
        fastemit_lambda: float = 0.0,
        occupancy_floor: float = 0.0,
        zero_infinity: bool = False,
        clamp: float = 0.0,
        kernels: Kernels = "best",
        band_width: int = 0,
    ) -> None:
        super().__init__()
        choice("activation", activation, ("tanh", "relu", "identity"))
        self.output = torch.nn.Linear(width, classes, bias, device, dtype)
        self.blank = blank
        self.reduction = reduction
        self.activation = activation
        self.dropout = dropout

    @documented
    def forward(
        self,
        encoder: Tensor,
        predictor: Tensor,
        labels: Tensor,
        input_lengths: Lengths,
        label_lengths: Lengths,
        *,
        blank: int | Inherit = INHERIT,
        activation: str | Inherit = INHERIT,
        reduction: str | Inherit = INHERIT,
        dropout: float | Inherit = INHERIT,
        seed: int | Inherit | None = INHERIT,
        ranges: Tensor | Inherit | None = INHERIT,
        label_windows: Tensor | Inherit | None = INHERIT,
        return_kept_cells: bool | Inherit = INHERIT,
        lattice: Lattice | Inherit = INHERIT,
        delay_penalty: float | Inherit = INHERIT,
        fastemit_lambda: float | Inherit = INHERIT,
        occupancy_floor: float | Inherit = INHERIT,
        zero_infinity: bool | Inherit = INHERIT,
        clamp: float | Inherit = INHERIT,
        kernels: Kernels | Inherit = INHERIT,
        band_width: int | Inherit = INHERIT,
    ) -> Any:
        """The loss. An option given here overrides the module's for this call."""
        given = {
            "blank": blank,
            "activation": activation,
            "reduction": reduction,
            "dropout": dropout,
            "seed": seed,
            "ranges": ranges,
            "label_windows": label_windows,
            "return_kept_cells": return_kept_cells,
            "lattice": lattice,
            "delay_penalty": delay_penalty,
            "fastemit_lambda": fastemit_lambda,
            "occupancy_floor": occupancy_floor,
            "zero_infinity": zero_infinity,
            "clamp": clamp,
            "kernels": kernels,
            "band_width": band_width,
        }
        settings: dict[str, Any] = {
            "blank": self.blank,
            "reduction": self.reduction,
            "activation": self.activation,
            "dropout": self.dropout if self.training else 0.0,
            **self.options,
            **{name: value for name, value in given.items() if value is not INHERIT},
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
