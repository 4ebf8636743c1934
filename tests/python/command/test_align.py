"""librnnt align, with a tiny model."""

import json
from pathlib import Path

import pytest
from spoken import speak
from tiny_wav2vec2 import recording

from librnnt.command.sentences import split

pytestmark = pytest.mark.frameworks

# The first sentence straddles two chunks, and two blocks of the file.
SAID = "hello " * 82 + "the cat sat on two mats by the way it was a very fine day for all of us"
TEXT = "The cat sat\non 2 mats. Nobody read this.\n\n“It was a very fine way for all of us!”\n"
SUBTITLES = """1
00:00:19,680 --> 00:00:20,580
The cat sat on 2 mats.

2
00:00:21,080 --> 00:00:22,500
“It was a very fine way for all of us!”

"""


@pytest.fixture
def run(command):
    import soundfile

    soundfile.write("talk.flac", recording(speak(SAID)), 16000)
    Path("talk.txt").write_text(TEXT, encoding="utf-8")
    return lambda *arguments: command("align", *arguments)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_subtitles_and_the_list_of_faults(run, encoding, newline):
    Path("talk.txt").write_text(TEXT, encoding=encoding, newline=newline)
    status, output, report = run("talk.flac", "talk.txt", "talk.srt", "--doubt", "0.7")
    assert (status, output, Path("talk.srt").read_text(encoding="utf-8")) == (0, "", SUBTITLES)
    assert report.splitlines() == [
        "line 2: not spoken: Nobody read this.",
        "line 4: doubtful at 0:00:21 [way]: “It was a very fine way for all of us!”",
        "Found 2 of 3 segments.",
    ]


def test_subtitles_with_wrong_times_are_put_right(run):
    Path("old.srt").write_text(SUBTITLES.replace("00:00:2", "00:07:2"), encoding="utf-8")
    assert run("talk.flac", "old.srt")[:2] == (0, SUBTITLES)


@pytest.mark.parametrize(
    "content",
    [
        "WEBVTT\nKind: captions\nLanguage: en\n\nSTYLE\n::cue { color: red }\n\nNOTE by\nhand\n\n"
        "3f2a/12-0\n00:01.000 --> 00:02.000 align:start\n<v Al Smith>The<00:01.400><c> cat</c> sat</v>\n\n"
        "00:02.000 --> 00:03.000\nNOTE 1 &lt; 2 &amp; 3\n",
        '1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>The</i> <font color="#ff0">cat</font> sat\n'
        "2\n00:00:02,000 --> 00:00:03,000\nNOTE 1 < 2 & 3\n",
    ],
)
def test_only_the_text_of_cues_counts(content):
    found = split(content, by_lines=False)
    assert [sentence.text for sentence in found] == ["The cat sat", "NOTE 1 < 2 & 3"]
    assert found[1].line == content.count("\n")


def test_plain_text_has_no_markup():
    lines = ["Kind: <i>one</i> &amp; {\\two}", "NOTE three"]
    assert [sentence.text for sentence in split("\n\n".join(lines), by_lines=False)] == lines


@pytest.mark.parametrize(("clear", "status"), [(0, 1), (1, 1), (3, 0)])
def test_a_text_of_which_hardly_a_word_fits(run, clear, status):
    import soundfile

    said = "cat " * 15
    rivals = {place: ("xyz"[place % 4], -1.5) for place in range(4 * clear, len(said)) if said[place] != " "}
    soundfile.write("talk.flac", recording(speak(said, rivals)), 16000)
    Path("talk.txt").write_text(said)
    assert run("talk.flac", "talk.txt")[0] == status
    assert run("talk.flac", "talk.txt", "--doubt", "0")[0] == 0


def test_json(run):
    first, second, _ = json.loads(run("talk.flac", "talk.txt", "--format", "json")[1])["segments"]
    assert first["words"][1] == {
        "text": "cat",
        "start": 19.84,
        "end": 19.94,
        "confidence": pytest.approx(1, 0.01),
    }
    assert (second["text"], second["start"]) == ("Nobody read this.", None)


def test_no_output_replaces_the_text(run):
    Path("old.srt").write_text(SUBTITLES, encoding="utf-8")
    status, _, errors = run("talk.flac", "old.srt", "-o", "./old.srt")
    assert status == 2 and "would replace the input" in errors


def test_a_textgrid_and_a_picture(run):
    Path("talk.txt").write_text(TEXT + "$\\no{formula$", encoding="utf-8")
    run("talk.flac", "talk.txt", "talk.TextGrid", "--picture", "talk.svg")
    assert (
        'xmin = 19.84 \n            xmax = 19.94 \n            text = "cat"'
        in Path("talk.TextGrid").read_text()
    )
    assert "Nobody read this." in Path("talk.svg").read_text()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("utf-16"), "is not UTF-8"),
        (b"\n...\n", "has no words"),
        ("Привет всем.".encode(), "can spell only 0 of 2 words"),
        (b"Please hold the line.", "does not seem to hold this text"),
    ],
)
def test_a_wrong_text_writes_nothing(run, content, message):
    Path("talk.txt").write_bytes(content)
    status, _, errors = run("talk.flac", "talk.txt", "talk.srt")
    assert status == 1 and message in errors
    assert not Path("talk.srt").exists()


def test_splitting():
    text = 'Title\n \n1. Mr. J. Smith paid $1.50. "Why?" she\nasked.\n\n* * *\n\n你好。再见。'
    assert split(text, by_lines=False) == [
        ("Title", 1),
        ("1. Mr. J. Smith paid $1.50.", 3),
        ('"Why?" she\nasked.', 3),
        ("你好。", 8),
        ("再见。", 8),
    ]
    assert split("One. Two\nthree\n", by_lines=True) == [("One. Two", 1), ("three", 2)]
    assert split("no marks\nat all\n", by_lines=False) == [("no marks", 1), ("at all", 2)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["all in small letters.", "ask mr. smith.", "so it ends."],
        ["პირველი წინადადება.", "მეორე."],
        ["یہ ایک ہے\u06d4", "وہ دو ہے\u06d4"],
        ["„Ja.“", "»Nein.«", "« Oui. »", "Il part.", "»Gut.«"],
        ["One.[1]", "**Two.**", "_Three._", "Four."],
    ],
)
def test_ends_of_sentences(sentences):
    assert [sentence.text for sentence in split(" ".join(sentences), by_lines=False)] == sentences


def test_wrapped_chinese_gains_no_space():
    assert split("今天天气\n很好。明天\n下雨。", by_lines=False) == [
        ("今天天气很好。", 1),
        ("明天下雨。", 2),
    ]
