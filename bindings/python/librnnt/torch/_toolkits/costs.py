"""The losses as toolkits call them: of logits that may be deferred, and labels that may hold the blank."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .. import losses
from .._batches import Lengths, as_tensor, can_branch, reduce
from ..durations import multiblank_rnnt_loss, tdt_loss
from ..joint import joint_rnnt_loss
from ..joint_durations import joint_multiblank_rnnt_loss, joint_tdt_loss
from .deferred import Deferred

_SAMPLED_FRAMES = 8


def _widened(scores: Tensor) -> Tensor:
    return scores.to(torch.promote_types(scores.dtype, torch.float32))


def _blanks_among(labels: Tensor, counts: Tensor, blank: int) -> Tensor | None:
    """Where the blank stands in a transcript, if anywhere. In SpeechBrain's recipes it is also <unk>."""
    if blank < 0 or not can_branch(labels):
        return None
    is_blank = labels == blank
    if labels.dim() == 2 and counts.shape == labels.shape[:1]:
        is_blank &= torch.arange(labels.shape[1], device=labels.device) < counts.to(labels.device)[:, None]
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


def _are_normalised(log_probs: Tensor, frames: Tensor) -> bool:
    """Whether a few frames of each utterance sum to 1, as nearly as bfloat16 would have left them."""
    length, batch, _ = log_probs.shape
    if frames.shape != (batch,) or length == 0:
        return True  # The loss deals with these.
    steps, utterances = [torch.arange(size, device=log_probs.device) for size in (_SAMPLED_FRAMES, batch)]
    last = frames.to(log_probs.device).long().clamp(1, length) - 1
    probabilities = _widened(
        log_probs.detach()[steps[:, None] * last // (_SAMPLED_FRAMES - 1), utterances]
    ).exp()
    entropy = torch.special.entr(probabilities).sum(-1)
    return bool(((probabilities.sum(-1) - 1).abs() <= entropy / 128 + 1e-4).all())


def ctc_loss(
    scores: Tensor,
    labels: Tensor,
    frames: Lengths,
    counts: Lengths,
    blank: int,
    reduction: str,
    zero_infinity: bool,
    *,
    are_logits: bool = False,
) -> Tensor:
    """The value and gradient of torch's CTC loss, for scores (T, B, V).

    Ours has them if the rows are normalised and no label is the blank. Any other batch is left to torch.
    """
    frames, counts = as_tensor("input_lengths", frames), as_tensor("target_lengths", counts)
    settings = blank, reduction, zero_infinity
    if not (are_logits or can_branch(scores)):
        return losses.ctc_loss(scores, labels, frames, counts, *settings)
    if (are_logits or _are_normalised(scores, frames)) and _blanks_among(labels, counts, blank) is None:
        return losses.ctc_loss(scores, labels, frames, counts, *settings, fused_log_softmax=True)
    log_probs = _widened(scores).log_softmax(-1) if are_logits else _widened(scores)
    # torch does not check its labels.
    other = (blank + 1) % scores.shape[-1]
    losses.ctc_loss(
        scores.detach(),
        labels.masked_fill(labels == blank, other),
        frames,
        counts,
        blank,
        fused_log_softmax=True,
    )
    costs = functional.ctc_loss(log_probs, labels, frames, counts, blank, "none", zero_infinity)
    return reduce(costs, "mean_by_length" if reduction == "mean" else reduction, counts)


def reported_as(value: Tensor, loss: Tensor) -> Tensor:
    """`value` with the gradient of `loss`, for toolkits that report another number than they train on."""
    # A cost of +inf would make the difference NaN.
    return value.detach() + (loss - loss.detach()).where(loss.isfinite(), 0)
