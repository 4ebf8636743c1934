"""The first pass of pruned RNN-T, with the signatures of k2: the loss of a joiner that is only a sum.

In k2's terms am is the encoder's output, lm the predictor's, S the number of labels and C of classes.
"""

from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..._inputs.arrays import check_labels
from ..._inputs.options import Lattice, documented
from ...losses.smoothed import smoothed_arcs
from .._batches import Labels, as_labels, can_look_at, reduce, require_tensor, with_batch_axis
from .._errors import InputError
from .._operator.attributes import as_number
from .._torchscript import is_recorded, record, recordable
from ..lattice import rnnt_lattice
from ._boundary import boundary_lengths
from ._sum_joiner import joint_arcs, log_softmax


class _Torch:
    """The Framework of losses/smoothed.py."""

    def is_within(self, lengths: Tensor, padded: Tensor) -> Tensor:
        return torch.arange(padded.shape[1], device=padded.device) < lengths.to(padded.device)[:, None]

    def where(self, condition: Tensor, values: Tensor, otherwise: float) -> Tensor:
        return values.where(condition, otherwise)

    def joint_arcs(self, frames: Tensor, states: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, Tensor]:
        return joint_arcs(frames, states, labels, blank)

    def log_softmax(self, rows: Tensor) -> Tensor:
        return log_softmax(rows)

    def has_finite_peak(self, rows: Tensor) -> Tensor:
        return rows.detach().amax(-1, keepdim=True).isfinite()

    def log_sum_of_rows(self, rows: Tensor) -> Tensor:
        return rows.logsumexp((0, 1))

    def arcs_of_frames(self, rows: Tensor, labels: Tensor, blank: int) -> tuple[Tensor, Tensor]:
        # One gather, since the gradient of each is as large as the rows.
        picked = rows.gather(2, pad(labels, (1, 0), value=blank)[:, None].expand(-1, rows.shape[1], -1))
        return picked[..., :1], picked[..., 1:]

    def pick_from_own_row(self, rows: Tensor, classes: Tensor) -> Tensor:
        return rows.gather(2, classes[..., None])[..., 0]


@recordable
@documented
def rnnt_loss_smoothed(
    lm: Tensor,
    am: Tensor,
    symbols: Labels,
    termination_symbol: int,
    lm_only_scale: float = 0.1,
    am_only_scale: float = 0.1,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
    return_grad: bool = False,
) -> Any:
    """The loss of the joiner am[t] + lm[s], mixed with the scores of each alone.

    lm is (B, S + 1, C), am (B, T, C) and symbols (B, S). termination_symbol is the blank.

    >>> lm, am = torch.zeros(1, 3, 5), torch.zeros(1, 4, 5)
    >>> round(librnnt.torch.rnnt_loss_smoothed(lm, am, [[1, 2]], 0, am_only_scale=0.0).item(), 2)
    7.35
    """
    if is_recorded(lm, am):
        return record(rnnt_loss_smoothed, locals())
    symbols, termination_symbol = as_labels("symbols", symbols), as_number(termination_symbol)
    unbatched = symbols.dim() == 1 and require_tensor("am", am).dim() == 2
    if unbatched:
        lm, am, symbols = require_tensor("lm", lm, 2)[None], am[None], symbols[None]
        boundary = with_batch_axis(boundary)
    batch, frames, classes = require_tensor("am", am, 3).shape
    count = require_tensor("symbols", symbols, 2).shape[1]
    if require_tensor("lm", lm, 3).shape != (batch, count + 1, classes) or symbols.shape[0] != batch:
        raise InputError(
            f"lm is {tuple(lm.shape)} and symbols {tuple(symbols.shape)}, which do not fit am, "
            f"{tuple(am.shape)}"
        )
    if not -classes <= termination_symbol < classes:
        raise InputError(f"termination_symbol is {termination_symbol}; it must be in [0, {classes})")
    termination_symbol %= classes
    input_lengths, label_lengths = boundary_lengths(boundary, am, frames, count)
    if is_checked := can_look_at(symbols, label_lengths):
        check_labels(
            symbols.numpy(), input_lengths.numpy(), label_lengths.numpy(), frames, classes, termination_symbol
        )

    dtype = torch.promote_types(am.dtype, torch.float32)
    blank_arcs, label_arcs = smoothed_arcs(
        _Torch(),
        am.to(dtype),
        lm.to(dtype),
        symbols.to(am.device).long(),
        input_lengths,
        label_lengths,
        blank=termination_symbol,
        lm_only_scale=lm_only_scale,
        am_only_scale=am_only_scale,
        are_labels_checked=is_checked,
    )
    lattice = cast(Lattice, rnnt_type)  # The library checks it.
    if rnnt_type == "constrained":
        # A label also pays the blank of the cell above. It is added here, and not by the constrained lattice,
        # so that the blanks' posteriors leave it out as k2's do.
        label_arcs = label_arcs + blank_arcs[:, :, 1:]
        lattice = "modified"
    # The top row has no label arc, but the lattice wants a place for one.
    arcs = torch.stack([blank_arcs, pad(label_arcs, (0, 1))], -1)
    costs, posteriors, _ = rnnt_lattice(
        arcs, input_lengths, label_lengths, lattice=lattice, delay_penalty=max(delay_penalty, 0.0)
    )
    loss = reduce(costs[0] if unbatched else costs, reduction, label_lengths)
    if not return_grad:
        return loss

    # k2 calls the label arcs px and the blank arcs py, and puts time last. Its regular px has a spare frame.
    spare_frames = 1 if rnnt_type == "regular" else 0
    px_grad = pad(posteriors[:, :, :-1, 1].mT, (0, spare_frames))
    py_grad = posteriors[..., 0].mT
    return loss, ((px_grad[0], py_grad[0]) if unbatched else (px_grad, py_grad))


@recordable
@documented
def rnnt_loss_simple(
    lm: Tensor,
    am: Tensor,
    symbols: Labels,
    termination_symbol: int,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
    return_grad: bool = False,
) -> Any:
    """rnnt_loss_smoothed without the smoothing.

    >>> lm, am = torch.zeros(1, 3, 5), torch.zeros(1, 4, 5)
    >>> round(librnnt.torch.rnnt_loss_simple(lm, am, [[1, 2]], termination_symbol=0).item(), 2)
    7.35
    """
    if is_recorded(lm, am):
        return record(rnnt_loss_simple, locals())
    return rnnt_loss_smoothed(
        lm, am, symbols, termination_symbol, 0, 0, boundary, rnnt_type, delay_penalty, reduction, return_grad
    )
