"""The fused joiners: losses whose logits are never stored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from .._inputs.arrays import Array, fit_labels, floats, seed_words
from .._inputs.batching import UNPADDED, takes_one_or_many
from .._inputs.options import Activation, Kernels, Lattice, documented
from .operator import Loss, run_transducer, with_outputs


class JointGradients(NamedTuple):
    """The gradients of a fused joiner's inputs, each in the shape of that input.

    >>> encoder, predictor, weight = np.ones((1, 4, 8)), np.ones((1, 3, 8)), np.ones((5, 8))
    >>> librnnt.joint_rnnt_loss(encoder, predictor, weight, None, [[1, 2]]).gradients.weight.shape
    (5, 8)
    """

    encoder: Array
    predictor: Array
    weight: Array
    bias: Array | None = None


@dataclass(frozen=True)
class JointLoss(Loss[JointGradients]):
    """What a fused joiner returns in NumPy.

    >>> encoder, predictor, weight = np.ones((1, 4, 8)), np.ones((1, 3, 8)), np.ones((5, 8))
    >>> print(librnnt.joint_rnnt_loss(encoder, predictor, weight, None, [[1, 2]]).kept_cells)
    [12]
    """

    kept_cells: Array
    """(B,): the cells above the occupancy floor, which are all that backward visits."""
    # Not a field, so that the constructor and dataclasses.astuple() keep four values.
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
    run = run_transducer(name, inputs, arguments)
    costs = run.outputs["costs"]
    gradients = JointGradients(**run.backward(np.ones_like(costs))) if arguments["gradients"] else None
    result = JointLoss(costs, gradients, run.outputs["outcomes"], run.outputs["kept_cells"])
    return with_outputs(result, run, "full_rows", "posteriors")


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
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
) -> JointLoss:
    """The RNN-T loss of activation(encoder[:, :, None] + predictor[:, None]) @ weight.T + bias, never stored.

    encoder is (B, T, D), predictor (B, U + 1, D) and weight (V, D). Dropout needs a seed.

    >>> encoder, predictor, weight = np.ones((1, 4, 8)), np.ones((1, 3, 8)), np.ones((5, 8))
    >>> print(librnnt.joint_rnnt_loss(encoder, predictor, weight, None, [[1, 2]]).costs.round(2))
    [7.35]
    """
    return run_joiner("joint_transducer_loss", locals())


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
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
) -> JointLoss:
    """tdt_loss of a joiner, whose logits are never stored. The arrays are joint_rnnt_loss's.

    The last rows of the weight and the bias are those of the durations.

    >>> joiner = np.ones((1, 4, 8)), np.ones((1, 3, 8)), np.ones((5 + 3, 8)), None
    >>> print(librnnt.joint_tdt_loss(*joiner, [[1, 2]], blank=4, durations=[0, 1, 2]).costs.round(2))
    [6.22]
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
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    delay_penalty: float = 0.0,
) -> JointLoss:
    """multiblank_rnnt_loss of a joiner, whose logits are never stored. The arrays are joint_rnnt_loss's.

    Class blank - 1 - i is a blank that advances big_blank_durations[i] frames.

    >>> joiner = np.ones((1, 4, 8)), np.ones((1, 3, 8)), np.ones((5, 8)), None
    >>> loss = librnnt.joint_multiblank_rnnt_loss(*joiner, [[1, 2]], blank=4, big_blank_durations=[2])
    >>> print(loss.costs.round(2))
    [4.49]
    """
    return run_joiner("joint_multiblank_rnnt_loss", locals())
