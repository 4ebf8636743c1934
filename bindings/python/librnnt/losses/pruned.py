"""The steps of pruned RNN-T: the bare lattice, the choice of bands, and the loss within them."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from .._inputs.arrays import Array
from .._inputs.batching import takes_one_or_many
from .._inputs.options import Kernels, Lattice, documented
from .operator import Loss, Run, loss_of, run_transducer


class LatticeResult(NamedTuple):
    """What rnnt_lattice returns, as arrays of the framework that was called."""

    costs: Any
    """(B,). Only these can be differentiated."""
    posteriors: Any
    """Shaped as the arc scores, of which they are minus the gradient."""
    outcomes: Any


@documented
def rnnt_lattice(
    arc_scores: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    num_threads: int = 0,
    label_windows: ArrayLike | None = None,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
) -> LatticeResult:
    """Sums all paths over arc_scores (B, T, U + 1, 2): the log-scores of each cell's blank and label."""
    inputs = {
        "arc_scores": arc_scores,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "label_windows": label_windows,
    }
    return LatticeResult(
        **Run("rnnt_lattice", inputs, locals(), for_backward=False, threads=num_threads).outputs
    )


@documented
def choose_bands(
    posteriors: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    band_width: int,
    *,
    lattice: Lattice = "regular",
    num_threads: int = 0,
) -> Array:
    """(B, T): the first cell of each frame's band. They hold a path whenever bands of this width can."""
    inputs = {"posteriors": posteriors, "input_lengths": input_lengths, "label_lengths": label_lengths}
    run = Run("choose_bands", inputs, locals(), for_backward=False, threads=num_threads)
    return run.outputs["band_starts"]


@documented
@takes_one_or_many(4)
def pruned_rnnt_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    band_starts: ArrayLike,
    *,
    blank: int = 0,
    log_probs: bool = False,
    num_threads: int = 0,
    gradients: bool = True,
    label_windows: ArrayLike | None = None,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
) -> Loss[Array]:
    """The RNN-T loss of logits (B, T, width, V), whose row j of frame t is cell (t, band_starts[t] + j)."""
    inputs = {
        "logits": logits,
        "labels": labels,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "band_starts": band_starts,
    }
    return loss_of(run_transducer("pruned_rnnt_loss", inputs, locals()))
