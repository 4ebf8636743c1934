"""The transducer losses, of logits that may be deferred."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ..durations import multiblank_rnnt_loss, tdt_loss
from ..joint import joint_rnnt_loss
from ..joint_durations import joint_multiblank_rnnt_loss, joint_tdt_loss
from ..losses import rnnt_loss
from .deferred import Deferred


def transducer_loss(
    logits: Tensor | Deferred,
    labels: Tensor,
    frames: Tensor,
    counts: Tensor,
    *,
    durations: Sequence[int] = (),
    big_blank_durations: Sequence[int] = (),
    sigma: float = 0.0,
    **options: Any,
) -> Tensor:
    """TDT with `durations`, multi-blank with `big_blank_durations`, and otherwise RNN-T."""
    plain: Callable[..., Tensor]
    fused: Callable[..., Tensor]
    if durations:
        plain, fused = tdt_loss, joint_tdt_loss
        options |= {"durations": durations, "sigma": sigma}
    elif big_blank_durations:
        plain, fused = multiblank_rnnt_loss, joint_multiblank_rnnt_loss
        options |= {"big_blank_durations": big_blank_durations, "sigma": sigma}
    else:
        plain, fused = rnnt_loss, joint_rnnt_loss

    if isinstance(logits, Deferred) and logits.weight is not None and logits.is_pending:
        weight, bias = logits.weight, logits.bias
        if logits.classes is not None:
            weight, bias = weight[logits.classes], None if bias is None else bias[logits.classes]
        options |= {"activation": logits.activation, "dropout": logits.dropout}
        joiner = logits.encoder, logits.predictor, weight, bias
        loss: Tensor = fused(*joiner, labels, frames, counts, **options)
        return loss
    rows = logits.tensor if isinstance(logits, Deferred) else logits
    return plain(rows, labels, frames, counts, **options)


def reported_as(value: Tensor, loss: Tensor) -> Tensor:
    """`value` with the gradient of `loss`, for toolkits that report another number than they train on."""
    # A cost of +inf would make the difference NaN.
    return value.detach() + (loss - loss.detach()).where(loss.isfinite(), 0)
