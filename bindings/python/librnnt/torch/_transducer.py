"""What the transducer losses of a tensor of logits share: its layouts, and the way to the operator."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from .._inputs.arrays import WRONG_ROW_COUNT
from .._inputs.options import refuse_max_frames
from ._batches import fit_labels, reduce, require_tensor, with_batch_axis
from ._operator.call import call
from ._totals import checked_sizes


def transducer_loss(
    name: str,
    logits: Tensor,
    transcripts: tuple[Tensor, Tensor, Tensor],
    attributes: Mapping[str, Any],
    reduction: str,
    inplace: bool,
    max_frames: int,
    label_windows: Tensor | None = None,
    names: Mapping[str, str] | None = None,
) -> Tensor:
    """Of logits that are padded, packed, or one utterance's; `names` are the caller's for the inputs."""
    labels, frames, counts = transcripts
    unbatched = labels.dim() == 1 and require_tensor("logits", logits).dim() == 3
    if unbatched:
        logits, labels, frames, counts = logits[None], labels[None], frames.reshape(-1), counts.reshape(-1)
        label_windows = with_batch_axis(label_windows)
    require_tensor("logits", logits, 4, 2)
    require_tensor(names["labels"] if names else "labels", labels, 2)
    inputs = {
        "logits": logits,
        "input_lengths": frames,
        "label_lengths": counts,
        "label_windows": label_windows,
    }
    if logits.dim() == 4:
        refuse_max_frames(max_frames)
        inputs["labels"] = fit_labels(labels, logits.shape[2] - 1)
    else:
        rows = frames  # The library refuses lengths of unequal shapes.
        if frames.shape == counts.shape:
            rows = frames.long() * (counts.to(frames.device).long() + 1)
            rows = checked_sizes(rows.flatten(), logits.shape[0], WRONG_ROW_COUNT)
        inputs["labels"] = labels
        inputs["row_offsets"] = torch.nn.functional.pad(rows.flatten().cumsum(0), (1, 0))
        name, attributes = f"packed_{name}", {**attributes, "max_frames": max_frames}
    costs = call(name, inputs, attributes, inplace=inplace, names=names)[0]
    return reduce(costs[0] if unbatched else costs, reduction, counts)
