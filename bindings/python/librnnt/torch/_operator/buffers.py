"""Runs an operator of the table on real tensors."""

import contextlib
import ctypes
import functools
import mmap
import sys
from collections.abc import Mapping, Sequence
from threading import get_ident
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._inputs.arrays import integers
from ..._native import op as _op
from ..._native import tensors as _tensors
from ..._native.library import DTYPES
from ..._native.table import Operator, Port
from .normalised import require_normalised

Inputs = Sequence[Tensor | None]


class Saved(NamedTuple):
    """What backward gets from forward."""

    inputs: Sequence[Any]
    outputs: Inputs
    unread: Mapping[int, torch.Size]
    """By index, the inputs that are None because backward needs only their shapes."""


_Layouts = tuple[tuple[torch.dtype, torch.Size, tuple[int, ...] | None, torch.device] | None, ...]
"""Forms in PyTorch's own terms, which are quicker to read. They are the key to all that is cached here."""

_LEAST_FOR_HUGE_PAGES = 4 << 20

if sys.platform == "linux":
    _madvise = ctypes.CDLL(None).madvise
    _madvise.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


# A table, since torch.compile warns of a cached function.
_DTYPE_NAMES = {x: str(x).removeprefix("torch.") for x in vars(torch).values() if isinstance(x, torch.dtype)}


def dtype_name(tensor: Tensor) -> str:
    return _DTYPE_NAMES[tensor.dtype]


def output_dtype(port: Port, first: Tensor) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, port.dtype(dtype_name(first)))
    return dtype


def empty_gradient(port: Port, tensor: Tensor) -> Tensor:
    """In the tensor's own order of axes where that is possible, so that autograd copies nothing."""
    gradient = torch.empty_like(tensor)
    return gradient if port.strided and gradient.stride(-1) == 1 else tensor.new_empty(tensor.shape)


def with_huge_pages(fresh: Tensor) -> Tensor:
    """Faulting in small pages takes several times as long as the loss itself."""
    if sys.platform == "linux" and fresh.nbytes >= _LEAST_FOR_HUGE_PAGES and fresh.is_cpu:
        skip = -fresh.data_ptr() % mmap.PAGESIZE
        _madvise(fresh.data_ptr() + skip, fresh.nbytes - skip - mmap.PAGESIZE, mmap.MADV_HUGEPAGE)
    return fresh


def _layouts(tensors: Inputs) -> _Layouts:
    return tuple([None if x is None else (x.dtype, x.shape, x.stride(), x.device) for x in tensors])


def _forms(layouts: _Layouts) -> _tensors.Forms:
    return tuple(
        [x and (_DTYPE_NAMES[x[0]], x[1], x[2], -1 if x[3].type == "cpu" else x[3].index) for x in layouts]
    )


def _addresses(tensors: Inputs) -> list[int]:
    return [0 if x is None else x.data_ptr() for x in tensors]


def is_readable(port: Port, tensor: Tensor) -> bool:
    return tensor.is_contiguous() or _tensors.is_readable(port, tensor.shape, tensor.stride())


def _types_taken(port: Port) -> Sequence[str]:
    return tuple(DTYPES) if port.is_float else (port.type, "int64")


def _converted(port: Port, tensor: Tensor, op: _op.Op, given: Inputs) -> Tensor:
    dtype_given = _DTYPE_NAMES[tensor.dtype]
    assert given[0] is not None
    # Narrowing on the way to a GPU saves a launch there.
    is_bound_for_gpu = not port.is_float and tensor.is_cpu and given[0].is_cuda
    if dtype_given in ((port.type,) if is_bound_for_gpu else _types_taken(port)):
        return tensor if is_readable(port, tensor) else tensor.contiguous()
    _tensors.check_kind(port, dtype_given)
    label_lengths = given[op.operator.places["label_lengths"]] if port.name == "labels" else None
    if tensor.is_cpu and (label_lengths is None or label_lengths.is_cpu):
        return torch.from_numpy(integers(port.name, tensor.numpy(), port.type, label_lengths))
    return tensor.long().contiguous()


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
        op.check_labels(_forms(_layouts(tensors)), _addresses(tensors))
    # Integers may come from either device; floats on another are refused by the library.
    for i, tensor in enumerate(tensors):
        if tensor is not None and (on_gpu or not tensor.is_cpu) and not ports[i].is_float:
            if tensor.is_cpu and is_capturing(first):
                raise ValueError(f"{ports[i].name} is on the CPU, but a CUDA graph needs it on the device")
            # A GPU could read pinned memory after the caller has refilled it. A clone is not pinned.
            source = tensor.clone() if tensor.is_cpu else tensor
            tensors[i] = source.to(first.device, non_blocking=on_gpu)
    return tensors


