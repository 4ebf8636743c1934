"""What the losses do to their arguments and results, in operations that torch.compile can trace."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._errors import InputError, InputTypeError
from ._internals import holds_values, may_break_graph
from ._operator.buffers import is_capturing
from ._operator.call import is_eager
from ._totals import checked_sizes

Lengths = Tensor | Sequence[int] | int
Labels = Tensor | Sequence[int] | Sequence[Sequence[int] | Tensor]


def as_tensor(name: str, values: Lengths) -> Tensor:
    if isinstance(values, Tensor):
        return values
    if not isinstance(values, (int, torch.SymInt, list, tuple, range)):
        return torch.as_tensor(values) if hasattr(values, "__array__") else require_tensor(name, values)
    if isinstance(values, (list, tuple)) and any(isinstance(value, Tensor) for value in values):
        # torch.tensor would read these tensors, and a traced graph would keep their values as constants.
        return torch.stack([as_tensor(name, value).reshape(()) for value in values])
    is_empty = isinstance(values, (list, tuple, range)) and len(values) == 0
    return torch.tensor(values, dtype=torch.int32 if is_empty else None, device="cpu")


def is_ragged(labels: object) -> bool:
    """Whether these are a list of transcripts, and not one transcript or an array."""
    if not isinstance(labels, (list, tuple)) or len(labels) == 0:
        return False
    return isinstance(labels[0], (list, tuple, range)) or getattr(labels[0], "ndim", 0) > 0


def as_labels(name: str, labels: Any) -> Tensor:
    """A list of transcripts is padded with -1, which is refused if a length reaches it."""
    if isinstance(labels, Tensor):
        return labels
    if not is_ragged(labels):
        return as_tensor(name, labels)
    rows = [require_tensor(f"each transcript of {name}", as_tensor(name, row), 1) for row in labels]
    width = max([row.shape[0] for row in rows])
    wide = [row if row.is_floating_point() and row.shape[0] else row.long() for row in rows]
    return torch.stack([torch.nn.functional.pad(row, (0, width - row.shape[0]), value=-1) for row in wide])


def with_batch_axis(tensor: Tensor | None) -> Tensor | None:
    return tensor[None] if isinstance(tensor, Tensor) else tensor


def require_tensor(name: str, value: object, *ranks: int) -> Tensor:
    if not isinstance(value, Tensor):
        raise InputTypeError(f"{name} must be a tensor, not {type(value).__name__}")
    if ranks and value.dim() not in ranks:
        raise InputError(f"{name} has {value.dim()} axes; it must have {' or '.join(map(str, ranks))}")
    return value


def fit_labels(labels: Tensor, width: int) -> Tensor:
    """Padded labels at the width that the logits imply. Lengths that need more are refused later."""
    if labels.shape[1] == width or width < 0:
        return labels
    signed = labels if labels.dtype.is_signed or labels.dtype == torch.bool else labels.long()
    return torch.nn.functional.pad(signed, (0, width - labels.shape[1]), value=-1)


def whole_labels(labels: Tensor) -> Tensor:
    """Floats as integers; one with a fraction becomes -1, which is refused as a label."""
    return labels.where(labels == labels.floor(), -1).long() if labels.is_floating_point() else labels


def can_look_at(*tensors: Tensor) -> bool:
    """Whether reading their values is possible, and costs neither a synchronisation nor a captured graph."""
    return is_eager(tensors) and all(tensor.is_cpu for tensor in tensors)


def can_branch(tensor: Tensor) -> bool:
    """Whether Python may choose by values that come with this tensor: no graph would fix the choice."""
    if torch.compiler.is_dynamo_compiling():
        return may_break_graph()
    return not torch.compiler.is_compiling() and holds_values(tensor) and not is_capturing(tensor)


def smaller(first: int, second: int) -> int:
    """min of sizes that may be symbols. torch.compile cannot trace sym_min of constants, but knows min."""
    least: Any = min if torch.compiler.is_dynamo_compiling() else torch.sym_min
    size: int = least(first, second)
    return size


def trim_labels(labels: Tensor, lengths: Tensor) -> Tensor:
    """Without the padding that no transcript reaches, for which CTC would take memory on every frame."""
    if lengths.is_floating_point() or not can_look_at(lengths):
        return labels
    counts = lengths.tolist()
    longest = max(counts, default=0)
    return labels[:, :longest] if longest < labels.shape[1] and min(counts, default=-1) >= 0 else labels


_WRONG_LABEL_COUNT = "targets holds {total} concatenated labels, but target_lengths makes {needed}"


def pad_concatenated(labels: Tensor, lengths: Tensor, frames: int) -> tuple[Tensor, Tensor]:
    """Concatenated labels as (B, U), and their lengths."""
    total = labels.shape[0]
    if lengths.is_floating_point():
        raise InputTypeError(f"target_lengths has type {lengths.dtype}; it must hold integers")
    # This synchronises a GPU, as torch's loss does: the bound below makes memory quadratic in the frames.
    if is_eager((lengths,)) and not is_capturing(lengths):
        counts = lengths.tolist()
        if sum(counts) != total or min(counts, default=0) < 0:
            raise InputError(
                f"targets holds {total} concatenated labels, but target_lengths is {counts}, "
                f"which makes {sum(counts)}"
            )
        width, kept = max(counts, default=0), lengths
        if width * len(counts) == total:
            return labels.reshape(len(counts), width), kept
    else:
        # The longest is unknown here, but more labels than frames have no path, however many more.
        width = smaller(total, frames + 1)
        kept = checked_sizes(lengths.long(), total, _WRONG_LABEL_COUNT).clamp(max=frames + 1)
    lengths = lengths.to(labels.device)
    places = (lengths.cumsum(0) - lengths)[:, None] + torch.arange(width, device=labels.device)
    # The -1 gives padding something to read, even if there are no labels.
    return torch.nn.functional.pad(labels.long(), (0, 1), value=-1)[places.clamp(0, total)], kept


REDUCTIONS = "none", "mean", "sum", "mean_batch", "mean_by_length", "mean_volume"


def _beside(costs: Tensor, other: Tensor) -> Tensor:
    """`other` must not be the caller's own: a GPU could read pinned memory after it has been refilled."""
    return other if costs.is_cpu and other.is_cpu else other.to(costs.device, non_blocking=costs.is_cuda)


