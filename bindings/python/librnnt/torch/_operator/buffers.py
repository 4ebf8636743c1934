"""Runs an operator of the table on real tensors."""

import contextlib
import ctypes
import functools
import mmap
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._inputs.arrays import integers
from ..._native import op as _op
from ..._native import tensors as _tensors
from ..._native.table import Operator, Port
from .normalised import require_normalised

Inputs = Sequence[Tensor | None]


class Saved(NamedTuple):
    """What backward gets from forward."""

    inputs: Sequence[Any]
    outputs: Inputs
    unread: Mapping[int, torch.Size]
    """By index, the inputs that are None because backward needs only their shapes."""


_FEW = 256  # Python compares so many integers faster than PyTorch can start to.
_ON_THE_CPU = contextlib.nullcontext()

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


def _forms(tensors: Inputs) -> _tensors.Forms:
    return tuple(
        [None if x is None else (_dtype_name(x.dtype), x.shape, x.stride(), x.get_device()) for x in tensors]
    )


def _addresses(tensors: Inputs) -> list[int]:
    return [0 if x is None else x.data_ptr() for x in tensors]


def is_readable(port: Port, tensor: Tensor) -> bool:
    return tensor.is_contiguous() or (
        port.strided and _tensors.has_usable_strides(tensor.shape, tensor.stride())
    )


def _converted(port: Port, tensor: Tensor, op: _op.Op, given: Inputs) -> Tensor:
    dtype_given = _dtype_name(tensor.dtype)
    if dtype_given == port.type:
        return tensor.contiguous()
    # PyTorch's usual integers. NumPy, below, takes several times as long on a few of them.
    if dtype_given == "int64" and port.type == "int32" and tensor.is_cpu:
        narrow = tensor.int().contiguous()
        is_same = narrow.tolist() == tensor.tolist() if tensor.numel() <= _FEW else narrow.equal(tensor)
        if is_same:
            return narrow
    _tensors.check_kind(port, dtype_given)
    if port.is_float:
        return tensor if is_readable(port, tensor) else tensor.contiguous()
    label_lengths = given[op.operator.places["label_lengths"]] if port.name == "labels" else None
    if tensor.is_cpu and (label_lengths is None or label_lengths.is_cpu):
        return torch.from_numpy(integers(port.name, tensor.numpy(), port.type, label_lengths))
    # Without a look at the values: one that does not fit stays invalid, where wrapping could make it valid.
    dtype: torch.dtype = getattr(torch, port.type)
    limits = torch.iinfo(dtype)
    return tensor.long().clamp(limits.min, limits.max).to(dtype).contiguous()


def is_capturing(tensor: Tensor) -> bool:
    return tensor.is_cuda and torch.cuda.is_current_stream_capturing()


def _ready(op: _op.Op, given: Inputs, *, check: bool) -> list[Tensor | None]:
    """The inputs, converted and on the device of the first."""
    ports, first = op.operator.inputs, given[0]
    assert first is not None
    on_gpu = first.is_cuda
    if not on_gpu and not first.is_cpu:
        raise ValueError(f"{ports[0].name} is on {first.device}; librnnt runs on the CPU and on CUDA")
    tensors = [None if x is None else _converted(ports[i], x, op, given) for i, x in enumerate(given)]
    if check and on_gpu:
        op.check_labels(_forms(tensors), _addresses(tensors))
    # Integers may come from either device; floats on another are refused by the library.
    for i, tensor in enumerate(tensors):
        if tensor is not None and (on_gpu or not tensor.is_cpu) and not ports[i].is_float:
            if tensor.is_cpu and is_capturing(first):
                raise ValueError(f"{ports[i].name} is on the CPU, but a CUDA graph needs it on the device")
            tensors[i] = tensor.to(first.device, non_blocking=on_gpu)
    return tensors


def _run(op: _op.Op, which: int, forms: _tensors.Forms, tensors: Inputs) -> None:
    first = tensors[0]
    assert first is not None
    with torch.cuda.device(first.device) if first.is_cuda else _ON_THE_CPU:
        prepared = _op.prepare(op, which, torch.get_num_threads(), forms)
        size = prepared.workspace_bytes
        workspace = with_huge_pages(first.new_empty(size, dtype=torch.uint8)) if size else None
        stream = torch.cuda.current_stream().cuda_stream if first.is_cuda else 0
        prepared.run(_addresses(tensors), 0 if workspace is None else workspace.data_ptr(), stream)


