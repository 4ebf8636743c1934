"""Long recordings made of prompts, and transcripts of them with faults whose places are known."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import librnnt

Span = tuple[int, int]

FRAMES_PER_SECOND = 50
SENTENCES = 20  # in a recording
DIGITS = {
    word: str(n)
    for n, word in enumerate(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
}


class Prompt(NamedTuple):
    name: str
    text: str
    clean: NDArray[Any]
    noisy: NDArray[Any]
    span: Span
    """From its first label to its last, in the exact alignment of the clean prompt alone."""


class Sentence(NamedTuple):
    text: str
    readings: list[Span]
    """Where it is spoken: nowhere, once, or twice, and then either is right."""


class Case(NamedTuple):
    fault: str
    is_noisy: bool
    scores: NDArray[Any]
    transcript: list[Sentence]


def load(path: str) -> tuple[librnnt.Vocabulary, list[Prompt], list[Prompt]]:
    """The vocabulary, the development half and the test half, with one prompt for each text."""
    halves: tuple[dict[str, Prompt], ...] = {}, {}
    with np.load(path) as file:
        vocabulary = librnnt.Vocabulary(file["vocabulary"].tolist())
        rows = np.split(file["log_probs"].astype(np.float32), np.cumsum(file["lengths"])[:-1])
        names, texts, is_test = (file[key][::2].tolist() for key in ("names", "texts", "test"))
    for name, text, half, clean, noisy in zip(names, texts, is_test, rows[::2], rows[1::2], strict=True):
        spans = librnnt.ctc_align(clean, vocabulary.spell(text)).spans
        halves[half][text] = Prompt(name, text, clean, noisy, (int(spans[0, 0]), int(spans[-1, 1])))
    return vocabulary, list(halves[0].values()), list(halves[1].values())


def true_transcript(prompts: Sequence[Prompt], starts: Sequence[int]) -> list[Sentence]:
    readings: dict[str, list[Span]] = {}
    for prompt, start in zip(prompts, starts, strict=True):
        readings.setdefault(prompt.text, []).append((start + prompt.span[0], start + prompt.span[1]))
    return [Sentence(*item) for item in readings.items()]


def join(prompts: Sequence[Prompt], is_noisy: bool) -> tuple[NDArray[Any], list[Sentence]]:
    rows = [prompt.noisy if is_noisy else prompt.clean for prompt in prompts]
    starts = np.cumsum([0, *map(len, rows[:-1])]).tolist()
    return np.concatenate(rows), true_transcript(prompts, starts)


def with_repeats(prompts: Sequence[Prompt], draw: random.Random) -> list[Prompt]:
    twice = _a_fifth(prompts, draw)
    return [prompt for i, prompt in enumerate(prompts) for _ in range(2 if i in twice else 1)]


def _a_fifth(items: Sequence[Any], draw: random.Random) -> set[int]:
    return set(draw.sample(range(len(items)), len(items) // 5))


def transcripts(
    said: list[Sentence], elsewhere: Sequence[Prompt], draw: random.Random
) -> dict[str, list[Sentence]]:
    """One for each fault of the text. `elsewhere` are prompts that the recording does not hold."""
    unspoken = [Sentence(prompt.text, []) for prompt in draw.sample(elsewhere, len(said))]
    quarter = len(said) // 4
    aside = draw.randrange(1, len(said) - quarter)

    def edited(edit: Callable[[int], list[Sentence]]) -> list[Sentence]:
        places = _a_fifth(said, draw)
        return [new for i, old in enumerate(said) for new in (edit(i) if i in places else [old])]

    def reworded(sentence: Sentence, other: Sentence) -> Sentence:
        words = sentence.text.split()
        for i in _a_fifth(words, draw):
            words[i] = draw.choice(other.text.split())
        return sentence._replace(text=" ".join(words))

    return {
        "none": said,
        "introduction": said[quarter:],
        "aside": said[:aside] + said[aside + quarter :],
        "missing sentences": edited(lambda _: []),
        "extra sentences": edited(lambda i: [unspoken[i], said[i]]),
        "replaced sentences": edited(lambda i: [unspoken[i]]),
        "changed words": list(map(reworded, said, unspoken)),
        "digits": [s._replace(text=" ".join(DIGITS.get(w, w) for w in s.text.split())) for s in said],
        "other audio": unspoken,
    }


def cases(half: Sequence[Prompt], shuffles: int) -> Iterator[Case]:
    """Each shuffle deals the prompts into recordings, and each recording gets every fault in turn."""
    draw = random.Random(0)
    for _ in range(shuffles):
        order = draw.sample(half, len(half))
        for first in range(0, len(order) - SENTENCES + 1, SENTENCES):
            prompts, elsewhere = order[first : first + SENTENCES], order[:first] + order[first + SENTENCES :]
            for is_noisy in False, True:
                scores, said = join(prompts, is_noisy)
                for fault, transcript in transcripts(said, elsewhere, draw).items():
                    yield Case(fault, is_noisy, scores, transcript)
                yield Case("repeated sentences", is_noisy, *join(with_repeats(prompts, draw), is_noisy))
