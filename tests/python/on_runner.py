"""Gives PyTorch's CUDA wheel the cards of tests/runner, for `pytest --runner`.

librnnt's kernels run as their PTX. PyTorch's allocator, streams, autograd, autocast and graphs are its own,
but each of its CUDA kernels is replaced by the CPU's, on the runner's memory.
"""

import ctypes
import functools
import importlib.util
import warnings
from pathlib import Path

from conftest import RUNNER

# First, so that PyTorch's libraries bind to them. librnnt takes the first cuBLAS with its name, and the real
# one supplies the other functions that PyTorch's libraries refer to.
runtime = ctypes.CDLL(RUNNER / "librunner.so", ctypes.RTLD_GLOBAL)
ctypes.CDLL(RUNNER / "driver" / "libcuda.so.1", ctypes.RTLD_GLOBAL)
ctypes.CDLL(RUNNER / "libcublas.so", ctypes.RTLD_GLOBAL)
WHEELS = Path(importlib.util.find_spec("nvidia").submodule_search_locations[0])
ctypes.CDLL(WHEELS / "cu13" / "lib" / "libcublas.so.13", ctypes.RTLD_GLOBAL)

import torch  # noqa: E402
import torchaudio  # noqa: E402, F401
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only  # noqa: E402

HostFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
runtime.cudaLaunchHostFunc.argtypes = ctypes.c_void_p, HostFunction, ctypes.c_void_p
runtime.runner_on_host.argtypes = (ctypes.c_void_p,)
runtime.runner_on_host.restype = ctypes.c_void_p
runtime.runner_finish_all.restype = ctypes.c_char_p

CPU = torch.device("cpu")
# These have no kernel, and only manage memory.
UNTOUCHED = {"empty", "empty_strided", "resize_", "set_", "record_stream", "is_set_to", "is_pinned"}
UNTOUCHED |= {"_reshape_alias", "_efficientzerotensor"}
SYNCHRONISING = {"aten::_local_scalar_dense", "aten::nonzero", "aten::equal", "aten::masked_select"}
TAKING_HOST_INDICES = "aten::index", "aten::_index_put"
captured = []


def finish():
    if fault := runtime.runner_finish_all():
        raise RuntimeError(fault.decode())


def on_host(value):
    """An argument for the CPU's kernel. A tensor keeps its memory."""
    if isinstance(value, torch.device):
        return CPU
    if isinstance(value, torch.Generator):
        return None
    if not isinstance(value, torch.Tensor) or not value.is_cuda:
        return value
    if value.numel() == 0:
        return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device=CPU)
    storage = value.untyped_storage()
    address = runtime.runner_on_host(storage.data_ptr())
    storage = torch._C._construct_storage_from_data_pointer(address, CPU, storage.nbytes())
    alias = torch.empty(0, dtype=value.dtype, device=CPU)
    alias.set_(storage, value.storage_offset(), value.shape, value.stride())
    return alias._neg_view() if value.is_neg() else alias


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def in_stream(device, work):
    """Does the work after what librnnt has enqueued, or adds it to the graph that is being captured."""
    if torch.cuda.is_current_stream_capturing():
        captured.append(HostFunction(torch.no_grad()(lambda _: work())))
        runtime.cudaLaunchHostFunc(torch.cuda.current_stream(device).cuda_stream, captured[-1], None)
    else:
        finish()
        work()


def synchronise(name):
    if torch.cuda.is_current_stream_capturing():
        raise RuntimeError(f"{name} synchronises during a capture")
    if torch.cuda.get_sync_debug_mode() == 2:
        raise RuntimeError(f"{name} called a synchronizing CUDA operation")


def copy(to, source, non_blocking=False):
    if to.is_cuda != source.is_cuda and not non_blocking and to.numel() > 0:
        synchronise("copy_")
    in_stream((to if to.is_cuda else source).device, functools.partial(on_host(to).copy_, on_host(source)))
    return to


