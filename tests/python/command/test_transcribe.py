"""librnnt transcribe, with a tiny model."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import run
from spoken import speak, write_model
from tiny_wav2vec2 import recording

pytestmark = pytest.mark.frameworks


def write_audio(name, samples):
    import soundfile

    soundfile.write(name, samples, 16000)


@pytest.fixture
def transcribe(command):
    write_audio("cut.wav", recording(speak("the cut sat", {5: ("a", 1)})))
    return lambda *arguments: command("transcribe", *arguments)


def test_a_language_model_and_hotwords(transcribe, tmp_path):
    Path("hotwords.txt").write_bytes(b"\xef\xbb\xbfCat\r\n\r\n")
    assert transcribe("cut.wav") == (0, "the cut sat\n", "")
    assert transcribe("cut.wav", "--language-model", write_model(tmp_path))[:2] == (0, "the cat sat\n")
    assert transcribe("cut.wav", "--hotword-file", "hotwords.txt")[:2] == (0, "the cat sat\n")
    assert transcribe("cut.wav", "--hotword", "cut", "--hotword-weight", -2)[:2] == (0, "the cat sat\n")


def test_the_times_of_a_recording_of_several_windows(transcribe):
    write_audio("long.flac", recording(speak("is here " * 140)))
    status, output, _ = transcribe("long.flac", "--times")
    expected = [
        f"{(16 * repeat + start) / 50:.2f}\t{(16 * repeat + end) / 50:.2f}\t1.00\t{word}"
        for repeat in range(140)
        for word, start, end in [("is", 0, 3), ("here", 6, 13)]
    ]
    assert (status, output.splitlines()) == (0, expected)


def test_each_format(transcribe):
    import srt
    import webvtt

    for name in "a.json", "a.srt", "a.vtt", "a.ctm", "a.txt":
        assert transcribe("cut.wav", "-o", name) == (0, "", "")
    found = json.loads(Path("a.json").read_text())
    assert (found["text"], found["words"][1]["start"], found["words"][1]["end"]) == (
        "the cut sat",
        0.16,
        0.26,
    )
    assert [cue.content for cue in srt.parse(Path("a.srt").read_text())] == ["the cut sat"]
    assert [cue.text for cue in webvtt.read("a.vtt")] == ["the cut sat"]
    assert [line.split()[4] for line in Path("a.ctm").read_text().splitlines()] == ["the", "cut", "sat"]
    assert Path("a.txt").read_text() == "the cut sat\n"


def test_a_bad_file_does_not_stop_the_others(transcribe):
    Path("text.wav").write_text("not audio")
    write_audio("short.wav", np.zeros(10))
    status, output, errors = transcribe("text.wav", "missing.wav", "short.wav", "cut.wav")
    assert (status, output) == (1, "short.wav\t\ncut.wav\tthe cut sat\n")
    assert "text.wav cannot be read as audio" in errors and "missing.wav" in errors
    assert transcribe("text.wav", "cut.wav", "--output-dir", "out", "--format", "srt")[0] == 1
    assert os.listdir("out") == ["cut.srt"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cut.wav -o link.txt", "would replace the input cut.wav"),
        ("cut.wav --hotword-file cut.txt --output-dir .", "would replace the input cut.txt"),
        ("cut.wav other/cut.flac --output-dir out", "would be written twice"),
        ("cut.wav -o nowhere/cut.txt", "a folder that exists"),
        ("cut.wav -o cut.mp3", "must end in"),
        ("cut.wav --format json -o cut.srt", "must end in .json"),
        ("cut.wav cut.wav --format srt", "a file each"),
        ("cut.wav --beam-width 0", "--beam-width"),
    ],
)
def test_a_wrong_command_line(transcribe, arguments, message):
    os.link("cut.wav", "link.txt")
    Path("cut.txt").write_text("cat")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, _, errors = transcribe(*arguments.split())
    assert status == 2 and message in errors
    assert before == {path: path.read_bytes() for path in before}


def test_a_model_that_cannot_recognise_speech(transcribe, tiny_wav2vec2):
    import transformers

    shutil.copytree(tiny_wav2vec2, "pretrained")
    transformers.Wav2Vec2Model.from_pretrained(tiny_wav2vec2).save_pretrained("pretrained")
    transformers.BertConfig().save_pretrained("bert")
    for name, change in ("mistyped", {"hidden_size": "x"}), ("misfit", {"vocab_size": 99}):
        config = shutil.copytree(tiny_wav2vec2, Path(name)) / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | change))
    for name, message in (
        ("mistyped", "hidden_size"),
        ("misfit", "the shape of lm_head"),
        ("./nowhere", "./nowhere does not exist"),
        ("pretrained", "no weights for lm_head"),
        ("bert", "neither CTC"),
        ("cut.wav", "a file"),
    ):
        status, _, errors = transcribe("cut.wav", "--model", name)
        assert status == 1 and message in errors


def test_silence_gives_no_text_and_loading_no_report(transcribe, tiny_wav2vec2, caplog, monkeypatch):
    import transformers

    model = transformers.Wav2Vec2ForCTC.from_pretrained(shutil.copytree(tiny_wav2vec2, "eager"))
    model.lm_head.bias.data[5] = 3
    del model.wav2vec2.masked_spec_embed
    model.save_pretrained("eager")
    write_audio("silence.wav", np.zeros(16000))
    monkeypatch.setattr(transformers.logging.get_logger(), "propagate", True)
    assert transcribe("silence.wav", "--model", "eager") == (0, "\n", "")
    assert not caplog.text


def test_a_missing_extra_is_named(transcribe, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    status, _, errors = transcribe("cut.wav")
    assert status == 1 and "needs av: run `pip install torch transformers av tqdm`" in errors


def test_config_and_help_import_no_extra():
    for words, shown in (["config"], "librnnt"), (["transcribe", "--help"], "--hotword"):
        program = "import sys; sys.modules.update(av=None, transformers=None); import librnnt.__main__"
        assert shown in run(sys.executable, "-c", program, *words)
