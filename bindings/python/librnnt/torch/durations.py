"""The token-and-duration (TDT) and multi-blank losses, as NeMo defines them."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from torch import Tensor

from .._inputs.options import DEFAULT_TRUE, Kernels, documented, takes_log_probs
from ._batches import Labels, Lengths, as_labels, as_tensor, can_branch
from ._modules import keeps_options
from ._operator.attributes import as_durations
from ._torchscript import Scriptable, as_one_node, is_recorded, record, recordable, scripted_as
from ._transducer import Arcs, transducer_loss
from .losses import rnnt_loss


def _transcripts(labels: Labels, frames: Lengths, counts: Lengths) -> tuple[Tensor, Tensor, Tensor]:
    return as_labels("labels", labels), as_tensor("input_lengths", frames), as_tensor("label_lengths", counts)


@recordable
@documented
def tdt_loss(
    logits: Tensor,
    labels: Labels,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    blank: int,
    durations: Sequence[int],
    sigma: float = 0.0,
    reduction: str = "mean",
    log_probs: bool | None = None,
    fused_log_softmax: bool = DEFAULT_TRUE,
    inplace: bool = False,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    max_frames: int = 0,
    arc_offsets: Tensor | None = None,
    return_posteriors: bool = False,
    label_windows: Tensor | None = None,
    delay_penalty: float = 0.0,
) -> Any:
    """The TDT loss. Each row of logits (B, T, U + 1, V) holds the tokens, then one entry for each duration.

    Logits may be packed, (N, V), as in rnnt_loss. A negative blank counts from the end of the tokens.

    >>> logits = torch.zeros(1, 4, 3, 5 + 3)
    >>> round(librnnt.torch.tdt_loss(logits, [[1, 2]], [4], [2], blank=4, durations=[0, 1, 2]).item(), 2)
    6.22
    """
    if is_recorded(logits, labels):
        return record(tdt_loss, locals())
    attributes = {
        "blank": blank,
        "durations": as_durations("durations", durations),
        "sigma": sigma,
        "delay_penalty": delay_penalty,
        "log_probs": takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax),
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
    }
    transcripts = _transcripts(labels, input_lengths, label_lengths)
    return transducer_loss(
        "tdt_loss",
        logits,
        transcripts,
        attributes,
        reduction,
        inplace,
        max_frames,
        Arcs(label_windows, arc_offsets, return_posteriors),
    )


@recordable
@documented
def multiblank_rnnt_loss(
    logits: Tensor,
    labels: Labels,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    blank: int,
    big_blank_durations: Sequence[int],
    sigma: float = 0.0,
    reduction: str = "mean",
    log_probs: bool | None = None,
    fused_log_softmax: bool = DEFAULT_TRUE,
    inplace: bool = False,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    max_frames: int = 0,
    arc_offsets: Tensor | None = None,
    return_posteriors: bool = False,
    label_windows: Tensor | None = None,
    delay_penalty: float = 0.0,
) -> Any:
    """The multi-blank loss, of logits (B, T, U + 1, V) or packed ones, (N, V).

    Class blank - 1 - i is a blank that advances big_blank_durations[i] frames.

    >>> batch = torch.zeros(1, 4, 3, 5), [[1, 2]], [4], [2]
    >>> round(librnnt.torch.multiblank_rnnt_loss(*batch, blank=4, big_blank_durations=[2]).item(), 2)
    4.49
    """
    if is_recorded(logits, labels):
        return record(multiblank_rnnt_loss, locals())
    attributes = {
        "blank": blank,
        "big_blank_durations": as_durations("big_blank_durations", big_blank_durations),
        "sigma": sigma,
        "delay_penalty": delay_penalty,
        "log_probs": takes_log_probs(log_probs, "fused_log_softmax", fused_log_softmax),
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
    }
    transcripts = _transcripts(labels, input_lengths, label_lengths)
    return transducer_loss(
        "multiblank_rnnt_loss",
        logits,
        transcripts,
        attributes,
        reduction,
        inplace,
        max_frames,
        Arcs(label_windows, arc_offsets, return_posteriors),
    )


def checked_omega(omega: float) -> float:
    if not 0 <= omega <= 1:
        raise ValueError(f"omega is {omega}; it must be in [0, 1]")
    return omega


def _either(omega: float, plain: Any, tdt: Any) -> Any:
    """Each is a loss, or a tuple that begins with one."""
    if isinstance(plain, Tensor):
        return _either(omega, (plain,), (tdt,))[0]
    is_plain = torch.rand((), device=plain[0].device) < omega
    return tuple([first.where(is_plain, second) for first, second in zip(plain, tdt, strict=True)])


def plain_or_tdt(omega: float, scores: Tensor, plain: Callable[[], Any], tdt: Callable[[], Any]) -> Any:
    """plain() with probability omega. A graph, which would fix a choice made in Python, gets both."""
    if checked_omega(omega) == 0:
        return tdt()
    if can_branch(scores):
        return plain() if torch.rand((), device="cpu") < omega else tdt()
    return as_one_node(scores, _either, omega, plain(), tdt())


@documented
class TDTLoss(Scriptable):
    """tdt_loss as a module, with NeMo's omega.

    >>> criterion = librnnt.torch.TDTLoss(blank=4, durations=[0, 1, 2])
    >>> round(criterion(torch.zeros(1, 4, 3, 5 + 3), [[1, 2]], [4], [2]).item(), 2)
    6.22
    """

    options: dict[str, Any]
    _described = "blank", "durations", "sigma", "omega", "reduction", "options"

    @keeps_options()
    def __init__(
        self,
        blank: int,
        durations: Sequence[int],
        sigma: float = 0.0,
        omega: float = 0.0,
        reduction: str = "mean",
        *,
        log_probs: bool | None = None,
        fused_log_softmax: bool = DEFAULT_TRUE,
        inplace: bool = False,
        fastemit_lambda: float = 0.0,
        occupancy_floor: float = 0.0,
        zero_infinity: bool = False,
        clamp: float = 0.0,
        kernels: Kernels = "best",
        max_frames: int = 0,
        delay_penalty: float = 0.0,
    ) -> None:
        super().__init__()
        self.blank = blank
        self.durations = list(durations)
        self.sigma = sigma
        self.omega = checked_omega(omega)
        self.reduction = reduction

    def _scripted(
        self, logits: Tensor, labels: Tensor, input_lengths: Tensor, label_lengths: Tensor
    ) -> Tensor:
        arguments = [logits, labels, input_lengths, label_lengths]
        loss: Tensor = torch.ops.librnnt_recorded.module(self._description, self.training, [], arguments)
        return loss

    @scripted_as(_scripted)
    def forward(
        self, logits: Tensor, labels: Labels, input_lengths: Lengths, label_lengths: Lengths
    ) -> Tensor:
        transcripts = labels, input_lengths, label_lengths
        attributes = {name: getattr(self, name) for name in self._described if name != "options"}
        options = {**attributes, **self.options}
        omega, durations, sigma = [options.pop(name) for name in ("omega", "durations", "sigma")]
        if omega and not can_branch(logits):
            options["inplace"] = False  # Both losses read the logits.

        def plain() -> Any:
            tokens = logits[..., : -len(durations)]
            if options.get("inplace") and tokens.dim() == 2:
                tokens = tokens.contiguous()  # Packed rows cannot have gaps.
            return rnnt_loss(tokens, *transcripts, **options)

        def tdt() -> Any:
            return tdt_loss(logits, *transcripts, durations=durations, sigma=sigma, **options)

        return cast(Tensor, plain_or_tdt(omega, logits, plain, tdt) if self.training else tdt())
