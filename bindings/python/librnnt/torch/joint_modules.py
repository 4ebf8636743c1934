"""Modules that own a joiner's output layer, and give its TDT or multi-blank loss."""

import abc
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._inputs.options import Kernels, documented
from ._batches import Labels, Lengths
from ._dense_joiner import Transcripts
from ._joiner_module import DESCRIBED, OF_THE_MODULE, JoinerModule, Scores, joiner_loss
from ._modules import INHERIT, Inherit, keeps_options
from ._torchscript import scripted_as
from .durations import checked_omega, multiblank_rnnt_loss, plain_or_tdt, tdt_loss
from .joint import joint_rnnt_loss
from .joint_durations import joint_multiblank_rnnt_loss, joint_tdt_loss
from .losses import rnnt_loss


class _DurationJoiner(JoinerModule, abc.ABC):
    @abc.abstractmethod
    def _loss(self, scores: Scores, transcripts: Transcripts, settings: dict[str, Any]) -> Any:
        """Calls the loss's function."""

    @scripted_as(JoinerModule._scripted)
    @documented
    def forward(
        self,
        encoder: Tensor,
        predictor: Tensor,
        labels: Labels,
        input_lengths: Lengths,
        label_lengths: Lengths,
        *,
        reduction: str | Inherit = INHERIT,
        seed: int | Inherit | None = INHERIT,
        every_row: bool | Inherit = INHERIT,
        return_kept_cells: bool | Inherit = INHERIT,
        return_full_rows: bool | Inherit = INHERIT,
        arc_offsets: Tensor | Inherit | None = INHERIT,
        return_posteriors: bool | Inherit = INHERIT,
        label_windows: Tensor | Inherit | None = INHERIT,
        delay_penalty: float | Inherit = INHERIT,
    ) -> Any:
        """The loss. An option given here overrides the module's for this call."""
        given = {
            "reduction": reduction,
            "seed": seed,
            "every_row": every_row,
            "return_kept_cells": return_kept_cells,
            "return_full_rows": return_full_rows,
            "arc_offsets": arc_offsets,
            "return_posteriors": return_posteriors,
            "label_windows": label_windows,
            "delay_penalty": delay_penalty,
        }
        transcripts, settings = (labels, input_lengths, label_lengths), self._settings(encoder, given)
        return self._loss(self._scores(encoder, predictor, transcripts, settings), transcripts, settings)


def _without_last_classes(scores: Scores, count: int) -> Scores:
    if len(scores) == 1:
        return (scores[0][..., :-count],)
    encoder, predictor, weight, bias = scores
    return encoder, predictor, weight[:-count], None if bias is None else bias[:-count]


@documented
class JointTDTLoss(_DurationJoiner):
    """A joiner's output layer together with its TDT loss. `classes` counts the tokens and the durations.

    Dropout applies only in training. So does omega: with that probability a whole batch gets the plain loss
    of the layer's token rows.

    >>> joiner = librnnt.torch.JointTDTLoss(width=8, classes=5 + 3, blank=4, durations=[0, 1, 2])
    >>> joiner(torch.randn(1, 4, 8), torch.randn(1, 3, 8), [[1, 2]], [4], [2], reduction="none").shape
    torch.Size([1])
    """

    _described = (*DESCRIBED, "durations", "sigma", "omega")

    @keeps_options(besides=(*OF_THE_MODULE, "durations", "sigma", "omega"))
    def __init__(
        self,
        width: int,
        classes: int,
        *,
        blank: int,
        durations: Sequence[int],
        sigma: float = 0.0,
        omega: float = 0.0,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        activation: str = "tanh",
        reduction: str = "mean",
        dropout: float = 0.0,
        seed: int | None = None,
        return_kept_cells: bool = False,
        return_full_rows: bool = False,
        fastemit_lambda: float = 0.0,
        occupancy_floor: float = 0.0,
        zero_infinity: bool = False,
        clamp: float = 0.0,
        kernels: Kernels = "best",
        every_row: bool = False,
        return_posteriors: bool = False,
        delay_penalty: float = 0.0,
    ) -> None:
        output = torch.nn.Linear(width, classes, bias, device, dtype)
        super().__init__(output, blank, activation, reduction, dropout, seed)
        self.durations = list(durations)
        self.sigma = sigma
        self.omega = checked_omega(omega)

    def _loss(self, scores: Scores, transcripts: Transcripts, settings: dict[str, Any]) -> Any:
        omega, durations, sigma = [settings.pop(name) for name in ("omega", "durations", "sigma")]

        def plain() -> Any:
            tokens = _without_last_classes(scores, len(durations))
            return joiner_loss(joint_rnnt_loss, rnnt_loss, tokens, transcripts, settings)

        def tdt() -> Any:
            of_tdt = {"durations": durations, "sigma": sigma, **settings}
            return joiner_loss(joint_tdt_loss, tdt_loss, scores, transcripts, of_tdt)

        return plain_or_tdt(omega, scores[0], plain, tdt) if self.training else tdt()


@documented
class JointMultiblankRNNTLoss(_DurationJoiner):
    """A joiner's output layer together with its multi-blank loss. `classes` counts the big blanks too.

    Dropout applies only in training.

    >>> joiner = librnnt.torch.JointMultiblankRNNTLoss(width=8, classes=5, blank=4, big_blank_durations=[2])
    >>> joiner(torch.randn(1, 4, 8), torch.randn(1, 3, 8), [[1, 2]], [4], [2], reduction="none").shape
    torch.Size([1])
    """

    _described = (*DESCRIBED, "big_blank_durations", "sigma")

    @keeps_options(besides=(*OF_THE_MODULE, "big_blank_durations", "sigma"))
    def __init__(
        self,
        width: int,
        classes: int,
        *,
        blank: int,
        big_blank_durations: Sequence[int],
        sigma: float = 0.0,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        activation: str = "tanh",
        reduction: str = "mean",
        dropout: float = 0.0,
        seed: int | None = None,
        return_kept_cells: bool = False,
        return_full_rows: bool = False,
        fastemit_lambda: float = 0.0,
        occupancy_floor: float = 0.0,
        zero_infinity: bool = False,
        clamp: float = 0.0,
        kernels: Kernels = "best",
        every_row: bool = False,
        return_posteriors: bool = False,
        delay_penalty: float = 0.0,
    ) -> None:
        output = torch.nn.Linear(width, classes, bias, device, dtype)
        super().__init__(output, blank, activation, reduction, dropout, seed)
        self.big_blank_durations = list(big_blank_durations)
        self.sigma = sigma

    def _loss(self, scores: Scores, transcripts: Transcripts, settings: dict[str, Any]) -> Any:
        return joiner_loss(joint_multiblank_rnnt_loss, multiblank_rnnt_loss, scores, transcripts, settings)
