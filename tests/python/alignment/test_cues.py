"""Alignments and transcripts in each format, read back by other projects' parsers."""

import html
import itertools
import math
import unicodedata

import pytest
from spoken import LETTERS, TOKENS, speak

import librnnt

# Those packages are not in the environment of `make check`.
uses_a_parser = pytest.mark.frameworks

AWKWARD = [
    'He said "stop" --> <i>now</i> & {left}',
    "Nobody read this one.",
    "one\r\n\r\n2\n00:00:01,000 --> 00:00:02,000\n \nNOTE three",
    "“Café” &amp; tea",
]
SAID = "he said stop i now i and left well so one two at some time to another note three cafe and tea"
HOURS = 50.0
"""Seconds in a frame, so that times pass an hour."""


@pytest.fixture(scope="module")
def awkward():
    found = librnnt.align_text(speak(SAID), AWKWARD, LETTERS, skippable=[False, True, False, False])
    assert [segment.spoken for segment in found] == [True, False, True, True]
    assert found[-1].start * HOURS > 3600
    return found


def spoken(items):
    return [(item.text, item.start * HOURS, item.end * HOURS) for item in items if item.spoken]


def words_of(found):
    return [word for segment in found for word in segment.words if word.spoken]


def subtitles(found):
    """Their text loses only its blank lines."""
    return [("\n".join(filter(str.strip, text.splitlines())), *times) for text, *times in spoken(found)]


@uses_a_parser
def test_srt_is_read_back(awkward):
    import srt

    cues = list(srt.parse(librnnt.to_srt(awkward, HOURS, longest=math.inf)))
    seen = [unicodedata.normalize("NFKC", cue.content).replace("\u2060", "") for cue in cues]
    times = [(cue.start.total_seconds(), cue.end.total_seconds()) for cue in cues]
    assert [(text, *span) for text, span in zip(seen, times, strict=True)] == subtitles(awkward)
    assert [cue.index for cue in cues] == [1, 2, 3]


@uses_a_parser
def test_webvtt_is_read_back(awkward):
    import webvtt

    cues = webvtt.from_string(librnnt.to_webvtt(awkward, HOURS, longest=math.inf))
    seen = [(html.unescape(cue.text), cue.start_in_seconds, cue.end_in_seconds) for cue in cues]
    assert seen == subtitles(awkward)


@uses_a_parser
def test_ctm_is_read_back(awkward, tmp_path):
    from lhotse import SupervisionSegment, SupervisionSet

    librnnt.write_cues(tmp_path / "my talk.ctm", awkward, HOURS)
    whole = SupervisionSet.from_segments([SupervisionSegment("all", "my_talk", 0, 20000)])
    items = whole.with_alignment_from_ctm(tmp_path / "my talk.ctm")["all"].alignment["word"]
    words = words_of(awkward)
    assert [(item.symbol, item.start, item.end) for item in items] == spoken(words)
    assert [item.score for item in items] == pytest.approx([word.confidence for word in words], abs=5e-4)


@uses_a_parser
def test_textgrid_is_read_back(awkward, tmp_path):
    from praatio import textgrid

    librnnt.write_cues(tmp_path / "talk.TextGrid", awkward, HOURS, duration=20000)
    grid = textgrid.openTextgrid(tmp_path / "talk.TextGrid", includeEmptyIntervals=True)
    assert grid.tierNames == ("segments", "words")
    for tier, items in zip(grid.tiers, [awkward, words_of(awkward)], strict=True):
        seen = [(label, start, end) for start, end, label in tier.entries if label]
        assert seen == [(" ".join(text.split()), *times) for text, *times in spoken(items)]
        assert [entry.start for entry in tier.entries] + [20000] == [0] + [
            entry.end for entry in tier.entries
        ]


