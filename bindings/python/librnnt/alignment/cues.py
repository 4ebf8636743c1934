"""Alignments and transcripts as subtitles, CTM and Praat's TextGrid.

Each function takes what align_text or a decoder returns, or a list of those, and the seconds of one frame,
such as 0.02 for wav2vec2. Unspoken text is left out. rnnt_cues.h says how each format keeps text from being
read as markup.
"""

import os
from collections.abc import Callable, Sequence
from ctypes import byref, c_int64, create_string_buffer
from pathlib import Path

import numpy as np

from .._files import write_file
from .._native.declarations import RNNT_LINE_WIDTH, RNNT_LONGEST_CUE, RNNT_SHORTEST_CUE, CueLayout
from .._native.handles import pack_strings, to_bytes
from .._native.library import function, int32
from .passages import Cue, Offset, Passage, Timed, read_passages

__all__ = ["to_ctm", "to_srt", "to_textgrid", "to_webvtt", "write_cues"]

_lay_out = function("rnnt_cues_lay_out")
_to_srt = function("rnnt_cues_to_srt")
_to_webvtt = function("rnnt_cues_to_webvtt")
_to_ctm = function("rnnt_cues_to_ctm")
_to_textgrid = function("rnnt_cues_to_textgrid")


def to_srt(
    timed: Timed,
    frame_seconds: float,
    *,
    line_width: int | None = None,
    shortest: float = RNNT_SHORTEST_CUE,
    longest: float = RNNT_LONGEST_CUE,
    offset: Offset = 0.0,
) -> str:
    """SubRip subtitles.

    >>> found = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go"])).decode(np.eye(2))
    >>> print(librnnt.to_srt(found, frame_seconds=0.02).strip())
    1
    00:00:00,020 --> 00:00:00,720
    go

    Options:
        line_width: Cuts the text into cues of up to two lines this wide, at pauses and punctuation where it
            can. None cuts an aligned segment only if it is too long, and a Transcript at 42.
        shortest: The fewest seconds that a cue stays, unless the next one starts.
        longest: The most.
        offset: Seconds to add to every time; or for each item of a list, where it begins.
    """
    return _subtitles(_to_srt, read_passages(timed, frame_seconds, offset), line_width, shortest, longest)


def to_webvtt(
    timed: Timed,
    frame_seconds: float,
    *,
    line_width: int | None = None,
    shortest: float = RNNT_SHORTEST_CUE,
    longest: float = RNNT_LONGEST_CUE,
    offset: Offset = 0.0,
) -> str:
    r"""WebVTT subtitles.

    >>> found = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go"])).decode(np.eye(2))
    >>> librnnt.to_webvtt(found, frame_seconds=0.02, offset=60)
    'WEBVTT\n\n00:01:00.020 --> 00:01:00.720\ngo\n\n'

    Options:
        line_width: As in to_srt.
        shortest: As in to_srt.
        longest: As in to_srt.
        offset: As in to_srt.
    """
    return _subtitles(_to_webvtt, read_passages(timed, frame_seconds, offset), line_width, shortest, longest)


def to_ctm(
    timed: Timed,
    frame_seconds: float,
    *,
    recording: str = "recording",
    channel: int | str = 1,
    offset: Offset = 0.0,
) -> str:
    r"""NIST's CTM: a line for each word, with its confidence.

    >>> found = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go"])).decode(np.eye(2))
    >>> librnnt.to_ctm(found, frame_seconds=0.02, recording="talk")
    'talk 1 0.020 0.020 go 1.000\n'

    Options:
        recording: The first field of each line.
        channel: The second: a number, or a letter such as "A".
        offset: As in to_srt.
    """
    words = _words(read_passages(timed, frame_seconds, offset))
    confidences = np.minimum([word.confidence for word in words], 1.0)  # Rounding may pass 1.
    name = to_bytes(recording)
    return _content(_to_ctm, words, confidences.ctypes, len(words), name, len(name), _channel_code(channel))


def to_textgrid(timed: Timed, frame_seconds: float, *, duration: float = 0.0, offset: Offset = 0.0) -> str:
    """Praat's TextGrid, with the tiers "segments" and "words".

    >>> found = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go"])).decode(np.eye(2))
    >>> 'text = "go"' in librnnt.to_textgrid(found, frame_seconds=0.02)
    True

    Options:
        duration: The recording's, in seconds. The grid ends there, or with the last word if that is later.
        offset: As in to_srt.
    """
    passages = read_passages(timed, frame_seconds, offset)
    cues = [*(passage.whole() for passage in passages), *_words(passages)]
    tier_offsets = np.array([0, len(passages), len(cues)], np.int64)
    names, name_offsets = pack_strings(["segments", "words"])
    return _content(_to_textgrid, cues, tier_offsets.ctypes, names, name_offsets.ctypes, 2, float(duration))


