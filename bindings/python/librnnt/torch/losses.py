"""The RNN-T and CTC losses, with the signatures of torchaudio and torch."""

from typing import Any, cast

import torch
from torch import Tensor

from .._inputs.options import DEFAULT_TRUE, Kernels, Lattice, documented, takes_log_probs
from ._batches import (
    Labels,
    Lengths,
    as_labels,
    as_tensor,
    pad_concatenated,
    reduce,
    require_tensor,
    trim_labels,
    whole_labels,
)
from ._modules import keeps_options
from ._operator.call import call
from ._torchscript import Scriptable, is_recorded, record, recordable, scripted_as
from ._transducer import Arcs, transducer_loss

_RNNT_NAMES = {"labels": "targets", "input_lengths": "logit_lengths", "label_lengths": "target_lengths"}
_CTC_NAMES = {"logits": "log_probs", "labels": "targets", "label_lengths": "target_lengths"}


@recordable
@documented
def rnnt_loss(
    logits: Tensor,
    targets: Labels,
    logit_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = -1,
    clamp: float = -1,
    reduction: str = "mean",
    fused_log_softmax: bool = DEFAULT_TRUE,
    *,
    log_probs: bool | None = None,
    label_windows: Tensor | None = None,
    inplace: bool = False,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    kernels: Kernels = "best",
    max_frames: int = 0,
    arc_offsets: Tensor | None = None,
    return_posteriors: bool = False,
) -> Any:
    """torchaudio.functional.rnnt_loss, for logits (B, T, U + 1, V), (T, U + 1, V) or, packed, (N, V).

    >>> logits = torch.zeros(1, 4, 3, 5, requires_grad=True)
    >>> loss = librnnt.torch.rnnt_loss(logits, [[1, 2]], [4], [2], blank=0)
    >>> loss.backward()
    >>> round(loss.item(), 2), logits.grad.shape
    (7.35, torch.Size([1, 4, 3, 5]))
    """
    if is_recorded(logits, targets):
        return record(rnnt_loss, locals())
    transcripts = (
        as_labels("targets", targets),
        as_tensor("logit_lengths", logit_lengths),
        as_tensor("target_lengths", target_lengths),
    )
    attributes = {
        "blank": blank,
        "log_probs": takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax),
        "lattice": lattice,
        "delay_penalty": delay_penalty,
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
    }
    return transducer_loss(
        "rnnt_loss",
        logits,
        transcripts,
        attributes,
        reduction,
        inplace,
        max_frames,
        Arcs(label_windows, arc_offsets, return_posteriors),
        _RNNT_NAMES,
    )


@recordable
@documented
def ctc_loss(
    log_probs: Tensor,
    targets: Labels,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
    *,
    fused_log_softmax: bool | None = None,
    inplace: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
) -> Tensor:
    """torch.nn.functional.ctc_loss, for log_probs (T, B, V) or (T, V).

    By default the rows must be normalised, and their gradient is torch's, or 0 where there is no path.
    fused_log_softmax=True takes the logits themselves, which is faster. fused_log_softmax=False uses any
    scores as given, with their true gradient, as label priors need. "mean" first divides each cost by its
    target's length.

    >>> logits = torch.zeros(4, 1, 5)
    >>> round(librnnt.torch.ctc_loss(logits, [[1, 2]], [4], [2], fused_log_softmax=True).item(), 2)
    1.86
    """
    if is_recorded(log_probs, targets):
        return cast(Tensor, record(ctc_loss, locals()))
    unbatched = require_tensor("log_probs", log_probs, 3, 2).dim() == 2
    logits = log_probs[None] if unbatched else log_probs.transpose(0, 1)
    labels = whole_labels(require_tensor("targets", as_labels("targets", targets), 2, 1))
    frames = as_tensor("input_lengths", input_lengths).flatten()
    counts = kept = as_tensor("target_lengths", target_lengths).flatten()
    if labels.dim() == 1 and unbatched:
        labels = labels[None]
    elif labels.dim() == 1:
        labels, kept = pad_concatenated(labels, counts, logits.shape[1])
    else:
        labels = trim_labels(labels, counts)
    if reduction in ("mean", "elementwise_mean"):  # torch's two names for it
        reduction = "mean_by_length"
    attributes = {"blank": blank, "zero_infinity": zero_infinity, "clamp": clamp, "kernels": kernels}
    inputs = {"logits": logits, "labels": labels, "input_lengths": frames, "label_lengths": kept}
    if fused_log_softmax is not None:
        attributes["log_probs"] = not fused_log_softmax
    name = "checked_ctc_loss" if fused_log_softmax is None else "ctc_loss"
    costs = call(name, inputs, attributes, inplace=inplace, names=_CTC_NAMES)[0]
    return reduce(costs[0] if unbatched else costs, reduction, counts)


