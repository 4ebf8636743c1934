"""What the losses do to their arguments and results, in operations that torch.compile can trace."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._options import refuse_max_frames
from ._kernels import is_capturing

Lengths = Tensor | Sequence[int] | int


def as_tensor(name: str, values: Lengths) -> Tensor:
    if isinstance(values, Tensor):
        return values
    if not isinstance(values, (int, list, tuple)):
        return torch.as_tensor(values) if hasattr(values, "__array__") else require_tensor(name, values)
    return torch.tensor(values, dtype=None if values else torch.int32)


def require_tensor(name: str, value: object, *ranks: int) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    if ranks and value.dim() not in ranks:
        raise ValueError(f"{name} has {value.dim()} axes; it must have {' or '.join(map(str, ranks))}")
    return value


def fit_labels(labels: Tensor, width: int) -> Tensor:
    """Padded labels at the width that the logits imply. Lengths that need more are refused later."""
    if labels.shape[1] == width or width < 0:
        return labels
    signed = labels if labels.dtype.is_signed or labels.dtype == torch.bool else labels.long()
    return torch.nn.functional.pad(signed, (0, width - labels.shape[1]), value=-1)


def padded_or_packed(
    name: str, logits: Tensor, labels: Tensor, frames: Tensor, counts: Tensor, max_frames: int
) -> tuple[str, dict[str, Tensor | None], dict[str, int]]:
    """The operator of a transducer loss that suits these logits, its inputs, and its further attributes."""
    inputs: dict[str, Tensor | None] = {"logits": logits, "input_lengths": frames, "label_lengths": counts}
    if logits.dim() == 4:
        refuse_max_frames(max_frames)
        return name, {**inputs, "labels": fit_labels(labels, logits.shape[2] - 1)}, {}
    rows = frames.long() * (counts.to(frames.device).long() + 1) if frames.shape == counts.shape else frames
    offsets = torch.nn.functional.pad(rows.flatten().cumsum(0), (1, 0))
    return f"packed_{name}", {**inputs, "labels": labels, "row_offsets": offsets}, {"max_frames": max_frames}


def whole_labels(labels: Tensor) -> Tensor:
    """Floats as integers; one with a fraction becomes -1, which is refused as a label."""
    return labels.where(labels == labels.floor(), -1).long() if labels.is_floating_point() else labels


def can_look_at(*tensors: Tensor) -> bool:
    """Whether reading their values costs neither a synchronisation nor a compiled graph."""
    return all(tensor.is_cpu for tensor in tensors) and not torch.compiler.is_compiling()


def pad_concatenated(labels: Tensor, lengths: Tensor, frames: int) -> tuple[Tensor, Tensor]:
    """Concatenated labels as (B, U), and their lengths."""
    total = labels.shape[0]
    # This synchronises a GPU, as torch's loss does: the bound below makes memory quadratic in the frames.
    if not torch.compiler.is_compiling() and not is_capturing(lengths):
        if int(lengths.sum()) != total or bool((lengths < 0).any()):
            raise ValueError(
                f"targets holds {total} concatenated labels, but target_lengths is {lengths.tolist()}"
            )
        width, kept = int(lengths.max()) if len(lengths) else 0, lengths
    else:
        # The longest is unknown here, but more labels than frames have no path, however many more.
        width = torch.sym_min(total, frames + 1)
        kept = lengths.clamp(max=frames + 1)
    lengths = lengths.to(labels.device)
    places = (lengths.cumsum(0) - lengths)[:, None] + torch.arange(width, device=labels.device)
    # A length that runs past the labels meets the -1, and so is bad input.
    return torch.nn.functional.pad(labels.long(), (0, 1), value=-1)[places.clamp(0, total)], kept


def reduce(costs: Tensor, reduction: str) -> Tensor:
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"reduction is {reduction!r}; it must be one of none|mean|sum")
    return costs if reduction == "none" else costs.sum() if reduction == "sum" else costs.mean()