@functools.lru_cache(maxsize=256)
def _needs_no_conversion(op: _op.Op, layouts: _Layouts) -> bool:
    """True only where _ready would do nothing, which takes it longer than a small loss does."""
    assert layouts[0] is not None
    device = layouts[0][3]
    return device.type in ("cpu", "cuda") and all(
        x[3] == device
        and _DTYPE_NAMES[x[0]] in _types_taken(port)
        and (x[2] is None or _tensors.is_readable(port, x[1], x[2]))
        for port, x in zip(op.operator.inputs, layouts, strict=True)
        if x is not None
    )


def _run(prepared: _op.Pass, tensors: Inputs) -> None:
    first, addresses = tensors[0], _addresses(tensors)
    if prepared.is_self_contained:
        return prepared.run(addresses)
    assert first is not None
    workspace = with_huge_pages(first.new_empty(prepared.workspace_bytes, dtype=torch.uint8))
    if first.is_cpu:
        return prepared.run(addresses, workspace.data_ptr())
    with torch.cuda.device(first.device):
        return prepared.run(addresses, workspace.data_ptr(), torch.cuda.current_stream().cuda_stream)


def _prepare(op: _op.Op, which: int, threads: int, forms: _tensors.Forms) -> _op.Pass:
    """A GPU's workspace depends on the current device."""
    assert forms[0] is not None
    with torch.cuda.device(forms[0][3]) if forms[0][3] >= 0 else contextlib.nullcontext():
        return _op.Pass(op, which, threads, forms)


@functools.lru_cache(maxsize=256)
def _forward_plan(
    _thread: int, op: _op.Op, layouts: _Layouts, for_backward: bool, threads: int
) -> tuple[_op.Pass, list[tuple[tuple[int, ...], torch.dtype]]]:
    """The pass, and the shapes and types of the outputs."""
    inputs = _forms(layouts)
    assert inputs[0] is not None
    dtype, _, _, device = inputs[0]
    forms, arrays = [], []
    for port, shape in zip(op.operator.outputs, _op.output_shapes(op, inputs), strict=True):
        is_unused = port.hidden and not for_backward
        forms.append(None if is_unused else (port.dtype(dtype), shape, None, device))
        arrays.append(((0,) if is_unused else shape, getattr(torch, port.dtype(dtype))))
    return _prepare(op, _op.FORWARD if for_backward else _op.INFERENCE, threads, (*inputs, *forms)), arrays


@functools.lru_cache(maxsize=256)
def _backward_pass(_thread: int, op: _op.Op, layouts: _Layouts, threads: int) -> _op.Pass:
    return _prepare(op, _op.BACKWARD, threads, _forms(layouts))


def forward(op: _op.Op, inputs: Inputs, for_backward: bool, *, repeatable: bool = False) -> list[Tensor]:
    """Without for_backward, the hidden outputs are empty. Their padding is written only if `repeatable`."""
    layouts = _layouts(inputs)
    if not _needs_no_conversion(op, layouts):
        layouts = _layouts(inputs := _ready(op, inputs, check=True))
    first = inputs[0]
    assert first is not None
    prepared, arrays = _forward_plan(get_ident(), op, layouts, for_backward, torch.get_num_threads())
    outputs = [with_huge_pages(first.new_empty(shape, dtype=dtype)) for shape, dtype in arrays]
    if repeatable:
        for port, output in zip(op.operator.outputs, outputs, strict=True):
            if port.hidden:
                output.zero_()
    _run(prepared, [*inputs, *outputs])
    if op.operator.name == "checked_ctc_loss":
        lengths = inputs[op.operator.places["input_lengths"]]
        assert lengths is not None
        require_normalised(first, lengths, outcomes=outputs[1])
    return outputs


def backward(op: _op.Op, saved: Saved, upstream: Tensor, gradients: Inputs) -> None:
    """Fills `gradients`, given that of the first output."""
    inputs, layouts = saved.inputs, _layouts(saved.inputs)
    if not _needs_no_conversion(op, layouts):
        layouts = _layouts(inputs := _ready(op, inputs, check=False))
    for gradient in gradients:
        if gradient is not None and gradient.data_ptr() != inputs[0].data_ptr():
            with_huge_pages(gradient)
    outputs = [None if output is None else output.contiguous() for output in saved.outputs]
    others = [*outputs, *gradients, upstream.resolve_neg().contiguous(), *[None] * (len(outputs) - 1)]
    described = [*layouts, *_layouts(others)]
    for i, shape in saved.unread.items():
        described[i] = getattr(torch, op.operator.inputs[i].type), shape, None, upstream.device
    _run(_backward_pass(get_ident(), op, tuple(described), torch.get_num_threads()), [*inputs, *others])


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
    pairs = zip(operator.outputs, results, strict=False)
    if constants := [x for port, x in pairs if port.is_float and not port.differentiable]:
        ctx.mark_non_differentiable(*constants)
    # Or autograd would fill a tensor of the saved state's size with zeros, as its gradient.
    ctx.set_materialize_grads(False)


def saved(ctx: Any, operator: Operator) -> Saved:
    tensors, count = ctx.saved_tensors, len(operator.inputs)
    return Saved(tensors[:count], tensors[count:], ctx.unread)
