"""librnnt for PyTorch: custom operators with autograd, behind the signatures that users already know.

The examples assume `import librnnt.torch` and `import torch`.
"""

from .. import _stored
from .acceleration import accelerate, restore
from .alignment import TokenSpan, forced_align, merge_tokens
from .durations import TDTLoss, multiblank_rnnt_loss, tdt_loss
from .features import FeatureTransform
from .joint import JointRNNTLoss, joint_rnnt_loss
from .joint_durations import joint_multiblank_rnnt_loss, joint_tdt_loss
from .joint_modules import JointMultiblankRNNTLoss, JointTDTLoss
from .lattice import rnnt_lattice
from .losses import CTCLoss, RNNTLoss, ctc_loss, rnnt_loss
from .pruned import (
    do_rnnt_pruning,
    get_rnnt_prune_ranges,
    rnnt_loss_pruned,
    rnnt_loss_simple,
    rnnt_loss_smoothed,
)

_stored.alias_moved_modules(__name__)

__all__ = [
    "CTCLoss",
    "FeatureTransform",
    "JointMultiblankRNNTLoss",
    "JointRNNTLoss",
    "JointTDTLoss",
    "RNNTLoss",
    "TDTLoss",
    "TokenSpan",
    "accelerate",
    "ctc_loss",
    "do_rnnt_pruning",
    "forced_align",
    "get_rnnt_prune_ranges",
    "joint_multiblank_rnnt_loss",
    "joint_rnnt_loss",
    "joint_tdt_loss",
    "merge_tokens",
    "multiblank_rnnt_loss",
    "restore",
    "rnnt_lattice",
    "rnnt_loss",
    "rnnt_loss_pruned",
    "rnnt_loss_simple",
    "rnnt_loss_smoothed",
    "tdt_loss",
]
