"""k2's simple and smoothed losses: one matrix product around the lattice."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from .._arrays import check_labels
from .._options import Kernels, Lattice, documented
from .._smoothed import smoothed_arcs
from ._arguments import fit_labels, is_on_host
from .family import rnnt_lattice


class _Jax:
    """The Framework of _smoothed.py."""

    def is_within(self, lengths: jax.Array, padded: jax.Array) -> jax.Array:
        return jnp.arange(padded.shape[1]) < lengths[:, None]

    def where(self, condition: jax.Array, values: jax.Array, otherwise: float) -> jax.Array:
        return jnp.where(condition, values, otherwise)

    def prepare_rows(self, rows: jax.Array) -> jax.Array:
        """Makes each row peak at 0, so that its exponentials cannot overflow."""
        return rows - jax.lax.stop_gradient(rows.max(-1, keepdims=True))

    def log_partition(self, encoder: jax.Array, predictor: jax.Array) -> jax.Array:
        product = jnp.einsum("btv,buv->btu", jnp.exp(encoder), jnp.exp(predictor), precision="highest")
        # Where rows peak far apart the product underflows, and the sums are taken a frame at a time.
        of_frame = jax.checkpoint(lambda frame: jax.nn.logsumexp(frame[:, None] + predictor, -1))
        partition: jax.Array = jax.lax.cond(
            (product < 1e-25).any(),
            lambda: jax.lax.map(of_frame, encoder.swapaxes(0, 1)).swapaxes(0, 1),
            lambda: jnp.log(jnp.maximum(product, 1e-25)),
        )
        return partition

    def log_softmax(self, rows: jax.Array) -> jax.Array:
        return jnp.asarray(jax.nn.log_softmax(rows))

    def has_finite_peak(self, rows: jax.Array) -> jax.Array:
        return jnp.isfinite(rows).any(-1, keepdims=True) & (rows < jnp.inf).all(-1, keepdims=True)

    def log_mean_softmax(self, rows: jax.Array) -> jax.Array:
        return jnp.log(jax.nn.softmax(rows).mean((0, 1)) + 1e-30)

    def pick_from_every_row(self, rows: jax.Array, classes: jax.Array) -> jax.Array:
        return jnp.asarray(jax.vmap(lambda utterance, picks: utterance[:, picks])(rows, classes))

    def pick_from_own_row(self, rows: jax.Array, classes: jax.Array) -> jax.Array:
        return jnp.take_along_axis(rows, classes[..., None], 2)[..., 0]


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
    fitted = fit_labels(labels, predictor.shape[1] - 1)
    if all(map(is_on_host, (fitted, label_lengths))):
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
    return (found.costs, found.posteriors) if return_posteriors else found.costs
