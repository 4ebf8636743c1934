"""The rest of the transducer family for JAX, with the arguments of the NumPy interface."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
from jax.typing import ArrayLike

from .._options import EmissionOptions, Lattice, TransducerOptions
from ..family import LatticeResult
from ._ops import call
from .losses import fit_labels

if TYPE_CHECKING:
    from typing_extensions import Unpack


def rnnt_lattice(
    arc_scores: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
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
    costs, outcomes, posteriors = call("rnnt_lattice", inputs, options)
    return LatticeResult(costs, jax.lax.stop_gradient(posteriors), outcomes)


def choose_bands(
    posteriors: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    band_width: int,
    *,
    lattice: Lattice = "regular",
) -> jax.Array:
    """(B, T): the first cell of each frame's band."""
    inputs = {"posteriors": posteriors, "input_lengths": input_lengths, "label_lengths": label_lengths}
    return call("choose_bands", inputs, {"band_width": band_width, "lattice": lattice})[0]


def pruned_rnnt_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    band_starts: ArrayLike,
    *,
    blank: int = 0,
    log_probs: bool = False,
    label_windows: ArrayLike | None = None,
    **options: Unpack[TransducerOptions],
) -> jax.Array:
    """The RNN-T loss of logits (B, T, width, V), whose row j of frame t is cell (t, band_starts[t] + j)."""
    inputs = {
        "logits": logits,
        "labels": labels,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "band_starts": band_starts,
        "label_windows": label_windows,
    }
    return call("pruned_rnnt_loss", inputs, {"blank": blank, "log_probs": log_probs, **options})[0]


def _inputs(
    logits: ArrayLike, labels: ArrayLike, input_lengths: ArrayLike, label_lengths: ArrayLike
) -> dict[str, Any]:
    return {
        "logits": logits,
        "labels": fit_labels(labels, logits, 2),
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
    }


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
    **options: Unpack[EmissionOptions],
) -> jax.Array:
    """The token-and-duration loss."""
    attributes = {"blank": blank, "durations": durations, "sigma": sigma, "log_probs": log_probs, **options}
    return call("tdt_loss", _inputs(logits, labels, input_lengths, label_lengths), attributes)[0]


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
    **options: Unpack[EmissionOptions],
) -> jax.Array:
    """The multi-blank loss."""
    attributes = {
        "blank": blank,
        "big_blank_durations": big_blank_durations,
        "sigma": sigma,
        "log_probs": log_probs,
        **options,
    }
    return call("multiblank_rnnt_loss", _inputs(logits, labels, input_lengths, label_lengths), attributes)[0]
