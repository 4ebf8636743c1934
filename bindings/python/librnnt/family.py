"""The rest of the transducer family on NumPy arrays: the bare lattice, pruning, TDT and multi-blank.

Options have the names of the table's attributes, so each function hands on its locals(); see _op.create.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from ._arrays import Array
from ._forgiving import UNPADDED, takes_one_or_many
from ._numpy_ops import Run
from ._options import Activation, Kernels, Lattice, documented
from .losses import JointLoss, Loss, padded_or_packed, run_joiner, run_loss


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
) -> Loss[Array]:
    """The RNN-T loss of logits (B, T, width, V), whose row j of frame t is cell (t, band_starts[t] + j)."""
    inputs = {
        "logits": logits,
        "labels": labels,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "band_starts": band_starts,
        "label_windows": label_windows,
    }
    return run_loss("pruned_rnnt_loss", inputs, locals(), gradients, num_threads)


@documented
@takes_one_or_many(4)
def tdt_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int,
    durations: Sequence[int],
    sigma: float = 0.0,
    log_probs: bool = False,
    num_threads: int = 0,
    gradients: bool = True,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    max_frames: int = 0,
) -> Loss[Array]:
    """The token-and-duration loss, of padded or packed logits as in rnnt_loss.

    Each row of the logits holds the tokens, then one entry for each duration.
    """
    name, inputs = padded_or_packed("tdt_loss", logits, labels, input_lengths, label_lengths, max_frames)
    return run_loss(name, inputs, locals(), gradients, num_threads)


@documented
@takes_one_or_many(4)
def multiblank_rnnt_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int,
    big_blank_durations: Sequence[int],
    sigma: float = 0.0,
    log_probs: bool = False,
    num_threads: int = 0,
    gradients: bool = True,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    max_frames: int = 0,
) -> Loss[Array]:
    """The multi-blank loss, of padded or packed logits as in rnnt_loss.

    Class blank - 1 - i is a blank that advances big_blank_durations[i] frames.
    """
    name, inputs = padded_or_packed(
        "multiblank_rnnt_loss", logits, labels, input_lengths, label_lengths, max_frames
    )
    return run_loss(name, inputs, locals(), gradients, num_threads)


@documented
@takes_one_or_many(3)
def joint_tdt_loss(
    encoder: ArrayLike,
    predictor: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int,
    durations: Sequence[int],
    sigma: float = 0.0,
    num_threads: int = 0,
    gradients: bool = True,
    seed: int | None = None,
    activation: Activation = "tanh",
    dropout: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    every_row: bool = False,
) -> JointLoss:
    """tdt_loss of a joiner, whose logits are never stored. The arrays are joint_rnnt_loss's.

    The last rows of the weight and the bias are those of the durations.
    """
    return run_joiner("joint_tdt_loss", locals())


@documented
@takes_one_or_many(3)
def joint_multiblank_rnnt_loss(
    encoder: ArrayLike,
    predictor: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int,
    big_blank_durations: Sequence[int],
    sigma: float = 0.0,
    num_threads: int = 0,
    gradients: bool = True,
    seed: int | None = None,
    activation: Activation = "tanh",
    dropout: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    every_row: bool = False,
) -> JointLoss:
    """multiblank_rnnt_loss of a joiner, whose logits are never stored. The arrays are joint_rnnt_loss's.

    Class blank - 1 - i is a blank that advances big_blank_durations[i] frames.
    """
    return run_joiner("joint_multiblank_rnnt_loss", locals())
