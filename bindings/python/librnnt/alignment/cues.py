"""Alignments and transcripts as subtitles, CTM and Praat's TextGrid.

Each function takes what align_text or a decoder returns, and the seconds of one frame, such as 0.02 for
wav2vec2. Unspoken text is left out. rnnt_cues.h says how each format keeps text from being read as markup.
"""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from ctypes import byref, c_int64, create_string_buffer
from pathlib import Path

import numpy as np

from .._files import write_file
from .._native.handles import pack_strings, to_bytes
from .._native.library import function, int32
from ..decoding.results import Transcript
from .cue_layout import Cue, Passage, cut_into_cues, read_passages
from .text import AlignedSegment

__all__ = ["to_ctm", "to_srt", "to_textgrid", "to_webvtt", "write_cues"]

Timed = Transcript | Iterable[AlignedSegment]

_to_srt = function("rnnt_cues_to_srt")
_to_webvtt = function("rnnt_cues_to_webvtt")
_to_ctm = function("rnnt_cues_to_ctm")
_to_textgrid = function("rnnt_cues_to_textgrid")

_USUAL_LINE_WIDTH = 42
_LONGEST_PAUSE_SECONDS = 1.5


def to_srt(timed: Timed, frame_seconds: float, *, line_width: int | None = None) -> str:
    """SubRip subtitles.

    Options:
        line_width: Cuts the text into cues of up to two lines this wide, at pauses and punctuation where it
            can. None gives each aligned segment one cue, and cuts a Transcript at 42.
    """
    cues = _subtitles(timed, frame_seconds, line_width)
    return _content(_to_srt, cues, frame_seconds, len(cues))


def to_webvtt(timed: Timed, frame_seconds: float, *, line_width: int | None = None) -> str:
    """WebVTT subtitles.

    Options:
        line_width: As in to_srt.
    """
    cues = _subtitles(timed, frame_seconds, line_width)
    return _content(_to_webvtt, cues, frame_seconds, len(cues))


def to_ctm(timed: Timed, frame_seconds: float, *, recording: str = "recording", channel: int = 1) -> str:
    """NIST's CTM: a line for each word, with its confidence.

    Options:
        recording: The first field of each line.
        channel: The second.
    """
    words = _words(read_passages(timed))
    confidences = np.minimum([word.confidence for word in words], 1.0)  # Rounding may pass 1.
    name = to_bytes(recording)
    details = confidences.ctypes, len(words), name, len(name), int32("channel", channel)
    return _content(_to_ctm, words, frame_seconds, *details)


def to_textgrid(timed: Timed, frame_seconds: float, *, duration: float = 0.0) -> str:
    """Praat's TextGrid, with the tiers "segments" and "words".

    Options:
        duration: The recording's, in seconds. The grid ends there, or with the last word if that is later.
    """
    passages = read_passages(timed)
    cues = [*(passage.whole() for passage in passages), *_words(passages)]
    tier_offsets = np.array([0, len(passages), len(cues)], np.int64)
    names, name_offsets = pack_strings(["segments", "words"])
    details = tier_offsets.ctypes, names, name_offsets.ctypes, 2, float(duration)
    return _content(_to_textgrid, cues, frame_seconds, *details)


def write_cues(
    path: str | os.PathLike[str],
    timed: Timed,
    frame_seconds: float,
    *,
    line_width: int | None = None,
    duration: float = 0.0,
    recording: str | None = None,
) -> None:
    """Writes a file in UTF-8, in the format of its suffix: .srt, .vtt, .ctm or .TextGrid.

    Options:
        line_width: For subtitles, as in to_srt.
        duration: For a TextGrid, as in to_textgrid.
        recording: For CTM, as in to_ctm. None means the file's name, less its suffix.
    """
    file = Path(path)
    match file.suffix.lower():
        case ".srt":
            content = to_srt(timed, frame_seconds, line_width=line_width)
        case ".vtt":
            content = to_webvtt(timed, frame_seconds, line_width=line_width)
        case ".ctm":
            content = to_ctm(timed, frame_seconds, recording=file.stem if recording is None else recording)
        case ".textgrid":
            content = to_textgrid(timed, frame_seconds, duration=duration)
        case _:
            raise ValueError(f"{file} must end in .srt, .vtt, .ctm or .TextGrid")
    write_file(file, content.encode())


def _words(passages: list[Passage]) -> list[Cue]:
    return [word for passage in passages for word in passage.words]


def _subtitles(timed: Timed, frame_seconds: float, line_width: int | None) -> list[Cue]:
    passages = read_passages(timed)
    if line_width is None and not isinstance(timed, Transcript):
        return [passage.whole() for passage in passages]
    width = _USUAL_LINE_WIDTH if line_width is None else int32("line_width", line_width)
    if width < 1:
        raise ValueError(f"line_width is {width}; it must be at least 1")
    longest_pause = _LONGEST_PAUSE_SECONDS / _checked(frame_seconds)
    return [cue for passage in passages for cue in cut_into_cues(passage, width, longest_pause)]


def _checked(frame_seconds: float) -> float:
    if not 0 < frame_seconds < math.inf:
        raise ValueError(f"frame_seconds is {frame_seconds}; it must be above 0, such as 0.02 for wav2vec2")
    return float(frame_seconds)


def _content(write: Callable[..., None], cues: Sequence[Cue], frame_seconds: float, *details: object) -> str:
    texts, offsets = pack_strings([cue.text for cue in cues])
    times = np.array([(cue.start, cue.end) for cue in cues], np.float64) * _checked(frame_seconds)
    arguments, size = (texts, offsets.ctypes, times.ctypes, *details), c_int64()
    write(*arguments, None, 0, byref(size))
    file = create_string_buffer(size.value)
    write(*arguments, file, len(file), byref(size))
    return file.raw.decode()
