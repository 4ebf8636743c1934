"""Pruned RNN-T, with the signatures of k2. S is the number of symbols, and C of classes."""

# PyTorch 2.6 cannot compile the annotations of nested functions.
from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from .._arrays import check_labels
from ._batches import can_look_at, reduce, require_tensor
from ._call import call
from .lattice import rnnt_lattice


def _lengths(boundary: Tensor | None, like: Tensor, frames: int, symbols: int) -> tuple[Tensor, Tensor]:
    """The frames and symbols of each utterance."""
    batch = like.shape[0]
    if boundary is None:
        return like.new_full((batch,), frames, dtype=torch.int32), like.new_full(
            (batch,), symbols, dtype=torch.int32
        )
    if require_tensor("boundary", boundary, 2).shape != (batch, 4):
        raise ValueError(f"boundary has shape {tuple(boundary.shape)}; it must be ({batch}, 4)")
    boundary = boundary if boundary.dtype.is_signed else boundary.long()
    begins_late = boundary[:, :2].any(1)
    if can_look_at(boundary) and begins_late.any():
        raise ValueError("boundary must begin at symbol 0 and frame 0; slice the inputs instead")
    return boundary[:, 3].masked_fill(begins_late, -1), boundary[:, 2]


def _log_partition(am: Tensor, lm: Tensor) -> Tensor:
    """(B, T, S + 1): logsumexp(am[t] + lm[s]), by one product.

    In float64 it is exact until the rows' peaks disagree by 600, and merely too large beyond.
    """
    am_peak, lm_peak = am.detach().amax(-1, True), lm.detach().amax(-1, True)
    if can_look_at(am, lm):
        # Where looking costs no synchronisation, keep the cheaper product unless it nears underflow.
        with torch.autocast("cpu", enabled=False):
            product = (am - am_peak).exp_() @ (lm - lm_peak).exp_().mT
        if bool((product > 1e-25).all()):
            return product.log() + am_peak + lm_peak.mT
    product = (am - am_peak).double().exp_() @ (lm - lm_peak).double().exp_().mT
    return ((product + 1e-280).log() + am_peak + lm_peak.mT).to(am.dtype)


def _without_padding(rows: Tensor, lengths: Tensor) -> Tensor:
    """NaN there would reach the gradient of the other rows, through the product."""
    is_padding = torch.arange(rows.shape[1], device=rows.device) >= lengths.to(rows.device)[:, None]
    return rows.masked_fill(is_padding[..., None], 0)


