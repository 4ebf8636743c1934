"""Lets a shard drop the hidden units that the whole batch would. It mirrors src/core/dropout.h."""

import jax
import jax.numpy as jnp
import numpy as np

_OFFSET = 0x9E3779B97F4A7C15
_FACTORS = 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_SHIFTS = 31, 29


def seed_from(first: jax.Array, seed: jax.Array) -> jax.Array:
    """The seed whose utterance 0 draws what `seed` draws for utterance `first`. It needs 64-bit types.

    An utterance's draws depend on mix(seed) + its place alone, and mix can be undone.
    """
    word = jax.lax.bitcast_convert_type(seed, jnp.uint64) + np.uint64(_OFFSET)
    for factor, shift in zip(_FACTORS, _SHIFTS, strict=True):
        word *= np.uint64(factor)
        word ^= word >> shift
    word += first.astype(jnp.uint64)
    for factor, shift in zip(_FACTORS[::-1], _SHIFTS[::-1], strict=True):
        word ^= word >> shift ^ word >> 2 * shift
        word *= np.uint64(pow(factor, -1, 2**64))
    return jax.lax.bitcast_convert_type(word - np.uint64(_OFFSET), jnp.int32)
