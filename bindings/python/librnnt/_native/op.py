"""Runs an operator of the table on memory that some framework owns.

Each adapter takes the same steps: create() an Op, ask it for output_shapes() and workspace_size(), allocate
those in its own framework, and call forward(); later, perhaps, backward(). rnnt_ops.h is the reference.
"""

import ctypes
import functools
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np

from .declarations import RNNT_MAX_RANK, RNNT_PASS_BACKWARD, RNNT_PASS_FORWARD, RNNT_PASS_INFERENCE
from .library import function, int32, unchecked
from .table import OPERATORS
from .tensors import Tensor, Tensors

INFERENCE = RNNT_PASS_INFERENCE  # No backward pass can follow it.
FORWARD, BACKWARD = RNNT_PASS_FORWARD, RNNT_PASS_BACKWARD

Workspace = tuple[int, int]
"""The address and bytes of scratch memory."""

_create = function("rnnt_op_create")
_infer = function("rnnt_op_infer")
_check_labels = function("rnnt_op_check_labels")
_workspace_size = function("rnnt_op_workspace_size")
_forward = function("rnnt_op_forward")
_backward = function("rnnt_op_backward")

# A descriptor with room for any shape, for the library to fill in.
_UNKNOWN_OUTPUT: Tensor = (0, "uint8", (0,) * RNNT_MAX_RANK, (0,) * RNNT_MAX_RANK, -1)


class Op:
    """An operator with its attributes, as (name, text) pairs. It never changes, so calls may share one."""

    def __init__(self, name: str, attributes: tuple[tuple[str, str], ...]) -> None:
        # First, because __del__ runs even if this raises, and at exit globals may be gone before it.
        self._handle = c_void_p()
        self._destroy = unchecked("rnnt_op_destroy")
        self.operator = OPERATORS[name]
        self.attributes = attributes
        strings = c_char_p * len(attributes)
        keys = strings(*(key.encode() for key, _ in attributes))
        values = strings(*(value.encode() for _, value in attributes))
        _create(name.encode(), keys, values, len(attributes), ctypes.byref(self._handle))

    def __del__(self) -> None:
        self._destroy(self._handle)

    def output_shapes(self, inputs: Tensors) -> list[Sequence[int]]:
        """Also checks the inputs' ranks, types and extents. It reads no data."""
        ports = self.operator.outputs
        outputs = Tensors([_UNKNOWN_OUTPUT] * len(ports))
        _infer(self._handle, inputs, inputs.count, outputs, outputs.count)
        return [outputs.shape(i, len(port.axes)) for i, port in enumerate(ports)]

    def check_labels(self, inputs: Tensors) -> None:
        """Raises for bad labels and lengths that are on the CPU; a GPU would give only an outcome."""
        _check_labels(self._handle, inputs, inputs.count)

    def workspace_size(self, which_pass: int, inputs: Tensors, threads: int) -> int:
        size = c_size_t()
        threads = int32("num_threads", threads)
        _workspace_size(self._handle, which_pass, inputs, inputs.count, threads, ctypes.byref(size))
        return size.value

    def forward(
        self, inputs: Tensors, outputs: Tensors, workspace: Workspace, stream: int, threads: int
    ) -> None:
        _forward(self._handle, inputs, inputs.count, outputs, outputs.count, *workspace, stream, threads)

    def backward(
        self,
        inputs: Tensors,
        input_gradients: Tensors,
        outputs: Tensors,
        output_gradients: Tensors,
        workspace: Workspace,
        stream: int,
        threads: int,
    ) -> None:
        """Overwrites each input gradient that is not None."""
        modes = None  # overwrite, rather than add to, every gradient
        _backward(
            self._handle,
            inputs,
            input_gradients,
            modes,
            inputs.count,
            outputs,
            output_gradients,
            outputs.count,
            *workspace,
            stream,
            threads,
        )


_cached_op = functools.lru_cache(maxsize=256)(Op)


def _text(value: Any) -> str:
    """An attribute as the library parses it."""
    is_list = not isinstance(value, (int, float, str)) and np.ndim(value)
    return ",".join(map(str, value)) if is_list else str(value)


def attribute_texts(name: str, arguments: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    """What makes an Op of those of `arguments` that are its attributes."""
    changed = []
    for attribute in OPERATORS[name].attributes:
        default = attribute.default
        value = arguments.get(attribute.name, default)
        # Defaults are left to the library, because making text is slow. The types must match too, or a
        # blank of 0.0 would pass for 0.
        if type(value) is not type(default) or value != default:
            changed.append((attribute.name, _text(value)))
    return tuple(changed)


def create(name: str, arguments: Mapping[str, Any]) -> Op:
    """The operator, with each of its attributes that `arguments` holds.

    Other entries are passed over, so a function whose options have the table's names can give its locals().
    """
    return _cached_op(name, attribute_texts(name, arguments))
