"""The table's adapter for JAX: each operator is an XLA custom call with a custom VJP."""

import ctypes
import functools
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._inputs.arrays import element_strides
from .._native import op as _op
from .._native import tensors as _tensors
from .._native.library import PATH
from .._native.table import Port
from ._arguments import as_batch, convert
from ._dropout import seed_from, seed_of_part
from ._shards import Result, on_shards
from ._versions import vary_together

Arrays = Sequence[jax.Array | None]
_TARGET = "librnnt"

_handlers = ctypes.CDLL(
    str(PATH.with_name("librnnt_xla.dll" if sys.platform == "win32" else "librnnt_xla.so"))
)
jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(_handlers.rnnt_xla_cpu), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(_handlers.rnnt_xla_cuda), platform="CUDA")


def _describe(arrays: Sequence[Any]) -> _tensors.Forms:
    """NumPy's integers as they are, and all else as a shape on another device."""

    def describe(array: Any) -> _tensors.Form:
        if isinstance(array, np.ndarray):
            return array.dtype.name, array.shape, element_strides(array), -1
        return array.dtype.name, array.shape, None, 0

    return tuple(None if array is None else describe(array) for array in arrays)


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
    found = iter(jax.ffi.ffi_call(_TARGET, results)(*operands, **attributes))
    return [next(found) if isinstance(tensor, jax.ShapeDtypeStruct) else None for tensor in tensors]


def _output_types(op: _op.Op, inputs: Arrays, for_backward: bool) -> list[Any]:
    assert inputs[0] is not None
    return [
        None
        if port.hidden and not for_backward
        else jax.ShapeDtypeStruct(shape, port.dtype(inputs[0].dtype.name))
        for port, shape in zip(op.operator.outputs, _op.output_shapes(op, _describe(inputs)), strict=True)
    ]


def _forward_here(op: _op.Op, inputs: Arrays, for_backward: bool) -> list[Any]:
    tensors = [*inputs, *_output_types(op, inputs, for_backward)]
    return _custom_call(op, _op.FORWARD if for_backward else _op.INFERENCE, tensors)[len(inputs) :]


def _given(arrays: Arrays) -> list[jax.Array]:
    return [array for array in arrays if array is not None]


def _in_places(pattern: Sequence[Any], arrays: Sequence[Any]) -> list[Any]:
    """Undoes _given: the arrays, with a None wherever the pattern has one."""
    remaining = iter(arrays)
    return [None if entry is None else next(remaining) for entry in pattern]


def _input_ports(op: _op.Op, inputs: Arrays) -> list[Port | None]:
    return [None if array is None else port for port, array in zip(op.operator.inputs, inputs, strict=True)]


def _shared(ports: Sequence[Port | None]) -> list[int]:
    return [i for i, port in enumerate(filter(None, ports)) if port.axes[0] != "B"]


def _inputs_of_shard(ports: Sequence[Port | None], first: jax.Array | None, operands: Arrays) -> list[Any]:
    return [
        seed_from(first, array) if port and port.name == "seed" and first is not None else array
        for port, array in zip(ports, _in_places(ports, operands), strict=True)
    ]


