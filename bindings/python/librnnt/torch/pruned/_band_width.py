"""The width of pruning's bands depends on the lengths, so compilers must treat it as an unknown size."""

from typing import Any

import torch
from torch import Tensor

from ..._inputs.diagnostics import warn
from .._batches import can_look_at
from .._internals import unknown_size
from .._operator.dispatcher import define

_USUAL_WIDTH = 5


def _real(widths: Tensor, least: int, most: int) -> Tensor:
    width = min(max(least, int(widths.max())), most)
    if width > 2 * max(least, _USUAL_WIDTH):
        warn(
            f"utterance {int(widths.argmax()) % widths.shape[-1]} has so few frames for its labels that it "
            f"needs bands of {width} cells, where s_range is {least}. The pruned logits of the whole batch "
            "grow by as much. Check its lengths in boundary, and leave such clips out of the data, or raise "
            "s_range if they are meant."
        )
    return torch.arange(width, device=widths.device)


def _fake(widths: Tensor, least: int, most: int) -> Tensor:
    # A known floor answers the questions that later operators ask of a size: is it 0, is it 1?
    width = unknown_size(widths, 2 if least >= 2 else 1)
    return widths.new_empty(least if width is None else width, dtype=torch.int64)


def _widest_of_all_slices(info: Any, axes: Any, widths: Tensor, least: int, most: int) -> tuple[Tensor, None]:
    return _OPERATOR(widths.movedim(axes[0], 0), least, most), None


_OPERATOR = define(
    "band_offsets",
    "(Tensor widths, SymInt least, SymInt most) -> Tensor",
    _real,
    _fake,
    vmap_rule=_widest_of_all_slices,
    waits=True,
)


def band_offsets(widths: Tensor, least: int, most: int) -> Tensor:
    """0, 1, ... up to the largest of the widths, kept within the limits."""
    if can_look_at(widths):
        return _real(widths, least, most)
    offsets: Tensor = torch.ops.librnnt.band_offsets(widths, least, most)
    return offsets
