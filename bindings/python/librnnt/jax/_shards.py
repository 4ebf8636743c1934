"""Runs a function of a batch on each device's own utterances, however the batch is sharded.

XLA gathers the operands of a custom call that it knows nothing of. custom_partitioning tells it better, but
has no rule for vmap or explicit meshes, and cannot be exported. So a primitive of ours follows the axes while
JAX traces, and turns to custom_partitioning only as a program for several devices is lowered.
"""

import dataclasses
import functools
import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.custom_partitioning import custom_partitioning
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ._versions import allow_64_bits, explicit_spec, without_mesh

Axes = tuple[int, ...]
"""An array's leading axes, which may be split: each vmap's number, outermost first, and then _BATCH."""

_BATCH = 0


class Result(NamedTuple):
    shape: tuple[int, ...]
    dtype: Any
    gradient_of: int | None = None
    """An operand, whose sharding it takes. If utterances share that operand, the shards' results add up."""


@dataclasses.dataclass(frozen=True)
class _Job:
    function: Callable[..., Sequence[jax.Array]]
    operand_axes: tuple[Axes, ...]
    results: tuple[Result, ...]
    result_axes: tuple[Axes, ...]
    vmaps: int = 0
    is_shard: bool = False
    """Whether the operands end with a digest of the work, and each utterance's place in the whole batch."""


_primitive = Primitive("librnnt_on_shards")
_primitive.multiple_results = True


def on_shards(
    function: Callable[..., Sequence[jax.Array]],
    operands: Sequence[jax.Array],
    results: Sequence[Result],
    shared: Sequence[int] = (),
) -> list[jax.Array]:
    """function(first, *operands), which may use 64-bit types within. It is not differentiable.

    Every array has the batch first, but for the `shared` operands and their gradients. `first` is the place
    of a shard's first utterance in the batch, or None where the function is given all of it.
    """
    job = _Job(
        function,
        tuple(() if i in shared else (_BATCH,) for i in range(len(operands))),
        tuple(results),
        tuple(() if result.gradient_of in shared else (_BATCH,) for result in results),
    )
    return list(_primitive.bind(*operands, job=job))


def _of_each_axis(job: _Job, operands: Sequence[Sequence[Any]]) -> dict[int, Any]:
    """Given something about each axis of each operand, the first that is not None for each leading axis."""
    found: dict[int, Any] = {}
    for axes, values in zip(job.operand_axes, operands, strict=True):
        for axis, value in zip(axes, values, strict=False):
            if found.get(axis) is None:
                found[axis] = value
    return found


def _result_types(*operands: Any, job: _Job) -> list[Any]:
    specs = [explicit_spec(operand) for operand in operands]
    sizes, splits = _of_each_axis(job, [x.shape for x in operands]), _of_each_axis(job, specs)
    meshes = [x.sharding.mesh for x in operands if hasattr(jax, "typeof") and not x.sharding.mesh.empty]
    mapped = range(job.vmaps, 0, -1)
    types = []
    for shape, dtype, source in job.results:
        own = (splits[_BATCH],) if source is None else specs[source][-len(shape) :]
        spec = PartitionSpec(*(splits[axis] for axis in mapped), *own)
        placed = {"sharding": NamedSharding(meshes[0], spec)} if meshes else {}
        shape = (*(sizes[axis] for axis in mapped), *shape)
        # Updating keeps the axes of a shard_map along which the operands vary.
        types.append(operands[0].update(shape=shape, dtype=np.dtype(dtype), weak_type=False, **placed))
    return types


def _under_vmap(operands: Sequence[Any], places: Sequence[int | None], *, job: _Job) -> tuple[Any, Any]:
    axis = job.vmaps + 1
    mapped = dataclasses.replace(
        job,
        operand_axes=tuple(
            axes if place is None else (axis, *axes)
            for axes, place in zip(job.operand_axes, places, strict=True)
        ),
        result_axes=tuple((axis, *axes) for axes in job.result_axes),
        vmaps=axis,
    )
    moved = [x if at is None else jnp.moveaxis(x, at, 0) for x, at in zip(operands, places, strict=True)]
    return _primitive.bind(*moved, job=mapped), [0] * len(job.results)


