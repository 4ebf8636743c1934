"""Runs an operator of the table on real tensors."""

import contextlib
import ctypes
import functools
import mmap
import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._inputs.arrays import integers
from ..._native import op as _op
from ..._native import tensors as _tensors
from ..._native.table import Operator, Port

Inputs = Sequence[Tensor | None]

if sys.platform == "linux":
    _madvise = ctypes.CDLL(None).madvise
    _madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


_dtype_name = functools.cache(lambda dtype: str(dtype).removeprefix("torch."))


def dtype_name(tensor: Tensor) -> str:
    return _dtype_name(tensor.dtype)


def output_dtype(port: Port, first: Tensor) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, port.dtype(dtype_name(first)))
    return dtype


def empty_gradient(port: Port, tensor: Tensor) -> Tensor:
    """In the tensor's own order of axes where that is possible, so that autograd copies nothing."""
    gradient = torch.empty_like(tensor)
    return gradient if port.strided and gradient.stride(-1) == 1 else tensor.new_empty(tensor.shape)


def with_huge_pages(fresh: Tensor) -> Tensor:
    """Faulting in small pages takes several times as long as the loss itself."""
    if sys.platform == "linux" and fresh.nbytes >= 4 << 20 and fresh.is_cpu:
        skip = -fresh.data_ptr() % mmap.PAGESIZE
        _madvise(fresh.data_ptr() + skip, fresh.nbytes - skip - mmap.PAGESIZE, mmap.MADV_HUGEPAGE)
    return fresh


def _describe(tensors: Inputs) -> _tensors.Tensors:
    return _tensors.Tensors(
        [
            None if x is None else (x.data_ptr(), _dtype_name(x.dtype), x.shape, x.stride(), x.get_device())
            for x in tensors
        ]
    )


def is_readable(port: Port, tensor: Tensor) -> bool:
    return tensor.is_contiguous() or (
        port.strided and _tensors.has_usable_strides(tensor.shape, tensor.stride())
    )


def _convert(port: Port, tensor: Tensor, label_lengths: Tensor | None) -> Tensor:
    if dtype_name(tensor) == port.type:
        return tensor.contiguous()
    _tensors.check_kind(port, dtype_name(tensor))
    if port.is_float:
        return tensor if is_readable(port, tensor) else tensor.contiguous()
    if tensor.is_cpu and (label_lengths is None or label_lengths.is_cpu):
        lengths = None if label_lengths is None else label_lengths.numpy()
        return torch.from_numpy(integers(port.name, tensor.numpy(), port.type, lengths))
    # Without a look at the values: one that does not fit stays invalid, where wrapping could make it valid.
    dtype: torch.dtype = getattr(torch, port.type)
    limits = torch.iinfo(dtype)
    return tensor.long().clamp(limits.min, limits.max).to(dtype).contiguous()


def is_capturing(tensor: Tensor) -> bool:
    return tensor.is_cuda and torch.cuda.is_current_stream_capturing()


class _Call:
    """The inputs of one pass, converted and on the device of the first."""

    def __init__(self, op: _op.Op, given: Inputs, *, check: bool) -> None:
        self.op = op
        ports = op.operator.inputs
        assert given[0] is not None
        self.first = given[0]
        self.on_gpu = self.first.is_cuda
        if not self.on_gpu and not self.first.is_cpu:
            raise ValueError(
                f"{ports[0].name} is on {self.first.device}; librnnt runs on the CPU and on CUDA"
            )
        lengths = next(
            (x for port, x in zip(ports, given, strict=True) if port.name == "label_lengths"), None
        )
        self._tensors = [
            None if x is None else _convert(port, x, lengths if port.name == "labels" else None)
            for port, x in zip(ports, given, strict=True)
        ]
        if check and self.on_gpu:
            op.check_labels(_describe(self._tensors))
        # Integers may come from either device; floats on another are refused by the library.
        for i, (port, tensor) in enumerate(zip(ports, self._tensors, strict=True)):
            if tensor is not None and not port.is_float and (self.on_gpu or not tensor.is_cpu):
                if tensor.is_cpu and is_capturing(self.first):
                    raise ValueError(f"{port.name} is on the CPU, but a CUDA graph needs it on the device")
                self._tensors[i] = tensor.to(self.first.device, non_blocking=self.on_gpu)
        self.inputs = _describe(self._tensors)

    def on_device(self) -> contextlib.AbstractContextManager[Any]:
        return torch.cuda.device(self.first.device) if self.on_gpu else contextlib.nullcontext()

    def place(self, which_pass: int) -> tuple[tuple[int, int], int, int]:
        """The workspace, stream and threads. The workspace lives as long as this object."""
        threads = torch.get_num_threads()
        stream = torch.cuda.current_stream(self.first.device).cuda_stream if self.on_gpu else 0
        size = self.op.workspace_size(which_pass, self.inputs, threads)
        if size == 0:
            return (0, 0), stream, threads
        self._workspace = with_huge_pages(self.first.new_empty(size, dtype=torch.uint8))
        return (self._workspace.data_ptr(), size), stream, threads


