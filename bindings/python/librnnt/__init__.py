"""RNN-Transducer and CTC losses, alignment and decoding on NumPy arrays.

librnnt.torch and librnnt.jax offer the losses to those frameworks.
"""

from . import _library
from ._library import Capabilities, Outcome, capabilities
from ._scorer import LanguageModel
from .alignment import CtcAlignment, TransducerAlignment, ctc_align, joint_rnnt_align, rnnt_align
from .config import show_config
from .ctc_decoder import CtcDecoder
from .cues import to_ctm, to_srt, to_textgrid, to_webvtt, write_cues
from .decoding import CtcStream, Hypotheses, Hypothesis, ctc_beam_search, ctc_greedy_search
from .family import (
    LatticeResult,
    choose_bands,
    joint_multiblank_rnnt_loss,
    joint_tdt_loss,
    multiblank_rnnt_loss,
    pruned_rnnt_loss,
    rnnt_lattice,
    tdt_loss,
)
from .features import FeatureTransform
from .losses import JointGradients, JointLoss, Loss, ctc_loss, joint_rnnt_loss, rnnt_loss
from .ngram import NgramModel
from .predictor import Predictor
from .text_alignment import AlignedSegment, AlignedWord, align_text
from .text_stream import TextStream
from .transcripts import Transcript, Word
from .transducer_decoder import TransducerDecoder
from .tuning import Trial, Tuning, tune_weights
from .vocabulary import Vocabulary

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
