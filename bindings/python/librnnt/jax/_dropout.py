"""Lets a part of a batch drop the hidden units that the whole batch would. It mirrors src/core/dropout.h."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap

from ._shards import Result, on_shards
from ._versions import manual_axes, vary_together, varying_axes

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


def _place_under_vmap(stride: int, seed: jax.Array, arrays: Sequence[jax.Array]) -> Any:
    """`stride` times this element's number, among the vmaps that map an array but not the seed."""

    @custom_vmap
    def place(seed: jax.Array, arrays: Sequence[jax.Array]) -> jax.Array:
        return jnp.zeros((), jnp.uint32)

    @place.def_vmap
    def of_each(size: int, is_mapped: Any, seed: jax.Array, arrays: Sequence[jax.Array]) -> tuple[Any, bool]:
        if is_mapped[0] or not any(is_mapped[1]):
            return _place_under_vmap(stride, seed, arrays), False
        outer = _place_under_vmap(stride * size, seed, arrays)
        # On an explicit mesh, all that one vmap maps must be sharded alike. An empty sum has that sharding.
        mapped = arrays[is_mapped[1].index(True)]
        zeros = mapped[:, :0].sum(range(1, mapped.ndim)).astype(jnp.uint32)
        return zeros + outer + stride * jnp.arange(size, dtype=jnp.uint32), True

    return place(seed, arrays)


def _shard_and_count(seed: jax.Array, arrays: Sequence[jax.Array]) -> tuple[Any, int]:
    """This shard's number, among those of a shard_map or pmap that differ in an array but not in the seed.

    Replicas must share their number, or their gradients would differ.
    """
    axes = manual_axes()
    if axes and varying_axes(jax.lax.axis_index(axes[0])):
        split = frozenset().union(*map(varying_axes, arrays)) - varying_axes(seed)
        axes = [axis for axis in axes if axis in split]
    elif len(axes) > 1:
        # JAX does not track which axes split the batch here, so the transcripts tell shards from replicas.
        words = jnp.concatenate([x.ravel() for x in arrays if x.dtype == jnp.int32]).astype(jnp.uint32)
        factors = jax.random.bits(jax.random.key(0), words.shape, jnp.uint32)
        return (words * factors).sum(dtype=jnp.uint32), 1
    if not axes:
        return np.uint32(0), 1
    return jax.lax.axis_index(tuple(axes)).astype(jnp.uint32), jax.lax.psum(1, tuple(axes))


@jax.jit
def seed_of_part(seed: jax.Array, arrays: Sequence[jax.Array]) -> jax.Array:
    """The seed for a joiner's other inputs, which vmap, shard_map or pmap may have cut from a batch."""
    arrays, batch = jax.lax.stop_gradient(arrays), len(arrays[0])
    shard, count = _shard_and_count(seed, arrays)
    first = shard * batch + _place_under_vmap(count * batch, seed, arrays)
    (moved,) = on_shards(
        lambda _, firsts, seeds: [seed_from(firsts[0], seeds[0])[None]],
        vary_together([first[None], seed[None]]),
        [Result((1, 2), jnp.int32)],
    )
    return moved[0]
