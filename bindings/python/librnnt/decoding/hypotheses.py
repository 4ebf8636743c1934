"""What a search returns, and the arrays in which the library hands it over."""

from dataclasses import dataclass

import numpy as np

from .._native import declarations
from .._native.library import Outcome


@dataclass(frozen=True)
class Hypothesis:
    """One sequence of token ids that a CTC search found.

    >>> best = librnnt.ctc_beam_search(9 * np.eye(4)[[1, 0, 3]])[0]
    >>> best.tokens, best.frames
    ([1, 3], [0, 2])
    """

    tokens: list[int]
    score: float
    """The sum of the three parts below, which are natural logarithms."""
    frames: list[int]
    """Where each token begins, on the best path that survived."""
    acoustic_score: float
    language_model_score: float = 0.0
    hotword_score: float = 0.0


class Hypotheses(list[Hypothesis]):
    """An utterance's texts, best first. If there are none, `outcome` says why.

    >>> found = librnnt.ctc_beam_search(np.log([[0.2, 0.8]]), nbest=2)
    >>> found.outcome.name, [hypothesis.tokens for hypothesis in found]
    ('OK', [[1], []])
    """

    outcome = Outcome.OK


class ResultArrays:
    """Arrays for the results of a search, under the names that rnnt_decode.h gives them."""

    def __init__(self, batch: int, nbest: int, max_tokens: int) -> None:
        self.tokens = np.empty((batch, nbest, max_tokens), np.int32)
        self.frames = np.empty((batch, nbest, max_tokens), np.int32)
        self.lengths = np.empty((batch, nbest), np.int32)
        self.scores = np.empty((batch, nbest))
        self.score_parts = np.empty((batch, nbest, declarations.RNNT_PARTS))
        self.counts = np.empty(batch, np.int32)  # the texts found, which may be fewer than nbest
        self.outcomes = np.empty(batch, np.int32)

    def text_pointers(self) -> list[int]:
        """The first two results of a search, which grow with max_tokens."""
        return [self.tokens.ctypes.data, self.frames.ctypes.data]

    def summary_pointers(self) -> list[int]:
        """The other results of a beam search, in the order of its arguments."""
        arrays = self.lengths, self.scores, self.score_parts, self.counts, self.outcomes
        return [array.ctypes.data for array in arrays]

    def hypotheses(self, utterance: int) -> Hypotheses:
        found = Hypotheses()
        found.outcome = Outcome(self.outcomes[utterance])
        for rank in range(self.counts[utterance]):
            length = self.lengths[utterance, rank]
            parts = self.score_parts[utterance, rank].tolist()
            found.append(
                Hypothesis(
                    tokens=self.tokens[utterance, rank, :length].tolist(),
                    score=float(self.scores[utterance, rank]),
                    frames=self.frames[utterance, rank, :length].tolist(),
                    acoustic_score=parts[declarations.RNNT_PART_ACOUSTIC],
                    language_model_score=parts[declarations.RNNT_PART_LANGUAGE_MODEL],
                    hotword_score=parts[declarations.RNNT_PART_HOTWORDS],
                )
            )
        return found
