"""k2's transducer losses, for `import librnnt.torch.k2 as k2`. Every other name is the real k2's."""

import importlib
from typing import Any

from torch import Tensor

from . import losses
from ._batches import Labels, require_tensor
from .pruned._boundary import boundary_lengths
from .pruned.bands import do_rnnt_pruning, get_rnnt_prune_ranges, rnnt_loss_pruned
from .pruned.smoothed import rnnt_loss_simple, rnnt_loss_smoothed

__all__ = [
    "do_rnnt_pruning",
    "get_rnnt_prune_ranges",
    "rnnt_loss",
    "rnnt_loss_pruned",
    "rnnt_loss_simple",
    "rnnt_loss_smoothed",
]


def rnnt_loss(
    logits: Tensor,
    symbols: Labels,
    termination_symbol: int,
    boundary: Tensor | None = None,
    rnnt_type: Any = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
) -> Tensor:
    """The loss of logits (B, T, S + 1, C). librnnt.torch.rnnt_loss has torchaudio's signature instead.

    >>> import librnnt.torch.k2 as k2
    >>> round(k2.rnnt_loss(torch.zeros(1, 4, 3, 5), [[1, 2]], termination_symbol=0).item(), 2)
    7.35
    """
    _, frames, rows, _ = require_tensor("logits", logits, 4).shape
    lengths = boundary_lengths(boundary, logits, frames, rows - 1)
    loss: Tensor = losses.rnnt_loss(
        logits,
        symbols,
        *lengths,
        termination_symbol,
        reduction=reduction,
        lattice=rnnt_type,
        delay_penalty=max(delay_penalty, 0.0),
    )
    return loss


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # Python's own tools probe for these, and must not need k2.
        raise AttributeError(name)
    real = importlib.import_module("k2")
    if real.__name__ == __name__:
        raise AttributeError(f"{name} is the real k2's, so {__name__} cannot take its place in sys.modules")
    return getattr(real, name)