@functools.lru_cache(maxsize=256)
def _outputs_of(
    op: _op.Op, inputs: _tensors.Forms, for_backward: bool
) -> tuple[_tensors.Forms, list[tuple[tuple[int, ...], torch.dtype]]]:
    """Their forms, and the shapes and types to allocate."""
    assert inputs[0] is not None
    dtype, _, _, device = inputs[0]
    forms, arrays = [], []
    for port, shape in zip(op.operator.outputs, _op.output_shapes(op, inputs), strict=True):
        is_unused = port.hidden and not for_backward
        forms.append(None if is_unused else (port.dtype(dtype), shape, None, device))
        arrays.append(((0,) if is_unused else shape, getattr(torch, port.dtype(dtype))))
    return tuple(forms), arrays


def forward(op: _op.Op, given: Inputs, for_backward: bool, *, repeatable: bool = False) -> list[Tensor]:
    """Without for_backward, the hidden outputs are empty. Their padding is written only if `repeatable`."""
    inputs = _ready(op, given, check=True)
    first, forms = inputs[0], _forms(inputs)
    assert first is not None
    output_forms, arrays = _outputs_of(op, forms, for_backward)
    outputs = [with_huge_pages(first.new_empty(shape, dtype=dtype)) for shape, dtype in arrays]
    if repeatable:
        for port, output in zip(op.operator.outputs, outputs, strict=True):
            if port.hidden:
                output.zero_()
    _run(op, _op.FORWARD if for_backward else _op.INFERENCE, forms + output_forms, inputs + outputs)
    if op.operator.name == "checked_ctc_loss":
        lengths = inputs[op.operator.places["input_lengths"]]
        assert lengths is not None
        require_normalised(first, lengths, outcomes=outputs[1])
    return outputs


def backward(op: _op.Op, saved: Saved, upstream: Tensor, gradients: Inputs) -> None:
    """Fills `gradients`, given that of the first output."""
    inputs = _ready(op, saved.inputs, check=False)
    first = inputs[0]
    assert first is not None
    for gradient in gradients:
        if gradient is not None and gradient.data_ptr() != first.data_ptr():
            with_huge_pages(gradient)
    outputs = [None if output is None else output.contiguous() for output in saved.outputs]
    tensors = [*inputs, *outputs, *gradients, upstream.resolve_neg().contiguous()]
    tensors += [None] * (len(outputs) - 1)
    forms = list(_forms(tensors))
    for i, shape in saved.unread.items():
        forms[i] = op.operator.inputs[i].type, shape, None, first.get_device()
    _run(op, _op.BACKWARD, tuple(forms), tensors)


def save(
    ctx: Any, operator: Operator, inputs: Inputs, outputs: Sequence[Tensor], results: Sequence[Tensor]
) -> None:
    """Keeps in an autograd context what backward needs. `results` are the outputs as forward returns them.

    The caller's integers are not kept: they may be changed in place, or come from inference mode.
    """
    kept: list[Tensor | None] = []
    ctx.unread = unread = {}
    for port, x in zip(operator.inputs, inputs, strict=True):
        if x is not None and not port.backward_reads:
            unread[len(kept)], x = x.shape, None
        kept.append(x if x is None or port.is_float else x.clone())
    kept += [x if port.backward_reads else None for port, x in zip(operator.outputs, outputs, strict=True)]
    ctx.save_for_backward(*kept)
    ctx.mark_non_differentiable(
        *[x for port, x in zip(operator.outputs, results, strict=True) if not port.differentiable]
    )
    # Or autograd would fill a tensor of the saved state's size with zeros, as its gradient.
    ctx.set_materialize_grads(False)


def saved(ctx: Any, operator: Operator) -> Saved:
    tensors, count = ctx.saved_tensors, len(operator.inputs)
    return Saved(tensors[:count], tensors[count:], ctx.unread)
