"""NVIDIA's NeMo. Its RNNTLoss reduces the costs of an inner module, which is the one that we switch."""

import random
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from .._batches import reduce
from .._output_layer import is_hooked, warn_unfused
from .costs import ctc_loss, reported_as, transducer_loss
from .deferred import Deferred
from .fusing import fusing, hidden_layer, may_defer, obstacle
from .switching import Change, Switched, has_own_methods, is_a, switching

KNOWN = "NeMo: RNN-T, TDT, multi-blank, CTC and hybrid models"

_INNER_LOSSES = {
    ("nemo", "RNNTLossNumba"): "RNN-T",
    ("nemo", "RNNTLossPytorch"): "RNN-T",
    ("warprnnt_pytorch", "RNNTLoss"): "RNN-T",
    ("nemo", "TDTLossNumba"): "TDT",
    ("nemo", "TDTLossPytorch"): "TDT",
    ("nemo", "MultiblankRNNTLossNumba"): "multi-blank",
    ("nemo", "MultiblankRNNTLossPytorch"): "multi-blank",
}


def _with_clamped_gradient(logits: Tensor | Deferred, limit: float) -> Tensor:
    """On a CPU, NeMo clamps the reduced loss's gradient. Its CUDA kernels, like ours, clamp each cost's."""
    if isinstance(logits, Deferred):
        warn_unfused("NeMo's clamp needs them on a CPU")
        logits = logits.tensor
    rows = logits.view_as(logits)
    if rows.requires_grad:
        rows.register_hook(lambda gradient: gradient.clamp(-limit, limit))
    return rows