def rnnt_loss_smoothed(
    lm: Tensor,
    am: Tensor,
    symbols: Tensor,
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

    lm is (B, S + 1, C), am (B, T, C).
    With return_grad the result is (loss, (px_grad, py_grad)): the posteriors that get_rnnt_prune_ranges
    takes.
    """
    batch, frames, classes = require_tensor("am", am, 3).shape
    count = require_tensor("symbols", symbols, 2).shape[1]
    if require_tensor("lm", lm, 3).shape != (batch, count + 1, classes) or symbols.shape[0] != batch:
        raise ValueError(
            f"lm is {tuple(lm.shape)} and symbols {tuple(symbols.shape)}, which do not fit am, "
            f"{tuple(am.shape)}"
        )
    if not -classes <= termination_symbol < classes:
        raise ValueError(f"termination_symbol is {termination_symbol}; it must be in [0, {classes})")
    termination_symbol %= classes
    input_lengths, label_lengths = _lengths(boundary, am, frames, count)
    if can_look_at(symbols, label_lengths):
        check_labels(
            symbols.numpy(), input_lengths.numpy(), label_lengths.numpy(), frames, classes, termination_symbol
        )
    symbols = symbols.to(am.device).long()
    is_bad = (symbols < 0) | (symbols >= classes) | (symbols == termination_symbol)
    index = symbols.clamp(0, classes - 1)
    am, padded_lm = (x.to(torch.promote_types(am.dtype, torch.float32)) for x in (am, lm))
    am, lm = _without_padding(am, input_lengths), _without_padding(padded_lm, label_lengths + 1)

    def of_am(x: Tensor) -> tuple[Tensor, Tensor]:
        return x[:, :, termination_symbol, None], x.gather(2, index[:, None].expand(-1, frames, -1))

    def of_lm(x: Tensor) -> tuple[Tensor, Tensor]:
        return x[:, None, :, termination_symbol], x[:, :-1].gather(2, index[:, :, None]).mT

    joint_scale = 1 - lm_only_scale - am_only_scale
    partition = _log_partition(am, lm)
    (am_blank, am_label), (lm_blank, lm_label) = of_am(am), of_lm(lm)
    terms = [(joint_scale, (am_blank + lm_blank - partition, am_label + lm_label - partition[:, :, :-1]))]
    if lm_only_scale:
        terms.append((lm_only_scale, of_lm(lm.log_softmax(-1))))
    if am_only_scale:
        # As in k2, the prior is the mean over every row of the batch, padding included.
        usable = padded_lm.where(padded_lm.detach().amax(-1, True).isfinite(), 0)
        prior = usable.softmax(-1).mean((0, 1)) + torch.finfo(lm.dtype).tiny
        terms.append((am_only_scale, of_am((am + prior.log()).log_softmax(-1))))
    blank, label = (
        sum((scale * arcs[i] for scale, arcs in terms[1:]), joint_scale * terms[0][1][i]) for i in (0, 1)
    )
    label = label.masked_fill(
        is_bad[:, None]
        & (torch.arange(count, device=am.device) < label_lengths.to(am.device)[:, None, None]),
        torch.nan,
    )
    if rnnt_type == "constrained":
        # Added here, so that the blanks' posteriors leave it out as k2's do.
        label = label + blank[:, :, 1:]
    lattice = "modified" if rnnt_type == "constrained" else rnnt_type
    arcs = torch.stack([blank, torch.nn.functional.pad(label, (0, 1))], -1)
    costs, posteriors, _ = rnnt_lattice(
        arcs, input_lengths, label_lengths, lattice=lattice, delay_penalty=max(delay_penalty, 0.0)
    )
    if not return_grad:
        return reduce(costs, reduction)
    return reduce(costs, reduction), (
        torch.nn.functional.pad(posteriors[:, :, :-1, 1].mT, (0, int(rnnt_type == "regular"))),
        posteriors[..., 0].mT,
    )


def rnnt_loss_simple(
    lm: Tensor,
    am: Tensor,
    symbols: Tensor,
    termination_symbol: int,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
    return_grad: bool = False,
) -> Any:
    """rnnt_loss_smoothed without the smoothing."""
    return rnnt_loss_smoothed(
        lm, am, symbols, termination_symbol, 0, 0, boundary, rnnt_type, delay_penalty, reduction, return_grad
    )


def get_rnnt_prune_ranges(px_grad: Tensor, py_grad: Tensor, boundary: Tensor | None, s_range: int) -> Tensor:
    """(B, T, width): the rows of each frame's band.

    The width is s_range, raised until every utterance has a path, and at most S + 1. Raising it reads the
    boundary, which synchronises a GPU.
    """
    batch, rows, frames = require_tensor("py_grad", py_grad, 3).shape
    if require_tensor("px_grad", px_grad, 3).shape not in (
        (batch, rows - 1, frames),
        (batch, rows - 1, frames + 1),
    ):
        raise ValueError(
            f"px_grad is {tuple(px_grad.shape)}, which does not fit py_grad, {tuple(py_grad.shape)}"
        )
    is_regular = px_grad.shape[2] > frames
    input_lengths, label_lengths = _lengths(boundary, py_grad, frames, rows - 1)
    if is_regular and batch > 0:
        s_range = max(s_range, int(((label_lengths - 1) // input_lengths.clamp(min=1)).max()) + 2)
    width = min(s_range, rows)
    posteriors = torch.stack(
        [py_grad.mT, torch.nn.functional.pad(px_grad[:, :, :frames].mT, (0, 1))], -1
    ).detach()
    inputs = {
        "posteriors": posteriors.to(torch.promote_types(posteriors.dtype, torch.float32)),
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
    }
    (starts,) = call(
        "choose_bands", inputs, {"band_width": width, "lattice": "regular" if is_regular else "modified"}
    )
    return starts[:, :, None] + torch.arange(width, device=starts.device)


def do_rnnt_pruning(am: Tensor, lm: Tensor, ranges: Tensor) -> tuple[Tensor, Tensor]:
    """The rows of am (B, T, C) and lm (B, S + 1, C') for each cell of the bands: (B, T, width, C or C')."""
    batch, frames, width = require_tensor("ranges", ranges, 3).shape
    rows = require_tensor("lm", lm, 3).shape[1]
    if require_tensor("am", am, 3).shape[:2] != (batch, frames) or lm.shape[0] != batch:
        raise ValueError(
            f"am is {tuple(am.shape)} and lm {tuple(lm.shape)}, but ranges is {tuple(ranges.shape)}"
        )
    if can_look_at(ranges) and ((ranges < 0) | (ranges >= rows)).any():
        raise ValueError(f"ranges must be in [0, {rows})")
    index = ranges.clamp(0, rows - 1) + rows * torch.arange(batch, device=ranges.device)[:, None, None]
    return am[:, :, None].expand(-1, -1, width, -1), lm.flatten(0, 1).index_select(
        0, index.flatten()
    ).unflatten(0, ranges.shape)


def rnnt_loss_pruned(
    logits: Tensor,
    symbols: Tensor,
    ranges: Tensor,
    termination_symbol: int,
    boundary: Tensor | None = None,
    rnnt_type: str = "regular",
    delay_penalty: float = 0.0,
    reduction: str = "mean",
    *,
    label_windows: Tensor | None = None,
    inplace: bool = False,
    **options: Any,
) -> Tensor:
    """The loss of logits (B, T, width, C) for the cells of `ranges`.

    Further options are those of rnnt_loss.
    """
    if (
        require_tensor("ranges", ranges, 3).shape != require_tensor("logits", logits, 4).shape[:3]
        or not ranges.shape[2]
    ):
        raise ValueError(f"ranges is {tuple(ranges.shape)}, which does not fit logits, {tuple(logits.shape)}")
    input_lengths, label_lengths = _lengths(
        boundary, logits, logits.shape[1], require_tensor("symbols", symbols, 2).shape[1]
    )
    inputs = {
        "logits": logits,
        "labels": symbols,
        "input_lengths": input_lengths,
        "label_lengths": label_lengths,
        "band_starts": ranges[:, :, 0],
        "label_windows": label_windows,
    }
    attributes = {
        "blank": termination_symbol,
        "lattice": rnnt_type,
        "delay_penalty": max(delay_penalty, 0.0),
        **options,
    }
    names = {
        "labels": "symbols",
        "band_starts": "ranges",
        "input_lengths": "boundary",
        "label_lengths": "boundary",
    }
    return reduce(call("pruned_rnnt_loss", inputs, attributes, inplace=inplace, names=names)[0], reduction)
