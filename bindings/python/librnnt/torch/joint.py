"""The joiner and the RNN-T loss in one operation, without the (B, T, U + 1, V) tensor."""

from typing import Any

import torch
from torch import Tensor

from .._inputs.options import Kernels, Lattice, documented
from ._batches import Labels, Lengths, require_tensor, with_batch_axis
from ._joiner import is_unbatched, joiner_inputs, joiner_result
from ._joiner_module import DESCRIBED, OF_THE_MODULE, JoinerModule, joiner_loss
from ._modules import INHERIT, Inherit, keeps_options
from ._torchscript import is_recorded, record, recordable, scripted_as
from ._transducer import Arcs
from .losses import rnnt_loss


@recordable
@documented
def joint_rnnt_loss(
    encoder: Tensor,
    predictor: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Labels,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    blank: int = 0,
    activation: str = "tanh",
    reduction: str = "mean",
    dropout: float = 0.0,
    seed: int | None = None,
    ranges: Tensor | None = None,
    label_windows: Tensor | None = None,
    return_kept_cells: bool = False,
    lattice: Lattice = "regular",
    delay_penalty: float = 0.0,
    fastemit_lambda: float = 0.0,
    occupancy_floor: float = 0.0,
    zero_infinity: bool = False,
    clamp: float = 0.0,
    kernels: Kernels = "best",
    band_width: int = 0,
    every_row: bool = False,
    return_full_rows: bool = False,
    arc_offsets: Tensor | None = None,
    return_posteriors: bool = False,
) -> Any:
    """The exact RNN-T loss of activation(encoder[:, :, None] + predictor[:, None]) @ weight.T + bias.

    encoder is (B, T, D), predictor (B, U + 1, D) and weight (V, D). Without a seed, dropout draws from
    torch's generator.

    >>> encoder, predictor, weight = torch.ones(1, 4, 8), torch.ones(1, 3, 8), torch.ones(5, 8)
    >>> round(librnnt.torch.joint_rnnt_loss(encoder, predictor, weight, None, [[1, 2]], [4], [2]).item(), 2)
    7.35
    """
    if is_recorded(encoder, predictor):
        return record(joint_rnnt_loss, locals())
    inputs = joiner_inputs(
        encoder, predictor, weight, bias, labels, input_lengths, label_lengths, dropout, seed
    )
    if is_unbatched(encoder):
        ranges = with_batch_axis(ranges)
    if ranges is not None:
        inputs["band_starts"] = require_tensor("ranges", ranges, 3)[:, :, 0]
        band_width = ranges.shape[2]
    attributes = {
        "blank": blank,
        "activation": activation,
        "dropout": dropout,
        "lattice": lattice,
        "delay_penalty": delay_penalty,
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
        "band_width": band_width,
        "every_row": every_row,
    }
    arcs = Arcs(label_windows, arc_offsets, return_posteriors)
    return joiner_result(
        "joint_transducer_loss",
        encoder,
        inputs,
        attributes,
        arcs,
        reduction,
        return_kept_cells,
        return_full_rows,
    )


@documented
class JointRNNTLoss(JoinerModule):
    """A joiner's output layer together with its loss. Dropout applies only in training.

    >>> joiner = librnnt.torch.JointRNNTLoss(width=8, classes=5)
    >>> encoder, predictor = torch.randn(1, 4, 8), torch.randn(1, 3, 8)
    >>> joiner(encoder, predictor, [[1, 2]], [4], [2]).backward()
    >>> joiner.logits(encoder[0, 0], predictor[0, 0]).shape
    torch.Size([5])
    """

    _described = DESCRIBED

    @keeps_options(besides=OF_THE_MODULE)
    def __init__(
        self,
        width: int,
        classes: int,
        *,
        bias: bool = True,
        blank: int = 0,
        activation: str = "tanh",
        reduction: str = "mean",
        dropout: float = 0.0,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        seed: int | None = None,
        ranges: Tensor | None = None,
        label_windows: Tensor | None = None,
        return_kept_cells: bool = False,
        lattice: Lattice = "regular",
        delay_penalty: float = 0.0,
        fastemit_lambda: float = 0.0,
        occupancy_floor: float = 0.0,
        zero_infinity: bool = False,
        clamp: float = 0.0,
        kernels: Kernels = "best",
        band_width: int = 0,
        every_row: bool = False,
        return_full_rows: bool = False,
        return_posteriors: bool = False,
    ) -> None:
        output = torch.nn.Linear(width, classes, bias, device, dtype)
        super().__init__(output, blank, activation, reduction, dropout, seed)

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
        blank: int | Inherit = INHERIT,
        activation: str | Inherit = INHERIT,
        reduction: str | Inherit = INHERIT,
        dropout: float | Inherit = INHERIT,
        seed: int | Inherit | None = INHERIT,
        ranges: Tensor | Inherit | None = INHERIT,
        label_windows: Tensor | Inherit | None = INHERIT,
        return_kept_cells: bool | Inherit = INHERIT,
        lattice: Lattice | Inherit = INHERIT,
        delay_penalty: float | Inherit = INHERIT,
        fastemit_lambda: float | Inherit = INHERIT,
        occupancy_floor: float | Inherit = INHERIT,
        zero_infinity: bool | Inherit = INHERIT,
        clamp: float | Inherit = INHERIT,
        kernels: Kernels | Inherit = INHERIT,
        band_width: int | Inherit = INHERIT,
        every_row: bool | Inherit = INHERIT,
        return_full_rows: bool | Inherit = INHERIT,
        arc_offsets: Tensor | Inherit | None = INHERIT,
        return_posteriors: bool | Inherit = INHERIT,
    ) -> Any:
        """The loss. An option given here overrides the module's for this call."""
        given = {
            "blank": blank,
            "activation": activation,
            "reduction": reduction,
            "dropout": dropout,
            "seed": seed,
            "ranges": ranges,
            "label_windows": label_windows,
            "return_kept_cells": return_kept_cells,
            "lattice": lattice,
            "delay_penalty": delay_penalty,
            "fastemit_lambda": fastemit_lambda,
            "occupancy_floor": occupancy_floor,
            "zero_infinity": zero_infinity,
            "clamp": clamp,
            "kernels": kernels,
            "band_width": band_width,
            "every_row": every_row,
            "return_full_rows": return_full_rows,
            "arc_offsets": arc_offsets,
            "return_posteriors": return_posteriors,
        }
        transcripts, settings = (labels, input_lengths, label_lengths), self._settings(encoder, given)
        scores = self._scores(encoder, predictor, transcripts, settings)
        return joiner_loss(joint_rnnt_loss, rnnt_loss, scores, transcripts, settings)
