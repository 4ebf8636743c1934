"""The losses on NumPy arrays, with their gradients."""

from .joint import JointGradients, JointLoss, joint_multiblank_rnnt_loss, joint_rnnt_loss, joint_tdt_loss
from .logits import ctc_loss, multiblank_rnnt_loss, rnnt_loss, tdt_loss
from .operator import Loss
from .pruned import LatticeResult, choose_bands, pruned_rnnt_loss, rnnt_lattice

__all__ = [
    "JointGradients",
    "JointLoss",
    "LatticeResult",
    "Loss",
    "choose_bands",
    "ctc_loss",
    "joint_multiblank_rnnt_loss",
    "joint_rnnt_loss",
    "joint_tdt_loss",
    "multiblank_rnnt_loss",
    "pruned_rnnt_loss",
    "rnnt_lattice",
    "rnnt_loss",
    "tdt_loss",
]
