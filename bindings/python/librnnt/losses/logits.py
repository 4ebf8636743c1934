"""The losses of a tensor of logits: RNN-T, CTC, TDT and multi-blank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from .._inputs.arrays import Array, fit_labels, floats, packed_offsets, trim_labels
from .._inputs.batching import UNPADDED, takes_one_or_many
from .._inputs.options import Kernels, Lattice, documented, refuse_max_frames
from .operator import Loss, Run, loss_of, run_transducer


def padded_or_packed(
    name: str,
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    max_frames: int,
) -> tuple[str, dict[str, Any]]:
    """The operator of a transducer loss that suits these logits, and its inputs."""
    rows = floats("logits", logits)
    inputs = {
        "logits": rows,
        "labels": labels,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
    }
    if rows.ndim == 2:
        offsets = packed_offsets(len(rows), input_lengths, label_lengths)
        return f"packed_{name}", {**inputs, "row_offsets": offsets}
    if rows.ndim == 4:
        refuse_max_frames(max_frames)
        inputs["labels"] = fit_labels(labels, rows.shape[2] - 1)
    return name, inputs


@documented
@takes_one_or_many(4)
def rnnt_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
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
    max_frames: int = 0,
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
) -> Loss[Array]:
    """The RNN-T loss of logits (B, T, U + 1, V) and padded labels (B, U).

    Logits may instead be packed, (N, V): each utterance's T * (U + 1) rows, one utterance after another.

    >>> loss = librnnt.rnnt_loss(np.zeros((1, 4, 3, 5)), [[1, 2]])
    >>> print(loss.costs.round(2), loss.gradients.shape)
    [7.35] (1, 4, 3, 5)
    """
    name, inputs = padded_or_packed("rnnt_loss", logits, labels, input_lengths, label_lengths, max_frames)
    return loss_of(run_transducer(name, inputs, locals()))


@documented
@takes_one_or_many(3)
def ctc_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int = 0,
    log_probs: bool = False,
    num_threads: int = 0,
    gradients: bool = True,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
) -> Loss[Array]:
    """The CTC loss of logits (B, T, V) and padded labels (B, U).

    >>> print(librnnt.ctc_loss(np.zeros((1, 4, 5)), [[1, 2]]).costs.round(2))
    [3.73]
    """
    inputs = {
        "logits": logits,
        "labels": trim_labels(labels, label_lengths),
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
    }
    return loss_of(Run("ctc_loss", inputs, locals(), for_backward=gradients, threads=num_threads))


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
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
) -> Loss[Array]:
    """The token-and-duration loss, of padded or packed logits as in rnnt_loss.

    Each row of the logits holds the tokens, then one entry for each duration.

    >>> logits = np.zeros((1, 4, 3, 5 + 3))
    >>> print(librnnt.tdt_loss(logits, [[1, 2]], blank=4, durations=[0, 1, 2]).costs.round(2))
    [6.22]
    """
    name, inputs = padded_or_packed("tdt_loss", logits, labels, input_lengths, label_lengths, max_frames)
    return loss_of(run_transducer(name, inputs, locals()))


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
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
) -> Loss[Array]:
    """The multi-blank loss, of padded or packed logits as in rnnt_loss.

    Class blank - 1 - i is a blank that advances big_blank_durations[i] frames.

    >>> logits = np.zeros((1, 4, 3, 5))
    >>> print(librnnt.multiblank_rnnt_loss(logits, [[1, 2]], blank=4, big_blank_durations=[2]).costs.round(2))
    [4.49]
    """
    name, inputs = padded_or_packed(
        "multiblank_rnnt_loss", logits, labels, input_lengths, label_lengths, max_frames
    )
    return loss_of(run_transducer(name, inputs, locals()))
