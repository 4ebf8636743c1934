"""TransducerDecoder on the released weights of Parakeet TDT, for eight real utterances."""

import re
import sys

import numpy as np
import pytest
import soundfile
import soxr
import torch
from conftest import ROOT, run
from huggingface_hub import snapshot_download

import librnnt

sys.path.append(str(ROOT / "bench" / "python"))
import parakeet

# From Debian's asterisk-core-sounds-en-wav. Left to itself, Parakeet misspells the name Digium in it.
RECORDING = "/usr/share/asterisk/sounds/en_US_f_Allison/demo-abouttotry.wav"


@pytest.fixture(scope="module")
def folder():
    return snapshot_download(parakeet.MODEL, allow_patterns=["*.json", "model.safetensors"])


@pytest.fixture(scope="module")
def decoder(folder):
    return librnnt.TransducerDecoder(folder, librnnt.Vocabulary.load(folder), projected=True)


@pytest.fixture(scope="module")
def textbook(folder):
    return librnnt.TransducerDecoder(folder, librnnt.Vocabulary.load(folder), projected=True, rescue=False)


@pytest.fixture(scope="module")
def data():
    with np.load(ROOT / "tests" / "data" / "parakeet.npz") as file:
        return dict(file)


@pytest.fixture(scope="module")
def utterances(data):
    return [rows[:length] for rows, length in zip(data["encoder"], data["input_lengths"], strict=True)]


@pytest.fixture(scope="module")
def greedy(decoder, utterances):
    return [decoder.decode(frames) for frames in utterances]


@pytest.mark.parametrize("part", ["tokens", "frames", "durations"])
def test_greedy_equals_transformers(greedy, data, part):
    assert [getattr(found, part) for found in greedy] == [
        row[row >= 0].tolist() for row in data[f"greedy_{part}"]
    ]


def test_batches_and_streams_equal_single_calls(decoder, utterances, greedy):
    assert decoder.decode_batch(utterances) == greedy
    for beam_width in 1, 4:
        stream = decoder.stream(beam_width=beam_width)
        for chunk in np.array_split(utterances[0], 60):
            stream.feed(chunk)
        assert stream.finish() == decoder.decode(utterances[0], beam_width=beam_width)


def test_utterances_end_to_end_lose_no_words(decoder, textbook, utterances, greedy):
    joined, said = np.concatenate(utterances), sum(len(found.words) for found in greedy)
    for beam_width in 1, 4:
        assert len(decoder.decode(joined, beam_width=beam_width).words) == pytest.approx(said, abs=4)
    assert len(textbook.decode(joined).words) < 0.9 * said


def test_the_rescue_leaves_short_utterances_alone(textbook, utterances, greedy):
    assert textbook.decode_batch(utterances) == greedy


def test_a_wide_beams_texts_are_no_less_likely_than_greedy_ones(textbook, utterances, greedy):
    weights = parakeet.download_weights()

    def loss(frames, tokens):
        predicted = parakeet.predict(weights, torch.tensor([tokens]))
        joiner = (
            frames[None].astype(np.float32),
            predicted,
            weights["joint.head.weight"],
            weights["joint.head.bias"],
        )
        design = {"blank": parakeet.BLANK, "durations": parakeet.DURATIONS, "activation": "relu"}
        transcript = [tokens], [len(frames)], [len(tokens)]
        return librnnt.joint_tdt_loss(*joiner, *transcript, **design, gradients=False).costs[0]

    wide = textbook.decode_batch(utterances, beam_width=16)
    for frames, first, found in zip(utterances, greedy, wide, strict=True):
        cost = loss(frames, found.tokens)
        assert cost <= loss(frames, first.tokens)
        # The beam sums only some of the text's paths.
        assert found.acoustic_score <= -cost + 1e-3


def test_the_command_and_the_example_with_a_hotword():
    example = ROOT / "examples" / "python" / "transcribe.py"
    for program in ["-m", "librnnt", "transcribe"], [example]:
        text = run(sys.executable, *program, RECORDING, "--hotword", "Digium")
        assert "a demonstration server located at Digium" in text


def test_the_command_and_the_example_make_subtitles(tmp_path):
    text, example = tmp_path / "talk.txt", ROOT / "examples" / "python" / "subtitles.py"
    text.write_text(
        "I am about to attempt an Inter-Asterisk Exchange connection.\nNobody ever read this line.\n"
    )
    for arguments in ["-m", "librnnt", "align"], [example]:
        subtitles = run(sys.executable, *arguments, RECORDING, text)
        assert subtitles.startswith("1\n00:00:0") and "attempt" in subtitles and "Nobody" not in subtitles


def test_the_manuals_program(tmp_path):
    samples, rate = soundfile.read(RECORDING)
    soundfile.write(tmp_path / "talk.wav", soxr.resample(samples, rate, 16000), 16000)
    (program,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs" / "transducers.md").read_text(), re.S)
    text, *words = run(sys.executable, "-c", program, cwd=tmp_path).splitlines()
    assert "located at Digium" in text and [line.split()[-1] for line in words] == text.split()
