"""The rest of the transducer family for JAX, with the arguments of the NumPy interface.

Options have the names of the table's attributes, so each function hands on its locals().
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
from jax.typing import ArrayLike

from .._inputs.options import Activation, Kernels, Lattice, documented
from ..losses.pruned import LatticeResult
from ._ops import call
from .losses import run_joiner, run_transducer


@documented
def rnnt_lattice(
    arc_scores: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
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

    >>> costs = librnnt.jax.rnnt_lattice(jnp.zeros((1, 4, 3, 2)), [4], [2]).costs
    >>> print(jnp.exp(-costs).round())  # Scores of 0 count the paths.
    [10.]
    """
    inputs = {
        "arc_scores": arc_scores,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "label_windows": label_windows,
    }
    costs, outcomes, posteriors = call("rnnt_lattice", inputs, locals())
    return LatticeResult(costs, jax.lax.stop_gradient(posteriors), outcomes)


@documented
def choose_bands(
    posteriors: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    band_width: int,
    *,
    lattice: Lattice = "regular",
) -> jax.Array:
    """(B, T): the first cell of each frame's band.

    >>> posteriors = librnnt.jax.rnnt_lattice(jnp.zeros((1, 3, 4, 2)), [3], [3]).posteriors
    >>> print(librnnt.jax.choose_bands(posteriors, [3], [3], band_width=2))
    [[0 1 2]]
    """
    inputs = {"posteriors": posteriors, "input_lengths": input_lengths, "label_lengths": label_lengths}
    return call("choose_bands", inputs, locals())[0]


@documented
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
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
) -> Any:
    """The RNN-T loss of logits (B, T, width, V), whose row j of frame t is cell (t, band_starts[t] + j).

    >>> logits, band_starts = jnp.zeros((1, 4, 2, 5)), [[0, 0, 1, 1]]
    >>> round(librnnt.jax.pruned_rnnt_loss(logits, [[1, 2]], [4], [2], band_starts).item(), 2)
    8.27
    """
    return run_transducer("pruned_rnnt_loss", locals())


@documented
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
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
) -> Any:
    """The TDT loss. Each row of logits (B, T, U + 1, V) holds the tokens, then the durations.

    >>> logits = jnp.zeros((1, 4, 3, 5 + 3))
    >>> round(librnnt.jax.tdt_loss(logits, [[1, 2]], [4], [2], blank=4, durations=[0, 1, 2]).item(), 2)
    6.22
    """
    return run_transducer("tdt_loss", locals())


@documented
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
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
) -> Any:
    """The multi-blank loss. Class blank - 1 - i is a blank that advances big_blank_durations[i] frames.

    >>> batch = jnp.zeros((1, 4, 3, 5)), [[1, 2]], [4], [2]
    >>> round(librnnt.jax.multiblank_rnnt_loss(*batch, blank=4, big_blank_durations=[2]).item(), 2)
    4.49
    """
    return run_transducer("multiblank_rnnt_loss", locals())


@documented
def joint_tdt_loss(
    encoder: ArrayLike,
    predictor: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int,
    durations: Sequence[int],
    sigma: float = 0.0,
    seed: int | jax.Array | None = None,
    return_full_rows: bool = False,
    activation: Activation = "tanh",
    dropout: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    every_row: bool = False,
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
) -> Any:
    """tdt_loss of a joiner, whose logits are never stored. The arrays are joint_rnnt_loss's.

    The last rows of the weight and the bias are those of the durations.

    >>> batch = jnp.ones((1, 4, 8)), jnp.ones((1, 3, 8)), jnp.ones((5 + 3, 8)), None, [[1, 2]], [4], [2]
    >>> round(librnnt.jax.joint_tdt_loss(*batch, blank=4, durations=[0, 1, 2]).item(), 2)
    6.22
    """
    return run_joiner("joint_tdt_loss", locals())


@documented
def joint_multiblank_rnnt_loss(
    encoder: ArrayLike,
    predictor: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int,
    big_blank_durations: Sequence[int],
    sigma: float = 0.0,
    seed: int | jax.Array | None = None,
    return_full_rows: bool = False,
    activation: Activation = "tanh",
    dropout: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    every_row: bool = False,
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
) -> Any:
    """multiblank_rnnt_loss of a joiner, whose logits are never stored. The arrays are joint_rnnt_loss's.

    Class blank - 1 - i is a blank that advances big_blank_durations[i] frames.

    >>> batch = jnp.ones((1, 4, 8)), jnp.ones((1, 3, 8)), jnp.ones((5, 8)), None, [[1, 2]], [4], [2]
    >>> round(librnnt.jax.joint_multiblank_rnnt_loss(*batch, blank=4, big_blank_durations=[2]).item(), 2)
    4.49
    """
    return run_joiner("joint_multiblank_rnnt_loss", locals())
