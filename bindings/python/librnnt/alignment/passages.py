"""Reads what align_text or a decoder returned as passages of spoken words, with times in seconds."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..decoding.aligned_text import AlignedSegment
from ..decoding.results import Transcript

Timed = Transcript | AlignedSegment | Iterable[Transcript | AlignedSegment | Iterable[AlignedSegment]]
Offset = float | Sequence[float]


class Cue(NamedTuple):
    text: str
    start: float
    end: float
    confidence: float = 0.0


class Passage(NamedTuple):
    """A segment or a transcript, with at least one spoken word."""

    text: str
    words: list[Cue]
    offsets: list[int]
    """Where each word begins in the text."""
    is_transcript: bool

    def whole(self) -> Cue:
        return Cue(self.text, self.words[0].start, max(word.end for word in self.words))

    def places(self) -> list[tuple[int, int]]:
        """The bytes of each word."""
        places, character, byte = [], 0, 0
        for offset, word in zip(self.offsets, self.words, strict=True):
            first = byte + _size(self.text[character:offset])
            character, byte = offset + len(word.text), first + _size(word.text)
            places.append((first, byte))
        return places


def _size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def read_passages(timed: Timed, frame_seconds: float, offset: Offset) -> list[Passage]:
    if not 0 < frame_seconds < math.inf:
        raise ValueError(f"frame_seconds is {frame_seconds}; it must be above 0, such as 0.02 for wav2vec2")
    chunks = list(timed) if isinstance(timed, Iterable) else [timed]
    has_one_offset = np.ndim(offset) == 0
    if not has_one_offset and np.shape(offset) != (len(chunks),):
        raise ValueError(f"offset has the shape {np.shape(offset)}, but timed has {len(chunks)} items")
    passages: list[Passage] = []
    for chunk, start in zip(chunks, np.broadcast_to(offset, len(chunks)).tolist(), strict=True):
        items = chunk if isinstance(chunk, (list, tuple)) else [chunk]
        found = [own for item in items if (own := _passage(item, float(frame_seconds), start)).words]
        is_whole_chunk = not isinstance(chunk, AlignedSegment)
        if (
            has_one_offset
            and is_whole_chunk
            and found
            and passages
            and found[0].words[0].start < passages[-1].words[-1].start
        ):
            raise ValueError(
                "the items of timed overlap; give offset a list of the seconds at which each begins"
            )
        passages += found
    return sorted(passages, key=lambda passage: passage.words[0].start)


def _passage(item: object, frame_seconds: float, start: float) -> Passage:
    if not isinstance(item, (Transcript, AlignedSegment)):
        raise TypeError(f"timed must be a Transcript or what align_text returns, not {item!r:.100}")
    passage, end = Passage(item.text, [], [], isinstance(item, Transcript)), 0
    for word in item.words:
        offset = item.text.index(word.text, end)
        end = offset + len(word.text)
        if word.start is not None and word.end is not None and word.text:
            times = start + word.start * frame_seconds, start + word.end * frame_seconds
            passage.words.append(Cue(word.text, *times, word.confidence))
            passage.offsets.append(offset)
    return passage
