"""The transducer's lattice alone, for losses whose arc scores are made in PyTorch."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._batches import Lengths, as_tensor, require_tensor
from ._ops import call


class LatticeResult(NamedTuple):
    costs: Tensor
    """(B,), differentiable."""
    blank_posteriors: Tensor
    """(B, T, U + 1)."""
    label_posteriors: Tensor
    """(B, T, U)."""


def rnnt_lattice(
    blank_scores: Tensor,
    label_scores: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    label_windows: Tensor | None = None,
    **options: Any,
) -> LatticeResult:
    """Sums all paths over the log-scores of blank arcs, (B, T, U + 1), and label arcs, (B, T, U)."""
    batch, frames, rows = require_tensor("blank_scores", blank_scores, 3).shape
    if require_tensor("label_scores", label_scores, 3).shape != (batch, frames, rows - 1):
        raise ValueError(
            f"label_scores has shape {tuple(label_scores.shape)}; it must be {batch, frames, rows - 1}"
        )
    inputs = {
        "arc_scores": torch.stack([blank_scores, torch.nn.functional.pad(label_scores, (0, 1))], -1),
        "input_lengths": as_tensor("input_lengths", input_lengths),
        "label_lengths": as_tensor("label_lengths", label_lengths),
        "label_windows": label_windows,
    }
    costs, _, posteriors = call("rnnt_lattice", inputs, options)
    return LatticeResult(costs, posteriors[..., 0], posteriors[:, :, :-1, 1])
