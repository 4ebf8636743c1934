"""Switches a toolkit's model to librnnt's losses, and back."""

import sys
from typing import Any, TypeVar

import torch

from ._toolkits import espnet, nemo, speechbrain, transformers
from ._toolkits.switching import switch_back
from .losses import rnnt_loss

_Model = TypeVar("_Model")
_TOOLKITS = transformers, nemo, espnet, speechbrain


def _parts(model: Any) -> list[Any]:
    if speechbrain.is_brain(model):
        return [model, *(model.modules or torch.nn.Module()).modules()]
    return list(model.modules()) if isinstance(model, torch.nn.Module) else []


def _require_usable_gpus(parts: list[Any]) -> None:
    """A tiny loss raises whatever the first step would: no CUDA engine, an old driver, or no kernels."""
    modules = [part for part in parts if isinstance(part, torch.nn.Module)]
    for device in {x.device for module in modules for x in module.parameters(recurse=False) if x.is_cuda}:
        rnnt_loss(torch.zeros(1, 1, 2, 2, device=device), [[1]], [1], [1], blank=0)


def accelerate(model: _Model, *, fuse: bool = True, quiet: bool = False) -> _Model:
    """Switches a model of transformers, NeMo or ESPnet, or a SpeechBrain Brain, in place, and returns it.

    Its losses become librnnt's, with the same values and gradients. In training its joiner is fused with the
    loss, so that the logits are never made. Parameters, checkpoints, evaluation and decoding stay as they
    were. The model may be inside a wrapper, such as PEFT's or DistributedDataParallel.

    Raises ValueError, and changes nothing, if the model or its loss is unknown, and RuntimeError if it is
    on a GPU that this build of librnnt cannot use. restore() undoes it.

    >>> from transformers import ParakeetForTDT, ParakeetTDTConfig
    >>> tiny = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    >>> model = ParakeetForTDT(ParakeetTDTConfig(encoder_config=tiny))  # Or from_pretrained(...).
    >>> librnnt.torch.accelerate(model, quiet=True) is model
    True

    Options:
        fuse: False switches only the losses, for training code that reads the logits.
        quiet: True leaves out the report, which goes to standard error.
    """
    changes = [change for part in _parts(model) for kit in _TOOLKITS for change in kit.changes(part, fuse)]
    if not any(change.apply for change in changes):
        reasons = "".join(f"{change.text}. " for change in changes)
        known = "".join(f"\n  {toolkit.KNOWN}" for toolkit in _TOOLKITS)
        raise ValueError(
            f"librnnt found nothing to switch in {type(model).__name__}. {reasons}It knows:{known}\n"
            "  icefall needs no model switched: import librnnt.torch.k2 as k2"
        )
    _require_usable_gpus(_parts(model))
    restore(model)
    for change in changes:
        if change.apply is not None:
            change.apply()
        if not quiet:
            print(f"librnnt: {change.text}.", file=sys.stderr)
    return model


def restore(model: _Model) -> _Model:
    """Undoes accelerate(), in place, and returns the model. One that was not switched is left alone.

    >>> from transformers import ParakeetForTDT, ParakeetTDTConfig
    >>> tiny = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    >>> model = librnnt.torch.accelerate(ParakeetForTDT(ParakeetTDTConfig(encoder_config=tiny)), quiet=True)
    >>> librnnt.torch.restore(model) is model
    True
    """
    for part in _parts(model):
        speechbrain.undo(part)
        transformers.undo(part)
        if isinstance(part, torch.nn.Module):
            switch_back(part)
    return model
