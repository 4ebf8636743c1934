"""k2's simple and smoothed losses: one matrix product around the lattice."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from .._arrays import check_labels
from .._options import TransducerOptions
from ._ops import is_on_host
from .family import rnnt_lattice
from .losses import fit_labels

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _log_partition(frames: jax.Array, states: jax.Array) -> jax.Array:
    """(B, T, U + 1): logsumexp(frames[t] + states[u]), for rows that peak at 0."""
    product = jnp.einsum("btv,buv->btu", jnp.exp(frames), jnp.exp(states), precision="highest")
    # Where rows peak far apart the product underflows, and the sums are taken a frame at a time.
    of_frame = jax.checkpoint(lambda frame: jax.nn.logsumexp(frame[:, None] + states, -1))
    partition: jax.Array = jax.lax.cond(
        (product < 1e-25).any(),
        lambda: jax.lax.map(of_frame, frames.swapaxes(0, 1)).swapaxes(0, 1),
        lambda: jnp.log(jnp.maximum(product, 1e-25)),
    )
    return partition


def _without_padding(rows: jax.Array, lengths: jax.Array) -> jax.Array:
    kept = jnp.where((jnp.arange(rows.shape[1]) < lengths[:, None])[..., None], rows, 0)
    return kept - jax.lax.stop_gradient(kept.max(-1, keepdims=True))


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
    **options: Unpack[TransducerOptions],
) -> Any:
    """The costs of the joiner encoder_logits[t] + predictor_logits[u], of (B, T, V) and (B, U + 1, V).

    The scales mix in the scores of the predictor and of the encoder alone, as k2's smoothed loss does. With
    return_posteriors the result is (costs, the posteriors that choose_bands takes).
    """
    dtype = jnp.promote_types(jnp.result_type(encoder_logits), jnp.float32)
    encoder, predictor = jnp.asarray(encoder_logits, dtype), jnp.asarray(predictor_logits, dtype)
    if encoder.ndim != 3 or predictor.ndim != 3 or encoder.shape[::2] != predictor.shape[::2]:
        raise ValueError(
            f"the logits are {encoder.shape} and {predictor.shape}; they must be (B, T, V) and (B, U + 1, V)"
        )
    classes = encoder.shape[2]
    if not -classes <= blank < classes:
        raise ValueError(f"blank is {blank}; it must be in [0, {classes})")
    fitted = fit_labels(labels, predictor, 1)
    if all(map(is_on_host, (fitted, label_lengths))):
        check_labels(fitted, [0] * len(fitted), label_lengths, 0, classes, blank)
    counts = jnp.asarray(label_lengths, int)
    given = jnp.pad(fitted, ((0, 0), (0, 1))).astype(int)
    is_bad = (given < 0) | (given >= classes) | (given == blank % classes)
    is_bad &= jnp.arange(given.shape[1]) < counts[:, None]
    index = jnp.stack([jnp.full_like(given, blank % classes), given.clip(0, classes - 1)], -1)

    def of_frames(x: jax.Array) -> jax.Array:
        return jnp.asarray(jax.vmap(lambda rows, picks: rows[:, picks])(x, index))

    def of_states(x: jax.Array) -> jax.Array:
        return jnp.take_along_axis(x, index, 2)[:, None]

    frames, states = (
        _without_padding(encoder, jnp.asarray(input_lengths)),
        _without_padding(predictor, counts + 1),
    )
    joint = of_frames(frames) + of_states(states) - _log_partition(frames, states)[..., None]
    arcs = (1 - lm_only_scale - am_only_scale) * joint
    if lm_only_scale:
        arcs += lm_only_scale * of_states(jax.nn.log_softmax(states))
    if am_only_scale:
        # As in k2, the prior is the mean over every row of the batch, padding included.
        usable = jnp.where(
            jnp.isfinite(predictor).any(-1, keepdims=True) & (predictor < jnp.inf).all(-1, keepdims=True),
            predictor,
            0,
        )
        prior = jax.nn.softmax(usable).mean((0, 1)) + 1e-30
        arcs += am_only_scale * of_frames(jax.nn.log_softmax(frames + jnp.log(prior)))
    found = rnnt_lattice(
        jnp.where(is_bad[:, None, :, None], jnp.nan, arcs), input_lengths, label_lengths, **options
    )
    return (found.costs, found.posteriors) if return_posteriors else found.costs
