"""RNN-Transducer and CTC losses, alignment and decoding on NumPy arrays.

librnnt.torch and librnnt.jax offer the losses to those frameworks.

The examples assume `import librnnt`, `import numpy as np` and `from pathlib import Path`.
"""

from . import _stored
from ._native import library as _library
from ._native.library import Capabilities, Outcome, capabilities
from .alignment import (
    AlignedSegment,
    AlignedWord,
    CtcAlignment,
    TransducerAlignment,
    align_text,
    ctc_align,
    joint_rnnt_align,
    rnnt_align,
    to_ctm,
    to_srt,
    to_textgrid,
    to_webvtt,
    write_cues,
)
from .config import show_config
from .decoding import (
    CtcDecoder,
    CtcStream,
    Hypotheses,
    Hypothesis,
    LanguageModel,
    Predictor,
    TextStream,
    Transcript,
    TransducerDecoder,
    Trial,
    Tuning,
    Word,
    ctc_beam_search,
    ctc_greedy_search,
    tune_weights,
)
from .features import FeatureTransform
from .losses import (
    JointGradients,
    JointLoss,
    LatticeResult,
    Loss,
    choose_bands,
    ctc_loss,
    joint_multiblank_rnnt_loss,
    joint_rnnt_loss,
    joint_tdt_loss,
    multiblank_rnnt_loss,
    pruned_rnnt_loss,
    rnnt_lattice,
    rnnt_loss,
    tdt_loss,
)
from .text.ngram import NgramModel
from .text.vocabulary import Vocabulary

_stored.alias_moved_modules(__name__)
__version__ = _library.version()

__all__ = [
    "AlignedSegment",
    "AlignedWord",
    "Capabilities",
    "CtcAlignment",
    "CtcDecoder",
    "CtcStream",
    "FeatureTransform",
    "Hypotheses",
    "Hypothesis",
    "JointGradients",
    "JointLoss",
    "LanguageModel",
    "LatticeResult",
    "Loss",
    "NgramModel",
    "Outcome",
    "Predictor",
    "TextStream",
    "Transcript",
    "TransducerAlignment",
    "TransducerDecoder",
    "Trial",
    "Tuning",
    "Vocabulary",
    "Word",
    "align_text",
    "capabilities",
    "choose_bands",
    "ctc_align",
    "ctc_beam_search",
    "ctc_greedy_search",
    "ctc_loss",
    "joint_multiblank_rnnt_loss",
    "joint_rnnt_align",
    "joint_rnnt_loss",
    "joint_tdt_loss",
    "multiblank_rnnt_loss",
    "pruned_rnnt_loss",
    "rnnt_align",
    "rnnt_lattice",
    "rnnt_loss",
    "show_config",
    "tdt_loss",
    "to_ctm",
    "to_srt",
    "to_textgrid",
    "to_webvtt",
    "tune_weights",
    "write_cues",
]
