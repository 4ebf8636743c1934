"""Forced alignment, with the signatures of torchaudio."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor

from .._inputs.arrays import Array
from .._native.library import Outcome
from ..alignment.forced import ctc_align
from ._batches import Labels, Lengths, as_labels, as_tensor, is_ragged, require_tensor
from ._errors import InputError, InputTypeError, in_callers_terms
from ._operator.attributes import as_number
from ._operator.buffers import dtype_name
from ._operator.call import is_eager, refuse_stray_meta
from ._operator.dispatcher import define
from ._torchscript import is_recorded, record, recordable

_NAMES = {"scores": "log_probs", "labels": "targets", "label_lengths": "target_lengths"}
_ROUNDING = 0.01  # how far above 0 a log-probability may be


def _are_logarithms(scores: Array, frames: Array) -> bool:
    """Rows need not sum to 1, since a wildcard's column is 0; but no probability is above 1."""
    peaks = (rows[:count].max(initial=0) for rows, count in zip(scores, frames.ravel(), strict=False))
    return not any(peak > _ROUNDING for peak in peaks)


def _no_path(utterance: int, labels: Array, frames: int) -> InputError:
    repeats = int(np.count_nonzero(labels[1:] == labels[:-1]))
    reason = "every one needs a class whose log-probability is -inf"
    if len(labels) + repeats > frames:
        reason = (
            f"targets length is too long for CTC. It needs {len(labels) + repeats} frames and has {frames}: "
            f"{len(labels)} for labels, and {repeats} for blanks between equal ones"
        )
    return InputError(f"targets: utterance {utterance} has no path; {reason}")


def _path_dtype(targets: Tensor) -> torch.dtype:
    return torch.int64 if targets.dtype == torch.int64 else torch.int32


def _align(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | None,
    target_lengths: Tensor | None,
    blank: int,
) -> tuple[Tensor, Tensor]:
    batch, max_frames, classes = log_probs.shape
    scores = (log_probs.float() if log_probs.dtype == torch.bfloat16 else log_probs).numpy(force=True)
    labels = targets.numpy(force=True)
    frames = np.full(batch, max_frames) if input_lengths is None else input_lengths.numpy(force=True)
    counts = np.full(batch, labels.shape[1]) if target_lengths is None else target_lengths.numpy(force=True)
    try:
        log_probs_if_sure = _are_logarithms(scores, frames) or None
        found = ctc_align(
            scores,
            labels,
            frames,
            counts,
            blank=blank,
            log_probs=log_probs_if_sure,
            num_threads=torch.get_num_threads(),
        )
    except (TypeError, ValueError) as error:
        raise in_callers_terms(error, _NAMES) from None
    for b, outcome in enumerate(found.outcomes):
        if outcome == Outcome.NO_PATH:
            raise _no_path(b, labels[b, : counts[b]], frames[b])
        if outcome != Outcome.OK:
            raise InputError(f"log_probs: utterance {b} holds NaN or +inf")
    found.paths[found.paths < 0] = blank % classes
    paths = torch.from_numpy(found.paths).to(log_probs.device, _path_dtype(targets))
    return paths, torch.from_numpy(found.frame_scores).to(log_probs)


def _fake_align(log_probs: Tensor, targets: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    shape = log_probs.shape[:2]
    return log_probs.new_empty(shape, dtype=_path_dtype(targets)), log_probs.new_empty(shape)


define(
    "forced_align",
    "(Tensor log_probs, Tensor targets, Tensor? input_lengths, Tensor? target_lengths, SymInt blank) "
    "-> (Tensor, Tensor)",
    _align,
    _fake_align,
)


@recordable
def forced_align(
    log_probs: Tensor,
    targets: Labels,
    input_lengths: Lengths | None = None,
    target_lengths: Lengths | None = None,
    blank: int = 0,
) -> tuple[Tensor, Tensor]:
    """torchaudio.functional.forced_align, for any batch size: each frame's class, and its log-probability.

    log_probs is (B, T, V) or (T, V). Logits and probabilities are turned into log-probabilities. Frames past
    an utterance's length hold the blank and 0. The search always runs on the CPU.

    >>> log_probs = (9 * torch.eye(4)[None, [0, 1, 1, 0, 3]]).log_softmax(-1)
    >>> paths, scores = librnnt.torch.forced_align(log_probs, torch.tensor([[1, 3]]))
    >>> paths.tolist()
    [[0, 1, 1, 0, 3]]
    """
    if target_lengths is None and is_ragged(targets):
        target_lengths = [len(row) for row in cast(list[Tensor], targets)]
    if is_recorded(log_probs, targets):
        return cast(tuple[Tensor, Tensor], record(forced_align, locals()))
    labels = as_labels("targets", targets)
    frames = None if input_lengths is None else as_tensor("input_lengths", input_lengths)
    counts = None if target_lengths is None else as_tensor("target_lengths", target_lengths)
    unbatched = labels.dim() == 1 and require_tensor("log_probs", log_probs).dim() == 2
    if unbatched:
        log_probs, labels = log_probs[None], labels[None]
    frames, counts = [x if x is None or x.dim() else x[None] for x in (frames, counts)]
    if not require_tensor("log_probs", log_probs, 3).is_floating_point():
        raise InputTypeError(f"log_probs has type {dtype_name(log_probs)}; it must hold floats")
    require_tensor("targets", labels, 2)
    refuse_stray_meta(log_probs, {"targets": labels, "input_lengths": frames, "target_lengths": counts})
    align = _align if is_eager((log_probs, labels, frames, counts)) else torch.ops.librnnt.forced_align
    paths, scores = align(log_probs.detach(), labels, frames, counts, as_number(blank))
    return (paths[0], scores[0]) if unbatched else (paths, scores)


@dataclass
class TokenSpan:
    """A run of one label in a path, from merge_tokens.

    >>> (span,) = librnnt.torch.merge_tokens(torch.tensor([0, 3, 3]), torch.ones(3))
    >>> span.start, span.end, len(span)
    (1, 3, 2)
    """

    token: int
    start: int
    end: int
    """The frame after its last."""
    score: float

    def __len__(self) -> int:
        return self.end - self.start


def merge_tokens(tokens: Tensor, scores: Tensor, blank: int = 0) -> list[TokenSpan]:
    """torchaudio.functional.merge_tokens: each run of one label in a path, with the mean of its scores.

    >>> librnnt.torch.merge_tokens(torch.tensor([0, 3, 3]), torch.tensor([1.0, 1.0, 0.5]))
    [TokenSpan(token=3, start=1, end=3, score=0.75)]
    """
    if len(require_tensor("tokens", tokens, 1)) != len(require_tensor("scores", scores, 1)):
        raise InputError(f"tokens has {len(tokens)} frames, but scores has {len(scores)}")
    blank = as_number(blank)
    if blank < 0:
        raise InputError(f"blank is {blank}; the number of classes is unknown here, so give its index")
    classes, counts = torch.unique_consecutive(tokens.cpu(), return_counts=True)
    values = scores.tolist()
    runs = zip(classes.tolist(), counts.cumsum(0).tolist(), counts.tolist(), strict=True)
    return [
        TokenSpan(token, end - count, end, sum(values[end - count : end]) / count)
        for token, end, count in runs
        if token != blank
    ]
