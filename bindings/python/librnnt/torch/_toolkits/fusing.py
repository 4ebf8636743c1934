"""Decides whether a toolkit's joiner is one that the fused loss computes exactly.

It is asked on every call, since users add adapters and hooks after accelerate() too.
"""

from typing import Any

import torch
from torch import Tensor, nn

from .._dropout import seed_tensor
from .._internals import is_in_reentrant_checkpoint
from .._output_layer import is_hooked, output_obstacle, warn_unfused
from .deferred import Deferred
from .switching import Change, Switched, is_a, switching

_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu", nn.Identity: "identity", nn.Sigmoid: "sigmoid"}


def activation_name(module: nn.Module) -> str | None:
    if type(module) is nn.GELU:
        return "gelu" if module.approximate == "none" else None
    if type(module) is nn.LeakyReLU:
        return "leaky_relu" if module.negative_slope == 0.01 else None
    if is_a(module, "transformers", "GELUActivation"):
        return "gelu"
    return _ACTIVATIONS.get(type(module))


def obstacle(joiner: nn.Module, activation: nn.Module, output: nn.Module | None) -> str | None:
    """Why these parts of a joiner cannot be fused, if they cannot."""
    if activation_name(activation) is None:
        return f"its activation is {activation}"
    for part in joiner, activation:
        if is_hooked(part):
            return f"its {type(part).__name__} has a hook"
    return None if output is None else output_obstacle(output)


def may_defer(joiner: nn.Module, reason: str | None) -> bool:
    """Only training is fused: evaluation and decoding want the logits themselves."""
    if not (joiner.training and torch.is_grad_enabled()):
        return False
    if is_in_reentrant_checkpoint():
        # Its first pass, without gradients, made the logits, and it expects a tensor again.
        reason = "it is inside a reentrant checkpoint; pass use_reentrant=False"
    if reason is not None:
        warn_unfused(reason)
    return reason is None


def spans_lattice(encoder: Tensor, predictor: Tensor) -> bool:
    """Whether they are (B, T, 1, D) and (B, 1, U + 1, D), as opposed to a step of decoding, or bands."""
    if not (encoder.dim() == predictor.dim() == 4 and len(encoder) == len(predictor)):
        return False
    return encoder.shape[2] == predictor.shape[1] == 1 and predictor.shape[2] > 1


def hidden_layer(encoder: Tensor, predictor: Tensor, activation: nn.Module, dropout: float = 0.0) -> Deferred:
    name = activation_name(activation)
    assert name is not None
    seed = seed_tensor(None, encoder.device) if dropout else None
    # Copies, since the caller may write to its own before the logits are used.
    return Deferred(encoder.clone(), predictor.clone(), name, dropout, seed)


def fusing(joiner: Any, override: type[Switched], reason: str | None) -> Change:
    name = type(joiner).__name__
    if reason is None:
        return switching(f"{name} is fused with the loss in training", joiner, override)
    return switching(f"{name} is not fused, and makes its logits, because {reason}", joiner, override)
