"""Describes a framework's arrays to the operator table, as rnnt_tensor structs."""

import ctypes
import struct
from collections.abc import Sequence
from ctypes import c_int64
from typing import Any

from . import declarations
from .declarations import RNNT_DEVICE_CPU, RNNT_DEVICE_CUDA
from .library import DTYPES
from .table import Port

Form = tuple[str, tuple[int, ...], tuple[int, ...] | None, int]
"""All of a tensor but its address: dtype, shape, strides in elements or None for C order, and GPU or -1."""
Forms = tuple[Form | None, ...]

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

    It is one array of words, so that one assignment points all the descriptors at other memory:

        pointer 0, pointer 1, ... | descriptor 0, descriptor 1, ... | shape 0, strides 0, shape 1, ...
    """

    def __init__(self, forms: Forms) -> None:
        # Names that end in _at are indices of `words`.
        shape_at = len(forms) * (1 + _DESCRIPTOR_WORDS)
        self._data_fields = slice(len(forms), shape_at, _DESCRIPTOR_WORDS)
        size = shape_at + sum([2 * len(form[1]) for form in forms if form])
        self._as_parameter_ = words = (c_int64 * size)()  # ctypes passes this in place of the object
        self._address = address = ctypes.addressof(words)
        for i, form in enumerate(forms):
            if form is None:
                continue
            dtype, shape, strides, device = form
            descriptor_at = len(forms) + i * _DESCRIPTOR_WORDS
            strides_at = shape_at + len(shape)
            next_at = strides_at + len(shape)
            _PACKED_TENSOR.pack_into(
                words,
                _WORD * descriptor_at,
                0,  # data
                RNNT_DEVICE_CPU if device < 0 else RNNT_DEVICE_CUDA,
                0 if device < 0 else device,
                len(shape),
                *_CODE_AND_BITS[dtype],
                1,  # lanes
                address + _WORD * shape_at,
                0 if strides is None else address + _WORD * strides_at,
                0,  # byte_offset
            )
            words[shape_at:next_at] = [*shape, *(strides or shape)]
            words[i] = address + _WORD * descriptor_at
            shape_at = next_at

    def point_at(self, addresses: list[Any]) -> None:
        """One address for each form, also for None. The caller keeps the memory."""
        self._as_parameter_[self._data_fields] = addresses

    def from_index(self, index: int) -> int:
        """The address of the list's tail, which lives as long as this object."""
        return self._address + _WORD * index

    def shape(self, index: int) -> tuple[int, ...]:
        """Reads back a shape, which the library may have written."""
        descriptor = declarations.Tensor.from_address(self._as_parameter_[index])
        return tuple(ctypes.cast(descriptor.shape, ctypes.POINTER(c_int64))[: descriptor.ndim])


def check_kind(port: Port, dtype: str) -> None:
    """Floats must be one of four; integers of any width will be converted."""
    if port.is_float and dtype not in DTYPES:
        raise TypeError(f"{port.name} has type {dtype}; it must be one of {', '.join(DTYPES)}")
    if not port.is_float and not dtype.startswith(("int", "uint")):
        raise TypeError(f"{port.name} has type {dtype}; it must hold integers")


def has_usable_strides(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether a strided port can take these, in elements, without a copy."""
    return len(shape) > 1 and strides[-1] == 1 and any(strides[:-1])


def is_readable(port: Port, shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether the port can take these without a copy."""
    if port.strided and has_usable_strides(shape, strides):
        return True
    dense = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size != 1 and stride != dense:
            return False
        dense *= size
    return True
