"""Runs an operator of the table on memory that some framework owns."""

import ctypes
import functools
import struct
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_int32, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np

from ._library import DTYPES, function, int32, library
from ._table import OPERATORS, Port

INFERENCE, FORWARD, BACKWARD = range(3)
_ELEMENTS = {
    "float32": (2, 32),
    "float64": (2, 64),
    "float16": (2, 16),
    "bfloat16": (4, 16),
    "int32": (0, 32),
    "int64": (0, 64),
    "uint8": (1, 8),
}


_NO_AXES = (0,) * 4  # RNNT_MAX_RANK
_DESCRIPTOR = struct.Struct("PiiiBBHPPQ")  # rnnt_tensor
_WORDS = 6

Tensor = tuple[int, str, Sequence[int], Sequence[int], int]
"""The address, dtype, shape, strides in elements, and CUDA device or -1. The caller keeps the memory."""


class Tensors:
    """An array of pointers to descriptors. Packing is several times faster than ctypes' structs."""

    def __init__(self, tensors: Sequence[Tensor | None]) -> None:
        self.count = end = len(tensors)
        size = end + sum([_WORDS + 2 * len(tensor[2]) for tensor in tensors if tensor])
        self._as_parameter_ = words = (c_int64 * size)()
        base = ctypes.addressof(words)
        for i, tensor in enumerate(tensors):
            if tensor:
                data, dtype, shape, strides, device = tensor
                rank, axes = len(shape), end + _WORDS
                place = (1, 0) if device < 0 else (2, device)
                lists = base + 8 * axes, base + 8 * (axes + rank)
                _DESCRIPTOR.pack_into(words, 8 * end, data, *place, rank, *_ELEMENTS[dtype], 1, *lists, 0)
                words[i], end = base + 8 * end, axes + 2 * rank
                words[axes:end] = [*shape, *strides]

    def shape(self, index: int, rank: int) -> Sequence[int]:
        words = self._as_parameter_
        axes = (words[index] - ctypes.addressof(words)) // 8 + _WORDS
        return tuple(words[axes : axes + rank])


def check_kind(port: Port, dtype: str) -> None:
    """Floats must be one of four; integers of any width will be converted."""
    if port.is_float and dtype not in DTYPES:
        raise TypeError(f"{port.name} has type {dtype}; it must be one of {', '.join(DTYPES)}")
    if not port.is_float and not dtype.startswith(("int", "uint")):
        raise TypeError(f"{port.name} has type {dtype}; it must hold integers")


def has_usable_strides(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether a strided port can take these, in elements, without a copy."""
    return len(shape) > 1 and strides[-1] == 1 and any(strides[:-1])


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
        self.operator.check_options(dict(attributes))
        keys, values = (
            (c_char_p * len(attributes))(*(pair[i].encode() for pair in attributes)) for i in (0, 1)
        )
        _create(name.encode(), keys, values, len(attributes), ctypes.byref(self._handle))

    def __del__(self) -> None:
        self._destroy(self._handle)

    def output_shapes(self, inputs: Tensors) -> list[Sequence[int]]:
        ports = self.operator.outputs
        outputs = Tensors([(0, "uint8", _NO_AXES, _NO_AXES, -1)] * len(ports))
        _infer(self._handle, inputs, inputs.count, outputs, outputs.count)
        return [outputs.shape(i, len(port.axes)) for i, port in enumerate(ports)]

    def check_labels(self, inputs: Tensors) -> None:
        _check_labels(self._handle, inputs, inputs.count)

    def workspace_size(self, which_pass: int, inputs: Tensors, threads: int) -> int:
        size = c_size_t()
        threads = int32("num_threads", threads)
        _workspace_size(self._handle, which_pass, inputs, inputs.count, threads, ctypes.byref(size))
        return size.value

    def forward(
        self, inputs: Tensors, outputs: Tensors, workspace: tuple[int, int], stream: int, threads: int
    ) -> None:
        _forward(self._handle, inputs, inputs.count, outputs, outputs.count, *workspace, stream, threads)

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
        of_inputs = inputs, input_gradients, None, inputs.count
        _backward(
            self._handle, *of_inputs, outputs, output_gradients, outputs.count, *workspace, stream, threads
        )


_cached_op = functools.lru_cache(maxsize=256)(Op)


def _text(value: Any) -> str:
    is_list = not isinstance(value, (int, float, str)) and np.ndim(value)
    return ",".join(map(str, value)) if is_list else str(value)


def create(name: str, attributes: Mapping[str, Any]) -> Op:
    return _cached_op(name, tuple((key, _text(value)) for key, value in attributes.items()))