def _run_here(job: _Job, vmap: int, *operands: jax.Array) -> Any:
    """One call for each element of the vmaps up to this one."""
    if vmap == 0:
        return (
            job.function(operands[-1][0], *operands[:-2]) if job.is_shard else job.function(None, *operands)
        )

    def of_element(element: dict[int, jax.Array]) -> Any:
        return _run_here(job, vmap - 1, *(element.get(i, whole) for i, whole in enumerate(operands)))

    return jax.lax.map(of_element, {i: x for i, x in enumerate(operands) if vmap in job.operand_axes[i]})


def _shard_of_each_device(array: Any, devices: Sequence[Any]) -> list[Any]:
    """For each axis of the array, which of its shards each device holds; None if it is not evenly split."""
    if array.sharding is None:
        return [None] * array.ndim
    slices = array.sharding.devices_indices_map((len(devices),) * array.ndim)
    found = []
    for axis, size in enumerate(array.shape):
        starts, shards = np.unique(
            [slices[device][axis].start or 0 for device in devices], return_inverse=True
        )
        found.append(shards if len(starts) > 1 and size % len(starts) == 0 else None)
    return found


def _mesh_for(shards: dict[int, Any], devices: Sequence[Any]) -> tuple[Mesh, dict[int, tuple[str, ...]]]:
    """A mesh that can express these splits, and the mesh axes of each.

    The user's mesh is out of reach here. Along an axis of any mesh, a shard's number rises by equal steps.
    """
    sizes: list[int] = []
    steps: dict[int, dict[int, str]] = {axis: {} for axis in shards}
    while (stride := math.prod(sizes)) < len(devices):
        rest = len(devices) // stride
        for size in (size for size in range(2, rest + 1) if rest % size == 0):
            rises = {axis: np.diff(of.reshape(-1, size, stride), axis=1) for axis, of in shards.items()}
            if all(rise.min() == rise.max() for rise in rises.values()):
                break
        # Operands may disagree, and a mesh axis can split only one axis of an array.
        if risen := [axis for axis, rise in rises.items() if rise.min() == rise.max() > 0]:
            steps[risen[0]][int(rises[risen[0]].max())] = f"librnnt{len(sizes)}"
        sizes.append(size)
    names = [f"librnnt{i}" for i in range(len(sizes))]
    splits = {axis: tuple(by[step] for step in sorted(by, reverse=True)) for axis, by in steps.items()}
    return Mesh(np.array(devices).reshape(sizes[::-1]), tuple(names[::-1])), splits


def _partition(job: _Job, devices: Sequence[Any], operands: Sequence[Any]) -> tuple[Any, ...]:
    """For custom_partitioning: a mesh, a device's work, and the results' and operands' shardings."""
    shards = _of_each_axis(job, [_shard_of_each_device(operand, devices) for operand in operands])
    mesh, splits = _mesh_for({axis: of for axis, of in shards.items() if of is not None}, devices)

    def shardings(arrays: Sequence[Axes]) -> tuple[NamedSharding, ...]:
        return tuple(
            NamedSharding(mesh, PartitionSpec(*(splits.get(a) or None for a in of))) for of in arrays
        )

    def on_one_device(*shares: jax.Array) -> tuple[jax.Array, ...]:
        results = tuple(
            result._replace(shape=(len(shares[-1]), *result.shape[1:])) if _BATCH in axes else result
            for result, axes in zip(job.results, job.result_axes, strict=True)
        )
        with without_mesh():
            found = _primitive.bind(*shares, job=dataclasses.replace(job, results=results))
            return tuple(
                jax.lax.psum(result, splits[_BATCH]) if _BATCH not in axes and splits.get(_BATCH) else result
                for result, axes in zip(found, job.result_axes, strict=True)
            )

    return mesh, on_one_device, shardings(job.result_axes), shardings(job.operand_axes)


