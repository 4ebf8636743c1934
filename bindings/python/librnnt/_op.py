"""Runs an operator of the table on memory that some framework owns."""

import ctypes
import functools
from collections.abc import Mapping, Sequence
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

from ._library import DTYPES, function, int32, library
from ._table import OPERATORS, Port

INFERENCE, FORWARD, BACKWARD = range(3)
CPU, CUDA = 1, 2
_ELEMENTS = {
    "float32": (2, 32),
    "float64": (2, 64),
    "float16": (2, 16),
    "bfloat16": (4, 16),
    "int32": (0, 32),
    "int64": (0, 64),
    "uint8": (1, 8),
}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        *((name, c_int32) for name in ("device_type", "device_id", "ndim")),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


Tensors = Sequence[Tensor | None]


def tensor(
    data: int,
    dtype: str,
    shape: Sequence[int],
    strides: Sequence[int] | None = None,
    device: tuple[int, int] = (CPU, 0),
) -> Tensor:
    """A descriptor; the caller keeps the memory alive."""
    axes = c_int64 * len(shape)
    return Tensor(
        data, *device, len(shape), *_ELEMENTS[dtype], 1, axes(*shape), axes(*strides) if strides else None
    )


def check_kind(port: Port, dtype: str) -> None:
    """Floats must be one of four; integers of any width will be converted."""
    if port.is_float and dtype not in DTYPES:
        raise TypeError(f"{port.name} has type {dtype}; it must be one of {', '.join(DTYPES)}")
    if not port.is_float and not dtype.startswith(("int", "uint")):
        raise TypeError(f"{port.name} has type {dtype}; it must hold integers")


def has_usable_strides(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether a strided port can take these, in elements, without a copy."""
    return len(shape) > 1 and strides[-1] == 1 and any(strides[:-1])


def _array(tensors: Tensors) -> Any:
    return (c_void_p * len(tensors))(*(None if item is None else ctypes.addressof(item) for item in tensors))


_LIST = (c_void_p, c_int32)
_PLACE = (c_void_p, c_size_t, c_void_p, c_int32)
_create = function("rnnt_op_create", c_char_p, c_void_p, *_LIST, c_void_p)
_infer = function("rnnt_op_infer", c_void_p, *_LIST, *_LIST)
_check_labels = function("rnnt_op_check_labels", c_void_p, *_LIST)
_workspace_size = function("rnnt_op_workspace_size", c_void_p, c_int32, *_LIST, c_int32, c_void_p)
_forward = function("rnnt_op_forward", c_void_p, *_LIST, *_LIST, *_PLACE)
_backward = function("rnnt_op_backward", c_void_p, c_void_p, c_void_p, *_LIST, c_void_p, *_LIST, *_PLACE)


class Op:
    """An operator with its attributes."""

    def __init__(self, name: str, attributes: tuple[tuple[str, str], ...]) -> None:
        self.operator = OPERATORS[name]
        self.attributes = attributes
        self._handle = c_void_p()
        self._destroy = library.rnnt_op_destroy
        keys, values = (
            (c_char_p * len(attributes))(*(pair[i].encode() for pair in attributes)) for i in (0, 1)
        )
        _create(name.encode(), keys, values, len(attributes), ctypes.byref(self._handle))

    def __del__(self) -> None:
        self._destroy(self._handle)

    def output_shapes(self, inputs: Tensors) -> list[tuple[int, ...]]:
        outputs = [tensor(0, "uint8", (0,) * 4) for _ in self.operator.outputs]
        _infer(self._handle, _array(inputs), len(inputs), _array(outputs), len(outputs))
        return [tuple(output.shape[: output.ndim]) for output in outputs]

    def check_labels(self, inputs: Tensors) -> None:
        _check_labels(self._handle, _array(inputs), len(inputs))

    def workspace_size(self, which_pass: int, inputs: Tensors, threads: int) -> int:
        size = c_size_t()
        threads = int32("num_threads", threads)
        _workspace_size(self._handle, which_pass, _array(inputs), len(inputs), threads, ctypes.byref(size))
        return size.value

    def forward(
        self, inputs: Tensors, outputs: Tensors, workspace: tuple[int, int], stream: int, threads: int
    ) -> None:
        _forward(
            self._handle,
            _array(inputs),
            len(inputs),
            _array(outputs),
            len(outputs),
            *workspace,
            stream,
            threads,
        )

    def backward(
        self,
        inputs: Tensors,
        input_gradients: Tensors,
        outputs: Tensors,
        output_gradients: Tensors,
        workspace: tuple[int, int],
        stream: int,
        threads: int,
    ) -> None:
        of_inputs = _array(inputs), _array(input_gradients), None, len(inputs)
        of_outputs = _array(outputs), _array(output_gradients), len(outputs)
        _backward(self._handle, *of_inputs, *of_outputs, *workspace, stream, threads)


_cached_op = functools.lru_cache(maxsize=256)(Op)


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if np.ndim(value) else str(value)


def create(name: str, attributes: Mapping[str, Any]) -> Op:
    return _cached_op(name, tuple((key, _text(value)) for key, value in attributes.items()))