def test_a_transcript_in_each_format(tmp_path):
    found = librnnt.CtcDecoder(LETTERS).decode(speak(" the cat"))
    assert librnnt.to_srt(found, 0.02) == "1\n00:00:00,040 --> 00:00:00,740\nthe cat\n\n"
    assert librnnt.to_webvtt(found, 0.02) == "WEBVTT\n\n00:00:00.040 --> 00:00:00.740\nthe cat\n\n"
    assert librnnt.to_ctm(found, 0.02, recording="a", channel=2) == (
        "a 2 0.040 0.100 the 1.000\na 2 0.200 0.100 cat 1.000\n"
    )
    assert 'xmin = 0.2 \n            xmax = 0.3 \n            text = "cat"' in librnnt.to_textgrid(
        found, 0.02
    )
    for suffix, write in (".SRT", librnnt.to_srt), (".vtt", librnnt.to_webvtt):
        librnnt.write_cues(tmp_path / f"a{suffix}", found, 0.02)
        assert (tmp_path / f"a{suffix}").read_text() == write(found, 0.02)


def test_nothing_spoken():
    for nothing in [], librnnt.CtcDecoder(LETTERS).decode(speak(" ")):
        assert librnnt.to_srt(nothing, 0.02) == librnnt.to_ctm(nothing, 0.02) == ""
        assert librnnt.to_textgrid(nothing, 0.02, duration=3).count("xmax = 3 ") == 5


def cue_texts(timed, frame_seconds=0.02, **options):
    return [
        cue.split("\n", 2)[2] for cue in librnnt.to_srt(timed, frame_seconds, **options).split("\n\n")[:-1]
    ]


def test_long_segments_are_cut_at_punctuation():
    text = "— When the rain had stopped at last, we went out to look at the river, which was high."
    found = librnnt.align_text(speak(" ".join(text[2:].lower().replace(",", "")[:-1].split())), text, LETTERS)
    assert cue_texts(found) == [text]
    assert cue_texts(found, line_width=26) == [
        "— When the rain had\nstopped at last,",
        "we went out to look at\nthe river, which was high.",
    ]
    for width in range(1, 100):
        cues = cue_texts(found, line_width=width)
        assert " ".join(cues).split() == text.split()
        assert max(cue.count("\n") for cue in cues) <= 1
        for line in itertools.chain.from_iterable(map(str.splitlines, cues)):
            assert len(line) <= width or " " not in line.removeprefix("— ")


def test_a_transcript_is_cut_at_pauses_and_by_width():
    decode = librnnt.CtcDecoder(LETTERS).decode
    assert cue_texts(decode(speak("the cat" + " " * 50 + "sat here"))) == ["the cat", "sat here"]
    line = " ".join(["abcdef"] * 6)
    assert cue_texts(decode(speak("abcdef " * 24))) == [f"{line}\n{line}"] * 2


def test_ideographs_are_twice_as_wide_and_get_no_spaces():
    tokens = [*TOKENS, *"一二三四五六"]
    found = librnnt.align_text(
        speak("一二三四五六", tokens=tokens), "一二三、四五六。", librnnt.Vocabulary(tokens)
    )
    assert cue_texts(found, line_width=8) == ["一二三、\n四五六。"]


def lines_of(said, typed, width):
    tokens = [*TOKENS, *sorted(set(said) - {*TOKENS, " "})]
    found = librnnt.align_text(speak(said, tokens=tokens), typed, librnnt.Vocabulary(tokens))
    return "\n".join(cue_texts(found, line_width=width)).split("\n")


@pytest.mark.parametrize("width", range(16, 43, 2))
def test_titles_initials_and_opening_marks_stay_with_what_follows(width):
    typed = "Yesterday we finally went to see Dr. Okafor and J. Smith, who said : « Come in » at once."
    said = "yesterday we finally went to see doctor okafor and jay smith who said come in at once"
    for line in lines_of(said, typed, width):
        assert not line.endswith(("Dr.", "J.", "«"))
        assert not line.startswith(("»", ":"))


@pytest.mark.parametrize("width", range(8, 20))
def test_no_line_breaks_within_a_syllable(width):
    japanese, thai = (
        "きょうはちょっとコンピューターのキャッシュをチェックしてから",
        "เราไปโรงเรียนแต่เช้าและกำลังจะไปเที่ยวทะเล",
    )
    assert not any(line[0] in "ょっャュッェー" for line in lines_of(japanese, japanese, width))
    assert not any(line[-1] in "เแโไ" or line[0] in "าะำ" for line in lines_of(thai, thai, width))