@documented
class RNNTLoss(Scriptable):
    """torchaudio.transforms.RNNTLoss, with the further options of rnnt_loss.

    >>> criterion = librnnt.torch.RNNTLoss(blank=0)
    >>> round(criterion(torch.zeros(1, 4, 3, 5), [[1, 2]], [4], [2]).item(), 2)
    7.35
    """

    options: dict[str, Any]
    _described = "blank", "clamp", "reduction", "fused_log_softmax", "options"

    @keeps_options(besides=("log_probs",))
    def __init__(
        self,
        blank: int = -1,
        clamp: float = -1.0,
        reduction: str = "mean",
        fused_log_softmax: bool = DEFAULT_TRUE,
        *,
        log_probs: bool | None = None,
        label_windows: Tensor | None = None,
        inplace: bool = False,
        lattice: Lattice = "regular",
        delay_penalty: float = 0.0,
        fastemit_lambda: float = 0.0,
        occupancy_floor: float = 0.0,
        zero_infinity: bool = False,
        kernels: Kernels = "best",
        max_frames: int = 0,
    ) -> None:
        super().__init__()
        self.blank = blank
        self.clamp = clamp
        self.reduction = reduction
        self.fused_log_softmax = not takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax)

    def _scripted(
        self, logits: Tensor, targets: Tensor, logit_lengths: Tensor, target_lengths: Tensor
    ) -> Tensor:
        arguments = [logits, targets, logit_lengths, target_lengths]
        loss: Tensor = torch.ops.librnnt_recorded.module(self._description, self.training, [], arguments)
        return loss

    @scripted_as(_scripted)
    def forward(
        self, logits: Tensor, targets: Labels, logit_lengths: Lengths, target_lengths: Lengths
    ) -> Tensor:
        settings = self.blank, self.clamp, self.reduction, self.fused_log_softmax
        return cast(
            Tensor, rnnt_loss(logits, targets, logit_lengths, target_lengths, *settings, **self.options)
        )


@documented
class CTCLoss(Scriptable):
    """torch.nn.CTCLoss, with the further options of ctc_loss.

    >>> log_probs = torch.zeros(4, 1, 5).log_softmax(-1)
    >>> round(librnnt.torch.CTCLoss()(log_probs, torch.tensor([[1, 2]]), [4], [2]).item(), 2)
    1.86
    """

    options: dict[str, Any]
    _described = "blank", "reduction", "zero_infinity", "options"

    @keeps_options()
    def __init__(
        self,
        blank: int = 0,
        reduction: str = "mean",
        zero_infinity: bool = False,
        *,
        log_probs: bool | None = None,
        fused_log_softmax: bool | None = None,
        inplace: bool = False,
        clamp: float = 0.0,
        kernels: Kernels = "best",
    ) -> None:
        super().__init__()
        self.blank = blank
        self.reduction = reduction
        self.zero_infinity = zero_infinity

    def _scripted(
        self, log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor
    ) -> Tensor:
        arguments = [log_probs, targets, input_lengths, target_lengths]
        loss: Tensor = torch.ops.librnnt_recorded.module(self._description, self.training, [], arguments)
        return loss

    @scripted_as(_scripted)
    def forward(
        self, log_probs: Tensor, targets: Labels, input_lengths: Lengths, target_lengths: Lengths
    ) -> Tensor:
        settings = self.blank, self.reduction, self.zero_infinity
        return ctc_loss(log_probs, targets, input_lengths, target_lengths, *settings, **self.options)