def device_of(name, args, kwargs):
    may_mix = name.startswith(TAKING_HOST_INDICES)
    devices = {x.device for x in tensors_in((args, kwargs)) if x.is_cuda or (x.dim() > 0 and not may_mix)}
    if len(devices) > 1:
        raise RuntimeError(f"{name}: Expected all tensors to be on the same device, but found {devices}")
    return devices.pop() if devices else kwargs["device"]


def run_on_cpu(operator, *args, **kwargs):
    schema = operator._schema
    if schema.name in SYNCHRONISING:
        synchronise(schema.name)
    device = device_of(schema.name, args, kwargs)
    host_args, host_kwargs = tree_map(on_host, (args, kwargs))
    outs = [argument.name for argument in schema.arguments if argument.is_out]

    def compute():
        fresh = {name: torch.empty(0, dtype=kwargs[name].dtype, device=CPU) for name in outs}
        return operator(*host_args, **host_kwargs | fresh)

    if not outs and schema.name.endswith("_") and schema.arguments[0].alias_info:
        in_stream(device, compute)
        return args[0] if schema.returns else None

    # Even a capture must compute once, for the shapes.
    finish()
    found = compute()
    if outs:
        for name, tensor in zip(outs, tensors_in(found), strict=True):
            if kwargs[name].shape != tensor.shape:
                kwargs[name].resize_(tensor.shape)
        result = kwargs[outs[0]] if len(outs) == 1 else tuple(kwargs[name] for name in outs)
    else:
        result = tree_map_only(torch.Tensor, lambda x: torch.empty_like(x, device=device), found)
    targets = [on_host(tensor) for tensor in tensors_in(result)]
    is_captured = torch.cuda.is_current_stream_capturing()

    def write():
        for target, tensor in zip(targets, tensors_in(compute() if is_captured else found), strict=True):
            target.copy_(tensor)

    in_stream(device, write)
    return result


def lstm_cell(from_input, from_hidden, cell, input_bias=None, hidden_bias=None):
    """It has no kernel for the CPU."""
    gates = from_input + from_hidden + (0 if input_bias is None else input_bias + hidden_bias)
    entering, kept, candidate, leaving = gates.chunk(4, 1)
    cell = kept.sigmoid() * cell + entering.sigmoid() * candidate.tanh()
    return leaving.sigmoid() * cell.tanh(), cell, gates


def replace_kernels():
    aten = torch.library.Library("aten", "IMPL")
    for full_name in torch._C._dispatch_get_all_op_names():
        name, _, overload = full_name.removeprefix("aten::").partition(".")
        has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key(full_name, "CUDA")
        if full_name.startswith("aten::") and name not in UNTOUCHED and (has_kernel or name == "convolution"):
            operator = getattr(getattr(torch.ops.aten, name), overload or "default")
            if not operator.is_view:
                aten.impl(operator, functools.partial(run_on_cpu, operator), "CUDA")
    aten.impl("copy_", copy, "CUDA")
    aten.impl("_thnn_fused_lstm_cell", lstm_cell, "AutogradCUDA")
    for name in "_use_cudnn_ctc_loss", "_use_miopen_ctc_loss":
        for overload in name, f"{name}.Tensor":
            aten.impl(overload, lambda *_: False, "AutogradCUDA")
    audio = torch.library.Library("torchaudio", "IMPL")
    for operator in torch.ops.torchaudio.rnnt_loss_forward, torch.ops.torchaudio.forced_align:
        audio.impl(operator.default, functools.partial(run_on_cpu, operator.default), "CUDA")
    return aten, audio


torch.backends.cudnn.enabled = False
# Triton's kernels need a real card.
torch.compile = functools.partial(torch.compile, backend="aot_eager")
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
    libraries = replace_kernels()  # they last as long as these do
# Or a test would skip, and the run would pass.
assert torch.cuda.is_available()
