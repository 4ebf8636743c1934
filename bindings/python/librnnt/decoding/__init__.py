"""Searches for tokens and for words."""

from .ctc import CtcDecoder
from .hypotheses import Hypotheses, Hypothesis
from .results import Transcript, Word
from .stream import TextStream
from .token_scorer import LanguageModel
from .tokens import CtcStream, ctc_beam_search, ctc_greedy_search
from .transducer.decoder import TransducerDecoder
from .transducer.predictor import Predictor
from .tuning import Trial, Tuning, tune_weights

__all__ = [
    "CtcDecoder",
    "CtcStream",
    "Hypotheses",
    "Hypothesis",
    "LanguageModel",
    "Predictor",
    "TextStream",
    "Transcript",
    "TransducerDecoder",
    "Trial",
    "Tuning",
    "Word",
    "ctc_beam_search",
    "ctc_greedy_search",
    "tune_weights",
]