def write_cues(
    path: str | os.PathLike[str],
    timed: Timed,
    frame_seconds: float,
    *,
    line_width: int | None = None,
    shortest: float = RNNT_SHORTEST_CUE,
    longest: float = RNNT_LONGEST_CUE,
    offset: Offset = 0.0,
    duration: float = 0.0,
    recording: str | None = None,
    channel: int | str = 1,
) -> None:
    r"""Writes a file in UTF-8, in the format of its suffix: .srt, .vtt, .ctm or .TextGrid.

    >>> found = librnnt.CtcDecoder(librnnt.Vocabulary(["<blk>", "▁go"])).decode(np.eye(2))
    >>> librnnt.write_cues("talk.srt", found, frame_seconds=0.02)
    >>> Path("talk.srt").read_text("utf-8")
    '1\n00:00:00,020 --> 00:00:00,720\ngo\n\n'

    Options:
        line_width: As in to_srt.
        shortest: As in to_srt.
        longest: As in to_srt.
        offset: As in to_srt.
        duration: As in to_textgrid.
        recording: As in to_ctm. None is the file's name, less its suffix.
        channel: As in to_ctm.
    """
    file = Path(path)
    match file.suffix.lower():
        case ".srt" | ".vtt" as suffix:
            write = to_srt if suffix == ".srt" else to_webvtt
            content = write(
                timed, frame_seconds, line_width=line_width, shortest=shortest, longest=longest, offset=offset
            )
        case ".ctm":
            name = file.stem if recording is None else recording
            content = to_ctm(timed, frame_seconds, recording=name, channel=channel, offset=offset)
        case ".textgrid":
            content = to_textgrid(timed, frame_seconds, duration=duration, offset=offset)
        case _:
            raise ValueError(f"{file} must end in .srt, .vtt, .ctm or .TextGrid")
    write_file(file, content.encode())


def _channel_code(channel: int | str) -> int:
    if isinstance(channel, str) and len(channel) == 1 and channel.isalpha():
        return -ord(channel)
    number = int(channel) if isinstance(channel, str) and channel.isdecimal() else channel
    if isinstance(number, str) or int32("channel", number) < 0:
        raise ValueError(f"channel is {channel!r}; it must be a number from 0, or one letter")
    return int32("channel", number)


def _words(passages: list[Passage]) -> list[Cue]:
    return sorted((word for passage in passages for word in passage.words), key=lambda word: word.start)


def _subtitles(
    write: Callable[..., None],
    passages: list[Passage],
    line_width: int | None,
    shortest: float,
    longest: float,
) -> str:
    if line_width is None:
        line_width = RNNT_LINE_WIDTH if any(passage.is_transcript for passage in passages) else 0
    elif int32("line_width", line_width) < 1:
        raise ValueError(f"line_width is {line_width}; it must be at least 1")
    texts, offsets = pack_strings([passage.text for passage in passages])
    word_offsets = np.cumsum([0, *(len(passage.words) for passage in passages)], dtype=np.int64)
    places = np.array([place for passage in passages for place in passage.places()], np.int64)
    times = np.array([(word.start, word.end) for passage in passages for word in passage.words], np.float64)
    layout = CueLayout(line_width=line_width, shortest=shortest, longest=longest)
    cue_offsets, cue_times, count = np.empty(len(times) + 1, np.int64), np.empty_like(times), c_int64()
    cues = create_string_buffer(len(texts) + len(times)), cue_offsets.ctypes, cue_times.ctypes
    words = word_offsets.ctypes, places.ctypes, times.ctypes
    _lay_out(texts, offsets.ctypes, len(passages), *words, byref(layout), *cues, byref(count))
    return _file(write, *cues, count.value)


def _content(write: Callable[..., None], cues: Sequence[Cue], *details: object) -> str:
    texts, offsets = pack_strings([cue.text for cue in cues])
    times = np.array([(cue.start, cue.end) for cue in cues], np.float64)
    return _file(write, texts, offsets.ctypes, times.ctypes, *details)


def _file(write: Callable[..., None], *arguments: object) -> str:
    size = c_int64()
    write(*arguments, None, 0, byref(size))
    file = create_string_buffer(size.value)
    write(*arguments, file, len(file), byref(size))
    return file.raw.decode()
