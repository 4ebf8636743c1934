"""librnnt for PyTorch: custom operators with autograd, behind the signatures that users already know."""

from .alignment import TokenSpan, forced_align, merge_tokens
from .joint import JointRNNTLoss, joint_rnnt_loss
from .losses import CTCLoss, RNNTLoss, ctc_loss, rnnt_loss

__all__ = [
    "CTCLoss",
    "JointRNNTLoss",
    "RNNTLoss",
    "TokenSpan",
    "ctc_loss",
    "forced_align",
    "joint_rnnt_loss",
    "merge_tokens",
    "rnnt_loss",
]