def _forward(op: _op.Op, inputs: Arrays, for_backward: bool) -> tuple[tuple[jax.Array, ...], Arrays]:
    """The visible outputs, and the state for backward if there is any.

    That is the saved bytes, cut into a row for each utterance so that they can be sharded. Their layout
    depends on the size of the shard that wrote them, so that size is saved too.
    """
    ports, batch = _input_ports(op, inputs), len(_given(inputs)[0])
    visible = op.operator.visible

    def of_shard(first: jax.Array | None, *operands: jax.Array) -> list[jax.Array]:
        outputs = _given(_forward_here(op, _inputs_of_shard(ports, first, operands), for_backward))
        if len(outputs) == visible:
            return outputs
        size, saved = len(operands[0]), outputs.pop()
        return [*outputs, saved.reshape(size, len(saved) // max(size, 1)), jnp.full(size, size, jnp.int32)]

    results = [Result(kind.shape, kind.dtype) for kind in _given(_output_types(op, inputs, for_backward))]
    if len(results) > visible:
        row = results.pop().shape[0] // max(batch, 1)
        results += [Result((batch, row), np.uint8), Result((batch,), np.int32)]
    found = on_shards(of_shard, _given(inputs), results, _shared(ports))
    return tuple(found[:visible]), found[visible:]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _apply(op: _op.Op, inputs: Arrays) -> tuple[jax.Array, ...]:
    return _forward(op, inputs, for_backward=False)[0]


def _posteriors_give_gradient(op: _op.Op, inputs: Arrays) -> bool:
    """Then the lattice's backward needs no second sweep. Half types have rounded theirs before the scale."""
    is_plain = op.operator.name == "rnnt_lattice" and not {"clamp", "fastemit_lambda"} & set(
        dict(op.attributes)
    )
    return is_plain and _given(inputs)[0].dtype.itemsize >= 4


def _apply_forward(op: _op.Op, inputs: Arrays) -> tuple[tuple[jax.Array, ...], tuple[Arrays, Arrays]]:
    outputs, state = _forward(op, inputs, for_backward=True)
    return outputs, (inputs, outputs[-1:] if _posteriors_give_gradient(op, inputs) else state)


def _saved_for(op: _op.Op, inputs: Arrays, state: Sequence[jax.Array], is_shard: bool) -> Any:
    rows, shard_sizes = state
    if not is_shard:
        return rows.ravel()
    # XLA may shard backward unlike forward, above all when the two are separate programs.
    is_alike = (shard_sizes == len(rows)).all()
    return jax.lax.cond(is_alike, rows.ravel, lambda: _forward_here(op, inputs, for_backward=True)[-1])


def _apply_backward(op: _op.Op, kept: tuple[Arrays, Arrays], upstream: Arrays) -> tuple[Arrays]:
    inputs, state = kept
    if not op.operator.outputs[0].differentiable:
        return ([None for _ in inputs],)
    if _posteriors_give_gradient(op, inputs):
        posteriors, scales = _given(state)[0], _given(upstream)[0][:, None, None, None]
        gradient = jnp.where(posteriors == 0, 0, -scales * posteriors)
        return ([gradient, *[None for _ in inputs[1:]]],)
    ports, given = _input_ports(op, inputs), _given(inputs)
    count, differentiable = len(given), [port if port and port.differentiable else None for port in ports]

    def of_shard(first: jax.Array | None, *operands: jax.Array) -> list[jax.Array]:
        own, own_state = _inputs_of_shard(ports, first, operands[:count]), operands[count:-1]
        outputs = [
            _saved_for(op, own, own_state, first is not None) if port.hidden else None
            for port in op.operator.outputs
        ]
        wanted = [
            jax.ShapeDtypeStruct(array.shape, array.dtype) if port else None
            for port, array in zip(differentiable, own, strict=True)
        ]
        return _given(_custom_call(op, _op.BACKWARD, [*own, *outputs, *wanted, operands[-1]]))

    results = [
        Result(given[i].shape, given[i].dtype, gradient_of=i)
        for i, port in enumerate(filter(None, ports))
        if port.differentiable
    ]
    found = on_shards(of_shard, _given([*inputs, *state, upstream[0]]), results, _shared(ports))
    return (_in_places(differentiable, found),)


_apply.defvjp(_apply_forward, _apply_backward)
_run = jax.jit(_apply, static_argnums=0)


def call(name: str, inputs: Mapping[str, Any], options: Mapping[str, Any]) -> tuple[jax.Array, ...]:
    """The operator's visible outputs. `options` is as in _op.create."""
    op = _op.create(name, options)
    given, is_single = as_batch(op.operator.inputs, inputs)
    arrays = [convert(port, given) for port in op.operator.inputs]
    op.check_labels(_describe(arrays), [x.ctypes.data if isinstance(x, np.ndarray) else 0 for x in arrays])
    arrays = [None if array is None else jnp.asarray(array) for array in arrays]
    if "seed" in given and options["dropout"]:
        at = [port.name for port in op.operator.inputs].index("seed")
        arrays[at] = seed_of_part(arrays[at], _given(arrays[:at] + arrays[at + 1 :]))
    outputs = _run(op, vary_together(arrays))
    return tuple(output[0] if is_single else output for output in outputs)
