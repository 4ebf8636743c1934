"""The hybrid autoregressive transducer (HAT), in which the blank has a sigmoid of its own."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from ..._inputs.arrays import check_labels
from .._batches import can_look_at
from .._errors import InputError
from ._sum_joiner import log_softmax


def hat_arcs(
    logits: Tensor, symbols: Tensor, ranges: Tensor, frames: Tensor, counts: Tensor, blank: int
) -> tuple[Tensor, Tensor]:
    """The same lattice with two classes: (B, T, width, 2) log-probabilities, blank first, and its labels."""
    classes, device = logits.shape[3], logits.device
    if not -classes <= blank < classes:
        raise InputError(f"termination_symbol is {blank}; it must be in [0, {classes})")
    blank %= classes
    if can_look_at(symbols, frames, counts):
        check_labels(symbols.numpy(), frames.numpy(), counts.numpy(), logits.shape[1], classes, blank)
    symbols, ranges = symbols.to(device).long(), ranges.to(device).long()

    # Padding may hold NaN, which a gradient of 0 would not cancel.
    is_frame = torch.arange(logits.shape[1], device=device) < frames.to(device)[:, None]
    is_cell = is_frame[..., None] & (ranges <= counts.to(device)[:, None, None])
    rows = logits.to(torch.promote_types(logits.dtype, torch.float32)).where(is_cell[..., None], 0)

    places = ranges.clamp(0, symbols.shape[1]).flatten(1)
    labels = pad(symbols, (0, 1)).clamp(0, classes - 1).gather(1, places).view_as(ranges)
    of_labels = rows.masked_fill(torch.arange(classes, device=device) == blank, -torch.inf)
    label_arcs = log_softmax(of_labels).gather(3, labels[..., None])[..., 0] + logsigmoid(-rows[..., blank])
    # A bad label becomes -1, so that a GPU reports it too.
    is_good = (symbols >= 0) & (symbols < classes) & (symbols != blank)
    return torch.stack([logsigmoid(rows[..., blank]), label_arcs], -1), is_good.long() * 2 - 1
