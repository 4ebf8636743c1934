"""ESPnet's two models: ESPnetASRModel, and the streaming ESPnetASRTransducerModel."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from . import nemo
from .costs import ctc_loss, transducer_loss
from .fusing import fusing, hidden_layer, may_defer, obstacle, spans_lattice
from .switching import Change, Switched, has_own_methods, is_a, switch, switching

KNOWN = "ESPnet: ESPnetASRModel and ESPnetASRTransducerModel, with their transducer and CTC losses"


class TransducerLoss(Switched):
    """For the RNNTLoss of the real warprnnt_pytorch."""

    def forward(self: Any, acts: Any, labels: Tensor, act_lens: Tensor, label_lens: Tensor) -> Tensor:
        settings = {"blank": self.blank, "reduction": self.reduction}
        settings["fastemit_lambda"] = getattr(self, "fastemit_lambda", 0.0)
        return transducer_loss(acts, labels, act_lens, label_lens, **settings).reshape(-1)


class CtcLoss(Switched):
    """For torch.nn.CTCLoss."""

    def forward(
        self: Any, log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor
    ) -> Tensor:
        settings = self.blank, self.reduction, self.zero_infinity
        return ctc_loss(log_probs, targets, input_lengths, target_lengths, *settings)


class Joiner(Switched):
    def forward(self: Any, enc_out: Tensor, dec_out: Tensor, no_projection: bool = False) -> Any:
        activation, output = self.joint_activation, self.lin_out
        if not (spans_lattice(enc_out, dec_out) and may_defer(self, obstacle(self, activation, output))):
            return super().forward(enc_out, dec_out, no_projection)
        if not no_projection:
            enc_out, dec_out = self.lin_enc(enc_out), self.lin_dec(dec_out)
        return hidden_layer(enc_out[:, :, 0], dec_out[:, 0], activation).through(output.weight, output.bias)


class TransducerModel(Switched):
    """This model imports its transducer loss at the first batch, and calls torch's CTC loss by name."""

    def _calc_transducer_loss(
        self: Any, encoder_out: Tensor, joint_out: Any, target: Tensor, t_len: Tensor, u_len: Tensor
    ) -> Tensor:
        with torch.autocast(encoder_out.device.type, enabled=False):
            return transducer_loss(
                joint_out,
                target,
                t_len,
                u_len,
                blank=0,
                reduction="mean",
                fastemit_lambda=self.fastemit_lambda,
            )[None]

    def _calc_ctc_loss(
        self: Any, encoder_out: Tensor, target: Tensor, t_len: Tensor, u_len: Tensor
    ) -> Tensor:
        logits = self.ctc_lin(torch.nn.functional.dropout(encoder_out, self.ctc_dropout_rate))
        return ctc_loss(
            logits.transpose(0, 1), target, t_len, u_len, 0, "mean_batch", True, fused_log_softmax=True
        )


def _is_warp_transducer(loss: object) -> bool:
    return any(
        has_own_methods(loss, package, "RNNTLoss", "forward") for package in ("warprnnt_pytorch", "librnnt")
    )


def _of_asr_model(model: Any) -> Iterator[Change]:
    loss = model.criterion_transducer
    if _is_warp_transducer(loss):
        yield switching("ESPnetASRModel uses librnnt's RNN-T loss", loss, TransducerLoss)
    elif has_own_methods(loss, "espnet2", "MultiblankRNNTLossNumba", "forward"):
        yield switching("ESPnetASRModel uses librnnt's multi-blank loss", loss, nemo.TransducerLoss)
    else:
        raise ValueError(
            f"ESPnet's criterion_transducer is a {type(loss).__name__}, which librnnt does not know"
        )


def _of_transducer_model(model: Any) -> Iterator[Change]:
    loss = model.criterion_transducer
    is_stock = has_own_methods(
        model, "espnet2", "ESPnetASRTransducerModel", "_calc_transducer_loss", "_calc_ctc_loss"
    )
    if not is_stock or not (loss is None or _is_warp_transducer(loss)):
        raise ValueError(f"{type(model).__name__} has losses of your own, which librnnt does not know")
    if model.use_k2_pruned_loss:
        yield Change("The pruned loss stays k2's: ESPnet imports it by name")
    kinds = ["RNN-T"] * (not model.use_k2_pruned_loss) + ["CTC"] * bool(model.use_auxiliary_ctc)
    for kind in kinds:
        yield Change(
            f"{type(model).__name__} uses librnnt's {kind} loss", lambda: switch(model, TransducerModel)
        )


def changes(module: Any, fuse: bool) -> Iterator[Change]:
    if is_a(module, "espnet2", "CTC"):
        if module.ctc_type == "builtin" and has_own_methods(module.ctc_loss, "torch", "CTCLoss", "forward"):
            yield switching("CTC uses librnnt's CTC loss", module.ctc_loss, CtcLoss)
        else:
            yield Change(f'CTC is left as it was, because its type is "{module.ctc_type}", not "builtin"')
        return
    if is_a(module, "espnet2", "ESPnetASRTransducerModel"):
        yield from _of_transducer_model(module)
        fuse = fuse and not module.use_k2_pruned_loss
    elif is_a(module, "espnet2", "ESPnetASRModel") and module.use_transducer_decoder:
        yield from _of_asr_model(module)
    else:
        return
    joint = module.joint_network
    if fuse and has_own_methods(joint, "espnet2", "JointNetwork", "forward"):
        yield fusing(joint, Joiner, obstacle(joint, joint.joint_activation, joint.lin_out))
    elif fuse:
        yield Change(f"{type(joint).__name__} is not fused, because it is not a plain JointNetwork")