def _sharding_rule(job: _Job, operands: Sequence[Any], results: Sequence[Any]) -> str:
    """Shardy's notation. The leading axes are common to the arrays, and every other is its array's own."""
    terms = [
        " ".join([*(f"a{axis}" for axis in axes), *(f"x{i}_{j}" for j in range(len(axes), array.ndim))])
        for i, (axes, array) in enumerate(
            zip(job.operand_axes + job.result_axes, [*operands, *results], strict=True)
        )
    ]
    return f"{', '.join(terms[: len(operands)])} -> {', '.join(terms[len(operands) :])}"


def _digest(job: _Job, operands: Sequence[Any]) -> Any:
    """custom_partitioning leaves the work out of the program's text, which is the compilation cache's key."""
    with allow_64_bits():
        work = jax.make_jaxpr(functools.partial(_run_here, job, job.vmaps))(*operands)
    return np.frombuffer(hashlib.sha256(str(work).encode()).digest(), np.int32)


def _run_partitioned(job: _Job, devices: Sequence[Any], results: Sequence[Any], *operands: jax.Array) -> Any:
    batch = _of_each_axis(job, [operand.shape for operand in operands])[_BATCH]
    places, unread = jnp.arange(batch, dtype=jnp.int32), np.zeros(8, np.int32)
    job = dataclasses.replace(job, operand_axes=(*job.operand_axes, (), (_BATCH,)), is_shard=True)
    operands = (*operands, _digest(job, (*operands, unread, places)), places)
    partitioned: Any = custom_partitioning(lambda *arrays: tuple(_primitive.bind(*arrays, job=job)))
    partitioned.def_partition(
        partition=lambda _, given, __: _partition(job, devices, given),
        infer_sharding_from_operands=lambda _, given, __: _partition(job, devices, given)[2],
        decode_shardings=False,
        sharding_rule=_sharding_rule(job, operands, results),
    )
    return partitioned(*operands)


def _devices_to_share(module: Any) -> Sequence[Any]:
    """Stand-ins for the program's devices, in order; none if there is no sharing to do."""
    # Inside shard_map or pmap there is no such count, and an exported program cannot call back into Python.
    count = getattr(module.axis_context, "num_devices", 1)
    if count == 1 or module.lowering_parameters.for_export:
        return ()
    try:
        devices = jax.devices(module.platforms[0])
    except RuntimeError:  # The program is being lowered for a platform that this machine lacks.
        return ()
    return tuple(devices[:count]) if len(devices) >= count else ()


def _lower(context: Any, *operands: Any, job: _Job) -> Any:
    module = context.module_context
    context = context.replace(avals_in=[jax.core.ShapedArray(x.shape, x.dtype) for x in context.avals_in])
    devices = _devices_to_share(module)
    with without_mesh():
        if not devices or context.avals_in[0].size == 0:
            with allow_64_bits():
                return mlir.lower_fun(functools.partial(_run_here, job, job.vmaps))(context, *operands)
        # JAX would name the devices itself, but then refuse programs with two meshes or an abstract one.
        named = dataclasses.replace(module.axis_context, device_assignment=devices, abstract_mesh=None)
        context = context.replace(module_context=module.replace(axis_context=named))
        run = functools.partial(_run_partitioned, job, devices, context.avals_out)
        return mlir.lower_fun(run)(context, *operands)


def _run_eagerly(*operands: Any, job: _Job) -> Any:
    with jax.disable_jit(False):
        return jax.jit(functools.partial(_primitive.bind, job=job))(*operands)


_primitive.def_impl(_run_eagerly)
_primitive.def_abstract_eval(_result_types)
batching.primitive_batchers[_primitive] = _under_vmap
mlir.register_lowering(_primitive, _lower)
