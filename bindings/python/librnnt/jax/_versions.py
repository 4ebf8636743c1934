"""What the releases of JAX spell differently, or lack."""

import contextlib
from collections.abc import Sequence
from typing import Any

import jax
import jax.experimental

_jax: Any = jax


def allow_64_bits() -> Any:
    return _jax.enable_x64(True) if hasattr(jax, "enable_x64") else _jax.experimental.enable_x64()


def without_mesh() -> Any:
    """A context in which new arrays belong to no mesh."""
    if not hasattr(jax.sharding, "use_abstract_mesh"):
        return contextlib.nullcontext()
    return jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ()))


def explicit_spec(kind: Any) -> tuple[Any, ...]:
    """For each axis of an array's type, the explicit mesh axes that split it, or None."""
    spec: tuple[Any, ...] = tuple(kind.sharding.spec) if hasattr(jax, "typeof") else ()
    return spec + (None,) * (len(kind.shape) - len(spec))


def split_like_batch(array: jax.Array, batch: jax.Array) -> Any:
    """On an explicit mesh, arrays that are indexed together must have their first axes sharded alike."""
    if not hasattr(jax.sharding, "reshard"):
        return array
    kind = jax.typeof(batch)
    split = explicit_spec(kind)[0]
    if split == explicit_spec(jax.typeof(array))[0]:
        return array
    sharding = jax.sharding.NamedSharding(kind.sharding.mesh, jax.sharding.PartitionSpec(split))
    return jax.sharding.reshard(array, sharding)


def _varying_axes(array: Any) -> frozenset[Any]:
    """The axes of an enclosing shard_map along which the array differs; older JAX does not track them."""
    kind = jax.typeof(array) if hasattr(jax, "typeof") else None
    axes: frozenset[Any] = getattr(getattr(kind, "manual_axis_type", None), "varying", None) or getattr(
        kind, "vma", frozenset()
    )
    return axes


def _vary(array: jax.Array, axes: frozenset[Any]) -> Any:
    missing = tuple(axes - _varying_axes(array))
    if not missing:
        return array
    lax = _jax.lax
    return lax.pcast(array, missing, to="varying") if hasattr(lax, "pcast") else lax.pvary(array, missing)


def vary_together(arrays: Sequence[jax.Array | None]) -> list[Any]:
    """Marking a shared input as varying is what makes shard_map sum its gradient over the shards."""
    axes = frozenset().union(*(_varying_axes(array) for array in arrays if array is not None))
    return [None if array is None else _vary(array, axes) for array in arrays]
