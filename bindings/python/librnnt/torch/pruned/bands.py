"""Pruned RNN-T, with the signatures of k2. S is the number of symbols (labels), and C of classes.

A training step makes four calls:

    rnnt_loss_smoothed       a cheap joiner's loss, and the posteriors of its arcs
    get_rnnt_prune_ranges    from those, a narrow band of cells for each frame
    do_rnnt_pruning          the real joiner's inputs for just those cells
    rnnt_loss_pruned         the loss of its logits
"""

from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..._inputs.options import DEFAULT_TRUE, Kernels, Lattice, documented, takes_log_probs
from .._batches import Labels, as_labels, can_look_at, reduce, require_tensor, smaller, with_batch_axis
from .._errors import InputError
from .._operator.attributes import as_number
from .._operator.call import call
from .._torchscript import is_recorded, record, recordable
from .._transducer import Arcs, call_transducer, with_others
from ._band_width import band_offsets
from ._boundary import boundary_lengths
from ._hat import hat_arcs


@recordable
def get_rnnt_prune_ranges(px_grad: Tensor, py_grad: Tensor, boundary: Tensor | None, s_range: int) -> Tensor:
    """Chooses each frame's band from the posteriors that rnnt_loss_smoothed returns with return_grad.

    The result, (B, T, width), lists the positions in the transcript that each band holds. The width is
    s_range, raised until every utterance that had a path keeps one, and at most the number of labels plus 1.
    Raising it reads the boundary, which synchronises a GPU. A warning names an utterance that needs far
    wider bands.

    >>> lm, am = torch.zeros(1, 4, 5), torch.zeros(1, 3, 5)
    >>> _, posteriors = librnnt.torch.rnnt_loss_smoothed(lm, am, [[1, 2, 3]], 0, return_grad=True)
    >>> librnnt.torch.get_rnnt_prune_ranges(*posteriors, boundary=None, s_range=2).tolist()
    [[[0, 1], [1, 2], [2, 3]]]
    """
    if is_recorded(px_grad, py_grad):
        return cast(Tensor, record(get_rnnt_prune_ranges, locals()))
    if require_tensor("py_grad", py_grad).dim() == require_tensor("px_grad", px_grad).dim() == 2:
        return get_rnnt_prune_ranges(px_grad[None], py_grad[None], with_batch_axis(boundary), s_range)[0]
    batch, rows, frames = require_tensor("py_grad", py_grad, 3).shape
    regular_shape, modified_shape = (batch, rows - 1, frames + 1), (batch, rows - 1, frames)
    if require_tensor("px_grad", px_grad, 3).shape not in (modified_shape, regular_shape):
        raise InputError(
            f"px_grad is {tuple(px_grad.shape)}, which does not fit py_grad, {tuple(py_grad.shape)}"
        )
    is_regular = px_grad.shape[2] > frames
    input_lengths, label_lengths = boundary_lengths(boundary, py_grad, frames, rows - 1)
    s_range = as_number(s_range)
    if not is_regular or batch == 0 or frames == 0:
        offsets = torch.arange(smaller(s_range, rows), device=py_grad.device)
    elif boundary is None:
        # A band of width w lets a frame emit w - 1 symbols, so w must be ceil(symbols / frames) + 1.
        needed = (rows - 2) // frames + 2
        offsets = torch.arange(smaller(max(s_range, needed), rows), device=py_grad.device)
    else:
        widths = (label_lengths - 1) // input_lengths.clamp(min=1) + 2
        # Every path takes a blank on frame 0. No width helps an utterance without a path, or with NaN.
        has_path = py_grad[:, :, 0].abs().sum(1) > 0
        widths = widths.where(input_lengths > 0, 0).to(py_grad.device).where(has_path, 0)
        offsets = band_offsets(widths, smaller(s_range, rows), rows)

    # From k2's layout, with time last, to the lattice's: (B, T, S + 1, 2), the blank and then the label.
    of_blanks = py_grad.mT
    of_labels = pad(px_grad[:, :, :frames].mT, (0, 1))
    posteriors = torch.stack([of_blanks, of_labels], -1).detach()
    inputs = {
        "posteriors": posteriors.to(torch.promote_types(posteriors.dtype, torch.float32)),
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
    }
    lattice = "regular" if is_regular else "modified"
    (starts,) = call("choose_bands", inputs, {"band_width": offsets.shape[0], "lattice": lattice})
    return starts[:, :, None] + offsets