def forward(op: _op.Op, given: Inputs, for_backward: bool, *, repeatable: bool = False) -> list[Tensor]:
    """Without for_backward, the hidden outputs are empty. Their padding is written only if `repeatable`."""
    call = _Call(op, given, check=True)
    outputs: list[Tensor] = []
    wanted: list[Tensor | None] = []
    for port, shape in zip(op.operator.outputs, op.output_shapes(call.inputs), strict=True):
        unused = port.hidden and not for_backward
        output = call.first.new_empty((0,) if unused else shape, dtype=output_dtype(port, call.first))
        outputs.append(with_huge_pages(output))
        wanted.append(None if unused else output.zero_() if port.hidden and repeatable else output)
    with call.on_device():
        op.forward(
            call.inputs, _describe(wanted), *call.place(_op.FORWARD if for_backward else _op.INFERENCE)
        )
    return outputs


def backward(op: _op.Op, given: Inputs, outputs: Inputs, upstream: Tensor, gradients: Inputs) -> None:
    """Fills `gradients`, given that of the first output."""
    call = _Call(op, given, check=False)
    upstream = upstream.resolve_neg().contiguous()
    outputs = [None if output is None else output.contiguous() for output in outputs]
    of_outputs = _describe([upstream, *[None] * (len(outputs) - 1)])
    for gradient in gradients:
        if gradient is not None and gradient.data_ptr() != call.first.data_ptr():
            with_huge_pages(gradient)
    with call.on_device():
        op.backward(
            call.inputs, _describe(gradients), _describe(outputs), of_outputs, *call.place(_op.BACKWARD)
        )


def unread(first: Tensor, dtype: str, shape: Sequence[int]) -> Tensor:
    """Stands for an input of which backward needs only the shape."""
    return torch.empty(shape, dtype=getattr(torch, dtype), device=first.device)


def save(
    ctx: Any, operator: Operator, inputs: Inputs, outputs: Sequence[Tensor], results: Sequence[Tensor]
) -> None:
    """Keeps in an autograd context what backward needs. `results` are the outputs as forward returns them.

    The caller's integers are not kept: they may be changed in place, or come from inference mode.
    """
    ctx.input_shapes = [None if x is None else x.shape for x in inputs]
    ctx.save_for_backward(
        *[
            None if x is None or not port.backward_reads else x if port.is_float else x.clone()
            for port, x in zip(operator.inputs, inputs, strict=True)
        ],
        *[x if port.backward_reads else None for port, x in zip(operator.outputs, outputs, strict=True)],
    )
    ctx.mark_non_differentiable(
        *[x for port, x in zip(operator.outputs, results, strict=True) if not port.differentiable]
    )
    # Or autograd would fill a tensor of the saved state's size with zeros, as its gradient.
    ctx.set_materialize_grads(False)


def saved(ctx: Any, operator: Operator) -> tuple[Sequence[Any], Sequence[Any]]:
    """The inputs and the outputs."""
    tensors = ctx.saved_tensors
    inputs = [
        unread(tensors[0], port.type, shape) if x is None and shape is not None else x
        for port, shape, x in zip(operator.inputs, ctx.input_shapes, tensors, strict=False)
    ]
    return inputs, tensors[len(inputs) :]
