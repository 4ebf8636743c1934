"""All of a CPU loss's call that depends only on shapes and options, made once and then used again."""

import ctypes
import functools
import math
from array import array
from collections.abc import Sequence
from ctypes import c_int64, c_size_t, c_void_p
from typing import Any

import torch
from torch import Tensor

from .._native import op as _op
from .._native import tensors as _tensors
from ._operator.attributes import checked_attributes

SMALL_BYTES = 1 << 16
"""Up to here, memory comes from ctypes, which allocates faster than PyTorch."""

_FLOATS = torch.float32, torch.float64, torch.float16, torch.bfloat16
_CPU = -1

_Form = tuple[str, Sequence[int], Sequence[int] | None]
"""The dtype, the shape, and the strides unless they are C order's."""


def _dense(shape: Sequence[int]) -> list[int]:
    strides = [1]
    for size in reversed(shape[1:]):
        strides.insert(0, strides[0] * size)
    return strides


def _has_no_gaps(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether empty_like gives these strides, in any order of axes but with the classes last."""
    axes = sorted((axis for axis in zip(strides, shape, strict=True) if axis[1] != 1), reverse=True)
    return strides[-1] == 1 and [stride for stride, _ in axes] == _dense([size for _, size in axes])


def _describe(*forms: _Form | None) -> _tensors.Tensors:
    return _tensors.Tensors([x and (0, x[0], x[1], x[2] or _dense(x[1]), _CPU) for x in forms])


def _data_pointer(tensors: _tensors.Tensors, index: int) -> c_void_p:
    """Setting its value points that descriptor, whose first field it is, at other memory."""
    return c_void_p.from_address(tensors._as_parameter_[index])


class Pass:
    """The arguments of rnnt_op_forward or rnnt_op_backward after the operator, as ctypes takes them."""

    def __init__(self, tensors: Sequence[Any], workspace_bytes: int, threads: int) -> None:
        is_small = workspace_bytes <= SMALL_BYTES
        self._kept = torch.empty(workspace_bytes if is_small else 0, dtype=torch.uint8, device="cpu")
        self.bytes_to_allocate = 0 if is_small else workspace_bytes
        self.workspace = c_void_p(self._kept.data_ptr())
        words = [getattr(x, "_as_parameter_", x) for x in tensors]
        self.arguments = *words, self.workspace, c_size_t(workspace_bytes), None, threads


class Plan:
    """Calls write to its descriptors and buffers, so each thread has its own.

    It raises TypeError or ValueError for a call that it does not suit.
    """

    def __init__(
        self,
        thread: int,
        threads: int,
        name: str,
        dtype: torch.dtype,
        shape: Sequence[int],
        strides: Sequence[int],
        width: int,
        reduction: str,
        keys: tuple[str, ...],
        *values: Any,
    ) -> None:
        self.thread, self.name, self.strides, self.width = thread, name, strides, width
        self.reduction, self.is_ctc = reduction, name == "ctc_loss"
        if dtype not in _FLOATS or len(shape) != 4 - self.is_ctc or not _has_no_gaps(shape, strides):
            raise ValueError("the scores need converting")
        if 0 in shape or reduction not in ("mean", "sum", "none"):
            raise ValueError("the general path knows what to do or say")
        if any(isinstance(value, Tensor) for value in values):
            raise TypeError("a tensor may change while the cache holds it")
        self.attributes = checked_attributes(name, dict(zip(keys, values, strict=True)))
        self.texts = _op.attribute_texts(name, self.attributes)
        self.divides_by_counts = self.is_ctc and reduction == "mean"
        if self.is_ctc:  # Time comes first.
            shape, strides = ((x[1], x[0], x[2]) for x in (shape, strides))
        self.batch, self.is_small = shape[0], math.prod(shape) <= SMALL_BYTES
        self.real = torch.promote_types(dtype, torch.float32)
        self._prepare_passes((str(dtype).removeprefix("torch."), shape, strides), threads)

    def _prepare_passes(self, scores: _Form, threads: int) -> None:
        op, batch = _op.Op(self.name, self.texts), self.batch
        lengths = "int32", (batch,), None
        inputs = _describe(scores, ("int32", (batch, self.width), None), lengths, lengths)
        (self.saved_bytes,) = op.output_shapes(inputs)[2]
        self.saved_type = c_int64 * -(-self.saved_bytes // 8) if self.saved_bytes <= SMALL_BYTES else None
        reals = str(self.real).removeprefix("torch."), (batch,), None
        outputs = _describe(reals, None, ("uint8", (self.saved_bytes,), None))
        gradients, upstream = _describe(scores, None, None, None), _describe(reals, None, None)
        self.scores, self.gradient = _data_pointer(inputs, 0), _data_pointer(gradients, 0)
        self.saved = _data_pointer(outputs, 2)

        # The input lengths, the label lengths, and then the labels.
        storage = array("i", bytes(4 * batch * (2 + self.width)))
        self.integers = memoryview(storage)
        for index, start in (2, 0), (3, batch), (1, 2 * batch):
            _data_pointer(inputs, index).value = storage.buffer_info()[0] + 4 * start
        # Forward's costs and then backward's scales: a tensor, and the same memory as Python reads it.
        self.costs = torch.empty(batch, dtype=self.real, device="cpu")
        self.scalar = torch.empty((), dtype=self.real, device="cpu")
        self.c_real: Any = ctypes.c_double if self.real is torch.float64 else ctypes.c_float
        self.reals = (self.c_real * batch).from_address(self.costs.data_ptr())
        _data_pointer(outputs, 0).value = _data_pointer(upstream, 0).value = self.costs.data_ptr()

        def prepared(which_pass: int, *tensors: Any) -> Pass:
            return Pass(tensors, op.workspace_size(which_pass, inputs, threads), threads)

        self.inference = prepared(_op.INFERENCE, inputs, 4, outputs, 1)
        self.forward = prepared(_op.FORWARD, inputs, 4, outputs, 3)
        self.backward = prepared(_op.BACKWARD, inputs, gradients, None, 4, outputs, upstream, 3)


# Typed, or a blank of 0.0 would pass for 0.
cached_plan = functools.lru_cache(maxsize=32, typed=True)(Plan)
