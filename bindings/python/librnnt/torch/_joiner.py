"""What the fused joiners of every lattice share: their inputs, their results and their output layer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._arrays import seed_words
from .._library import choice
from ._batches import Lengths, as_tensor, fit_labels, reduce, require_tensor
from ._modules import INHERIT

_HAS_FP32_PRECISION = hasattr(torch.backends, "fp32_precision")


def _autocast(tensor: Tensor | None) -> Tensor | None:
    """What autocast does to the operands of a linear layer."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point() or tensor.dtype == torch.float64:
        return tensor
    device = tensor.device.type
    return tensor.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else tensor


def joiner_inputs(
    encoder: Tensor,
    predictor: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    dropout: float,
    seed: int | None,
) -> dict[str, Tensor | None]:
    device = require_tensor("encoder", encoder, 3).device
    inputs = {
        "encoder": _autocast(encoder),
        "predictor": _autocast(require_tensor("predictor", predictor, 3)),
        "weight": _autocast(weight),
        "bias": _autocast(bias),
        "labels": fit_labels(require_tensor("labels", labels, 2), predictor.shape[1] - 1),
        "input_lengths": as_tensor("input_lengths", input_lengths),
        "label_lengths": as_tensor("label_lengths", label_lengths),
    }
    if dropout and seed is None:
        inputs["seed"] = torch.randint(-(2**31), 2**31 - 1, (2,), dtype=torch.int32, device=device)
    elif dropout and seed is not None:
        inputs["seed"] = torch.stack(
            [torch.full((), word, dtype=torch.int32, device=device) for word in seed_words(seed)]
        )
    return inputs


def allows_tf32() -> bool:
    """Whether PyTorch's own float32 products on a GPU may use TF32."""
    matmul = torch.backends.cuda.matmul
    # From PyTorch 2.9 the older setting raises once the newer has been used.
    return bool(matmul.fp32_precision == "tf32" if _HAS_FP32_PRECISION else matmul.allow_tf32)


def joiner_result(
    outputs: Sequence[Tensor], reduction: str, with_kept_cells: bool, with_full_rows: bool
) -> Any:
    """The loss; or a tuple of it and the counts that are wanted."""
    costs, _, kept_cells, full_rows, _ = outputs
    loss = reduce(costs, reduction)
    counts = ([kept_cells] if with_kept_cells else []) + ([full_rows] if with_full_rows else [])
    return (loss, *counts) if counts else loss


class JoinerModule(torch.nn.Module):
    """Owns the output layer, and the options that go to the loss's function."""

    options: dict[str, Any]

    def __init__(
        self, output: torch.nn.Linear, blank: int, activation: str, reduction: str, dropout: float
    ) -> None:
        super().__init__()
        choice("activation", activation, ("tanh", "relu", "identity"))
        self.output = output
        self.blank = blank
        self.reduction = reduction
        self.activation = activation
        self.dropout = dropout

    def _settings(self, of_this_call: dict[str, Any]) -> dict[str, Any]:
        return {
            "blank": self.blank,
            "reduction": self.reduction,
            "activation": self.activation,
            "dropout": self.dropout if self.training else 0.0,
            **self.options,
            **{name: value for name, value in of_this_call.items() if value is not INHERIT},
        }

    def logits(self, encoder: Tensor, predictor: Tensor) -> Tensor:
        """For decoding: the logits of any rows that broadcast together, without dropout."""
        hidden = encoder + predictor
        logits: Tensor = self.output(
            hidden if self.activation == "identity" else getattr(torch, self.activation)(hidden)
        )
        return logits


# The keywords of a constructor that are not kept in `options`.
OF_THE_MODULE = ("bias", "blank", "activation", "reduction", "dropout", "device", "dtype")
