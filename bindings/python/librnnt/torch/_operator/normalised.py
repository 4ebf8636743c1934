"""Turns checked_ctc_loss's refusal of a row, which is only an outcome, into an error."""

import torch
from torch import Tensor

from ..._native.declarations import RNNT_OUTCOME_NOT_FINITE
from .._errors import InputError

_checked_gpus: set[torch.device] = set()


def require_normalised(scores: Tensor, input_lengths: Tensor, outcomes: Tensor) -> None:
    """Reading a GPU's outcomes waits for it, so only its first call does. Later ones give a cost of NaN."""
    if outcomes.is_cuda and (outcomes.device in _checked_gpus or torch.cuda.is_current_stream_capturing()):
        return
    for b, outcome in enumerate(outcomes.tolist()):
        if outcome != RNNT_OUTCOME_NOT_FINITE:
            continue
        log_sums = scores[b, : int(input_lengths[b])].detach().double().logsumexp(-1)
        if not (log_sums < torch.inf).all():
            continue  # NaN or +inf gives this outcome too.
        t = int(log_sums.nan_to_num(neginf=0).abs().argmax())
        raise InputError(
            f"ctc_loss: the scores are not normalised: their log-sum-exp at frame {t} of utterance {b} is "
            f"{log_sums[t]:.3g}, not 0. If they are logits, pass fused_log_softmax=True. To use them as "
            "given, as with label priors, pass fused_log_softmax=False"
        )
    if outcomes.is_cuda:
        _checked_gpus.add(outcomes.device)