class TransducerLoss(Switched):
    """For any of the inner losses. It reads their settings on each call, as schedules change them."""

    blank: int
    reduction: str | None
    sub_batch_size: int | None = None  # while the joiner gives it all of NeMo's sub-batches at once

    def forward(self, acts: Any, labels: Tensor, act_lens: Tensor, label_lens: Tensor) -> Tensor:
        settings = vars(self)
        durations = list(settings.get("durations") or ())
        fastemit_lambda, clamp = settings.get("fastemit_lambda", 0.0), settings.get("clamp", 0.0)
        if clamp > 0 and acts.device.type == "cpu" and is_a(self, "nemo", "RNNTLossNumba"):
            acts, clamp = _with_clamped_gradient(acts, clamp), 0.0
        if isinstance(acts, Deferred) and acts.is_normalised and clamp > 0:
            # A clamped gradient does not sum to 0, so the joiner's log_softmax changes it.
            warn_unfused("clamp follows the joiner's log_softmax; set joint.log_softmax to False")
            acts = acts.tensor

        def costs_of(logits: Any, frames: Tensor, counts: Tensor, durations: list[int]) -> Tensor:
            return transducer_loss(
                logits,
                labels,
                frames,
                counts,
                blank=self.blank,
                durations=durations,
                big_blank_durations=list(settings.get("big_blank_durations") or ()),
                sigma=settings.get("sigma", 0.0),
                fastemit_lambda=fastemit_lambda,
                clamp=clamp,
                reduction="none",
            )

        # TDT draws for each sub-batch whether to take RNN-T's loss. It uses Python's generator, in evaluation
        # too and whatever omega is, so that a seed gives NeMo's own run.
        size = self.sub_batch_size or max(len(acts), 1)
        starts = range(0, len(acts), size) if "omega" in settings else ()
        draws = [random.uniform(0, 1) < settings["omega"] for _ in starts]
        if not any(draws):
            costs = costs_of(acts, act_lens, label_lens, durations)
        elif all(draws):
            costs = costs_of(acts[..., : -len(durations)], act_lens, label_lens, [])
        else:
            # Each loss sees the other's utterances as empty.
            is_plain = torch.tensor([draws[b // size] for b in range(len(acts))], device=act_lens.device)
            plain = costs_of(acts[..., : -len(durations)], act_lens * is_plain, label_lens * is_plain, [])
            costs = plain.where(
                is_plain, costs_of(acts, act_lens * ~is_plain, label_lens * ~is_plain, durations)
            )
        if fastemit_lambda and not is_a(self, "warprnnt_pytorch", "RNNTLoss"):
            costs = reported_as(costs * (1 + fastemit_lambda), costs)
        if self.reduction in (None, "none"):
            return costs
        return reduce(costs, str(self.reduction), label_lens)[None]


class CtcLoss(Switched):
    blank: int
    config_reduction: str
    zero_infinity: bool

    def forward(
        self, log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor
    ) -> Tensor:
        transcripts = targets, input_lengths.long(), target_lengths.long()
        settings = self.blank, self.config_reduction, self.zero_infinity
        return ctc_loss(log_probs.transpose(0, 1), *transcripts, *settings)


def _obstacle(joint: Any) -> str | None:
    layers = joint.joint_net
    if type(layers) is not nn.Sequential or [type(layer) for layer in layers[1:-1]] not in ([], [nn.Dropout]):
        return "its joint_net has other layers than an activation, dropout and an output layer"
    if is_hooked(layers) or any(map(is_hooked, layers[1:-1])):
        return "its joint_net has a hook"
    if joint.is_adapter_available():
        return "it has adapters"
    if joint.temperature != 1:
        return f"its temperature is {joint.temperature}"
    return obstacle(joint, layers[0], layers[-1])


class Joiner(Switched):
    """Overrides `joint`, which only training calls on whole lattices, and leaves joint_after_projection."""

    def forward(self: Any, *arguments: Any, **keywords: Any) -> Any:
        """Sub-batches only save the logits' memory, and each would repeat the sweeps and a GPU's waits."""
        inner: Any = getattr(getattr(self, "_loss", None), "_loss", None)
        size = self._fused_batch_size
        has_sub_batches = self._fuse_loss_wer and size is not None and isinstance(inner, TransducerLoss)
        # NeMo's WER, which is the sixth argument, and its masks depend on them. A clamp may need the logits.
        needs_them = (
            keywords.get("compute_wer")
            or len(arguments) > 5
            or self.masking_prob > 0
            or getattr(inner, "clamp", 0) > 0
        )
        # A hook on the loss may read them too.
        if (
            not has_sub_batches
            or needs_them
            or is_hooked(self._loss)
            or is_hooked(inner)
            or not may_defer(self, _obstacle(self))
        ):
            return super().forward(*arguments, **keywords)
        self._fused_batch_size, inner.sub_batch_size = sys.maxsize, size
        try:
            return super().forward(*arguments, **keywords)
        finally:
            self._fused_batch_size = size
            del inner.sub_batch_size

    def joint(self: Any, f: Tensor, g: Tensor) -> Any:
        if g.shape[1] == 1 or not may_defer(self, _obstacle(self)):
            return super().joint(f, g)  # type: ignore[misc]
        encoder, predictor = self.project_encoder(f), self.project_prednet(g)
        if self.masking_prob > 0:
            # The same draws as NeMo's.
            draws = torch.rand(*predictor.shape[:2], 1).to(predictor.device)
            predictor = predictor * (draws > self.masking_prob)
        activation, *dropouts, output = self.joint_net
        dropout = dropouts[0].p if dropouts and dropouts[0].training else 0.0
        logits = hidden_layer(encoder, predictor, activation, dropout).through(output.weight, output.bias)
        normalises = not encoder.is_cuda if self.log_softmax is None else self.log_softmax
        return logits.normalised() if normalises else logits


class Model(Switched):
    """change_vocabulary makes a new joiner and new losses, which would silently undo the switch."""

    def change_vocabulary(self, *arguments: Any, **keywords: Any) -> Any:
        fuse = any(isinstance(module, Joiner) for module in self.children())
        result = super().change_vocabulary(*arguments, **keywords)  # type: ignore[misc]
        for change in [change for module in self.modules() for change in changes(module, fuse)]:
            if change.apply is not None:
                change.apply()
        return result


def _switching_inner_loss(inner: nn.Module) -> Change:
    for (package, name), kind in _INNER_LOSSES.items():
        if has_own_methods(inner, package, name, "forward"):
            return switching(f"RNNTLoss uses librnnt's {kind} loss in place of {name}", inner, TransducerLoss)
    known = ", ".join(name for _, name in _INNER_LOSSES)
    raise ValueError(f"NeMo's loss is a {type(inner).__name__}; librnnt has the equal of {known}")


def changes(module: Any, fuse: bool) -> Iterator[Change]:
    if is_a(module, "nemo", "RNNTLoss"):
        yield _switching_inner_loss(module._loss)
    if has_own_methods(module, "nemo", "CTCLoss", "forward"):
        yield switching("CTCLoss uses librnnt's CTC loss", module, CtcLoss)
    if not is_a(module, "nemo", "ModelPT"):
        return
    loss = getattr(module, "loss", None)
    if hasattr(module, "change_vocabulary") and is_a(loss, "nemo", "RNNTLoss", "CTCLoss"):
        yield switching(f"{type(module).__name__} stays switched after change_vocabulary", module, Model)
    if fuse and is_a(loss, "nemo", "RNNTLoss") and hasattr(module, "joint"):
        joint = module.joint
        if has_own_methods(joint, "nemo", "RNNTJoint", "forward", "joint", "joint_after_projection"):
            yield fusing(joint, Joiner, _obstacle(joint))
        else:
            yield Change(f"{type(joint).__name__} is not fused, because it is not a plain RNNTJoint")
