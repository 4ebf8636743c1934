"""The rest of the transducer family for JAX, with the arguments of the NumPy interface."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from .._options import EmissionOptions, Lattice, TransducerOptions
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
) -> tuple[jax.Array, jax.Array]:
    """The costs, and the posteriors of arc_scores (B, T, U + 1, 2). Only the costs have a gradient."""
    inputs = {
        "arc_scores": arc_scores,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "label_windows": label_windows,
    }
    costs, _, posteriors = call("rnnt_lattice", inputs, options)
    return costs, jax.lax.stop_gradient(posteriors)


def simple_rnnt_loss(
    am: ArrayLike,
    lm: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int = 0,
    lm_only_scale: float = 0.0,
    am_only_scale: float = 0.0,
    **options: Unpack[TransducerOptions],
) -> tuple[jax.Array, jax.Array]:
    """k2's simple loss, of the joiner am[t] + lm[u], or with the scales its smoothed one; as from
    rnnt_lattice.

    am is (B, T, V) and lm (B, U + 1, V). Where their peaks disagree by more than 60, the cost is finite but
    too high. A bad label gives NaN.
    """
    dtype = jnp.promote_types(jnp.result_type(am), jnp.float32)
    frames, states = jnp.asarray(am, dtype), jnp.asarray(lm, dtype)
    if frames.ndim != 3 or states.ndim != 3 or frames.shape[::2] != states.shape[::2]:
        raise ValueError(
            f"am is {frames.shape} and lm is {states.shape}; they must be (B, T, V) and (B, U + 1, V)"
        )
    classes = frames.shape[2]
    if not -classes <= blank < classes:
        raise ValueError(f"blank is {blank}; it must be in [0, {classes})")
    given = jnp.pad(fit_labels(labels, states, 1), ((0, 0), (0, 1)))
    is_bad = (given < 0) | (given >= classes) | (given == blank % classes)
    is_bad &= jnp.arange(given.shape[1]) < jnp.asarray(label_lengths)[:, None]
    index = jnp.stack([jnp.full_like(given, blank % classes), given.clip(0, classes - 1)], -1)

    def of_am(x: jax.Array) -> jax.Array:
        return jnp.asarray(jax.vmap(lambda rows, picks: rows[:, picks])(x, index))

    def of_lm(x: jax.Array) -> jax.Array:
        return jnp.take_along_axis(x, index, 2)[:, None]

    shifted = [x - jax.lax.stop_gradient(x.max(-1, keepdims=True)) for x in (frames, states)]
    product = jnp.einsum("btv,buv->btu", *map(jnp.exp, shifted), precision="highest")
    arcs = (1 - lm_only_scale - am_only_scale) * (
        of_am(shifted[0]) + of_lm(shifted[1]) - jnp.log(product + 1e-30)[..., None]
    )
    if lm_only_scale:
        arcs += lm_only_scale * of_lm(jax.nn.log_softmax(states))
    if am_only_scale:
        prior = jax.nn.softmax(states).mean((0, 1)) + 1e-30
        arcs += am_only_scale * of_am(jax.nn.log_softmax(frames + jnp.log(prior)))
    return rnnt_lattice(
        jnp.where(is_bad[:, None, :, None], jnp.nan, arcs), input_lengths, label_lengths, **options
    )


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
