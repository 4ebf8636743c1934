"""Logits, log-probabilities and probabilities give the same result, and masked frames spoil nothing."""

import numpy as np
import pytest
from spoken import LETTERS, speak

import librnnt
from librnnt.pyctcdecode import build_ctcdecoder

LOGITS = (
    speak("the cat sat", lead=7)
    + np.random.default_rng(0).standard_normal((22, len(LETTERS)), np.float32) / 2
)
LOG_PROBS = LOGITS - np.logaddexp.reduce(LOGITS, 1, keepdims=True)
LABELS = LETTERS.spell("the cat sat")


def in_chunks(stream, scores):
    for _ in range(2):
        stream.reset()
        for chunk in np.split(scores, [0, 1, 9]):
            stream.feed(chunk)
    return stream.finish()


CALLS = {
    "decode": lambda x: librnnt.CtcDecoder(LETTERS).decode(x).score,
    "batch": lambda x: librnnt.CtcDecoder(LETTERS).decode_batch([x, x[:5]])[0].score,
    "text stream": lambda x: in_chunks(librnnt.CtcDecoder(LETTERS).stream(), x).score,
    "drop-in": lambda x: build_ctcdecoder(LETTERS.tokens).decode_beams(x)[0].logit_score,
    "align_text": lambda x: librnnt.align_text(x, "the cat sat", LETTERS)[0].confidence,
    "ctc_align": lambda x: librnnt.ctc_align(x, LABELS).scores,
    "greedy": lambda x: librnnt.ctc_greedy_search(x)[0].score,
    "beam": lambda x: librnnt.ctc_beam_search(x)[0].score,
    "token stream": lambda x: in_chunks(librnnt.CtcStream(len(LETTERS)), x)[0].score,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_each_kind_gives_the_same_result(call):
    expected = call(LOG_PROBS)
    for scores in LOGITS, LOGITS - 30, np.exp(LOG_PROBS):
        assert call(scores) == pytest.approx(expected, abs=1e-4)
    # As bfloat16 holds them.
    rounded = (np.exp(LOG_PROBS).view(np.uint32) + 0x8000 & 0xFFFF0000).view(np.float32)
    assert call(rounded) == pytest.approx(expected, abs=0.05)


def test_probabilities_of_zero_and_rows_of_padding():
    certain = np.concatenate([speak("the cat", lead=1), np.zeros((5, len(LETTERS)))]).astype(np.float16)
    assert librnnt.CtcDecoder(LETTERS).decode(certain).text == "the cat"
    assert librnnt.align_text(certain, "the cut", LETTERS, skippable=False)[0].end == 13


def test_the_padding_of_a_batch_does_not_count():
    scores = np.full((1, 9, 2), 50.0)
    scores[0, :2] = np.log(0.49)
    assert librnnt.ctc_greedy_search(scores, [2])[0][0].score == pytest.approx(2 * np.log(0.49))


@pytest.mark.parametrize("mask", [-100, -1e4, -1e9, -1e30, np.finfo(np.float32).min])
@pytest.mark.parametrize("scores", [LOGITS, LOG_PROBS], ids=["logits", "log-probabilities"])
def test_masked_frames(scores, mask):
    masked = np.insert(scores, [7] * 3, mask, axis=0)
    assert librnnt.CtcDecoder(LETTERS).decode(masked).text == "the cat sat"
    found = librnnt.align_text(masked, ["the", "cat sat"], LETTERS)
    assert [(segment.start, segment.end) for segment in found] == [(0, 5), (11, 24)]
    starts = librnnt.ctc_align(masked, LABELS).spans[:, 0]
    assert starts[5:].tolist() == [2 * place + 3 for place in range(5, 11)]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("mask", [0, -100])
@pytest.mark.parametrize("places", [[0], [7, 7], [22] * 200], ids=["first", "within", "last"])
def test_padding_is_silence_in_each_kind(call, mask, places):
    silence = np.where(np.arange(len(LETTERS)) == 0, 0, -40)
    expected = call(np.insert(LOG_PROBS, places, silence, axis=0))
    for scores in LOGITS, LOG_PROBS, np.exp(LOG_PROBS):
        assert call(np.insert(scores, places, mask, axis=0)) == pytest.approx(expected, abs=1e-4)


def test_padding_writes_no_class_zero():
    scores = np.r_[9 * np.eye(4)[[1, 3, 2]], np.full((3, 4), -1e30)]
    assert list(librnnt.ctc_greedy_search(scores, blank=3)[0].tokens) == [1, 2]
