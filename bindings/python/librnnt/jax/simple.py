"""k2's simple and smoothed losses: one matrix product around the lattice."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from .._inputs.arrays import check_labels
from .._inputs.options import Kernels, Lattice, documented
from ..losses.smoothed import smoothed_arcs
from ._arguments import as_array, fit_labels, is_on_host, is_one_utterance, pad_labels, with_batch_axis
from ._sum_joiner import joint_arcs, pick_from_every_row, pick_from_own_row
from ._versions import split_like_batch
from .family import rnnt_lattice


@jax.custom_jvp
def _log_softmax(rows: jax.Array) -> Any:
    return jax.nn.log_softmax(rows)


@_log_softmax.defjvp
def _log_softmax_tangent(primals: tuple[jax.Array], tangents: tuple[jax.Array]) -> tuple[Any, Any]:
    """Relative to a class that has most of the probability, so its gradient is minus the sum of the rest."""
    scores = _log_softmax(*primals)
    relative = tangents[0] - jnp.where(scores > -0.5, tangents[0], 0).sum(-1, keepdims=True)
    return scores, relative - (jnp.exp(scores) * relative).sum(-1, keepdims=True)


class _Jax:
    """The Framework of losses/smoothed.py."""

    def is_within(self, lengths: jax.Array, padded: jax.Array) -> jax.Array:
        return jnp.arange(padded.shape[1]) < lengths[:, None]

    def where(self, condition: jax.Array, values: jax.Array, otherwise: float) -> jax.Array:
        return jnp.where(condition, values, otherwise)

    def joint_arcs(
        self, frames: jax.Array, states: jax.Array, labels: jax.Array, blank: int
    ) -> tuple[jax.Array, jax.Array]:
        return joint_arcs(frames, states, labels, blank)

    def log_softmax(self, rows: jax.Array) -> jax.Array:
        return jnp.asarray(_log_softmax(rows))

    def has_finite_peak(self, rows: jax.Array) -> jax.Array:
        return jnp.isfinite(jnp.where(jnp.isnan(rows), jnp.inf, rows).max(-1, keepdims=True))

    def log_sum_of_rows(self, rows: jax.Array) -> jax.Array:
        return jnp.asarray(jax.nn.logsumexp(rows, (0, 1)))

    def arcs_of_frames(self, rows: jax.Array, labels: jax.Array, blank: int) -> tuple[jax.Array, jax.Array]:
        return rows[:, :, blank, None], pick_from_every_row(rows, split_like_batch(labels, rows))

    def pick_from_own_row(self, rows: jax.Array, classes: jax.Array) -> jax.Array:
        return pick_from_own_row(rows, split_like_batch(classes, rows))


@documented
def simple_rnnt_loss(
    encoder_logits: ArrayLike,
    predictor_logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int = 0,
    lm_only_scale: float = 0.0,
    am_only_scale: float = 0.0,
    return_posteriors: bool = False,
    label_windows: ArrayLike | None = None,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
) -> Any:
    """The costs of the joiner encoder_logits[t] + predictor_logits[u], of (B, T, V) and (B, U + 1, V).

    The scales mix in the scores of the predictor and of the encoder alone, as k2's smoothed loss does.

    >>> encoder, predictor = jnp.zeros((1, 4, 5)), jnp.zeros((1, 3, 5))
    >>> round(librnnt.jax.simple_rnnt_loss(encoder, predictor, [[1, 2]], [4], [2]).item(), 2)
    7.35
    """
    dtype = jnp.promote_types(jnp.result_type(encoder_logits), jnp.float32)
    encoder, predictor = jnp.asarray(encoder_logits, dtype), jnp.asarray(predictor_logits, dtype)
    labels = pad_labels(labels)
    is_single = is_one_utterance(encoder, 3, {"labels": labels, "input_lengths": input_lengths})
    if is_single:
        encoder, predictor, labels = encoder[None], predictor[None], as_array("labels", labels)[None]
        input_lengths = with_batch_axis("input_lengths", input_lengths)
        label_lengths = with_batch_axis("label_lengths", label_lengths)
        label_windows = None if label_windows is None else with_batch_axis("label_windows", label_windows)
    if encoder.ndim != 3 or predictor.ndim != 3 or encoder.shape[::2] != predictor.shape[::2]:
        raise ValueError(
            f"the logits are {encoder.shape} and {predictor.shape}; they must be (B, T, V) and (B, U + 1, V)"
        )
    classes = encoder.shape[2]
    if not -classes <= blank < classes:
        raise ValueError(f"blank is {blank}; it must be in [0, {classes})")
    fitted = fit_labels(labels, predictor.shape[1] - 1)
    if is_checked := all(map(is_on_host, (fitted, label_lengths))):
        check_labels(fitted, [0] * len(fitted), label_lengths, 0, classes, blank)
    blank_arcs, label_arcs = smoothed_arcs(
        _Jax(),
        encoder,
        predictor,
        jnp.asarray(fitted).astype(int),
        jnp.asarray(input_lengths),
        jnp.asarray(label_lengths, int),
        blank=blank % classes,
        lm_only_scale=lm_only_scale,
        am_only_scale=am_only_scale,
        are_labels_checked=is_checked,
    )
    # The top row has no label arc, but the lattice wants a place for one.
    arcs = jnp.stack([blank_arcs, jnp.pad(label_arcs, ((0, 0), (0, 0), (0, 1)))], -1)
    found = rnnt_lattice(
        arcs,
        input_lengths,
        label_lengths,
        label_windows=label_windows,
        lattice=lattice,
        delay_penalty=delay_penalty,
        fastemit_lambda=fastemit_lambda,
        occupancy_floor=occupancy_floor,
        zero_infinity=zero_infinity,
        clamp=clamp,
        kernels=kernels,
    )
    costs, posteriors = (array[0] if is_single else array for array in (found.costs, found.posteriors))
    return (costs, posteriors) if return_posteriors else costs
