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


def manual_axes() -> list[Any]:
    """The axes of the enclosing shard_maps and pmaps that have several devices."""
    if hasattr(jax, "shard_map") and getattr(
        jax.config, "jax_pmap_shmap_merge", jax.__version_info__ >= (0, 8)
    ):
        names = jax.sharding.get_abstract_mesh().manual_axes
    else:  # Here pmap has no mesh.
        names = _jax.core.unsafe_get_axis_names_DO_NOT_USE()
    return [name for name in names if jax.lax.psum(1, name) > 1]


def varying_axes(array: Any) -> frozenset[Any]:
    """The axes of an enclosing shard_map along which the array differs; older JAX does not track them."""
    kind = jax.typeof(array) if hasattr(jax, "typeof") else None
    axes: frozenset[Any] = getattr(getattr(kind, "manual_axis_type", None), "varying", None) or getattr(
        kind, "vma", frozenset()
    )
    return axes


def _vary(array: jax.Array, axes: frozenset[Any]) -> Any:
    missing = tuple(axes - varying_axes(array))
    if not missing:
        return array
    lax = _jax.lax
    return lax.pcast(array, missing, to="varying") if hasattr(lax, "pcast") else lax.pvary(array, missing)


def vary_together(arrays: Sequence[jax.Array | None]) -> list[Any]:
    """Marking a shared input as varying is what makes shard_map sum its gradient over the shards."""
    axes = frozenset().union(*(varying_axes(array) for array in arrays if array is not None))
    return [None if array is None else _vary(array, axes) for array in arrays]
