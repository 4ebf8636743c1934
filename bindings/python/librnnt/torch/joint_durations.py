"""The fused joiner with the token-and-duration (TDT) and multi-blank losses."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._inputs.options import Kernels, documented
from ._batches import Labels, Lengths
from ._joiner import joiner_inputs, joiner_result
from ._operator.attributes import as_durations
from ._torchscript import is_recorded, record, recordable
from ._transducer import Arcs


@recordable
@documented
def joint_tdt_loss(
    encoder: Tensor,
    predictor: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Labels,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    blank: int,
    durations: Sequence[int],
    sigma: float = 0.0,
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
    arc_offsets: Tensor | None = None,
    return_posteriors: bool = False,
    label_windows: Tensor | None = None,
    delay_penalty: float = 0.0,
) -> Any:
    """tdt_loss of a joiner, whose logits are never stored. The arrays are joint_rnnt_loss's.

    The last rows of the weight and the bias are those of the durations.

    >>> batch = torch.ones(1, 4, 8), torch.ones(1, 3, 8), torch.ones(5 + 3, 8), None, [[1, 2]], [4], [2]
    >>> round(librnnt.torch.joint_tdt_loss(*batch, blank=4, durations=[0, 1, 2]).item(), 2)
    6.22
    """
    if is_recorded(encoder, predictor):
        return record(joint_tdt_loss, locals())
    inputs = joiner_inputs(
        encoder, predictor, weight, bias, labels, input_lengths, label_lengths, dropout, seed
    )
    attributes = {
        "blank": blank,
        "durations": as_durations("durations", durations),
        "sigma": sigma,
        "delay_penalty": delay_penalty,
        "activation": activation,
        "dropout": dropout,
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
        "every_row": every_row,
    }
    arcs = Arcs(label_windows, arc_offsets, return_posteriors)
    return joiner_result(
        "joint_tdt_loss", encoder, inputs, attributes, arcs, reduction, return_kept_cells, return_full_rows
    )


@recordable
@documented
def joint_multiblank_rnnt_loss(
    encoder: Tensor,
    predictor: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Labels,
    input_lengths: Lengths,
    label_lengths: Lengths,
    *,
    blank: int,
    big_blank_durations: Sequence[int],
    sigma: float = 0.0,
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
    arc_offsets: Tensor | None = None,
    return_posteriors: bool = False,
    label_windows: Tensor | None = None,
    delay_penalty: float = 0.0,
) -> Any:
    """multiblank_rnnt_loss of a joiner, whose logits are never stored. The arrays are joint_rnnt_loss's.

    Class blank - 1 - i is a blank that advances big_blank_durations[i] frames.

    >>> batch = torch.ones(1, 4, 8), torch.ones(1, 3, 8), torch.ones(5, 8), None, [[1, 2]], [4], [2]
    >>> round(librnnt.torch.joint_multiblank_rnnt_loss(*batch, blank=4, big_blank_durations=[2]).item(), 2)
    4.49
    """
    if is_recorded(encoder, predictor):
        return record(joint_multiblank_rnnt_loss, locals())
    inputs = joiner_inputs(
        encoder, predictor, weight, bias, labels, input_lengths, label_lengths, dropout, seed
    )
    attributes = {
        "blank": blank,
        "big_blank_durations": as_durations("big_blank_durations", big_blank_durations),
        "sigma": sigma,
        "delay_penalty": delay_penalty,
        "activation": activation,
        "dropout": dropout,
        "fastemit_lambda": fastemit_lambda,
        "occupancy_floor": occupancy_floor,
        "zero_infinity": zero_infinity,
        "clamp": clamp,
        "kernels": kernels,
        "every_row": every_row,
    }
    arcs = Arcs(label_windows, arc_offsets, return_posteriors)
    return joiner_result(
        "joint_multiblank_rnnt_loss",
        encoder,
        inputs,
        attributes,
        arcs,
        reduction,
        return_kept_cells,
        return_full_rows,
    )
