"""Times for a text as people type it, which may not quite match its audio."""

import itertools
import math
from collections.abc import Iterable, Mapping, Set
from ctypes import byref, c_int32
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from .._inputs import defaults
from .._inputs.arrays import Array, describe_rows, floats, plain_tensor, require_shape
from .._native.declarations import Options, SegmentScoring
from .._native.interrupts import interruptible
from .._native.library import Outcome, function
from ..decoding.ctc import check_scores
from ..text.vocabulary import Vocabulary
from .labels import PlacedWord, TextLabels

__all__ = ["AlignedSegment", "AlignedWord", "align_text"]

_align = function("rnnt_ctc_align_segments")


@dataclass(frozen=True, slots=True)
class _Aligned:
    text: str
    """As it was typed."""
    start: int | None
    """Its first frame. None if it was not spoken."""
    end: int | None
    """The frame after its last."""
    confidence: float
    """From 0 to 1: the model's mean probability for the text. Missing and extra speech both lower it."""

    @property
    def spoken(self) -> bool:
        return self.start is not None


@dataclass(frozen=True, slots=True)
class AlignedWord(_Aligned):
    """What lies between spaces or, in a script without them, a character or a piece.

    Punctuation that stands alone is a word that is never spoken.
    """

    offset: int = field(repr=False)
    """Where it begins in its segment's text."""


@dataclass(frozen=True, slots=True)
class AlignedSegment(_Aligned):
    """One of the segments that align_text was given, with its times."""

    words: list[AlignedWord] = field(repr=False)


def align_text(
    scores: ArrayLike,
    segments: str | Iterable[str],
    vocabulary: Vocabulary,
    *,
    filler_penalty: float = defaults.FILLER_PENALTY,
    skip_penalty: float = defaults.SKIP_PENALTY,
    skippable: bool | Iterable[bool] = True,
) -> list[AlignedSegment]:
    """Finds each segment of a text, such as its sentences, in a CTC model's scores for one recording.

    scores is (T, V): logits or log-probabilities. A single string is one segment. The recording may hold
    other speech between segments, and may lack some of them. A word that the vocabulary cannot spell, such as
    "1984", matches any speech.

    Options:
        filler_penalty: The cost of each frame of speech that belongs to no segment. Higher finds segments in
            worse audio, and in the wrong audio.
        skip_penalty: The cost of calling a segment unspoken, for each of its tokens.
        skippable: Whether segments may be unspoken: one answer for all, or one for each.
    """
    if not isinstance(vocabulary, Vocabulary):
        raise TypeError(f"vocabulary is a {type(vocabulary).__name__}; it must be a librnnt.Vocabulary")
    rows = floats("scores", plain_tensor(scores))
    require_shape("scores", rows, "T, V")
    check_scores(rows, vocabulary)
    texts = _read_segments(segments)
    skip_penalties = np.where(_read_skippable(skippable, len(texts)), float(skip_penalty), math.inf)
    text = TextLabels(texts, vocabulary)

    labels = np.fromiter(itertools.chain.from_iterable(text.units), np.int32)
    unit_offsets = np.cumsum([0, *map(len, text.units)], dtype=np.int64)
    segment_offsets = np.array(text.segment_offsets, np.int64)
    unit_frames, unit_confidences = np.empty((len(text.units), 2), np.int32), np.empty(len(text.units))
    frames, confidences = np.empty((len(texts), 2), np.int32), np.empty(len(texts))
    outcome = c_int32()
    with interruptible():
        _align(
            *(array.ctypes for array in (rows, labels, unit_offsets, segment_offsets)),
            len(texts),
            *(array.ctypes for array in (skip_penalties, unit_frames, unit_confidences, frames, confidences)),
            None,
            byref(outcome),
            byref(SegmentScoring(space=text.space, filler_penalty=filler_penalty, skip_penalty=skip_penalty)),
            byref(describe_rows(rows[None])),
            byref(Options(blank=vocabulary.blank)),
        )
    if outcome.value == Outcome.NOT_FINITE:
        raise ValueError("scores holds NaN or +inf, or a frame of nothing but -inf")
    if outcome.value != Outcome.OK:
        raise ValueError(
            f"the segments that may not be skipped do not fit the {len(rows)} frames, "
            "or scores of -inf rule them out"
        )

    units = _spans(unit_frames, unit_confidences)
    return [
        AlignedSegment(typed, *span, [_word(typed, word, units) for word in words])
        for typed, span, words in zip(texts, _spans(frames, confidences), text.words, strict=True)
    ]


_Span = tuple[int | None, int | None, float]
_UNSPOKEN: _Span = None, None, 0.0


def _spans(frames: Array, confidences: Array) -> list[_Span]:
    return [
        (start, end, confidence) if start >= 0 else _UNSPOKEN
        for (start, end), confidence in zip(frames.tolist(), confidences.tolist(), strict=True)
    ]


def _word(text: str, word: PlacedWord, units: list[_Span]) -> AlignedWord:
    spans = [units[unit] for unit in word.units if units[unit] is not _UNSPOKEN] or [_UNSPOKEN]
    confidence = sum(span[2] for span in spans) / len(spans)
    return AlignedWord(text[word.start : word.end], spans[0][0], spans[-1][1], confidence, word.start)


def _read_segments(segments: str | Iterable[str]) -> list[str]:
    if isinstance(segments, (bytes, Mapping, Set)) or not isinstance(segments, Iterable):
        raise TypeError(f"segments is a {type(segments).__name__}; it must be a string, or a list of them")
    texts = [segments] if isinstance(segments, str) else list(segments)
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise TypeError(f"segments[{number}] is {text!r:.100}; it must be a string")
    return texts


def _read_skippable(skippable: bool | Iterable[bool], count: int) -> Array:
    flags = np.array(list(skippable) if isinstance(skippable, Iterable) else [skippable] * count)
    if flags.shape != (count,) or (count and flags.dtype != bool):
        raise ValueError(f"skippable must be True or False, or one of those for each of the {count} segments")
    return flags
