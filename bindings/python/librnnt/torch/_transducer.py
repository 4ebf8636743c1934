"""What the transducer losses of a tensor of logits share: its layouts, and the way to the operator."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._inputs.arrays import WRONG_ROW_COUNT
from .._inputs.options import refuse_max_frames
from .._native.open_lattice import operator_for
from ._batches import fit_labels, reduce, require_tensor, with_batch_axis
from ._operator.call import call
from ._totals import checked_sizes


class Arcs(NamedTuple):
    """What a caller adds to a lattice, and asks of it."""

    label_windows: Tensor | None
    arc_offsets: Tensor | None
    return_posteriors: bool


def call_transducer(
    name: str,
    inputs: Mapping[str, Tensor | None],
    attributes: Mapping[str, Any],
    arcs: Arcs,
    unbatched: bool,
    inplace: bool = False,
    names: Mapping[str, str] | None = None,
) -> tuple[Sequence[Tensor], list[Tensor]]:
    """The outputs, and the posteriors if wanted. `inputs` have a batch axis even if `unbatched`."""
    windows, offsets, with_posteriors = arcs
    if unbatched:
        windows, offsets = with_batch_axis(windows), with_batch_axis(offsets)
    inputs = {**inputs, "label_windows": windows, "arc_offsets": offsets}
    name, attributes = operator_for(name, inputs, attributes, with_posteriors)
    outputs = call(name, inputs, attributes, inplace=inplace, names=names)
    if unbatched:
        outputs = [output[0] for output in outputs]
    return outputs, [outputs[-1]] if with_posteriors else []


def with_others(loss: Tensor, others: Sequence[Tensor]) -> Any:
    return (loss, *others) if others else loss


def transducer_loss(
    name: str,
    logits: Tensor,
    transcripts: tuple[Tensor, Tensor, Tensor],
    attributes: Mapping[str, Any],
    reduction: str,
    inplace: bool,
    max_frames: int,
    arcs: Arcs,
    names: Mapping[str, str] | None = None,
) -> Any:
    """Of logits that are padded, packed, or one utterance's; `names` are the caller's for the inputs."""
    labels, frames, counts = transcripts
    unbatched = labels.dim() == 1 and require_tensor("logits", logits).dim() == 3
    if unbatched:
        logits, labels, frames, counts = logits[None], labels[None], frames.reshape(-1), counts.reshape(-1)
    require_tensor("logits", logits, 4, 2)
    require_tensor(names["labels"] if names else "labels", labels, 2)
    inputs = {"logits": logits, "input_lengths": frames, "label_lengths": counts}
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
    outputs, posteriors = call_transducer(name, inputs, attributes, arcs, unbatched, inplace, names)
    return with_others(reduce(outputs[0], reduction, counts), posteriors)
