"""The transducer and CTC losses of speechbrain.nnet.losses, for a recipe's YAML file to name.

As there, lengths are fractions of the padded size.
"""

from torch import Tensor

from ._batches import reduce
from ._toolkits import costs as _costs

__all__ = ["ctc_loss", "transducer_loss"]


def _whole(fractions: Tensor, size: int) -> Tensor:
    return (fractions * size).round().int()


def transducer_loss(
    logits: Tensor,
    targets: Tensor,
    input_lens: Tensor,
    target_lens: Tensor,
    blank_index: int,
    reduction: str = "mean",
    use_torchaudio: bool = False,
) -> Tensor:
    """The RNN-T loss of logits (B, T, U + 1, V).

    SpeechBrain's own kernel reports each cost divided by its frames, but returns the gradient of the plain
    costs' sum, even for "mean". Learning rates were tuned to that, so this does the same. use_torchaudio,
    the default of SpeechBrain 1.0, gives the plain costs and their true gradient instead.

    >>> from librnnt.torch.speechbrain import transducer_loss
    >>> logits, whole = torch.zeros(1, 4, 3, 5), torch.ones(1)
    >>> round(transducer_loss(logits, torch.tensor([[1, 2]]), whole, whole, blank_index=0).item(), 2)
    1.84
    """
    frames, counts = _whole(input_lens, logits.shape[1]), _whole(target_lens, targets.shape[1])
    costs = _costs.transducer_loss(logits, targets, frames, counts, blank=blank_index, reduction="none")
    if use_torchaudio:
        return reduce(costs, reduction, counts)
    reported = reduce(costs / frames.to(costs.device), reduction, counts)
    return _costs.reported_as(reported, costs if reduction == "none" else costs.sum())


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lens: Tensor,
    target_lens: Tensor,
    blank_index: int,
    reduction: str = "mean",
) -> Tensor:
    """The CTC loss of log_probs (B, T, V). An utterance with no path costs 0.

    Beside torch's reductions there are "batchmean", the plain mean, and "batch": each cost over its labels.

    >>> from librnnt.torch.speechbrain import ctc_loss
    >>> log_probs, whole = torch.zeros(1, 4, 5).log_softmax(-1), torch.ones(1)
    >>> round(ctc_loss(log_probs, torch.tensor([[1, 2]]), whole, whole, blank_index=0).item(), 2)
    1.86
    """
    frames, counts = _whole(input_lens, log_probs.shape[1]), _whole(target_lens, targets.shape[1])
    ours = {"batchmean": "mean_batch", "batch": "none"}.get(reduction, reduction)
    loss = _costs.ctc_loss(log_probs.transpose(0, 1), targets, frames, counts, blank_index, ours, True)
    return loss / counts.to(loss.device).clamp(min=1) if reduction == "batch" else loss
