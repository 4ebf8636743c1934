"""Runs an operator of the table on memory that some framework owns.

Each adapter takes the same steps: create() an Op, ask for its output_shapes(), and prepare() a Pass. It
allocates the outputs and the workspace in its own framework, and runs the pass. rnnt_ops.h is the reference.
"""

import ctypes
import functools
from collections.abc import Mapping
from ctypes import c_char_p, c_size_t, c_void_p
from threading import get_ident
from typing import Any

import numpy as np

from .declarations import (
    RNNT_MAX_RANK,
    RNNT_PASS_BACKWARD,
    RNNT_PASS_FORWARD,
    RNNT_PASS_INFERENCE,
    Capabilities,
)
from .library import function, int32, unchecked
from .table import OPERATORS
from .tensors import Form, Forms, Tensors

INFERENCE = RNNT_PASS_INFERENCE  # No backward pass can follow it.
FORWARD, BACKWARD = RNNT_PASS_FORWARD, RNNT_PASS_BACKWARD

_create = function("rnnt_op_create")
_infer = function("rnnt_op_infer")
_check_labels = function("rnnt_op_check_labels")
_get_capabilities = function("rnnt_get_capabilities")
_workspace_size = function("rnnt_op_workspace_size")
_forward = function("rnnt_op_forward")
_backward = function("rnnt_op_backward")

# A descriptor that can hold any shape, for the library to fill in.
_UNKNOWN_OUTPUT: Form = ("uint8", (0,) * RNNT_MAX_RANK, (0,) * RNNT_MAX_RANK, -1)
_MOST_OWN_WORKSPACE = 16384  # Allocating so few bytes would be a good part of the call.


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

    def check_labels(self, inputs: Forms, addresses: list[int]) -> None:
        """Raises for bad labels and lengths that are on the CPU; a GPU would give only an outcome."""
        tensors = Tensors(inputs)
        tensors.point_at(addresses)
        _check_labels(self._handle, tensors, len(inputs))


class Pass:
    """All of a call but its addresses. run() writes those into the descriptors, so each thread has its own.

    `forms` are those of the inputs and the outputs; for BACKWARD, then of the gradients of both.
    """

    def __init__(self, op: Op, which: int, threads: int, forms: Forms) -> None:
        self._op, self._threads = op, int32("num_threads", threads)
        self._tensors = tensors = Tensors(forms)
        inputs, outputs = len(op.operator.inputs), len(op.operator.outputs)
        size = c_size_t()
        _workspace_size(op._handle, which, tensors, inputs, self._threads, ctypes.byref(size))
        self.workspace_bytes = size.value
        self.is_self_contained = (
            size.value <= _MOST_OWN_WORKSPACE and forms[0] is not None and forms[0][3] < 0
        )
        """Whether run() needs neither a workspace nor a stream."""
        self._workspace = (ctypes.c_char * size.value)() if self.is_self_contained else None
        tail = tensors.from_index
        self._function = _forward
        self._lists: tuple[int | None, ...] = tail(0), inputs, tail(inputs), outputs
        if which == BACKWARD:
            modes = None  # overwrite, rather than add to, every gradient
            of_inputs, of_outputs = tail(inputs + outputs), tail(2 * inputs + outputs)
            self._function = _backward
            self._lists = tail(0), of_inputs, modes, inputs, tail(inputs), of_outputs, outputs

    def run(self, addresses: list[int], workspace: Any = None, stream: int = 0) -> None:
        self._tensors.point_at(addresses)
        workspace = workspace or self._workspace
        self._function(self._op._handle, *self._lists, workspace, self.workspace_bytes, stream, self._threads)


# Describing a small loss takes longer than computing it, so the descriptions are kept.
_cached_op = functools.lru_cache(maxsize=256)(Op)


@functools.lru_cache(maxsize=256, typed=True)
def _cached_pass(_thread: int, op: Op, which: int, threads: int, forms: Forms, _default: int) -> Pass:
    return Pass(op, which, threads, forms)


def _default_threads() -> int:
    found = Capabilities()
    _get_capabilities(None, ctypes.byref(found))
    return int(found.threads)


def prepare(op: Op, which: int, threads: int, forms: Forms) -> Pass:
    # The default can change, and a joiner's workspace grows with the threads.
    return _cached_pass(get_ident(), op, which, threads, forms, _default_threads())


@functools.lru_cache(maxsize=256)
def output_shapes(op: Op, inputs: Forms) -> tuple[tuple[int, ...], ...]:
    """Also checks the inputs' ranks, types and extents."""
    count = len(op.operator.outputs)
    outputs = Tensors((_UNKNOWN_OUTPUT,) * count)
    _infer(op._handle, Tensors(inputs), len(inputs), outputs, count)
    return tuple(map(outputs.shape, range(count)))


def _text(value: Any) -> str:
    """An attribute as the library parses it."""
    is_list = not isinstance(value, (int, float, str)) and np.ndim(value)
    return ",".join(map(str, value)) if is_list else str(value)


def create(name: str, arguments: Mapping[str, Any]) -> Op:
    """The operator, with each of its attributes that `arguments` holds.

    Other entries are passed over, so a function whose options have the table's names can give its locals().
    """
    changed = []
    for attribute in OPERATORS[name].attributes:
        default = attribute.default
        value = arguments.get(attribute.name, default)
        # Defaults are left to the library, because making text is slow. The types must match too, or a
        # blank of 0.0 would pass for 0.
        if type(value) is not type(default) or value != default:
            changed.append((attribute.name, _text(value)))
    return _cached_op(name, tuple(changed))
