"""Decides whether a joiner's output layer is the plain product that the fused losses compute.

It is asked on every call, since users add adapters and hooks at any time.
"""

import warnings

import torch
from torch import nn
from torch.nn.utils.parametrize import is_parametrized

from ._internals import has_hooks, is_plain_tensor


def is_hooked(module: nn.Module) -> bool:
    return "forward" in module.__dict__ or has_hooks(module)  # Older compilers cannot trace vars().


def output_obstacle(layer: nn.Module) -> str | None:
    """Why the layer's weight and bias do not say all that it does, if they do not."""
    kind = type(layer)
    if kind.forward is not nn.Linear.forward or kind.__call__ is not nn.Linear.__call__:
        return f"its output layer is a {kind.__module__}.{kind.__name__}"
    if is_hooked(layer):
        return f"its {kind.__name__} has a hook"
    for name in "weight", "bias":
        # Reading a parametrised tensor computes it, which may draw random numbers or change the layer.
        tensor = None if is_parametrized(layer, name) else getattr(layer, name)
        if tensor is not None and not is_plain_tensor(tensor):
            return f"its output layer's {name} is a {type(tensor).__name__}"
    return None


def warn_unfused(reason: str) -> None:
    if not torch.compiler.is_dynamo_compiling():  # A warning would break the graph.
        warnings.warn(f"librnnt cannot fuse the joiner, and makes its logits: {reason}", stacklevel=2)
