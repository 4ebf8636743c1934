"""The steps of pruned RNN-T: the bare lattice, the choice of bands, and the loss within them."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from .._inputs.arrays import Array
from .._inputs.batching import takes_one_or_many
from .._inputs.options import Kernels, Lattice, documented
from .operator import Loss, Run, loss_of, run_transducer


class LatticeResult(NamedTuple):
    """What rnnt_lattice returns, as arrays of the framework that was called.

    >>> result = librnnt.rnnt_lattice(np.zeros((1, 2, 2, 2)), [2], [1])
    >>> print(result.posteriors[0, :, 0, 1].round(2))  # The label is as likely on either frame.
    [0.5 0.5]
    """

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
    """Sums all paths over arc_scores (B, T, U + 1, 2): the log-scores of each cell's blank and label.

    >>> costs = librnnt.rnnt_lattice(np.zeros((1, 4, 3, 2)), [4], [2]).costs
    >>> print(np.exp(-costs).round())  # Scores of 0 count the paths.
    [10.]
    """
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
    """(B, T): the first cell of each frame's band. They hold a path whenever bands of this width can.

    >>> posteriors = librnnt.rnnt_lattice(np.zeros((1, 3, 4, 2)), [3], [3]).posteriors
    >>> print(librnnt.choose_bands(posteriors, [3], [3], band_width=2))
    [[0 1 2]]
    """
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
    """The RNN-T loss of logits (B, T, width, V), whose row j of frame t is cell (t, band_starts[t] + j).

    >>> logits, band_starts = np.zeros((1, 4, 2, 5)), [[0, 0, 1, 1]]
    >>> print(librnnt.pruned_rnnt_loss(logits, [[1, 2]], [4], [2], band_starts).costs.round(2))
    [8.27]
    """
    inputs = {
        "logits": logits,
        "labels": labels,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "band_starts": band_starts,
    }
    return loss_of(run_transducer("pruned_rnnt_loss", inputs, locals()))
