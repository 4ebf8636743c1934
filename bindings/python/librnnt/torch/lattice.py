"""The transducer's lattice alone, for losses whose arc scores are made in PyTorch."""

from typing import cast

from torch import Tensor

from .._inputs.options import Kernels, Lattice, documented
from ..losses.pruned import LatticeResult
from ._batches import Lengths, as_tensor, require_tensor, with_batch_axis
from ._operator.call import call
from ._torchscript import is_recorded, record, recordable


@recordable
@documented
def rnnt_lattice(
    arc_scores: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    label_windows: Tensor | None = None,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
) -> LatticeResult:
    """Sums all paths over arc_scores (B, T, U + 1, 2): the log-scores of each cell's blank and label.

    >>> costs = librnnt.torch.rnnt_lattice(torch.zeros(1, 4, 3, 2), [4], [2]).costs
    >>> torch.exp(-costs).round()  # Scores of 0 count the paths.
    tensor([10.])
    """
    if is_recorded(arc_scores, input_lengths):
        return cast(LatticeResult, record(rnnt_lattice, locals()))
    frames, counts = as_tensor("input_lengths", input_lengths), as_tensor("label_lengths", label_lengths)
    unbatched = require_tensor("arc_scores", arc_scores).dim() == 3 and frames.numel() == 1
    if unbatched:
        arc_scores, frames, counts = arc_scores[None], frames.reshape(-1), counts.reshape(-1)
        label_windows = with_batch_axis(label_windows)
    inputs = {
        "arc_scores": arc_scores,
        "input_lengths": frames,
        "label_lengths": counts,
        "label_windows": label_windows,
    }
    attributes = {
        "lattice": lattice,
        "delay_penalty": delay_penalty,
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
    }
    costs, outcomes, posteriors = call("rnnt_lattice", inputs, attributes)
    if unbatched:
        return LatticeResult(costs[0], posteriors[0], outcomes[0])
    return LatticeResult(costs, posteriors, outcomes)
