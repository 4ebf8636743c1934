"""Runs an operator of the table on real tensors."""

import contextlib
import ctypes
import mmap
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _op
from .._arrays import integers
from .._table import Operator, Port

Inputs = Sequence[Tensor | None]

_madvise = ctypes.CDLL(None).madvise
_madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def output_dtype(port: Port, first: Tensor) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, port.dtype(dtype_name(first)))
    return dtype


def empty_gradient(port: Port, tensor: Tensor) -> Tensor:
    """In the tensor's own order of axes where that is possible, so that autograd copies nothing."""
    gradient = torch.empty_like(tensor)
    return gradient if port.strided and gradient.stride(-1) == 1 else tensor.new_empty(tensor.shape)


def _with_huge_pages(fresh: Tensor) -> Tensor:
    """Faulting in small pages takes several times as long as the loss itself."""
    if fresh.is_cpu and fresh.nbytes >= 4 << 20:
        skip = -fresh.data_ptr() % mmap.PAGESIZE
        _madvise(fresh.data_ptr() + skip, fresh.nbytes - skip - mmap.PAGESIZE, mmap.MADV_HUGEPAGE)
    return fresh


def _describe(tensors: Inputs) -> list[_op.Tensor | None]:
    def describe(tensor: Tensor) -> _op.Tensor:
        device = (_op.CUDA, tensor.device.index) if tensor.is_cuda else (_op.CPU, 0)
        return _op.tensor(tensor.data_ptr(), dtype_name(tensor), tensor.shape, tensor.stride(), device)

    return [None if tensor is None else describe(tensor) for tensor in tensors]


def is_readable(port: Port, tensor: Tensor) -> bool:
    return tensor.is_contiguous() or (port.strided and _op.has_usable_strides(tensor.shape, tensor.stride()))


def _convert(port: Port, tensor: Tensor, label_lengths: Tensor | None) -> Tensor:
    _op.check_kind(port, dtype_name(tensor))
    if port.is_float:
        return tensor if is_readable(port, tensor) else tensor.contiguous()
    dtype: torch.dtype = getattr(torch, port.type)
    if tensor.dtype == dtype:
        return tensor.contiguous()
    if tensor.is_cpu and (label_lengths is None or label_lengths.is_cpu):
        lengths = None if label_lengths is None else label_lengths.numpy()
        return torch.from_numpy(integers(port.name, tensor.numpy(), port.type, lengths))
    # Without a look at the values: one that does not fit stays invalid, where wrapping could make it valid.
    limits = torch.iinfo(dtype)
    return tensor.long().clamp(limits.min, limits.max).to(dtype).contiguous()


class _Call:
    """The inputs of one pass, converted and on the device of the first."""

    def __init__(
        self, operator: Operator, given: Inputs, attributes: Mapping[str, Any], *, check: bool
    ) -> None:
        self.op = _op.create(operator.name, attributes)
        named = dict(zip((port.name for port in operator.inputs), given, strict=True))
        assert given[0] is not None
        self.first = given[0]
        device = self.first.device
        if device.type not in ("cpu", "cuda"):
            raise ValueError(f"{operator.inputs[0].name} is on {device}; librnnt runs on the CPU and on CUDA")
        tensors = [
            None
            if tensor is None
            else _convert(port, tensor, named["label_lengths"] if port.name == "labels" else None)
            for port, tensor in zip(operator.inputs, given, strict=True)
        ]
        if check and self.first.is_cuda:
            self.op.check_labels(_describe(tensors))
        # Integers may come from either device; floats on another are refused by the library.
        self._tensors = [
            tensor if tensor is None or port.is_float else tensor.to(device, non_blocking=self.first.is_cuda)
            for port, tensor in zip(operator.inputs, tensors, strict=True)
        ]
        self.inputs = _describe(self._tensors)

    def on_device(self) -> contextlib.AbstractContextManager[Any]:
        return torch.cuda.device(self.first.device) if self.first.is_cuda else contextlib.nullcontext()

    def place(self, which_pass: int) -> tuple[tuple[int, int], int, int]:
        """The workspace, stream and threads. The workspace lives as long as this object."""
        threads = torch.get_num_threads()
        size = self.op.workspace_size(which_pass, self.inputs, threads)
        self._workspace = _with_huge_pages(self.first.new_empty(size, dtype=torch.uint8))
        stream = torch.cuda.current_stream(self.first.device).cuda_stream if self.first.is_cuda else 0
        return (self._workspace.data_ptr(), size), stream, threads


def forward(
    operator: Operator, given: Inputs, attributes: Mapping[str, Any], for_backward: bool
) -> list[Tensor]:
    """Without for_backward, the hidden outputs are empty."""
    call = _Call(operator, given, attributes, check=True)
    outputs = []
    for port, shape in zip(operator.outputs, call.op.output_shapes(call.inputs), strict=True):
        unused = port.hidden and not for_backward
        output = _with_huge_pages(
            call.first.new_empty((0,) if unused else shape, dtype=output_dtype(port, call.first))
        )
        # The library leaves the padding of saved state unwritten, and equal calls must give equal tensors.
        outputs.append(output.zero_() if port.hidden else output)
    wanted = [
        None if port.hidden and not for_backward else output
        for port, output in zip(operator.outputs, outputs, strict=True)
    ]
    with call.on_device():
        call.op.forward(
            call.inputs, _describe(wanted), *call.place(_op.FORWARD if for_backward else _op.INFERENCE)
        )
    return outputs


def backward(
    operator: Operator,
    given: Inputs,
    attributes: Mapping[str, Any],
    outputs: Inputs,
    upstream: Tensor,
    gradients: Inputs,
) -> None:
    """Fills `gradients`, given that of the first output."""
    call = _Call(operator, given, attributes, check=False)
    upstream = upstream.contiguous()
    of_outputs = _describe([upstream, *(None for _ in outputs[1:])])
    for gradient in gradients:
        if gradient is not None and gradient.data_ptr() != call.first.data_ptr():
            _with_huge_pages(gradient)
    with call.on_device():
        call.op.backward(
            call.inputs, _describe(gradients), _describe(outputs), of_outputs, *call.place(_op.BACKWARD)
        )
