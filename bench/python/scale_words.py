"""The operations on text at their usual size and at ten times that: time, and peak memory."""

import functools
import itertools
import random
import string
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
from long_text import TOKENS, made_up_word, sentences, speak, with_a_tenth_replaced
from numpy.typing import NDArray
from race import Run, race_tenfold

import librnnt

LETTERS = librnnt.Vocabulary(TOKENS)
FRAMES_PER_SENTENCE, FRAME_SECONDS = 300, 0.02
MODEL_SENTENCES, MODEL_WORDS = 22000, 35000
"""They give a 4-gram model of about a million entries."""


@functools.cache
def corpus(factor: int) -> list[list[str]]:
    """Sentences of 15 made-up words, of which some are far more common than others."""
    draw = random.Random(0)
    words = [made_up_word(draw) for _ in range(MODEL_WORDS * factor)]
    weights = list(itertools.accumulate(rank**-0.5 for rank in range(1, len(words) + 1)))
    return [draw.choices(words, cum_weights=weights, k=15) for _ in range(MODEL_SENTENCES * factor)]


@functools.cache
def arpa_file(factor: int) -> Any:
    """Every n-gram of the corpus, up to order 4. The file is deleted when the program ends."""
    marked = [["<s>", *words, "</s>"] for words in corpus(factor)]
    orders = [
        dict.fromkeys(" ".join(words[i : i + n]) for words in marked for i in range(len(words) - n + 1))
        for n in (1, 2, 3, 4)
    ]
    orders[0]["<unk>"] = None
    file = tempfile.NamedTemporaryFile("w", suffix=".arpa")  # noqa: SIM115
    file.write("\\data\\\n")
    file.writelines(f"ngram {n}={len(ngrams)}\n" for n, ngrams in enumerate(orders, 1))
    draw = random.Random(0)
    for n, ngrams in enumerate(orders, 1):
        # As many digits as lmplz writes, since reading them is part of the time.
        scores = [f"{draw.uniform(-5, -3) / n:.7f}" for _ in range(1000)]
        backoff = "\t-0.30103" if n < len(orders) else ""
        file.write(f"\n\\{n}-grams:\n")
        file.writelines(
            f"{score}\t{ngram}{backoff}\n" for score, ngram in zip(itertools.cycle(scores), ngrams)
        )
    file.write("\n\\end\\\n")
    file.flush()
    return file


def load_arpa(factor: int) -> Run:
    path = arpa_file(factor).name
    return lambda: librnnt.NgramModel.load(path, progress=False)


def ctc_decoder(factor: int) -> Run:
    """A minute of the model's own sentences, with 1000 hotwords. The peaks are low enough to have rivals."""
    said = [word for words in corpus(1)[: 10 * factor] for word in words]
    logits = speak(LETTERS.spell(" ".join(said)), 10 * factor * FRAMES_PER_SENTENCE, peak=7)
    decoder, draw = librnnt.CtcDecoder(LETTERS, arpa_file(1).name), random.Random(1)
    favoured = [made_up_word(draw) for _ in range(1000)]
    return lambda: decoder.decode(logits, hotwords=favoured)


def hotwords(factor: int) -> Run:
    """Compiling 10,000 phrases of two words. A decoder keeps its last list, so each run has its own."""
    draw = random.Random(0)
    phrases = [f"{made_up_word(draw)} {made_up_word(draw)}" for _ in range(10000 * factor)]
    return lambda: librnnt.CtcDecoder(LETTERS).stream(hotwords=phrases)


def random_transducer(classes: int, width: int) -> dict[str, NDArray[np.float32]]:
    """One LSTM layer. The first number of a frame is added to the blank's logit, so it sets the pace."""
    generator = np.random.default_rng(0)
    shapes = {
        "lstm.0.input_weight": (4 * width, width),
        "lstm.0.hidden_weight": (4 * width, width),
        "predictor_projection.weight": (width, width),
        "output.weight": (classes, width),
    }
    weights = {
        name: generator.standard_normal(shape, np.float32) / width**0.5 for name, shape in shapes.items()
    }
    weights["embedding"] = generator.standard_normal((classes, width), np.float32)
    weights["output.weight"] *= 5
    weights["output.weight"][:, 0] = 0
    weights["output.weight"][0, 0] = 1
    return weights


def transducer_decoder(beam_width: int) -> Callable[[int], Run]:
    """Two minutes at 80 ms a frame, with 1024 classes and a width of 640. Each third frame has a label."""

    def make(factor: int) -> Run:
        pieces = map("".join, itertools.product("▁" + string.ascii_lowercase, *[string.ascii_lowercase] * 2))
        vocabulary = librnnt.Vocabulary(["<blank>", *random.Random(0).sample(list(pieces), 1023)])
        decoder = librnnt.TransducerDecoder(
            random_transducer(len(vocabulary), 640), vocabulary, activation="relu", lattice="modified"
        )
        encoder = np.random.default_rng(1).standard_normal((1500 * factor, 640), np.float32)
        encoder[:, 0] = 30
        encoder[::3, 0] = 0
        return lambda: decoder.decode(encoder, beam_width=beam_width)

    return make


def align_text(factor: int) -> Run:
    """Ten minutes, with a tenth of the text wrong. Frames and text grow alike, as a lattice's do."""
    draw = random.Random(0)
    said = sentences(round(100 * factor**0.5), draw)
    scores = speak(LETTERS.spell(" ".join(said)), len(said) * FRAMES_PER_SENTENCE)
    typed = with_a_tenth_replaced(said, draw)
    return lambda: librnnt.align_text(scores, typed, LETTERS)


def writer(write: Callable[[librnnt.Transcript, float], str]) -> Callable[[int], Run]:
    """The transcript of an hour: 9000 words."""

    def make(factor: int) -> Run:
        said = sentences(600 * factor, random.Random(0))
        logits = speak(LETTERS.spell(" ".join(said)), len(said) * FRAMES_PER_SENTENCE)
        transcript = librnnt.CtcDecoder(LETTERS).decode(logits, beam_width=1)
        return lambda: write(transcript, FRAME_SECONDS)

    return make


OPERATIONS = {
    **{make.__name__: make for make in (ctc_decoder, hotwords, load_arpa, align_text)},
    "transducer_greedy": transducer_decoder(1),
    "transducer_beam": transducer_decoder(4),
    **{
        write.__name__: writer(write)
        for write in (librnnt.to_srt, librnnt.to_webvtt, librnnt.to_ctm, librnnt.to_textgrid)
    },
}
WORKLOADS = {f"x10-{name}": (race_tenfold, make) for name, make in OPERATIONS.items()}
