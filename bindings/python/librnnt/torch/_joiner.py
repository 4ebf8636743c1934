"""What the fused joiners of every lattice share: their inputs and their results."""

from typing import Any

import torch
from torch import Tensor

from ._batches import Labels, Lengths, as_labels, as_tensor, fit_labels, reduce, require_tensor
from ._dropout import seed_tensor
from ._internals import constant_when_compiled
from ._transducer import Arcs, call_transducer, with_others

_HAS_FP32_PRECISION = hasattr(torch.backends, "fp32_precision")


def activate(activation: str, hidden: Tensor) -> Tensor:
    """By comparisons, since TorchScript cannot look a function up in a table."""
    if activation == "tanh":
        return hidden.tanh()
    if activation == "relu":
        return hidden.relu()
    if activation == "sigmoid":
        return hidden.sigmoid()
    if activation == "gelu":
        return torch.nn.functional.gelu(hidden)
    if activation == "leaky_relu":
        return torch.nn.functional.leaky_relu(hidden)
    if activation != "identity":
        raise ValueError(
            f"activation is {activation}; it must be one of tanh|relu|identity|sigmoid|gelu|leaky_relu"
        )
    return hidden


def autocast_operand(tensor: Tensor | None) -> Tensor | None:
    """What autocast does to the operands of a linear layer."""
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point() or tensor.dtype == torch.float64:
        return tensor
    device = tensor.device.type
    is_cast = not tensor.is_meta and torch.is_autocast_enabled(device)
    return tensor.to(torch.get_autocast_dtype(device)) if is_cast else tensor


def is_unbatched(encoder: Tensor) -> bool:
    return require_tensor("encoder", encoder).dim() == 2


def joiner_inputs(
    encoder: Tensor,
    predictor: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    labels: Labels,
    input_lengths: Lengths,
    label_lengths: Lengths,
    dropout: float,
    seed: int | None,
) -> dict[str, Tensor | None]:
    labels = as_labels("labels", labels)
    frames, counts = as_tensor("input_lengths", input_lengths), as_tensor("label_lengths", label_lengths)
    if labels.dim() == 1 and is_unbatched(encoder):
        encoder, predictor = encoder[None], require_tensor("predictor", predictor, 2)[None]
        labels, frames, counts = labels[None], frames.reshape(-1), counts.reshape(-1)
    device = require_tensor("encoder", encoder, 3).device
    inputs = {
        "encoder": autocast_operand(encoder),
        "predictor": autocast_operand(require_tensor("predictor", predictor, 3)),
        "weight": autocast_operand(weight),
        "bias": autocast_operand(bias),
        "labels": fit_labels(require_tensor("labels", labels, 2), predictor.shape[1] - 1),
        "input_lengths": frames,
        "label_lengths": counts,
    }
    if dropout:
        inputs["seed"] = seed_tensor(seed, device)
    return inputs


@constant_when_compiled  # torch.compile cannot trace the setting, but compiles again when it changes.
def allows_tf32() -> bool:
    """Whether PyTorch's own float32 products on a GPU may use TF32."""
    matmul = torch.backends.cuda.matmul
    # From PyTorch 2.9 the older setting raises once the newer has been used.
    return bool(matmul.fp32_precision == "tf32" if _HAS_FP32_PRECISION else matmul.allow_tf32)


def joiner_result(
    name: str,
    encoder: Tensor,
    inputs: dict[str, Tensor | None],
    attributes: dict[str, Any],
    arcs: Arcs,
    reduction: str,
    with_kept_cells: bool,
    with_full_rows: bool,
) -> Any:
    """The loss; or a tuple of it and what else is wanted."""
    attributes, names = {**attributes, "allow_tf32": allows_tf32()}, {"band_starts": "ranges"}
    outputs, posteriors = call_transducer(name, inputs, attributes, arcs, is_unbatched(encoder), names=names)
    costs, _, kept_cells, full_rows = outputs[:4]
    loss = reduce(costs, reduction, require_tensor("label_lengths", inputs["label_lengths"]))
    counts = ([kept_cells] if with_kept_cells else []) + ([full_rows] if with_full_rows else [])
    return with_others(loss, counts + posteriors)
