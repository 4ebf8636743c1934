"""examples/python/subtitles.py, with a tiny model."""

import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from spoken import speak
from tiny_wav2vec2 import recording, save_model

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


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def example(tmp_path, monkeypatch):
    import soundfile

    monkeypatch.syspath_prepend(ROOT / "examples" / "python")
    monkeypatch.chdir(tmp_path)
    soundfile.write("talk.flac", recording(speak(SAID)), 16000)
    Path("talk.txt").write_text(TEXT, encoding="utf-8")
    import subtitles

    return subtitles


@pytest.fixture
def run(example, folder, monkeypatch):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["subtitles.py", "--model", str(folder), *arguments])
        example.main()

    return call


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_subtitles_and_the_list_of_faults(run, capsys, encoding, newline):
    Path("talk.txt").write_text(TEXT, encoding=encoding, newline=newline)
    run("talk.flac", "talk.txt", "talk.srt", "--doubt", "0.7")
    assert Path("talk.srt").read_text(encoding="utf-8") == SUBTITLES
    assert capsys.readouterr().out.splitlines() == [
        "line 2: not spoken: Nobody read this.",
        "line 4: doubtful at 0:00:21 [way]: “It was a very fine way for all of us!”",
        "Found 2 of 3 segments.",
    ]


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
    with pytest.raises(SystemExit, match=message):
        run("talk.flac", "talk.txt", "talk.srt")
    assert not Path("talk.srt").exists()


def test_splitting(example):
    text = 'Title\n \n1. Mr. J. Smith paid $1.50. "Why?" she\nasked.\n\n* * *\n\n你好。再见。'
    assert example.split(text, by_lines=False) == [
        ("Title", 1),
        ("1. Mr. J. Smith paid $1.50.", 3),
        ('"Why?" she asked.', 3),
        ("你好。", 8),
        ("再见。", 8),
    ]
    assert example.split("One. Two\nthree\n", by_lines=True) == [("One. Two", 1), ("three", 2)]
    assert example.split("no marks\nat all\n", by_lines=False) == [("no marks", 1), ("at all", 2)]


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
def test_ends_of_sentences(example, sentences):
    assert [sentence.text for sentence in example.split(" ".join(sentences), by_lines=False)] == sentences


def test_wrapped_chinese_gains_no_space(example):
    assert example.split("今天天气\n很好。明天\n下雨。", by_lines=False) == [
        ("今天天气很好。", 1),
        ("明天下雨。", 2),
    ]


@pytest.mark.parametrize("name", ["tones.wav", "tones.mp3"])
def test_blocks_are_read_as_the_whole_would_be(example, name):
    import soundfile
    import soxr
    from audio import read_blocks

    soundfile.write(name, np.sin(np.arange(12 * 44100)[:, None] / [9, 17]) / 2, 44100)
    whole = soxr.resample(soundfile.read(name, dtype="float32")[0].mean(1), 44100, 16000)
    blocks = list(read_blocks(Path(name)))
    assert max(map(len, blocks)) < 11 * 16000
    np.testing.assert_allclose(np.concatenate(blocks), whole, atol=1e-5)
