"""The losses as toolkits call them: of logits that may be deferred, and labels that may hold the blank."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .. import losses
from .._batches import Lengths, as_tensor, can_branch, reduce
from .._errors import InputError
from .._internals import not_compiled
from ..durations import multiblank_rnnt_loss, tdt_loss
from ..joint import joint_rnnt_loss
from ..joint_durations import joint_multiblank_rnnt_loss, joint_tdt_loss
from .deferred import Deferred


def _widened(scores: Tensor) -> Tensor:
    return scores.to(torch.promote_types(scores.dtype, torch.float32))


def _blanks_among(labels: Tensor, counts: Tensor, blank: int) -> Tensor | None:
    """Where the blank stands in a transcript, if anywhere. In SpeechBrain's recipes it is also <unk>."""
    if blank < 0 or labels.dim() != 2 or counts.shape != labels.shape[:1] or not can_branch(labels):
        return None
    places = torch.arange(labels.shape[1], device=labels.device)
    is_blank = (labels == blank) & (places < counts.to(labels.device)[:, None])
    return is_blank if is_blank.any() else None


def transducer_loss(
    logits: Tensor | Deferred,
    labels: Tensor,
    frames: Tensor,
    counts: Tensor,
    *,
    blank: int,
    reduction: str,
    durations: Sequence[int] = (),
    big_blank_durations: Sequence[int] = (),
    sigma: float = 0.0,
    refuses_blank_labels: bool = False,
    **options: Any,
) -> Tensor:
    """TDT with `durations`, multi-blank with `big_blank_durations`, and otherwise RNN-T."""
    plain: Callable[..., Tensor] = losses.rnnt_loss
    fused: Callable[..., Tensor] = joint_rnnt_loss
    if durations:
        plain, fused = tdt_loss, joint_tdt_loss
        options |= {"durations": durations, "sigma": sigma}
    elif big_blank_durations:
        plain, fused = multiblank_rnnt_loss, joint_multiblank_rnnt_loss
        options |= {"big_blank_durations": big_blank_durations, "sigma": sigma}
    options["reduction"] = "none"
    if isinstance(logits, Deferred) and (logits.weight is None or not logits.is_pending):
        logits = logits.tensor

    def costs_of(labels: Tensor) -> Tensor:
        if not isinstance(logits, Deferred):
            return plain(logits, labels, frames, counts, blank=blank, **options)
        of_joiner: dict[str, Any] = {
            name: getattr(logits, name) for name in ("activation", "dropout", "seed")
        }
        return fused(*logits.ingredients(), labels, frames, counts, blank=blank, **of_joiner, **options)

    # The costs below are of log-probabilities, whose gradient is not the one that clamp means.
    is_blank = None if refuses_blank_labels or options.get("clamp") else _blanks_among(labels, counts, blank)
    if is_blank is None:
        return reduce(costs_of(labels), reduction, counts)

    # With any token in the blank's place, the whole batch is checked, and the other utterances are done.
    tokens = logits.shape[-1] - len(durations)
    costs = costs_of(labels.masked_fill(is_blank, (blank + 1) % tokens))
    chosen = is_blank.any(1).nonzero()[:, 0].cpu()
    rows = _widened(logits.of_utterances(chosen) if isinstance(logits, Deferred) else logits[chosen])
    of_tokens, of_durations = rows[..., :tokens].log_softmax(-1), rows[..., tokens:].log_softmax(-1)
    # A new class 0 has the blank's probability, and can be a label.
    log_probs = torch.cat([of_tokens[..., blank, None], of_tokens, of_durations], -1)
    transcripts = (labels + 1).masked_fill(is_blank, 0)[chosen], frames[chosen], counts[chosen]
    of_chosen = plain(log_probs, *transcripts, blank=blank + 1, log_probs=True, **options)
    return reduce(costs.index_put((chosen,), of_chosen), reduction, counts)


def _ctc_loss_or_torchs(
    scores: Tensor,
    transcripts: tuple[Tensor, Lengths, Lengths],
    blank: int,
    reduction: str,
    zero_infinity: bool,
    fused_log_softmax: bool | None,
) -> Tensor:
    with contextlib.suppress(InputError):
        settings = blank, reduction, zero_infinity
        loss = losses.ctc_loss(scores, *transcripts, *settings, fused_log_softmax=fused_log_softmax)
        if not (loss.is_cuda and loss.isnan().any()):  # That is how a GPU refuses.
            return loss
    labels, frames, counts = transcripts
    frames, counts = as_tensor("input_lengths", frames), as_tensor("target_lengths", counts)
    # This raises if anything else is wrong, since torch does not check its labels.
    tokens = labels.masked_fill(labels == blank, (blank + 1) % scores.shape[-1])
    losses.ctc_loss(scores.detach(), tokens, frames, counts, blank, fused_log_softmax=True)
    log_probs = _widened(scores).log_softmax(-1) if fused_log_softmax else _widened(scores)
    costs = functional.ctc_loss(log_probs, labels, frames, counts, blank, "none", zero_infinity)
    return reduce(costs, "mean_by_length" if reduction == "mean" else reduction, counts)


_uncompiled_ctc_loss = not_compiled(_ctc_loss_or_torchs)


def ctc_loss(
    scores: Tensor,
    labels: Tensor,
    frames: Lengths,
    counts: Lengths,
    blank: int,
    reduction: str,
    zero_infinity: bool,
    *,
    fused_log_softmax: bool | None = None,
) -> Tensor:
    """The value and gradient of torch's CTC loss, for scores (T, B, V).

    Ours refuses rows that are not normalised, and a label that is the blank. Such a batch is left to torch.
    """
    settings = blank, reduction, zero_infinity
    if not can_branch(scores):
        return losses.ctc_loss(scores, labels, frames, counts, *settings, fused_log_softmax=fused_log_softmax)
    # A compiled graph raises only when it runs, where nothing would catch that.
    loss_of = _uncompiled_ctc_loss if torch.compiler.is_compiling() else _ctc_loss_or_torchs
    return loss_of(scores, (labels, frames, counts), *settings, fused_log_softmax)


def reported_as(value: Tensor, loss: Tensor) -> Tensor:
    """`value` with the gradient of `loss`, for toolkits that report another number than they train on."""
    # A cost of +inf would make the difference NaN.
    return value.detach() + (loss - loss.detach()).where(loss.isfinite(), 0)
