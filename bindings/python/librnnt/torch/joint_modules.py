"""Modules that own a joiner's output layer, and give its TDT or multi-blank loss."""

import abc
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._inputs.options import Kernels, documented
from ._batches import Labels, Lengths
from ._joiner import DESCRIBED, OF_THE_MODULE, JoinerModule
from ._modules import INHERIT, Inherit, keeps_options
from ._torchscript import scripted_as
from .durations import checked_omega, draws_plain_loss
from .joint import joint_rnnt_loss
from .joint_durations import joint_multiblank_rnnt_loss, joint_tdt_loss

_Transcripts = tuple[Labels, Lengths, Lengths]


class _DurationJoiner(JoinerModule, abc.ABC):
    @abc.abstractmethod
    def _loss(
        self, encoder: Tensor, predictor: Tensor, transcripts: _Transcripts, settings: dict[str, Any]
    ) -> Any:
        """Calls the loss's function with the output layer."""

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
    ) -> Any:
        """The loss. An option given here overrides the module's for this call."""
        given = {
            "reduction": reduction,
            "seed": seed,
            "every_row": every_row,
            "return_kept_cells": return_kept_cells,
            "return_full_rows": return_full_rows,
        }
        return self._loss(encoder, predictor, (labels, input_lengths, label_lengths), self._settings(given))


@documented
class JointTDTLoss(_DurationJoiner):
    """A joiner's output layer together with its TDT loss. `classes` counts the tokens and the durations.

    Dropout applies only in training. So does omega: with that probability a whole batch gets the plain loss
    of the layer's token rows.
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
    ) -> None:
        output = torch.nn.Linear(width, classes, bias, device, dtype)
        super().__init__(output, blank, activation, reduction, dropout)
        self.durations = list(durations)
        self.sigma = sigma
        self.omega = checked_omega(omega)

    def _loss(
        self, encoder: Tensor, predictor: Tensor, transcripts: _Transcripts, settings: dict[str, Any]
    ) -> Any:
        weight, bias = self.output.weight, self.output.bias
        if self.training and draws_plain_loss(self.omega):
            tokens = weight.shape[0] - len(self.durations)
            token_bias = None if bias is None else bias[:tokens]
            return joint_rnnt_loss(encoder, predictor, weight[:tokens], token_bias, *transcripts, **settings)
        settings = {"durations": self.durations, "sigma": self.sigma, **settings}
        return joint_tdt_loss(encoder, predictor, weight, bias, *transcripts, **settings)


@documented
class JointMultiblankRNNTLoss(_DurationJoiner):
    """A joiner's output layer together with its multi-blank loss. `classes` counts the big blanks too.

    Dropout applies only in training.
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
    ) -> None:
        output = torch.nn.Linear(width, classes, bias, device, dtype)
        super().__init__(output, blank, activation, reduction, dropout)
        self.big_blank_durations = list(big_blank_durations)
        self.sigma = sigma

    def _loss(
        self, encoder: Tensor, predictor: Tensor, transcripts: _Transcripts, settings: dict[str, Any]
    ) -> Any:
        weight, bias = self.output.weight, self.output.bias
        settings = {"big_blank_durations": self.big_blank_durations, "sigma": self.sigma, **settings}
        return joint_multiblank_rnnt_loss(encoder, predictor, weight, bias, *transcripts, **settings)
