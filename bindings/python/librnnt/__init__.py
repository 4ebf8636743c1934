"""RNN-Transducer and CTC losses, alignment and decoding on NumPy arrays.

librnnt.torch and librnnt.jax offer the losses to those frameworks.
"""

from ._library import Capabilities, Outcome, capabilities, version
from .alignment import CtcAlignment, TransducerAlignment, ctc_align, rnnt_align
from .losses import Loss, ctc_loss, rnnt_loss

__version__ = version()

__all__ = [
    "Capabilities",
    "CtcAlignment",
    "Loss",
    "Outcome",
    "TransducerAlignment",
    "capabilities",
    "ctc_align",
    "ctc_loss",
    "rnnt_align",
    "rnnt_loss",
]
