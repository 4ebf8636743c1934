"""Aligning long text that does not match, beside the exact alignment of the text that does."""

import random
import string
from typing import Any

import numpy as np
from numpy.typing import NDArray
from race import race_with_memory

import librnnt

TOKENS = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *string.ascii_lowercase]
WORDS_PER_SENTENCE = 15


def made_up_word(draw: random.Random) -> str:
    return "".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 7)))


def sentences(count: int, draw: random.Random) -> list[str]:
    """Of made-up words. 600 of them have about 50,000 labels, which is an hour of speech."""
    return [" ".join(made_up_word(draw) for _ in range(WORDS_PER_SENTENCE)) for _ in range(count)]


def with_a_tenth_replaced(said: list[str], draw: random.Random) -> list[str]:
    typed = said.copy()
    for i in draw.sample(range(len(said)), len(said) // 10):
        typed[i] = sentences(1, draw)[0]
    return typed


def speak(labels: list[int], frames: int, peak: float = 12) -> NDArray[Any]:
    """Logits with a peak in every frame: the labels at an even pace, and blanks between them."""
    path = np.zeros(frames, int)
    path[np.arange(len(labels)) * frames // len(labels)] = labels
    logits = np.random.default_rng(0).standard_normal((frames, len(TOKENS)), np.float32)
    logits[np.arange(frames), path] += peak
    return logits


def text(name: str, _device: str, frames: int, shape: str) -> None:
    """In "sentences" and "words" a tenth of the text is wrong. The other shapes add unspoken text."""
    draw, vocabulary = random.Random(0), librnnt.Vocabulary(TOKENS)
    said = sentences(frames // 300, draw)
    labels = vocabulary.spell(" ".join(said))
    scores = speak(labels, frames)
    typed = said.copy()
    if shape == "stretch":
        typed[len(said) // 2 : len(said) // 2] = sentences(len(said), draw)
    elif shape == "book":
        typed = [*sentences(3000, draw), *said, *sentences(3000, draw)]
    else:
        typed = with_a_tenth_replaced(said, draw)
    spoken = set(said)
    expected = [sentence in spoken for sentence in typed]
    if shape == "words":
        typed, expected = " ".join(typed).split(), np.repeat(expected, WORDS_PER_SENTENCE).tolist()

    def exact() -> str:
        assert np.isfinite(librnnt.ctc_align(scores, labels, normalize=True).scores)
        return f"{len(labels)} labels"

    def by_segments() -> str:
        found = librnnt.align_text(scores, typed, vocabulary)
        wrong = sum(segment.spoken != is_spoken for segment, is_spoken in zip(found, expected, strict=True))
        assert wrong == 0 or shape == "words", f"{wrong} segments are wrong"
        return f"{sum(map(len, typed))} characters, {wrong} of {len(typed)} segments wrong"

    # The exact search of ten hours would take ten minutes.
    peers = {"ctc_align, matching text": exact} if frames <= 180000 else {}
    race_with_memory(name, {**peers, "align_text": by_segments})


WORKLOADS = {
    "text-minutes": (text, 18000, "sentences"),
    "text-hour": (text, 180000, "sentences"),
    "text-ten-hours": (text, 1800000, "sentences"),
    "text-words": (text, 60000, "words"),
    "text-stretch": (text, 60000, "stretch"),
    "text-book": (text, 3000, "book"),
}
