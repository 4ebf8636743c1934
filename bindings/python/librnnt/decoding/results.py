"""What a search over words returns."""

import functools
from ctypes import byref, c_int32, c_void_p
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._native.declarations import TranscriptInfo
from .._native.library import Outcome, function, unchecked

__all__ = ["Transcript", "Word"]

_count = function("rnnt_transcripts_count")
_get_info = function("rnnt_transcripts_get_info")
_copy = function("rnnt_transcripts_copy")
_copy_word_places = function("rnnt_transcripts_copy_word_places")
destroy_transcripts = unchecked("rnnt_transcripts_destroy")


class Word(NamedTuple):
    """A part of a text between spaces or, in a script without them, a character or a piece.

    Punctuation at its ends counts for neither times nor confidence.

    >>> decoder = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go", "ing"]))
    >>> (word,) = decoder.decode(9 * np.eye(3)[[1, 0, 2]]).words
    >>> word.text, word.start, word.end
    ('going', 0, 3)
    """

    text: str
    start: int
    """Its first frame."""
    end: int
    """The frame after its last."""
    confidence: float
    """The lowest of its tokens' confidences."""


# A third of the time of Word's own constructor, which is written in Python.
_new_word = functools.partial(tuple.__new__, Word)


@dataclass(slots=True)
class Transcript:
    """One text. Its tokens and times are those of its best path.

    >>> decoder = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go", "ing"]))
    >>> found = decoder.decode(9 * np.eye(3)[[1, 0, 2]])
    >>> found.text, found.tokens, found.frames
    ('going', [1, 2], [0, 2])
    """

    text: str
    score: float
    """The sum of the three parts below, which are natural logarithms."""
    acoustic_score: float
    language_model_score: float
    """With the model's weight, and the bonuses for words."""
    hotword_score: float
    words: list[Word] = field(repr=False)
    tokens: list[int] = field(repr=False)
    frames: list[int] = field(repr=False)
    """Where each token begins."""
    end_frames: list[int] = field(repr=False)
    """The frame after each token's last."""
    confidences: list[float] = field(repr=False)
    """Each token's probability, averaged over its frames."""

    @property
    def durations(self) -> list[int]:
        """The frames that each token lasts. In TDT they are the model's durations, and may be 0."""
        return [end - start for start, end in zip(self.frames, self.end_frames, strict=True)]

    def __str__(self) -> str:
        return self.text


def read_transcripts(handle: c_void_p, utterance: int, name: str) -> list[Transcript]:
    """An utterance's texts, best first. If it has none, the error calls it `name`."""
    count, outcome = c_int32(), c_int32()
    _count(handle, utterance, byref(count), byref(outcome))
    if count.value:
        return [_read(handle, utterance, rank) for rank in range(count.value)]
    if outcome.value == Outcome.NOT_FINITE:
        raise ValueError(f"{name} holds NaN or +inf, or -inf where a number is needed")
    raise ValueError(
        f"no text fits {name}: each one in the beam is ruled out by a score of -inf or by a closed lexicon. "
        "A wider beam and margins may find one"
    )


def _read(handle: c_void_p, utterance: int, rank: int) -> Transcript:
    info = TranscriptInfo()
    _get_info(handle, utterance, rank, byref(info))
    # One array holds everything, since making six would take longer than many a search.
    token_frames = info.tokens
    word_frames = 3 * token_frames
    token_confidences = word_frames + 2 * info.words
    word_confidences = token_confidences + token_frames
    characters = word_confidences + info.words
    buffer = np.empty(characters + info.text_bytes // 4 + 1, np.int32)
    address = buffer.ctypes.data
    _copy(
        handle,
        utterance,
        rank,
        address + 4 * characters,
        address,
        address + 4 * token_frames,
        address + 4 * token_confidences,
        address + 4 * word_frames,
        address + 4 * word_confidences,
    )
    numbers = buffer[:token_confidences].tolist()
    confidences = buffer[token_confidences:characters].view(np.float32).tolist()
    content = buffer[characters:].tobytes()[: info.text_bytes]
    text = content.decode(errors="replace")
    texts = text.split(" ")
    if len(texts) < info.words:
        places = np.empty((info.words, 2), np.int64)
        _copy_word_places(handle, utterance, rank, places.ctypes.data)
        texts = [content[begin:end].decode(errors="replace") for begin, end in places.tolist()]
    fields = zip(
        texts,
        numbers[word_frames::2],
        numbers[word_frames + 1 :: 2],
        confidences[token_frames:],
        strict=False,
    )
    return Transcript(
        text,
        info.score,
        info.acoustic_score,
        info.language_model_score,
        info.hotword_score,
        list(map(_new_word, fields)),
        tokens=numbers[:token_frames],
        frames=numbers[token_frames:word_frames:2],
        end_frames=numbers[token_frames + 1 : word_frames : 2],
        confidences=confidences[:token_frames],
    )
