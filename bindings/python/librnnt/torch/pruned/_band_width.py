"""The width of pruning's bands depends on the lengths, so compilers must treat it as an unknown size."""

from typing import Any

import torch
from torch import Tensor
from torch._guards import detect_fake_mode
from torch._library.fake_impl import allocate_size

from .._batches import can_look_at
from .._operator.dispatcher import define


def _real(widths: Tensor, least: int, most: int) -> Tensor:
    return torch.arange(min(max(least, int(widths.max())), most), device=widths.device)


def _is_compiling_one_graph() -> bool:
    from torch._dynamo.symbolic_convert import tls  # Slow to import, and loaded by now.

    translator = getattr(tls, "current_tx", None)
    return translator is not None and bool(translator.one_graph)


def _fake(widths: Tensor, least: int, most: int) -> Tensor:
    mode = detect_fake_mode([widths])
    if mode is None or mode.shape_env is None:
        return widths.new_empty(least, dtype=torch.int64)
    # A known floor answers the questions that later operators ask of a size: is it 0, is it 1?
    floor = 2 if least >= 2 else 1
    if mode.shape_env.allow_dynamic_output_shape_ops or not _is_compiling_one_graph():
        width = torch.library.get_ctx().new_dynamic_size(min=floor)
    else:
        # Before PyTorch 2.10, fullgraph=True does not itself allow such sizes.
        width = allocate_size(mode.shape_env, floor)
    return widths.new_empty(width, dtype=torch.int64)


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
