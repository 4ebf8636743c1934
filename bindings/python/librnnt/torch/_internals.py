"""Every private name of PyTorch that the package uses. A test keeps them out of the other files.

Each comment gives the reason, and then the fallback: what to do if a release of PyTorch drops the name.
"""

import contextlib
import ctypes
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _has_storage, _is_tracing
from torch._compile import _disable_dynamo
from torch._functorch.utils import enable_single_level_autograd_function
from torch._guards import detect_fake_mode
from torch._library.fake_impl import allocate_size
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction
from torch.utils import _pytree
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Whether a call may skip the dispatcher. Fallback: never skip it, which is right but slower.

has_storage = _has_storage
is_dispatch_observed = is_in_torch_dispatch_mode
is_transformed = _are_functorch_transforms_active
is_traced = _is_tracing


def plain_apply(function: type[torch.autograd.Function]) -> Callable[..., Any]:
    """Function.apply without its steps for torch.func, which take a tenth of a small loss's time."""
    apply: Callable[..., Any] = vars(torch._C._FunctionBase)["apply"].__get__(None, function)
    return apply


# What compilers put in the place of a tensor. Fallback: torch.compiler.is_compiling() and torch.fx.Proxy.

_STAND_INS = FakeTensor, FunctionalTensor, torch.fx.Proxy


def is_plain_tensor(value: object) -> bool:
    """Not quantised or sharded, as other subclasses of Tensor are."""
    return type(value) in (Tensor, torch.nn.Parameter) or isinstance(value, _STAND_INS)


def holds_values(tensor: Tensor) -> bool:
    return not (isinstance(tensor, _STAND_INS) or tensor.is_meta or is_traced() or is_transformed())


# torch.func forbids changing a module's buffer. Fallback: let it refuse a joiner that has a seed.

outside_transforms = torch._C._DisableFuncTorch


# An autograd kernel that torch.func accepts. Fallback: torch.library.register_autograd,
# which loses torch.func's transforms.

SingleLevelFunction = _SingleLevelFunction
allowing_single_level_functions = enable_single_level_autograd_function


def redispatch_below_autograd(operator: Any, keys: Any, *arguments: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)


@contextlib.contextmanager
def differentiating() -> Iterator[None]:
    """Turns on both reverse and forward mode."""
    with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
        yield


def is_in_forward_mode() -> bool:
    return bool(forward_ad._current_level >= 0)


def is_in_autograd_function() -> bool:
    """Its forward runs with forward mode off, which no_grad leaves on."""
    return not (torch._C._is_fwd_grad_enabled() or torch.is_inference_mode_enabled())


# Hints to torch.compile. Fallback: torch.compiler's disable and assume_constant_result,
# which do the same, but take seconds to import the compiler.

not_compiled = _disable_dynamo


def constant_when_compiled(function: _Function) -> _Function:
    vars(function)["_dynamo_marked_constant"] = True
    return function


# A size that depends on data. Before PyTorch 2.10, fullgraph=True does not itself allow one.
# Fallback: new_dynamic_size alone, which is enough from 2.10 on.


def _needs_one_graph() -> bool:
    from torch._dynamo.symbolic_convert import tls  # Slow to import, and loaded by now.

    return bool(getattr(getattr(tls, "current_tx", None), "one_graph", False))


@constant_when_compiled
def may_break_graph() -> bool:
    """False under fullgraph=True and torch.export. Fallback: True, which leaves those to refuse the break."""
    return not _needs_one_graph()


def unknown_size(fake: Tensor, least: int) -> Any:
    """A symbol that is at least `least`; None if nothing is tracing with symbols."""
    mode = detect_fake_mode([fake])
    if mode is None or mode.shape_env is None:
        return None
    if _needs_one_graph() and not mode.shape_env.allow_dynamic_output_shape_ops:
        return allocate_size(mode.shape_env, least)
    return torch.library.get_ctx().new_dynamic_size(min=least)


# What made a tensor, from the nodes of its autograd graph. Fallback: answer False, which leaves a
# half type's log_softmax to round the gradient, as it does under torchaudio's loss.


def follows_half_log_softmax(scores: Tensor, durations: int) -> bool:
    """Whether the rows come unchanged from a log_softmax in a half type; for TDT, from two side by side."""

    def is_last(node: Any, saved_axis: int) -> bool:
        axis = ctypes.c_int64(saved_axis).value  # Some releases save -1 without its sign.
        return axis in (-1, len(node._input_metadata[0].shape) - 1)

    def keeps_rows(node: Any) -> bool:
        if node.name() == "TransposeBackward0":
            return not is_last(node, node._saved_dim0) and not is_last(node, node._saved_dim1)
        if node.name() == "UnsqueezeBackward0":
            return not is_last(node, node._saved_dim)
        return node.name() in ("ToCopyBackward0", "CloneBackward0")

    def normalises(node: Any, widths: list[int]) -> bool:
        while node is not None and keeps_rows(node):
            node = node.next_functions[0][0]
        name = "LogSoftmaxBackward0" if len(widths) == 1 else "CatBackward0"
        if node is None or node.name() != name or not is_last(node, node._saved_dim):
            return False
        if len(widths) == 1:
            output = node._input_metadata[0]
            return bool(output.dtype.itemsize == 2 and output.shape[-1] == widths[0])
        parts = [part for part, _ in node.next_functions]
        return len(parts) == 2 and normalises(parts[0], widths[:1]) and normalises(parts[1], widths[1:])

    if scores._version:  # A write under no_grad leaves no node.
        return False
    classes = scores.shape[-1]
    return normalises(scores.grad_fn, [classes - durations, durations] if durations else [classes])


# Nested arguments and results. Fallback: the optree package.

tree_leaves = _pytree.tree_leaves
tree_map_only = _pytree.tree_map_only


# A module that has a say in its own conversion. .to(), .half() and .cuda() of any parent reach it only
# through _apply. Fallback: a plain Module, whose weights are rounded like any other's.


class ConvertsItself(torch.nn.Module):
    def _conversion(self, convert: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
        """What to do to each of the module's tensors, in place of `convert`."""
        raise NotImplementedError

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        return super()._apply(self._conversion(fn), recurse)  # type: ignore[no-untyped-call]


# What a module does besides its forward. PyTorch has no public way to ask. Fallback: assume
# a hook, a replica or a checkpoint, so that the joiner makes its logits.


def has_backward_hooks(module: torch.nn.Module) -> bool:
    return bool(module._backward_pre_hooks or module._backward_hooks)


def has_hooks(module: torch.nn.Module) -> bool:
    """Its own, or those of all modules."""
    everywhere = torch.nn.modules.module
    return has_backward_hooks(module) or bool(
        module._forward_pre_hooks
        or module._forward_hooks
        or everywhere._global_forward_pre_hooks
        or everywhere._global_forward_hooks
        or everywhere._global_backward_pre_hooks
        or everywhere._global_backward_hooks
    )


def remove_forward_hook(module: torch.nn.Module, hook: Callable[..., Any]) -> None:
    """By the function, since a hook's handle does not follow its module into a copy."""
    for key in [key for key, other in module._forward_hooks.items() if other is hook]:
        del module._forward_hooks[key]


def is_replica(module: torch.nn.Module) -> bool:
    """Whether DataParallel made it."""
    return bool(getattr(module, "_is_replica", False))


def is_in_backward() -> bool:
    """Where forward runs only if a checkpoint repeats it."""
    return torch._C._current_autograd_node() is not None


def is_in_reentrant_checkpoint() -> bool:
    node = torch._C._current_autograd_node()
    return node is not None and node.name() == "CheckpointFunctionBackward"
