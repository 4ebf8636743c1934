"""The losses of the NumPy interface, with its arguments. They return the costs, (B,).

Options have the names of the table's attributes, so each function hands on its locals(); see _op.create.
"""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from .. import _arrays
from .._options import Activation, Kernels, Lattice, documented
from ._ops import call, is_traced


def fit_labels(labels: Any, scores: Any, axis: int) -> Any:
    """Padded labels, one fewer than `scores` has entries along `axis`."""
    width = np.shape(scores)[axis] - 1 if np.ndim(scores) > axis else -1
    if not isinstance(labels, jax.Array) and not is_traced(labels):
        return _arrays.fit_labels(labels, width)
    labels = jnp.asarray(labels)
    if labels.ndim != 2 or width in (-1, labels.shape[1]):
        return labels
    signed = labels.astype(jnp.promote_types(labels.dtype, jnp.int8))
    return jnp.pad(signed[:, :width], ((0, 0), (0, max(0, width - labels.shape[1]))), constant_values=-1)


@documented
def rnnt_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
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
) -> jax.Array:
    """The RNN-T loss of padded logits (B, T, U + 1, V) and padded labels (B, U)."""
    inputs = {
        "logits": logits,
        "labels": fit_labels(labels, logits, 2),
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "label_windows": label_windows,
    }
    return call("rnnt_loss", inputs, locals())[0]


@documented
def ctc_loss(
    logits: ArrayLike,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int = 0,
    log_probs: bool = False,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
) -> jax.Array:
    """The CTC loss of logits (B, T, V) and padded labels (B, U)."""
    inputs = {
        "logits": logits,
        "labels": labels,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
    }
    return call("ctc_loss", inputs, locals())[0]


@documented
def joint_rnnt_loss(
    encoder: ArrayLike,
    predictor: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None,
    labels: ArrayLike,
    input_lengths: ArrayLike,
    label_lengths: ArrayLike,
    *,
    blank: int = 0,
    seed: int | jax.Array | None = None,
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
) -> jax.Array:
    """The fused joiner and RNN-T loss. Dropout needs a seed, which is an int or a PRNG key."""
    words: Any = None
    if isinstance(seed, jax.Array) and seed.ndim == 0 and jnp.issubdtype(seed.dtype, jnp.integer):
        # An int that jit has traced gives the words that it would have given.
        words = jnp.stack([seed, seed >> 16 >> 16]).astype(jnp.int32)
    elif isinstance(seed, jax.Array):
        words = jax.random.bits(seed, (2,), jnp.uint32).view(jnp.int32)
    elif seed is not None:
        words = _arrays.seed_words(seed)
    inputs = {
        "encoder": encoder,
        "predictor": predictor,
        "weight": weight,
        "bias": bias,
        "labels": fit_labels(labels, predictor, 1),
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "seed": words,
        "band_starts": band_starts,
        "label_windows": label_windows,
    }
    return call("joint_rnnt_loss", inputs, locals())[0]
