"""Describes a framework's arrays to the operator table, as rnnt_tensor structs."""

import ctypes
import struct
from collections.abc import Sequence
from ctypes import c_int64

from . import declarations
from .declarations import RNNT_DEVICE_CPU, RNNT_DEVICE_CUDA
from .library import DTYPES
from .table import Port

Tensor = tuple[int, str, Sequence[int], Sequence[int], int]
"""The address, dtype, shape, strides in elements, and CUDA device or -1. The caller keeps the memory."""

_CODE_AND_BITS = {
    "float32": (declarations.RNNT_CODE_FLOAT, 32),
    "float64": (declarations.RNNT_CODE_FLOAT, 64),
    "float16": (declarations.RNNT_CODE_FLOAT, 16),
    "bfloat16": (declarations.RNNT_CODE_BFLOAT, 16),
    "int32": (declarations.RNNT_CODE_INT, 32),
    "int64": (declarations.RNNT_CODE_INT, 64),
    "uint8": (declarations.RNNT_CODE_UINT, 8),
}
# rnnt_tensor for the struct module, which fills it several times faster than ctypes does.
_PACKED_TENSOR = struct.Struct("".join(kind._type_ for _, kind in declarations.Tensor._fields_))
_WORD = 8  # bytes in a pointer, an extent or a stride
_DESCRIPTOR_WORDS = _PACKED_TENSOR.size // _WORD


class Tensors:
    """An argument of type `const rnnt_tensor* const*`, in which None becomes NULL.

    A small loss spends more time here than in its kernels, so the pointers and all that they point to are
    packed into one array of words:

        pointer 0, pointer 1, ... | descriptor 0, shape 0, strides 0 | descriptor 1, shape 1, strides 1 | ...
    """

    def __init__(self, tensors: Sequence[Tensor | None]) -> None:
        self.count = len(tensors)
        size = self.count + sum([_DESCRIPTOR_WORDS + 2 * len(tensor[2]) for tensor in tensors if tensor])
        self._as_parameter_ = words = (c_int64 * size)()  # ctypes passes this in place of the object
        address = ctypes.addressof(words)
        descriptor_at = self.count  # Names that end in _at are indices of `words`.
        for i, tensor in enumerate(tensors):
            if tensor is None:
                continue
            data, dtype, shape, strides, device = tensor
            code, bits = _CODE_AND_BITS[dtype]
            rank = len(shape)
            shape_at = descriptor_at + _DESCRIPTOR_WORDS
            strides_at = shape_at + rank
            next_at = strides_at + rank
            _PACKED_TENSOR.pack_into(
                words,
                _WORD * descriptor_at,
                data,
                RNNT_DEVICE_CPU if device < 0 else RNNT_DEVICE_CUDA,
                0 if device < 0 else device,
                rank,
                code,
                bits,
                1,  # lanes
                address + _WORD * shape_at,
                address + _WORD * strides_at,
                0,  # byte_offset
            )
            words[shape_at:next_at] = [*shape, *strides]
            words[i] = address + _WORD * descriptor_at
            descriptor_at = next_at

    def shape(self, index: int, rank: int) -> Sequence[int]:
        """Reads back a shape, which the library may have written."""
        words = self._as_parameter_
        descriptor_at = (words[index] - ctypes.addressof(words)) // _WORD
        shape_at = descriptor_at + _DESCRIPTOR_WORDS
        return tuple(words[shape_at : shape_at + rank])


def check_kind(port: Port, dtype: str) -> None:
    """Floats must be one of four; integers of any width will be converted."""
    if port.is_float and dtype not in DTYPES:
        raise TypeError(f"{port.name} has type {dtype}; it must be one of {', '.join(DTYPES)}")
    if not port.is_float and not dtype.startswith(("int", "uint")):
        raise TypeError(f"{port.name} has type {dtype}; it must hold integers")


def has_usable_strides(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether a strided port can take these, in elements, without a copy."""
    return len(shape) > 1 and strides[-1] == 1 and any(strides[:-1])
