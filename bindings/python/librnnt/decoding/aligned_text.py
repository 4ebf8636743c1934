"""The results of aligning typed text, and the call that CTC models and transducers share."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Set
from ctypes import byref
from dataclasses import dataclass, field

import numpy as np

from .._inputs.arrays import Array
from .._native import declarations
from .._native.declarations import SegmentScoring, TextAlignmentInfo
from .._native.handles import Handle
from .._native.interrupts import interruptible
from .._native.library import Outcome, function
from ..text.vocabulary import Vocabulary
from .results import Transcript

_align_recognised = function("rnnt_align_recognised_text")
_get_info = function("rnnt_text_alignment_get_info")
_copy = function("rnnt_text_alignment_copy")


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

    >>> vocabulary = librnnt.Vocabulary(["<blk>", "▁go", "▁on"])
    >>> (segment,) = librnnt.align_text(9 * np.eye(3)[[0, 1, 0, 2]], "Go on!", vocabulary)
    >>> [(word.text, word.start, word.offset) for word in segment.words]
    [('Go', 1, 0), ('on!', 3, 3)]
    """

    offset: int = field(repr=False)
    """Where it begins in its segment's text."""


@dataclass(frozen=True, slots=True)
class AlignedSegment(_Aligned):
    """One of the segments that align_text was given, with its times.

    >>> vocabulary = librnnt.Vocabulary(["<blk>", "▁go", "▁on"])
    >>> (segment,) = librnnt.align_text(9 * np.eye(3)[[0, 1, 0, 2]], "Go on!", vocabulary)
    >>> segment.text, segment.start, segment.end
    ('Go on!', 1, 4)
    """

    words: list[AlignedWord] = field(repr=False)


def align_recognised(
    heard: Transcript,
    frames: int,
    segments: str | Iterable[str],
    vocabulary: Vocabulary,
    filler_penalty: float = declarations.RNNT_FILLER_PENALTY,
    skip_penalty: float = declarations.RNNT_SKIP_PENALTY,
    skippable: bool | Iterable[bool] = True,
) -> list[AlignedSegment]:
    """align_text, from what a transducer recognised in so many frames."""
    tokens, confidences = np.array(heard.tokens, np.int32), np.array(heard.confidences, np.float32)
    times = np.array([heard.frames, heard.end_frames], np.int32).T.copy()
    run = functools.partial(
        _align_recognised, tokens.ctypes, times.ctypes, confidences.ctypes, len(tokens), frames
    )
    return aligned(run, frames, segments, vocabulary, filler_penalty, skip_penalty, skippable)


def aligned(
    run: Callable[..., None],
    frames: int,
    segments: str | Iterable[str],
    vocabulary: Vocabulary,
    filler_penalty: float,
    skip_penalty: float,
    skippable: bool | Iterable[bool],
) -> list[AlignedSegment]:
    """`run` takes the arguments that both of the library's functions have."""
    texts = _read_segments(segments)
    skip_penalties = np.where(_read_skippable(skippable, len(texts)), float(skip_penalty), math.inf)
    contents = [text.encode(errors="surrogatepass") for text in texts]
    offsets = np.cumsum([0, *map(len, contents)], dtype=np.int64)
    scoring = SegmentScoring(filler_penalty=filler_penalty, skip_penalty=skip_penalty)
    found, info = Handle("rnnt_text_alignment_destroy"), TextAlignmentInfo()
    with interruptible():
        text = b"".join(contents), offsets.ctypes, len(texts), skip_penalties.ctypes
        run(*text, vocabulary._handle, byref(scoring), byref(found))
    _get_info(found, byref(info))
    if info.outcome == Outcome.NOT_FINITE:
        raise ValueError("scores holds NaN or +inf, or a frame of nothing but -inf")
    if info.outcome != Outcome.OK:
        raise ValueError(
            f"the segments that may not be skipped do not fit the {frames} frames, "
            "or scores of -inf rule them out"
        )
    return _read_alignment(found, info.words, texts, contents)


def _read_alignment(
    found: Handle, count: int, texts: list[str], contents: list[bytes]
) -> list[AlignedSegment]:
    frames, confidences = np.empty((len(texts), 2), np.int32), np.empty(len(texts))
    offsets, places = np.empty(len(texts) + 1, np.int64), np.empty((count, 2), np.int64)
    word_frames, word_confidences = np.empty((count, 2), np.int32), np.empty(count)
    _copy(
        found,
        *(array.ctypes for array in (frames, confidences, offsets, places, word_frames, word_confidences)),
    )
    words = zip(places.tolist(), _spans(word_frames, word_confidences), strict=True)
    segments = []
    for text, content, span, size in zip(
        texts, contents, _spans(frames, confidences), np.diff(offsets), strict=True
    ):
        own, offset = [], 0
        for (begin, end), word_span in itertools.islice(words, size):
            word = content[begin:end].decode(errors="surrogatepass")
            offset = text.index(word, offset)
            own.append(AlignedWord(word, *word_span, offset))
            offset += len(word)
        segments.append(AlignedSegment(text, *span, own))
    return segments


def _spans(frames: Array, confidences: Array) -> list[tuple[int | None, int | None, float]]:
    return [
        (start, end, confidence) if start >= 0 else (None, None, 0.0)
        for (start, end), confidence in zip(frames.tolist(), confidences.tolist(), strict=True)
    ]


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
