"""Cuts timed text into subtitles that are easy to read."""

import itertools
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from ..decoding.results import Transcript
from .text import AlignedSegment

_CLOSERS = "\"')]»”\u2019」』\uff09"
_SENTENCE_ENDS = tuple(".?!…。؟।\uff1f\uff01")
_CLAUSE_ENDS = tuple(",;:—\u2013、،\uff0c\uff1b\uff1a")
# More than any readable cue has words. It keeps the time linear for any width.
_MOST_STARTS = 48


class Cue(NamedTuple):
    text: str
    start: int
    end: int
    confidence: float = 0.0


class Passage(NamedTuple):
    """A segment or a transcript, with at least one spoken word."""

    text: str
    words: list[Cue]
    offsets: list[int]
    """Where each word begins in the text."""

    def whole(self) -> Cue:
        return Cue(self.text, self.words[0].start, max(word.end for word in self.words))


def read_passages(timed: Transcript | Iterable[AlignedSegment]) -> list[Passage]:
    if isinstance(timed, Transcript):
        return [_from_transcript(timed)] if timed.words else []
    passages = []
    for segment in timed if isinstance(timed, Iterable) else [timed]:
        if not isinstance(segment, AlignedSegment):
            raise TypeError(f"timed must be a Transcript or what align_text returns, not {segment!r:.100}")
        passage = Passage(segment.text, [], [])
        for word in segment.words:
            if word.start is not None and word.end is not None:
                passage.words.append(Cue(word.text, word.start, word.end, word.confidence))
                passage.offsets.append(word.offset)
        if passage.words:
            passages.append(passage)
    return passages


def _from_transcript(transcript: Transcript) -> Passage:
    offsets, end = [], 0
    for word in transcript.words:
        offsets.append(end + transcript.text.startswith(" ", end))
        end = offsets[-1] + len(word.text)
    return Passage(transcript.text, [Cue(*word) for word in transcript.words], offsets)


def cut_into_cues(passage: Passage, line_width: int, longest_pause: float) -> list[Cue]:
    """The cuts of least cost, found as a shortest path. Words without times stay with their neighbours."""
    words = passage.words
    places = [0, *passage.offsets[1:], len(passage.text)]
    texts = [passage.text[start:end] for start, end in itertools.pairwise(places)]
    # Each width includes the space after its word.
    edges = [0, *itertools.accumulate(_width(" ".join(text.split())) + text[-1:].isspace() for text in texts)]
    pauses = [after.start - before.end for before, after in itertools.pairwise(words)] + [0]

    def width(start: int, end: int) -> int:
        return edges[end] - edges[start] - texts[end - 1][-1:].isspace()

    costs, starts = [0.0], [0]  # the best cues' cost up to each word, and their last cue's start
    line_starts = [0]  # of the fullest line that ends before each word
    for end in range(1, len(words) + 1):
        start = line_starts[-1]
        while start < end - 1 and width(start, end) > line_width:
            start += 1
        line_starts.append(start)
        # The cost is convex in the width, so a later cue's best start is never earlier.
        first = max(starts[-1], line_starts[start])
        if end > 1 and (
            pauses[end - 2] > longest_pause or max(width(end - 2, end - 1), width(end - 1, end)) > line_width
        ):
            first = end - 1
        # Squaring the unused width makes the cues few, and alike in length.
        best, start = min(
            (costs[start] + (1 - min(width(start, end) / (2 * line_width), 1)) ** 2, start)
            for start in range(first, min(end, first + _MOST_STARTS))
        )
        costs.append(best + _cut_cost(texts[end - 1]) - min(pauses[end - 1] / longest_pause, 0.5))
        starts.append(start)

    def in_lines(start: int, end: int) -> str:
        """One line if the words fit, else two of about the same width."""

        def cost(cut: int) -> tuple[bool, float]:
            wider = max(width(start, cut), width(cut, end))
            return wider > line_width, wider / line_width + _cut_cost(texts[cut - 1]) / 2

        fits = end - start == 1 or width(start, end) <= line_width
        cuts = [start, end] if fits else [start, min(range(start + 1, end), key=cost), end]
        return "\n".join(" ".join("".join(texts[a:b]).split()) for a, b in itertools.pairwise(cuts))

    cues, end = [], len(words)
    while end > 0:
        start = starts[end]
        cues.append(Cue(in_lines(start, end), words[start].start, max(word.end for word in words[start:end])))
        end = start
    return cues[::-1]


def _cut_cost(text_before: str) -> float:
    """The cost of ending a cue or a line here."""
    text = text_before.rstrip().rstrip(_CLOSERS)
    return 0.5 if text.endswith(_SENTENCE_ENDS) else 0.7 if text.endswith(_CLAUSE_ENDS) else 1.4


def _width(text: str) -> int:
    """An ideograph is as wide as two letters, and an accent has no width."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) != "Mn"
    )
