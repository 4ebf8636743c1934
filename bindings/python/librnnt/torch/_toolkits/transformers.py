"""Hugging Face's transformers. Its models call `loss_function`, which can be set."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _internals
from ..losses import ctc_loss
from .costs import transducer_loss
from .deferred import Deferred
from .fusing import fusing, hidden_layer, may_defer, obstacle, spans_lattice
from .switching import Change, Switched, comes_from, has_own_methods, is_a

KNOWN = "transformers 5: ParakeetForTDT, ParakeetForRNNT, and the ...ForCTC models, such as Wav2Vec2ForCTC"


def _our_name_for(reduction: str) -> str:
    return "mean_by_length" if reduction == "mean" else reduction


def tdt_loss_function(
    token_logits: Any,
    duration_logits: Any,
    labels: Tensor,
    logit_lengths: Tensor,
    label_lengths: Tensor,
    blank_token_id: int,
    durations: Sequence[int],
    sigma: float = 0.0,
    reduction: str = "mean",
    **_of_forward: Any,
) -> Tensor:
    logits: Tensor | Deferred
    whole = token_logits.base if isinstance(token_logits, Deferred) and token_logits.is_pending else None
    if whole is not None and isinstance(duration_logits, Deferred) and duration_logits.base is whole:
        logits = whole
    else:
        logits = torch.cat([token_logits, duration_logits], -1)
    transcripts = labels, logit_lengths, label_lengths
    reduction = _our_name_for(reduction)
    return transducer_loss(
        logits, *transcripts, blank=blank_token_id, durations=durations, sigma=sigma, reduction=reduction
    )


def rnnt_loss_function(
    logits: Tensor | Deferred,
    labels: Tensor,
    logit_lengths: Tensor,
    label_lengths: Tensor,
    blank_token_id: int,
    reduction: str = "mean_volume",
    **_of_forward: Any,
) -> Tensor:
    transcripts = labels, logit_lengths, label_lengths
    return transducer_loss(logits, *transcripts, blank=blank_token_id, reduction=_our_name_for(reduction))


def ctc_loss_function(
    logits: Tensor,
    labels: Tensor,
    logit_lengths: Tensor,
    blank_token_id: int,
    reduction: str = "mean",
    zero_infinity: bool = False,
    ignore_index: int = -100,
    **_of_forward: Any,
) -> Tensor:
    # Padding may stand anywhere among the labels. A stable sort moves it to the end, without synchronising.
    is_padding = (labels == ignore_index) | (labels == blank_token_id)
    targets = labels.gather(1, is_padding.to(torch.uint8).argsort(dim=1, stable=True))
    transcripts = targets, logit_lengths, (~is_padding).sum(1)
    return ctc_loss(
        logits.transpose(0, 1), *transcripts, blank_token_id, reduction, zero_infinity, fused_log_softmax=True
    )


_REPLACEMENTS: dict[str, Callable[..., Tensor]] = {
    "ParakeetForTDTLoss": tdt_loss_function,
    "ParakeetForRNNTLoss": rnnt_loss_function,
    "ForCTCLoss": ctc_loss_function,
}


class Joiner(Switched):
    activation: torch.nn.Module
    head: torch.nn.Linear

    def forward(self, decoder_hidden_states: Tensor, encoder_hidden_states: Tensor) -> Any:
        encoder, predictor = encoder_hidden_states, decoder_hidden_states
        if spans_lattice(encoder, predictor) and may_defer(self, obstacle(self, self.activation, self.head)):
            hidden = hidden_layer(encoder[:, :, 0], predictor[:, 0], self.activation)
            return hidden.through(self.head.weight, self.head.bias)
        return super().forward(decoder_hidden_states=predictor, encoder_hidden_states=encoder)


def settle_logits(model: torch.nn.Module, _inputs: Any, output: Any) -> Any:
    """A forward hook. A caller that gave no labels wants the logits; DataParallel can gather only tensors."""
    is_replica = _internals.is_replica(model)
    if isinstance(output, tuple):
        has_loss = any(isinstance(value, Tensor) and value.dim() <= 1 for value in output)
        if has_loss and not is_replica:
            return output
        return tuple(value.tensor if isinstance(value, Deferred) else value for value in output)
    if isinstance(output.logits, Deferred) and output.loss is None:
        output.logits = output.logits.tensor
    elif isinstance(output.logits, Deferred) and is_replica:
        return type(output)(**{name: value for name, value in output.items() if name != "logits"})
    return output


def _replacement(model: Any) -> Callable[..., Tensor] | None:
    """Our loss for a model that we know. Its own, if its user has set one, is not ours to replace."""
    if not is_a(model, "transformers", "PreTrainedModel"):
        return None
    if "_loss_function" not in vars(model) and getattr(model, "loss_type", None) is None:
        return None  # Asking for its loss would log a warning.
    current = model.loss_function
    if current in _REPLACEMENTS.values():
        return current  # type: ignore[no-any-return]
    return _REPLACEMENTS.get(current.__name__) if comes_from(current, "transformers") else None


def changes(model: Any, fuse: bool) -> Iterator[Change]:
    if (ours := _replacement(model)) is None:
        if is_a(model, "transformers", "PreTrainedModel") and "_loss_function" in vars(model):
            raise ValueError(
                f"{type(model).__name__} has a loss_function of your own, which may be another loss"
            )
        return

    def set_loss() -> None:
        undo(model)
        vars(model)["_loss_before_librnnt"] = vars(model).get("_loss_function")
        model.loss_function = ours
        if fuse and ours is not ctc_loss_function:
            model.register_forward_hook(settle_logits, prepend=True)

    kind = {tdt_loss_function: "TDT", rnnt_loss_function: "RNN-T", ctc_loss_function: "CTC"}[ours]
    yield Change(f"{type(model).__name__} uses librnnt's {kind} loss", set_loss)
    if fuse and kind != "CTC":
        joint = model.joint
        if has_own_methods(joint, "transformers", "ParakeetRNNTJointNetwork", "forward"):
            yield fusing(joint, Joiner, obstacle(joint, joint.activation, joint.head))
        else:
            yield Change(f"{type(joint).__name__} is not fused, because its forward is not Parakeet's")


def undo(model: Any) -> None:
    if "_loss_before_librnnt" not in vars(model):
        return
    before = vars(model).pop("_loss_before_librnnt")
    if model.loss_function in _REPLACEMENTS.values():
        del model._loss_function
        if before is not None:
            model.loss_function = before
    _internals.remove_forward_hook(model, settle_logits)
