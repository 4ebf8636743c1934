"""The transducer's lattice alone, for losses whose arc scores are made in PyTorch."""

from typing import Any

from torch import Tensor

from ..family import LatticeResult
from ._batches import Lengths, as_tensor
from ._call import call


def rnnt_lattice(
    arc_scores: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    label_windows: Tensor | None = None,
    **options: Any,
) -> LatticeResult:
    """Sums all paths over arc_scores (B, T, U + 1, 2): the log-scores of each cell's blank and label."""
    inputs = {
        "arc_scores": arc_scores,
        "input_lengths": as_tensor("input_lengths", input_lengths),
        "label_lengths": as_tensor("label_lengths", label_lengths),
        "label_windows": label_windows,
    }
    costs, outcomes, posteriors = call("rnnt_lattice", inputs, options)
    return LatticeResult(costs, posteriors, outcomes)
