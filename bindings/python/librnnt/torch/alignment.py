"""Forced alignment, with the signatures of torchaudio."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._library import Outcome
from ..alignment import ctc_align
from ._batches import require_tensor
from ._kernels import dtype_name


def forced_align(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | None = None,
    target_lengths: Tensor | None = None,
    blank: int = 0,
) -> tuple[Tensor, Tensor]:
    """torchaudio.functional.forced_align, for any batch size: each frame's class, and its log-probability.

    Frames past an utterance's length hold the blank and 0. The search always runs on the CPU.
    """
    scores = require_tensor("log_probs", log_probs, 3).detach().cpu()
    if not scores.is_floating_point():
        raise TypeError(f"log_probs has type {dtype_name(scores)}; it must hold floats")
    batch, frames, classes = scores.shape
    labels = require_tensor("targets", targets, 2).cpu()
    found = ctc_align(
        (scores.float() if scores.dtype == torch.bfloat16 else scores).numpy(),
        labels.numpy(),
        [frames] * batch if input_lengths is None else torch.as_tensor(input_lengths).cpu().numpy(),
        [labels.shape[1]] * batch
        if target_lengths is None
        else torch.as_tensor(target_lengths).cpu().numpy(),
        blank=blank,
        num_threads=torch.get_num_threads(),
    )
    for b, outcome in enumerate(found.outcomes):
        if outcome == Outcome.NO_PATH:
            raise ValueError(
                f"targets: utterance {b} has no path; it is too long for log_probs, or needs a masked class"
            )
        if outcome != Outcome.OK:
            raise ValueError(f"log_probs: utterance {b} holds NaN or +inf")
    found.paths[found.paths < 0] = blank % classes
    paths = torch.from_numpy(found.paths).to(
        log_probs.device, torch.int64 if targets.dtype == torch.int64 else torch.int32
    )
    return paths, torch.from_numpy(found.frame_scores).to(log_probs)


@dataclass
class TokenSpan:
    token: int
    start: int
    end: int
    """The frame after its last."""
    score: float

    def __len__(self) -> int:
        return self.end - self.start


def merge_tokens(tokens: Tensor, scores: Tensor, blank: int = 0) -> list[TokenSpan]:
    """torchaudio.functional.merge_tokens: each run of one label in a path, with the mean of its scores."""
    if len(require_tensor("tokens", tokens, 1)) != len(require_tensor("scores", scores, 1)):
        raise ValueError(f"tokens has {len(tokens)} frames, but scores has {len(scores)}")
    if blank < 0:
        raise ValueError(f"blank is {blank}; the number of classes is unknown here, so give its index")
    classes, counts = torch.unique_consecutive(tokens.cpu(), return_counts=True)
    values = scores.tolist()
    runs = zip(classes.tolist(), counts.cumsum(0).tolist(), counts.tolist(), strict=True)
    return [
        TokenSpan(token, end - count, end, sum(values[end - count : end]) / count)
        for token, end, count in runs
        if token != blank
    ]
