"""The losses on NumPy arrays, with their gradients.

Options have the names of the table's attributes, so each function hands on its locals(); see _op.create.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, fit_labels, floats, packed_offsets, seed_words
from ._forgiving import UNPADDED, takes_one_or_many
from ._numpy_ops import Run
from ._options import Activation, Kernels, Lattice, documented, refuse_max_frames

Gradients = TypeVar("Gradients")


@dataclass(frozen=True)
class Loss(Generic[Gradients]):
    """What a NumPy loss returns."""

    costs: Array
    """(B,): minus the log-probability of each transcript; float32 unless the input is float64."""
    gradients: Gradients | None
    """Of the sum of the costs; None with gradients=False."""
    outcomes: Array
    """(B,) Outcome values."""


def run_loss(
    name: str,
    inputs: Mapping[str, ArrayLike | None],
    options: Mapping[str, Any],
    gradients: bool,
    threads: int,
) -> Loss[Array]:
    run = Run(name, inputs, options, for_backward=gradients, threads=threads)
    costs = run.outputs["costs"]
    return Loss(
        costs, run.backward(np.ones_like(costs))["logits"] if gradients else None, run.outputs["outcomes"]
    )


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
        return f"packed_{name}", {**inputs, "row_offsets": packed_offsets(input_lengths, label_lengths)}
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
) -> Loss[Array]:
    """The RNN-T loss of logits (B, T, U + 1, V) and padded labels (B, U).

    Logits may instead be packed, (N, V): each utterance's T * (U + 1) rows, one utterance after another.
    """
    name, inputs = padded_or_packed("rnnt_loss", logits, labels, input_lengths, label_lengths, max_frames)
    inputs["label_windows"] = label_windows
    return run_loss(name, inputs, locals(), gradients, num_threads)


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
    """The CTC loss of logits (B, T, V) and padded labels (B, U)."""
    inputs = {
        "logits": logits,
        "labels": labels,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
    }
    return run_loss("ctc_loss", inputs, locals(), gradients, num_threads)


class JointGradients(NamedTuple):
    """The gradients of a fused joiner's inputs, each in the shape of that input."""

    encoder: Array
    predictor: Array
    weight: Array
    bias: Array | None = None


@dataclass(frozen=True)
class JointLoss(Loss[JointGradients]):
    kept_cells: Array
    """(B,): the cells above the occupancy floor, which are all that backward visits."""
    # Not a field, so that the constructor and dataclasses.astuple() keep their four.
    full_rows = cast("Array | None", None)
    """(B,): the rows that forward computed in full; the others needed only a bound."""


def run_joiner(name: str, arguments: Mapping[str, Any]) -> JointLoss:
    """`arguments` are those of a joiner's function, which have the names of the operator's inputs."""
    predictor, seed = floats("predictor", arguments["predictor"]), arguments["seed"]
    inputs = {
        **arguments,
        "predictor": predictor,
        "labels": fit_labels(arguments["labels"], predictor.shape[1] - 1 if predictor.ndim == 3 else -1),
        "seed": None if seed is None else seed_words(seed),
    }
    for_backward = arguments["gradients"]
    run = Run(name, inputs, arguments, for_backward=for_backward, threads=arguments["num_threads"])
    costs = run.outputs["costs"]
    gradients = JointGradients(**run.backward(np.ones_like(costs))) if for_backward else None
    result = JointLoss(costs, gradients, run.outputs["outcomes"], run.outputs["kept_cells"])
    object.__setattr__(result, "full_rows", run.outputs["full_rows"])
    return result


@documented
@takes_one_or_many(3)
def joint_rnnt_loss(
    encoder: ArrayLike,
    predictor: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None,
    labels: ArrayLike,
    input_lengths: ArrayLike = UNPADDED,
    label_lengths: ArrayLike = UNPADDED,
    *,
    blank: int = 0,
    num_threads: int = 0,
    gradients: bool = True,
    seed: int | None = None,
    band_starts: ArrayLike | None = None,
    label_windows: ArrayLike | None = None,
    band_width: int = 0,
    activation: Activation = "tanh",
    dropout: float = 0.0,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    every_row: bool = False,
) -> JointLoss:
    """The RNN-T loss of activation(encoder[:, :, None] + predictor[:, None]) @ weight.T + bias, never stored.

    encoder is (B, T, D), predictor (B, U + 1, D) and weight (V, D). Dropout needs a seed.
    """
    return run_joiner("joint_transducer_loss", locals())
