"""The rest of the transducer family on NumPy arrays: the bare lattice, pruning, TDT and multi-blank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import ArrayLike

from ._arrays import Array, fit_labels, floats
from ._numpy_ops import Run
from ._options import EmissionOptions, Lattice, TransducerOptions
from .losses import Loss, run_loss

if TYPE_CHECKING:
    from typing_extensions import Unpack


class LatticeResult(NamedTuple):
    """Arrays of the framework that was called."""

    costs: Any
    """(B,): the only differentiable one."""
    posteriors: Any
    """Shaped as the arc scores, of which they are minus the gradient."""
    outcomes: Any


def rnnt_lattice(
    arc_scores: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    num_threads: int = 0,
    label_windows: ArrayLike | None = None,
    **options: Unpack[TransducerOptions],
) -> LatticeResult:
    """Sums all paths over arc_scores (B, T, U + 1, 2): the log-scores of each cell's blank and label."""
    inputs = {
        "arc_scores": arc_scores,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "label_windows": label_windows,
    }
    return LatticeResult(
        **Run("rnnt_lattice", inputs, options, for_backward=False, threads=num_threads).outputs
    )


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
    attributes = {"band_width": band_width, "lattice": lattice}
    return Run("choose_bands", inputs, attributes, for_backward=False, threads=num_threads).outputs[
        "band_starts"
    ]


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
    **options: Unpack[TransducerOptions],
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
    return run_loss(
        "pruned_rnnt_loss",
        inputs,
        {"blank": blank, "log_probs": log_probs, **options},
        gradients,
        num_threads,
    )


def _inputs(
    logits: ArrayLike, labels: ArrayLike, input_lengths: ArrayLike, label_lengths: ArrayLike
) -> dict[str, Any]:
    rows = floats("logits", logits)
    fitted = fit_labels(labels, rows.shape[2] - 1 if rows.ndim == 4 else -1)
    return {"logits": rows, "labels": fitted, "input_lengths": input_lengths, "label_lengths": label_lengths}


def tdt_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int,
    durations: Sequence[int],
    sigma: float = 0.0,
    log_probs: bool = False,
    num_threads: int = 0,
    gradients: bool = True,
    **options: Unpack[EmissionOptions],
) -> Loss[Array]:
    """The token-and-duration loss.

    Each row of the logits holds the tokens, then one entry for each duration.
    """
    attributes = {"blank": blank, "durations": durations, "sigma": sigma, "log_probs": log_probs, **options}
    return run_loss(
        "tdt_loss", _inputs(logits, labels, input_lengths, label_lengths), attributes, gradients, num_threads
    )


def multiblank_rnnt_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int,
    big_blank_durations: Sequence[int],
    sigma: float = 0.0,
    log_probs: bool = False,
    num_threads: int = 0,
    gradients: bool = True,
    **options: Unpack[EmissionOptions],
) -> Loss[Array]:
    """The multi-blank loss. Class blank - 1 - i is a blank that advances big_blank_durations[i] frames."""
    attributes = {
        "blank": blank,
        "big_blank_durations": big_blank_durations,
        "sigma": sigma,
        "log_probs": log_probs,
        **options,
    }
    return run_loss(
        "multiblank_rnnt_loss",
        _inputs(logits, labels, input_lengths, label_lengths),
        attributes,
        gradients,
        num_threads,
    )
