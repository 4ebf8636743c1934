"""Cuts timed text into subtitles that are easy to read."""

import itertools
import math
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from ..decoding.results import Transcript
from .text import AlignedSegment

_CLOSERS = "\"')]»”\u2019」』\uff09"
_SENTENCE_ENDS = tuple(".?!…。؟।\uff1f\uff01")
_CLAUSE_ENDS = tuple(",;:—\u2013、،\uff0c\uff1b\uff1a")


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
    offsets = itertools.accumulate((len(word.text) + 1 for word in transcript.words[:-1]), initial=0)
    return Passage(transcript.text, [Cue(*word) for word in transcript.words], list(offsets))


def cut_into_cues(passage: Passage, line_width: int, longest_pause: float) -> list[Cue]:
    """The cuts of least cost, found as a shortest path. Words without times stay with their neighbours."""
    words = passage.words
    places = [0, *passage.offsets[1:], len(passage.text)]
    texts = [passage.text[start:end] for start, end in itertools.pairwise(places)]
    # Each width includes the space after its word.
    edges = [0, *itertools.accumulate(_width(" ".join(text.split())) + text[-1:].isspace() for text in texts)]
    pauses = [after.start - before.end for before, after in itertools.pairwise(words)] + [0]

    costs, starts = [0.0], [0]  # the best cues' cost up to each word, and their last cue's start
    for end in range(1, len(words) + 1):
        best, best_start = math.inf, end - 1
        last_line = end - 1  # where the second line starts, if it is as full as can be
        trailing = texts[end - 1][-1:].isspace()
        for start in range(end - 1, -1, -1):
            width = edges[end] - edges[start] - trailing
            if width <= line_width:
                last_line = start
            first_line = edges[last_line] - edges[start] - texts[last_line - 1][-1:].isspace()
            if start < end - 1 and (first_line > line_width or pauses[start] > longest_pause):
                break
            # Squaring the unused width makes the cues few, and alike in length.
            cost = costs[start] + (1 - min(width / (2 * line_width), 1)) ** 2
            if cost < best:
                best, best_start = cost, start
        costs.append(best + _cut_cost(texts[end - 1]) - min(pauses[end - 1] / longest_pause, 0.5))
        starts.append(best_start)

    cues, end = [], len(words)
    while end > 0:
        start = starts[end]
        text = _in_lines(texts[start:end], line_width)
        cues.append(Cue(text, words[start].start, max(word.end for word in words[start:end])))
        end = start
    return cues[::-1]


def _cut_cost(text_before: str) -> float:
    """The cost of ending a cue or a line here."""
    text = text_before.rstrip().rstrip(_CLOSERS)
    return 0.5 if text.endswith(_SENTENCE_ENDS) else 0.7 if text.endswith(_CLAUSE_ENDS) else 1.4


def _in_lines(texts: list[str], line_width: int) -> str:
    """One line if they fit, else two of about the same width."""

    def line(part: list[str]) -> str:
        return " ".join("".join(part).split())

    def cost(cut: int) -> tuple[bool, float]:
        wider = max(_width(line(texts[:cut])), _width(line(texts[cut:])))
        return wider > line_width, wider / line_width + _cut_cost(texts[cut - 1]) / 2

    if len(texts) == 1 or _width(line(texts)) <= line_width:
        return line(texts)
    cut = min(range(1, len(texts)), key=cost)
    return f"{line(texts[:cut])}\n{line(texts[cut:])}"


def _width(text: str) -> int:
    """An ideograph is as wide as two letters, and an accent has no width."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) != "Mn"
    )