def test_each_speaker_keeps_a_line_and_wrapped_text_does_not():
    assert lines_of("are you in yes", "- Are you in?\n- Yes.", 42) == ["- Are you in?", "- Yes."]
    assert lines_of("are you in yes", "ANN: Are you in?\nBO: Yes.", 42) == ["ANN: Are you in?", "BO: Yes."]
    assert lines_of("are you in", "Are you\nin?", 42) == ["Are you in?"]


@uses_a_parser
def test_cues_last_neither_too_short_nor_too_long_and_never_overlap():
    import srt

    counting = "one two three four five six seven eight nine ten".replace(" ", " " * 30)
    heard = librnnt.CtcDecoder(LETTERS).decode(speak("no" + " " * 100 + counting))
    aligned = librnnt.align_text(
        speak("no so " + counting), ["No.", "So", " ".join(counting.split())], LETTERS
    )
    for timed in heard, aligned:
        cues = list(srt.parse(librnnt.to_srt(timed, 0.02)))
        assert " ".join(cue.content for cue in cues).endswith("nine ten")
        for cue, after in zip(cues, [*cues[1:], None], strict=True):
            assert (cue.end - cue.start).total_seconds() <= 7
            assert (cue.end - cue.start).total_seconds() >= 0.7 or cue.end == after.start
            assert after is None or cue.end <= after.start


def test_chunks_become_one_file():
    chunks = librnnt.CtcDecoder(LETTERS).decode_batch([speak("the cat"), speak(" "), speak("sat")])
    assert librnnt.to_webvtt(chunks, 0.02, offset=[0, 30, 60.5]) == (
        "WEBVTT\n\n00:00:00.000 --> 00:00:00.700\nthe cat\n\n00:01:00.500 --> 00:01:01.200\nsat\n\n"
    )
    aligned = librnnt.align_text(speak("sat"), "Sat.", LETTERS)
    assert librnnt.to_ctm([aligned, chunks[2]], 0.02, channel="A", offset=[1, 2]) == (
        "recording A 1.000 0.100 Sat. 1.000\nrecording A 2.000 0.100 sat 1.000\n"
    )
    with pytest.raises(ValueError, match="give offset a list"):
        librnnt.to_srt(chunks, 0.02)


@uses_a_parser
def test_words_on_one_frame_share_its_time_in_a_textgrid(tmp_path):
    from praatio import textgrid

    words = [librnnt.Word("I", 10, 10, 1), librnnt.Word("am", 10, 12, 1), librnnt.Word("here", 12, 14, 1)]
    librnnt.write_cues(
        tmp_path / "a.TextGrid", librnnt.Transcript("I am here", 0, 0, 0, 0, words, [], [], [], []), 0.1
    )
    tier = textgrid.openTextgrid(tmp_path / "a.TextGrid", includeEmptyIntervals=False).tiers[1]
    assert list(map(tuple, tier.entries)) == [(1, 1.1, "I"), (1.1, 1.2, "am"), (1.2, 1.4, "here")]


def test_bad_input_leaves_a_file_as_it_was(awkward, tmp_path):
    path = tmp_path / "a.srt"
    path.write_text("kept")
    for error, message, timed, frame_seconds, options in [
        (ValueError, "frame_seconds is 0", awkward, 0, {}),
        (ValueError, "frame_seconds is nan", awkward, float("nan"), {"line_width": 9}),
        (ValueError, "line_width is 0", awkward, 1, {"line_width": 0}),
        (ValueError, "shortest is 9", awkward, 1, {"shortest": 9}),
        (ValueError, "timed has 4 items", awkward, 1, {"offset": [0, 1]}),
        (TypeError, "must be a Transcript or what align_text returns", ["text"], 1, {}),
    ]:
        with pytest.raises(error, match=message):
            librnnt.write_cues(path, timed, frame_seconds, **options)
    assert path.read_text() == "kept"
    with pytest.raises(ValueError, match=r"a\.txt must end in \.srt"):
        librnnt.write_cues(tmp_path / "a.txt", awkward, 1)