@recordable
def do_rnnt_pruning(am: Tensor, lm: Tensor, ranges: Tensor) -> tuple[Tensor, Tensor]:
    """The rows of am (B, T, C) and lm (B, S + 1, C') for each cell of the bands: (B, T, width, C or C').

    >>> am, lm = torch.zeros(1, 2, 1), torch.tensor([[[5.0], [6.0], [7.0]]])
    >>> am_rows, lm_rows = librnnt.torch.do_rnnt_pruning(am, lm, ranges=torch.tensor([[[0, 1], [1, 2]]]))
    >>> lm_rows[0, :, :, 0].tolist()
    [[5.0, 6.0], [6.0, 7.0]]
    """
    if is_recorded(am, lm):
        return cast(tuple[Tensor, Tensor], record(do_rnnt_pruning, locals()))
    if require_tensor("ranges", ranges).dim() == require_tensor("am", am).dim() == 2:
        pruned_am, pruned_lm = do_rnnt_pruning(am[None], require_tensor("lm", lm, 2)[None], ranges[None])
        return pruned_am[0], pruned_lm[0]
    batch, frames, width = require_tensor("ranges", ranges, 3).shape
    rows = require_tensor("lm", lm, 3).shape[1]
    if require_tensor("am", am, 3).shape[:2] != (batch, frames) or lm.shape[0] != batch:
        raise InputError(
            f"am is {tuple(am.shape)} and lm {tuple(lm.shape)}, but ranges is {tuple(ranges.shape)}"
        )
    if can_look_at(ranges) and ((ranges < 0) | (ranges >= rows)).any():
        raise InputError(
            f"ranges must be in [0, {rows}), but is in [{int(ranges.min())}, {int(ranges.max())}]"
        )
    # Whole rows are selected from lm as one (B * (S + 1), C') matrix, which needs no index for each class.
    first_rows = rows * torch.arange(batch, device=ranges.device)
    row_numbers = first_rows[:, None, None] + ranges.clamp(0, rows - 1)
    pruned_lm = lm.flatten(0, 1).index_select(0, row_numbers.flatten()).unflatten(0, ranges.shape)
    pruned_am = am[:, :, None].expand(-1, -1, width, -1)
    return pruned_am, pruned_lm


@recordable
@documented
def rnnt_loss_pruned(
    logits: Tensor,
    symbols: Labels,
    ranges: Tensor,
    termination_symbol: int,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
    use_hat_loss: bool = False,
    *,
    label_windows: Tensor | None = None,
    inplace: bool = False,
    log_probs: bool | None = None,
    fused_log_softmax: bool = DEFAULT_TRUE,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    blank: int | None = None,
    lattice: Lattice | None = None,
    arc_offsets: Tensor | None = None,
    return_posteriors: bool = False,
) -> Any:
    """The loss of logits (B, T, width, C) for the cells of `ranges`.

    blank and lattice are rnnt_loss's names for termination_symbol and rnnt_type, and override them.

    >>> logits, ranges = torch.zeros(1, 2, 2, 5), torch.tensor([[[0, 1], [1, 2]]])
    >>> round(librnnt.torch.rnnt_loss_pruned(logits, [[1, 2]], ranges, termination_symbol=0).item(), 2)
    6.44
    """
    if is_recorded(logits, symbols):
        return record(rnnt_loss_pruned, locals())
    symbols = as_labels("symbols", symbols)
    unbatched = symbols.dim() == 1 and require_tensor("logits", logits).dim() == 3
    if unbatched:
        logits, symbols, ranges = logits[None], symbols[None], require_tensor("ranges", ranges, 2)[None]
        boundary = with_batch_axis(boundary)
    batch, frames, width = require_tensor("ranges", ranges, 3).shape
    if require_tensor("logits", logits, 4).shape[:3] != (batch, frames, width) or width == 0:
        raise InputError(f"ranges is {tuple(ranges.shape)}, which does not fit logits, {tuple(logits.shape)}")
    count = require_tensor("symbols", symbols, 2).shape[1]
    input_lengths, label_lengths = boundary_lengths(boundary, logits, frames, count)
    blank = termination_symbol if blank is None else blank
    log_probs = takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax)
    if use_hat_loss:
        if log_probs or clamp > 0 or inplace:
            raise InputError("use_hat_loss takes logits, and neither clamp nor inplace")
        logits, symbols = hat_arcs(logits, symbols, ranges, input_lengths, label_lengths, as_number(blank))
        blank, log_probs = 0, True
    inputs = {
        "logits": logits,
        "labels": symbols,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "band_starts": ranges[:, :, 0],
    }
    attributes = {
        "blank": blank,
        "lattice": rnnt_type if lattice is None else lattice,
        "delay_penalty": max(delay_penalty, 0.0),
        "log_probs": log_probs,
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
    }
    names = {
        "labels": "symbols",
        "band_starts": "ranges",
        "input_lengths": "boundary",
        "label_lengths": "boundary",
    }
    arcs = Arcs(label_windows, arc_offsets, return_posteriors)
    outputs, posteriors = call_transducer(
        "pruned_rnnt_loss", inputs, attributes, arcs, unbatched, inplace, names
    )
    return with_others(reduce(outputs[0], reduction, label_lengths), posteriors)
