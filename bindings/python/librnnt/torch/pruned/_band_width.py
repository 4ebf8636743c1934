"""The width of pruning's bands depends on the lengths, so compilers must treat it as an unknown size."""

from typing import Any

import torch
from torch import Tensor

from .._batches import can_look_at
from .._internals import unknown_size
from .._operator.dispatcher import define


def _real(widths: Tensor, least: int, most: int) -> Tensor:
    return torch.arange(min(max(least, int(widths.max())), most), device=widths.device)


def _fake(widths: Tensor, least: int, most: int) -> Tensor:
    # A known floor answers the questions that later operators ask of a size: is it 0, is it 1?
    width = unknown_size(widths, 2 if least >= 2 else 1)
    return widths.new_empty(least if width is None else width, dtype=torch.int64)


def _widest_of_all_slices(info: Any, axes: Any, widths: Tensor, least: int, most: int) -> tuple[Tensor, None]:
    return _OPERATOR(widths, least, most), None


_OPERATOR = define(
    "band_offsets",
    "(Tensor widths, SymInt least, SymInt most) -> Tensor",
    _real,
    _fake,
    vmap_rule=_widest_of_all_slices,
)


def band_offsets(widths: Tensor, least: int, most: int) -> Tensor:
    """0, 1, ... up to the largest of the widths, kept within the limits."""
    if can_look_at(widths):
        return _real(widths, least, most)
    offsets: Tensor = torch.ops.librnnt.band_offsets(widths, least, most)
    return offsets
