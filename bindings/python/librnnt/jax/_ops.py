"""The table's adapter for JAX: each operator is an XLA custom call with a custom VJP."""

import ctypes
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .. import _op, _tensors
from .._arrays import as_array, element_strides, integers
from .._library import PATH
from .._table import Port

Arrays = Sequence[jax.Array | None]
_TARGET = "librnnt"

_handlers = ctypes.CDLL(str(PATH.with_name("librnnt_xla.so")))
jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(_handlers.rnnt_xla_cpu), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(_handlers.rnnt_xla_cuda), platform="CUDA")


def _describe(arrays: Sequence[Any]) -> _tensors.Tensors:
    """NumPy's integers with their data, and all else as a shape on another device."""

    def describe(array: Any) -> _tensors.Tensor:
        if isinstance(array, np.ndarray):
            return array.ctypes.data, array.dtype.name, array.shape, element_strides(array), -1
        return 0, array.dtype.name, array.shape, array.shape, 0

    return _tensors.Tensors([None if array is None else describe(array) for array in arrays])


def _varying_axes(array: Any) -> frozenset[Any]:
    """The axes of an enclosing shard_map along which it differs; older JAX does not track them."""
    kind = jax.typeof(array) if hasattr(jax, "typeof") else None
    axes: frozenset[Any] = getattr(getattr(kind, "manual_axis_type", None), "varying", None) or getattr(
        kind, "vma", frozenset()
    )
    return axes


def _vary(array: jax.Array, axes: frozenset[Any]) -> jax.Array:
    missing = tuple(axes - _varying_axes(array))
    if not missing:
        return array
    lax: Any = jax.lax
    varied: jax.Array = (
        lax.pcast(array, missing, to="varying") if hasattr(lax, "pcast") else lax.pvary(array, missing)
    )
    return varied


def _custom_call(op: _op.Op, which_pass: int, tensors: Sequence[Any]) -> list[jax.Array | None]:
    """`tensors` is inputs, outputs and the gradients of both; a ShapeDtypeStruct is one to be computed."""
    results = [tensor for tensor in tensors if isinstance(tensor, jax.ShapeDtypeStruct)]
    operands = [
        tensor for tensor in tensors if tensor is not None and not isinstance(tensor, jax.ShapeDtypeStruct)
    ]
    attributes = {
        "op": "".join(
            f"{word}\n" for word in (op.operator.name, *(word for pair in op.attributes for word in pair))
        ),
        "pass": np.int32(which_pass),
        "inputs": np.int32(len(op.operator.inputs)),
        "outputs": np.int32(len(op.operator.outputs)),
        "present": np.uint32(sum(1 << i for i, tensor in enumerate(tensors) if tensor is not None)),
    }
    found = iter(jax.ffi.ffi_call(_TARGET, results, vmap_method="sequential")(*operands, **attributes))
    axes = _varying_axes(operands[0])
    return [
        _vary(next(found), axes) if isinstance(tensor, jax.ShapeDtypeStruct) else None for tensor in tensors
    ]


def _forward(op: _op.Op, inputs: Arrays, for_backward: bool) -> list[jax.Array | None]:
    assert inputs[0] is not None
    outputs = [
        None
        if port.hidden and not for_backward
        else jax.ShapeDtypeStruct(shape, port.dtype(inputs[0].dtype.name))
        for port, shape in zip(op.operator.outputs, op.output_shapes(_describe(inputs)), strict=True)
    ]
    return _custom_call(op, _op.FORWARD if for_backward else _op.INFERENCE, [*inputs, *outputs])[
        len(inputs) :
    ]


def _visible(op: _op.Op, outputs: Arrays) -> tuple[Any, ...]:
    return tuple(output for port, output in zip(op.operator.outputs, outputs, strict=True) if not port.hidden)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _apply(op: _op.Op, inputs: Arrays) -> tuple[jax.Array, ...]:
    return _visible(op, _forward(op, inputs, for_backward=False))


def _apply_forward(op: _op.Op, inputs: Arrays) -> tuple[tuple[jax.Array, ...], tuple[Arrays, Arrays]]:
    outputs = _forward(op, inputs, for_backward=True)
    kept = [
        output if port.backward_reads else None
        for port, output in zip(op.operator.outputs, outputs, strict=True)
    ]
    return _visible(op, outputs), (inputs, kept)


def _apply_backward(op: _op.Op, saved: tuple[Arrays, Arrays], upstream: Arrays) -> tuple[Arrays]:
    inputs, outputs = saved
    if not op.operator.outputs[0].differentiable:
        return ([None for _ in inputs],)
    wanted = [
        jax.ShapeDtypeStruct(array.shape, array.dtype) if port.differentiable and array is not None else None
        for port, array in zip(op.operator.inputs, inputs, strict=True)
    ]
    found = _custom_call(op, _op.BACKWARD, [*inputs, *outputs, *wanted, upstream[0]])
    return (found[len(inputs) + len(outputs) : -1],)


_apply.defvjp(_apply_forward, _apply_backward)
_run = jax.jit(_apply, static_argnums=0)


def is_traced(values: Any) -> bool:
    """jit turns a list of numbers into a list of tracers."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def is_on_host(values: Any) -> bool:
    if is_traced(values):
        return False
    return not isinstance(values, jax.Array) or all(device.platform == "cpu" for device in values.devices())


def _convert(port: Port, given: Mapping[str, Any]) -> Any:
    """Integers that the host can read stay in NumPy, where they can be checked and nothing wraps."""
    values = given.get(port.name)
    if values is None:
        if not port.optional:
            raise TypeError(f"{port.name} is None")
        return None
    if not port.is_float and is_on_host(values):
        lengths = given.get("label_lengths") if port.name == "labels" else None
        return integers(port.name, values, port.type, lengths if is_on_host(lengths) else None)
    array = (
        jnp.asarray(values)
        if isinstance(values, jax.Array) or is_traced(values)
        else as_array(port.name, values)
    )
    _tensors.check_kind(port, array.dtype.name)
    if port.is_float or array.dtype == port.type:
        return jnp.asarray(array)
    narrow = array.astype(port.type)
    return jnp.where(narrow.astype(array.dtype) == array, narrow, -1)


def call(name: str, inputs: Mapping[str, Any], options: Mapping[str, Any]) -> tuple[jax.Array, ...]:
    """The operator's visible outputs. `options` is as in _op.create."""
    op = _op.create(name, options)
    arrays = [_convert(port, inputs) for port in op.operator.inputs]
    op.check_labels(_describe(arrays))
    # Marking a shared input as varying is what makes shard_map sum its gradient over the shards.
    axes = frozenset().union(*(_varying_axes(array) for array in arrays if array is not None))
    outputs: tuple[jax.Array, ...] = _run(
        op, [None if array is None else _vary(jnp.asarray(array), axes) for array in arrays]
    )
    return outputs