def _weights_by_length(lengths: Tensor, dtype: torch.dtype) -> Tensor:
    """On the CPU, both ways give the same bits."""
    if lengths.is_cuda and is_eager((lengths,)):
        # Two launches, where the next way takes four.
        share = torch.tensor(1 / lengths.shape[0], dtype=dtype, device="cpu")
        return torch.div(share, (lengths if lengths.dtype is torch.int32 else lengths.long()).clamp(min=1))
    if dtype.itemsize < 4 or not can_look_at(lengths):
        return (lengths.long().clamp(min=1) * lengths.shape[0]).to(dtype).reciprocal()
    counts = lengths.tolist()
    weights = [1 / (max(count, 1) * len(counts)) for count in counts]
    return torch.from_numpy(np.array(weights, np.float64 if dtype is torch.float64 else np.float32))


def reduce(costs: Tensor, reduction: str, label_lengths: Tensor) -> Tensor:
    if reduction not in REDUCTIONS:
        raise InputError(f"reduction is {reduction!r}; it must be one of {'|'.join(REDUCTIONS)}")
    if reduction == "mean_volume":
        return costs.sum() / _beside(costs, label_lengths.sum().clamp(min=1))
    if reduction == "mean_by_length" and costs.numel() > 0:
        # One autograd node, where a division and a mean would take a tenth of a small loss's time.
        weights = _beside(costs, _weights_by_length(label_lengths, costs.dtype))
        return (costs if costs.dim() else costs[None]).dot(weights)
    return costs if reduction == "none" else costs.sum() if reduction == "sum" else costs.mean()
