"""The losses of the NumPy interface, with its arguments. They return the costs, (B,).

Options have the names of the table's attributes, so each function hands on its locals().
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from .._inputs import arrays
from .._inputs.options import Activation, Kernels, Lattice, documented
from .._native.open_lattice import operator_for
from ._arguments import trim_labels
from ._ops import call


def run_transducer(name: str, arguments: Mapping[str, Any]) -> Any:
    """`arguments` are those of a loss's function, which have the names of the operator's inputs."""
    name, options = operator_for(name, arguments, arguments, arguments["return_posteriors"])
    costs, *others = call(name, arguments, options)
    wanted = [others[2]] if arguments.get("return_full_rows") else []
    if arguments["return_posteriors"]:
        wanted.append(jax.lax.stop_gradient(others[-1]))
    return (costs, *wanted) if wanted else costs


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
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
) -> Any:
    """The RNN-T loss of padded logits (B, T, U + 1, V) and padded labels (B, U).

    >>> def loss(logits):
    ...     return librnnt.jax.rnnt_loss(logits, [[1, 2]], [4], [2]).mean()
    >>> value, gradient = jax.jit(jax.value_and_grad(loss))(jnp.zeros((1, 4, 3, 5)))
    >>> round(value.item(), 2), gradient.shape
    (7.35, (1, 4, 3, 5))
    """
    return run_transducer("rnnt_loss", locals())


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
    """The CTC loss of logits (B, T, V) and padded labels (B, U).

    >>> round(librnnt.jax.ctc_loss(jnp.zeros((1, 4, 5)), [[1, 2]], [4], [2]).item(), 2)
    3.73
    """
    inputs = {
        "logits": logits,
        "labels": trim_labels(labels, label_lengths),
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
    }
    return call("ctc_loss", inputs, locals())[0]


def _seed_words(seed: int | jax.Array | None) -> Any:
    if not isinstance(seed, jax.Array):
        return None if seed is None else arrays.seed_words(seed)
    if seed.ndim == 0 and jnp.issubdtype(seed.dtype, jnp.integer):
        # A traced seed gives the same two words, and so the same random bits, as a plain int.
        return jnp.stack([seed, seed >> 16 >> 16]).astype(jnp.int32)
    return jax.random.bits(seed, (2,), jnp.uint32).view(jnp.int32)


def _allows_tf32() -> bool:
    """Whether JAX's own float32 products on a GPU use TF32, as they do by default."""
    precision = jax.config.values["jax_default_matmul_precision"]
    return precision in (None, "default", "bfloat16", "high", "tensorfloat32", "TF32_TF32_F32")


def run_joiner(name: str, arguments: Mapping[str, Any]) -> Any:
    return run_transducer(
        name, {**arguments, "seed": _seed_words(arguments["seed"]), "allow_tf32": _allows_tf32()}
    )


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
    every_row: bool = False,
    return_full_rows: bool = False,
    arc_offsets: ArrayLike | None = None,
    return_posteriors: bool = False,
) -> Any:
    """The RNN-T loss of activation(encoder[:, :, None] + predictor[:, None]) @ weight.T + bias.

    Those logits are never stored. encoder is (B, T, D), predictor (B, U + 1, D) and weight (V, D). Dropout
    needs a seed, which is an int or a PRNG key.

    >>> encoder, predictor, weight = jnp.ones((1, 4, 8)), jnp.ones((1, 3, 8)), jnp.ones((5, 8))
    >>> round(librnnt.jax.joint_rnnt_loss(encoder, predictor, weight, None, [[1, 2]], [4], [2]).item(), 2)
    7.35
    """
    return run_joiner("joint_transducer_loss", locals())
