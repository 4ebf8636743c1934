"""The aligners that faults.py compares, each behind one interface."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from planted import FRAMES_PER_SECOND, Span
from race import optional

import librnnt


class Found(NamedTuple):
    span: Span | None
    """None if the aligner itself says that the sentence is unspoken."""
    confidence: float


Align = Callable[..., list[Found]]  # the vocabulary, log-probabilities and sentences, then any settings


class Aligner(NamedTuple):
    align: Align
    choices: dict[str, Sequence[Any]]  # what tuning tries; it starts from the middle of each
    has_threshold: bool  # a confidence below which a sentence counts as unspoken


def ours(
    vocabulary: librnnt.Vocabulary, scores: NDArray[Any], texts: list[str], **settings: Any
) -> list[Found]:
    found = librnnt.align_text(scores, texts, vocabulary, **settings)
    return [
        Found(None if s.start is None or s.end is None else (s.start, s.end), s.confidence) for s in found
    ]


def ctc_segmentation(
    vocabulary: librnnt.Vocabulary, scores: NDArray[Any], texts: list[str], spaces: str, **settings: Any
) -> list[Found]:
    peer = optional("ctc_segmentation")
    # A window of the whole recording loses no path.
    config = peer.CtcSegmentationParameters(
        char_list=["_" if len(token) > 1 else token for token in vocabulary.tokens],  # long names slow it
        index_duration=1,
        min_window_size=len(scores),
        replace_spaces_with_blanks=spaces == "blanks",
        **settings,
    )
    spelt = [text.replace(" ", "|") if spaces == "labels" else text for text in texts]
    labels, firsts = peer.prepare_text(config, spelt)
    frames, frame_scores, _ = peer.ctc_segmentation(config, scores, labels)
    # Its segments reach half a second into the pauses, so they give only the confidences.
    config.index_duration = 1 / FRAMES_PER_SECOND
    segments = peer.determine_utterance_segments(
        config, firsts, frame_scores, frames / FRAMES_PER_SECOND, texts
    )
    return [
        Found((int(frames[first + 1]), int(frames[after - 1]) + 1), math.exp(confidence))
        for first, after, (_, _, confidence) in zip(firsts, firsts[1:], segments, strict=False)
    ]


def torchaudio_star(
    vocabulary: librnnt.Vocabulary, scores: NDArray[Any], texts: list[str], star_score: float
) -> list[Found]:
    """A star around each sentence, and for each digit. Its tutorial gives the star a score of 0."""
    torch, peer = optional("torch"), optional("torchaudio").functional
    star, classes = len(vocabulary), {token: v for v, token in enumerate(vocabulary.tokens)}
    spelt = [[classes.get(letter, star) for letter in text.replace(" ", "|")] for text in texts]
    labels = [star, *(label for sentence in spelt for label in (*sentence, star))]
    extended = np.pad(scores, ((0, 0), (0, 1)), constant_values=star_score)
    path, frame_scores = (
        x[0].numpy() for x in peer.forced_align(torch.from_numpy(extended)[None], torch.tensor([labels]))
    )
    frames = np.flatnonzero(path != vocabulary.blank)
    positions = np.cumsum(np.diff(path, prepend=-1)[frames] != 0) - 1
    found, first = [], 1
    for sentence in spelt:
        own = frames[(positions >= first) & (positions < first + len(sentence))]
        confidence = np.exp(frame_scores[own[path[own] != star]]).mean()
        found.append(Found((int(own[0]), int(own[-1]) + 1), float(confidence)))
        first += len(sentence) + 1
    return found


def installed() -> dict[str, Aligner]:
    aligners = {"librnnt": Aligner(ours, {}, False)}  # Its defaults came from the development half.
    if optional("ctc_segmentation"):
        choices: dict[str, Sequence[Any]] = {
            "blank_transition_cost_zero": (False, True),
            "spaces": ("dropped", "labels", "blanks"),
            "score_min_mean_over_L": (15, 30, 60, 120, 1000),
        }
        aligners["ctc-segmentation"] = Aligner(ctc_segmentation, choices, True)
    if optional("torchaudio"):
        aligners["torchaudio"] = Aligner(
            torchaudio_star, {"star_score": (0, -0.1, -0.25, -0.5, -1, -2, -4)}, True
        )
    return aligners
