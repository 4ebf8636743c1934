"""k2 gives an utterance's lengths as a boundary: (first symbol, first frame, end symbol, end frame)."""

import torch
from torch import Tensor

from .._batches import can_look_at, require_tensor
from .._errors import InputError


def boundary_lengths(
    boundary: Tensor | None, like: Tensor, frames: int, symbols: int
) -> tuple[Tensor, Tensor]:
    """The frames and symbols of each utterance. `like` gives the batch size and the device."""
    batch = like.shape[0]
    if boundary is None:
        input_lengths = like.new_full((batch,), frames, dtype=torch.int32)
        label_lengths = like.new_full((batch,), symbols, dtype=torch.int32)
        return input_lengths, label_lengths
    if require_tensor("boundary", boundary, 2).shape != (batch, 4):
        raise InputError(f"boundary has shape {tuple(boundary.shape)}; it must be ({batch}, 4)")
    boundary = boundary if boundary.dtype.is_signed else boundary.long()
    begins_late = boundary[:, :2].any(1)
    if can_look_at(boundary) and begins_late.any():
        raise InputError(
            f"boundary must begin at symbol 0 and frame 0, not at {boundary[begins_late][0, :2].tolist()}; "
            "slice the inputs instead"
        )
    # If the boundary was not checked here, a length of -1 makes the library report bad input.
    input_lengths = boundary[:, 3].masked_fill(begins_late, -1)
    label_lengths = boundary[:, 2]
    return input_lengths, label_lengths
